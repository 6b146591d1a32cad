"""Which samples of which individuals a question about change compares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
from skbio import DistanceMatrix

from ...options import CHANGE_DESIGNS, Default
from ..data.columns import MOST_VISITS
from ..data.contents import Contents
from ..data.metadata import SampleRows
from ..data.order import require_order
from ..data.table import Table
from ..data.trees import Tree
from ..design.change import Aspect, Change
from ..design.question import Question
from ..distances.branches import Phylogeny, match_tree
from ..distances.catalogue import Measure
from ..distances.samples import require_room_for_squares
from ..distances.symmetric import labelled
from ..errors import InputError, counted, examples, option, require_choice
from ..keywords import listed, require_column_names
from ..notes import Note, note
from .dissimilarities import Dissimilarity, dissimilarities
from .transforms import Series
from .visits import Visits, resolve_replicates


@dataclass(frozen=True)
class Sampling:
    """Which samples to compare, and how. See `change_distance` for each field."""

    individual: str
    time: str
    time_order: Iterable[object] | None = None
    design: str = Default.DESIGN
    state_1: object = None
    state_2: object = None
    normalize: bool = False
    pseudocount: float | None = None
    replicate_handling: str = Default.REPLICATE_HANDLING
    seed: int = Default.SEED
    ignore_missing_samples: bool = False
    ignore_missing_features: bool = False

    def __post_init__(self) -> None:
        require_column_names(individual=self.individual, time=self.time)
        require_choice("design", self.design, CHANGE_DESIGNS)
        if (self.state_1 is None) != (self.state_2 is None):
            raise InputError(f"Give both {_state_options()}, or neither.")
        if self.state_1 is not None and self.design not in ("auto", "paired"):
            raise InputError(f"{_state_options()} are for a paired design, not {self.design!r}.")


@dataclass(frozen=True)
class ChangeStudy:
    """The samples of the individuals whose change can be measured."""

    sampling: Sampling
    visits: Visits
    table: Table
    phylogeny: Phylogeny | None
    pairs: list[tuple[float, float]]  # of states; empty for longitudinal change
    everyone: list[str]  # including those who were left out

    @classmethod
    def read(
        cls, table: Table, rows: SampleRows, tree: Tree | None, sampling: Sampling
    ) -> "ChangeStudy":
        visits = Visits.read(rows, sampling.individual, sampling.time, listed(sampling.time_order))
        everyone, pairs = visits.individuals, _pairs(visits, sampling)
        if pairs:
            visits = visits.keep(np.isin(visits.time.values, pairs))
        visits, table = resolve_replicates(
            visits, table, sampling.replicate_handling, sampling.seed
        )
        table, phylogeny, absent = match_tree(table, tree, sampling.ignore_missing_features)
        return cls(sampling, visits, table, phylogeny, pairs, everyone).using(
            replace(visits, exclusions=visits.exclusions + absent), table
        )

    @property
    def directed(self) -> bool:
        """Whether it is known which of two states comes first."""
        return self.visits.time.ordered or self.sampling.state_1 is not None

    def change(self, aspect: Aspect, question: Question) -> Change:
        time = self.visits.time
        return Change(
            aspect=aspect,
            trait=question.trait,
            event=question.event,
            time=time.name,
            pairs=tuple((time.text(first), time.text(second)) for first, second in self.pairs),
            consecutive=self.sampling.design == "consecutive-pairs",
            directed=self.directed,
            normalized=self.sampling.normalize,
        )

    @property
    def notes(self) -> Iterator[Note]:
        if self.sampling.replicate_handling == "pool":
            yield note("pooled")
        if self.table.contents is Contents.PRESENCE:
            yield note("no_amount")
        if self.visits.time.evenly_spaced and not self.pairs:
            yield note("evenly_spaced", column=self.visits.time.name)

    def using(self, visits: Visits, table: Table) -> "ChangeStudy":
        """The study on these samples, less any individual whom they leave with too few."""
        states = np.unique(self.pairs)
        lack = "fewer than two samples"
        if self.pairs:
            lack = f"not sampled at each of {', '.join(map(visits.time.text, states))}"
        visits = visits.with_enough(max(2, len(states)), self.everyone, lack)
        visits.require_two()
        return replace(self, visits=visits, table=table.select(visits.samples))

    def truncate(self, sample_count: int | None) -> "ChangeStudy":
        """Return the study with each individual's first `sample_count` samples; None keeps all."""
        if sample_count is None:
            return self
        groups = self.visits.groups
        positions = np.arange(groups.samples) - groups.repeat(groups.starts)
        return self.using(self.visits.keep(positions < sample_count), self.table)

    def require_complete(self) -> None:
        """For callers with no page on which to list what was left out."""
        for kind in ("sample", "individual"):
            lost = [one for one in self.visits.exclusions if one.kind == kind and not one.requested]
            if lost:
                raise InputError(
                    f"Change cannot be measured for {counted(len(lost), kind)} "
                    f"({lost[0].explanation}): {examples(exclusion.id for exclusion in lost)}. "
                    f"Set {option('drop_incomplete')} to leave them out."
                )

    def series(self) -> dict[str, Series]:
        """By the pair of states, in words, if there are several."""
        self.table.require_reads()
        chosen = {"": self.visits}
        if self.pairs:
            chosen = {
                label: self.visits.pair(*pair) for label, pair in zip(self._labels, self.pairs)
            }
        return {
            label: Series(
                self.table.select(visits.samples),
                visits.groups,
                None if self.pairs else visits.time.spaced,
                self.phylogeny,
                self.sampling.pseudocount,
            )
            for label, visits in chosen.items()
        }

    @property
    def _labels(self) -> list[str]:
        if len(self.pairs) < 2:
            return [""]
        link = " to " if self.directed else " and "
        return [link.join(map(self.visits.time.text, pair)) for pair in self.pairs]

    def distances(self, wanted: list[Dissimilarity]) -> dict[str, DistanceMatrix]:
        individuals = self.visits.individuals
        require_room_for_squares(len(individuals), len(wanted) * max(1, len(self.pairs)) + 8)
        return {
            one.name(states): labelled(matrix, individuals)
            for states, series in self.series().items()
            for one, matrix in dissimilarities(series, wanted, self.sampling.normalize).items()
        }

    def measures(self, wanted: list[Dissimilarity]) -> dict[str, Measure]:
        return {one.name(states): one.measure(states) for states in self._labels for one in wanted}


def _state_options() -> str:
    return f"{option('state_1')} and {option('state_2')}"


def _pairs(visits: Visits, sampling: Sampling) -> list[tuple[float, float]]:
    time, design = visits.time, sampling.design
    states = [float(state) for state in time.distinct]
    found = f"column {time.name!r} has {len(states):,}: {examples(map(time.text, states))}"
    if sampling.state_1 is not None:
        first, second = visits.state(sampling.state_1), visits.state(sampling.state_2)
        if first == second:
            raise InputError(f"{_state_options()} must differ.")
        return [(first, second)]
    if len(states) < 2:
        raise InputError(f"Change needs at least two times, but {found}.")
    if design == "longitudinal" or (design == "auto" and len(states) > 2):
        require_order(time, "Longitudinal change")
        return []
    if design == "paired" and len(states) > 2:
        raise InputError(f"Pairs need two states, but {found}. Choose {_state_options()}.")
    if len(states) > MOST_VISITS:
        raise InputError(
            f"Comparing every pair needs at most {MOST_VISITS} shared states, but {found}. "
            "Use the longitudinal design."
        )
    if design == "consecutive-pairs" and len(states) > 2:
        require_order(time, "Comparing consecutive states")
        return list(pairwise(states))
    return list(combinations(states, 2))
