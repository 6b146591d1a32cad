"""Tests of parts of one study, corrected together over shared draws."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..clusters import Among, Clusters
from ..design.design import Design
from ..design.question import Question
from ..design.variables import Variables
from ..errors import UntestableError
from ..memory import require_memory
from ..methods import auto
from ..methods.pvalues import TIE, step_down
from ..study import Study
from .effect_sizes import COLUMNS as EFFECT_SIZES
from .effect_sizes import effect_sizes

_COLUMNS = ["n", "p_value", "not_tested", "p_adjusted", "smallest_p", "n_clusters", "best_distance"]


def compare_parts(
    study: Study, whole: Variables, parts: Sequence[Variables], question: Question
) -> pd.DataFrame:
    """One row for each part, whose `p_adjusted` is Westfall and Young's."""
    require_memory(32 * len(parts) * question.permutations, f"Making {len(parts):,} comparisons")
    rows: list[dict[str, Any]] = []
    drawn, dealt = [], False
    for number, part in enumerate(parts):
        rows.append({"n": len(part.ids)})
        try:
            test = study.test(_sharing_draws(Design.build(part, question), whole, number))
        except UntestableError as error:
            rows[-1]["not_tested"] = str(error)
            continue
        assert test.outcome.pool is not None
        drawn.append(test.outcome.pool.adaptive_of_each_draw().clip(min=test.outcome.smallest_p))
        drawn[-1][0] = test.p_value
        dealt |= test.design.trait_is_fixed
        rows[-1] |= {
            "p_value": test.p_value,
            "not_tested": "",
            "smallest_p": test.outcome.smallest_p,
            "n_clusters": test.design.units.count,
            "best_distance": test.best,
            **effect_sizes(test.contrast, {test.best: test.kernels[test.best]}).iloc[0],
        }
    table = pd.DataFrame(rows, columns=[*_COLUMNS, *EFFECT_SIZES])
    if drawn:
        tested = table["p_value"].notna()
        table.loc[tested, "p_adjusted"] = step_down(np.array(drawn))
        if dealt:
            # Parts are dealt apart, so some part is at its floor this often, whatever the data.
            least = np.min(drawn, axis=0)[1:]
            floors = table.loc[tested, "smallest_p"]
            first = floors.map(lambda floor: np.mean(least <= floor * (1 + TIE)))
            reached = table.loc[tested, "p_adjusted"]
            table.loc[tested, "smallest_p"] = np.minimum(np.maximum(floors, first.min()), reached)
    return table


def _sharing_draws(design: Design, whole: Variables, number: int) -> Design:
    design, question = auto.without_permuting(design), design.question
    if not design.method.shares_draws:  # then they must be independent, which errs on the safe side
        return replace(design, question=replace(question, seed=question.seed + number))
    units = whole.individual if design.variables.stratum and whole.individual else whole.cluster
    membership = np.arange(len(whole.ids)) if units is None else units.values
    order, everyone = Clusters.arrange(membership, None)
    rows = pd.Index(whole.ids)[order].get_indexer(design.ids)
    return replace(design, among=Among(everyone, everyone.codes[rows[design.units.starts]]))
