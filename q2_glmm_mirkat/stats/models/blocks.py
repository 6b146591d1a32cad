"""Block-diagonal covariances, applied without ever being formed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, ratio
from ..clusters import Clusters

_FEW_COLUMNS = 12


def most_columns(clusters: Clusters) -> int:
    """That a factor keeps; a wider one is worth narrowing."""
    return max(clusters.sizes.max(), _FEW_COLUMNS)


@dataclass(frozen=True)
class LowRankBlocks:
    """The matrix with one block B_i B_i' per cluster."""

    factor: Floats
    clusters: Clusters

    @cached_property
    def _narrow(self) -> Floats:
        """A factor of the same blocks, with no more columns than the largest cluster has rows."""
        if self.factor.shape[1] <= most_columns(self.clusters):
            return self.factor
        narrow = np.zeros((len(self.factor), self.clusters.sizes.max()))
        for own, B in zip(self.clusters.split(narrow), self.clusters.split(self.factor)):
            own[:, : len(own)] = np.transpose(np.linalg.qr(B.T, "r"))
        return narrow

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(self.clusters.cross(self._narrow, self._narrow))
        return values.clip(min=0), vectors

    def apply(self, function: Callable[[Floats], Floats], columns: Floats) -> Floats:
        """f(B B') times the columns, for a function of the eigenvalues with f(0) = 1."""
        if self.factor.shape[1] == 0:
            return columns
        values, vectors = self._spectrum
        gains = ratio(function(values) - 1, values)[:, :, None]
        rotated = vectors.transpose(0, 2, 1) @ self.clusters.cross(self._narrow, columns)
        coefficients = vectors @ (gains * rotated)
        result = columns.copy()
        for column, loadings in enumerate(self._narrow.T):
            result += loadings[:, None] * self.clusters.repeat(coefficients[:, column])
        return result


class Covariance:
    """V = diag(1 / weights) + G G' within each cluster, and a factor T with T T' = V^-1."""

    def __init__(self, weights: Floats, loadings: Floats, clusters: Clusters) -> None:
        self._roots = np.sqrt(weights)[:, None]
        self._blocks = LowRankBlocks(self._roots * loadings, clusters)

    @classmethod
    def identity(cls, clusters: Clusters) -> "Covariance":
        return cls(np.ones(clusters.samples), np.empty((clusters.samples, 0)), clusters)

    @classmethod
    def usual(cls, clusters: Clusters) -> "Covariance":
        """A cluster's lasting difference is as large as a sample's own, as in most microbiomes."""
        return cls(np.ones(clusters.samples), np.ones((clusters.samples, 1)), clusters)

    @cached_property
    def is_identity(self) -> bool:
        return not self._blocks.factor.size and bool((self._roots == 1).all())

    def whitened_basis(self, basis: Floats) -> Floats:
        """Orthonormal, as `basis` is, and spanning T' basis."""
        if self.is_identity:
            return basis
        return np.ascontiguousarray(np.linalg.qr(self.whiten(basis))[0])

    def whiten(self, columns: Floats) -> Floats:
        """T' columns."""
        return self._power(-0.5, self._roots * columns)

    def whiten_score(self, columns: Floats) -> Floats:
        """T^-1 columns."""
        return self._power(0.5, columns / self._roots)

    def as_score(self, columns: Floats) -> Floats:
        """T columns."""
        return self._roots * self._power(-0.5, columns)

    def solve(self, columns: Floats) -> Floats:
        """V^-1 columns."""
        return self._roots * self._power(-1.0, self._roots * columns)

    def _power(self, exponent: float, columns: Floats) -> Floats:
        return self._blocks.apply(lambda values: (1 + values) ** exponent, columns)
