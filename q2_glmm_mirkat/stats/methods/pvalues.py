"""P-values from a pool of statistics, and corrections for many tests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from ..arrays import Flags, Floats, Ints
from ..compute import compiled, parallel_map
from ..errors import UntestableError

SIGNIFICANCE = 0.05
TIE = 1e-9  # relative to the largest statistic


@dataclass(frozen=True)
class Pool:
    """Per distance, the observed statistic and then the draws, which all distances share."""

    values: Floats
    exact: bool  # every possible draw is here
    floors: Floats  # per distance, the share of all possible draws that must tie with any one

    def __post_init__(self) -> None:
        if not np.isfinite(self.values).all():
            raise UntestableError(
                "The test statistic is not finite. Look for extreme values in the trait and in "
                "the distances."
            )

    @property
    def informative(self) -> Flags:
        """The distances for which not every draw ties."""
        return np.ptp(self.values, axis=1) > 2 * TIE * np.abs(self.values).max(axis=1)

    def histograms(self, bins: int) -> list[tuple[Ints, Floats]]:
        return [np.histogram(values, bins) for values in self.values]

    def p_values(self) -> tuple[Floats, float]:
        """Each distance's p-value, and that of their harmonic mean."""
        each = self._each_draw()
        sums = (1 / each).sum(axis=0)
        adaptive = self._on_grid(np.mean(sums >= sums[0] * (1 - TIE)), self.floors.min())
        return np.maximum(each[:, 0], self.floors), float(max(adaptive, self.floors.min()))

    def adaptive_of_each_draw(self) -> Floats:
        """The adaptive p-value that each draw would have, had it been observed."""
        sums = (1 / self._each_draw()).sum(axis=0)
        return self._on_grid(_as_large(sums) / len(sums), self.floors.min())

    def published_p_values(self) -> tuple[Floats, float]:
        """Each distance's p-value, and that of the smallest of them."""
        each = np.maximum(self._shares(), self.floors[:, None])
        smallest = each.min(axis=0)
        return each[:, 0].copy(), float(max(np.mean(smallest <= smallest[0]), self.floors.min()))

    def _shares(self) -> Floats:
        counts = parallel_map(_as_large, list(self.values), 100 * self.values.size, "P-values")
        return np.array(counts) / self.values.shape[1]

    def _each_draw(self) -> Floats:
        return np.array([self._on_grid(*one) for one in zip(self._shares(), self.floors)])

    def _on_grid(self, p_values: Any, floor: float) -> Any:
        """With few possible draws, a true p-value is a multiple of the floor, so take the nearest.

        Otherwise the seed would decide between values that truly tie.
        """
        if self.exact or floor * self.values.shape[1] <= 1:
            return p_values
        return (np.round(p_values / floor).clip(min=1) / round(1 / floor)).clip(max=1)


def monte_carlo_interval(p_value: float, draws: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for the p-value that endless draws would give."""
    hits = min(draws, max(0, round(p_value * (draws + 1)) - 1))
    low = betaincinv(hits, draws - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, draws - hits, 0.975) if hits < draws else 1.0
    return float(low), float(high)


def step_down(p_values: Floats) -> Floats:
    """Westfall and Young's min-p, from tests x draws with the observed p-values first."""
    order = np.argsort(p_values[:, 0], kind="stable")
    smallest_left = np.minimum.accumulate(p_values[order[::-1]])[::-1]
    observed = p_values[order, 0]
    shares = (smallest_left <= observed[:, None] * (1 + TIE)).mean(axis=1)
    return np.maximum.accumulate(np.maximum(shares, observed))[np.argsort(order)]


def holm(p_values: Floats) -> Floats:
    # Not statsmodels' multipletests, which collects garbage on every call: a tenth of a second.
    def correct(tested: Floats) -> Floats:
        order = np.argsort(tested)
        raised = np.maximum.accumulate(tested[order] * np.arange(len(tested), 0, -1))
        return raised.clip(max=1)[np.argsort(order)]

    return _where_tested(p_values, correct)


def benjamini_hochberg(p_values: Floats) -> Floats:
    from statsmodels.stats.multitest import fdrcorrection

    return _where_tested(p_values, lambda tested: fdrcorrection(tested)[1])


def _where_tested(p_values: Floats, correct: Callable[[Floats], Floats]) -> Floats:
    """NaN stays NaN."""
    result, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if tested.any():
        result[tested] = correct(p_values[tested])
    return result


def _as_large(values: Floats) -> Floats:
    """For each value, how many are at least as large."""
    return _count_as_large(values, values.argsort(), TIE * np.abs(values).max())


@compiled
def _count_as_large(values: Floats, order: Ints, tolerance: float) -> Floats:
    counts = np.empty(len(values))
    ordered = values[order]
    smaller = 0
    for rank in range(len(order)):
        while ordered[smaller] < ordered[rank] - tolerance:
            smaller += 1
        counts[order[rank]] = len(values) - smaller
    return counts
