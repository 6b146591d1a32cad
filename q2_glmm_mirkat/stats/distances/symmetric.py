"""How a symmetric matrix is held: whole or, when large, in a quarter of the memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from skbio import DistanceMatrix

from ..arrays import Floats, Ints, spans
from ..compute import parallel_map

COMPACT_FROM = 2000  # samples
DOUBLE_ROUNDING = 1e-12
_BAND = 256  # rows
_CELLS_AT_ONCE = 2**15  # so that temporary arrays stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Symmetric:
    """Bands of rows, each cut off after its last column on the diagonal.

    A whole matrix is one band. A compact one has narrow bands and, as a rule, single precision.
    """

    values: Floats
    offsets: Ints  # row i is values[offsets[i] : offsets[i + 1]]
    ids: Sequence[str] = ()

    @classmethod
    def of(cls, square: Floats) -> "Symmetric":
        offsets = np.arange(len(square) + 1) * len(square)
        return cls(np.ascontiguousarray(square, dtype=float).reshape(-1), offsets)

    @classmethod
    def empty(cls, count: int, compact: bool, double: bool = False) -> "Symmetric":
        if not compact:
            return cls.of(np.empty((count, count)))
        lengths = np.minimum((np.arange(count) // _BAND + 1) * _BAND, count)
        offsets = np.concatenate([[0], lengths.cumsum()])
        return cls(np.empty(offsets[-1], float if double else np.float32), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_whole(self) -> bool:
        return self.values.dtype == float and len(self.values) == len(self) ** 2

    @property
    def rounding(self) -> float:
        """Of a sum of many terms, relative to its size."""
        return DOUBLE_ROUNDING if self.values.dtype == float else 4e-6

    def block(self, rows: slice) -> Floats:
        """A view of some rows of one band."""
        held = self.values[self.offsets[rows.start] : self.offsets[rows.stop]]
        return held.reshape(rows.stop - rows.start, -1)

    def overwrite(self, formula: Callable[[slice, slice], Floats]) -> "Symmetric":
        """With `formula(rows, columns)` and a diagonal of zero, a few rows at a time."""

        def fill(band: slice) -> None:
            width = self.block(band).shape[1]
            for some in spans(band.stop - band.start, _CELLS_AT_ONCE // width):
                rows = slice(band.start + some.start, band.start + some.stop)
                self.block(rows)[:] = formula(rows, slice(width))

        parallel_map(fill, spans(len(self), _BAND), 8 * len(self.values), "Distances")
        self.values[self.offsets[:-1] + np.arange(len(self))] = 0
        return self

    def redundant_form(self) -> Floats:
        """The square, as scikit-bio calls it."""
        if self.is_whole:
            return self.block(slice(0, len(self)))
        square = np.empty((len(self), len(self)))
        for band in spans(len(self), _BAND):
            square[band, : band.stop] = self.block(band)
            square[: band.start, band] = self.block(band)[:, : band.start].T
        return square

    def labelled(self, ids: list[str]) -> "Matrix":
        return labelled(self.redundant_form(), ids) if self.is_whole else replace(self, ids=ids)


Matrix: TypeAlias = DistanceMatrix | Symmetric


def labelled(square: Floats, ids: Sequence[str]) -> DistanceMatrix:
    return DistanceMatrix(square, ids, validate=False)


def bytes_for(count: int, double: bool = False) -> int:
    """Of one matrix of distances between so many samples."""
    return 8 * count**2 if count < COMPACT_FROM else (4 if double else 2) * count * (count + _BAND)
