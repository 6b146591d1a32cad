"""A whole analysis of samples, from the raw inputs to everything that its report shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from ..options import Default
from .answering import answer_with_pairs, fold_change_answer
from .asking import ask
from .changes.visits import Visits
from .comparison import Comparison
from .compute import using_threads
from .data.columns import Column
from .data.matrices import Distances
from .data.order import require_order
from .data.table import TableLike
from .data.taxonomy import Classification, Taxonomy, classify_features
from .data.trees import Tree
from .design.design import Design
from .design.points import Points
from .distances.catalogue import Measure, measure_of
from .docstrings import METRICS_HELP, documented
from .errors import InputError, option
from .followup.abundances import Abundances, described_features
from .followup.depths import SampleDepths, summarize_depths
from .followup.influence import influence_of
from .followup.ordination import Ordination, ordinate_all
from .followup.pairs import pairs_of, run_reference_tests
from .followup.pictures import Picture, lead_distance, picture_of
from .followup.simple_effects import groups_at_each_visit, where_it_differs
from .followup.timelines import Timeline, timeline_of
from .methods.signflip import SignFlip
from .preparing import Inputs, prepare
from .reads import Reads
from .results import AssociationResult
from .room import require_room_for_test
from .spread_answers import Spread, answer_spread
from .study import Study


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    """A test with its follow-up.

    Attributes
    ----------
    result
        The test; for a test of change, that of whether different features change.
    features, taxa
        Per feature, and per clade of a taxonomy, most convincing first: direction, z, p_value,
        q_value, prevalence, log2_fold_change with low and high, and each group's mean abundance
        and prevalence.
    influence
        The approximate adaptive p-value with one cluster left out, largest first.
    ordinations, points
        By distance, the `coordinates` of `points.ids`, as a DataFrame.
    depth
        The depth to which the table was rarefied, if it was.
    depths
        Its `table` has each sample's reads, or its detection limit if depth is unknown, by group.
    amount, direction
        For a test of change: whether one group changes more, and whether groups move different
        ways between states.
    dispersion, spreads
        For groups: whether they differ in spread, and each one's mean distance `between` clusters
        and `within` them.
    fold_change, simple_effects
        For a trajectory: whether fold changes differ, and the test of the trait at each visit.
    amounts
        For a test of change: individuals x distances, how much each changes.
    """

    result: AssociationResult
    design: Design
    ordinations: dict[str, Ordination]
    points: Points
    picture: Picture
    timeline: Timeline | None = None
    influence: pd.Series | None = None
    flipped_p: float | None = None  # what `influence` is to be compared with, if not the result
    rests_on: tuple[str, float] | None = None  # a cluster, and the p-value without it
    features: pd.DataFrame | None = None
    taxa: pd.DataFrame | None = None
    level: int | None = None  # of `taxa`
    rank_code: str = ""  # of that level's prefix, such as "g"
    abundances: Abundances | None = None  # of the leading taxa, or else features
    feature_scale: str = "clr"
    spread: Spread | None = None
    fold_change: AssociationResult | None = None
    simple_effects: pd.DataFrame | None = None
    amount: AssociationResult | None = None
    direction: AssociationResult | None = None
    amounts: pd.DataFrame | None = None
    amounts_adjusted: bool = False  # for each individual's taxa
    depth: int | None = None
    depths: SampleDepths | None = None
    rarefactions: int = 0  # over which distances were averaged; 0 if there was one table
    visits: Visits | None = None  # for a test of change
    dissimilarities: dict[str, Measure] = field(default_factory=dict)  # likewise

    @property
    def dispersion(self) -> AssociationResult | None:
        return None if self.spread is None else self.spread.result

    @property
    def spreads(self) -> pd.DataFrame | None:
        return None if self.spread is None else self.spread.spreads.table

    def measure(self, name: str) -> Measure:
        return self.dissimilarities.get(name) or measure_of(name)

    def title(self, name: str) -> str:
        return self.measure(name).full_title

    @property
    def leading(self) -> pd.DataFrame | None:
        """The taxa, if any were tested, or else the features."""
        return self.taxa if self.taxa is not None and len(self.taxa) else self.features

    def __repr__(self) -> str:
        return repr(self.result)

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


@documented(
    "koh2019",
    "hemerik2020",
    "benjamini1995",
    "hu2022",
    metrics=METRICS_HELP,
    level="The level of the taxonomy at which to give `taxa`; by default the genus.",
)
def analyze(
    metadata: pd.DataFrame,
    *,
    trait: str,
    table: TableLike | None = None,
    tree: Tree | None = None,
    distances: Distances | None = None,
    taxonomy: Taxonomy | None = None,
    level: int | None = None,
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
    metrics: str | Iterable[str] | None = None,
    sampling_depth: int | None = None,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> Analysis:
    """Rarefy, compute distances, test, and follow up: all that `adaptive-test` does but the page.

    Give a `table`, ready `distances`, or both.

    Returns
    -------
    Analysis
        The `result`, with its `features`, `influence` and `ordinations`.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> columns = {"trait": "trait", "cluster": "subject"}
    >>> analysis = stats.analyze(study.metadata, table=study.table, **columns)
    >>> analysis.result.n_samples, list(analysis.features.columns[:4])
    (90, ['direction', 'z', 'p_value', 'q_value'])
    """
    question = ask(
        trait,
        cluster=cluster,
        individual=individual,
        covariates=covariates,
        time=time,
        time_order=time_order,
        event=event,
        family=family,
        random_slope=random_slope,
        method=method,
        effect=effect,
        reference=reference,
        trait_order=trait_order,
        permutations=permutations,
        seed=seed,
    )
    if table is None and taxonomy is not None:
        raise InputError("A taxonomy needs a feature table too.")
    if table is None and level is not None:
        raise InputError(f"{option('level')} needs a feature table and its taxonomy too.")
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
        return checked(study.design(question), kernels, to_compute).ids

    with using_threads(threads):
        prepared = prepare(inputs, question, check)
        study, reads = prepared.study, prepared.reads
        names = None if reads is None else classify_features(taxonomy, reads.table.features, level)
        analysis = follow_up(study, study.test(study.design(question)), reads, names)
    if reads is None:
        return analysis
    scale, draws = reads.scales[-1], prepared.rarefactions
    depths = summarize_depths(reads, analysis.design.ids, analysis.picture.view.groups)
    return replace(
        analysis, feature_scale=scale, depth=reads.depth, depths=depths, rarefactions=draws
    )


def checked(design: Design, kernels: int, to_compute: int) -> Design:
    """A fault in the design, or too little memory, should not wait for the distances."""
    if design.question.effect.draws_time and design.variables.time is not None:
        require_order(design.variables.time, "A trajectory's figure")
    pairs_of(design)
    require_room_for_test(design, kernels, to_compute, followed_up=True)
    return design


def follow_up(
    study: Study,
    comparison: Comparison,
    reads: Reads | None = None,
    names: Classification | None = None,
) -> Analysis:
    """Features are tested if there are `reads`."""
    design, effect = comparison.design, comparison.design.question.effect
    flips, found = comparison.flips() if comparison.method.follows_up else None, dict[str, Any]()
    if flips and (influence := influence_of(study, comparison, flips)) is not None:
        found["influence"], found["rests_on"] = influence.without, influence.rests_on
        found["flipped_p"] = influence.flipped_p
    distance, points, kernels = lead_distance(comparison), effect.points(design), comparison.kernels
    if comparison.contrast.measure is not None:
        kernels = {name: study.kernels(design.ids)[name] for name in kernels}
    picture = picture_of(design, distance, study.kernels(design.ids)[distance])
    if effect.of_features:
        found["timeline"] = timeline_of(study, design, distance, picture.view.groups)
        if flips and reads is not None:
            found |= _features(study, comparison, flips, reads, names, picture.view.groups)
    result, ordinations = answer_with_pairs(study, comparison), ordinate_all(kernels, points)
    analysis = Analysis(result, design, ordinations, points, picture, **found)
    # In a test of change, the amount is what a spread would be.
    if comparison.method.follows_up and design.trait.labels and design.variables.change is None:
        analysis = _with_spread(analysis, study, comparison)
    return _with_visits(analysis, study, comparison, reads) if effect.draws_time else analysis


def _features(
    study: Study,
    comparison: Comparison,
    flips: SignFlip,
    reads: Reads,
    names: Classification | None,
    groups: Column,
) -> dict[str, Any]:
    reference_tests = run_reference_tests(study, comparison.design)
    describe = partial(described_features, comparison, flips, reads, groups, reference_tests)
    features, abundances = describe()
    found: dict[str, Any] = {"features": features, "abundances": abundances}
    if names is not None:
        features.insert(5, "taxon", names.lineages)
    if names is not None and len(names.clades) > 1:
        taxa, abundances = describe(names.clades)
        found |= {
            "taxa": taxa.rename_axis("taxon"),
            "level": names.level,
            "rank_code": names.rank_code,
        }
        found |= {"abundances": abundances} if abundances else {}
    return found


def _with_spread(analysis: Analysis, study: Study, comparison: Comparison) -> Analysis:
    if comparison.contrast.measure is not None:  # spread is what was asked about
        own = Spread.of(study, comparison, analysis.result)
        return replace(analysis, result=own.result, spread=own)
    if (spread := answer_spread(study, comparison, analysis.result)) is None:
        return analysis
    return replace(analysis, result=replace(analysis.result, further=spread.further), spread=spread)


def _with_visits(
    analysis: Analysis, study: Study, comparison: Comparison, reads: Reads | None
) -> Analysis:
    design, result = comparison.design, analysis.result
    fold_change, verdict = fold_change_answer(comparison, reads)
    question = replace(design.question, family=design.family)
    visits = groups_at_each_visit(study, design.variables, question)
    if result.holds:
        result = replace(result, further=(verdict, *where_it_differs(visits)))
    return replace(analysis, result=result, fold_change=fold_change, simple_effects=visits)
