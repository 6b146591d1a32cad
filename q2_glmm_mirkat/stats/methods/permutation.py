"""Koh et al.'s block permutation of the score, with the fixed effects projected out."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from ..arrays import Floats, Ints
from ..compute import compiled
from ..design.contrasts import Contrast
from ..design.design import Design
from ..distances.kernels import Kernel, centred
from ..notes import Note, note
from . import signflip
from .exchanges import Exchanging, permute
from .method import Outcome, pooled


class Permutation(Exchanging):
    name, how = "permutation", "with covariates projected out"
    wording: ClassVar = {
        "interchangeable": (
            "The permutation test assumes that clusters are independent, and that a cluster's "
            "samples are interchangeable, as siblings are and visits over time are not."
        ),
        "even_spread": (
            "The permutation test assumes that no covariate changes the spread of the trait."
        ),
    }

    def run(self, design: Design, contrast: Contrast, kernels: Sequence[Kernel]) -> Outcome:
        """The statistic is u'Ku / u'u."""

        def vectors(rows: Ints) -> list[Floats]:
            return [
                _unit_residuals(u.copy(), rows, score.basis, score.correction)
                * (np.linalg.norm(u) / (np.linalg.norm(score.u) or 1))
                for score in contrast.scores
                for u in score.u.T
            ]

        pool = permute(design, contrast.u, kernels, lambda some: [*map(centred, some)], vectors)
        return pooled(pool, 1 / design.group_assignments, self._nothing_to_exchange(design))

    def cautions(self, design: Design) -> Iterator[Note]:
        if design.clustered and design.trait_is_fixed and design.fixed.rank == 1:
            yield from signflip.METHOD.cautions(design)  # shuffling a cluster changes nothing
        elif design.clustered:
            yield note("interchangeable")
        if design.fixed.rank > 1:
            yield note("even_spread")


@compiled
def _unit_residuals(u: Floats, rows: Ints, basis: Floats, correction: Floats) -> Floats:
    """`Score.project` of each draw's u, scaled to length 1; or 0, if X explains it wholly."""
    count, width = rows.shape
    drawn, scales = np.empty(rows.shape), np.zeros(width)
    fitted = np.zeros((basis.shape[1], width))
    for row in range(count):
        for draw in range(width):
            drawn[row, draw] = u[rows[row, draw]]
        for term in range(len(fitted)):
            weight = basis[row, term]
            for draw in range(width):
                fitted[term, draw] += weight * drawn[row, draw]
    for row in range(count):
        for term in range(len(fitted)):
            weight = correction[row, term]
            for draw in range(width):
                drawn[row, draw] -= weight * fitted[term, draw]
        for draw in range(width):
            scales[draw] += drawn[row, draw] ** 2
    scales = np.where(scales > 1e-14 * (u**2).sum(), 1 / np.sqrt(scales), 0.0)
    for row in range(count):
        for draw in range(width):
            drawn[row, draw] *= scales[draw]
    return drawn


METHOD = Permutation()
