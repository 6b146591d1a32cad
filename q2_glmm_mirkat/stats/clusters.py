"""Samples grouped into clusters that occupy consecutive rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from .arrays import Flags, Floats, Ints

_WORTH_BLAS = 500  # multiplications in a cluster's product


@dataclass(frozen=True)
class Clusters:
    sizes: Ints

    @classmethod
    def singletons(cls, count: int) -> "Clusters":
        return cls(np.ones(count, dtype=np.int64))

    @classmethod
    def arrange(cls, membership: Floats, time: Floats | None) -> tuple[Ints, "Clusters"]:
        """The row order that puts each cluster together, in time order.

        Clusters follow their first row, so their names do not affect the random draws.
        """
        _, first, codes, sizes = np.unique(
            membership, return_index=True, return_inverse=True, return_counts=True
        )
        keys = (first[codes],) if time is None else (time, first[codes])
        return np.lexsort(keys), cls(sizes[np.argsort(first)].astype(np.int64))

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def samples(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def bounds(self) -> Ints:
        """Cluster i holds the rows from bounds[i] up to bounds[i + 1]."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @property
    def starts(self) -> Ints:
        return self.bounds[:-1]

    @cached_property
    def codes(self) -> Ints:
        """Each row's cluster."""
        return self.repeat(np.arange(self.count))

    def repeat(self, per_cluster: Floats) -> Floats:
        return np.repeat(per_cluster, self.sizes, axis=0)

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=0)

    def mean(self, values: Floats) -> Floats:
        return (self.sum(values).T / self.sizes).T

    def standardized_means(self, columns: Floats) -> Floats:
        """Exactly zero for a standardized column that averages out in every cluster."""
        means = self.mean(columns)
        means[:, np.abs(means).max(axis=0) < 1e-9] = 0
        return means

    def centre(self, values: Floats) -> Floats:
        """Deviations from cluster means: exactly zero in a cluster whose values are equal."""
        shifted = values - self.repeat(values[self.starts])
        return shifted - self.repeat(self.mean(shifted))

    def cross(self, left: Floats, right: Floats) -> Floats:
        """Each cluster's left' right, stacked."""
        result = np.empty((self.count, left.shape[1], right.shape[1]))
        if min(result.shape[1:]) > 1 and left.size * right.shape[1] > _WORTH_BLAS * self.count:
            for own, (first, stop) in zip(result, pairwise(self.bounds)):
                np.matmul(left[first:stop].T, right[first:stop], out=own)
            return result
        for column in range(left.shape[1]):
            result[:, column] = self.sum(left[:, column, None] * right)
        return result

    def varies(self, values: Floats) -> Flags:
        """Per cluster, whether a column's values differ."""
        return self.sum(values != self.repeat(values[self.starts])) > 0

    def constant(self, columns: Floats) -> Floats:
        """Those columns that never vary within a cluster."""
        return columns[:, ~self.varies(columns).any(axis=0)]

    def zero_blocks(self, matrix: Floats) -> None:
        """Clear the entries between rows of one cluster."""
        matrix[self.codes[:, None] == self.codes] = 0

    def split(self, values: Floats) -> list[Floats]:
        return [values[first:stop] for first, stop in pairwise(self.bounds.tolist())]


@dataclass(frozen=True)
class Among:
    """Where a part of a study's units lie in the whole.

    Tests of several parts draw for the whole and take their own, so they share their draws.
    """

    whole: Clusters
    positions: Ints


def compute_between_unit_z(responses: Floats, predictors: Floats, units: Clusters) -> float:
    """Return a z score for different units agreeing on how `responses` follow `predictors`.

    This is the sign-flip statistic of a linear kernel over its standard deviation, so it is valid
    for any correlation within units.
    """
    scores = units.cross(responses, predictors).reshape(units.count, -1)
    squared_norms = (scores**2).sum(axis=1)
    gram = scores.T @ scores if scores.shape[1] < units.count else scores @ scores.T
    variance = 2 * ((gram**2).sum() - (squared_norms**2).sum())
    if variance <= 1e-12 * squared_norms.sum() ** 2:
        return 0.0
    return float(((scores.sum(axis=0) ** 2).sum() - squared_norms.sum()) / np.sqrt(variance))


def is_function_of(values: Floats, codes: Ints) -> bool:
    order, cells = Clusters.arrange(codes, None)
    return not cells.varies(values[order]).any()
