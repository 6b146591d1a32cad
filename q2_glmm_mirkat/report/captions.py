"""What the lead figure shows, and what a fold change compares."""

from string import ascii_uppercase

from ..stats.analysis import Analysis
from ..stats.design.design import Design
from ..stats.factorial_answers import TermAnswer
from ..stats.followup.pictures import FEWEST_FOR_A_REGION, Picture
from ..stats.methods.pvalues import SIGNIFICANCE
from ..stats.results import AssociationResult
from ..stats.wording import joined
from .panels.contrast import MOST_WITH_SAMPLES

_OTHERS = {
    "sizes": "The effect in each distance, less what chance alone would give.",
    "between": "The distance between group centres, less what chance gives; 95% intervals.",
    "baseline": "The mean distance from each one's own first sample, unadjusted; 95% intervals.",
    "amount": "How much each individual changes, in one distance, before adjusting for covariates.",
    "spread": "Each unit's mean distance to the others of its group.",
}


def contrast_caption(tested: Analysis | TermAnswer, panels: list[str], row_noun: str) -> str:
    assert tested.picture is not None and tested.result is not None
    texts = _OTHERS | {"contrast": _ordination(tested.picture, tested.result, row_noun)}
    if len(panels) == 1:
        return texts[panels[0]]
    return " ".join(f"({letter}) {texts[name]}" for letter, name in zip(ascii_uppercase, panels))


def _ordination(picture: Picture, result: AssociationResult, row_noun: str) -> str:
    view = picture.view
    removed = [
        *view.removed,
        *([f"each {view.centred_on.name}'s own mean"] if view.centred_on else []),
    ]
    point = f"one {row_noun}" + "'s pattern of change" * (result.setting.change is not None)
    if view.averaged_over is not None and picture.averages is not None:
        pale = f" (small ones are {row_noun}s)" * (len(picture.averages) <= MOST_WITH_SAMPLES)
        point = f"the average of one {view.averaged_over.name}{pale}"
    steps = f" at each {view.steps.name}" if view.steps else ""
    clearest = ", in the distance with the clearest effect" * (
        result.p_value < SIGNIFICANCE and len(result.p_values) > 1
    )
    few = any(mean.region is None for mean in picture.means)
    after = f", after removing {joined(removed)}" if removed else ""
    return (
        f"Principal coordinates{clearest}{after}. "
        f"Each point is {point}; outlined symbols are group means{steps}. n and the regions count "
        f"each {picture.unit} once{f', and a region needs {FEWEST_FOR_A_REGION}' if few else ''}. "
        "The axes were not chosen to separate the groups, and the test uses all axes."
    )


def fold_change_meaning(design: Design) -> str:
    trait, family, reference = design.trait, design.family, design.reference_code
    if family.build_paths(trait) is not None:
        return f"between the two periods of {trait.name} named"
    what = "of the change" if design.question.effect.draws_time else ""
    if family.compares_many:
        baseline = "the others" if reference is None else trait.text(reference)
        span = f"in the group named, against {baseline}"
    elif family.compares_two:
        span = f"in {trait.text(1 - (reference or 0))} against {trait.text(reference or 0)}"
    else:
        span = f"for one standard deviation more of {family.measure_name(trait)}"
    return f"{what} {span}".strip()
