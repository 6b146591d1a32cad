"""The metadata columns that a question uses, for the samples that have them all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Flags, Ints
from ..clusters import Clusters
from ..data.columns import Column
from ..data.metadata import Exclusion, SampleRows, complete_rows, excluded
from ..data.reading import read_event, read_time, read_variable
from ..notes import Note
from .change import Change
from .nesting import Nesting
from .question import Question
from .time_basis import detect_visits

SAMPLE_COUNT = "n_samples"


@dataclass(frozen=True)
class Variables:
    ids: list[str]
    trait: Column
    covariates: tuple[Column, ...] = ()
    cluster: Column | None = None  # of the units
    individual: Column | None = None  # within the units
    stratum: Column | None = None  # around the units, if those are individuals
    nesting: Nesting | None = None  # once the units are chosen
    time: Column | None = None
    event: Column | None = None
    exclusions: tuple[Exclusion, ...] = ()
    row_noun: str = "sample"
    change: Change | None = None  # if that is what is tested
    notes: tuple[Note, ...] = ()  # cautions that arose while preparing the rows

    @classmethod
    def context(cls, rows: SampleRows, question: Question) -> "Variables":
        """Every row, complete or not, with a blank in place of the trait."""

        def optional(name: str | None, reader: Callable[..., Column]) -> Column | None:
            return None if name is None else reader(rows[name])

        def grouping(name: str | None) -> Column | None:
            return None if name is None else rows.grouping(name)

        def covariate(name: str) -> Column:
            if name == SAMPLE_COUNT and question.cluster is not None and name not in rows:
                return Column(name, np.zeros(len(rows.ids)), computed=True)  # see `counting`
            return read_variable(rows[name])

        covariates = tuple(map(covariate, question.covariates))
        cluster, individual = grouping(question.cluster), grouping(question.individual)
        time = optional(question.time, partial(read_time, order=question.time_order))
        if time is not None and question.method.model.adjusts_for_time:
            time = detect_visits(time, individual or cluster)
        return cls(
            ids=rows.ids,
            trait=Column("", np.zeros(len(rows.ids))),
            covariates=covariates,
            cluster=cluster,
            individual=individual,
            time=time,
            event=optional(question.event, read_event),
            exclusions=rows.exclusions,
            notes=rows.notes,
        )

    def with_trait(self, rows: SampleRows, question: Question) -> "Variables":
        if self.time is not None and question.trait == question.time:
            return replace(self, trait=self.time)
        return replace(self, trait=question.read_trait(rows[question.trait]))

    @property
    def columns(self) -> list[Column]:
        used = [self.trait, self.event, self.cluster, self.individual, self.time, *self.covariates]
        return [column for column in used if column is not None]

    def named(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def take(self, rows: Ints) -> "Variables":
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            trait=self.trait.take(rows),
            covariates=tuple(column.take(rows) for column in self.covariates),
            cluster=self.cluster and self.cluster.take(rows),
            individual=self.individual and self.individual.take(rows),
            stratum=self.stratum and self.stratum.take(rows),
            time=self.time and self.time.take(rows),
            event=self.event and self.event.take(rows),
        )

    def counting(self, clusters: Clusters) -> "Variables":
        """With the covariate n_samples filled in, now that the samples in use are known."""
        sizes = clusters.repeat(clusters.sizes * 1.0)

        def filled(column: Column) -> Column:
            blank = column.computed and column.name == SAMPLE_COUNT and not column.values.any()
            return replace(column, values=sizes) if blank else column

        return replace(self, covariates=tuple(map(filled, self.covariates)))

    def noting(self, exclusions: Iterable[Exclusion]) -> "Variables":
        """Record the exclusions, and drop the rows that they name."""
        exclusions = tuple(exclusions)
        gone = {exclusion.id for exclusion in exclusions if exclusion.kind == self.row_noun}
        kept = self
        if gone:
            kept = self.take(np.flatnonzero([name not in gone for name in self.ids]))
        return replace(kept, exclusions=self.exclusions + exclusions)

    def without(self, rows: Flags, reason: str) -> "Variables":
        return self.noting(
            excluded((self.ids[r] for r in np.flatnonzero(rows)), reason, self.row_noun)
        )

    def complete(self) -> "Variables":
        return self.noting(complete_rows(self.ids, self.columns, self.row_noun)[1])
