"""Drawing the trait anew, which guards a sign-flip test against skew. See docs/methods.md.

A sparse feature is often absent from every case by chance. All the cases' contributions then have
one sign, which flipping calls significant and redrawing does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints
from ..clusters import Clusters
from ..compute import compiled
from ..design.contrasts import Contrast
from ..distances.kernels import Kernel
from .draws import batch_random, groups_that_fit, quadratic_forms
from .pvalues import Pool

if TYPE_CHECKING:
    from .signflip import SignFlip

# The larger of two p-values is reported, so one that is already above this needs no second.
WORTH_REDRAWING = 0.1


@dataclass(frozen=True)
class Redraw:
    """Each column of e is carrier x its cluster's level + a rest that sums to 0 in the cluster.

    A draw deals the levels to the clusters, and shuffles the rest within each. A trait that is
    fixed per cluster has no rest, and one that is centred within clusters has no levels.
    """

    clusters: Clusters
    levels: Floats  # columns x clusters
    carriers: Floats  # columns x rows
    rest: Floats  # columns x rows
    seed: int

    @classmethod
    def of(cls, contrast: Contrast, flips: "SignFlip", seed: int) -> "Redraw":
        clusters = contrast.units
        if contrast.levels is not None:
            groups = contrast.levels.values
            shapes = flips.parts[0].v0.whiten(contrast.levels.carriers)
            levels = np.repeat(groups, shapes.shape[1], axis=1)
            carriers = np.tile(shapes, groups.shape[1])
            rest = np.zeros(carriers.shape)
        else:
            inflated = np.hstack([part.e_star for part in flips.parts])
            roots = np.sqrt(clusters.sizes)[:, None]
            # Dealing keeps the levels' sum, so the intercept's share of the inflation is undone.
            levels = clusters.sum(inflated) / roots * np.sqrt(1 - 1 / clusters.count)
            rest = clusters.centre(inflated)
            carriers = np.broadcast_to(clusters.repeat(1 / roots), rest.shape)
        return cls(clusters, levels.T.copy(), carriers.T.copy(), rest.T.copy(), seed)

    def __call__(self, batch: slice) -> Floats:
        """Columns x draws x rows."""
        bounds = self.clusters.bounds
        return _redraw(self.levels, self.carriers, self.rest, bounds, self._uniforms(batch))

    def feature_statistics(
        self, adjusted: list[Floats], columns: list[slice]
    ) -> Callable[[slice, Ints], Floats]:
        """For some features and a batch, (c'e)^2 summed over each part's columns of e."""
        by_cluster = not self.rest.any()  # so that a cluster's rows can be added up beforehand
        terms: list[Floats] = []  # for each column, features x rows or clusters
        for c, own in zip(adjusted, columns):
            if by_cluster:
                terms += [*self.clusters.cross(self.carriers[own].T, c).transpose(1, 2, 0).copy()]
            else:
                terms += [np.ascontiguousarray(c.T)] * (own.stop - own.start)

        def statistics(batch: slice, features: Ints) -> Floats:
            drawn = self._dealt(batch) if by_cluster else self(batch)
            return sum(((c[features] @ e.T) ** 2 for c, e in zip(terms, drawn)), np.zeros(1))

        return statistics

    def _dealt(self, batch: slice) -> Floats:
        """Columns x draws x clusters: the levels alone."""
        uniforms = self._uniforms(batch).take(self.clusters.starts, axis=1)
        ones, bounds = np.ones(self.levels.shape), np.arange(self.clusters.count + 1)
        return _redraw(self.levels, ones, 0 * ones, bounds, uniforms)

    def _uniforms(self, batch: slice) -> Floats:
        shape = (batch.stop - batch.start, self.clusters.samples)
        return batch_random(self.seed, batch).random(shape)


def redrawn_pool(
    contrast: Contrast, flips: "SignFlip", kernels: Sequence[Kernel], draws: int, seed: int
) -> Pool:
    """The sign-flip test's statistic, e' K~ e, for the trait and for each redrawn one."""
    redraw = Redraw.of(contrast, flips, seed)
    values = np.zeros((len(kernels), draws + 1))
    for part, columns in zip(flips.parts, flips.columns):

        def vectors(batch: slice, columns: slice = columns) -> list[Floats]:
            return [drawn.T for drawn in redraw(batch)[columns]]

        for group in groups_that_fit(len(kernels), contrast.units.samples):
            matrices = [flips.corrected(part, kernel) for kernel in kernels[group]]
            values[group, 0] += [np.vdot(part.e, m @ part.e) for m in matrices]
            values[group, 1:] += quadratic_forms(matrices, vectors, draws)
    return Pool(values, False, np.zeros(len(kernels)))


@compiled
def _redraw(
    levels: Floats, carriers: Floats, rest: Floats, bounds: Ints, uniforms: Floats
) -> Floats:
    """Fisher and Yates's shuffles. A cluster's first row needs no draw, so it deals the cluster."""
    draws, rows = uniforms.shape
    count = len(bounds) - 1
    drawn = np.empty((len(levels), draws, rows))
    dealt, shuffled = np.zeros(count, np.intp), np.zeros(rows, np.intp)
    for draw in range(draws):
        for i in range(count):
            first = bounds[i]
            other = int(uniforms[draw, first] * (i + 1))
            dealt[i], dealt[other] = dealt[other], i
            shuffled[first] = first
            for row in range(first + 1, bounds[i + 1]):
                other = first + int(uniforms[draw, row] * (row - first + 1))
                shuffled[row], shuffled[other] = shuffled[other], row
        for column in range(len(levels)):
            for i in range(count):
                level = levels[column, dealt[i]]
                for row in range(bounds[i], bounds[i + 1]):
                    moved = rest[column, shuffled[row]]
                    drawn[column, draw, row] = carriers[column, row] * level + moved
    return drawn
