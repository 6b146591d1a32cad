"""A phylogeny as the branches that UniFrac counts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from ...garbage import without_collecting
from ..arrays import Flags, Floats, Ints, ends, spans
from ..compute import compiled, parallel_map
from ..data.metadata import Exclusion
from ..data.table import Table
from ..data.trees import Nodes, Tree
from ..errors import InputError, counted, examples, option, percent
from ..memory import require_memory

_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Branches:
    """The branches with some, but not all, of the features below; unbranched runs are merged."""

    lengths: Floats
    parents: Ints  # the branch above, or -1
    leaves: Ints  # each feature's lowest branch, or -1 if it is the only feature

    def totals(self, values: sparse.csr_matrix) -> sparse.csr_matrix:
        """Each row's sum below each branch."""
        indptr, indices = values.indptr.astype(np.int64), values.indices.astype(np.int32)
        count, tree = len(indptr) - 1, (self.leaves, self.parents)

        def by_rows(function: Callable[[slice], Any]) -> list[Any]:
            return parallel_map(function, spans(count, _ROWS_AT_ONCE), 50 * len(indices), "Tree")

        sizes = by_rows(lambda rows: _count_branches(indptr[ends(rows)], indices, *tree))
        bounds = np.concatenate([[0], *sizes]).cumsum()
        require_memory(28 * bounds[-1], "Spreading the table over the tree")
        data, columns = np.empty(bounds[-1]), np.empty(bounds[-1], np.int32)
        by_rows(
            lambda rows: _sum_branches(
                indptr[ends(rows)], indices, values.data, *tree, bounds[ends(rows)], data, columns
            )
        )
        return sparse.csr_matrix((data, columns, bounds), (values.shape[0], len(self.lengths)))


@dataclass(frozen=True)
class Phylogeny:
    """The part of a tree that leads to a table's features, with parents before their children."""

    parents: Ints
    lengths: Floats  # NaN where missing
    tips: dict[str, int]

    @classmethod
    @without_collecting()
    def read(cls, tree: Tree, features: Sequence[str]) -> "Phylogeny":
        nodes, numbers = Nodes.read(tree), {0: 0}
        parents, tips = [-1], {}
        for feature, tip in _find_tips(nodes, features).items():
            path, node = [], tip
            while node not in numbers:
                path.append(node)
                node = nodes.parents[node]
            for node in reversed(path):
                numbers[node] = len(parents)
                parents.append(numbers[nodes.parents[node]])
            tips[feature] = numbers[tip]
        lengths = [nodes.lengths[node] if node else 0.0 for node in numbers]
        return cls(np.array(parents), np.array(lengths, dtype=float), tips)

    def branches(self, features: Sequence[str]) -> Branches:
        tips = np.array([self.tips[feature] for feature in features])
        branch_of, parents = _merge_runs(self.parents, tips)
        used = branch_of >= 0
        if (invalid := used & ~(np.isfinite(self.lengths) & (self.lengths >= 0))).any():
            raise self._length_error(invalid, features)
        lengths = np.bincount(branch_of[used], self.lengths[used], minlength=len(parents))
        return Branches(lengths.astype(float), parents, branch_of[tips])

    def _length_error(self, invalid: Flags, features: Sequence[str]) -> InputError:
        below = invalid.copy()
        for node, parent in enumerate(self.parents[1:], 1):
            below[node] |= below[parent]
        affected = [feature for feature in features if below[self.tips[feature]]]
        return InputError(
            f"The tree has a missing or negative length on {counted(invalid.sum(), 'node')}, "
            f"at or above the tips {examples(affected)}. UniFrac needs branch lengths: repair "
            "the tree, or run without it."
        )


def match_tree(
    table: Table, tree: Tree | None, ignore_missing: bool
) -> tuple[Table, Phylogeny | None, tuple[Exclusion, ...]]:
    """The table, without the features that the tree lacks if those may be ignored."""
    if tree is None:
        return table, None, ()
    phylogeny = Phylogeny.read(tree, table.features)
    found = np.array([feature in phylogeny.tips for feature in table.features], bool)
    if found.all():
        return table, phylogeny, ()
    shares = np.asarray(table.values.sum(axis=0)).ravel()[~found] / table.depths.sum()
    absent = list(compress(table.features, ~found))
    if not (ignore_missing and phylogeny.tips):
        remedy = f", or leave them out with {option('ignore_missing_features')}"
        raise InputError(
            f"The tree lacks {len(absent):,} of the table's {len(table.features):,} features: "
            f"{examples(absent)}. They hold {percent(shares.sum())} of the reads. Use the tree "
            f"that was built for this table{remedy if phylogeny.tips else ''}."
        )
    lost = tuple(
        Exclusion("feature", name, "not in the tree", share=float(share))
        for name, share in zip(absent, shares)
    )
    return table.keep_features(found), phylogeny, lost


def _find_tips(nodes: Nodes, features: Sequence[str]) -> dict[str, int]:
    tips = nodes.tips
    names = [nodes.names[tip] for tip in tips]
    by_name = dict(zip(names, tips))
    # Newick writes a space as an underscore, so readers and writers turn one into the other.
    spelled = {feature: feature for feature in features}
    for feature in features:
        if feature not in by_name:
            for other in (feature.replace("_", " "), feature.replace(" ", "_")):
                if other in by_name and other not in spelled:
                    spelled[feature] = other
    if len(by_name) < len(names):
        copies = Counter(names)
        if repeated := [feature for feature, name in spelled.items() if copies[name] > 1]:
            raise InputError(
                f"The tree has more than one tip named {examples(repeated)}. "
                "Each feature needs a single place in it."
            )
    return {feature: by_name[name] for feature, name in spelled.items() if name in by_name}


@compiled
def _merge_runs(parents: Ints, tips: Ints) -> tuple[Ints, Ints]:
    """Each node's branch (-1 if it does not count), and each branch's parent."""
    below = np.zeros(len(parents), np.int64)
    for tip in tips:
        below[tip] = 1
    for node in range(len(parents) - 1, 0, -1):
        below[parents[node]] += below[node]
    branch_of = np.empty(len(parents), np.int64)
    above = np.empty(len(parents), np.int64)
    count = 0
    for node in range(len(parents)):
        if below[node] == 0 or below[node] == len(tips):
            branch_of[node] = -1
        elif below[node] == below[parents[node]]:
            branch_of[node] = branch_of[parents[node]]
        else:
            branch_of[node] = count
            above[count] = branch_of[parents[node]]
            count += 1
    return branch_of, above[:count]


@compiled
def _count_branches(indptr: Ints, indices: Ints, leaves: Ints, parents: Ints) -> Ints:
    sizes = np.zeros(len(indptr) - 1, np.int64)
    last_row = np.zeros(len(parents), np.int32)
    for row in range(1, len(indptr)):
        for entry in range(indptr[row - 1], indptr[row]):
            branch = leaves[indices[entry]]
            while branch >= 0 and last_row[branch] != row:
                last_row[branch] = row
                sizes[row - 1] += 1
                branch = parents[branch]
    return sizes


@compiled
def _sum_branches(
    indptr: Ints,
    indices: Ints,
    data: Floats,
    leaves: Ints,
    parents: Ints,
    bounds: Ints,
    sums: Floats,
    columns: Ints,
) -> None:
    last_row = np.zeros(len(parents), np.int32)
    running = np.zeros(len(parents))
    path = np.empty(len(parents), np.int32)
    for row in range(1, len(indptr)):
        # Each new path to the root is listed from the top down, so parents precede children.
        end = bounds[row - 1]
        for entry in range(indptr[row - 1], indptr[row]):
            branch = leaves[indices[entry]]
            if branch >= 0:
                running[branch] = data[entry]
            steps = 0
            while branch >= 0 and last_row[branch] != row:
                last_row[branch] = row
                path[steps] = branch
                steps += 1
                branch = parents[branch]
            for step in range(steps):
                columns[end + step] = path[steps - 1 - step]
            end += steps
        for at in range(end - 1, bounds[row - 1] - 1, -1):
            branch = columns[at]
            sums[at] = running[branch]
            running[branch] = 0.0
            if parents[branch] >= 0:
                running[parents[branch]] += sums[at]
