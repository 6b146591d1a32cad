"""Whether units are more similar within groups than between them."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints, independent_columns, residuals
from ..clusters import Clusters
from ..compute import compiled
from ..design.design import Design
from ..distances.kernels import Kernel

_PERMUTATION_COUNT = 999
_MAX_UNIT_COUNT = 1500  # enough to show a grouping that matters, and keeps the matrix small


def compute_similarity_p_value(design: Design, kernels: Sequence[Kernel], groups: Ints) -> float:
    """Return the p-value for similarity within `groups`, adjusted for the trait and X."""
    unit_indices = _subsample_units(groups)
    rows = np.flatnonzero(np.isin(design.units.codes, unit_indices))
    clusters = Clusters(design.units.sizes[unit_indices])
    model = np.column_stack([design.fixed.matrix, design.responses])[rows]
    basis = independent_columns(clusters.standardized_means(model))[0]
    total = np.zeros((len(unit_indices), len(unit_indices)))
    for kernel in kernels:
        matrix = kernel.take(rows).averaged(clusters).matrix()
        matrix = residuals(residuals(matrix, basis).T, basis)
        np.fill_diagonal(matrix, 0)
        total += matrix / (np.linalg.norm(matrix) or 1)
    strata = np.zeros(len(unit_indices))
    if design.trait.labels is not None and design.trait_is_fixed:
        strata = design.trait.values[design.units.starts[unit_indices]]
    return _compute_permutation_p_value(total, groups[unit_indices], strata)


def _subsample_units(groups: Ints) -> Ints:
    """Return the indices of a subsample of units, in runs that share a group."""
    order = np.argsort(groups, kind="stable")
    runs = np.arange(len(order)) // 20
    return np.sort(order[runs % -(-len(order) // _MAX_UNIT_COUNT) == 0])


def _compute_permutation_p_value(similarity: Floats, groups: Ints, strata: Floats) -> float:
    """Return the p-value of the similarity within `groups`, permuting within `strata`."""
    order, members = Clusters.arrange(groups, None)
    rng = np.random.default_rng(0)  # fixed: a screen should not differ from seed to seed
    permutations = np.tile(order, (_PERMUTATION_COUNT + 1, 1))
    for stratum in np.unique(strata):
        indices = np.flatnonzero(strata[order] == stratum)
        permutations[1:, indices] = rng.permuted(permutations[1:, indices], axis=1)
    sums = _sum_within_groups(similarity, permutations, members.bounds)
    return float(np.mean(sums >= sums[0] - 1e-9 * np.abs(sums).max()))


@compiled
def _sum_within_groups(similarity: Floats, permutations: Ints, bounds: Ints) -> Floats:
    sums = np.zeros(len(permutations))
    for index, order in enumerate(permutations):
        for group in range(len(bounds) - 1):
            total = 0.0
            for a in range(bounds[group], bounds[group + 1]):
                for b in range(bounds[group], a):
                    total += similarity[order[a], order[b]]
            sums[index] += total / (bounds[group + 1] - bounds[group])
    return sums
