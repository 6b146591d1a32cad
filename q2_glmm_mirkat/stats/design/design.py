"""A checked study design, with its samples in canonical order."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Ints, indicators, row_codes, standardize
from ..clusters import Among, Clusters
from ..data.cells import clean_text
from ..data.columns import MOST_LEVELS, Column, number_text
from ..data.order import require_order
from ..errors import InputError, UntestableError, counted, examples, option
from .codes import as_groups, covariate_is_groups
from .families import Family, choose_family
from .nesting import nested
from .question import Question
from .series import build_lag_term
from .terms import FixedEffects, covariate_term, stratum_term
from .time_adjustment import check_not_determined_by_time, select_time_term
from .time_basis import has_visits
from .variables import Variables

if TYPE_CHECKING:
    from ..methods.method import Method

FEWEST_CLUSTERS = 4


@dataclass(frozen=True)
class Design:
    question: Question
    variables: Variables
    family: Family
    clusters: Clusters  # which have the random effects
    units: Clusters  # which are resampled; each holds whole clusters
    fixed: FixedEffects
    among: Among | None = None

    @classmethod
    def build(cls, variables: Variables, question: Question) -> "Design":
        """From complete rows."""
        variables = nested(variables, question.effect.tested(variables))
        variables, clusters, units = _arrange(_informative(variables, question), question)
        family, trait = choose_family(variables, question)
        question.method.check_family(family, question.trait)
        variables = replace(variables.counting(clusters), trait=trait)
        fixed = _fixed_effects(variables, question, units)
        design = cls(question, variables, family, clusters, units, fixed)
        if question.method.model.reads_codes_as_groups:
            design = design._with_codes_as_groups()
        design._check_slope()
        question.effect.check_design(design)
        return design

    @property
    def method(self) -> "Method":
        """The one that runs."""
        return self.question.method.choose(self)

    @property
    def ids(self) -> list[str]:
        return self.variables.ids

    @property
    def trait(self) -> Column:
        return self.variables.trait

    @property
    def clustered(self) -> bool:
        return self.units.count < self.units.samples

    @property
    def cluster_name(self) -> str | None:
        """Of the column that names the units."""
        return None if self.variables.cluster is None else self.variables.cluster.name

    @property
    def has_visits(self) -> bool:
        return self.variables.time is not None and has_visits(self.variables.time)

    @property
    def subject(self) -> str:
        """What is tested, as users write it."""
        return self.question.effect.subject(self.question)

    @property
    def unit_noun(self) -> str:
        if self.variables.stratum is not None:
            return "individual"
        return "cluster" if self.variables.cluster else self.variables.row_noun

    @cached_property
    def strata(self) -> Ints:
        """Per unit, a code for those with which it may be exchanged."""
        stratum = self.variables.stratum
        if stratum is None or self.units.varies(stratum.values).any():
            return np.zeros(self.units.count, int)
        return row_codes(stratum.values[self.units.starts])

    @property
    def assumes_independent_samples(self) -> bool:
        return self.variables.cluster is None and self.variables.change is None

    def column_of(self, clusters: Clusters) -> Column | None:
        """That which names the clusters, or the units."""
        return self.variables.cluster if clusters is self.units else self.variables.individual

    def in_words(self, template: str) -> str:
        column = self.column_of(self.clusters)
        question = self.question
        names = {"trait": question.trait, "time": question.time, "event": question.event}
        return template.format(cluster=column and column.name, **names)

    def names_of(self, clusters: Clusters) -> list[str]:
        column = self.column_of(clusters)
        if column is None:
            return self.ids
        return [column.text(value) for value in column.values[clusters.starts]]

    @cached_property
    def trait_is_fixed(self) -> bool:
        """Whether every unit has a single value of the trait."""
        return not self.units.varies(self.trait.values).any()

    @property
    def per_unit_terms(self) -> Floats:
        """The columns of X that never vary within a unit."""
        return self.units.constant(self.fixed.matrix)

    @cached_property
    def responses(self) -> Floats:
        """The trait as numbers: one column, or one indicator for each of three or more groups."""
        return self.family.responses(self.trait)

    @cached_property
    def random_effects(self) -> Floats:
        """Z: no column without clusters; else an intercept, and perhaps standardized time."""
        ones = np.ones((len(self.ids), 1 if self.clustered else 0))
        if self.question.random_slope and self.variables.time is not None:
            return np.column_stack([ones, standardize(self.variables.time.spaced)])
        return ones

    @cached_property
    def units_per_group(self) -> dict[str, int]:
        """How many units have a sample in each group; empty unless the trait is groups."""
        labels = self.trait.labels or ()
        present = self.units.sum(indicators(self.trait.values, len(labels))) > 0
        return dict(zip(labels, present.sum(axis=0).tolist()))

    @cached_property
    def reference_code(self) -> int | None:
        """The code of the trait's reference group, if one was named."""
        trait, reference = self.trait, self.question.reference
        if reference is None:
            return None
        if trait.labels is None:
            raise InputError(
                f"{option('reference')} names a group, but {trait.name!r} was read as numbers. If "
                f"they are groups, set {option('family')} to 'categorical'."
            )
        spellings = [clean_text(reference)]
        with suppress(ValueError):
            spellings.append(number_text(float(spellings[0])))
        for spelling in filter(trait.labels.__contains__, spellings):
            return trait.labels.index(spelling)
        raise InputError(
            f"Column {trait.name!r} has no group {spellings[0]!r} among the samples in use; it has "
            f"{examples(trait.labels, 20)}. Correct {option('reference')}."
        )

    @property
    def group_assignments(self) -> float:
        """In how many distinct ways whole units could have been dealt into these groups."""
        if self.trait.labels is None or not self.trait_is_fixed:
            return math.inf
        sizes = list(self.units_per_group.values())
        return assignments(sizes, ordered=not self.family.compares_many and len(sizes) > 2)

    def _with_codes_as_groups(self) -> "Design":
        variables, trait = self.variables, self.responses
        if variables.event is not None:
            trait = np.column_stack([trait, variables.event.values])
        trait = trait - trait.mean(axis=0)
        covariates = tuple(
            as_groups(column)
            if column.name != self.question.time
            and covariate_is_groups(column, trait, self.fixed.matrix, self.clusters)
            else column
            for column in variables.covariates
        )
        if all(new is old for new, old in zip(covariates, variables.covariates)):
            return self
        variables = replace(variables, covariates=covariates)
        fixed = _fixed_effects(variables, self.question, self.units)
        return replace(self, variables=variables, fixed=fixed)

    def _check_slope(self) -> None:
        time = self.variables.time
        if self.question.random_slope and time is not None:
            require_order(time, "A random slope")
            if not self.clusters.varies(time.values).any():
                raise UntestableError(
                    f"No cluster was sampled at two values of {time.name!r}, so there is no "
                    f"slope to fit. Turn {option('random_slope')} off."
                )

    def explained_error(self) -> UntestableError:
        singletons = [label for label, count in self.units_per_group.items() if count == 1]
        if singletons and self.trait_is_fixed:
            return UntestableError(
                f"Only one {self.cluster_name or self.unit_noun!r} has {self.trait.name} = "
                f"{examples(singletons)}, so that group cannot be compared with the others."
            )
        sources = examples(self.question.effect.adjusted_for(self), 12)
        coded = [column.name for column in self.variables.covariates if column.may_be_codes]
        reading = f" The numbers in {examples(coded)} were read as groups." if coded else ""
        if not self.subject:  # a pilot without a trait
            return UntestableError(f"What is adjusted for ({sources}) leaves no variation.")
        return UntestableError(
            f"{self.subject!r} is wholly explained by what the test adjusts for ({sources}), "
            f"so its own association cannot be told apart from theirs.{reading}"
        )


def assignments(sizes: Sequence[int], ordered: bool = False) -> float:
    """Swapping two groups of one size changes nothing, unless they have an order."""
    alike = [] if ordered else Counter(sizes).values()
    log_ways = math.lgamma(sum(sizes) + 1) - sum(math.lgamma(n + 1) for n in (*sizes, *alike))
    return round(math.exp(log_ways)) if log_ways < 27 else math.inf


def _informative(variables: Variables, question: Question) -> Variables:
    """Leave out the rows that can say nothing about this question."""
    trait, event = variables.trait, variables.event
    if event is not None and event.values.any() and question.method.model.drops_early_censored:
        first_event = trait.values[event.values == 1].min()
        variables = variables.without(trait.values < first_event, "censored before the first event")
    return question.effect.informative(variables)


def _arrange(variables: Variables, question: Question) -> tuple[Variables, Clusters, Clusters]:
    """The rows in order, the clusters and the units."""
    rows = np.array(sorted(range(len(variables.ids)), key=variables.ids.__getitem__), dtype=int)
    units = clusters = Clusters.singletons(len(rows))
    if variables.cluster is not None:
        time = None if variables.time is None else variables.time.values[rows]
        order, units = Clusters.arrange(variables.cluster.values[rows], time)
        rows, clusters = rows[order], units
    if variables.individual is not None and question.effect.follows_individuals(variables):
        order, clusters = Clusters.arrange(variables.individual.values[rows], None)
        rows = rows[order]
    if units.count < FEWEST_CLUSTERS:
        raise _too_few(variables.take(rows), units)
    return variables.take(rows), clusters, units


def _too_few(variables: Variables, units: Clusters) -> UntestableError:
    cluster, nesting, route = variables.cluster, variables.nesting, ""
    noun = f"{cluster.name!r} cluster" if cluster else variables.row_noun
    reasons = Counter(f"{e.kind}s: {e.explanation}" for e in variables.exclusions)
    lost = "".join(f" Left out {count:,} {reason}." for reason, count in reasons.items())
    if nesting is None and units.count and units.varies(variables.trait.values).any():
        route = (
            f" As {variables.trait.name!r} varies within them, the individuals in each can be "
            f"compared: name the animal, the plot or the sample ID in {option('individual')}. If "
            f"the samples form a series in time or space, give their position as {option('time')}."
        )
    elif nesting is not None and not nesting.by_individual:
        route = (
            f" With {nesting.individual!r} as the only grouping, a test would assume that sharing "
            f"a {nesting.cluster!r} makes no difference."
        )
    return UntestableError(
        f"There are too few to test: {counted(units.count, noun)}, and at least "
        f"{FEWEST_CLUSTERS} are needed.{lost}{route}"
    )


def _fixed_effects(variables: Variables, question: Question, units: Clusters) -> FixedEffects:
    time = variables.time if question.adjusts_for_time else None
    for column in [*variables.covariates, *([time] if time else [])]:
        if len(column.labels or ()) > MOST_LEVELS:
            raise InputError(
                f"Column {column.name!r} holds {len(column.distinct):,} different labels "
                f"({examples(column.labels or (), 3)}); at most {MOST_LEVELS} can be adjusted for."
            )
    terms, ones = [*map(covariate_term, variables.covariates)], np.ones(len(variables.ids))
    stratum = variables.stratum
    if time is None and stratum is None:
        return FixedEffects.build(terms, len(ones))
    tested = question.effect.build_trait_matrix(variables)
    crosses_time = variables.nesting is not None and variables.nesting.crosses_time
    if stratum is not None:
        terms.append(stratum_term(stratum, variables.time if crosses_time else None, tested))
    if time is not None:
        if len(question.effect.tested(variables)) == 1 and variables.event is None:
            check_not_determined_by_time(variables.trait, time, units)
        covariates = np.column_stack([ones, *(term.matrix for term in terms)])
        terms.insert(0, select_time_term(time, tested, covariates, units))
        is_series = time.ordered and not crosses_time and units.count == units.samples
        if stratum is not None and is_series:
            model = np.column_stack([covariates, terms[0].matrix])
            terms += filter(None, [build_lag_term(tested, model, stratum, time)])
    return FixedEffects.build(terms, len(ones))
