"""For small studies: the trait is drawn anew in a way that the design could have produced."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from ..compute import thread_count
from ..design.codes import lack_of_fit
from ..design.contrasts import Contrast
from ..design.design import Design
from ..distances.kernels import Kernel
from ..notes import Note
from . import signflip
from .arrangements import TraitDraws
from .dealing import Dealing
from .draws import BATCH, draws_memory
from .method import Method, Outcome, nothing_left, pooled
from .pvalues import Pool
from .shuffling import Shuffling
from .signflip import SignFlip
from .signs import bounded

_ROUNDING = 1e-7  # the statistic is in units of its own scale
_SERIES = 4  # so many times in one unit leave room for drift
# Rotations alone reject 7-8% of true nulls when an exposure switches on in 4 to 6 subjects. With
# this share of the bound they reject 5-6%, and keep most of the power that all of it would cost.
_SHARE_FOR_SERIES = 2 / 3
_SCHEDULE_SIGNIFICANCE = 0.05


class Randomization(Method):
    name, short_name, guarded_name = "randomization", "randomization", "randomization"
    serves_any_effect, shares_draws, reruns_for_influence = True, True, True
    features_by = "by the same randomization"

    def trait_draws(self, design: Design, contrast: Contrast, draws: int) -> TraitDraws:
        kind = Dealing if design.question.effect.deals(design) else Shuffling
        return kind(design, contrast, draws)

    def run(self, design: Design, contrast: Contrast, kernels: Sequence[Kernel]) -> Outcome:
        drawn = self.trait_draws(design, contrast, design.question.permutations)
        values = drawn.statistics(kernels)
        # A trait that stands out in one unit has no pair to compare, and gives rounding error.
        values[np.abs(values[:, 0]) < _ROUNDING] = 0
        floors = np.full(len(values), drawn.floor)
        if drawn.exact:  # renaming the groups can bring more ties
            floors = (values >= values.max(axis=1, keepdims=True) - _ROUNDING).mean(axis=1)
        pool = Pool(values, drawn.exact, floors)
        outcome = pooled(pool, 1 / design.group_assignments, nothing_left(design))
        if not (share := self.bound(design) or _is_interaction(design)):
            return outcome
        used, question = [*compress(kernels, outcome.informative)], design.question
        if _is_interaction(design) and question.effect.deals(design):
            # Its own leverage, on top of dealing, would cost most of the power.
            contrast = replace(
                contrast, scores=[replace(s, leverage_columns=()) for s in contrast.scores]
            )
        flipped = SignFlip.of(contrast).resample(used, question.permutations, question.seed)
        each, adaptive = flipped.p_values()
        return replace(
            outcome,
            p_values=bounded(outcome.p_values, each, flipped.floors, share),
            p_value=float(bounded(outcome.p_value, adaptive, flipped.floors.min(), share)),
        )

    def bound(self, design: Design) -> float:
        time = design.variables.time
        if design.question.effect.deals(design):
            return float(_has_confounded_schedule(design))
        series = [] if time is None else design.units.split(time.values)
        if any(len(np.unique(own)) >= _SERIES for own in series):
            return _SHARE_FOR_SERIES
        # Two conditions are only flipped, and few patterns keep their balance with a covariate.
        return float(len(design.trait.distinct) == 2 and design.fixed.rank > 1)

    def memory(self, design: Design, kernels: int) -> float:
        rows, (terms, columns) = len(design.ids), design.question.effect.size(design)
        if design.question.effect.deals(design):
            dealt = thread_count() * BATCH * design.units.count * (3 * columns + 3)
            return signflip.METHOD.memory(design, kernels) + dealt
        building = min(thread_count(), kernels) * (3 * rows**2 + 2 * design.units.count * terms**2)
        return columns * draws_memory(kernels, rows, 1) + building

    def uses_null_model(self, design: Design) -> bool:
        return super().uses_null_model(design) and not design.question.effect.deals(design)

    def cautions(self, design: Design) -> Iterator[Note]:
        return signflip.METHOD.cautions(design)

    def description(self, design: Design, draws: int, exact: bool) -> str:
        unit = design.unit_noun
        amount = f"all {draws + 1:,} possible" if exact else f"{draws:,} random"
        moves = "rotations in time" if design.variables.time else "shuffles"
        how = f"{moves} of the residuals within {unit}s, with each {unit}'s sign flipped too"
        if design.question.effect.deals(design):
            how = f"reassignments of the trait, less what covariates explain, among whole {unit}s"
            how += f" of one {stratum.name}" if (stratum := design.variables.stratum) else ""
        bound = (
            ", and were bounded below by sign flips alone"
            if self.bound(design) or _is_interaction(design)
            else ""
        )
        return f"{amount} {how}{bound}"


def _has_confounded_schedule(design: Design) -> bool:
    """Return whether the trait is associated with how often, or when, units were sampled.

    Permuting the trait among units assumes that it is not.
    """
    units, time = design.units, design.variables.time
    if time is None or not design.clustered:
        return False
    ranks = pd.Series(time.values).rank().to_numpy()
    ends = [function.reduceat(ranks, units.starts) for function in (np.minimum, np.maximum)]
    schedule = np.column_stack([np.log(units.sizes), units.mean(ranks), *ends])
    trait = units.mean(design.question.effect.build_trait_matrix(design.variables))
    p_values = lack_of_fit(
        schedule - schedule.mean(axis=0), np.ones((units.count, 1)), trait, 0
    ) or [1]
    return min(p_values) < _SCHEDULE_SIGNIFICANCE


def _is_interaction(design: Design) -> bool:
    """Small cells that each scatter in their own way are not exchangeable, so it needs a bound."""
    return len(design.question.effect.tested(design.variables)) > 1


METHOD = Randomization()
