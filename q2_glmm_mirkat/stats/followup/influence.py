"""Whether a result rests on one cluster."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, ratio
from ..comparison import Comparison
from ..design.design import Design
from ..errors import UntestableError
from ..methods.draws import BATCH, batches
from ..methods.method import Outcome
from ..methods.pvalues import SIGNIFICANCE, Pool
from ..methods.signflip import Form, SignFlip
from ..methods.signs import Signs
from ..study import Study

_REUSED_DRAWS, _NEW_DRAWS = 20 * BATCH, 4 * BATCH  # whole batches, so that they can be made again
_EACH_WAY = 20  # with more than twice this many clusters, only the most influential are tried
_MOST_TO_RERUN_ALL, _EACH_WAY_TO_RERUN = 16, 4


@dataclass(frozen=True)
class Influence:
    without: pd.Series  # by the cluster left out, largest first
    flipped_p: float | None = None  # with every cluster, if the test itself did not flip signs
    rests_on: tuple[str, float] | None = None


def influence_of(study: Study, comparison: Comparison, flips: SignFlip) -> Influence | None:
    """None if the test cannot do without any cluster."""
    rerun = comparison.method.reruns_for_influence
    influence = _rerun(study, comparison, flips) if rerun else leave_one_out(comparison, flips)
    flips.forget_forms()  # to make room for the other tests and the ordinations
    if influence.without.empty:
        return None
    return replace(influence, rests_on=_decisive_cluster(study, comparison, influence))


def leave_one_out(comparison: Comparison, flips: SignFlip) -> Influence:
    """The adaptive sign-flip p-value without each cluster's row and column of M.

    The null model is not fitted again, so these are approximations.
    """
    design, kernels = comparison.design, [*comparison.kernels.values()]
    draws, seed, pool = design.question.permutations, design.question.seed, comparison.outcome.pool
    if comparison.outcome.flips is None or pool is None:
        draws = min(draws, _NEW_DRAWS)
        pool = flips.resample(kernels, draws, seed)
    elif not pool.exact:
        draws = min(draws, _REUSED_DRAWS)

    tried, contributions, active = _screen(map(flips.form, kernels), _EACH_WAY)
    signs = Signs(np.any(active, axis=0), draws, seed)
    rows = np.array([form.M[tried] for form in map(flips.form, kernels)])
    shares: list[Floats] = [np.array(contributions)[:, tried, None]]
    for drawn in map(signs, batches(signs.draws)):
        shares.append((rows @ drawn) * drawn[tried])
    own, values = np.concatenate(shares, axis=2), pool.values[:, : signs.draws + 1]

    def p_value(statistics: Floats, floors: Floats) -> float:
        adaptive = Pool(statistics, pool.exact, floors).p_values()[1]
        return min(max(adaptive, 1 / design.group_assignments), 1)

    # A cluster has both a row and a column, and without it there are half as many patterns.
    p_values = [p_value(values - 2 * own[:, at], 2 * pool.floors) for at in range(len(tried))]
    with_all = p_value(values, pool.floors) if comparison.outcome.flips is None else None
    return Influence(_by_name(design, dict(zip(tried, p_values))), with_all)


def _rerun(study: Study, comparison: Comparison, flips: SignFlip) -> Influence:
    design, p_values = comparison.design, {}
    tried = np.arange(design.units.count)
    if len(tried) > _MOST_TO_RERUN_ALL:
        tried = _screen(map(flips.form, comparison.kernels.values()), _EACH_WAY_TO_RERUN)[0]
    for unit in tried.tolist():
        draws = min(design.question.permutations, _NEW_DRAWS)
        if (outcome := _without(study, comparison, unit, draws)) is not None:
            p_values[unit] = outcome.p_value
    return Influence(_by_name(design, p_values))


def _screen(forms: Iterable[Form], each_way: int) -> tuple[Ints, list[Floats], list[Flags]]:
    """The units whose absence moves a z score most; each form's contributions and active units."""
    scores, contributions, active = [], [], []
    for form in forms:
        squares = form.row_squares
        rest = form.contributions.sum() - 2 * form.contributions
        scores.append(ratio(rest, np.sqrt((squares.sum() - 2 * squares).clip(min=0))))
        contributions.append(form.contributions)
        active.append(form.active)
    ranked = np.argsort(np.max(scores, axis=0), kind="stable")
    return np.unique([*ranked[:each_way], *ranked[-each_way:]]), contributions, active


def _by_name(design: Design, p_values: dict[int, float]) -> pd.Series:
    names = design.names_of(design.units)
    index = pd.Index([names[unit] for unit in p_values], object, name="left_out")
    series = pd.Series([*p_values.values()], index, float, "p_value")
    return series.sort_values(ascending=False, kind="stable")


def _without(study: Study, comparison: Comparison, unit: int, draws: int) -> Outcome | None:
    design = comparison.design
    others = design.variables.take(np.flatnonzero(design.units.codes != unit))
    question = replace(
        design.question, method=comparison.method, family=design.family, permutations=draws
    )
    try:
        return study.test(Design.build(others, question)).outcome
    except UntestableError:
        return None


def _decisive_cluster(
    study: Study, comparison: Comparison, influence: Influence
) -> tuple[str, float] | None:
    """The most influential cluster, if the same test without it could be significant and is not."""
    design, names = comparison.design, comparison.design.names_of(comparison.design.units)
    if not comparison.p_value < SIGNIFICANCE <= influence.without.iloc[0]:
        return None
    unit = names.index(influence.without.index[0])
    if influence.flipped_p is not None:  # a statistic with its diagonal, which an outlier sways
        u = comparison.contrast.u
        pulls = comparison.kernels[comparison.best].times(u)
        unit = int(design.units.sum((u * (pulls - pulls.mean(axis=0))).sum(axis=1)).argmax())
    again = _without(study, comparison, unit, design.question.permutations)
    if again is None or not again.smallest_p < SIGNIFICANCE <= again.p_value:
        return None
    return names[unit], again.p_value
