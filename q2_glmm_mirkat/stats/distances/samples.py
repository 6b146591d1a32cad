"""Computing the distances between samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from skbio import DistanceMatrix

from ...options import Default
from ..arrays import Floats, Ints, spans
from ..clusters import Clusters
from ..compute import parallel_map, using_threads
from ..data.table import Table, TableLike
from ..data.trees import Tree
from ..docstrings import documented
from ..errors import InputError, examples
from ..memory import require_memory
from .branches import Branches, Phylogeny, match_tree
from .catalogue import DISTANCES, Distance, Sums, bytes_of, choose_distances
from .profiles import Profiles
from .symmetric import Matrix, Symmetric, bytes_for, labelled

_ROWS_AT_ONCE = 64  # the engine's narrowest tile


@documented("lozupone2005", "chen2012", metrics=f"Any of {list(DISTANCES)}.")
def sample_distances(
    table: TableLike,
    tree: Tree | None = None,
    *,
    metrics: str | Iterable[str] | None = None,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> dict[str, DistanceMatrix]:
    """By default Jaccard, Bray-Curtis and, given a tree, three UniFracs. Nothing is rarefied.

    Returns
    -------
    dict of skbio.DistanceMatrix
        Named `jaccard`, `braycurtis`, `unweighted_unifrac`, `generalized_unifrac` (alpha = 0.5)
        and `weighted_unifrac` (normalized), with samples in the table's order. From 2,000 samples
        on, they are right to within 1e-5.

    Examples
    --------
    >>> import pandas as pd
    >>> from q2_glmm_mirkat import stats
    >>> table = pd.DataFrame([[3, 1], [1, 3]], index=["a", "b"])
    >>> print(stats.sample_distances(table)["braycurtis"]["a", "b"])
    0.5
    """
    checked, wanted = (
        Table.read(table),
        choose_distances(metrics, tree is not None, papers_only=True),
    )
    require_room_for_squares(len(checked.samples), len(wanted))
    present = checked.select(checked.samples)
    present, phylogeny, _ = match_tree(present, tree, ignore_missing_features)
    present.require_reads()
    profiles = Profiles.of(present)
    if profiles.counts is None and (lacking := [one.name for one in wanted if one.needs_counts]):
        raise InputError(f"{examples(lacking)} needs a table of counts.")
    with using_threads(threads):
        found = distances_between(profiles, phylogeny, wanted)
    return {name: labelled(found.pop(name).redundant_form(), present.samples) for name in [*found]}


def require_room_for_squares(rows: int, matrices: int) -> None:
    require_memory(8 * rows**2 * (matrices + 1), _holding(matrices, rows))


def require_room_for_distances(samples: int, wanted: Sequence[Distance]) -> None:
    require_memory(bytes_of(wanted, samples) + bytes_for(samples), _holding(len(wanted), samples))


def _holding(matrices: int, rows: int) -> str:
    return f"Holding {matrices} distance matrices of {rows:,} rows"


def distances_between(
    profiles: Profiles, phylogeny: Phylogeny | None, wanted: Sequence[Distance]
) -> dict[str, Matrix]:
    matrices = _matrices(profiles, _branches(profiles, phylogeny, wanted), wanted)
    return {name: data.labelled(profiles.shares.samples) for name, data in matrices.items()}


def distances_within(
    profiles: Profiles,
    phylogeny: Phylogeny | None,
    wanted: Sequence[Distance],
    groups: Clusters,
    pairs: Ints,
) -> dict[str, Floats]:
    """The distances of some pairs of rows (pairs x 2), each within one group and in group order."""
    branches = _branches(profiles, phylogeny, wanted)
    cuts = np.searchsorted(groups.codes[pairs[:, 0]], np.arange(groups.count + 1))

    def measure(block: slice) -> dict[str, Floats]:
        first, stop = groups.bounds[[block.start, block.stop]]
        rows, columns = pairs[cuts[block.start] : cuts[block.stop]].T - first
        matrices = _matrices(profiles.rows(slice(first, stop)), branches, wanted)
        return {name: one.redundant_form()[rows, columns] for name, one in matrices.items()}

    blocks = spans(groups.count, _ROWS_AT_ONCE * groups.count // groups.samples)
    found = parallel_map(measure, blocks, _ROWS_AT_ONCE * profiles.shares.values.nnz, "Steps")
    return {name: np.concatenate([block[name] for block in found]) for name in found[0]}


def _branches(
    profiles: Profiles, phylogeny: Phylogeny | None, wanted: Sequence[Distance]
) -> Branches | None:
    if phylogeny is None or not any(distance.needs_tree for distance in wanted):
        return None
    return phylogeny.branches(profiles.shares.features)


def _matrices(
    profiles: Profiles, branches: Branches | None, wanted: Sequence[Distance]
) -> dict[str, Symmetric]:
    matrices: dict[str, Symmetric] = {}
    # The tree goes first, so that its scratch space is free before the others are allocated.
    for on_tree in (True, False):
        if alike := [distance for distance in wanted if distance.needs_tree == on_tree]:
            matrices |= _over_draws(profiles, branches if on_tree else None, alike)
    return {distance.name: matrices[distance.name] for distance in wanted}


def _over_draws(
    profiles: Profiles, branches: Branches | None, wanted: Sequence[Distance]
) -> dict[str, Symmetric]:
    """Expectations are computed once; the others are root mean squares over the draws."""
    drawn = [one for one in wanted if not one.has_expectation and len(profiles.draws) > 1]

    def compute(shares: Table, distances: Sequence[Distance]) -> dict[str, Symmetric]:
        sums = Sums(replace(profiles, draws=(shares,)), branches)
        return {distance.name: distance.compute(sums) for distance in distances}

    first = compute(profiles.shares, wanted)
    draws = chain([first], (compute(shares, drawn) for shares in profiles.draws[1:]))
    means = root_mean_squares({one.name: own[one.name].values for one in drawn} for own in draws)
    return first | {name: replace(first[name], values=values) for name, values in means.items()}


def root_mean_squares(draws: Iterable[Mapping[str, Floats]]) -> dict[str, Floats]:
    """So that each kernel is the mean of the draws' kernels."""
    squares: dict[str, Any] = {}
    count = 0
    for matrices in draws:
        count += 1
        for name, matrix in matrices.items():
            squares[name] = squares.get(name, 0.0) + matrix**2
    return {name: np.sqrt(total / count) for name, total in squares.items()}
