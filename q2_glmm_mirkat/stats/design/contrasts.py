"""What a question compares, as score vectors that every resampling method can use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from ..arrays import Floats, independent_columns
from ..clusters import Clusters
from ..data.columns import Column
from ..distances.kernels import Kernel
from ..models.blocks import Covariance
from ..models.fit import Fit
from .time_basis import as_periods, build_weighted_curve, has_visits


@dataclass(frozen=True)
class Score:
    """The score u, before the fixed effects are projected out, with its covariances."""

    raw: Floats  # one or more columns, whose statistics are added
    basis: Floats
    covariance: Covariance  # V
    reference: Covariance  # V0, which does not follow each cluster's own outcome
    leverage_columns: tuple[int, ...] = ()  # of u, whose own leverage sign flips also allow for

    @cached_property
    def correction(self) -> Floats:
        solved = self.covariance.solve(self.basis)
        return np.linalg.solve(self.basis.T @ solved, solved.T).T

    def project(self, columns: Floats) -> Floats:
        """u - F (X'F)^-1 X'u, with F = V^-1 X."""
        return columns - self.correction @ (self.basis.T @ columns)

    @cached_property
    def u(self) -> Floats:
        return self.project(self.raw)


@dataclass(frozen=True)
class Paths:
    """A trajectory's columns are each of so many for the groups, times each of the visits."""

    groups: int
    visits: tuple[str, ...]
    positions: Floats  # visits x time columns: the mean of each column at each visit

    @classmethod
    def from_time(cls, time: Column, group_column_count: int = 1) -> "Paths":
        """Return the paths over the visits of `time`, or over its periods if it is continuous."""
        periods = as_periods(time)
        positions = np.eye(len(periods.distinct))
        if not has_visits(time):
            curve = pd.DataFrame(build_weighted_curve(time.values))
            positions = curve.groupby(periods.values).mean().to_numpy()
        return cls(group_column_count, periods.labels or (), positions)

    def format_steps(self, time_name: str) -> list[str]:
        """Return a phrase for each of `steps`."""
        visits = [f"({visit})" if " to " in visit else visit for visit in self.visits]
        return [f"from {time_name} {visits[a]} to {visits[b]}" for a, b in self.steps]

    @property
    def steps(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.visits)), 2))


@dataclass(frozen=True)
class Levels:
    """A trait with one value per unit: each column of `values` times each of `carriers`."""

    values: Floats  # per unit, less what the per-unit covariates explain
    carriers: Floats  # per row
    of_groups: bool = False  # so that a value of zero means that a unit's group is in no doubt
    strata: Floats | None = None  # per unit: values are dealt only among those that agree


@dataclass(frozen=True)
class Contrast:
    scores: list[Score]
    units: Clusters  # of the rows, which are clusters if those were averaged
    basis: Floats  # what is adjusted for, orthonormal
    tested: Floats  # what is tested, as numbers
    directions: list[tuple[str, str]]  # per comparison: what a low and a high value mean
    fits: list[Fit] = field(default_factory=list)
    averaged_over: Clusters | None = None
    centred_on: Clusters | None = None  # if R^2 is a share of the variation within these
    paths: Paths | None = None
    levels: Levels | None = None  # if the score's columns are these products
    measure: Callable[[Kernel], Kernel] | None = None  # what is compared, if not the communities

    @property
    def u(self) -> Floats:
        return np.hstack([score.u for score in self.scores])

    @cached_property
    def comparisons(self) -> Floats | None:
        """From the score's columns to each group's change over each two visits, if it has those.

        A column alone is a visit's departure from the cluster's mean, and reads as an abundance.
        """
        if self.paths is None:
            return None
        visits, u = self.paths.positions, self.scores[0].u
        steps = [visits[later] - visits[earlier] for earlier, later in self.paths.steps]
        count = self.paths.groups
        changes = np.kron(np.eye(count) - 1 / count if count > 1 else np.eye(1), steps)
        information = u.T @ self.tested
        weights = changes @ np.linalg.pinv(information, rcond=1e-10, hermitian=True)
        # A change cannot be estimated over a visit at which a group has no sample.
        weights[np.abs(weights @ information - changes).max(axis=1) > 1e-6] = 0
        return weights

    def kernel(self, kernel: Kernel) -> Kernel:
        """What is tested."""
        return self.communities(kernel) if self.measure is None else self.measure(kernel)

    def communities(self, kernel: Kernel) -> Kernel:
        return kernel if self.averaged_over is None else kernel.averaged(self.averaged_over)

    def rows(self, values: Floats) -> Floats:
        return values if self.averaged_over is None else self.averaged_over.mean(values)

    @cached_property
    def tested_basis(self) -> Floats:
        return independent_columns(self.tested.reshape(len(self.basis), -1), self.basis)[0]

    def r_squared(self, kernel: Kernel, total: float | None = None) -> float:
        """PERMANOVA's marginal R^2; NaN if this kernel has no variation to explain."""
        total = kernel.squares(self.centred_on).sum() if total is None else total
        explained = np.vdot(self.tested_basis, kernel.times(self.tested_basis))
        return float(explained / total) if total > 0 else np.nan
