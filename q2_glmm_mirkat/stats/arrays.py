"""Array types and small numerical helpers."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[Any]
Ints = NDArray[Any]
Flags = NDArray[Any]

_REDUNDANT = 1e-7
_COLUMNS_AT_ONCE = 48


def independent_columns(matrix: Floats, after: Floats | None = None) -> tuple[Floats, list[int]]:
    """An orthonormal basis of the columns, and the columns that add to those before them.

    With `after`, which is orthonormal, the basis is of what they add to that.
    """
    given = np.empty((len(matrix), 0)) if after is None else after
    basis = np.empty((len(matrix), given.shape[1] + matrix.shape[1]), order="F")
    basis[:, : given.shape[1]], count, kept = given, given.shape[1], []
    for block in spans(matrix.shape[1], _COLUMNS_AT_ONCE):
        start, earlier, rests = count, basis[:, :count], matrix[:, block]
        least = _REDUNDANT * np.linalg.norm(rests, axis=0)
        if start:
            rests = residuals(residuals(rests, earlier), earlier)  # twice, for rounding
        for position, column in enumerate(np.ascontiguousarray(rests.T)):
            known = basis[:, start:count]
            rest = residuals(residuals(column, known), known)
            if (length := np.linalg.norm(rest)) > least[position]:
                basis[:, count], count = rest / length, count + 1
                kept.append(block.start + position)
        if start:  # a short rest magnified what rounding had left of the earlier ones
            basis[:, start:count] = residuals(basis[:, start:count], earlier)
    return np.ascontiguousarray(basis[:, given.shape[1] : count]), kept


def residuals(values: Floats, basis: Floats) -> Floats:
    """What is left of the values outside an orthonormal basis."""
    return values - basis @ (basis.T @ values)


def standardize(values: Floats) -> Floats:
    """Mean 0 and sample variance 1; all zero if the values do not vary."""
    if np.ptp(values) == 0:
        return np.zeros(len(values))
    centred = values - values.mean()
    return centred / centred.std(ddof=1)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Elementwise division that gives 0 where the denominator is not positive."""
    result = np.zeros(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)))
    return np.divide(numerator, denominator, out=result, where=denominator > 0)


def indicators(codes: Floats, levels: int) -> Floats:
    return (codes[:, None] == np.arange(levels)).astype(float)


def row_codes(rows: Floats) -> Ints:
    """Equal values, or equal rows, share a code; codes run from 0 in sorted order."""
    single = rows.ndim == 1 or rows.shape[1] == 1  # for which comparing whole rows is slow
    return np.unique(rows, axis=None if single else 0, return_inverse=True)[1].ravel()


def places_of(codes: Ints) -> list[Ints]:
    """Where each distinct code is, in sorted order."""
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def crossed(*factors: Floats) -> Floats:
    """Row by row, each column of the first times each of the second, and so on."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), factors)


def sparse_rows(dense: Floats) -> sparse.csr_matrix:
    """Several times faster than scipy's conversion, which goes through coordinates."""
    count, width = dense.shape
    flat = dense.ravel()
    filled = np.flatnonzero(flat != 0)
    bounds = np.searchsorted(filled, np.arange(count + 1) * width)
    columns = filled - np.repeat(np.arange(count) * width, np.diff(bounds))
    return sparse.csr_matrix((flat[filled], columns, bounds), shape=dense.shape)


def with_values(matrix: sparse.csr_matrix, values: Floats) -> sparse.csr_matrix:
    """Other values in the same cells."""
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def spans(total: int, width: int) -> list[slice]:
    """Consecutive slices of at most `width` that cover range(total)."""
    width = max(1, width)
    return [slice(start, min(start + width, total)) for start in range(0, total, width)]


def ends(rows: slice) -> slice:
    """Where the rows' first and last bounds are, in an array of bounds."""
    return slice(rows.start, rows.stop + 1)
