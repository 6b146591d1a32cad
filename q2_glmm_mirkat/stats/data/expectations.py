"""What rarefying gives on average (Hu and Satten 2022).

A feature or branch has c of a sample's R reads, and X of the d that are kept is hypergeometric.
It is detected if X is at least the minimum count m.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, ends, spans, with_values
from ..compute import compiled, parallel_map
from .rarefaction import Rarefaction

_NEGLIGIBLE = 1e-17  # a probability, relative to the mode's
_SURELY_PRESENT = 40  # the mean of X beyond which P(X = 0) < 1e-17
_REMEMBERED = 1024  # most of a sample's counts are small, and repeat


def expected_presence(counts: sparse.csr_matrix, rarefaction: Rarefaction) -> sparse.csr_matrix:
    """Return P(X >= m)."""
    return _expected(counts, rarefaction, False)[0]


def expected_logs(
    counts: sparse.csr_matrix, rarefaction: Rarefaction
) -> tuple[sparse.csr_matrix, Floats]:
    """Return the mean of `compute_censored_logs` of X, and each row's total variance."""
    return _expected(counts, rarefaction, True)


def compute_censored_logs(counts: Any, min_count: int) -> Any:
    """Return log(count + 0.5), shifted so that counts below `min_count` all give 0."""
    return np.log1p(np.maximum(counts - min_count + 1, 0) / (min_count - 0.5))


def _expected(
    counts: sparse.csr_matrix, rarefaction: Rarefaction, logs: bool
) -> tuple[sparse.csr_matrix, Floats]:
    totals, sizes, m = rarefaction.totals, rarefaction.sizes, rarefaction.min_count
    means, variances = np.empty(counts.nnz), np.zeros(len(totals))
    bounds = counts.indptr.astype(np.int64)

    def fill(rows: slice) -> None:
        own = bounds[ends(rows)]
        _fill(counts.data, own, totals[rows], sizes[rows], m, logs, means, variances[rows])

    parallel_map(fill, spans(len(totals), 64), 30 * counts.nnz, "Rarefying")
    return with_values(counts, means), variances


_compiled_logs = compiled(compute_censored_logs)


@compiled
def _fill(
    counts: Floats,
    bounds: Ints,
    totals: Floats,
    sizes: Floats,
    m: int,
    logs: bool,
    means: Floats,
    variances: Floats,
) -> None:
    known = np.empty((_REMEMBERED, 2))
    for row in range(len(totals)):
        known[:, 0], d = -1.0, sizes[row]
        for entry in range(bounds[row], bounds[row + 1]):
            c = counts[entry]
            if c >= _REMEMBERED:
                mean, variance = _moments(c, totals[row], d, m, logs)
            elif known[int(c), 0] < 0:
                mean, variance = _moments(c, totals[row], d, m, logs)
                known[int(c), 0], known[int(c), 1] = mean, variance
            else:
                mean, variance = known[int(c), 0], known[int(c), 1]
            means[entry] = mean
            variances[row] += variance


@compiled
def _moments(c: float, R: float, d: float, m: int, logs: bool) -> tuple[float, float]:
    """Summed outward from the mode, by ratios of neighbouring probabilities.

    Log-gammas of a billion reads would lose the digits of a rare feature's chance.
    """
    if not logs and c * d > (_SURELY_PRESENT + 4 * (m - 1)) * R:
        return 1.0, 0.0
    least, most = max(0.0, c + d - R), min(c, d)
    mode = min(max(np.floor((c + 1) * (d + 1) / (R + 2)), least), most)
    centre = _compiled_logs(mode, m) if logs else 1.0 * (mode >= m)
    total, first, second = 1.0, 0.0, 0.0
    for step in (1.0, -1.0):
        x, weight = mode, 1.0
        while weight > _NEGLIGIBLE and least <= x + step <= most:
            low = min(x, x + step)
            odds = (c - low) * (d - low) / ((low + 1) * (R - c - d + low + 1))
            x, weight = x + step, weight * odds if step > 0 else weight / odds
            change = (_compiled_logs(x, m) if logs else 1.0 * (x >= m)) - centre
            total, first, second = (
                total + weight,
                first + weight * change,
                second + weight * change**2,
            )
    return centre + first / total, second / total - (first / total) ** 2
