"""The chance that the adaptive test rejects, from the first three cumulants of its statistics.

Each distance's statistic, and its draws, are taken as Pearson's type III. A Gaussian copula joins
the distances, and the harmonic mean of their p-values is calibrated on that copula.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ..arrays import Floats, ratio
from .noise import Moments, Noise
from .plans import Plan

_FEWEST_POINTS, _POINTS_BEYOND_ALPHA = 4096, 40


@dataclass(frozen=True)
class _Null:
    moments: Moments
    normals: Floats  # points x distances
    own: Floats  # points x 1, apart from those
    sums: Floats  # of 1 / p, largest first


@dataclass(frozen=True)
class Forecast:
    noise: Noise
    plan: Plan
    alpha: float
    alignment: float = 1.0  # the noise along the effect, relative to one shaped like the noise
    excess: float = 1.0  # of the statistics' variance over the model's
    _nulls: dict[int, _Null] = field(default_factory=dict)

    def power(self, clusters: int, samples: int, effect: Floats) -> float:
        """`effect` is, by distance, the squared shift of the centre for one SD of the trait."""
        plan, null = self.plan, self._null(samples)
        floor, uneven = plan.floor(clusters), plan.unevenness(clusters)
        kept = _kept(self.noise, plan, clusters) / self.excess
        if floor >= self.alpha or kept <= 0:
            return 0.0
        level = (
            self.alpha
            if floor < self.alpha / 1000
            else (np.ceil(self.alpha / floor - 1e-9) - 1) * floor
        )
        columns, squares = plan.tested_columns(samples), null.moments.products.diagonal()
        cubes = null.moments.shape * squares**1.5
        along = self.alignment * ratio(squares, null.moments.trace)
        along_twice = np.maximum(self.alignment * ratio(cubes, null.moments.trace), along**2)
        signal = clusters * plan.weights(samples).signal ** 2 * effect
        second, third = 2 * columns * squares / kept, 8 * columns * cubes / kept**1.5
        if plan.is_drawn:  # a sample's spread in the trait, and so its signal, varies
            signal = (
                signal * _pearson(null.own, *_gamma((uneven - 1) / clusters)).clip(min=-1) + signal
            )
        observed = signal + _pearson(
            null.normals, second + 4 * signal * along, third + 24 * signal * along_twice
        )
        # The draws hold the effect too, as one more axis; rearranging several groups blurs it.
        # With few clusters, the draws that hold most of it share the observed noise as well.
        axis = signal * (uneven if plan.flips_signs(clusters, samples) else 1) / clusters
        axis = axis * (1 - 2 / clusters) ** 2  # fitted to simulated studies of 7 to 60
        blurred = axis / plan.columns
        second = second + 2 * axis * (2 * along + blurred) / kept
        third = third + 8 * axis * (3 * along_twice + 3 * blurred * along + blurred**2) / kept**1.5
        sums = _harmonic(_normal(observed, second, third))
        return float(np.mean(sums > null.sums[int(level * len(sums))] * (1 + 1e-9)))

    def _null(self, samples: int) -> _Null:
        if samples not in self._nulls:
            weights = self.plan.weights(samples)
            moments = self.noise.mixed(weights.lasting, weights.changing)
            values, vectors = np.linalg.eigh(moments.products / _outer_root(moments.products))
            root = vectors * np.sqrt(values.clip(min=1e-9))
            root /= np.linalg.norm(root, axis=1, keepdims=True)
            count = max(_FEWEST_POINTS, int(_POINTS_BEYOND_ALPHA / self.alpha))
            normals = np.random.default_rng(0).standard_normal((count // 2, len(root) + 1))
            normals, own = np.hsplit(np.vstack([normals, -normals]), [-1])
            normals = normals @ root.T
            self._nulls[samples] = _Null(moments, normals, own, np.sort(_harmonic(normals))[::-1])
        return self._nulls[samples]


def _outer_root(products: Floats) -> Floats:
    scale = np.sqrt(products.diagonal().clip(min=1e-300))
    return np.outer(scale, scale)


def _harmonic(normals: Floats) -> Floats:
    return (1 / ndtr(-normals.clip(max=30))).sum(axis=1)


def _gamma(variance: float) -> tuple[Floats, Floats]:
    """The second and third cumulants, if the mean is 1."""
    return np.array(max(variance, 0)), np.array(2 * variance**2)


def _skew(second: Floats, third: Floats) -> Floats:
    return ratio(third, second * np.sqrt(second)).clip(0.01, 8**0.5)


def _pearson(normals: Floats, second: Floats, third: Floats) -> Floats:
    """Wilson and Hilferty's cube, with mean 0 and these cumulants."""
    skew = _skew(second, third)
    root = 1 + skew * normals / 6 - skew**2 / 36
    return np.sqrt(second) * 2 / skew * (root * root * root - 1)


def _normal(values: Floats, second: Floats, third: Floats) -> Floats:
    """The inverse of `_pearson`."""
    skew = _skew(second, third)
    return 6 / skew * (np.cbrt(1 + skew / 2 * ratio(values, np.sqrt(second))) - 1 + skew**2 / 36)


def _kept(noise: Noise, plan: Plan, clusters: int) -> float:
    """Leaving out each cluster's product with itself leaves this share of the products."""
    return 1 - plan.unevenness(clusters) / max(clusters - noise.lasting_terms * plan.between, 1)


def variances_at_zero(noise: Noise, plan: Plan, clusters: int, samples: float) -> Floats:
    """Of the estimated squared shift in each distance, were there no effect."""
    weights = plan.weights(samples)
    squares = noise.mixed(weights.lasting, weights.changing).products.diagonal()
    kept = max(_kept(noise, plan, clusters), 0.1)
    return (
        2
        * plan.tested_columns(round(samples))
        * squares
        / kept
        / (clusters * weights.signal**2) ** 2
    )
