"""From each individual's samples to one change per feature or branch (Plantinga et al. 2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, ends, spans
from ..clusters import Clusters
from ..compute import compiled, parallel_map
from ..data.table import Table
from ..distances.branches import Branches, Phylogeny
from ..memory import require_memory

Values = Callable[[slice], Floats]  # some consecutive samples' values, as a dense array


def centred_log_ratios(table: Table, pseudocount: float | None) -> tuple[sparse.csr_matrix, Floats]:
    """CLR values as a sparse matrix, and the number to subtract from each of its rows."""
    logs = _logs(*table.for_log_ratios(pseudocount))
    return logs, np.asarray(logs.mean(axis=1))


@dataclass(frozen=True)
class Series:
    """A table whose rows are each individual's samples in order; `times` is None for pairs."""

    table: Table
    groups: Clusters
    times: Floats | None
    phylogeny: Phylogeny | None = None
    pseudocount: float | None = None

    @cached_property
    def branches(self) -> Branches:
        assert self.phylogeny is not None
        return self.phylogeny.branches(self.table.features)

    def feature_changes(self, scale: str, normalize: bool) -> Floats:
        """Individuals x features."""
        width = len(self.table.features)
        if scale == "clr":
            logs, means = centred_log_ratios(self.table, self.pseudocount)
            return self._changes(lambda at: logs[at].toarray() - means[at], width, normalize)
        return self._changes(_plain(self._shares, scale), width, normalize)

    def branch_changes(self, scale: str) -> Floats:
        """Individuals x branches, always normalized."""
        values = self._branch_clr() if scale == "clr" else _plain(self._branch_shares, scale)
        return self._changes(values, len(self.branches.lengths), normalize=True)

    @cached_property
    def branch_masses(self) -> Floats:
        """Each individual's mean proportion below each branch."""
        weights = self.groups.repeat(1 / self.groups.sizes)
        means = sparse.csr_matrix((weights, np.arange(len(weights)), self.groups.bounds))
        return self.branches.totals(means @ self._shares).toarray()

    @cached_property
    def _shares(self) -> sparse.csr_matrix:
        return self.table.proportions().values

    @cached_property
    def _branch_shares(self) -> sparse.csr_matrix:
        return self.branches.totals(self._shares)

    def _branch_clr(self) -> Values:
        """The CLR value of a branch's features taken together, among all the other features."""
        counts, added = self.table.for_log_ratios(self.pseudocount)
        logs = _logs(counts, added)
        features = counts.shape[1]
        inside = self.branches.totals(sparse.csr_matrix(np.ones((1, features)))).toarray()[0]
        outside = features - inside
        all_logs = np.asarray(logs.sum(axis=1))

        def values(rows: slice) -> Floats:
            # In units of the pseudocount, as `_logs` is; the unit cancels.
            merged = self.branches.totals(counts[rows])
            floor = np.log(inside) if added else np.zeros(len(inside))
            if added:
                merged.data /= inside[merged.indices]
            merged = _logs(merged, added)
            merged.data *= outside[merged.indices]
            result = merged.toarray() + self.branches.totals(logs[rows]).toarray()
            result += outside * floor
            result -= all_logs[rows]
            return result / (1 + outside)

        return values

    def _changes(self, values: Values, width: int, normalize: bool) -> Floats:
        bounds = self.groups.bounds
        require_memory(40 * self.groups.count * width, "Holding the individuals' changes")
        changes = np.zeros((self.groups.count, width))
        if self.times is None:
            weights = np.full(self.groups.samples, 0.5)
        else:
            gaps = np.diff(self.times, prepend=np.nan)
            gaps[self.groups.starts] = np.nan
            weights = 1 / (gaps * self.groups.repeat(self.groups.sizes - 1))

        def fill(block: slice) -> None:
            rows = slice(bounds[block.start], bounds[block.stop])
            local = bounds[ends(block)] - rows.start
            signed = self.times is None
            _add_steps(values(rows), local, weights[rows], normalize, signed, changes[block])

        per_individual = max(1, width) * self.groups.samples // self.groups.count
        blocks = spans(self.groups.count, 2**18 // per_individual)
        parallel_map(fill, blocks, 20 * width * self.groups.samples, "Changes")
        return changes


def _logs(values: sparse.csr_matrix, added: float) -> sparse.csr_matrix:
    """log(value + added) up to a constant, chosen so that zeros stay zeros."""
    data = np.log1p(values.data / added) if added else np.log(values.data)
    return sparse.csr_matrix((data, values.indices, values.indptr), values.shape)


def _plain(shares: sparse.csr_matrix, scale: str) -> Values:
    if scale == "presence":
        shares = sparse.csr_matrix(
            (np.ones(shares.nnz), shares.indices, shares.indptr), shares.shape
        )
    return lambda rows: shares[rows].toarray()


@compiled
def _add_steps(
    values: Floats, bounds: Ints, weights: Floats, normalize: bool, signed: bool, changes: Floats
) -> None:
    for individual in range(len(bounds) - 1):
        for row in range(bounds[individual] + 1, bounds[individual + 1]):
            for column in range(values.shape[1]):
                before, after = values[row - 1, column], values[row, column]
                size = abs(after) + abs(before)
                # A step of rounding error alone must not be blown up into a change.
                step = after - before if abs(after - before) > 1e-13 * size else 0.0
                if normalize:
                    step /= size + 1e-300
                changes[individual, column] += weights[row] * (step if signed else abs(step))
