"""A pilot's noise in every distance: that of its clusters' means, and that within clusters.

In the space of a kernel the noise has a covariance S. Powers of the pilot's own covariance would be
far too large, so tr(S^2) and tr(S^3) are estimated from different clusters only.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, independent_columns, ratio, residuals
from ..clusters import Clusters
from ..distances.kernels import Kernel, centred
from ..errors import UntestableError
from ..methods.signflip import correct

FEWEST_CLUSTERS = 8


@dataclass(frozen=True)
class Moments:
    """By distance."""

    trace: Floats
    products: Floats  # tr(S^2) on the diagonal, and its like for each two distances
    shape: Floats  # tr(S^3) / tr(S^2)^1.5: 1 if one axis holds all the noise


@dataclass(frozen=True)
class Noise:
    means: Moments
    within: Moments | None  # None if clusters were not sampled repeatedly
    across: Floats  # the `products` of the two
    inverse_size: float  # the part of the noise within a cluster that its mean holds
    lasting_terms: int  # of the model, between clusters

    @classmethod
    def of(cls, kernels: Sequence[Kernel], model: Floats, units: Clusters) -> "Noise":
        """What the columns of the `model` leave."""
        singles = Clusters.singletons(units.count)
        model = model - model.mean(axis=0)
        inside = (units.centre(model) ** 2).sum(axis=0) > (model**2).sum(axis=0) / 2
        of_means = units.standardized_means(model[:, ~inside])
        lasting = independent_columns(np.column_stack([np.ones(units.count), of_means]))[0]
        changing = independent_columns(units.centre(model))[0]
        freedom = units.sizes - 1
        if units.count < FEWEST_CLUSTERS or _pairs(singles.sizes, lasting.shape[1]) < units.count:
            raise UntestableError(
                f"A pilot with {units.count} independent units and {lasting.shape[1] - 1} terms "
                f"between them is too small to show how communities vary. It takes at least "
                f"{FEWEST_CLUSTERS}, and more with many covariates or groups."
            )
        means, within, across = [], [], []
        for kernel in kernels:
            # Each cluster's mean is first freed of what its samples' times and covariates add.
            matrix = _without_changes(centred(kernel), model[:, inside], units)
            to_means = units.mean(matrix)
            means.append(units.mean(to_means.T))
            rest = residuals(units.centre(to_means.T), changing)
            across.append(residuals(rest.T, lasting).ravel())
            within.append(units.centre(units.centre(matrix).T))
        repeated = (freedom > 0).sum() >= FEWEST_CLUSTERS / 2 and _pairs(
            freedom, changing.shape[1]
        ) >= units.count / 2
        cells = (units.count - lasting.shape[1]) * (freedom.sum() - changing.shape[1])
        return cls(
            means=_moments(means, lasting, singles, singles.sizes),
            within=_moments(within, changing, units, freedom) if repeated else None,
            across=np.inner(across, across) / max(cells, 1),
            inverse_size=float(np.mean(1 / units.sizes)),
            lasting_terms=lasting.shape[1],
        )

    def mixed(self, lasting: float, changing: float) -> Moments:
        """Of so many times a cluster's lasting difference, and so many times a sample's own."""
        means, within = self.means, self.within
        if within is None:
            return Moments(lasting * means.trace, lasting**2 * means.products, means.shape)
        extra = changing - self.inverse_size * lasting
        products = (
            lasting**2 * means.products
            + 2 * lasting * extra * self.across
            + extra**2 * within.products
        )
        least = changing**2 * within.products  # with no lasting differences at all
        if extra < 0:
            too_small = products.diagonal() < least.diagonal()
            products = np.where(too_small[:, None] | too_small, least, products)
        trace = np.maximum(lasting * means.trace + extra * within.trace, changing * within.trace)
        share = ratio(max(extra, 0) * within.trace, trace).clip(max=1)
        return Moments(trace, products, (1 - share) * means.shape + share * within.shape)


def _without_changes(matrix: Floats, model: Floats, units: Clusters) -> Floats:
    """Less the effects that the model's columns have within clusters."""
    basis, kept = independent_columns(units.centre(model))
    if not kept:
        return matrix
    spread = np.linalg.solve((basis.T @ model[:, kept]).T, model[:, kept].T).T
    spread = spread - spread.mean(axis=0)
    matrix = matrix - spread @ (basis.T @ matrix)
    return matrix - (matrix @ basis) @ spread.T


def _pairs(freedom: Floats, terms: int) -> float:
    """How many independent products between clusters a correction for so many terms leaves."""
    total = freedom.sum()
    return total**2 - (freedom**2).sum() - 2 * total * terms + terms * (terms - 1)


def _moments(matrices: list[Floats], basis: Floats, units: Clusters, freedom: Floats) -> Moments:
    left = freedom.sum() - basis.shape[1]
    trace = np.array([np.trace(m) - np.vdot(basis, m @ basis) for m in matrices]).clip(min=0) / left
    apart = [correct(np.ascontiguousarray(matrix), basis, units) for matrix in matrices]
    pairs, flat = _pairs(freedom, basis.shape[1]), np.reshape(apart, (len(apart), -1))
    products = flat @ flat.T / pairs
    triples = pairs * max(left - 2 * freedom.max() - basis.shape[1], 1)
    cubes = np.array([np.vdot(matrix, matrix @ matrix) for matrix in apart]) / triples
    squares = products.diagonal()
    even = ratio(np.sqrt(squares), trace)  # if every axis held the same
    return Moments(trace, products, np.maximum(ratio(cubes, squares**1.5), even).clip(0.02, 1))
