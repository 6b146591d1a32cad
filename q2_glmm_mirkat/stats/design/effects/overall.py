"""Any association, between clusters or within them: the score of the mixed model."""

from ...models.blocks import Covariance
from ..contrasts import Contrast, Score
from ..design import Design
from ..null import fit_null
from ..question import Question
from ..variables import Variables
from .effect import Effect, level_directions

_LEAST_WEIGHT = 1e-10  # a separated sample carries no information, but must not divide by zero


class Overall(Effect):
    name = "overall"
    claim = "the microbiome is associated with {trait}"
    fits_null_model, permutable, compares_clusters, of_centres = True, True, True, True

    def check_question(self, question: Question) -> None:
        """Any design will do."""

    def follows_individuals(self, variables: Variables) -> bool:
        return False

    def contrast(self, design: Design) -> Contrast:
        fits, basis = fit_null(design), design.fixed.basis
        family, trait, scores = design.family, design.trait, []
        for fit in fits:
            model = (design.random_effects @ fit.factor, design.clusters)
            covariance = reference = Covariance(fit.weights.clip(min=_LEAST_WEIGHT), *model)
            if fit.plain_weights is not fit.weights:
                reference = Covariance(fit.plain_weights.clip(min=_LEAST_WEIGHT), *model)
            scores.append(
                Score(family.get_scores(trait, fit, covariance), basis, covariance, reference)
            )
        tested, directions = family.tested(trait, fits), level_directions(design)
        paths = family.build_paths(trait)
        return Contrast(scores, design.units, basis, tested, directions, fits, paths=paths)


EFFECT = Overall()
