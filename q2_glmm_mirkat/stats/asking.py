"""From the keywords that users give to a question made of objects."""

from collections.abc import Iterable

from .. import options
from ..options import Default
from .design.effects import EFFECTS
from .design.families import FAMILIES, SURVIVAL
from .design.question import Question
from .errors import InputError, require_choice
from .keywords import listed, names, require_column_names
from .methods import METHODS


def ask(
    trait: str,
    *,
    cluster: str | None = None,
    individual: str | None = None,
    covariates: str | Iterable[str] | None = None,
    time: str | None = None,
    time_order: Iterable[object] | None = None,
    event: str | None = None,
    family: str = Default.FAMILY,
    random_slope: bool = False,
    method: str = Default.METHOD,
    effect: str = Default.EFFECT,
    reference: object = None,
    trait_order: Iterable[object] | None = None,
    permutations: int = Default.PERMUTATIONS,
    seed: int = Default.SEED,
) -> Question:
    require_column_names(
        trait=trait, cluster=cluster, individual=individual, time=time, event=event
    )
    if cluster in (None, individual):
        cluster, individual = individual, None
    require_choice("family", family, options.FAMILIES)
    require_choice("method", method, METHODS)
    require_choice("effect", effect, EFFECTS)
    chosen = None if family == Default.FAMILY else FAMILIES[family]
    if event is not None:
        if chosen is not None or not EFFECTS[effect].permutable:
            raise InputError(
                "A time to event has its own model: leave family at 'auto' and effect at 'overall'."
            )
        chosen = SURVIVAL
    return Question(
        trait=trait,
        cluster=cluster,
        individual=individual,
        covariates=names(covariates),
        time=time,
        time_order=listed(time_order),
        event=event,
        family=chosen,
        random_slope=random_slope,
        method=METHODS[method],
        effect=EFFECTS[effect],
        reference=reference,
        trait_order=listed(trait_order),
        permutations=permutations,
        seed=seed,
    )
