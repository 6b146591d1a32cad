"""The pairwise engine: for every two rows, weighted sums over the columns that both have.

Rows are taken in tiles. A tile is transposed, so that one entry of another row meets a contiguous
run of the tile's values; a common column is stored whole, and its loop runs on vector instructions.

x and y are two rows' values in one column, and w is its weight: 1, or a branch's length.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, spans
from ..compute import compiled, compiled_loosely, inlined, parallel_map
from .symmetric import DOUBLE_ROUNDING, Symmetric

# Which `_terms` to add up. Each is compiled on its own, so that the loops hold no choice.
_PRODUCT, _SMALLER, _SINGLE_ROOTS, _ROOTS, _HALVES, _QUARTERS, _POWER = range(7)
_OUTPUTS = (1, 1, 2, 2, 4, 4, 2)
_TILE = 128  # rows; a wider tile no longer stays in the processor's cache
_VECTOR = 16  # values: loops of a multiple of this leave no remainder to be done one by one
_CACHE_LINE = 64  # bytes
_STRETCH = 512  # common columns; so much of a tile stays in the cache while other rows meet it
_TERMS_AT_ONCE = 64  # are added in the table's precision, and their sums in double precision
_TINY = 1e-30  # keeps x + y above zero in single precision


def products(
    rows: sparse.csr_matrix, weights: Floats, compact: bool = False, double: bool = False
) -> Symmetric:
    """sum w x y."""
    return _pair_sums(_PRODUCT, rows, rows.data[None], weights, compact, double=double)[0]


def overlaps(rows: sparse.csr_matrix, weights: Floats, compact: bool = False) -> Symmetric:
    """sum w min(x, y), for rows that are never negative."""
    return _pair_sums(_SMALLER, rows, rows.data[None], weights, compact)[0]


def root_overlaps(rows: sparse.csr_matrix, weights: Floats, compact: bool) -> list[Symmetric]:
    """sum w min(x, y) / sqrt(x + y), and sum w (sqrt(x) + sqrt(y) - sqrt(x + y))."""
    roots = np.sqrt(rows.data, dtype=np.float32 if compact else float)
    return _pair_sums(_SINGLE_ROOTS if compact else _ROOTS, rows, roots[None], weights, compact)


def weighted_differences(
    values: Floats, masses: Floats, weights: Floats, powers: list[float]
) -> dict[float, list[Floats]]:
    """For each power g: sum w (p + q)^g |x - y| and sum w (p + q)^g, from dense x and masses p."""
    count, width = values.shape
    columns = np.tile(np.arange(width, dtype=np.int32), count)
    layers = np.stack([values, masses]).reshape(2, -1)
    rows = sparse.csr_matrix((layers[0], columns, np.arange(count + 1) * width), values.shape)

    def squares(kind: int, power: float = 0.0) -> list[Floats]:
        found = _pair_sums(kind, rows, layers, weights, False, power)
        return [one.redundant_form() for one in found]

    sums: dict[float, list[Floats]] = {}
    for kind, (low, high) in {_HALVES: (0.5, 1.0), _QUARTERS: (0.25, 0.75)}.items():
        if {low, high} & set(powers):  # roots take a tenth of the time of any other power
            both = squares(kind)
            sums |= {low: both[:2], high: both[2:]}
    return {power: sums.get(power) or squares(_POWER, power) for power in powers}


def unshared(total: Floats, shared: Floats, rounding: float = DOUBLE_ROUNDING) -> Floats:
    """total - shared, and exactly 0 where they differ only by rounding."""
    rest = total - shared
    rest[rest < rounding * total] = 0
    return rest


def _pair_sums(
    kind: int,
    rows: sparse.csr_matrix,
    layers: Floats,
    weights: Floats,
    compact: bool,
    power: float = 0.0,
    double: bool = False,
) -> list[Symmetric]:
    """`layers` has the rows' values and, below them, any masses."""
    count = rows.shape[0]
    sums = [Symmetric.empty(count, compact, double) for _ in range(_OUTPUTS[kind])]
    precision = sums[0].values.dtype
    targets = tuple(one.values for one in sums)
    # The share of rows from which a column's zeros take less time to add than to skip.
    dense_share = precision.itemsize / _CACHE_LINE
    indptr, indices = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
    numbers, common = _numbered(indices, len(weights), dense_share * count)
    renumbered = np.empty(len(weights), precision)
    renumbered[numbers] = weights
    stretches = -(-common // _STRETCH)
    parts = np.where(numbers < common, numbers // _STRETCH, stretches).astype(np.uint32)
    cuts = np.empty((count, stretches + 2), np.int64)
    entries = (cuts, np.empty(rows.nnz, np.int32), np.empty(layers.shape, precision))

    def arrange(tile: slice) -> None:
        _by_stretch(indptr, indices, layers, numbers, parts, tile.start, tile.stop, entries)

    def run(tile: slice) -> None:
        width = -((tile.start - tile.stop) // _VECTOR) * _VECTOR
        whole = _aligned_zeros((len(layers), common, width), precision)
        transposed = (whole, *_transpose(entries, whole, len(weights), tile.start, tile.stop))
        out = (targets, sums[0].offsets, _aligned_zeros((4 * _TILE,), precision))
        _TILES[kind](entries, transposed, renumbered, float(power), tile.start, tile.stop, out)

    tiles = spans(count, _TILE if count > 4 * _TILE else _TILE // 2)  # enough for threads to share
    parallel_map(arrange, tiles, 10 * rows.nnz, "Distances")
    parallel_map(run, tiles, count * rows.nnz / 4, "Distances")
    return sums


def _aligned_zeros(shape: tuple[int, ...], precision: np.dtype) -> Floats:
    """A vector that straddles two cache lines takes half as long again."""
    size = int(np.prod(shape)) * precision.itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(precision).reshape(shape)


@compiled
def _numbered(indices: Ints, columns: int, least: float) -> tuple[Ints, int]:
    """New numbers for the columns, with the common ones first; and how many are common."""
    counts = np.zeros(columns, np.int32)
    for column in indices:
        counts[column] += 1
    common, rare = 0, columns
    for column in range(columns):
        if counts[column] > least:
            counts[column], common = common, common + 1
        else:
            counts[column], rare = rare - 1, rare - 1
    return counts, common


@compiled
def _by_stretch(
    indptr: Ints,
    indices: Ints,
    layers: Floats,
    numbers: Ints,
    parts: Ints,
    start: int,
    stop: int,
    entries: Any,
) -> None:
    """Put each row's entries in order of stretch, with the rare ones last, and `cuts` between."""
    cuts, columns, values = entries
    places = np.empty(cuts.shape[1], np.uint64)
    for row in range(start, stop):
        own = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))
        cuts[row, 0], cuts[row, 1:] = indptr[row], 0
        for entry in own:
            cuts[row, parts[np.uint32(indices[entry])] + 1] += 1
        for part in range(len(places) - 1):
            places[part] = cuts[row, part]
            cuts[row, part + 1] += cuts[row, part]
        for entry in own:
            column = np.uint32(indices[entry])
            at = places[parts[column]]
            places[parts[column]] += 1
            columns[at] = numbers[column]
            values[0, at], values[-1, at] = layers[0, entry], layers[-1, entry]


@compiled
def _transpose(
    entries: Any, whole: Floats, width: int, start: int, stop: int
) -> tuple[Ints, Ints, Floats]:
    """Fills in the common columns. For the rest: where each begins, its rows, and its values."""
    cuts, columns, values = entries
    for layer in range(len(values)):
        for part in range(cuts.shape[1] - 2):
            for row in range(start, stop):
                for entry in range(np.uint64(cuts[row, part]), np.uint64(cuts[row, part + 1])):
                    whole[layer, np.uint32(columns[entry]), row - start] = values[layer, entry]
    bounds = np.zeros(width + 2, np.int32)
    for row in range(start, stop):
        for entry in range(cuts[row, -2], cuts[row, -1]):
            bounds[columns[entry] + 2] += 1
    for column in range(width):
        bounds[column + 2] += bounds[column + 1]
    places = np.empty(bounds[-1], np.uint8)  # enough for _TILE rows
    rare = np.empty((len(values), bounds[-1]), values.dtype)
    for row in range(start, stop):
        for entry in range(cuts[row, -2], cuts[row, -1]):
            at = bounds[columns[entry] + 1]
            bounds[columns[entry] + 1] += 1
            places[at], rare[0, at], rare[-1, at] = row - start, values[0, entry], values[-1, entry]
    return bounds, places, rare


@inlined
def _terms(kind: int, g: float, x: Any, p: Any, y: Any, q: Any) -> tuple[Any, Any, Any, Any]:
    """One column's terms for one pair. p and q are the masses; for roots, sqrt(x) and sqrt(y).

    Constants are single, so that they leave the precision as it is.
    """
    if kind == _PRODUCT:
        return x * y, x, x, x
    if kind == _SMALLER:
        return (x if x < y else y), x, x, x
    if kind <= _ROOTS:
        own, other = p * p + np.float32(_TINY), q * q
        rough = np.float32(1) / np.sqrt(np.float32(own + other))
        # One step of Newton's method doubles the digits, sooner than a root and a division would.
        scale = rough * (1.5 - 0.5 * (own + other) * rough * rough) if kind == _ROOTS else rough
        return (own if own < other else other) * scale, p + q - (own + other) * scale, x, x
    if kind <= _QUARTERS:
        root = np.sqrt(p + q)
        low = root if kind == _HALVES else np.sqrt(root)
        return low * abs(x - y), low, low * root * abs(x - y), low * root
    weight = (p + q) ** g
    return weight * abs(x - y), weight, x, x


@inlined
def _tile(
    kind: int, entries: Any, tile: Any, weights: Floats, g: float, start: int, stop: int, out: Any
) -> None:
    """Fill in every pair of a row in the tile and a later row, for a block of those at a time."""
    (cuts, columns, values), (whole, bounds, places, rare) = entries, tile
    targets, offsets, partial = out
    outputs, last = len(targets), np.uint64(len(values) - 1)
    second, third, fourth = np.uint64(_TILE), np.uint64(2 * _TILE), np.uint64(3 * _TILE)
    sums = np.empty((_TILE, outputs * _TILE))
    for top in range(start, len(cuts), _TILE):
        block = range(top, min(top + _TILE, len(cuts)))
        sums[: len(block)] = 0.0
        # This loop vectorizes only while its positions are unsigned, its sums lie at fixed offsets
        # in one array, and no array is passed to a helper.
        for part in range(cuts.shape[1] - 2):
            for row in block:
                run = np.uint64((min(row + 1, stop) - start + _VECTOR - 1) // _VECTOR * _VECTOR)
                for first in range(cuts[row, part], cuts[row, part + 1], _TERMS_AT_ONCE):
                    for entry in range(first, min(first + _TERMS_AT_ONCE, cuts[row, part + 1])):
                        column = np.uint32(columns[entry])
                        w, x, p = weights[column], values[0, entry], values[last, entry]
                        for at in range(run):
                            y = whole[0, column, at]
                            q = whole[last, column, at] if kind > _ROOTS else y
                            a, b, c, d = _terms(kind, g, x, p, y, q)
                            partial[at] += w * a
                            if outputs > 1:
                                partial[at + second] += w * b
                            if outputs > 2:
                                partial[at + third] += w * c
                                partial[at + fourth] += w * d
                    for at in range(np.uint64(outputs * _TILE)):
                        sums[row - top, at] += partial[at]
                        partial[at] = 0.0
        for row in block:
            own = sums[row - top]
            for entry in range(cuts[row, -2], cuts[row, -1]):
                column = np.uint32(columns[entry])
                w, x, p = weights[column], values[0, entry], values[last, entry]
                for stored in range(np.uint64(bounds[column]), np.uint64(bounds[column + 1])):
                    place = np.uint64(places[stored])
                    a, b, c, d = _terms(kind, g, x, p, rare[0, stored], rare[last, stored])
                    own[place] += w * a
                    if outputs > 1:
                        own[place + second] += w * b
                    if outputs > 2:
                        own[place + third] += w * c
                        own[place + fourth] += w * d
            mirrored = row < offsets[start + 1] - offsets[start]  # a tile lies within one band
            for output in range(outputs):
                target = targets[output]
                for other in range(min(row + 1, stop) - start):
                    target[offsets[row] + start + other] = own[output * _TILE + other]
                    if mirrored:
                        target[offsets[start + other] + row] = own[output * _TILE + other]


@compiled_loosely
def _product_tile(entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any) -> None:
    _tile(_PRODUCT, entries, tile, w, g, a, b, out)


@compiled_loosely
def _smaller_tile(entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any) -> None:
    _tile(_SMALLER, entries, tile, w, g, a, b, out)


@compiled_loosely
def _single_roots_tile(
    entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any
) -> None:
    _tile(_SINGLE_ROOTS, entries, tile, w, g, a, b, out)


@compiled_loosely
def _roots_tile(entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any) -> None:
    _tile(_ROOTS, entries, tile, w, g, a, b, out)


@compiled_loosely
def _halves_tile(entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any) -> None:
    _tile(_HALVES, entries, tile, w, g, a, b, out)


@compiled_loosely
def _quarters_tile(entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any) -> None:
    _tile(_QUARTERS, entries, tile, w, g, a, b, out)


@compiled_loosely
def _power_tile(entries: Any, tile: Any, w: Floats, g: float, a: int, b: int, out: Any) -> None:
    _tile(_POWER, entries, tile, w, g, a, b, out)


_TILES = (
    _product_tile,
    _smaller_tile,
    _single_roots_tile,
    _roots_tile,
    _halves_tile,
    _quarters_tile,
    _power_tile,
)
