"""From repeated samples to three answers about their change: amount, direction and pattern."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from ...options import Default
from ..analysis import Analysis, checked, follow_up
from ..answering import after, answer
from ..arrays import Ints
from ..asking import ask
from ..comparison import Comparison
from ..compute import using_threads
from ..data.columns import Column
from ..data.contents import Contents
from ..data.metadata import SampleRows
from ..data.reading import read_event, read_variable
from ..data.table import Table, TableLike
from ..data.trees import Tree
from ..depth_control import is_depth_associated
from ..design.change import Aspect
from ..design.design import Design
from ..design.effects import trajectory
from ..design.question import Question
from ..design.variables import SAMPLE_COUNT, Variables
from ..distances.catalogue import Distance, choose_distances
from ..distances.samples import require_room_for_distances
from ..docstrings import documented
from ..errors import InputError, UntestableError, counted, examples, option
from ..followup.depths import summarize_depths
from ..followup.unused import Unused
from ..keywords import names
from ..methods import auto
from ..notes import Note, note
from ..reads import Reads
from ..results import AssociationResult
from ..study import Study
from .amounts import amount_distances, amounts_of_change, average_communities, who_changes_more
from .dissimilarities import Dissimilarity, choose_dissimilarities
from .individuals import per_individual
from .rarefactions import Rarefactions
from .sampling import ChangeStudy, Sampling
from .visits import Visits, schedule_covariates

_MIN_LANDMARK_CORRELATION = 0.5


@documented(
    "plantinga2019",
    "hemerik2020",
    cluster="The column that says which individuals share a cage or family.",
)
def change_test(
    table: TableLike,
    metadata: pd.DataFrame,
    *,
    trait: str,
    individual: str,
    time: str,
    design: str = Default.DESIGN,
    tree: Tree | None = None,
    cluster: str | None = None,
    covariates: str | Iterable[str] | None = None,
    event: str | None = None,
    family: str = Default.FAMILY,
    method: str = Default.METHOD,
    reference: object = None,
    trait_order: Iterable[object] | None = None,
    permutations: int = Default.PERMUTATIONS,
    sampling_depth: int | None = None,
    metrics: str | Iterable[str] | None = None,
    scales: str | Iterable[str] | None = None,
    gammas: float | Iterable[float] | None = None,
    time_order: Iterable[object] | None = None,
    state_1: object = None,
    state_2: object = None,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> Analysis:
    """Test whether the way that individuals' microbiomes change is associated with a trait.

    Individuals with too few samples are left out, and listed in the result.

    Returns
    -------
    Analysis
        With a result for each claim: `amount`, `direction`, and in `result` the pattern of which
        features change.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> columns = {"trait": "x1", "individual": "subject", "time": "time"}
    >>> analysis = stats.change_test(study.table, study.metadata, **columns)
    >>> analysis.amount.n_samples, analysis.direction
    (30, None)
    """
    sampling = Sampling(
        individual,
        time,
        time_order=time_order,
        design=design,
        state_1=state_1,
        state_2=state_2,
        normalize=normalize,
        pseudocount=pseudocount,
        replicate_handling=replicate_handling,
        seed=seed,
        ignore_missing_samples=ignore_missing_samples,
        ignore_missing_features=ignore_missing_features,
    )
    question = ask(
        trait,
        cluster=None if cluster == individual else cluster,
        individual=None if cluster in (None, individual) else individual,
        covariates=covariates,
        event=event,
        family=family,
        method=method,
        reference=reference,
        trait_order=trait_order,
        permutations=permutations,
        seed=seed,
    )
    with using_threads(threads):
        return ChangeTest.prepare(
            table, metadata, question, sampling, tree, sampling_depth, metrics, scales, gammas
        ).analysis()


@dataclass(frozen=True)
class ChangeTest:
    """A study of change with its question, ready to answer each claim."""

    changes: ChangeStudy
    reads: Reads
    study: Study  # with one row per individual, and as yet no distances
    design: Design
    wanted: list[Dissimilarity]
    metrics: list[Distance]  # between samples
    rarefactions: Rarefactions
    landmark: int | None  # how many of each individual's samples the pattern uses; None for all

    @classmethod
    def prepare(
        cls,
        table: TableLike,
        metadata: pd.DataFrame,
        question: Question,
        sampling: Sampling,
        tree: Tree | None = None,
        sampling_depth: int | None = None,
        metrics: str | Iterable[str] | None = None,
        scales: str | Iterable[str] | None = None,
        gammas: float | Iterable[float] | None = None,
    ) -> "ChangeTest":
        reads = Reads.of(Table.read(table), sampling_depth)
        reads.table.check_orientation(metadata)
        rows = SampleRows.match(metadata, reads.table.samples, sampling.ignore_missing_samples)
        changes = ChangeStudy.read(reads.table, rows, tree, sampling)
        changes = _restricted(changes, _variables(changes, rows, question))

        reads = replace(reads, table=changes.table, phylogeny=changes.phylogeny)
        reads = reads.rarefied(sampling.seed, question.method.rarefies_once)
        changes = changes.using(changes.visits.noting(reads.exclusions), reads.table)
        scales = names(scales) or reads.scales
        wanted = choose_dissimilarities(metrics, scales, gammas, tree is not None)
        if reads.table.contents is Contents.PRESENCE and scales != reads.scales:
            raise InputError(
                f"The table holds only presence, so {option('scales')} cannot be "
                f"{examples(scale for scale in scales if scale not in reads.scales)}."
            )
        variables = _variables(changes, rows, question)
        if (proxies := reads.build_depth_proxies()) is not None and is_depth_associated(
            _summarize_proxies(proxies, changes.visits),
            [partial(Design.build, variables, question)],
        ):
            reads = reads.apply_detection_limit()
            changes = changes.using(changes.visits, reads.table)
        nuisances, landmark, notes = [], None, [*rows.notes, *reads.notes, *changes.notes]
        if question.method.model.adjusts_for_sampling and not changes.pairs:
            if (landmark := _find_landmark(changes.visits, variables)) is not None:
                notes.append(note("landmark", sample_count=landmark))
            nuisances = schedule_covariates(changes.truncate(landmark).visits)
        variables = replace(
            variables,
            covariates=(*variables.covariates, *nuisances),
            notes=tuple(notes),
            change=changes.change(Aspect.PATTERN, question),
        )
        used = [*question.columns, sampling.individual, sampling.time]
        study = Study(rows, variables, Unused(rows, used, changes.visits))
        matrices = len(wanted) * max(1, len(changes.pairs))
        # Each has a sum over the rarefactions too, and computing them takes eight more.
        cells = (2 * matrices + 8) * len(variables.ids) ** 2
        design = checked(Design.build(variables, question), matrices, 8 * cells)
        between_samples = reads.usable(
            choose_distances(None, tree is not None, question.method.rarefies_once)
        )
        if changes.pairs and question.method.follows_up:
            require_room_for_distances(len(changes.visits.samples), between_samples)
        return cls(
            changes,
            reads,
            study,
            design,
            wanted,
            between_samples,
            Rarefactions.of(changes, reads),
            landmark,
        )

    def analysis(self) -> Analysis:
        study, pattern = self.pattern()
        analysis, (rows, owners) = follow_up(study, pattern), self._match_samples(self.design)
        samples = [self.changes.visits.samples[row] for row in rows]
        analysis = replace(
            analysis,
            depth=self.reads.depth,
            depths=summarize_depths(self.reads, samples, analysis.picture.view.groups.rows(owners)),
            rarefactions=self.rarefactions.count if self.reads.rarefaction else 0,
            visits=self.changes.visits,
            dissimilarities=self.changes.measures(self.wanted),
        )
        result = replace(analysis.result, finding=self._explain(pattern))
        if not pattern.method.follows_up:
            return replace(analysis, result=result)
        amounts = self.amounts().loc[self.design.ids]
        amount, direction = self.amount(amounts), self.direction(pattern.measurement_design)
        return replace(
            analysis,
            result=after(result, [*filter(None, [direction, amount])]),
            amount=amount,
            direction=direction,
            amounts=amounts,
            amounts_adjusted=self.changes.table.contents is Contents.COUNTS,
        )

    def pattern(self) -> tuple[Study, Comparison]:
        distances = self.rarefactions.distances(
            lambda changes, _: changes.truncate(self.landmark).distances(self.wanted)
        )
        study = replace(self.study, distances=distances)
        return study, study.test(self.design)

    def amounts(self) -> pd.DataFrame:
        count = self.rarefactions.count

        def measure(changes: ChangeStudy, reads: Reads, draw: int) -> pd.DataFrame:
            return amounts_of_change(
                changes, reads, self.metrics, draw, count, self._is_censored_by_event
            )

        return sum(self.rarefactions.each(measure)) / count

    def amount(self, amounts: pd.DataFrame) -> AssociationResult | None:
        """None if all change by the same amount, or if change cannot be told from noise."""
        if self.changes.table.contents is Contents.PRESENCE:
            return None
        change = self.changes.change(Aspect.AMOUNT, self.design.question)
        variables = replace(self.design.variables, change=change)
        design = replace(self.design, variables=variables)
        if self._is_censored_by_event:  # `amounts` are adjusted for the schedule instead
            covariates = tuple(column for column in variables.covariates if not column.part_of)
            design = Design.build(replace(variables, covariates=covariates), design.question)
        study = replace(self.study, distances=amount_distances(amounts), skewed=True)
        try:
            # Permuting would take a difference in spread for one in mean.
            comparison = study.test(auto.without_permuting(design))
        except UntestableError:
            return None
        return replace(answer(study, comparison), finding=who_changes_more(comparison, amounts))

    def direction(self, individuals: Design) -> AssociationResult | None:
        """The trajectory over the compared states; None for volatility, which has no direction."""
        visits = self.changes.visits
        if not self.changes.pairs:
            return None
        kept, owners = self._match_samples(individuals)
        variables = individuals.variables.take(owners)
        variables = replace(
            variables,
            ids=[visits.samples[row] for row in kept],
            cluster=variables.cluster or visits.individual.take(kept),
            time=visits.time.take(kept),
            row_noun="sample",
            change=self.changes.change(Aspect.DIRECTION, self.design.question),
        )
        question = replace(
            individuals.question,
            cluster=individuals.question.cluster or visits.individual.name,
            time=visits.time.name,
            covariates=(),
            effect=trajectory.EFFECT,
            method=auto.METHOD,
            family=individuals.family,
        )
        design = Design.build(variables, question)
        distances = self.reads.distances(self.reads.profiles(design.ids), self.metrics)
        unused = replace(self.study.unused, visits=None)
        study = Study(self.study.rows, variables, unused, distances)
        try:
            return answer(study, study.test(design))
        except UntestableError:
            return None

    def _match_samples(self, design: Design) -> tuple[Ints, Ints]:
        """Return the indices of the samples whose individual is in `design`, and its row there."""
        visits = self.changes.visits
        owners = pd.Index(design.ids).get_indexer(visits.individuals)[visits.groups.codes]
        return np.flatnonzero(owners >= 0), owners[owners >= 0]

    @property
    def _is_censored_by_event(self) -> bool:
        """Whether sampling may end at the event, which makes the schedule part of the outcome."""
        return self.design.variables.event is not None and not self.changes.pairs

    def _explain(self, pattern: Comparison) -> Note | None:
        """Groups that hold different taxa differ in which ones change, even by noise alone."""
        if not pattern.significant:
            return None
        with suppress(UntestableError):
            measure = partial(average_communities, wanted=self.metrics)
            averages = replace(self.study, distances=self.rarefactions.distances(measure))
            if (comparison := averages.test(self.design)).significant:
                return note("averages_differ", p_value=comparison.p_value)
        return note("taxa_may_differ")


def _find_landmark(visits: Visits, variables: Variables) -> int | None:
    """Return the number of samples that all individuals have, if sampling ends at their event.

    pldist's change depends on the number of samples, which is then the outcome itself.
    """
    sizes = visits.groups.sizes
    if variables.event is None or np.ptp(sizes) == 0:
        return None
    ranks = pd.DataFrame({"size": sizes, "time": variables.trait.values}).corr("spearman")
    return int(sizes.min()) if ranks.iloc[0, 1] >= _MIN_LANDMARK_CORRELATION else None


def _summarize_proxies(proxies: pd.DataFrame, visits: Visits) -> pd.DataFrame:
    """Return each individual's mean of the depth proxies, and their change from first to last."""
    values, groups = proxies.loc[visits.samples].to_numpy(), visits.groups
    change = values[groups.bounds[1:] - 1] - values[groups.starts]
    return pd.DataFrame(np.hstack([groups.mean(values), change]), visits.individuals)


def _variables(study: ChangeStudy, rows: SampleRows, question: Question) -> Variables:
    """One complete row per individual."""
    visits = study.visits
    own = SampleRows.match(rows.frame, visits.samples)
    position = {sample: row for row, sample in enumerate(own.ids)}
    order = pd.Series(position)[visits.samples].to_numpy()

    def reduced(column: Column) -> Column:
        column = column.take(order)
        single, differs = per_individual(column, visits.groups)
        if differs.any():
            first = visits.groups.codes == differs.argmax()
            values = column.values[first & ~column.missing]
            raise InputError(
                f"Column {column.name!r} changes within {counted(differs.sum(), 'individual')}: "
                f"{examples(compress(visits.individuals, differs))}. For the first it is "
                f"{examples(dict.fromkeys(map(column.text, values)))} in samples "
                f"{examples(compress(visits.samples, first))}. A test of change needs one value "
                "per individual; adaptive-test takes columns that vary over time, and "
                "factorial-test a crossover."
            )
        return single

    def covariate(name: str) -> Column:
        if name == SAMPLE_COUNT and name not in own:
            return Column(name, visits.groups.sizes.astype(float), computed=True)
        return reduced(read_variable(own[name]))

    cluster = individual = None
    if question.cluster is not None:
        cluster, individual = (
            reduced(own.grouping(question.cluster)),
            visits.individual.take(visits.groups.starts),
        )
    return Variables(
        ids=visits.individuals,
        cluster=cluster,
        individual=individual,
        trait=reduced(question.read_trait(own[question.trait])),
        covariates=tuple(map(covariate, question.covariates)),
        event=None if question.event is None else reduced(read_event(own[question.event])),
        exclusions=visits.exclusions,
        row_noun="individual",
    ).complete()


def _restricted(study: ChangeStudy, variables: Variables) -> ChangeStudy:
    """Without the individuals who lack a value, so that they do not set the depth."""
    lacking = variables.exclusions[len(study.visits.exclusions) :]
    return study.using(study.visits.noting(lacking), study.table)
