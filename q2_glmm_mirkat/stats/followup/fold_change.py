"""Whether fold changes differ: Aitchison's distance on the features that stay well above zero.

Two effects that multiply abundances add up in no distance, as zeros bend even the logarithm.
"""

import numpy as np
from scipy import sparse

from ..arrays import Floats, independent_columns, residuals
from ..comparison import Comparison
from ..design.design import Design
from ..distances.points import PointKernel
from ..errors import UntestableError
from ..methods import auto
from ..reads import Reads

LEAST_COUNT, FEWEST_FEATURES = 4, 3
_LEAST_LOG = np.log1p(2 * LEAST_COUNT)  # on the scale of `Reads.logs`


def fold_changes(comparison: Comparison, reads: Reads | None) -> tuple[Comparison, int] | None:
    """The same test on those features, and their number; None without counts, or too few."""
    design = auto.without_permuting(comparison.design)
    if reads is None or (logs := reads.logs(design.ids)) is None:
        return None
    kept = _common(logs, design)
    if kept.shape[1] < FEWEST_FEATURES:
        return None
    kernel = PointKernel.of(kept - kept.mean(axis=1, keepdims=True))
    try:
        return Comparison.run(design, {"aitchison": kernel}, skewed=True), kept.shape[1]
    except UntestableError:
        return None


def _common(logs: sparse.csr_matrix, design: Design) -> Floats:
    """Those whose logs, fitted without what is tested, are high enough in every sample.

    The fit is for a typical cluster: hardly a feature is common in every one.
    """
    values = logs[:, np.flatnonzero(np.asarray(logs.mean(axis=0))[0] >= _LEAST_LOG)].toarray()
    stratum = design.variables.stratum
    model = [
        m
        for names, m in design.question.effect.model(design)
        if not (stratum and stratum.name in names)
    ]
    rest = residuals(values, independent_columns(np.column_stack(model))[0])
    return values[:, (values - rest).min(axis=0, initial=np.inf) >= _LEAST_LOG]
