"""One term of a factorial model: the trait, or its product with other columns.

Factors that vary mostly within individuals, or else within units, are compared there. The term is
then the others, which have one value in each, times those. See docs/methods.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ...arrays import (
    Floats,
    crossed,
    independent_columns,
    residuals,
    row_codes,
)
from ...clusters import Clusters
from ...data.columns import Column
from ...models.blocks import Covariance
from ..contrasts import Contrast, Levels
from ..design import Design
from ..families import require_variation
from ..question import Question
from ..terms import covariate_term
from ..time_basis import as_periods
from ..variables import Variables
from ..views import View, cells_of, in_ranges
from .effect import Effect, factor_columns, lies_within

Product = tuple[str, ...]  # of column names

_MAX_PROXY_R_SQUARED = 0.9
_MIN_ROWS_PER_PRODUCT = 4


@dataclass(frozen=True)
class _Layout:
    centred_on: Clusters | None
    between: dict[str, Floats]  # the factors that have one value in each of those, or of the units
    within: dict[str, Floats]  # the others


class ModelTerm(Effect):
    """The trait times `others`, which are the time or covariates, adjusted for `products` too."""

    name = "factorial"

    def __init__(
        self, written: Product = (), others: Product = (), products: tuple[Product, ...] = ()
    ) -> None:
        self.written, self._others, self.products = written, others, products
        self.of_centres, self.takes_family = len(written) == 1, not written

    def check_question(self, question: Question) -> None:
        """Any design will do."""

    def check_design(self, design: Design) -> None:
        """A product can be tested even where its factors cannot, as in a split plot."""
        if not self._others:
            super().check_design(design)
        for column in map(design.variables.named, self._others):
            require_variation(replace(design.variables, trait=column))

    def subject(self, question: Question) -> str:
        return ":".join(self.written)

    def claim_of(self, design: Design) -> str:
        first, *rest = sorted(self.written, key=lambda name: name == design.question.time)
        if not rest:
            return f"the microbiome is associated with {first}"
        if len(rest) == 1:
            return f"the effect of {first} depends on {rest[0]}"
        return f"the interaction of {' and '.join([first, *rest[:-1]])} depends on {rest[-1]}"

    def adjusted_for(self, design: Design) -> tuple[str, ...]:
        own = (design.trait.name,) if self._others else ()
        return (*own, *design.fixed.sources, *map(":".join, self.products))

    def others(self, variables: Variables) -> Product:
        return self._others

    def tested(self, variables: Variables) -> list[Column]:
        return [variables.trait, *map(variables.named, self.others(variables))]

    def model(self, design: Design) -> Iterator[tuple[set[str], Floats]]:
        yield from super().model(design)
        own = [(design.trait.name,)] if self.others(design.variables) else []
        for names in (*own, *self.products):
            yield set(names), crossed(*(_factor(design, name) for name in names))

    def contrast(self, design: Design) -> Contrast:
        layout, units = self._layout(design), design.units
        around, ones = layout.centred_on, np.ones((len(design.ids), 1))
        groups, carriers = crossed(ones, *layout.between.values()), ones
        model = [*self.model(design)]
        apart = [m for names, m in model if not (layout.between and set(layout.between) <= names)]
        lasting = (around or units).constant(np.column_stack(apart))
        adjusted = np.column_stack([matrix for _, matrix in model])
        adjusted = np.column_stack([adjusted, self._build_nuisance_products(design, layout)])
        if around is None:
            tested = crossed(groups, *layout.within.values())
            contrast = self._least_squares(design, tested, adjusted, units, Covariance.usual(units))
        else:
            carriers = _carriers(layout.within, around)
            if layout.between:  # whatever else is lasting may have its own effect on those
                adjusted = np.column_stack([adjusted, crossed(lasting, carriers)])
            tested = crossed(groups, carriers)
            contrast = self._least_squares(design, tested, around.centre(adjusted), units)
            # Otherwise a small group that fluctuates more is called different in 7% of nulls.
            columns = _get_leverage_columns(design, layout) if layout.between else ()
            scores = [replace(score, leverage_columns=columns) for score in contrast.scores]
            contrast = replace(contrast, scores=scores)
        if not self.deals(design):
            return contrast
        if around is None:
            groups, lasting = contrast.tested, units.constant(adjusted)
        explained = independent_columns(units.constant(lasting)[units.starts])[0]
        of_groups = all(design.variables.named(name).labels for name in layout.between)
        values = residuals(groups[units.starts], explained)
        strata = _uneven(self._labels(design, layout)) if len(layout.between) > 1 else None
        return replace(contrast, levels=Levels(values, carriers, of_groups, strata))

    def deals(self, design: Design) -> bool:
        layout = self._layout(design)
        fixed = not any(design.units.varies(matrix).any() for matrix in layout.between.values())
        return fixed and bool(layout.between) and bool(layout.centred_on or not layout.within)

    def levels(self, design: Design, contrast: Contrast) -> Levels:
        assert contrast.levels is not None
        return contrast.levels

    def rarest(self, design: Design) -> float:
        labelled = self._labels(design, self._layout(design))
        if not (labelled and self.deals(design)):
            return super().rarest(design)
        return int(np.bincount(row_codes(np.column_stack(labelled))).min())

    def size(self, design: Design) -> tuple[int, int]:
        def width(names: Product) -> int:
            return int(np.prod([_factor(design, name).shape[1] for name in names]))

        layout = self._layout(design)
        terms = design.fixed.rank + sum(map(width, self.products))
        terms += self._build_nuisance_products(design, layout).shape[1]
        if layout.centred_on and layout.between:
            lasting = layout.centred_on.constant(design.fixed.matrix).shape[1]
            terms += lasting * max(width(tuple(layout.within)) - 1, 1)
        return terms, width((*layout.between, *layout.within))

    def _view(
        self, design: Design, centred_on: Column | None, averaged_over: Column | None
    ) -> View:
        """The last factor, or time, is a path for each combination of the others."""
        view, time = super()._view(design, centred_on, averaged_over), design.question.time
        names = sorted(self.written or (design.trait.name, time), key=lambda name: name == time)
        *others, last = map(design.variables.named, map(str, names))
        if not others:
            return view
        groups = cells_of([in_ranges(column, 2) for column in others])
        steps = as_periods(last) if last.name == time else in_ranges(last, 2)
        return replace(view, colour=groups, groups=groups, steps=steps)

    def _build_nuisance_products(self, design: Design, layout: _Layout) -> Floats:
        factors = layout.between | layout.within
        row_count = len(design.ids) if layout.within else design.units.count
        limit = row_count // _MIN_ROWS_PER_PRODUCT if len(factors) > 1 else 0
        return _build_covariate_interactions(design, factors, limit)

    def _labels(self, design: Design, layout: _Layout) -> list[Floats]:
        """Each unit's group, for every such factor."""
        columns = map(design.variables.named, layout.between)
        return [column.values[design.units.starts] for column in columns if column.labels]

    def _centred_on(self, design: Design) -> Clusters | None:
        variables = design.variables
        for clusters in (design.clusters, design.units):
            grouping = design.column_of(clusters)
            if grouping and any(
                lies_within(f, grouping, variables) for f in self.tested(variables)
            ):
                return clusters
        return None

    def _layout(self, design: Design) -> _Layout:
        factors = {c.name: _factor(design, c.name) for c in self.tested(design.variables)}
        around = self._centred_on(design)
        varies = {name: (around or design.units).varies(f).any() for name, f in factors.items()}
        between = {name: factor for name, factor in factors.items() if not varies[name]}
        return _Layout(around, between, {n: f for n, f in factors.items() if varies[n]})


def _factor(design: Design, name: str) -> Floats:
    if name == design.trait.name != design.question.time:
        return design.family.tested(design.trait, [])
    return factor_columns(design.variables, name)


def _uneven(factors: list[Floats]) -> Floats | None:
    """The factor with the rarest level, if that is under half as common as another.

    An interaction's residuals are largest there, and so is the noise that fitting the level leaves.
    Dealt across levels they seldom meet, and 13% of nulls are rejected with two units in a cell.
    """
    sizes = [np.unique(factor, return_counts=True)[1] for factor in factors]
    uneven = [(own.min(), at) for at, own in enumerate(sizes) if own.min() < own.max() / 2]
    return factors[min(uneven)[1]] if uneven else None


def _build_covariate_interactions(design: Design, factors: dict[str, Floats], limit: int) -> Floats:
    """Return up to `limit` columns of covariate x factor products, for testing an interaction.

    A covariate that is correlated with one factor and interacts with the others would otherwise
    be mistaken for the interaction, as period x stage is in a crossover with unequal sequences.
    The most correlated covariates have priority.
    """
    variables, time = design.variables, design.variables.time
    covariates = {c.name: covariate_term(c).matrix for c in variables.covariates}
    if time is not None and len(time.distinct) > 1:
        covariates[time.name] = factor_columns(variables, time.name)
    candidates = []
    for name, matrix in covariates.items():
        if name in factors:
            continue
        basis = independent_columns(matrix - matrix.mean(axis=0))[0]
        for replaced, factor in factors.items():
            r_squared = ((basis.T @ factor) ** 2).sum() / (factor**2).sum()
            # A proxy for the factor, such as age for time, would absorb the tested interaction.
            # A balanced covariate cannot confound it.
            if 1e-9 < r_squared < _MAX_PROXY_R_SQUARED and replaced != design.question.time:
                others = (f for other, f in factors.items() if other != replaced)
                candidates.append((round(r_squared, 9), crossed(basis, *others)))
    selected = np.empty((len(design.ids), 0))
    for _, product in sorted(candidates, key=lambda candidate: -candidate[0]):
        if selected.shape[1] + product.shape[1] <= limit:
            selected = np.column_stack([selected, product])
    return selected


def _get_leverage_columns(design: Design, layout: _Layout) -> tuple[int, ...]:
    """Return the indices of the tested columns, except those of a curve's low-weight terms."""
    masks = []
    for name, factor in (layout.between | layout.within).items():
        is_curve = name == design.question.time and not design.has_visits
        masks.append(np.eye(1, factor.shape[1]) if is_curve else np.ones((1, factor.shape[1])))
    return tuple(np.flatnonzero(crossed(*masks)).tolist())


def _carriers(factors: dict[str, Floats], around: Clusters) -> Floats:
    """The product of the factors within clusters, less the products of fewer."""
    product = crossed(*factors.values())
    if len(factors) == 1:
        return around.centre(product)
    fewer = (c for size in range(1, len(factors)) for c in combinations(factors.values(), size))
    lower = around.centre(np.column_stack([crossed(*some) for some in fewer]))
    return residuals(around.centre(product), independent_columns(lower)[0])
