"""The metadata columns that a design may have omitted, each with the role that it would have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, indicators, row_codes
from ..changes.individuals import per_individual
from ..clusters import is_function_of
from ..data.columns import MOST_VISITS, Column
from ..design.design import Design
from ..design.nesting import ENOUGH_CLUSTERS
from ..design.time_basis import as_periods, build_weighted_curve, has_visits
from ..methods import auto
from .unused import Unused, is_named_like_time

_MAX_CROSSED_LEVELS = 3
_MAX_MISSING_TIME_FRACTION = 0.1


@dataclass(frozen=True)
class Candidate:
    """One way in which a column may affect the microbiome."""

    column: Column  # as the refit takes it
    role: str  # the keyword under which to give it: "cluster", "covariates" or "time"
    codes: Ints | None  # rows with equal codes share an effect; None for a smooth trend

    def build_matrix(self, rows: Ints) -> Floats:
        """Return the model matrix of that effect at `rows`."""
        if self.codes is None:
            times = self.column.values[rows]
            return build_weighted_curve(np.nan_to_num(times, nan=np.nanmedian(times)))
        codes = row_codes(self.codes[rows])
        return indicators(codes, codes.max() + 1)

    def build_design(self, design: Design) -> Design:
        """Return `design` with this column in its role."""
        variables = design.variables
        question = replace(design.question, method=auto.METHOD, family=design.family)
        if self.role == "covariates":
            variables = replace(variables, covariates=(*variables.covariates, self.column))
        elif self.role == "cluster":
            question = replace(question, cluster=self.column.name)
            variables = replace(variables, cluster=self.column)
        else:
            question = replace(question, time=self.column.name)
            variables = replace(variables, time=self.column)
        return Design.build(variables.complete(), question)


def generate_candidates(unused: Unused, design: Design) -> Iterator[Candidate]:
    """Yield a candidate for each unused factor and time, unless it only restates the design."""
    used_names = {column.name for column in design.variables.columns}
    factors = {c.name: _encode_factor(c, design) for c in unused.groupings(design.ids)}
    times = {c.name: c for c in unused.times(design.ids) if _is_time(c, design)}
    excluded = used_names | {name for name, time in times.items() if _restates_trait(time, design)}
    for name, time in times.items():
        if name not in excluded and not has_visits(time):
            yield Candidate(time, "time", None)
    # A column such as arm x sex differs within arms through sex, which the trait is not nested in.
    trait_codes, design_cells = row_codes(design.trait.values), _encode_design_cells(design)
    seen = {
        _make_partition_key(crossing)
        for codes in factors.values()
        if codes.max() < _MAX_CROSSED_LEVELS
        and (crossing := row_codes(codes * len(codes) + trait_codes)).max() > codes.max()
        and crossing.max() + 1 == (codes.max() + 1) * (trait_codes.max() + 1)
    }
    for name, codes in factors.items():
        key = _make_partition_key(codes)
        if name in excluded or key in seen or not 1 <= codes.max() < len(codes) - 1:
            continue
        seen.add(key)
        if design.trait.labels is None and _are_ranges(codes, design.trait.values):
            continue
        if not is_function_of(codes, design_cells):
            yield from _generate_factor_candidates(name, codes, times.get(name), design)


def _generate_factor_candidates(
    name: str, codes: Ints, time: Column | None, design: Design
) -> Iterator[Candidate]:
    column = Column(name, codes * 1.0)
    if time is not None and not (
        design.trait_is_fixed and is_function_of(design.trait.values, codes)
    ):
        yield Candidate(time, "time", codes)
        return
    if design.units.varies(codes).any():
        yield Candidate(column.as_labels(), "covariates", codes)
        return
    variants = [codes]
    # Each level may also have its own time course, beyond the one that is adjusted for.
    if design.variables.time and design.clustered and design.question.adjusts_for_time:
        periods = as_periods(design.variables.time).values
        variants.append(row_codes(np.column_stack([codes, periods])))
    is_nested = is_function_of(design.trait.values, variants[-1])
    for variant in variants:
        if is_nested or codes.max() + 1 >= ENOUGH_CLUSTERS:
            yield Candidate(column, "cluster", variant)
        else:
            yield Candidate(column.as_labels(), "covariates", variant)


def _encode_factor(column: Column, design: Design) -> Ints:
    """Return codes in order of first appearance, so that the labels' spelling is irrelevant.

    A missing value is that of the unit's other samples if they agree. Otherwise the unit has a
    level of its own.
    """
    units = design.units
    constant, varies = per_individual(column, units)
    values = column.values if varies.any() else units.repeat(constant.values)
    codes = pd.factorize(values)[0]
    return pd.factorize(np.where(codes < 0, -1 - units.codes, codes))[0]


def _encode_design_cells(design: Design) -> Ints:
    """Return a code for each combination of the design's own categorical columns."""
    variables, time = design.variables, design.variables.time
    columns = [c for c in (design.trait, *variables.covariates) if c.labels is not None]
    columns += [as_periods(time)] if time is not None and has_visits(time) else []
    return row_codes(np.column_stack([np.zeros(len(design.ids)), *(c.values for c in columns)]))


def _make_partition_key(codes: Ints) -> bytes:
    return pd.factorize(codes)[0].tobytes()


def _are_ranges(codes: Floats, values: Floats) -> bool:
    """Return whether `codes` cut `values` into consecutive ranges, as BMI classes do."""
    order = np.argsort(values, kind="stable")
    boundaries = np.diff(codes[order]) != 0
    if boundaries.sum() >= len(np.unique(codes)):
        return False
    # Tight groups do not overlap either, but most of the scale lies between them.
    return bool(np.diff(values[order])[boundaries].sum() <= np.ptp(values) / 2)


def _is_time(column: Column, design: Design) -> bool:
    """Return whether the values or the name show a time, which `design` could take as its own."""
    if design.variables.time is not None or design.variables.change is not None:
        return False
    level_count, units = len(column.distinct), design.units
    if level_count < 2 or column.missing.mean() > _MAX_MISSING_TIME_FRACTION:
        return False
    is_declared = column.dates or column.durations or is_named_like_time(column.name)
    if not per_individual(column, units)[1].any():
        return is_declared
    known = ~column.missing
    cells = units.codes[known] * level_count + row_codes(column.values[known])
    is_schedule = len(np.unique(cells)) == len(cells)
    is_schedule &= level_count <= max(MOST_VISITS, units.sizes.max())
    return is_declared or is_schedule or is_named_like_time(column.name, also=["age"])


def _restates_trait(time: Column, design: Design) -> bool:
    """Return whether the trait is this time in another unit, or a phase of every unit's series."""
    times, trait = time.values[~time.missing], design.trait.values[~time.missing]
    if design.trait.labels is not None:
        return not design.trait_is_fixed and _are_ranges(trait, times)
    ranks = pd.DataFrame({"time": times, "trait": trait}).corr("spearman")
    return bool(abs(ranks.iloc[0, 1]) > 0.98)
