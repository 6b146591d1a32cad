"""Detection limits that depend on sequencing depth. See docs/methods.md.

Rarefying removes the effect of depth only if the table holds every read. Denoisers drop the
smallest counts, and rescaled tables hide the depth altogether.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..arrays import Floats, with_values
from .contents import Contents
from .table import Table

_HISTOGRAM_EDGES = np.unique(np.round(1.25 ** np.arange(25)))  # 1, 2, 3, 4, 5, 6, 7, 9, 12, ...
_PLATEAU_FRACTION = 0.85  # of the highest frequency
_SAMPLE_LIMIT_QUANTILE, _STUDY_LIMIT_QUANTILE = 0.05, 0.95
_MAX_DETECTION_LIMIT = 0.003  # a larger smallest proportion means few features, not few reads
_MIN_READ_PROPORTION = 1e-8  # keeps a sample's total below the largest that can be rarefied
# With smaller multiples, presence still showed depth in simulations. A step is the table's
# precision: the smallest read in any sample.
_THRESHOLD_IN_LIMITS, _THRESHOLD_IN_STEPS = 4, 12
_MAX_THRESHOLD = _THRESHOLD_IN_LIMITS * _MAX_DETECTION_LIMIT
_MIN_RUN_LENGTH, _MAX_RUN_LENGTH = 4, 8
_MIN_TIE_COUNT = 30
_MIN_OVERDISPERSION = 2


def estimate_min_count(counts: sparse.csr_matrix) -> int:
    """Return the smallest count that is reliably detected: 1 if no counts were dropped.

    In a complete table, larger counts are always less frequent. Detection is therefore taken to
    be complete where the histogram of non-zero counts starts to fall.
    """
    density = np.histogram(counts.data, _HISTOGRAM_EDGES - 0.5)[0] / np.diff(_HISTOGRAM_EDGES)
    if density[0] == density.max():
        return 1
    last_bin = np.flatnonzero(density >= _PLATEAU_FRACTION * density.max())[-1]
    return int(_HISTOGRAM_EDGES[last_bin + 1]) - 1


def is_rescaled(table: Table) -> bool:
    """Return whether a table of integers holds scaled counts, such as counts per million."""
    rows = _split_rows(table.values)
    # In raw counts, two features differ by 1 about as often as they tie.
    ties, neighbours = np.array([_count_close_pairs(row) for row in rows]).T
    if ties.sum() >= max(_MIN_TIE_COUNT, 10 * neighbours.sum()):
        return True
    if np.mean((ties >= _MIN_TIE_COUNT) & (neighbours == 0)) >= 0.05:
        return True
    # Rounding scatters the totals slightly. After rarefying they tie at the depth, which is often a
    # round number, unless a feature was filtered out of every sample.
    totals = table.depths[table.depths > 0]
    min_tie_count = 2 if totals.max() % 100 == 0 else len(totals) / 4
    tie_count = int(np.count_nonzero(totals == totals.max()))
    return _has_even_totals(table, 1.05) and tie_count < min_tie_count


def has_uneven_limits(table: Table) -> bool:
    """Return whether samples have like totals but unlike smallest counts.

    Denoised counts that were already rarefied do, because only deep samples regain singletons.
    """
    if not _has_even_totals(table, 1.1):
        return False
    rows = _split_rows(table.values)
    limits = _compute_row_limits(rows)
    if (high := np.quantile(limits, 0.9)) < 2:
        return False
    # Sampling alone gives the number of small values per sample a Poisson variance.
    small_value_counts = np.array([np.count_nonzero(row < high) for row in rows])
    return bool(small_value_counts.var() > _MIN_OVERDISPERSION * small_value_counts.mean())


def estimate_detection_limits(table: Table) -> Floats:
    """Return each sample's detection limit, as a proportion. No sample may be empty."""
    return _compute_row_limits(_split_rows(table.values)) / table.depths


def convert_to_counts(table: Table) -> tuple[Table, float, float]:
    """Return the table in estimated reads, a depth for all its samples, and a detection threshold.

    Rarefying these counts equalizes the sampling noise where the values still show single reads.
    The threshold, a proportion, is high enough that presence does not depend on what noise remains.
    """
    limits = estimate_detection_limits(table)
    limit = min(float(np.quantile(limits, _STUDY_LIMIT_QUANTILE)), _MAX_DETECTION_LIMIT)
    shares = table.proportions().values
    read_sizes = np.array([*map(_estimate_read_size, _split_rows(shares))])
    read_sizes = read_sizes.clip(_MIN_READ_PROPORTION, max(limit, _MIN_READ_PROPORTION))
    counts = with_values(shares, np.round(shares.data / read_sizes.repeat(np.diff(shares.indptr))))
    counts.eliminate_zeros()
    table = replace(table, values=counts, contents=Contents.COUNTS)
    threshold = max(_THRESHOLD_IN_LIMITS * limit, _THRESHOLD_IN_STEPS * read_sizes.min())
    return table, min(table.depths.min(), 1 / limit), min(threshold, _MAX_THRESHOLD)


def trim_rare_proportions(table: Table) -> Table:
    """Return proportions less three detection limits, at most 1%, for methods that rarefy once."""
    shares = table.proportions()
    limit = np.quantile([row.min() for row in _split_rows(shares.values)], 0.9)
    values = shares.values.copy()
    values.data = (values.data - min(3 * limit, 0.01)).clip(min=0)
    values.eliminate_zeros()
    return replace(shares, values=values)


def _has_even_totals(table: Table, max_ratio: float) -> bool:
    low, high = np.quantile(table.depths[table.depths > 0], [0.1, 0.9])
    return bool(high <= max_ratio * low)


def _split_rows(values: sparse.csr_matrix) -> list[Floats]:
    """Return the stored values of each row that is not empty."""
    return [values.data[start:stop] for start, stop in pairwise(values.indptr) if stop > start]


def _estimate_read_size(row: Floats) -> float:
    """Return the value of one read in a sample, or the precision of its values if that is lost."""
    values, sizes = np.unique(row, return_counts=True)
    # Small counts repeat. Their mean spacing is not distorted by rounding, as single gaps are.
    run_length = min(int(np.append(sizes > 1, False).argmin()), _MAX_RUN_LENGTH)
    smallest_gap = np.diff(values, prepend=0).min()
    if run_length < _MIN_RUN_LENGTH:
        return float(smallest_gap)
    return float(min((values[run_length - 1] - values[0]) / (run_length - 1), 2 * smallest_gap))


def _compute_row_limits(rows: list[Floats]) -> Floats:
    indices = (int(_SAMPLE_LIMIT_QUANTILE * (len(row) - 1)) for row in rows)
    return np.array([np.partition(row, index)[index] for row, index in zip(rows, indices)])


def _count_close_pairs(row: Floats) -> tuple[int, int]:
    """Return the numbers of ordered pairs of values above 1 that tie, and that rise by 1."""
    values, sizes = np.unique(row[row > 1], return_counts=True)
    return int(sizes @ (sizes - 1)), int(sizes[1:] @ (sizes[:-1] * (np.diff(values) == 1)))
