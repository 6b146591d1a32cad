"""How much of an association another column explains. See docs/methods.md.

Between units, the pooled kernel W is regressed on the trait's outer product A and on the column's
outer product B. The coefficients estimate the variance that each explains given the other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, independent_columns, residuals
from ..clusters import Clusters, compute_between_unit_z
from ..comparison import Comparison
from ..methods.signflip import correct
from ..models.blocks import Covariance

_MAX_ROW_COUNT, _MIN_UNIT_COUNT = 2000, 8  # of the subsample, which keeps dense matrices small
_MIN_EXPLAINED_FRACTION = 0.3


@dataclass(frozen=True)
class Confounding:
    z_score: float  # for the column explaining the microbiome, given the trait
    column_variance: float
    trait_variance: float
    explained_fraction: float  # of the trait's unadjusted signal, that the column accounts for

    @property
    def is_dominant(self) -> bool:
        """Whether the column could have produced the association by itself."""
        is_larger = self.column_variance > self.trait_variance
        return is_larger and self.explained_fraction >= _MIN_EXPLAINED_FRACTION


class ConfoundingModel:
    """One test's trait and kernels, against which any number of columns can be evaluated.

    A column is given as its model matrix at `sample_rows`.
    """

    def __init__(self, comparison: Comparison) -> None:
        design, contrast = comparison.design, comparison.contrast
        is_kept = _subsample_units(design.units)
        self.sample_rows: Ints = np.flatnonzero(design.units.repeat(is_kept))
        self._rows = np.flatnonzero(contrast.units.repeat(is_kept))
        self._units = Clusters(contrast.units.sizes[is_kept])
        self._kernels = comparison.kernels.values()
        self._clusters = Clusters(
            np.unique(design.clusters.codes[self.sample_rows], return_counts=True)[1]
        )
        self._is_averaged = contrast.averaged_over is not None
        tested = contrast.tested_basis @ (contrast.tested_basis.T @ contrast.tested)
        # A contrast that sums to zero in every cluster is unaffected by their means.
        self._is_centred = (
            not self._is_averaged and np.abs(design.clusters.sum(tested)).max() < 1e-7
        )
        self._covariance = Covariance.usual(self._units)
        self._basis = independent_columns(self._whiten(contrast.basis[self._rows]))[0]
        self._trait = residuals(self._whiten(tested[self._rows]), self._basis)
        self._trait_basis = independent_columns(self._trait)[0]

    def score_association(self, matrix: Floats) -> float:
        """Return a z score for the column's association with the trait."""
        return compute_between_unit_z(self._trait_scores, self._to_rows(matrix), self._units)

    def estimate_confounding(self, matrix: Floats) -> list[Confounding]:
        """Return the variance components, under two models of the column's effect.

        In the first, the levels have independent effects, which also serves a column that is
        nested in the trait. In the second, the effect follows the levels' means of the trait, as
        a shared trend does. A model that cannot be told from the trait's effect is omitted.
        """
        column = residuals(self._whiten(self._to_rows(matrix)), self._basis)
        fitted = column @ np.linalg.lstsq(column, self._trait, rcond=1e-8)[0]
        return [*filter(None, map(self._fit_components, (column, fitted)))]

    def _fit_components(self, column: Floats) -> Confounding | None:
        W, A, B = self._kernel, self._trait_product, self._correct(column @ column.T)
        if not (A.any() and B.any()):
            return None
        overlap, total = _sum_products(A, B) / _sum_products(A, A), _sum_products(B, B)
        B -= overlap * A
        if _sum_products(B, B) < 1e-9 * total:
            return None
        statistic, marginal = _sum_products(W, B), _sum_products(W, A) / _sum_products(A, A)
        slope = statistic / _sum_products(B, B)
        return Confounding(
            z_score=statistic / (np.sqrt(self._estimate_variance(B)) or np.inf),
            column_variance=slope * _sum_products(column, column),
            trait_variance=(marginal - overlap * slope) * _sum_products(self._trait, self._trait),
            explained_fraction=overlap * slope / marginal if marginal > 0 else np.inf,
        )

    def _estimate_variance(self, B: Floats) -> float:
        """Return the variance of <W, B> if only the trait has an effect.

        The part that is linear in the noise has a pooled variance, since as few as one unit may
        separate the column from the trait. The quadratic part sums over pairs of units.
        """
        units, sizes = self._units, self._units.sizes[:, None]
        weights, noise = B @ self._trait_basis, self._noise_along_trait
        between = (units.sum(weights) ** 2 / sizes).sum(0) @ (units.sum(noise) ** 2 / sizes).mean(0)
        within = (units.centre(weights) ** 2).sum(0) @ (units.centre(noise) ** 2).sum(0)
        linear = between + within / max(units.samples - units.count, 1)
        pairs = units.sum(units.sum(self._residual_kernel * self._remove_trait(B)).T)
        return float(4 * linear + 2 * np.vdot(pairs, pairs))

    @cached_property
    def _trait_scores(self) -> Floats:
        return self._trait if self._is_centred else self._covariance.as_score(self._trait)

    @cached_property
    def _trait_product(self) -> Floats:
        return self._correct(self._trait @ self._trait.T)

    @cached_property
    def _kernel(self) -> Floats:
        pooled = np.zeros((len(self._rows), len(self._rows)))
        for kernel in self._kernels:
            matrix = self._correct(self._whiten(self._whiten(kernel.take(self._rows).matrix()).T))
            pooled += matrix / (np.linalg.norm(matrix) or 1)
        return pooled

    @cached_property
    def _residual_kernel(self) -> Floats:
        return self._remove_trait(self._kernel)

    @cached_property
    def _noise_along_trait(self) -> Floats:
        return residuals(self._kernel @ self._trait_basis, self._trait_basis)

    def _remove_trait(self, matrix: Floats) -> Floats:
        result = residuals(residuals(matrix, self._trait_basis).T, self._trait_basis)
        self._units.zero_blocks(result)
        return result

    def _correct(self, matrix: Floats) -> Floats:
        return correct(np.ascontiguousarray(matrix), self._basis, self._units)

    def _to_rows(self, matrix: Floats) -> Floats:
        return self._clusters.mean(matrix) if self._is_averaged else matrix

    def _whiten(self, matrix: Floats) -> Floats:
        return (
            self._clusters.centre(matrix) if self._is_centred else self._covariance.whiten(matrix)
        )


def _sum_products(left: Floats, right: Floats) -> float:
    return float(np.vdot(left, right))


def _subsample_units(units: Clusters) -> Floats:
    """Return a mask of units with about `_MAX_ROW_COUNT` rows, which is the same for any seed."""
    count = max(units.count * _MAX_ROW_COUNT // units.samples, _MIN_UNIT_COUNT)
    return np.random.default_rng(0).permutation(units.count) < count
