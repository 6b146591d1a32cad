"""How many clusters and samples a study needs."""

from collections.abc import Iterable
from contextlib import suppress
from numbers import Real

import numpy as np
import pandas as pd

from ...options import FORECAST_EFFECTS, Default
from ..answering import check_omitted_variables
from ..asking import ask
from ..compute import using_threads
from ..data.columns import MOST_GROUPS, Column
from ..data.matrices import Distances
from ..data.table import TableLike
from ..data.trees import Tree
from ..design.design import Design
from ..design.views import in_ranges
from ..docstrings import METRICS_HELP, documented
from ..errors import InputError, UntestableError, option, require_choice, require_whole
from ..followup.depths import summarize_depths
from ..keywords import listed
from ..notes import Note
from ..preparing import Inputs, prepare
from ..results import Retest
from ..room import require_room_for_test
from ..study import Study
from .effects import LARGEST, Sizes
from .forecast import Forecast
from .pilot import Pilot, pilot_design
from .results import FEWEST, MOST, PowerAnalysis

_MOST_SAMPLES, _MOST_LISTED = 1000, (100, 8)  # per cluster; numbers of clusters, and of samples


@documented(
    "koh2019",
    "hemerik2020",
    metrics=METRICS_HELP,
    trait="The column whose effect is to be found again. Not needed if `r_squared` is given.",
    effect=f"The question: one of {list(FORECAST_EFFECTS)}.",
    family='The kind of trait. Without a `trait`, "gaussian" plans for a number, not groups.',
    clusters="The numbers of clusters to forecast for, in all groups together; by default a range.",
    samples_per_cluster="The numbers of samples of each; by default around the pilot's.",
    r_squared=(
        "The effect to find instead of the pilot's: a corrected R^2 from 0 to 0.9, in Bray-Curtis "
        "or else the first distance."
    ),
    group_sizes=(
        "The planned groups' relative sizes, such as [1, 3]; by default the pilot's, or two equal."
    ),
    alpha="The significance level, from 0.0005 to 0.2.",
)
def power_analysis(
    metadata: pd.DataFrame,
    *,
    table: TableLike | None = None,
    tree: Tree | None = None,
    distances: Distances | None = None,
    trait: str | None = None,
    r_squared: float | None = None,
    clusters: int | Iterable[int] | None = None,
    samples_per_cluster: int | Iterable[int] | None = None,
    group_sizes: Iterable[float] | None = None,
    alpha: float = Default.ALPHA,
    cluster: str | None = None,
    individual: str | None = None,
    covariates: str | Iterable[str] | None = None,
    time: str | None = None,
    time_order: Iterable[object] | None = None,
    event: str | None = None,
    family: str = Default.FAMILY,
    effect: str = Default.EFFECT,
    seed: int = Default.SEED,
    metrics: str | Iterable[str] | None = None,
    sampling_depth: int | None = None,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> PowerAnalysis:
    """Forecast the power of the default test, from a pilot or a public study.

    Returns
    -------
    PowerAnalysis
        Its `table` has the power of each design, and `smallest` those that reach 80% and 90%.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> pilot = stats.simulate(20, samples_per_cluster=3)
    >>> plan = {"r_squared": 0.02, "clusters": [6, 200], "samples_per_cluster": 3}
    >>> found = stats.power_analysis(pilot.metadata, table=pilot.table, cluster="subject", **plan)
    >>> found.table["power"].round(1).tolist()
    [0.0, 1.0]
    """
    require_choice("effect", effect, FORECAST_EFFECTS)
    question = ask(
        trait or "",
        cluster=cluster,
        individual=individual,
        covariates=covariates,
        time=time,
        time_order=time_order,
        event=event,
        family=family,
        effect=effect,
        seed=seed,
    )
    counts = _wholes("clusters", clusters, FEWEST, MOST, _MOST_LISTED[0])
    samples = _wholes("samples_per_cluster", samples_per_cluster, 1, _MOST_SAMPLES, _MOST_LISTED[1])
    groups = listed(group_sizes)
    _check(trait, r_squared, groups, alpha, event)
    inputs = Inputs(
        metadata=metadata,
        table=table,
        tree=tree,
        distances=distances,
        metrics=metrics,
        sampling_depth=sampling_depth,
        ignore_missing_samples=ignore_missing_samples,
        ignore_missing_features=ignore_missing_features,
    )

    def check(study: Study, kernels: int, to_compute: int) -> list[str]:
        require_room_for_test(design := pilot_design(study, question), kernels, to_compute, True)
        return design.ids

    with using_threads(threads):
        prepared = prepare(inputs, question, check)
        pilot = Pilot.of(prepared, question, groups)
        retests, notes = _check_pilot(prepared.study, pilot.design)
    sizes = pilot.sizes
    if r_squared is not None:
        named = (r_squared * pilot.shape).clip(max=LARGEST)
        sizes = Sizes(named, named, named)
    assert sizes is not None
    return PowerAnalysis(
        pilot=pilot,
        forecast=Forecast(pilot.noise, pilot.plan, alpha, sizes.alignment, sizes.excess),
        sizes=sizes,
        is_named=r_squared is not None,
        planned=tuple(sorted(counts)),
        samples=_samples(pilot, samples),
        depth=prepared.depth,
        rarefactions=prepared.rarefactions,
        depths=summarize_depths(prepared.reads, pilot.design.ids, _get_groups(pilot.design)),
        omitted_columns=retests,
        notes=notes,
    )


def _get_groups(design: Design) -> Column:
    if not design.question.trait:
        return Column("", np.zeros(len(design.ids)), ("all samples",))
    return in_ranges(design.family.colour(design.trait), 3)


def _check_pilot(study: Study, design: Design) -> tuple[tuple[Retest, ...], tuple[Note, ...]]:
    """Return the sensitivity analysis of the pilot, whose effect counts even if not significant."""
    if design.question.trait:
        with suppress(UntestableError):
            return check_omitted_variables(study, study.test(design))
    return (), ()


def _wholes(name: str, given: object, least: int, most: int, count: int) -> tuple[int, ...]:
    for value in (items := listed(given)):
        require_whole(name, value, least, most)
    if len(values := tuple(dict.fromkeys(map(int, items)))) > count:
        raise InputError(f"{option(name)} takes at most {count} numbers.")
    return values


def _check(
    trait: str | None, r_squared: object, groups: tuple, alpha: object, event: str | None
) -> None:
    def within(value: object, low: float, high: float) -> bool:
        return isinstance(value, Real) and low <= float(value) <= high

    if not trait and (r_squared is None or event is not None):
        raise InputError(
            f"Name the pilot's {option('trait')}, or else only the effect to find in "
            f"{option('r_squared')}."
        )
    if r_squared is not None and not within(r_squared, 0, 0.9):
        raise InputError(
            f"{option('r_squared')} is a share from 0 to 0.9, such as 0.05 for 5%, not "
            f"{r_squared!r}."
        )
    if not within(alpha, 0.0005, 0.2):
        raise InputError(f"{option('alpha')} must be from 0.0005 to 0.2, not {alpha!r}.")
    if groups and not (
        2 <= len(groups) <= MOST_GROUPS and all(within(n, 1e-9, 1e9) for n in groups)
    ):
        raise InputError(
            f"{option('group_sizes')} takes 2 to {MOST_GROUPS} positive numbers, not "
            f"{list(groups)}."
        )


def _samples(pilot: Pilot, asked: tuple[int, ...]) -> tuple[int, ...]:
    fewest, repeats = pilot.plan.fewest_samples, pilot.noise.within is not None
    usual = max(round(pilot.design.units.sizes.mean()), fewest) if repeats else 1
    if not asked:
        others = (fewest, max(fewest, usual // 2), 2 * usual) if repeats else ()
        return tuple(dict.fromkeys([usual, *others]))
    if min(asked) < fewest:
        raise InputError(
            f"This test compares samples within clusters, so {option('samples_per_cluster')} must "
            "be at least 2."
        )
    if max(asked) > 1 and not repeats:
        raise InputError(
            "The pilot has too few repeated samples to show what repeats would add, so "
            f"{option('samples_per_cluster')} can only be 1."
        )
    return asked
