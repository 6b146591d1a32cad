"""R^2 without its bias, and a 95% interval over the units. See docs/methods.md."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg.blas import dasum
from scipy.special import stdtrit

from ..arrays import Floats, ratio
from ..clusters import Clusters
from ..compute import compiled_loosely, parallel_map
from ..design.contrasts import Contrast
from ..distances.kernels import Kernel
from ..distances.points import PointKernel
from ..methods.signflip import SignFlip, Whitened
from ..models.blocks import Covariance

COLUMNS = ["r_squared", "corrected", "low", "high"]
# In standard errors: a smaller estimate says little about how its variance grows.
_TRUSTED_FROM = 3


class Estimate(NamedTuple):
    r_squared: float
    corrected: float = np.nan
    low: float = np.nan
    high: float = np.nan
    alignment: float = 1.0  # the noise along the effect, relative to one shaped like the noise
    at_zero: float = np.nan  # the estimate's variance, were there no effect


def effect_sizes(contrast: Contrast, kernels: Mapping[str, Kernel]) -> pd.DataFrame:
    """By distance. All but `r_squared` are NaN if no two units can be compared."""
    e, kept = _estimable(contrast)
    score = e / np.sqrt(kept)  # or a rare group would count too little
    whitened = Whitened(Covariance.identity(contrast.units), contrast.basis, score, score)
    found = estimates(contrast, [*kernels.values()], [whitened])
    return pd.DataFrame(
        [one[: len(COLUMNS)] for one in found], pd.Index(kernels, name="distance"), COLUMNS
    )


def estimates(
    contrast: Contrast, kernels: Sequence[Kernel], scores: list[Whitened]
) -> list[Estimate]:
    """With samples weighed as in the `scores`."""
    e, units = _estimable(contrast)[0], contrast.units
    flips = SignFlip(units, [replace(score, e_star=score.e) for score in scores])
    weights = flips.form(PointKernel(e)).M  # what M is for an effect of size 1
    comparable = weights.sum() > 1e-6 * dasum(weights.ravel())
    information = units.sum((e**2).sum(axis=1))
    if contrast.centred_on is None:
        within = units.sum((units.centre(e) ** 2).sum(axis=1))
        information = _around_the_truth(information, within, units)

    def estimate(kernel: Kernel) -> Estimate:
        squares = units.sum(kernel.squares(contrast.centred_on))
        plain = contrast.r_squared(kernel, squares.sum())
        if not (comparable and np.isfinite(plain)):
            return Estimate(plain)
        if contrast.centred_on is None:
            squares = _around_the_truth(squares, units.sum(kernel.squares(units)), units)
        return _corrected(flips.form(kernel).M, weights, information, squares, plain)

    return parallel_map(estimate, kernels, 8 * len(kernels) * len(e) ** 2, "Effect sizes")


def _estimable(contrast: Contrast) -> tuple[Floats, Floats]:
    """The trait's directions, and the share of each that products between units keep.

    A group of one unit keeps under half, all of it by chance, and is left out of several.
    """
    e = contrast.tested_basis
    if e.shape[1] == 1:
        return e, np.ones(1)
    own = contrast.units.cross(e, e).reshape(-1, e.shape[1])
    lost, axes = np.linalg.eigh(own.T @ own)
    usable = lost <= max(0.53, lost[0])
    return e @ axes[:, usable], (1 - lost[usable]).clip(min=0.25)


def _around_the_truth(squares: Floats, within: Floats, units: Clusters) -> Floats:
    """Each unit's sum of squares, with what fitting the overall mean took from it."""
    return squares + (squares - within) * units.sizes / (units.samples - units.sizes)


def _corrected(
    M: Floats, weights: Floats, information: Floats, squares: Floats, plain: float
) -> Estimate:
    """`information` and `squares` are each unit's part of the trait's and the kernel's."""
    sums, shares = M.sum(axis=1), weights.sum(axis=1)
    total = shares.sum()
    slope, scale = sums.sum() / total, information.sum() / squares.sum()
    estimate, count = min(slope * scale, plain), len(M)
    slopes = ratio(sums.sum() - 2 * sums, total - 2 * shares)
    left_out = slopes * ratio(information.sum() - information, squares.sum() - squares)
    jackknife = (count - 1) * left_out.var()
    at_zero = 2 * _squares_left(M, weights, slope) * (scale / total) ** 2
    # The variance is at_zero + growth x R2 (1 - R2), and the interval holds each R2 that is within
    # t of its own standard errors. `usual` is the growth for an effect shaped like the noise.
    centre, doubt = min(max(estimate, 0), 0.99), _TRUSTED_FROM * np.sqrt(at_zero)
    chance = max(plain - estimate, np.sqrt(at_zero / 2))  # the least, if one axis holds all noise
    usual = 2 * at_zero / (chance or 1)
    # The jackknife counts at_zero twice, and at_zero holds 1 / count of the rest.
    seen = max(jackknife - 2 * at_zero, 0) * count / max(count - 2, 1)
    growth = (seen + usual * doubt) / (centre * (1 - centre) + doubt or 1)
    t2 = critical_t(information) ** 2
    a, b, c = 1 + t2 * growth, 2 * centre + t2 * growth, centre**2 - t2 * at_zero
    low, high = ((b + np.array([-1, 1]) * np.sqrt(max(b**2 - 4 * a * c, 0))) / (2 * a)).clip(0, 1)
    return Estimate(
        plain,
        estimate,
        low,
        high,
        growth / usual if usual else 1.0,
        max(at_zero - seen / count, at_zero / 4),
    )


@compiled_loosely
def _squares_left(M: Floats, weights: Floats, slope: float) -> float:
    total = 0.0
    for i in range(len(M)):
        for j in range(len(M)):
            total += (M[i, j] - slope * weights[i, j]) ** 2
    return total


def critical_t(information: Floats) -> Any:
    """From units x estimates. Satterthwaite's degrees of freedom are few if a group is small."""
    effective = ratio(information.sum(axis=0) ** 2, (information**2).sum(axis=0))
    return stdtrit((effective - 1.5).clip(min=1), 0.975)
