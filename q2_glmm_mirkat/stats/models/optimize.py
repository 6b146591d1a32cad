"""What the likelihood fits share: the covariance factor L and the minimizer."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from ..arrays import Floats
from ..errors import UntestableError

Objective = Callable[[Floats], tuple[float, Floats]]

RIDGE = 1e-6  # on standardized coefficients: keeps a separated fit finite, and moves no other
_NO_VARIANCE = 1e-4


def starting_factor(effects: int) -> Floats:
    """The lower triangle of L. Not 1: the first step has length 1, and 0 is always stationary."""
    return np.array([0.7, 0.0, 0.4])[: effects * (effects + 1) // 2]


def padded_factor(entries: Floats) -> Floats:
    """L as a 2 x 2 matrix, whatever the number of random effects."""
    factor = np.zeros(4)
    factor[[0, 2, 3][: len(entries)]] = entries
    return factor.reshape(2, 2)


def factor_entries(matrix: Floats, count: int) -> Floats:
    return matrix.ravel()[[0, 2, 3][:count]]


def settled_factor(entries: Floats) -> Floats:
    """Entries that have only been approaching zero are zero."""
    return np.where(np.abs(entries) < _NO_VARIANCE, 0.0, entries)


def padded_effects(z: Floats) -> Floats:
    return np.column_stack([z, np.zeros((len(z), 2 - z.shape[1]))])


def minimum(objective: Objective, start: Floats, bounds: list[tuple[float, float]]) -> Floats:
    """Minimize a negative log-likelihood given with its gradient, or say that it failed."""
    if len(start) == 0:
        return start
    options = {"ftol": 1e-13, "gtol": 1e-6, "maxiter": 2000, "maxcor": 20}
    low, high = np.array(bounds).T
    point, best = start, objective(start)[0]
    # A restart forgets the curvature, which frees the search from a false stop in a flat valley.
    for restart in range(20):
        result = minimize(
            objective, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        progress = (best - result.fun) / (1 + abs(best))
        if not (progress > -1e-7 and np.isfinite(result.jac).all()):
            break
        point = result.x
        remaining = np.abs(np.clip(point - result.jac, low, high) - point).max()
        if remaining < 1e-3 or (progress < 1e-7 and restart):
            return point
        best = result.fun
    raise UntestableError(
        "The null model could not be fitted to this trait. Look for extreme values in it, or use "
        "fewer covariates, no random slope or another family."
    )
