"""How the trait will lie among a planned study's clusters and samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, residuals
from ..data.columns import MOST_VISITS
from ..design.contrasts import Contrast
from ..design.design import Design, assignments
from ..methods import auto
from ..models.options import ModelOptions

_NORMAL = 3.0  # the kurtosis of a normal trait


@dataclass(frozen=True)
class Weights:
    """For one cluster's score u and standardized trait x, on average."""

    signal: float  # u'x
    lasting: float  # (sum of u)^2
    changing: float  # u'u


@dataclass(frozen=True)
class Plan:
    lasting: float  # the trait's intraclass correlation; 1 if fixed, below 0 if balanced within
    shares: tuple[float, ...] = ()  # of clusters, if those belong to groups
    columns: int = 1  # that the trait takes
    kurtosis: float = _NORMAL  # how unevenly clusters share the trait's variance
    is_drawn: bool = True  # the trait's variance is left to chance, and not set by design
    between: bool = True  # clusters are compared
    within: bool = True  # so are a cluster's samples
    is_plain: bool = False  # the overall effect with nothing to adjust for
    by_visit: bool | None = None  # for a trajectory: whether time is a factor

    @classmethod
    def of_groups(cls, sizes: Sequence[float]) -> "Plan":
        return cls(1.0, tuple(np.array(sizes) / sum(sizes)), len(sizes) - 1, is_drawn=False)

    @classmethod
    def like(cls, design: Design, contrast: Contrast) -> "Plan":
        """With the trait as the pilot has it."""
        units, tested = design.units, design.family.tested(design.trait, contrast.fits)
        if design.trait_is_fixed and design.trait.labels is not None:
            return cls.of_groups([*design.units_per_group.values()])
        rest = residuals(tested, design.fixed.basis)
        information = contrast.units.sum((contrast.u**2).sum(axis=1))
        kurtosis = float(np.mean(information**2) / np.mean(information) ** 2)
        within = (units.centre(rest) ** 2).sum() / max(units.samples - units.count, 1)
        lasting = (
            1.0 if design.trait_is_fixed else 1 - within / (rest**2).sum() * (units.samples - 1)
        )
        columns = tested.shape[1] - 1 if design.family.compares_many else 1
        return cls(float(lasting), (), columns, kurtosis, is_drawn=bool(lasting >= 0))

    @property
    def fewest_samples(self) -> int:
        return 1 if self.between and self.lasting >= 0 else 2

    def weights(self, samples: float) -> Weights:
        if not self.between:
            return Weights(samples - 1, 0, samples - 1)
        # The variance of a cluster's mean trait, and the weight that the null model gives it.
        of_mean = max(self.lasting + (1 - self.lasting) / samples, 0)
        variance = min(max(self.lasting, 0) / max(1 - self.lasting, 1e-9), ModelOptions.ceiling**2)
        weight, inside = 1 / (1 + samples * variance), samples * (1 - of_mean) * self.within
        among = samples * of_mean
        return Weights(
            inside + weight * among, weight**2 * samples * among, inside + weight**2 * among
        )

    def tested_columns(self, samples: int) -> int:
        return self.columns * (min(samples, MOST_VISITS) - 1 if self.by_visit else 1)

    def sizes(self, clusters: int) -> list[int]:
        """Of the groups, as near to their shares as whole clusters allow."""
        ends = np.round(np.cumsum([0, *self.shares]) * clusters + 1e-9).astype(int)
        return np.diff(ends).tolist()

    def unevenness(self, clusters: int) -> float:
        if not self.shares:
            return self.kurtosis * clusters / (clusters + self.kurtosis - 1)  # less, in a sample
        shares: Floats = np.array(self.sizes(clusters)) / clusters
        own = 1 - 2 * shares + shares @ shares
        return float(shares @ own**2 / (shares @ own) ** 2) if shares.max() < 1 else np.inf

    def flips_signs(self, clusters: int, samples: int) -> bool:
        """Whether the default test does, so that each cluster keeps its own part of the signal."""
        permutes = self.is_plain and (self.lasting >= 1 or samples <= 2)
        rarest = min(self.sizes(clusters), default=math.inf)
        return not (permutes or auto.is_small(clusters, rarest)) or self.lasting < 1

    def floor(self, clusters: int) -> float:
        """The smallest p-value that the default test can give."""
        if self.shares:
            sizes = self.sizes(clusters)
            return 1.0 if min(sizes) < 2 else 1 / assignments(sizes)
        if self.lasting >= 1:
            return math.exp(-math.lgamma(clusters + 1))
        orders = math.factorial(self.columns + 1)
        return (orders if self.columns == 1 else 2 * orders) ** (1.0 - clusters)
