"""Solving for the correction A that frees a kernel from the fixed effects.

Between units, K~ = W - U A' - A U', and we want K~ U = 0. For the rows of unit i that is

    U_i sum_{j != i} A_j' U_j + A_i (I - U_i' U_i) = (W U)_i

The left side is a symmetric, positive semi-definite map of A, so conjugate gradients solve it
without forming a matrix of (rows x terms)^2 entries.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..compute import compiled, stop_if_interrupted

_CONVERGED = 1e-26  # in squares: the residual is then 1e-13 of the right side, or rounding error
# The map is singular, so past convergence rounding makes the iterates drift. The search ends once
# so many steps bring no gain, or a direction has no curvature, and gives the best iterate.
_PATIENCE, _FLAT = 50, 1e-14
_WORK_IN_A_RUN, _FEW_TERMS = 2e9, 12


def solve_correction(U: Floats, WU: Floats, bounds: Ints) -> Floats:
    """In runs of a few steps, since compiled code cannot be interrupted."""
    best, size = np.zeros(U.shape), np.vdot(WU, WU)
    vectors = (np.zeros(U.shape), best, WU.copy(), WU.copy(), np.empty(U.shape))
    steps, least, stalled = 1 + int(_WORK_IN_A_RUN // (1 + U.size * U.shape[1])), size, 0
    while stalled < _PATIENCE:
        stop_if_interrupted()
        least, stalled = _search(U, bounds, vectors, _CONVERGED * size, least, stalled, steps)
    return best


@compiled
def _search(
    U: Floats, bounds: Ints, vectors: Any, enough: float, least: float, stalled: int, steps: int
) -> tuple[float, int]:
    """Conjugate gradients, with the usual names: iterate x, residual r, direction p, image Ap."""
    x, best, r, p, Ap = vectors
    rr = _inner(r, r)
    for _ in range(steps):
        if not (rr > enough and stalled < _PATIENCE):
            return least, _PATIENCE
        _apply(p, U, bounds, Ap)
        pAp = _inner(p, Ap)
        if not pAp > _FLAT * _inner(p, p):
            return least, _PATIENCE
        alpha = rr / pAp
        _scale_and_add(x, 1.0, alpha, p)
        _scale_and_add(r, 1.0, -alpha, Ap)
        previous, rr = rr, _inner(r, r)
        _scale_and_add(p, rr / previous, 1.0, r)
        stalled += 1
        if rr < least:
            least, stalled = rr, 0
            _scale_and_add(best, 0.0, 1.0, x)
    return least, stalled


@compiled
def _apply(A: Floats, U: Floats, bounds: Ints, image: Floats) -> None:
    """The left side of the equation, into `image`: U A'U + A, less (U_i A_i' + A_i U_i') U_i."""
    rank = U.shape[1]
    np.dot(U, A.T @ U, image)
    _scale_and_add(image, 1.0, 1.0, A)
    AU, UU = np.empty((rank, rank)), np.empty((rank, rank))
    for i in range(len(bounds) - 1):
        first, stop = bounds[i], bounds[i + 1]
        if rank > max(stop - first, _FEW_TERMS):  # the products in the other order are smaller
            half = U[first:stop] @ A[first:stop].T
            _scale_and_add(image[first:stop], 1.0, -1.0, (half + half.T) @ U[first:stop])
            continue
        AU[:], UU[:] = 0.0, 0.0
        for row in range(first, stop):
            for k in range(rank):
                for m in range(rank):
                    AU[k, m] += A[row, k] * U[row, m]
                    UU[k, m] += U[row, k] * U[row, m]
        for row in range(first, stop):
            for k in range(rank):
                for m in range(rank):
                    image[row, m] -= U[row, k] * AU[k, m] + A[row, k] * UU[k, m]


@compiled
def _inner(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(left.shape[0]):
        for k in range(left.shape[1]):
            total += left[j, k] * right[j, k]
    return total


@compiled
def _scale_and_add(target: Floats, keep: float, gain: float, source: Floats) -> None:
    """target = keep x target + gain x source, in place: numpy would allocate at every step."""
    for j in range(target.shape[0]):
        for k in range(target.shape[1]):
            target[j, k] = keep * target[j, k] + gain * source[j, k]
