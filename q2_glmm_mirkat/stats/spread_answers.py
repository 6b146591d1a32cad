"""Whether groups differ in their centre, their spread or both."""

from contextlib import suppress
from dataclasses import dataclass, replace

from .answering import answer
from .comparison import Comparison
from .design.design import Design
from .design.effects.dispersion import Dispersion
from .errors import UntestableError
from .followup.spreads import Spreads, spreads_of
from .methods import auto
from .methods.pvalues import SIGNIFICANCE
from .notes import Note, note
from .results import AssociationResult
from .study import Study
from .wording import in_words


@dataclass(frozen=True)
class Spread:
    result: AssociationResult
    spreads: Spreads
    verdict: Note | None = None  # if the other test is of centres, and both can reach 0.05

    @property
    def further(self) -> tuple[Note, ...]:
        """What the other test's answer has to add."""
        return (self.verdict,) if self.verdict and self.result.holds else ()

    @property
    def sentence(self) -> str:
        return self.result.answer if self.verdict is None else in_words(self.verdict)

    @classmethod
    def of(cls, study: Study, test: Comparison, result: AssociationResult) -> "Spread":
        spreads = spreads_of(study, test)
        return cls(replace(result, finding=spreads.finding), spreads)


def answer_spread(
    study: Study,
    comparison: Comparison,
    result: AssociationResult,
    factors: tuple[str, ...] = (),
) -> Spread | None:
    """Beside a test of groups and its result; None if too few units share a group."""
    design = _not_permuting(comparison.design)
    effect = Dispersion(factors)
    question = replace(design.question, effect=effect, reference=None)
    try:
        test = study.test(Design.build(design.variables, question))
    except UntestableError:
        return None
    spread = Spread.of(study, test, answer(study, test))
    groups = spread.spreads.groups.coded_like(design.trait)  # so that each keeps its colour
    spread = replace(spread, spreads=replace(spread.spreads, groups=groups))
    hopeless = max(result.smallest_p, spread.result.smallest_p) >= SIGNIFICANCE
    is_confounded = result.overturned_by or spread.result.overturned_by
    if hopeless or is_confounded or not design.question.effect.of_centres:
        return spread
    if comparison.significant and not comparison.method.serves_any_effect:
        with suppress(UntestableError):  # permutations respond to spread as well
            comparison = study.test(auto.without_permuting(design))
    return replace(spread, verdict=_verdict(comparison.p_value, result, spread.result))


def _not_permuting(design: Design) -> Design:
    if design.question.method.serves_any_effect:
        return design
    return replace(design, question=replace(design.question, method=auto.METHOD))


def _verdict(p_centre: float, result: AssociationResult, dispersion: AssociationResult) -> Note:
    centres = p_centre < SIGNIFICANCE
    if not dispersion.holds:
        code = "centre_only" if centres else "either" if result.holds else "neither"
        return note(code, p_value=dispersion.p_value)
    code = "centre_and_spread" if centres else "spread_only"
    return note(code, p_value=dispersion.p_value, p_centre=p_centre, finding=dispersion.finding)
