"""The kinds of trait. Each owns its values, its null model and its words."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, indicators, residuals, standardize
from ..clusters import Clusters
from ..data.columns import MOST_GROUPS, Column, is_whole
from ..data.grades import in_rank_order, read_grades
from ..data.reading import read_variable
from ..errors import InputError, UntestableError, examples
from ..models.blocks import Covariance
from ..models.cox import fit_cox
from ..models.fit import Fit
from ..models.gaussian import fit_gaussian
from ..models.generalized import fit_generalized
from ..notes import Note, note
from .codes import as_groups, trait_is_groups
from .contrasts import Paths
from .question import Question
from .time_basis import as_periods, build_weighted_curve, has_visits
from .variables import Variables

if TYPE_CHECKING:
    from .design import Design


class Family(ABC):
    name: str
    model: str  # in "The null model was ..."
    coefficients: str  # in "Coefficients are ..."
    test = ("MiRKAT", "zhao2015")  # its name and source, for independent samples
    compares_many = False  # one score for each of three or more groups
    compares_two, has_groups = False, False
    has_intercept = True

    def __repr__(self) -> str:
        return self.name

    def read_cells(self, series: pd.Series) -> Column:
        return read_variable(series)

    @abstractmethod
    def read(self, variables: Variables) -> tuple["Family", Column]:
        """Check the trait's values; the family that suits them, and the trait as it reads it."""

    @abstractmethod
    def fit(self, design: "Design") -> list[Fit]:
        """The null model of each response."""

    def check(self, design: "Design") -> None:
        centred = design.responses - design.responses.mean(axis=0)
        if np.abs(residuals(centred, design.fixed.basis)).max() < 1e-7 * np.abs(centred).max():
            raise design.explained_error()

    def responses(self, trait: Column) -> Floats:
        return trait.values[:, None]

    def response_names(self, trait: Column) -> list[str]:
        return [trait.name]

    def tested(self, trait: Column, fits: list[Fit]) -> Floats:
        """The trait as centred numbers, for R^2 and for least squares."""
        return standardize(self.responses(trait)[:, 0])[:, None]

    def get_scores(self, trait: Column, fit: Fit, covariance: Covariance) -> Floats:
        """Return the columns of one fit's score, before the fixed effects are projected out."""
        return fit.score[:, None]

    def build_paths(self, trait: Column) -> Paths | None:
        """Return the periods between which features are compared, if `tested` is a curve."""
        return None

    def ends(self, trait: Column) -> list[str]:
        """Each group, or the two ends of the scale."""
        return [f"with low {trait.name}", f"with high {trait.name}"]

    def measure_name(self, trait: Column) -> str:
        """Of what is `tested`, if that is one number."""
        return self.response_names(trait)[0]

    def colour(self, trait: Column) -> Column:
        """The trait as figures show it."""
        return trait

    def scarcest(self, design: "Design") -> Note | None:
        """The kind of unit that limits power most, with its `count`, if some kind can."""
        return None

    def log_likelihood(self, design: "Design", fit: Fit) -> float:
        return fit.log_likelihood

    def as_measurement(self, design: "Design", fits: list[Fit]) -> "Design":
        """The design in a form that any effect or grouping can use."""
        return design


class Gaussian(Family):
    name, model, coefficients = "gaussian", "linear", "in the trait's units"

    def read(self, variables: Variables) -> tuple[Family, Column]:
        require_variation(variables)
        return self, _numbers(variables, self)

    def fit(self, design: "Design") -> list[Fit]:
        model = (design.fixed.basis, design.random_effects, design.clusters)
        return [fit_gaussian(design.responses[:, 0], *model, design.question.method.model.ceiling)]

    def log_likelihood(self, design: "Design", fit: Fit) -> float:
        return fit.log_likelihood - design.fixed.log_volume  # REML depends on the units of X


class TimeCurve(Gaussian):
    """Continuous time as the trait: the null model is that of the line, and curves are tested."""

    def tested(self, trait: Column, fits: list[Fit]) -> Floats:
        return build_weighted_curve(trait.values)

    def get_scores(self, trait: Column, fit: Fit, covariance: Covariance) -> Floats:
        return covariance.solve(self.tested(trait, [fit]))

    def build_paths(self, trait: Column) -> Paths:
        return Paths.from_time(trait)


class Rank(Gaussian):
    name, model, coefficients = "rank", "linear in the trait's ranks", "in ranks"

    def read_cells(self, series: pd.Series) -> Column:
        return read_grades(series)

    def read(self, variables: Variables) -> tuple[Family, Column]:
        require_variation(variables)
        return self, in_rank_order(variables.trait)

    def responses(self, trait: Column) -> Floats:
        return pd.Series(trait.values).rank().to_numpy()[:, None]

    def response_names(self, trait: Column) -> list[str]:
        return [f"rank of {trait.name}"]

    def ends(self, trait: Column) -> list[str]:
        if trait.labels is None:
            return super().ends(trait)
        return [f"towards {trait.labels[0]}", f"towards {trait.labels[-1]}"]

    def colour(self, trait: Column) -> Column:
        if trait.labels is not None:
            return trait
        return Column(self.response_names(trait)[0], self.responses(trait)[:, 0])


class _Generalized(Family):
    binary, dispersed = False, False

    def fit(self, design: "Design") -> list[Fit]:
        model = (design.fixed.basis, design.random_effects, design.clusters)
        options = design.question.method.model
        return [
            fit_generalized(y, *model, options, binary=self.binary, dispersed=self.dispersed)
            for y in design.responses.T
        ]


class Poisson(_Generalized):
    name, model, coefficients = "poisson", "Poisson", "logarithms of the mean"

    def read(self, variables: Variables) -> tuple[Family, Column]:
        require_variation(variables)
        values = _numbers(variables, self).values
        _require(variables, self, (values >= 0) & (values == np.round(values)), "whole numbers")
        return self, variables.trait

    def scarcest(self, design: "Design") -> Note:
        count = int((design.units.sum(design.trait.values) > 0).sum())
        return note("few_above_zero", count=count, trait=design.trait.name)


class NegativeBinomial(Poisson):
    name, model, dispersed = "negative-binomial", "negative binomial", True


class Binomial(_Generalized):
    name, model, coefficients, binary = "binomial", "logistic", "log odds", True
    has_groups = True
    most_groups, limit, compares_two = 2, "two values", True

    def read(self, variables: Variables) -> tuple[Family, Column]:
        require_variation(variables)
        trait = variables.trait.as_labels()
        labels = trait.labels or ()
        if len(labels) > self.most_groups:
            raise InputError(
                f"A {self.name} trait has {self.limit}, but column {trait.name!r} has "
                f"{len(labels):,}: {examples(labels)}. Choose another family or column, or merge "
                "groups."
            )
        return BINOMIAL if len(labels) == 2 else self, trait

    def check(self, design: "Design") -> None:
        super().check(design)
        groups, rows = len(design.trait.distinct), len(design.ids)
        if groups > rows / 2:
            raise UntestableError(
                f"Column {design.trait.name!r} has {groups} groups among {rows} "
                f"{design.variables.row_noun}s, which is too few in each to compare."
            )

    def response_names(self, trait: Column) -> list[str]:
        labels = trait.labels or ()
        return [f"{trait.name} = {label}" for label in labels[0 if self.compares_many else 1 :]]

    def ends(self, trait: Column) -> list[str]:
        return [f"in {label}" for label in trait.labels or ()]

    def scarcest(self, design: "Design") -> Note:
        label, count = min(design.units_per_group.items(), key=lambda item: item[1])
        return note("few_in_group", count=count, trait=design.trait.name, label=label)


class Categorical(Binomial):
    name, model, compares_many = "categorical", "logistic (one for each group)", True
    most_groups, limit, compares_two = MOST_GROUPS, f"at most {MOST_GROUPS} groups", False

    def responses(self, trait: Column) -> Floats:
        return indicators(trait.values, len(trait.distinct))

    def tested(self, trait: Column, fits: list[Fit]) -> Floats:
        groups = self.responses(trait)
        return groups - groups.mean(axis=0)


class Survival(Family):
    name, model, coefficients = "survival", "Cox proportional hazards", "log hazard ratios"
    test, has_intercept = ("MiRKAT-S", "plantinga2017"), False

    def read(self, variables: Variables) -> tuple[Family, Column]:
        _require(variables, self, _numbers(variables, self).values >= 0, "times")
        if not (event := _event(variables)).values.any():
            raise UntestableError(
                f"Column {event.name!r} records no event for any {variables.row_noun} in use "
                f"({examples(variables.ids, 3)}), so times to event cannot be compared."
            )
        return self, variables.trait

    def check(self, design: "Design") -> None:
        if design.clustered:
            raise UntestableError(
                f"A time to event needs independent samples, but some share a "
                f"{design.cluster_name!r}. Keep one sample for each, or use change-test."
            )

    def fit(self, design: "Design") -> list[Fit]:
        return [fit_cox(design.trait.values, _event(design.variables).values, design.fixed.basis)]

    def tested(self, trait: Column, fits: list[Fit]) -> Floats:
        return fits[0].score[:, None]

    def measure_name(self, trait: Column) -> str:
        return "risk (the martingale residual)"

    def ends(self, trait: Column) -> list[str]:
        return ["with later events", "with earlier events"]

    def scarcest(self, design: "Design") -> Note:
        return note("few_events", count=int(_event(design.variables).values.sum()))

    def as_measurement(self, design: "Design", fits: list[Fit]) -> "Design":
        residual = Column(design.trait.name, fits[0].score, computed=True)
        variables = replace(design.variables, trait=residual, event=None)
        return design.build(variables, replace(design.question, event=None, family=GAUSSIAN))


GAUSSIAN, BINOMIAL, CATEGORICAL, SURVIVAL = Gaussian(), Binomial(), Categorical(), Survival()
POISSON, NEGATIVE_BINOMIAL, TIME_CURVE = Poisson(), NegativeBinomial(), TimeCurve()
FAMILIES = {
    family.name: family
    for family in (GAUSSIAN, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, CATEGORICAL, Rank(), SURVIVAL)
}


def choose_family(variables: Variables, question: Question) -> tuple[Family, Column]:
    """The family, and the trait as it reads it."""
    if question.family is not None:
        return question.family.read(variables)
    trait, levels, method = variables.trait, variables.trait.distinct, question.method
    family: Family = GAUSSIAN
    if len(levels) <= 2 or trait.labels is not None:
        family = CATEGORICAL
    elif question.trait == question.time:
        if has_visits(trait):
            family, trait = CATEGORICAL, as_periods(trait)
        elif method.model.adjusts_for_time:
            family = TIME_CURVE
    elif method.model.reads_codes_as_groups and trait_is_groups(trait, _separate(variables)):
        family, trait = CATEGORICAL, as_groups(trait)
    elif is_whole(levels) and levels[0] == 0 and not (trait.dates or trait.durations):
        family = method.count_family
    return family.read(replace(variables, trait=trait))


def _separate(variables: Variables) -> int:
    """How many separate values the trait has: one for each cluster, if it is fixed in them."""
    if variables.cluster is not None:
        order, clusters = Clusters.arrange(variables.cluster.values, None)
        if not clusters.varies(variables.trait.values[order]).any():
            return clusters.count
    return len(variables.ids)


def _event(variables: Variables) -> Column:
    assert variables.event is not None
    return variables.event


def require_variation(variables: Variables) -> None:
    trait = variables.trait
    if len(trait.distinct) < 2:
        raise UntestableError(
            f"Column {trait.name!r} is {trait.text(trait.values[0])!r} for every "
            f"{variables.row_noun} in use, so there is nothing to test."
        )


def _numbers(variables: Variables, family: Family) -> Column:
    trait = variables.trait
    if trait.labels is not None:
        raise InputError(
            f"A {family.name} trait needs numbers, but column {trait.name!r} holds the labels "
            f"{examples(trait.labels)}. Make the column numeric, or choose another family: "
            "'rank' is for groups that have an order."
        )
    return trait


def _require(variables: Variables, family: Family, valid: Flags, needs: str) -> None:
    trait, invalid = variables.trait, np.flatnonzero(~valid)
    if len(invalid):
        raise InputError(
            f"A {family.name} trait needs {needs} of 0 or more, but column {trait.name!r} holds "
            f"{examples(map(trait.text, trait.values[invalid]))} "
            f"({variables.row_noun}s {examples((variables.ids[row] for row in invalid), 3)}). "
            "Correct them, or choose another family."
        )
