"""Principal coordinates that show the contrast which was tested."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, eigsh

from ..arrays import Floats, independent_columns, ratio, residuals
from ..clusters import Clusters
from ..compute import parallel_map
from ..design.points import Points
from ..distances.kernels import Kernel

AXES, EXPLAINED = ["pco1", "pco2"], ["explained1", "explained2"]


@dataclass(frozen=True)
class Ordination:
    coordinates: pd.DataFrame  # pco1 and pco2, by ID
    explained: Floats  # each axis's share of the total sum of squares
    centroids: dict[int, Floats]  # by group: its mean, or for a trajectory its mean in each period


@dataclass(frozen=True)
class Projected:
    """A kernel less some means and columns, as its products, so that it is never copied."""

    kernel: Kernel
    around: Clusters
    basis: Floats  # orthonormal, and already without those means

    @classmethod
    def of(
        cls, kernel: Kernel, around: Clusters | None = None, removed: Iterable[Floats] = ()
    ) -> "Projected":
        around = around or Clusters(np.array([len(kernel)]))
        columns = np.column_stack([np.empty((len(kernel), 0)), *removed])
        return cls(kernel, around, independent_columns(around.centre(columns))[0])

    def project(self, columns: Floats) -> Floats:
        return residuals(self.around.centre(columns), self.basis)

    def times(self, columns: Floats) -> Floats:
        return self.project(self.kernel.times(self.project(columns)))

    def axes(self) -> tuple[Floats, Floats]:
        total = self.kernel.squares(self.around).sum()
        left = total - np.vdot(self.basis, self.kernel.times(self.basis))
        return _leading_axes(self.times, len(self.kernel), left, total)

    def axes_of_means(self, groups: Clusters) -> tuple[Floats, Floats, Floats]:
        """Those of the groups' means, their shares, and each row's place on them."""
        weights, product = groups.repeat(1 / groups.sizes)[:, None], self.kernel.times(self.basis)
        between = self.kernel.block_sums(weights, groups)
        means = groups.mean(self.basis)
        removed = means @ (groups.mean(product) - means @ (self.basis.T @ product) / 2).T
        between -= removed
        between -= removed.T
        for axis in (0, 1):
            between -= between.mean(axis, keepdims=True)
        total = self.kernel.squares().mean() * groups.count
        averages, explained = _leading_axes(between.dot, groups.count, np.trace(between), total)
        places = self.times(weights * groups.repeat(ratio(averages, (averages**2).sum(axis=0))))
        return averages, explained, places - groups.mean(places).mean(axis=0)


def ordinate_all(kernels: Mapping[str, Kernel], points: Points) -> dict[str, Ordination]:
    work = 10 * len(kernels) * len(points.ids) ** 2
    each = parallel_map(partial(_ordinate, points=points), [*kernels.values()], work, "Ordination")
    return dict(zip(kernels, each))


def _ordinate(kernel: Kernel, points: Points) -> Ordination:
    projected = Projected.of(kernel, points.clusters if points.centred else None)
    coordinates, explained = projected.axes()
    frame = pd.DataFrame(coordinates, pd.Index(points.ids, name="id"), AXES)
    centroids = {}
    if points.colour.labels is not None:
        periods = np.zeros(len(kernel)) if points.periods is None else points.periods
        means = frame.groupby([points.colour.values, periods]).mean()
        centroids = {int(group): path.to_numpy() for group, path in means.groupby(level=0)}
    return Ordination(frame, explained, centroids)


def _leading_axes(
    times: Callable[[Floats], Floats], size: int, trace: float, before_removal: float
) -> tuple[Floats, Floats]:
    """Two coordinates of a centred kernel, and their shares, without a full decomposition."""
    if not trace > 1e-12 * before_removal:
        return np.zeros((size, 2)), np.zeros(2)
    start = np.random.default_rng(0).standard_normal(size)
    operator = LinearOperator((size, size), times, dtype=float)
    values, vectors = eigsh(operator, k=2, which="LA", v0=start, tol=1e-6)
    values, vectors = values[::-1].clip(min=0), vectors[:, ::-1]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    return vectors * np.sqrt(values), values / trace
