"""Koh et al.'s block permutation of a score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ...options import MOST_PERMUTATIONS
from ..arrays import Floats, Ints, row_codes
from ..compute import compiled
from ..design.design import Design
from ..distances.kernels import Kernel
from ..errors import UntestableError
from ..notes import Note, note
from .arrangements import tied_codes
from .draws import batch_random, draws_memory, groups_that_fit, quadratic_forms
from .method import Method
from .pvalues import Pool

_ENOUGH_TO_FLIP = 12  # units, with which flipping would reach 0.05 where exchanging cannot


class Exchanging(Method):
    """What the methods that permute have in common."""

    how: str  # in "... permutations of the residuals, ..."

    def memory(self, design: Design, kernels: int) -> float:
        return draws_memory(kernels, len(design.ids), design.responses.shape[1])

    def remedy(self, design: Design) -> Note:
        if design.units.count < _ENOUGH_TO_FLIP:
            return super().remedy(design)
        return note("needs_flips", name="method", noun=design.unit_noun)

    def description(self, design: Design, draws: int, exact: bool) -> str:
        kind = "block permutations" if design.clustered else "permutations"
        return f"{draws:,} {kind} of the residuals, {self.how}"

    def _nothing_to_exchange(self, design: Design) -> UntestableError:
        alike = "visit times" if design.question.random_slope else "number of samples"
        return UntestableError(
            f"Method {self.name!r} cannot test {design.trait.name!r} here: every permutation gives "
            "the same statistic. Either the distances are all equal, or no two clusters with the "
            f"same {alike} differ in the trait, so that nothing can be exchanged. Try method "
            "'sign-flip'."
        )


@dataclass(frozen=True)
class Exchanges:
    """Clusters of one size are exchanged and shuffled; with a slope, those with the same times."""

    blocks: list[Ints]  # the rows of each set of like clusters, one cluster to a line
    shuffle: bool
    seed: int

    @classmethod
    def of(cls, design: Design) -> "Exchanges":
        slope, time = design.question.random_slope, design.variables.time
        alike: dict[object, list[int]] = {}
        for first, size in zip(design.units.starts.tolist(), design.units.sizes.tolist()):
            key = time.values[first : first + size].tobytes() if slope and time else size
            alike.setdefault(key, []).append(first)
        sizes = design.units.repeat(design.units.sizes)
        blocks = [np.add.outer(starts, np.arange(sizes[starts[0]])) for starts in alike.values()]
        return cls(blocks, not slope, design.question.seed)

    def floor(self, scores: Floats) -> float:
        """The share of exchanges that must tie with the best: the least p-value they can give.

        Those are the ones that leave the scores (rows x groups) as they are, or only negate them
        or swap whole groups. Five pairs have 3,840 exchanges, but only 16 different statistics.
        """
        unchanged, arrangements = 0.0, 0.0  # as logarithms
        values = tied_codes(np.column_stack([scores, -scores]))
        values, negated = np.hsplit(values, 2)
        codes = row_codes(values)
        for block in self.blocks:
            (count, size), lines = block.shape, self._lines(codes, block)
            arrangements += gammaln(count + 1)
            unchanged += gammaln(np.bincount(row_codes(lines)) + 1).sum()
            if self.shuffle:
                arrangements += count * gammaln(size + 1)
                cells = lines + len(codes) * np.arange(count)[:, None]
                unchanged += gammaln(np.unique(cells, return_counts=True)[1] + 1).sum()
        groups = scores.shape[1]
        if unchanged + gammaln(groups + 2) - arrangements > -np.log(10 * MOST_PERMUTATIONS):
            unchanged += np.log(self._symmetries(values, negated))
        return 1 / round(math.exp(min(arrangements - unchanged, 40)))

    def _lines(self, codes: Ints, block: Ints) -> Ints:
        return np.sort(codes[block], axis=1) if self.shuffle else codes[block]

    def _symmetries(self, values: Ints, negated: Ints) -> int:
        """How many renamings of the groups an exchange can bring about."""

        def reachable(other: Ints) -> bool:
            codes = np.unique(np.vstack([values, other]), axis=0, return_inverse=True)[1]
            ours, theirs = (
                [sorted(self._lines(half, block).tolist()) for block in self.blocks]
                for half in codes.reshape(2, -1)
            )
            return ours == theirs

        groups = np.arange(values.shape[1])
        if len(groups) == 1:
            return 2 if reachable(negated) and not np.array_equal(values, negated) else 1
        # Groups that can be swapped form classes, and each class of k gives k! renamings.
        total = 1
        for b in groups:
            swaps = (np.where(groups == a, b, np.where(groups == b, a, groups)) for a in range(b))
            total *= 1 + sum(reachable(values[:, swap]) for swap in swaps)
        return total

    def __call__(self, batch: slice) -> Ints:
        """Samples x draws: the row that each sample takes. Draw 0 leaves all in place."""
        random, width = batch_random(self.seed, batch), batch.stop - batch.start
        rows = np.empty((sum(block.size for block in self.blocks), width), dtype=np.uint32)
        for block in self.blocks:
            uniforms = random.random((block.size if self.shuffle else len(block), width))
            _exchange(block, self.shuffle, uniforms, rows)
        if batch.start == 0:
            rows[:, 0] = np.arange(len(rows))
        return rows


def permute(
    design: Design,
    scores: Floats,
    kernels: Sequence[Kernel],
    matrix: Callable[[Sequence[Kernel]], list[Floats]],
    vectors: Callable[[Ints], list[Floats]],
) -> Pool:
    """The statistics of `vectors(rows)` under each exchange of rows."""
    exchanges = Exchanges.of(design)
    pooled = design.question.permutations + 1
    values = [
        quadratic_forms(matrix(kernels[group]), lambda batch: vectors(exchanges(batch)), pooled)
        for group in groups_that_fit(len(kernels), len(design.ids))
    ]
    return Pool(np.concatenate(values), False, np.full(len(kernels), exchanges.floor(scores)))


@compiled
def _exchange(block: Ints, shuffle: bool, uniforms: Floats, rows: Ints) -> None:
    """Fisher and Yates's shuffle of a block's clusters, then of each one's samples."""
    count, size = block.shape
    width = rows.shape[1]
    order = np.zeros((count, width), np.uint32)
    for i in range(count):
        for draw in range(width):
            place = np.uint32(uniforms[i, draw] * (i + 1))
            order[i, draw], order[place, draw] = order[place, draw], i
    for i in range(count):
        first = block[i, 0]
        for draw in range(width):
            rows[first, draw] = block[order[i, draw], 0]
        for j in range(1, size):
            source = count + i * (size - 1) + j - 1
            for draw in range(width):
                other = int(uniforms[source, draw] * (j + 1)) if shuffle else j
                rows[first + j, draw] = rows[first + other, draw]
                rows[first + other, draw] = block[order[i, draw], j]
