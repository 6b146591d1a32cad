"""What every effect provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from ...arrays import (
    Floats,
    crossed,
    independent_columns,
    indicators,
    residuals,
    row_codes,
    standardize,
)
from ...clusters import Clusters, is_function_of
from ...data.columns import Column
from ...errors import InputError, UntestableError
from ...models.blocks import Covariance
from ..contrasts import Contrast, Levels, Score
from ..design import Design
from ..points import Lines, Points
from ..question import Question
from ..time_basis import as_periods, build_weighted_curve, has_visits
from ..variables import Variables
from ..views import View, in_ranges, less_cluster_means


class Effect(ABC):
    """The texts are templates, which may use {trait}, {cluster}, {time} and {event}."""

    name: str
    claim: str  # in "There is evidence that ..."
    response = "the microbiome"  # in "Association of ... with"
    procedure = ""  # for the methods paragraph, if there is no null model to describe
    caption = ""  # of the ordination, if a point is not simply a row
    variation = ""  # in "R^2 is the share of the variation ..."
    fits_null_model = False  # otherwise least squares
    permutable = False  # otherwise only some methods can resample it
    takes_family = True  # so that users can say how the trait is read
    skewed = False  # its kernels rest on one number each
    of_features = True  # each feature can be tested in the same way
    of_centres = False  # it asks whether groups differ in their average community
    compares_clusters = False  # so that their sizes could confound it
    compares_samples = True  # and not only their clusters' means
    draws_time = False  # so that its figure needs the order of times

    def __repr__(self) -> str:
        return self.name

    def check_question(self, question: Question) -> None:
        if question.cluster is None:
            raise InputError(f"The {self.name!r} effect needs a cluster column.")
        if question.random_slope:
            raise InputError(f"The {self.name!r} effect fits no random slope; turn it off.")

    def check_design(self, design: Design) -> None:
        design.family.check(design)

    def subject(self, question: Question) -> str:
        return question.trait

    def predictor(self, question: Question) -> str:
        """What R^2 is the share of, in "... that ... explains"."""
        return f"the time to {question.event}" if question.event else self.subject(question)

    def claim_of(self, design: Design) -> str:
        event = design.question.event
        template = (
            self.claim if event is None else self.claim.replace("{trait}", "the time to {event}")
        )
        return design.in_words(template)

    def adjusted_for(self, design: Design) -> tuple[str, ...]:
        return design.fixed.sources

    def model(self, design: Design) -> Iterator[tuple[set[str], Floats]]:
        """Each term that is adjusted for: the columns it is made of, and its matrix."""
        yield set(), np.ones((len(design.ids), 1))
        yield from (({term.source}, term.matrix) for term in design.fixed.terms)

    def tested(self, variables: Variables) -> list[Column]:
        return [variables.trait]

    def build_trait_matrix(self, variables: Variables) -> Floats:
        """Return the product of the tested columns other than time, for selecting time's basis."""
        time_name = variables.time and variables.time.name
        names = [column.name for column in self.tested(variables) if column.name != time_name]
        ones = np.ones((len(variables.ids), 1))
        product = crossed(ones, *(factor_columns(variables, name) for name in names))
        if variables.event is None:
            return product
        return np.column_stack([product, standardize(variables.event.values)])

    def follows_individuals(self, variables: Variables) -> bool:
        """Whether, within clusters that are the units, it averages or centres by individual."""
        return True

    def informative(self, variables: Variables) -> Variables:
        """Without the rows that can say nothing about this effect."""
        return variables

    @abstractmethod
    def contrast(self, design: Design) -> Contrast: ...

    def deals(self, design: Design) -> bool:
        """Whether what is tested has one value per unit, which chance could have given to any."""
        return design.trait_is_fixed

    def levels(self, design: Design, contrast: Contrast) -> Levels:
        """Those values, if it has."""
        starts, constant = design.units.starts, design.per_unit_terms
        values = residuals(contrast.tested[starts], independent_columns(constant[starts])[0])
        return Levels(values, np.ones((len(design.ids), 1)), design.trait.labels is not None)

    def rarest(self, design: Design) -> float:
        """How many units have the rarest kind of a trait that is fixed in each."""
        scarcest = design.family.scarcest(design) if design.trait_is_fixed else None
        return np.inf if scarcest is None else scarcest.values["count"]

    def points(self, design: Design) -> Points:
        variables = design.variables
        owner, time = variables.individual or variables.cluster, variables.time
        lines = None if owner is None else Lines.of(owner, time if time and time.ordered else None)
        return Points(design.ids, design.family.colour(design.trait), design.clusters, lines=lines)

    def view(self, design: Design) -> View:
        """Clusters are taken out of a trait that lies within them, and averaged for a fixed one."""
        variables, factors = design.variables, self.tested(design.variables)
        groupings = [*filter(None, [variables.individual, variables.cluster])]
        within = (c for c in groupings if any(lies_within(f, c, variables) for f in factors))
        fixed = (
            c
            for c in groupings[::-1]
            if all(is_function_of(f.values, row_codes(c.values)) for f in factors)
        )
        centred_on = next(within, None)
        averaged_over = None if centred_on else next(fixed, None)
        if averaged_over and len(averaged_over.distinct) == len(design.ids):
            averaged_over = None
        return self._view(design, centred_on, averaged_over)

    def _view(
        self, design: Design, centred_on: Column | None, averaged_over: Column | None
    ) -> View:
        own = {column.name for column in self.tested(design.variables)}
        removed = {
            ":".join(sorted(names)): m for names, m in self.model(design) if not names <= own
        }
        colour = design.family.colour(design.trait)
        if colour.name == design.question.time:
            return View(colour, as_periods(colour), removed, None, centred_on, averaged_over)
        if centred_on is not None and colour.labels is None:
            colour = less_cluster_means(colour, centred_on)
        return View(colour, in_ranges(colour, 3), removed, None, centred_on, averaged_over)

    def size(self, design: Design) -> tuple[int, int]:
        """How many columns are adjusted for, and how many are tested."""
        return design.fixed.rank, design.responses.shape[1]

    def _least_squares(
        self,
        design: Design,
        tested: Floats,
        adjusted: Floats,
        units: Clusters,
        covariance: Covariance | None = None,
    ) -> Contrast:
        """The residuals of `tested` on `adjusted`; by default with V = I."""
        basis = independent_columns(adjusted)[0]
        rest = residuals(tested, basis)
        if np.abs(rest).max() < 1e-7:
            if np.abs(tested).max() >= 1e-7:
                raise design.explained_error()
            raise UntestableError(
                f"Every cluster has the same average of {design.trait.name!r}, so the "
                f"{self.name!r} effect cannot be seen. Try the effect 'within'."
            )
        covariance = covariance or Covariance.identity(units)
        scores = [Score(covariance.solve(rest), basis, covariance, covariance)]
        paths = design.family.build_paths(design.trait)
        return Contrast(scores, units, basis, tested, level_directions(design), paths=paths)

    def _where_it_changes(self, variables: Variables, column: Column, instead: str) -> Variables:
        """Only the clusters within which the column varies."""
        owner = variables.individual or variables.cluster
        if owner is None or not variables.ids:
            return variables
        order, clusters = Clusters.arrange(owner.values, None)
        varies = clusters.varies(column.values[order])
        if not varies.any():
            raise UntestableError(
                f"{column.name!r} never changes within a {owner.name!r}, so the "
                f"{self.name!r} effect cannot be seen. Try the effect {instead}."
            )
        reason = f"one value of {column.name} in its {owner.name}"
        return variables.take(order).without(clusters.repeat(~varies), reason)


def level_directions(design: Design) -> list[tuple[str, str]]:
    ends = design.family.ends(design.trait)
    if (paths := design.family.build_paths(design.trait)) is not None:
        return [
            (f"falls {step}", f"rises {step}") for step in paths.format_steps(design.trait.name)
        ]
    if design.family.compares_many:
        return [(f"lower {end}", f"higher {end}") for end in ends]
    return [(f"higher {ends[0]}", f"higher {ends[1]}")]


def lies_within(factor: Column, grouping: Column, variables: Variables) -> bool:
    """Whether most of its variance does. Unless it is time, it must vary in most groups too."""
    order, groups = Clusters.arrange(grouping.values, None)
    columns = factor_columns(variables, factor.name)[order]
    is_time = variables.time is not None and factor.name == variables.time.name
    usual = is_time or groups.varies(factor.values[order]).mean() >= 0.75
    return bool(usual and (groups.centre(columns) ** 2).sum() > (columns**2).sum() / 2)


def factor_columns(variables: Variables, name: str) -> Floats:
    """Centred: an indicator of each visit or of three or more groups, a curve, or one number."""
    column = variables.named(name)
    if variables.time is not None and name == variables.time.name:
        if not has_visits(column):
            return build_weighted_curve(column.values)
        column = as_periods(column)
    elif len(column.labels or ()) <= 2:
        return standardize(column.values)[:, None]
    levels = indicators(column.values, len(column.distinct))
    return levels - levels.mean(axis=0)
