"""Whether groups of clusters change differently over time: trait x time, within clusters."""

from dataclasses import replace

import numpy as np

from ...clusters import Clusters
from ...data.columns import Column
from ...errors import InputError, UntestableError
from ..contrasts import Contrast, Paths
from ..design import Design
from ..points import Points
from ..question import Question
from ..time_basis import as_periods
from ..variables import Variables
from ..views import View, in_ranges
from .effect import Effect
from .term import ModelTerm, Product


class Trajectory(ModelTerm):
    name = "trajectory"
    claim = "the microbiome's path over {time} differs by {trait}"
    procedure = "The interaction of the trait with {time} was tested within each {cluster}"
    caption = (
        "Pale points are samples. Lines follow each group's mean through {time}, from the open "
        "symbol to the outlined one."
    )
    variation = "within clusters"
    draws_time = True

    def check_question(self, question: Question) -> None:
        Effect.check_question(self, question)
        if question.time in (None, question.trait):
            raise InputError("A trajectory needs a time column, and another column as the trait.")

    def subject(self, question: Question) -> str:
        return question.trait

    def predictor(self, question: Question) -> str:
        return f"the interaction of {question.trait} with {question.time}"

    def claim_of(self, design: Design) -> str:
        return design.in_words(self.claim)

    def others(self, variables: Variables) -> Product:
        return (_time(variables).name,)

    def informative(self, variables: Variables) -> Variables:
        return self._where_it_changes(variables, _time(variables), "'between'")

    def contrast(self, design: Design) -> Contrast:
        clusters, time = design.clusters, _time(design.variables)
        if len(changing := np.flatnonzero(clusters.varies(design.trait.values))):
            raise UntestableError(
                f"A trajectory compares groups of clusters, but {design.trait.name!r} changes "
                f"within {len(changing):,} of them, such as "
                f"{design.names_of(clusters)[changing[0]]!r}. Try the effect 'within' or, for a "
                f"crossover, factorial-test with the term '{design.trait.name}*{time.name}'."
            )
        contrast = super().contrast(design)
        paths = Paths.from_time(time, design.family.tested(design.trait, []).shape[1])
        directions = _path_directions(design, paths)
        return replace(contrast, centred_on=clusters, paths=paths, directions=directions)

    def points(self, design: Design) -> Points:
        clusters, periods = design.clusters, as_periods(_time(design.variables)).values
        return Points(design.ids, in_ranges(design.trait, 2), clusters, periods=periods)

    def view(self, design: Design) -> View:
        return self._view(design, design.column_of(design.clusters), None)

    def _centred_on(self, design: Design) -> Clusters:
        return design.clusters


def _time(variables: Variables) -> Column:
    assert variables.time is not None
    return variables.time


def _path_directions(design: Design, paths: Paths) -> list[tuple[str, str]]:
    sides = design.family.ends(design.trait)
    rises, falls = "rises more or falls less", "falls more or rises less"
    spans = paths.format_steps(_time(design.variables).name)
    if design.family.compares_many:
        return [(f"{falls} {end}, {at}", f"{rises} {end}, {at}") for end in sides for at in spans]
    return [(f"{rises} {sides[0]}, {at}", f"{rises} {sides[1]}, {at}") for at in spans]


EFFECT = Trajectory()
