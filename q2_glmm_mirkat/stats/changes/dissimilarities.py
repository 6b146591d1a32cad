"""Dissimilarities between individuals' changes (Plantinga et al. 2019)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from numbers import Real

import numpy as np

from ...options import CHANGE_METRICS, SCALES
from ..arrays import Floats, ratio, spans, sparse_rows
from ..compute import parallel_map
from ..distances.catalogue import UNIFRAC_SOURCES, Measure
from ..distances.pairwise import overlaps, unshared, weighted_differences
from ..errors import InputError, require_choice
from ..keywords import listed, names
from .transforms import Series

_TITLES = {
    "braycurtis": "Bray-Curtis",
    "gower": "Gower",
    "jaccard": "Jaccard",
    "kulczynski": "Kulczynski",
    "unifrac": "UniFrac",
}
_COLUMNS_AT_ONCE = 2048  # keeps a tile of dense columns in the processor's cache


@dataclass(frozen=True)
class Dissimilarity:
    metric: str
    scale: str
    gamma: float  # 0 unless it matters

    @property
    def _has_gamma(self) -> bool:
        return self.metric == "unifrac" and self.scale != "presence"

    def name(self, states: str) -> str:
        name = f"{self.metric}_{self.scale}" + (f"_{self.gamma:g}" if self._has_gamma else "")
        return f"{states}: {name}" if states else name

    def measure(self, states: str) -> Measure:
        title = f"{_TITLES[self.metric]}, {'CLR' if self.scale == 'clr' else self.scale}"
        if self._has_gamma:
            title += f", γ = {self.gamma:g}"
        return Measure(title, UNIFRAC_SOURCES if self.metric == "unifrac" else (), states)


def choose_dissimilarities(
    metrics: str | Iterable[str] | None,
    scales: str | Iterable[str] | None,
    gammas: float | Iterable[float] | None,
    has_tree: bool,
) -> list[Dissimilarity]:
    """By default Jaccard and, given a tree, UniFrac at gamma 0.5 and 1, on every scale."""
    usual = ("jaccard", "unifrac") if has_tree else ("jaccard",)
    choices = names(metrics) or usual, names(scales) or SCALES, listed(gammas) or (0.5, 1.0)
    chosen = []
    for metric, scale, gamma in product(*choices):
        require_choice("metric", metric, CHANGE_METRICS)
        require_choice("scale", scale, SCALES)
        if not (isinstance(gamma, Real) and 0 <= float(gamma) <= 1):
            raise InputError(f"gamma must be from 0 to 1, not {gamma!r}.")
        if metric == "unifrac" and not has_tree:
            raise InputError("UniFrac needs a phylogeny. Give one, or choose another metric.")
        weighted = metric == "unifrac" and scale != "presence"
        chosen.append(Dissimilarity(metric, scale, float(gamma) if weighted else 0.0))
    return list(dict.fromkeys(chosen))


def dissimilarities(
    series: Series, wanted: Sequence[Dissimilarity], normalize: bool
) -> dict[Dissimilarity, Floats]:
    """The matrices on one scale share its transform and its pairwise sums."""
    sharing: dict[tuple[str, bool], list[Dissimilarity]] = {}
    for one in wanted:
        sharing.setdefault((one.scale, one.metric == "unifrac"), []).append(one)

    def compute(group: list[Dissimilarity]) -> list[Floats]:
        scale = group[0].scale
        if group[0].metric == "unifrac":
            return _unifracs(series, scale, [one.gamma for one in group])
        changes = _Changes(series.feature_changes(scale, normalize))
        paired_presence = scale == "presence" and series.times is None
        special = {"kulczynski": "mismatches"} if paired_presence else {}
        return [getattr(changes, special.get(one.metric, one.metric))() for one in group]

    # A small study gives each thread a group; a large one gives every thread to each in turn.
    size = series.groups.count * len(series.table.features)
    work = len(sharing) * size * series.groups.count if size < 1e6 else 0
    groups = [*sharing.values()][::-1]  # the slowest tend to come last
    computed = parallel_map(compute, groups, work, "Dissimilarities")
    matrices = dict(zip(chain(*groups), chain(*computed)))
    for matrix in matrices.values():
        np.fill_diagonal(matrix, 0)
    return {one: matrices[one] for one in wanted}


@dataclass(frozen=True)
class _Changes:
    """Every metric here follows from |a - b| = |a| + |b| - 2 min(|a|, |b|) if signs agree."""

    values: Floats
    weights: Floats | float = 1.0

    @cached_property
    def sizes(self) -> Floats:
        return (np.abs(self.values) * self.weights).sum(axis=1)

    @cached_property
    def both_sizes(self) -> Floats:
        return self.sizes[:, None] + self.sizes

    @cached_property
    def signed(self) -> bool:
        return bool(self.values.min(initial=0) < 0)

    @cached_property
    def agreement(self) -> Floats:
        """The sum of min(|a|, |b|) where a and b have the same sign."""
        if not self.signed:
            return self._overlap(self.values)
        return self._overlap(self.values.clip(min=0)) + self._overlap(-self.values.clip(max=0))

    @cached_property
    def smaller(self) -> Floats:
        """The sum of min(|a|, |b|)."""
        return self._overlap(np.abs(self.values)) if self.signed else self.agreement

    def manhattan(self) -> Floats:
        return unshared(self.both_sizes, 2 * self.agreement)

    def braycurtis(self) -> Floats:
        return self.manhattan() / self.values.shape[1]

    def gower(self) -> Floats:
        ranges = np.ptp(self.values, axis=0)
        ranges[ranges < 1e-12 * np.abs(self.values).max(axis=0)] = 0
        return _Changes(ratio(self.values - self.values.min(axis=0), ranges)).braycurtis()

    def jaccard(self) -> Floats:
        larger = self.both_sizes - self.smaller
        return ratio(unshared(larger, self.agreement), larger)

    def kulczynski(self) -> Floats:
        share = ratio(self.agreement, self.sizes)
        return unshared((self.both_sizes > 0).astype(float), (share + share.T) / 2)

    def mismatches(self) -> Floats:
        """The share of features where changes of -1/2, 0 or 1/2 differ."""
        magnitudes = unshared(self.both_sizes, 2 * self.smaller)
        return (self.manhattan() + magnitudes) / self.values.shape[1]

    def _overlap(self, values: Floats) -> Floats:
        weights = np.ones(values.shape[1]) * self.weights
        total = np.zeros((len(values), len(values)))
        for columns in spans(len(weights), _COLUMNS_AT_ONCE):
            total += overlaps(sparse_rows(values[:, columns]), weights[columns]).redundant_form()
        return total


def _unifracs(series: Series, scale: str, gammas: list[float]) -> list[Floats]:
    changes, lengths = series.branch_changes(scale), series.branches.lengths
    sums = {gamma: np.zeros((2, len(changes), len(changes))) for gamma in gammas if gamma > 0}
    for columns in spans(len(lengths), _COLUMNS_AT_ONCE) if sums else []:
        masses = series.branch_masses[:, columns]
        parts = weighted_differences(changes[:, columns], masses, lengths[columns], list(sums))
        for gamma, part in parts.items():
            sums[gamma] += part
    matrices = {gamma: ratio(*pair) for gamma, pair in sums.items()}
    if 0 in gammas:
        matrices[0] = ratio(_Changes(changes, lengths).manhattan(), lengths.sum())
    return [matrices[gamma] for gamma in gammas]
