"""Time on an axis: how far the groups are apart, and how far each has moved from its start."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..arrays import Floats, indicators, places_of, row_codes
from ..clusters import Clusters, is_function_of
from ..data.columns import Column
from ..design.design import Design
from ..design.effects.term import ModelTerm
from ..design.time_basis import as_periods, has_visits
from ..distances.kernels import Kernel
from ..errors import UntestableError
from ..study import Study
from .effect_sizes import effect_sizes


@dataclass(frozen=True)
class TimeAxis:
    periods: Column  # of each row
    positions: Floats  # of each period
    is_scale: bool  # a plain number, which needs no labels

    @classmethod
    def of(cls, time: Column | None) -> "TimeAxis | None":
        if time is None or len(time.distinct) < 2:
            return None
        periods = as_periods(time)
        positions = pd.Series(time.spaced).groupby(periods.values).mean().to_numpy()
        return cls(periods, positions, not (has_visits(time) or time.dates))

    def course(self, values: Floats, groups: Column | None, units: Clusters) -> pd.DataFrame:
        """Each group's mean in each period, with a 95% t interval over its units."""
        codes = np.zeros(len(values)) if groups is None else groups.values
        keys = {"group": codes.astype(int), "period": self.periods.values.astype(int)}
        rows = pd.DataFrame({**keys, "unit": units.codes, "value": values}).dropna()
        by_unit = rows.groupby([*keys, "unit"])["value"].mean().groupby([*keys])
        found = by_unit.agg(["mean", "sem", "size"]).reset_index()
        reach = stdtrit(found["size"] - 1.0, 0.975) * found["sem"]
        ends = {"low": (found["mean"] - reach).clip(lower=0), "high": found["mean"] + reach}
        return found[[*keys, "mean"]].assign(**ends, n=found["size"])


@dataclass(frozen=True)
class Timeline:
    distance: str
    axis: TimeAxis
    groups: Column | None
    between: pd.DataFrame | None  # by period: the distance between the groups' centres
    from_baseline: pd.DataFrame | None  # a `course`

    @property
    def table(self) -> pd.DataFrame:
        courses = {"between groups": self.between, "from baseline": self.from_baseline}
        frame = pd.concat(courses, names=["measure", None]).reset_index(0)
        frame.insert(1, "time", self.axis.positions[frame["period"]])
        frame["period"] = frame["period"].map(self.axis.periods.text)
        if "group" in frame:
            frame["group"] = frame["group"].map(
                dict(enumerate((self.groups and self.groups.labels) or ()))
            )
        return frame.assign(distance=self.distance).set_index("measure")


def timeline_of(study: Study, design: Design, distance: str, groups: Column) -> Timeline | None:
    variables = design.variables
    if variables.change is not None or (axis := TimeAxis.of(variables.time)) is None:
        return None
    assert variables.time is not None
    shown = None if groups.name == variables.time.name else groups
    owner, from_baseline, between = variables.individual or variables.cluster, None, None
    if owner and variables.time.ordered:
        lasting = shown is None or is_function_of(shown.values, row_codes(owner.values))
        moved = _from_baseline(study.kernels(design.ids)[distance], owner, variables.time, axis)
        if lasting and not np.isnan(moved).all():
            from_baseline = axis.course(moved, shown, design.units)
    if shown is not None and design.trait.labels == shown.labels:
        between = _between(study, design, distance, axis)
    if between is None and from_baseline is None:
        return None
    return Timeline(distance, axis, shown, between, from_baseline)


def _from_baseline(kernel: Kernel, owner: Column, time: Column, axis: TimeAxis) -> Floats:
    """Each later row's mean distance to its owner's first, if those are in the first period."""
    moved = np.full(len(kernel), np.nan)
    order, series = Clusters.arrange(owner.values, time.values)
    for rows in series.split(order):
        first = time.values[rows] == time.values[rows[0]]
        if axis.periods.values[rows[0]] == 0 and not first.all():
            sides = Clusters(np.array([first.sum(), (~first).sum()]))
            sums = kernel.take(rows).distance_sums(first / first.sum(), sides)
            moved[rows[~first]] = sums[~first, 0]
    return moved


def _between(study: Study, design: Design, distance: str, axis: TimeAxis) -> pd.DataFrame | None:
    """A root mean square over pairs of groups. From the corrected R^2, so free of chance."""
    effect = ModelTerm((design.trait.name,))
    question, found = replace(design.question, effect=effect, family=design.family), {}
    for period, rows in enumerate(places_of(axis.periods.values)):
        with suppress(UntestableError):
            part = Design.build(design.variables.take(rows), question)
            contrast, kernel = effect.contrast(part), study.kernels(part.ids)[distance]
            shares = effect_sizes(contrast, {distance: kernel}).iloc[0, 1:].clip(lower=0)
            groups = indicators(part.trait.values, len(part.trait.distinct))
            information = ((contrast.tested_basis.T @ groups) ** 2).sum()
            found[period] = [
                *np.sqrt(2 * shares * kernel.squares().sum() / information),
                part.units.count,
            ]
    frame = pd.DataFrame(found, ["mean", "low", "high", "n"]).T.dropna()
    return frame.rename_axis("period").reset_index() if len(frame) > 1 else None
