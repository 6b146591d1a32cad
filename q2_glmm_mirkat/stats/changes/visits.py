"""Each individual's samples in time order, ready for measuring change."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from ...options import REPLICATE_HANDLING
from ..arrays import Flags, Floats, Ints
from ..clusters import Clusters
from ..data.cells import clean_text
from ..data.columns import Column
from ..data.metadata import Exclusion, SampleRows, complete_rows, excluded
from ..data.reading import read_labels, read_time
from ..data.table import Table
from ..errors import InputError, UntestableError, counted, examples, option, require_choice


@dataclass(frozen=True)
class Visits:
    """Samples grouped by individual, in time order."""

    samples: list[str]
    individual: Column
    time: Column
    groups: Clusters
    exclusions: tuple[Exclusion, ...]

    @classmethod
    def read(
        cls, rows: SampleRows, individual: str, time: str, time_order: Sequence[object]
    ) -> "Visits":
        if individual == time:
            raise InputError(f"{time!r} cannot be both the individual and the time column.")
        owner, when = read_labels(rows[individual]).as_labels(), read_time(rows[time], time_order)
        complete, exclusions = complete_rows(rows.ids, [owner, when])
        kept = np.flatnonzero(complete)
        order = kept[np.lexsort((when.values[kept], owner.values[kept]))]
        everyone = cls(rows.ids, owner, when, Clusters(np.array([len(rows.ids)])), rows.exclusions)
        return everyone._take(order, exclusions)

    @property
    def individuals(self) -> list[str]:
        return list(self.individual.labels or ())

    @property
    def gaps(self) -> list[Floats]:
        return [np.diff(times) for times in self.groups.split(self.time.spaced)]

    def _take(self, rows: Ints, exclusions: tuple[Exclusion, ...] = ()) -> "Visits":
        individual = self.individual.take(rows)
        groups = Clusters(np.bincount(individual.values.astype(np.int64)))
        time = self.time.rows(rows)  # a state keeps its code
        samples = [self.samples[row] for row in rows]
        return Visits(samples, individual, time, groups, self.exclusions + exclusions)

    def keep(self, rows: Flags, exclusions: tuple[Exclusion, ...] = ()) -> "Visits":
        return self._take(np.flatnonzero(rows), exclusions)

    def noting(self, exclusions: tuple[Exclusion, ...]) -> "Visits":
        """Record the exclusions, and drop the samples and individuals that they name."""
        gone = {(exclusion.kind, exclusion.id) for exclusion in exclusions}
        stays = np.array([("individual", name) not in gone for name in self.individuals], bool)
        rows = np.array([("sample", name) not in gone for name in self.samples], bool)
        return self.keep(rows & self.groups.repeat(stays), exclusions)

    def state(self, wanted: object) -> float:
        """The time that the user means by this text or number."""
        text = clean_text(wanted)
        if self.time.labels is not None:
            value = self.time.labels.index(text) if text in self.time.labels else np.nan
        else:
            parsed = read_time(pd.Series([text], name=self.time.name))
            value = parsed.values[0] if parsed.labels is None else np.nan
        if value not in self.time.values:
            states = examples(map(self.time.text, self.time.distinct), 10)
            raise InputError(f"Column {self.time.name!r} has no state {text!r}; it has {states}.")
        return float(value)

    def pair(self, first: float, second: float) -> "Visits":
        """The samples at two states, each individual's in that order."""
        rows = np.flatnonzero(np.isin(self.time.values, [first, second]))
        later = self.time.values[rows] == second
        return self._take(rows[np.lexsort((later, self.individual.values[rows]))])

    def with_enough(self, samples: int, everyone: list[str], what: str) -> "Visits":
        """Leave out those of `everyone` who have fewer samples than this."""
        enough = set(compress(self.individuals, self.groups.sizes >= samples))
        listed = {exclusion.id for exclusion in self.exclusions if exclusion.kind == "individual"}
        short = [name for name in everyone if name not in enough and name not in listed]
        return self.noting(excluded(short, what, "individual"))

    def require_two(self) -> None:
        if self.groups.count < 2:
            raise UntestableError(
                f"{counted(self.groups.count, 'individual')} in {self.individual.name!r} "
                "has the samples needed to measure change; at least two must."
            )


def resolve_replicates(
    visits: Visits, table: Table, handling: str, seed: int
) -> tuple[Visits, Table]:
    """One sample for each individual at each time."""
    require_choice("replicate_handling", handling, REPLICATE_HANDLING)
    table = table.select(visits.samples)
    keys = np.column_stack([visits.individual.values, visits.time.values])
    starts = np.count_nonzero(np.diff(keys, axis=0, prepend=-np.inf), axis=1) > 0
    occasions = Clusters(np.diff([*np.flatnonzero(starts), len(starts)]).astype(np.int64))
    repeated = occasions.repeat(occasions.sizes > 1)
    if not repeated.any():
        return visits, table
    if handling == "error":
        row = int(repeated.argmax())
        raise InputError(
            f"Individual {visits.individual.text(keys[row, 0])!r} has more than one sample at "
            f"{visits.time.name} {visits.time.text(keys[row, 1])}. Samples that share an "
            f"individual and a time: {examples(compress(visits.samples, repeated), 8)}. "
            f"Set {option('replicate_handling')} to 'pool', 'drop' or 'random'. If they are from "
            "different body sites or periods, select one; factorial-test compares them."
        )
    if handling == "pool":
        visits = visits.keep(starts)
        return visits, table.pooled(occasions, visits.samples)
    keep = ~repeated
    if handling == "random":
        # Draws are dealt by first sample ID, so individuals' names do not affect the choice.
        order = np.argsort([visits.samples[row] for row in occasions.starts])
        chosen = np.random.default_rng(seed).integers(occasions.sizes[order])
        keep[occasions.starts[order] + chosen] = True
    visits = visits.noting(excluded(compress(visits.samples, ~keep), "replicate", requested=True))
    return visits, table.select(visits.samples)


def schedule_covariates(visits: Visits) -> list[Column]:
    """What to adjust for, since measured volatility depends on how often someone was sampled."""
    gaps = visits.gaps
    rate = np.array([np.mean(1 / gap) for gap in gaps])
    log_gap = np.array([np.mean(np.log(gap)) for gap in gaps])
    summaries = {
        "number of samples": visits.groups.sizes.astype(float),
        "mean of 1/gap": rate,
        "log of the mean of 1/gap": np.log(rate),
        "mean log gap": log_gap,
    }
    # Gaps such as 0.3 - 0.2 and 0.2 - 0.1 differ by rounding alone.
    return [
        Column(name, values, computed=True, part_of="the sampling schedule")
        for name, values in summaries.items()
        if np.ptp(values) > 1e-9 * (rate.max() if values is rate else 1)
    ]
