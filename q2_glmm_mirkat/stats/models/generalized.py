"""Binomial, Poisson and negative binomial models, with or without random effects."""

import numpy as np
from scipy.linalg import solve_triangular

from ..arrays import Floats
from ..clusters import Clusters
from .blocks import Covariance
from .fit import Fit
from .likelihood import evaluate, laplace, saturated_likelihood
from .optimize import (
    RIDGE,
    factor_entries,
    minimum,
    padded_effects,
    padded_factor,
    settled_factor,
    starting_factor,
)
from .options import ModelOptions

_MOST_DISPERSION = 1e3
_DISPERSION_STEP = 1e-5


def fit_generalized(
    y: Floats,
    basis: Floats,
    z: Floats,
    clusters: Clusters,
    options: ModelOptions,
    *,
    binary: bool,
    dispersed: bool,
) -> Fit:
    """`basis` is an orthonormal basis of X. Counts are Poisson unless `dispersed`."""
    ceiling, expected = options.ceiling, options.expected_information
    y = np.ascontiguousarray(y)
    x = basis * np.sqrt(len(y))
    plain = _plain_regression(binary, y, x)
    effects, padded, mean = z.shape[1], padded_effects(z), y.mean()
    start = starting_factor(effects)
    rank, entries = x.shape[1], slice(x.shape[1], x.shape[1] + len(start))

    # A few huge counts drag the plain regression far from the mixed model; their logs do not.
    origin = x.T @ np.log(y + 0.5) / len(y) if effects and not binary else plain
    # The dispersion a is searched as log(1 + a mean): linear near 0, logarithmic when large.
    first_dispersion = 0.5 if dispersed else 0.0
    # Coefficients are searched in units of their standard errors, which evens out the curvature.
    weights = evaluate(binary, y, x @ origin, first_dispersion)[2]
    loadings = z @ padded_factor(start)[:effects, :effects]
    whitened = Covariance(weights, loadings, clusters).whiten(x)
    information = whitened.T @ whitened + 1e-2 * np.eye(rank)
    units = solve_triangular(np.linalg.cholesky(information), np.eye(rank), lower=True).T
    best, best_modes = -np.inf, np.zeros((clusters.count, 2))
    counts, times = np.unique(y, return_counts=True)

    def unpack(point: Floats) -> tuple[Floats, Floats, float]:
        dispersion = np.expm1(point[-1]) / mean if dispersed else 0.0
        return origin + units @ point[:rank], padded @ padded_factor(point[entries]), dispersion

    def likelihood(point: Floats) -> tuple[float, Floats, Floats, Floats]:
        nonlocal best, best_modes
        coefficients, loadings, a = unpack(point)
        modes = best_modes.copy()  # not the last point's, which may have been a wild trial
        value, by_fixed, by_loadings = laplace(
            binary, y, x @ coefficients, loadings, a, expected, clusters.bounds, modes
        )
        if not binary:
            value += saturated_likelihood(counts, times, a)
        if value > best:
            best, best_modes = value, modes
        return value, by_fixed, by_loadings, modes

    def objective(point: Floats) -> tuple[float, Floats]:
        coefficients = unpack(point)[0]
        value, by_fixed, by_loadings, _ = likelihood(point)
        gradient = np.empty(len(point))
        gradient[:rank] = units.T @ (x.T @ by_fixed - RIDGE * coefficients)
        gradient[entries] = factor_entries(padded.T @ by_loadings, len(start))
        if dispersed:
            above, below = point.copy(), point.copy()
            above[-1], below[-1] = (
                point[-1] + _DISPERSION_STEP,
                max(point[-1] - _DISPERSION_STEP, 0),
            )
            gradient[-1] = (likelihood(above)[0] - likelihood(below)[0]) / (above[-1] - below[-1])
        return float(RIDGE / 2 * coefficients @ coefficients - value), -gradient

    point = np.concatenate([np.zeros(rank), start])
    bounds = [(-np.inf, np.inf)] * rank + [(-ceiling, ceiling)] * len(start)
    if dispersed:
        point = np.append(point, np.log1p(first_dispersion * mean))
        bounds.append((0.0, np.log1p(_MOST_DISPERSION * mean)))
    if len(point) > rank:
        point = minimum(objective, point, bounds)
    point[entries] = settled_factor(point[entries])

    log_likelihood, _, _, modes = likelihood(point)
    coefficients, loadings, dispersion = unpack(point)
    predictor = x @ coefficients + (loadings * clusters.repeat(modes)).sum(axis=1)
    _, score, weights = evaluate(binary, y, predictor, dispersion)
    return Fit(
        fixed=x @ coefficients,
        predictor=predictor,
        factor=padded_factor(point[entries])[:effects, :effects],
        score=score,
        weights=weights,
        plain_weights=evaluate(binary, y, x @ plain, dispersion)[2],
        log_likelihood=log_likelihood,
        separated=binary and bool(((x @ plain > 0) == (y > 0)).all()),
        dispersion=dispersion if dispersed else None,
    )


def _plain_regression(binary: bool, y: Floats, x: Floats) -> Floats:
    """Logistic or Poisson coefficients by Newton's method, halving any step that overshoots."""
    mean = y.mean()
    coefficients = x.mean(axis=0) * np.log(mean / (1 - mean) if binary else mean)
    best, step = -np.inf, np.zeros(x.shape[1])
    for _ in range(200):
        value, scores, weights = evaluate(binary, y, x @ coefficients, 0.0)
        value -= RIDGE / 2 * coefficients @ coefficients
        if value < best - 1e-12 * (1 + abs(best)):
            step = step / 2
            coefficients = coefficients - step
            continue
        best, gradient = value, x.T @ scores - RIDGE * coefficients
        step = np.linalg.solve((x.T * weights) @ x + RIDGE * np.eye(len(step)), gradient)
        coefficients = coefficients + step
        if step @ gradient < 1e-14:
            break
    return coefficients
