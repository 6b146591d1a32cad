"""Numbers such as 999 that stand for a missing value."""

import numpy as np

from ..arrays import Floats
from .columns import Column

_NINES = [10**length - 1 for length in range(3, 10)]
_REPEATED = [int(digit * length) for digit in "987" for length in range(2, 10)]
_CODES = np.array([*_REPEATED, 98, 997, 998, 9998, 99.9, 99.99, 999.9, 999.99, 9999.9])
_CODES = np.concatenate([_CODES, -_CODES, [-9, -8, -7, -1, 9]])


def missing_codes(column: Column, may_be_negative: bool = False) -> list[float]:
    """The usual codes for "missing" that lie far beyond all other values."""
    levels, sizes = np.unique(column.values[~column.missing], return_counts=True)
    coded = np.isin(levels, _CODES)
    # A code that lies among the other values is one of them.
    if (~coded).sum() < 2 or not coded[[0, -1]].any():
        return []
    low, high = levels[~coded][[0, -1]]
    others = levels[(levels >= low) & (levels <= high)]
    middle = np.median(column.values[np.isin(column.values, others)])
    long_tail = high - middle > 2.5 * (middle - low)
    return [
        float(code)
        for code, size in zip(levels[coded], sizes[coded])
        if not low < code < high
        and _stands_apart(code, size, others, may_be_negative)
        # A long tail may well end at 77 or 98, but hardly at 999.
        and not (long_tail and size == 1 and code > 9 and code not in _NINES)
    ]


def _stands_apart(code: float, times: int, others: Floats, may_be_negative: bool) -> bool:
    gap, extent = max(others[0] - code, code - others[-1]), np.ptp(others)
    widest = np.diff(others).max()
    if code == 9:  # a real 9 is too common to doubt, except beside a yes or no
        return others.tolist() in ([0, 1], [1, 2])
    if -9 <= code < 0:
        return not may_be_negative and others[0] >= 0 and gap > min(3 * widest, 6)
    if code > 0 and gap == others[0] - code:  # no code is below the measurements but above 0
        return False
    if code < 0 <= others[0] and not may_be_negative:
        return True
    # Real values seldom end in a tie.
    return gap > 2 * widest and gap > extent / (4 if times > 1 else 1)
