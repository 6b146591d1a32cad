"""The linear mixed model, by restricted maximum likelihood (REML)."""

import numpy as np

from ..arrays import Floats, residuals
from ..clusters import Clusters
from ..compute import compiled
from .blocks import Covariance
from .fit import Fit
from .optimize import (
    factor_entries,
    minimum,
    padded_effects,
    padded_factor,
    settled_factor,
    starting_factor,
)


def fit_gaussian(y: Floats, basis: Floats, z: Floats, clusters: Clusters, ceiling: float) -> Fit:
    """`basis` is an orthonormal basis of X; `ceiling` bounds each entry of L."""
    effects, freedom = z.shape[1], len(y) - basis.shape[1]
    rest = residuals(y - y.mean(), basis)
    unit = float(np.linalg.norm(rest))
    data = np.column_stack([basis, rest / unit])
    padded = padded_effects(z)
    zz, zd = clusters.cross(padded, padded), clusters.cross(padded, data)

    def solve(entries: Floats) -> tuple[float, Floats, Floats, float]:
        factor = padded_factor(entries)
        log_det, precision, explained, scores = _absorb(zz, zd, factor)
        cross = np.eye(data.shape[1]) - explained  # [X y]' V^-1 [X y]
        inverse = np.linalg.inv(cross)
        squares = 1 / inverse[-1, -1]
        contrast = inverse[-1] * squares  # (-b, 1)
        deviance = log_det + np.linalg.slogdet(cross)[1] + (freedom - 1) * np.log(squares)
        metric = inverse + (freedom - 1) / squares * np.outer(contrast, contrast)
        weighted = (scores.reshape(-1, len(metric)) @ metric).reshape(2, -1)
        gradient = (precision - weighted @ scores.reshape(2, -1).T) @ factor
        return deviance / 2, factor_entries(gradient, len(entries)), contrast, squares

    start = starting_factor(effects)
    bounds = [(-ceiling, ceiling)] * len(start)
    entries = settled_factor(minimum(lambda at: solve(at)[:2], start, bounds))
    objective, _, contrast, squares = solve(entries)
    factor = padded_factor(entries)[:effects, :effects]
    marginal = unit * (data @ contrast)
    ones = np.ones(len(y))
    score = Covariance(ones, z @ factor, clusters).solve(marginal[:, None])[:, 0]
    constant = freedom / 2 * (1 + np.log(2 * np.pi * unit**2 / freedom))
    return Fit(
        fixed=y - marginal,
        predictor=y - score,
        factor=factor,
        score=score,
        weights=ones,
        plain_weights=ones,
        log_likelihood=-objective - constant,
        residual_variance=unit**2 * squares / freedom,
    )


@compiled
def _absorb(zz: Floats, zd: Floats, factor: Floats) -> tuple[float, Floats, Floats, Floats]:
    """For data D: log |V|, sum Z_i' V_i^-1 Z_i, D'D - D' V^-1 D, and each Z_i' V_i^-1 D_i."""
    count, _, width = zd.shape
    p00, p01 = factor[0, 0] ** 2, factor[0, 0] * factor[1, 0]
    p11 = factor[1, 0] ** 2 + factor[1, 1] ** 2
    det_p = (factor[0, 0] * factor[1, 1]) ** 2
    log_det = 0.0
    precision, explained = np.zeros((2, 2)), np.zeros((width, width))
    scores = np.empty((2, count, width))
    for i in range(count):
        s00, s01, s11 = zz[i, 0, 0], zz[i, 0, 1], zz[i, 1, 1]
        det = 1 + p00 * s00 + 2 * p01 * s01 + p11 * s11 + det_p * (s00 * s11 - s01 * s01)
        log_det += np.log(det)
        # G = L (I + L'S L)^-1 L', and M = I - S G.
        g00, g01, g11 = (
            (p00 + det_p * s11) / det,
            (p01 - det_p * s01) / det,
            (p11 + det_p * s00) / det,
        )
        m00, m01 = 1 - s00 * g00 - s01 * g01, -s00 * g01 - s01 * g11
        m10, m11 = -s01 * g00 - s11 * g01, 1 - s01 * g01 - s11 * g11
        precision[0, 0] += m00 * s00 + m01 * s01
        precision[0, 1] += m00 * s01 + m01 * s11
        precision[1, 1] += m10 * s01 + m11 * s11
        for a in range(width):
            first, second = zd[i, 0, a], zd[i, 1, a]
            scores[0, i, a], scores[1, i, a] = (
                m00 * first + m01 * second,
                m10 * first + m11 * second,
            )
            left, right = g00 * first + g01 * second, g01 * first + g11 * second
            for b in range(width):
                explained[a, b] += left * zd[i, 0, b] + right * zd[i, 1, b]
    precision[1, 0] = precision[0, 1]
    return log_det, precision, explained, scores
