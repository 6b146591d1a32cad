"""Averaging over many rarefactions, for measures of change that have no simple expectation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TypeVar

from ..arrays import spans
from ..compute import parallel_map, thread_count
from ..data.matrices import Distances
from ..distances.samples import root_mean_squares
from ..distances.symmetric import labelled
from ..reads import Reads
from .sampling import ChangeStudy

Result = TypeVar("Result")

# As many draws as a few seconds allow. Work is in counts, and in pairs of individuals' features.
_MOST_DRAWS, _WORK_FOR_DRAWS = 32, 1e10
_COUNT_COST, _TREE_COST = 500, 4


@dataclass(frozen=True)
class Rarefactions:
    changes: ChangeStudy
    reads: Reads
    count: int

    @classmethod
    def of(cls, changes: ChangeStudy, reads: Reads) -> "Rarefactions":
        compared = changes.visits.groups.count**2 * len(changes.table.features)
        work = _COUNT_COST * changes.table.values.nnz + compared * max(1, len(changes.pairs))
        work *= 1 if changes.phylogeny is None else _TREE_COST
        return cls(changes, reads, reads.draws_needed(_WORK_FOR_DRAWS / work, _MOST_DRAWS))

    @cached_property
    def _drawn(self) -> list[Reads]:
        return list(islice(self.reads.draws(), self.count))

    def each(self, measure: Callable[[ChangeStudy, Reads, int], Result]) -> Iterator[Result]:
        def one(draw: int) -> Result:
            table = drawn[draw].table.select(self.changes.visits.samples)
            return measure(replace(self.changes, table=table), drawn[draw], draw)

        drawn, work = self._drawn, _COUNT_COST * self.changes.table.values.nnz
        for some in spans(self.count, 4 * thread_count()):
            yield from parallel_map(one, range(self.count)[some], min(work, 1e9), "Rarefactions")

    def distances(self, measure: Callable[[ChangeStudy, Reads], Distances]) -> Distances:
        drawn = self.each(lambda changes, reads, _: measure(changes, reads))
        if self.count == 1:
            return next(drawn)
        matrices = ({name: one.redundant_form() for name, one in own.items()} for own in drawn)
        individuals = self.changes.visits.individuals
        return {
            name: labelled(data, individuals) for name, data in root_mean_squares(matrices).items()
        }
