"""The kernel K = -D^2 / 2, and what the tests need of it.

Gower's centring is left out wherever the vectors on both sides sum to zero.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats, Ints, spans
from ..clusters import Clusters
from ..compute import compiled, compiled_loosely, inlined, stop_if_interrupted
from .symmetric import Matrix, Symmetric

_TILE = 192  # rows; two squares of them stay in the processor's cache


class Kernel(Protocol):
    """Over the rows of a design, in its order. Two kernels are equal only if they are one."""

    def __len__(self) -> int: ...

    def matrix(self) -> Floats:
        """A new copy of the whole."""

    def take(self, rows: Ints) -> "Kernel": ...

    def times(self, columns: Floats, without: Clusters | None = None) -> Floats:
        """K columns; with the blocks within the clusters `without` set to zero, if given."""

    def block_sums(self, columns: Floats, clusters: Clusters) -> Floats:
        """The matrix of v_i' K_ij v_j between clusters i and j, summed over the columns v."""

    def averaged(self, clusters: Clusters) -> "Kernel":
        """The kernel between the clusters' centroids."""

    def squares(self, around: Clusters | None = None) -> Floats:
        """Each row's squared distance from the overall centroid, or from its cluster's own."""

    def distance_sums(self, weights: Floats, clusters: Clusters) -> Floats:
        """Per row, its weighted distances to the rows of other clusters, and of its own."""


def centred(kernel: Kernel) -> Floats:
    """-J D^2 J / 2."""
    matrix = kernel.matrix()
    means = matrix.mean(axis=0)
    matrix -= means
    matrix -= (means - means.mean())[:, None]
    return matrix


@dataclass(frozen=True, eq=False)
class MatrixKernel:
    """Read straight from a distance matrix, so that it is never held twice."""

    distances: Symmetric
    rows: Ints  # the samples in use, in design order

    @classmethod
    def of(cls, matrix: Matrix, ids: Sequence[str]) -> Kernel:
        position = {name: row for row, name in enumerate(matrix.ids)}
        rows = np.array([position[name] for name in ids], dtype=np.uint32)
        held = matrix if isinstance(matrix, Symmetric) else Symmetric.of(matrix.redundant_form())
        return cls(held, rows)

    @classmethod
    def whole(cls, distances: Floats) -> Kernel:
        return cls(Symmetric.of(distances), np.arange(len(distances), dtype=np.uint32))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _source(self) -> tuple[Floats, Ints, Ints, bool]:
        consecutive = bool((np.diff(self.rows) == 1).all())
        return self.distances.values, self.distances.offsets, self.rows, consecutive

    @cached_property
    def _tiles(self) -> list[tuple[slice, slice]]:
        """Rows and columns: each square on the diagonal, and all that lies to its left."""
        bands = spans(len(self), _TILE)
        return [(rows, left) for rows in bands for left in (*spans(rows.start, 2 * _TILE), rows)]

    def _tile(self, rows: slice, columns: slice) -> Floats:
        return _gather(self._source, rows.start, rows.stop, columns.start, columns.stop)

    def matrix(self) -> Floats:
        matrix = np.empty((len(self), len(self)))
        for rows, columns in self._tiles:
            matrix[rows, columns] = tile = self._tile(rows, columns)
            matrix[columns, rows] = tile.T
        return matrix

    def take(self, rows: Ints) -> Kernel:
        return MatrixKernel(self.distances, self.rows[rows])

    def times(self, columns: Floats, without: Clusters | None = None) -> Floats:
        result = np.zeros(columns.shape)
        for rows, others in self._tiles:
            stop_if_interrupted()
            tile = self._tile(rows, others)
            if without is not None:
                _zero_own_cluster(tile, without.codes[rows], without.bounds, others.start)
            result[rows] += tile @ columns[others]
            if others != rows:
                result[others] += tile.T @ columns[rows]
        return result

    def block_sums(self, columns: Floats, clusters: Clusters) -> Floats:
        return _block_sums(self._source, np.ascontiguousarray(columns.T), clusters.bounds)

    def averaged(self, clusters: Clusters) -> Kernel:
        means = self.block_sums(clusters.repeat(1 / clusters.sizes)[:, None], clusters)
        return MatrixKernel.whole(np.sqrt(-2 * means))

    def squares(self, around: Clusters | None = None) -> Floats:
        return self._overall_squares if around is None else _squares(self._source, around.bounds)

    @cached_property
    def _overall_squares(self) -> Floats:
        squares: Floats = _squares(self._source, np.array([0, len(self)]))
        squares.flags.writeable = False
        return squares

    def distance_sums(self, weights: Floats, clusters: Clusters) -> Floats:
        return _distance_sums(self._source, weights, clusters.codes)


def kernels_of(distances: Mapping[str, Matrix], ids: Sequence[str]) -> dict[str, Kernel]:
    return {name: MatrixKernel.of(matrix, ids) for name, matrix in distances.items()}


@inlined
def _read(source: Any, a: int, first: int, stop: int, out: Floats, at: int) -> None:
    """The kernel between row a and the rows from `first` to `stop`, into `out` from `at` on.

    Unsigned positions need no test for counting from the end, which would keep a loop scalar.
    """
    values, offsets, rows, consecutive = source
    own, left, to = rows[a], np.uint64(first), np.uint64(at)
    start, held = np.uint64(offsets[own]), offsets[own + 1] - offsets[own]
    if consecutive and rows[0] + stop <= held:
        start += np.uint64(rows[0]) + left
        for b in range(np.uint64(stop - first)):
            out[to + b] = -0.5 * values[start + b] * values[start + b]
    elif held == len(offsets) - 1:
        for b in range(np.uint64(stop - first)):
            distance = values[start + rows[left + b]]
            out[to + b] = -0.5 * distance * distance
    else:
        for b in range(np.uint64(stop - first)):
            other = rows[left + b]
            distance = values[start + other] if other < held else values[offsets[other] + own]
            out[to + b] = -0.5 * distance * distance


@compiled
def _gather(source: Any, top: int, bottom: int, left: int, right: int) -> Floats:
    tile = np.empty((bottom - top) * (right - left))
    for a in range(top, bottom):
        _read(source, a, left, right, tile, (a - top) * (right - left))
    return tile.reshape(bottom - top, right - left)


@compiled
def _zero_own_cluster(tile: Floats, codes: Ints, bounds: Ints, left: int) -> None:
    for row in range(len(codes)):
        stop = min(bounds[codes[row] + 1] - left, tile.shape[1])
        for column in range(max(bounds[codes[row]] - left, 0), stop):
            tile[row, column] = 0.0


@compiled
def _block_sums(source: Any, vectors: Floats, bounds: Ints) -> Floats:
    count = len(bounds) - 1
    sums = np.empty((count, count))
    row, partial = np.empty(bounds[-1]), np.empty(vectors.shape)
    for i in range(count):
        end = bounds[i + 1]
        partial[:, :end] = 0.0
        for a in range(bounds[i], end):
            _read(source, a, 0, end, row, 0)
            for v in range(len(vectors)):
                weight = vectors[v, a]
                for b in range(end):
                    partial[v, b] += weight * row[b]
        row[:end] = 0.0
        for v in range(len(vectors)):
            for b in range(end):
                row[b] += partial[v, b] * vectors[v, b]
        for j in range(i + 1):
            total = 0.0
            for b in range(np.uint64(bounds[j]), np.uint64(bounds[j + 1])):
                total += row[b]
            sums[i, j] = total
    for left in range(0, count, 16):  # a few columns at a time, which stay in the cache
        for i in range(left, count):
            for j in range(left, min(left + 16, i)):
                sums[j, i] = sums[i, j]
    return sums


@compiled_loosely
def _squares(source: Any, bounds: Ints) -> Floats:
    squares, row = np.empty(bounds[-1]), np.empty(bounds[-1])
    for i in range(len(bounds) - 1):
        size = bounds[i + 1] - bounds[i]
        sums, own = np.zeros(size), squares[bounds[i] : bounds[i + 1]]
        for a in range(size):
            _read(source, bounds[i] + a, bounds[i], bounds[i] + a + 1, row, 0)
            total = own[a] = row[a]  # not zero in an averaged kernel
            for b in range(a):
                total += row[b]
                sums[b] += row[b]
            sums[a] += total
        mean = sums.sum() / size**2
        for a in range(size):
            own[a] += mean - 2 * sums[a] / size
    return squares


@compiled
def _distance_sums(source: Any, weights: Floats, codes: Ints) -> Floats:
    sums, row = np.zeros((len(codes), 2)), np.empty(len(codes))
    for a in range(len(codes)):
        _read(source, a, 0, a + 1, row, 0)
        for b in range(a + 1):
            side, distance = int(codes[a] == codes[b]), np.sqrt(-2 * row[b])
            sums[a, side] += weights[b] * distance
            sums[b, side] += weights[a] * distance * (a != b)
    return sums
