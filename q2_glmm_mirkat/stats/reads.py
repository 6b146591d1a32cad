"""Making a raw table ready: its counts recovered, matched to its tree, and rarefied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from ..options import SCALES, Default
from .arrays import Ints, with_values
from .data.contents import Contents, recovered_counts
from .data.detection import (
    convert_to_counts,
    estimate_detection_limits,
    estimate_min_count,
    has_uneven_limits,
    is_rescaled,
    trim_rare_proportions,
)
from .data.expectations import expected_logs
from .data.metadata import Exclusion
from .data.rarefaction import Rarefaction, choose_depth, rescale_min_count
from .data.table import Table
from .data.trees import Tree
from .distances.branches import Phylogeny, match_tree
from .distances.catalogue import Distance
from .distances.profiles import Profiles
from .distances.samples import distances_between
from .distances.symmetric import Matrix
from .errors import InputError, examples, option
from .notes import Note, note

_UNEVEN = 2  # the ratio of depths from which presence metrics are noticeably biased
_MAX_MIN_COUNT_FRACTION = 0.02  # of the depth; a larger minimum would leave too few features
# Distances of abundance have no simple expectation, so they average as many draws as about half a
# second allows. Work is in samples x counts; with a tree, each count meets several branches.
_MOST_DRAWS, _WORK_FOR_DRAWS, _TREE_COST = 12, 1e9, 4


@dataclass(frozen=True)
class Reads:
    """A table on its way through `of`, `matched` and `rarefied`, in that order."""

    table: Table  # with all its reads, unless it is rarefied once
    asked_depth: int | None  # None to choose one; 0 to use the table as given
    recovered: bool = False  # the counts were worked out from proportions
    phylogeny: Phylogeny | None = None
    depth: int | None = None
    seed: int = Default.SEED
    exclusions: tuple[Exclusion, ...] = ()
    is_single_draw: bool = False  # the method rarefies once, and corrects nothing else
    rarefaction: Rarefaction | None = None  # unless the table is used as it is
    # By sample, before rarefying.
    read_counts: pd.Series = field(default_factory=partial(pd.Series, dtype=float))
    detection_limits: pd.Series | None = None  # by sample, if `table` holds estimated counts

    @classmethod
    def of(cls, table: Table, sampling_depth: int | None) -> "Reads":
        """Proportions become the counts that they came from, if they are to be rarefied."""
        wanted = table.contents is Contents.PROPORTIONS and sampling_depth != 0
        counts = recovered_counts(table.values) if wanted and table.values.nnz else None
        if counts is None:
            return cls(table, sampling_depth)
        return cls(replace(table, values=counts, contents=Contents.COUNTS), sampling_depth, True)

    def matched(self, tree: Tree | None, ignore_missing_features: bool) -> "Reads":
        table, phylogeny, absent = match_tree(self.table, tree, ignore_missing_features)
        return replace(self, table=table, phylogeny=phylogeny, exclusions=self.exclusions + absent)

    def rarefied(self, seed: int, once: bool = False) -> "Reads":
        """Without the shallow samples. The others keep all their reads, unless drawn `once`."""
        is_depth_hidden = self.depth_unknown
        if self.table.contents is Contents.COUNTS and self.asked_depth != 0 and not once:
            is_depth_hidden = is_rescaled(self.table)
        requested = (self.asked_depth or 0) if is_depth_hidden else self.asked_depth
        chosen = choose_depth(self.table, requested)
        table, depth = chosen.table, chosen.depth
        reads = replace(
            self,
            table=table,
            depth=depth,
            seed=seed,
            exclusions=self.exclusions + chosen.exclusions,
            read_counts=pd.Series(table.depths, table.samples),
            is_single_draw=once,
        )
        if is_depth_hidden and not once:
            return reads._subsample_to_detection_limit()
        if depth and table.depths.max() > depth:
            reads = replace(reads, rarefaction=Rarefaction.from_depth(table, depth))
        return next(reads.draws()) if once else reads

    def build_depth_proxies(self) -> pd.DataFrame | None:
        """Return measures of each sample's depth; None if rarefying has removed its effect."""
        if not self.depth or self.is_single_draw:
            return None
        table = self.table
        if self._has_uneven_limits:
            inverses = with_values(table.values, 1 / table.values.data)
            mean_inverses = np.ravel(inverses.sum(axis=1)) / table.values.getnnz(1)
            columns = [np.log(estimate_detection_limits(table)), mean_inverses]
        elif self._required_min_count > 1:
            columns = [np.log(table.depths), 1 / table.depths]
        else:
            return None
        return pd.DataFrame(np.column_stack(columns), table.samples)

    def apply_detection_limit(self) -> "Reads":
        """Return these rarefied reads with the smallest counts censored alike in every sample."""
        if self._has_uneven_limits:
            return self._subsample_to_detection_limit()
        assert self.depth is not None
        rarefaction = Rarefaction.from_depth(self.table, self.depth, self._required_min_count)
        return replace(self, rarefaction=rarefaction)

    @cached_property
    def _has_uneven_limits(self) -> bool:
        return has_uneven_limits(self.table)

    @cached_property
    def _required_min_count(self) -> int:
        if self.rarefaction is None or self.depth is None:
            return 1
        fraction = self.depth / self.table.depths.min()
        min_count = rescale_min_count(estimate_min_count(self.table.values), fraction)
        return min(min_count, max(1, int(_MAX_MIN_COUNT_FRACTION * self.depth)))

    def _subsample_to_detection_limit(self) -> "Reads":
        """Return estimated counts, rarefied so that all samples have one detection limit."""
        table, max_depth, threshold = convert_to_counts(self.table)
        depth = int(min(max_depth, self.depth or np.inf))
        min_count = int(np.ceil(threshold * depth - 1e-9))
        return replace(
            self,
            table=table,
            depth=None,
            rarefaction=Rarefaction.from_depth(table, depth, min_count),
            detection_limits=pd.Series(estimate_detection_limits(self.table), table.samples),
        )

    def draws(self) -> Iterator["Reads"]:
        """Endless rarefactions; or, with no reads to spare, only this."""
        if self.rarefaction is None:
            yield self
            return
        for table in self.rarefaction.generate_subsamples(self.table, self.seed):
            yield replace(self, table=table.select(table.samples), rarefaction=None)

    def draws_needed(self, affordable: float, most: int) -> int:
        """Fewer than the most if rarefying takes under a quarter of the reads."""
        rarefaction = self.rarefaction
        taken = 0 if rarefaction is None else 1 - np.mean(rarefaction.sizes / rarefaction.totals)
        return int(max(1, min(affordable, most, np.ceil(4 * taken * most))))

    @property
    def min_count(self) -> int:
        return 1 if self.rarefaction is None else self.rarefaction.min_count

    @property
    def depth_unknown(self) -> bool:
        """Whether the table holds proportions that have not been converted to counts."""
        return self.table.contents is Contents.PROPORTIONS and self.asked_depth is None

    @property
    def scales(self) -> tuple[str, ...]:
        """Those on which a feature may be measured; the last is the best for testing it."""
        if self.table.contents is Contents.PRESENCE:
            return ("presence",)
        return ("proportion",) if self.depth_unknown else SCALES

    def usable(self, wanted: list[Distance], required: bool = False) -> list[Distance]:
        """Those that this table allows. If they are `required`, any other is an error."""
        usable = wanted
        if self.table.contents is Contents.PRESENCE:
            usable = [one for one in wanted if one.of_presence]
        elif self.table.contents is not Contents.COUNTS:
            usable = [one for one in wanted if not one.needs_counts]
            usable = [one for one in usable if not (one.needs_depth and self.depth_unknown)]
        if required and (refused := [one.name for one in wanted if one not in usable]):
            raise InputError(
                f"The table holds {self.table.contents.value}, and {examples(refused)} would need "
                f"the counts behind them. Give those, or choose other {option('metrics')}."
            )
        return usable

    def profiles(self, samples: Sequence[str]) -> Profiles:
        table = self.table.select(samples)
        if self.depth_unknown:
            return Profiles((trim_rare_proportions(table),))
        if (rarefaction := self.select_rarefaction(samples)) is None:
            return Profiles.of(table)
        work = len(samples) * table.values.nnz * (1 if self.phylogeny is None else _TREE_COST)
        count = self.draws_needed(_WORK_FOR_DRAWS / work, _MOST_DRAWS)
        draws = islice(rarefaction.generate_subsamples(table, self.seed), count)
        return Profiles(tuple(drawn.proportions() for drawn in draws), table.values, rarefaction)

    def logs(self, samples: Sequence[str]) -> sparse.csr_matrix | None:
        """Return the expectation of `compute_censored_logs`; None if there are no counts."""
        if self.table.contents is not Contents.COUNTS:
            return None
        return self._logs[self._get_rows(samples)]

    @cached_property
    def _logs(self) -> sparse.csr_matrix:
        if self.rarefaction is not None:
            return expected_logs(self.table.values, self.rarefaction)[0]
        return (2 * self.table.values).log1p()

    def _get_rows(self, samples: Sequence[str]) -> Ints:
        return pd.Index(self.table.samples).get_indexer(samples)

    def select_rarefaction(self, samples: Sequence[str]) -> Rarefaction | None:
        """Return the rarefaction of `samples`, in their order."""
        return self.rarefaction and self.rarefaction.take(self._get_rows(samples))

    def distances(self, profiles: Profiles, wanted: list[Distance]) -> dict[str, Matrix]:
        return distances_between(profiles, self.phylogeny, wanted)

    @property
    def notes(self) -> tuple[Note, ...]:
        count = self.table.parent_clade_count
        return (note("stacked_ranks", count=count),) * (count > 0) + self._depth_notes

    @property
    def _depth_notes(self) -> tuple[Note, ...]:
        depths, contents = self.table.depths[self.table.depths > 0], self.table.contents
        if self.detection_limits is not None:
            return (note("depth_unknown", threshold=self.detection_threshold),)
        if self.depth_unknown:
            return (note("abundance_only"),)
        notes: tuple[Note, ...] = (note("recovered"),) if self.recovered else ()
        if self.min_count > 1:
            notes += (note("min_count", min_count=self.min_count),)
        if contents is not Contents.COUNTS:
            return (note("presence" if contents is Contents.PRESENCE else "not_rarefied"),)
        if self.depth or depths.max() < _UNEVEN * depths.min():
            return notes
        return (note("uneven_depth", least=float(depths.min()), most=float(depths.max())),)

    @property
    def detection_threshold(self) -> float:
        """The proportion that `min_count` is of a typical rarefied sample."""
        assert self.rarefaction is not None
        return self.min_count / float(np.median(self.rarefaction.sizes))
