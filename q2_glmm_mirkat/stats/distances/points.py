"""The kernel of points in a few dimensions, which needs no matrix of distances."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ..arrays import Floats, Ints
from ..clusters import Clusters
from .kernels import Kernel, MatrixKernel


@dataclass(frozen=True, eq=False)
class PointKernel:
    """K = PP', which differs from -D^2 / 2 only by what centring removes."""

    points: Floats

    @classmethod
    def of(cls, points: Floats) -> Kernel:
        centred = points - points.mean(axis=0)
        centred[:, np.ptp(points, axis=0) <= 1e-12 * np.abs(points).max(axis=0)] = 0
        return cls(centred)

    def __len__(self) -> int:
        return len(self.points)

    def matrix(self) -> Floats:
        return self.points @ self.points.T

    def take(self, rows: Ints) -> Kernel:
        return PointKernel(self.points[rows])

    def times(self, columns: Floats, without: Clusters | None = None) -> Floats:
        result: Floats = self.points @ (self.points.T @ columns)
        if without is not None:
            for values in self.points.T[:, :, None]:
                result -= values * without.repeat(without.sum(values * columns))
        return result

    def block_sums(self, columns: Floats, clusters: Clusters) -> Floats:
        sums = clusters.cross(columns, self.points).reshape(clusters.count, -1)
        return sums @ sums.T

    def averaged(self, clusters: Clusters) -> Kernel:
        return PointKernel(clusters.mean(self.points))

    def squares(self, around: Clusters | None = None) -> Floats:
        whole = Clusters(np.array([len(self)]))
        return ((around or whole).centre(self.points) ** 2).sum(axis=1)

    def distance_sums(self, weights: Floats, clusters: Clusters) -> Floats:
        return MatrixKernel.whole(squareform(pdist(self.points))).distance_sums(weights, clusters)
