"""How large the effect is in each distance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, ratio
from ..data.contents import Contents
from ..data.table import Table
from ..design.contrasts import Contrast
from ..distances.kernels import Kernel, MatrixKernel
from ..distances.profiles import Profiles
from ..errors import UntestableError
from ..followup.effect_sizes import estimates
from ..methods.signflip import SignFlip
from ..preparing import Prepared

_DIRECTIONS, _SAMPLES = 8, 12  # of the planted fold changes, and for each
_USUAL_DEPARTURE = 0.6  # of one distance's R^2 from the others', relative to their size
LARGEST = 0.95


@dataclass(frozen=True)
class Sizes:
    """R^2 by distance."""

    expected: Floats
    low: Floats
    high: Floats
    alignment: float = 1.0  # as in `Estimate`
    excess: float = 1.0  # of the variance of the pilot's own statistic, over the model's


def profile(prepared: Prepared, names: Sequence[str], variances: Floats, seed: int) -> Floats:
    """The distances' relative R^2 when every feature has a random fold change.

    It is measured on the pilot's own samples. Distances that cannot be, count as the mean.
    """
    reads, wanted = prepared.reads, [one for one in prepared.computed if one.name in names]
    if reads is None or reads.table.contents is not Contents.COUNTS or len(wanted) < 2:
        return np.ones(len(names))
    random, table = np.random.default_rng(seed), reads.table
    count = min(_SAMPLES, len(table.samples))
    shares, depth = table.proportions().values, reads.depth or int(np.median(table.depths))
    planted = []
    for _ in range(_DIRECTIONS):
        rows = shares[random.choice(len(table.samples), count, replace=False)].toarray()
        folds = np.exp(random.normal(0, 0.5, rows.shape[1]))
        both = np.vstack([rows * folds, rows / folds])
        planted.append(
            sparse.csr_matrix(
                random.multinomial(depth, both / both.sum(axis=1, keepdims=True)) * 1.0
            )
        )
    values = sparse.vstack(planted, "csr")
    ids = [f"{row:04d}" for row in range(values.shape[0])]
    matrices = reads.distances(Profiles.of(Table(values, ids, table.features)), wanted)
    shifts = pd.Series(
        {name: _shift(matrix.redundant_form(), count) for name, matrix in matrices.items()}
    )
    relative = shifts.reindex(names).clip(lower=0) / variances
    return (relative.fillna(relative.mean()) / relative.max()).fillna(1).clip(lower=0.01).to_numpy()


def _shift(distances: Floats, count: int) -> float:
    """The mean product of two different samples' steps in one direction."""
    blocks = (-(distances**2) / 2).reshape(_DIRECTIONS, 2, count, _DIRECTIONS, 2, count)
    signs = np.array([1, -1])
    steps = np.einsum("dsidtj,s,t->ij", blocks, signs, signs)
    return float(steps.sum() - np.trace(steps)) / (_DIRECTIONS * count * (count - 1))


def pilot_sizes(contrast: Contrast, kernels: Sequence[Kernel], noise: Floats) -> Sizes:
    """As the test weighs the samples. `noise` is each estimate's variance with no effect.

    The largest of several noisy estimates is too large, and the adaptive test would follow it. So
    their common size comes from one pooled kernel, and their departures from it are shrunk.
    """
    weights = ratio(np.ones(1), np.sqrt(noise))
    totals = [kernel.squares(contrast.centred_on).sum() for kernel in kernels]
    squares = sum(
        -2 * w / total * k.matrix() for w, total, k in zip(weights, totals, kernels) if total
    )
    pooled = MatrixKernel.whole(np.sqrt(np.clip(squares, 0, None)))
    *each, common = estimates(contrast, [*kernels, pooled], SignFlip.of(contrast).parts)
    if np.isnan(size := max(common.corrected, 0)):
        raise UntestableError(
            "The pilot is too small to estimate the effect, as the trait stands out in only one "
            "unit."
        )
    own, doubt = np.nan_to_num([one.corrected for one in each]), (_USUAL_DEPARTURE * size) ** 2
    expected = (size + ratio(np.array(doubt), doubt + noise) * (own - size)).clip(min=0)
    relative = expected / size if size else np.ones(len(kernels))
    expected, low, high = (
        (relative * r).clip(max=LARGEST) for r in (size, common.low, common.high)
    )
    excess = np.nanmedian(ratio(np.array([one.at_zero for one in each]), noise))
    return Sizes(expected, low, high, common.alignment, float(excess.clip(0.25, 4)))
