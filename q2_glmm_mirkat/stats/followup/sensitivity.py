"""Refitting a test with a metadata column that it omitted. See docs/methods.md."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..comparison import Comparison
from ..errors import InputError
from ..study import Study
from .candidates import Candidate, generate_candidates
from .confounding import ConfoundingModel

_MIN_ASSOCIATION_Z, _CLEAR_ASSOCIATION_Z = 1.0, 2.33
_MAX_CANDIDATE_COUNT = 20
# Divided among the candidates in proportion to 1 / k^2, where k ranks their association.
_COLUMN_SIGNIFICANCE = 0.02
_MAX_REFIT_COUNT = 3


@dataclass(frozen=True)
class Refit:
    candidate: Candidate
    is_dominant: bool  # the column explains more than the trait does
    comparison: Comparison | None  # None if the design cannot be tested with the column

    @property
    def is_significant(self) -> bool:
        return self.comparison is not None and self.comparison.significant


def run_sensitivity_analysis(study: Study, comparison: Comparison) -> Iterator[Refit]:
    """Yield refits with the omitted columns that matter most, until one explains the result.

    Each refit that stays significant is the base of the next, as a subject and a time may both
    have been omitted.
    """
    tried: set[str] = set()
    for _ in range(_MAX_REFIT_COUNT):
        if (selected := _select_candidate(study, comparison, tried)) is None:
            return
        candidate, is_dominant = selected
        tried.add(candidate.column.name)
        yield (refit := Refit(candidate, is_dominant, _refit(study, comparison, candidate)))
        if refit.comparison is not None and refit.is_significant:
            comparison = refit.comparison
        elif is_dominant:
            return


def _select_candidate(
    study: Study, comparison: Comparison, tried: set[str]
) -> tuple[Candidate, bool] | None:
    """Return the candidate with the clearest effect, and whether it dominates the trait's."""
    candidates = generate_candidates(study.unused, comparison.design)
    untried = [candidate for candidate in candidates if candidate.column.name not in tried]
    if not untried:
        return None
    model = ConfoundingModel(comparison)
    scores = [model.score_association(c.build_matrix(model.sample_rows)) for c in untried]
    associated = [pair for pair in zip(scores, untried) if pair[0] > _MIN_ASSOCIATION_Z]
    associated.sort(key=lambda pair: (-round(pair[0], 6), pair[1].column.name))
    weights = 1 / np.arange(1, min(len(associated), _MAX_CANDIDATE_COUNT) + 1) ** 2
    relevant = []
    for index, ((score, candidate), weight) in enumerate(zip(associated, weights)):
        min_z_score = -ndtri(_COLUMN_SIGNIFICANCE * weight / weights.sum())
        relevant += [
            (estimate.is_dominant, round(estimate.z_score, 6), -index)
            for estimate in model.estimate_confounding(candidate.build_matrix(model.sample_rows))
            if estimate.z_score > min_z_score
            and (estimate.is_dominant or score > _CLEAR_ASSOCIATION_Z)
        ]
    if not relevant:
        return None
    is_dominant, _, negated_index = max(relevant)
    return associated[-negated_index][1], bool(is_dominant)


def _refit(study: Study, comparison: Comparison, candidate: Candidate) -> Comparison | None:
    try:
        return study.test(candidate.build_design(comparison.measurement_design))
    except InputError:
        return None
