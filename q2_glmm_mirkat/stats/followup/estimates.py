"""How much a measurement differs with the trait, and a 95% interval over the units."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, ratio, residuals
from ..design.contrasts import Contrast
from ..design.design import Design
from ..methods.signflip import inflation
from ..models.blocks import LowRankBlocks
from .effect_sizes import critical_t

COLUMNS = ["log2_fold_change", "low", "high"]


class FoldChanges:
    """For each of the contrast's `directions`, by the weights of the test, so that signs agree.

    Between two groups; between one of several and the rest; or for one SD of a number.
    """

    def __init__(self, design: Design, contrast: Contrast) -> None:
        self._contrast, self._u = contrast, contrast.u
        self._model = np.column_stack([contrast.basis, contrast.tested_basis])
        self._leverage = LowRankBlocks(self._model, contrast.units)
        step, groups = 1.0, len(design.trait.labels or ())
        if design.family.compares_two:
            step = float(np.ptp(design.family.tested(design.trait, [])))
        if contrast.comparisons is None:
            self._mix = np.diag(ratio(np.array(step), (self._u * contrast.tested).sum(axis=0)))
        else:  # which set a group against the mean of all
            step = groups / (groups - 1) if design.family.compares_many else step
            self._mix = step * contrast.comparisons

    def of(self, logs: Floats, comparisons: Ints) -> pd.DataFrame:
        """Natural logs as samples x features, and the comparison to make for each."""
        units, rows = self._contrast.units, self._contrast.rows(logs) / np.log(2)
        weights = self._u @ self._mix[comparisons].T
        if self._contrast.centred_on is not None:
            rows = self._contrast.centred_on.centre(rows)
        # Between undoing the leverage and refitting without each unit: with 12 units and
        # sparse features the first covers too seldom, and the second too often.
        rest = self._leverage.apply(lambda h: inflation(h) ** 1.25, residuals(rows, self._model))
        error = np.linalg.norm(units.sum(weights * rest), axis=0)
        reach = critical_t(units.sum(weights**2)) * error
        estimate = np.where(weights.any(axis=0), (weights * rows).sum(axis=0), np.nan)
        return pd.DataFrame(
            np.column_stack([estimate, estimate - reach, estimate + reach]), columns=COLUMNS
        )
