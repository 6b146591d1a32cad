"""Binomial and count likelihoods, and their Laplace approximation over random effects.

y is the outcome, eta its linear predictor, and a the dispersion in variance = mu + a mu^2, so
Poisson is the negative binomial with a = 0. These loops share a file because numba only notices
changes to the file of the function that it has cached.
"""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compute import compiled, inlined

_FAR_ABOVE = 25.0  # in eta: a mean 7e10 times the count, which only a wild trial step reaches
_MOST_NEWTON_STEPS = 400  # halvings count too; a usual search takes under ten
_FIRST_REACH = 4.0  # in eta: a longer Newton step could leap over the mode into a flat tail
_ROUNDING = 1e-12  # a relative loss this small is not an overshoot
# The search ends when a step could gain no more than this in log-likelihood, or cannot move b.
_NO_GAIN, _NO_MOVE = 1e-19, 1e-13
# The columns of `derivatives`: for each sample, the last four of its `_terms`.
_SCORE, _CURVATURE, _INFORMATION, _INFORMATION_SLOPE = range(4)

Pair = tuple[float, float]
Symmetric = tuple[float, float, float]  # a 2 x 2 matrix's entries 00, 01 and 11


@compiled
def saturated_likelihood(y: Floats, times: Floats, a: float) -> float:
    """The log-likelihood of counts y, each seen so many times, if each were its own mean.

    `_terms` gives only the shortfall from this. Both stay small for counts in the billions, whose
    plain log-likelihood is a difference of huge numbers that drowns the optimizer in rounding.
    """
    total = 0.0
    for count, seen in zip(y, times):
        if count > 0:
            value = -np.log(2 * np.pi * count * (1 + a * count)) / 2 - _stirling_error(count)
            if a > 0:
                value += _stirling_error(count + 1 / a) - _stirling_error(1 / a)
            total += seen * value
    return total


@inlined
def _stirling_error(x: float) -> float:
    """log Gamma(x), less Stirling's formula; from 20 on, its series is exact to rounding."""
    if x < 20:
        return math.lgamma(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
    square = 1 / (x * x)
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / x


@inlined
def _count_shortfall(y: float, eta: float, mean: float, a: float) -> float:
    """A count's log-likelihood at this mean, less that at a mean of y."""
    excess, spread, own_spread = mean - y, 1 + a * mean, 1 + a * y
    gain = 0.0
    if y > 0:  # log1p is exact near 0, and loses its digits near -1
        step = excess / (y * spread)
        gain = y * (np.log1p(step) if step > -0.5 else eta + np.log(own_spread / (y * spread)))
    if a == 0:
        return gain - excess
    step = a * excess / own_spread
    return gain - (np.log1p(step) if step > -0.5 else np.log(spread / own_spread)) / a


@inlined
def _terms(
    binary: bool, y: float, eta: float, a: float, expected: bool
) -> tuple[float, float, float, float, float]:
    """The log-likelihood l, the score l', the curvature -l'', the information and its slope in eta.

    The information is the curvature or, if `expected`, the weight w. They differ only if a > 0.
    """
    if binary:
        odds = np.exp(-abs(eta))  # of the less likely outcome, so that it cannot overflow
        rare = odds / (1 + odds)
        w = rare / (1 + odds)
        likely = (eta > 0) == (y > 0)
        value = -np.log1p(odds) - (0.0 if likely else abs(eta))
        score = (rare if likely else 1 - rare) * (1.0 if y > 0 else -1.0)
        return value, score, w, w, w * (2 * rare - 1 if eta > 0 else 1 - 2 * rare)
    # Far above the count, a parabola takes over, so that a wild trial step stays finite.
    beyond = 0.0 if eta < _FAR_ABOVE else max(0.0, eta - _FAR_ABOVE - np.log1p(y))
    mu = np.exp(eta - beyond)
    inflation = 1 + a * mu  # variance / mean
    w = mu / inflation
    score, curvature = (y - mu) / inflation, w * (1 + a * y) / inflation
    value = _count_shortfall(y, eta - beyond, mu, a) + beyond * (score - curvature * beyond / 2)
    information = w if expected else curvature
    slope = (w if expected else curvature * (1 - a * mu)) / inflation
    return value, score - curvature * beyond, curvature, information, 0.0 if beyond else slope


@compiled
def evaluate(binary: bool, y: Floats, eta: Floats, a: float) -> tuple[float, Floats, Floats]:
    """The log-likelihood, and each sample's score and weight."""
    total, scores, weights = 0.0, np.empty(len(y)), np.empty(len(y))
    for j in range(len(y)):
        value, scores[j], _, weights[j], _ = _terms(binary, y[j], eta[j], a, True)
        total += value
    return total, scores, weights


@compiled
def laplace(
    binary: bool,
    y: Floats,
    fixed: Floats,
    loadings: Floats,
    a: float,
    expected: bool,
    bounds: Ints,
    modes: Floats,
) -> tuple[float, Floats, Floats]:
    """The Laplace log-likelihood, with its gradients in the fixed predictor and in the loadings.

    The predictor is fixed + loadings @ b, with b standard normal in two dimensions. `modes` holds
    each cluster's starting b and receives its most likely one. The determinant uses the
    curvature or, as lme4 does, the `expected` information.
    """
    total = 0.0
    by_fixed, by_loadings = np.empty(len(y)), np.empty((len(y), 2))
    derivatives = np.empty((len(y), 4))
    for i in range(len(bounds) - 1):
        rows, start = (bounds[i], bounds[i + 1]), (modes[i, 0], modes[i, 1])
        b, joint, H = _find_mode(binary, y, fixed, loadings, a, expected, rows, start, derivatives)
        modes[i, 0], modes[i, 1] = b
        J = _information(loadings, rows, derivatives)
        total += joint - np.log(_determinant(J)) / 2
        _gradients(loadings, rows, derivatives, b, H, J, by_fixed, by_loadings)
    return total, by_fixed, by_loadings


@inlined
def _find_mode(
    binary: bool,
    y: Floats,
    fixed: Floats,
    loadings: Floats,
    a: float,
    expected: bool,
    rows: tuple[int, int],
    start: Pair,
    derivatives: Floats,
) -> tuple[Pair, float, Symmetric]:
    """One cluster's most likely b, with the joint log-density and its negative Hessian H there.

    Newton's method, shortening long steps and halving bad ones. It fills in `derivatives`.
    """
    b0, b1 = start
    best, step0, step1, reach = -np.inf, 0.0, 0.0, _FIRST_REACH
    joint, h00, h01, h11 = 0.0, 1.0, 0.0, 1.0
    for _ in range(_MOST_NEWTON_STEPS):
        # The standard normal density of b, to which each sample adds; g is the gradient.
        joint, g0, g1, h00, h01, h11 = -(b0 * b0 + b1 * b1) / 2, -b0, -b1, 1.0, 0.0, 1.0
        for j in range(rows[0], rows[1]):
            l0, l1 = loadings[j, 0], loadings[j, 1]
            terms = _terms(binary, y[j], fixed[j] + l0 * b0 + l1 * b1, a, expected)
            value, score, c, information, slope = terms
            derivatives[j, _SCORE], derivatives[j, _CURVATURE] = score, c
            derivatives[j, _INFORMATION], derivatives[j, _INFORMATION_SLOPE] = information, slope
            joint, g0, g1 = joint + value, g0 + score * l0, g1 + score * l1
            h00, h01, h11 = h00 + c * l0 * l0, h01 + c * l0 * l1, h11 + c * l1 * l1
        if joint < best - _ROUNDING * (1 + abs(best)):
            step0, step1 = step0 / 2, step1 / 2
            b0, b1 = b0 - step0, b1 - step1
            continue
        best = joint
        step0, step1 = _solve((h00, h01, h11), g0, g1)
        if step0 * g0 + step1 * g1 < _NO_GAIN or abs(step0) + abs(step1) < _NO_MOVE:
            break
        longest = 0.0
        for j in range(rows[0], rows[1]):
            longest = max(longest, abs(loadings[j, 0] * step0 + loadings[j, 1] * step1))
        if longest > reach:
            step0, step1, reach = step0 * reach / longest, step1 * reach / longest, 2 * reach
        b0, b1 = b0 + step0, b1 + step1
    return (b0, b1), joint, (h00, h01, h11)


@inlined
def _information(loadings: Floats, rows: tuple[int, int], derivatives: Floats) -> Symmetric:
    """J = I + sum of information x l l', whose determinant is the one in Laplace's formula."""
    j00, j01, j11 = 1.0, 0.0, 1.0
    for j in range(rows[0], rows[1]):
        l0, l1, w = loadings[j, 0], loadings[j, 1], derivatives[j, _INFORMATION]
        j00, j01, j11 = j00 + w * l0 * l0, j01 + w * l0 * l1, j11 + w * l1 * l1
    return j00, j01, j11


@inlined
def _gradients(
    loadings: Floats,
    rows: tuple[int, int],
    derivatives: Floats,
    b: Pair,
    H: Symmetric,
    J: Symmetric,
    by_fixed: Floats,
    by_loadings: Floats,
) -> None:
    """Fill in one cluster's gradients of joint - log |J| / 2."""
    # First -log |J| / 2 with b held still, and its gradient g in b.
    g0, g1 = 0.0, 0.0
    for j in range(rows[0], rows[1]):
        l0, l1, w = loadings[j, 0], loadings[j, 1], derivatives[j, _INFORMATION]
        c0, c1 = _solve(J, l0, l1)
        by_fixed[j] = -derivatives[j, _INFORMATION_SLOPE] * (l0 * c0 + l1 * c1) / 2
        by_loadings[j, 0], by_loadings[j, 1] = -w * c0, -w * c1
        g0, g1 = g0 + by_fixed[j] * l0, g1 + by_fixed[j] * l1
    # Then the joint density, and what the mode's own movement adds through t = H^-1 g.
    t0, t1 = _solve(H, g0, g1)
    for j in range(rows[0], rows[1]):
        score, curvature = derivatives[j, _SCORE], derivatives[j, _CURVATURE]
        by_fixed[j] += score - curvature * (loadings[j, 0] * t0 + loadings[j, 1] * t1)
        by_loadings[j, 0] += by_fixed[j] * b[0] + score * t0
        by_loadings[j, 1] += by_fixed[j] * b[1] + score * t1


@inlined
def _determinant(m: Symmetric) -> float:
    """Of I + S, with S positive semi-definite. That is at least 1 + trace S, whatever rounding."""
    return max(m[0] * m[2] - m[1] * m[1], m[0] + m[2] - 1)


@inlined
def _solve(m: Symmetric, v0: float, v1: float) -> Pair:
    determinant = _determinant(m)
    return (m[2] * v0 - m[1] * v1) / determinant, (m[0] * v1 - m[1] * v0) / determinant
