"""Samples in the forms that distances are computed from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Flags, Floats, with_values
from ..data.contents import Contents
from ..data.expectations import expected_logs, expected_presence
from ..data.rarefaction import Rarefaction
from ..data.table import Table


@dataclass(frozen=True)
class Profiles:
    """Each feature's share of its sample. For a clade the shares need not sum to 1."""

    draws: tuple[Table, ...]  # of the shares: one, unless they were rarefied
    counts: sparse.csr_matrix | None = None  # before any rarefying; None if there are none
    rarefaction: Rarefaction | None = None  # over which presence and logarithms are expectations

    @classmethod
    def of(cls, table: Table) -> "Profiles":
        """As given."""
        return cls(
            (table.proportions(),), table.values if table.contents is Contents.COUNTS else None
        )

    @property
    def shares(self) -> Table:
        return self.draws[0]

    def rows(self, rows: slice) -> "Profiles":
        shares = tuple(
            replace(d, values=d.values[rows], samples=d.samples[rows]) for d in self.draws
        )
        counts = None if self.counts is None else self.counts[rows]
        return Profiles(shares, counts, self.rarefaction and self.rarefaction.take(rows))

    def keep_features(self, keep: Flags) -> "Profiles":
        if keep.all():
            return self
        counts = None if self.counts is None else self.counts[:, np.flatnonzero(keep)]
        return replace(self, draws=tuple(d.keep_features(keep) for d in self.draws), counts=counts)

    def presence(self, merge: Callable[[Any], Any]) -> sparse.csr_matrix:
        """The chance that each sum of features that `merge` makes is found."""
        if self.rarefaction is None:
            sums = merge(self.shares.values)
            return with_values(sums, np.sign(sums.data))
        if self.rarefaction.min_count == 1:
            return expected_presence(merge(self.counts), self.rarefaction)
        # A sum is detected only if one of its features is, and those are nearly independent.
        chances = expected_presence(self.counts, self.rarefaction)
        hazards = merge(with_values(chances, -np.log1p(-chances.data.clip(max=1 - 1e-15))))
        return with_values(hazards, -np.expm1(-hazards.data))

    def logs(self) -> tuple[sparse.csr_matrix, Floats]:
        """log(count + 0.5) - log 0.5; and for each sample, the variance that expectations lack."""
        assert self.counts is not None
        if self.rarefaction is not None:
            return expected_logs(self.counts, self.rarefaction)
        return (2 * self.counts).log1p(), np.zeros(self.counts.shape[0])
