"""Shuffling a trait that varies within units, and flipping each unit's sign.

The rows of a unit that share a time and a value of the trait are replicates. They form one cell,
and move together. e is its unit's mean plus a rest for each cell, and only the rests are shuffled,
so that a unit keeps its mean however unequal its cells are. With a time column they are only
rotated or reversed, which keeps a drifting trait as smooth as it is.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, ratio, residuals, row_codes
from ..clusters import Among, Clusters
from ..compute import compiled, parallel_map
from ..design.contrasts import Contrast
from ..design.design import Design
from ..distances.kernels import Kernel
from .arrangements import (
    FIT_ERROR,
    FeatureStatistics,
    all_arrangements,
    all_rotations,
    count_arrangements,
    is_symmetric,
    signed_codes,
)
from .draws import batch_random, batches, groups_that_fit
from .signflip import SignFlip


class Shuffling:
    def __init__(self, design: Design, contrast: Contrast, draws: int) -> None:
        units = contrast.units
        time = design.variables.time if contrast.averaged_over is None else None
        self._flips = SignFlip.of(contrast)
        self.parts, self._units, self._seed = self._flips.parts, units, design.question.seed
        self._among = design.among or Among(units, np.arange(units.count))
        moments = [time.values] if time else []
        tested = [contrast.rows(c.values) for c in design.question.effect.tested(design.variables)]
        in_time = np.lexsort((*moments, units.codes))
        keys = np.column_stack([units.codes, *moments, *tested])[in_time]
        order, replicates = Clusters.arrange(row_codes(keys), None)
        order = in_time[order]
        self._cell = replicates.codes[np.argsort(order)]  # of each row
        self._cells = Clusters(np.bincount(units.codes[order[replicates.starts]]))  # by unit
        e = np.hstack([part.e for part in self.parts])
        self._rests = self._cells.centre(replicates.mean(e[order]))
        self._means = units.mean(e)
        self._means[np.abs(self._means) < FIT_ERROR * np.abs(e).max()] = 0

        codes, negated = map(self._cells.split, signed_codes(self._rests))
        self._tables = [*map(all_rotations, codes)] if time else None
        # Flipping a unit adds nothing if some shuffle does the same.
        if self._tables is None:
            shuffles, negates = map(count_arrangements, codes), map(is_symmetric, codes, negated)
        else:
            shuffles, negates = map(len, self._tables), map(_reaches, codes, negated, self._tables)
        self._flipped = self._means.any(axis=1) | ~np.array([*negates])
        ways = math.prod(shuffles) * 2 ** int(self._flipped.sum())
        self.floor = min(2 / ways, 1)  # e and -e tie
        self.exact = design.among is None and ways <= draws
        self.count = ways - 1 if self.exact else draws
        if self.exact:
            self._tables = self._tables or [*map(all_arrangements, codes)]

    def statistics(self, kernels: Sequence[Kernel]) -> Floats:
        rows, values = self._units.samples, []
        for group in groups_that_fit(len(kernels), rows * math.isqrt(len(self.parts))):
            work = len(kernels[group]) * len(self._rests.T) * rows**2
            matrices = parallel_map(self._corrected, kernels[group], 30 * work, "Kernels")
            evaluate = partial(self._studentized, matrices)
            drawn = [None, *batches(self.count)]
            values.append(
                np.hstack(parallel_map(evaluate, drawn, work * self.count / 8, "Resampling"))
            )
            del matrices, evaluate  # before the next group is built
        return np.concatenate(values)

    def feature_statistics(self, adjusted: list[Floats]) -> FeatureStatistics:
        def statistics(batch: slice | None, still: Ints) -> Floats:
            sums: Any = 0.0
            squares: Any = 0.0
            for c, columns in zip(adjusted, self._draw(batch)):
                c = c[:, still]
                for e in columns:
                    sums = sums + (c.T @ e) ** 2
                    for own_c, own_e in zip(self._units.split(c), self._units.split(e)):
                        squares += (own_c.T @ own_e) ** 2
            return ratio(sums, squares)

        return statistics

    def _corrected(self, kernel: Kernel) -> list[Floats]:
        return [self._flips.corrected(part, kernel) for part in self.parts]

    def _studentized(self, matrices: list[list[Floats]], batch: slice | None) -> Floats:
        drawn, bounds = self._draw(batch), self._units.bounds
        sums, squares = np.zeros((2, len(matrices), drawn[0].shape[2]))
        for kernel, corrected in enumerate(matrices):
            for i in range(1, self._units.count):
                own, earlier = slice(bounds[i], bounds[i + 1]), slice(bounds[i])
                M = np.zeros((i, sums.shape[1]))  # row i, up to the diagonal, for each draw
                for K, columns in zip(corrected, drawn):
                    for e in columns:
                        _add_by_unit(K[earlier, own] @ e[own], e, bounds, M)
                sums[kernel] += M.sum(axis=0)
                squares[kernel] += np.einsum("jb,jb->b", M, M)
        return ratio(2 * sums, np.sqrt(2 * squares))

    def _draw(self, batch: slice | None) -> list[Floats]:
        """For each part, columns x rows x draws of e."""
        units, (sources, signs) = self._units, self._arrangements(batch)
        sources, signs = sources[self._cell], units.repeat(signs)
        drawn = np.empty((self._rests.shape[1], *sources.shape))
        for e, rests, means in zip(drawn, self._rests.T, self._means.T):
            e[:] = rests.take(sources)
            e += units.repeat(means[:, None] - units.mean(e))
            e *= signs
        left = [residuals(drawn[own], part.U) for part, own in zip(self.parts, self._flips.columns)]
        for part, e in zip(self.parts, left):  # a draw that X explains wholly leaves only rounding
            e[:, :, np.einsum("crb,crb->b", e, e) < FIT_ERROR**2 * np.vdot(part.e, part.e)] = 0
        return left

    def _arrangements(self, batch: slice | None) -> tuple[Ints, Floats]:
        """Cells x draws, the cell whose rest each takes; and units x draws of signs."""
        cells = self._cells
        if batch is None:
            return np.arange(cells.samples)[:, None], np.ones((cells.count, 1))
        if self.exact:
            numbers, chosen, signs = np.arange(batch.start, batch.stop) + 1, [], []
            for table, flipped in zip(self._tables or [], self._flipped):  # as digits of a number
                numbers, row = np.divmod(numbers, len(table))
                numbers, sign = np.divmod(numbers, 2 if flipped else 1)
                chosen.append(row)
                signs.append(1.0 - 2 * sign)
            return self._from_tables(chosen), np.array(signs)
        whole, positions = self._among.whole, self._among.positions
        random, width = batch_random(self._seed, batch), batch.stop - batch.start
        flips = random.choice([1.0, -1.0], (whole.count, width))[positions]
        if self._tables is not None:
            uniforms = random.random((whole.count, width))[positions]
            chosen = [(own * len(table)).astype(int) for own, table in zip(uniforms, self._tables)]
            return self._from_tables(chosen), flips
        places = np.arange(cells.samples) + cells.repeat(whole.starts[positions] - cells.starts)
        keys = random.random((width, whole.samples))[:, places] + cells.codes
        return keys.argsort(axis=1).T, flips

    def _from_tables(self, chosen: list[Ints]) -> Ints:
        own = [table[rows].T for table, rows in zip(self._tables or [], chosen)]
        return np.vstack(own).astype(int) + self._cells.repeat(self._cells.starts)[:, None]


def _reaches(codes: Ints, wanted: Ints, table: Ints) -> bool:
    return bool((codes[table] == wanted).all(axis=1).any())


@compiled
def _add_by_unit(products: Floats, e: Floats, bounds: Ints, M: Floats) -> None:
    for j in range(len(M)):
        for row in range(bounds[j], bounds[j + 1]):
            for draw in range(M.shape[1]):
                M[j, draw] += products[row, draw] * e[row, draw]
