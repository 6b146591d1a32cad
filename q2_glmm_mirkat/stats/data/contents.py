"""What a table's values are, and the counts behind its proportions."""

from enum import Enum
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from ..compute import compiled
from .columns import is_whole

_LARGEST_SMALLEST_COUNT = 1000


class Contents(Enum):
    COUNTS = "counts"
    PROPORTIONS = "proportions"  # shares of 1, of 100 or of any other fixed total
    PRESENCE = "presence"
    ESTIMATES = "estimates"  # fractions with uneven totals


def contents_of(values: sparse.csr_matrix) -> Contents:
    totals = _by_row(np.add, values)
    if (values.data == 1).all():
        return Contents.PRESENCE
    if is_whole(values.data):
        return Contents.PROPORTIONS if _rounded_shares(values, totals) else Contents.COUNTS
    even = totals.max() <= 1.01 * totals.min()
    is_per_million = np.median(totals) >= 5e5 and totals.max() <= 1.01e6  # perhaps filtered
    shares = even or is_per_million or totals.max() <= 110 or values.data.max() <= 1
    return Contents.PROPORTIONS if shares else Contents.ESTIMATES


def recovered_counts(shares: sparse.csr_matrix) -> sparse.csr_matrix | None:
    """The counts of which these are exact proportions, if every sample has such."""
    sizes = np.diff(shares.indptr)
    reads = _one_read(shares.data, shares.indptr.astype(np.int64))
    if np.isnan(reads[sizes > 0]).any():
        return None
    # Proportions rounded to four decimals are whole multiples too, but of 0.0001, not of a read.
    places = np.log10(reads[sizes > 0])
    totals = _by_row(np.add, shares)
    if np.mean(np.abs(places - places.round()) < 1e-6) > 0.5 and np.ptp(totals) > 1e-6 * totals[0]:
        return None
    counts = shares.copy()
    counts.data = np.round(shares.data / np.repeat(reads, sizes))
    return counts if contents_of(counts) is Contents.COUNTS else None


def _by_row(function: Any, values: sparse.csr_matrix) -> Floats:
    """Over each row that is not empty."""
    return function.reduceat(values.data, values.indptr[:-1][np.diff(values.indptr) > 0])


def _rounded_shares(values: sparse.csr_matrix, totals: Floats) -> bool:
    """Such as counts per million: totals scatter around a round number, and no count is small."""
    whole = 10 ** np.round(np.log10(totals[0]))
    around = np.abs(totals / whole - 1).max() < 1e-3 and totals.max() > whole
    return bool(around and np.median(_by_row(np.minimum, values)) >= 3)


@compiled
def _one_read(data: Floats, bounds: Ints) -> Floats:
    """Per row, the largest share of which all its values are multiples; NaN if there is none."""
    reads = np.full(len(bounds) - 1, np.nan)
    for row in range(len(reads)):
        shares = data[bounds[row] : bounds[row + 1]]
        if len(shares) < 2:  # one feature could have any depth
            continue
        smallest = shares.min()
        for smallest_count in range(1, _LARGEST_SMALLEST_COUNT + 1):
            for share in shares:
                count = share / smallest * smallest_count
                if abs(count - np.round(count)) > min(0.05, 1e-5 * count):  # six digits are enough
                    break
            else:
                reads[row] = smallest / smallest_count
                break
    return reads
