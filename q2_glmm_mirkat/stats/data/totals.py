"""Features that are sums of other features, and would count each organism more than once."""

import re

import numpy as np
from scipy import sparse

from ..arrays import Ints
from ..errors import InputError, examples

_TOTAL_NAME = re.compile(r"root|totals?|sum|all|cellular[ _]organisms|([dk]__)?bacteria", re.I)
_MIN_INCLUDED_FRACTION = 0.9  # of its parts, that a rounded total holds
_MIN_VALUE_COUNT = 50  # below which a feature could equal the sum of the others by chance


def find_parent_clades(values: sparse.csr_matrix, features: list[str]) -> Ints:
    """Return the indices of features that include others, if ranks are stacked as in MetaPhlAn."""
    rank_ends = [max(name.rfind("|"), name.rfind(";")) for name in features]
    if max(rank_ends) < 1:
        return np.array([], int)
    index_of = {name: index for index, name in enumerate(features)}
    parent_of = np.array(
        [index_of.get(name[: max(end, 0)], -1) for name, end in zip(features, rank_ends)]
    )
    children = np.flatnonzero(parent_of >= 0)
    parents, codes = np.unique(parent_of[children], return_inverse=True)
    members = sparse.csr_matrix(
        (np.ones(len(children)), (children, codes)), (len(features), len(parents))
    )
    # A short lineage can instead hold the reads that were not classified further.
    sums = values @ members
    is_total = (_MIN_INCLUDED_FRACTION * sums > values[:, parents]).getnnz(axis=0) == 0
    is_observed = sums.getnnz(axis=0) > 0
    return parents if is_total[is_observed].sum() > is_observed.sum() / 2 else parents[:0]


def check_no_totals(values: sparse.csr_matrix, features: list[str]) -> None:
    """Raise InputError if a feature is the sum of the others, or is named like one and as large."""
    row_sums, column_sums = (np.ravel(values.sum(axis=axis)) for axis in (1, 0))
    named = [index for index, name in enumerate(features) if _TOTAL_NAME.fullmatch(name.strip())]
    columns = values[:, named].toarray()
    others = row_sums - columns.sum(axis=1)
    includes_others = (columns >= _MIN_INCLUDED_FRACTION * others[:, None]).all(axis=0)
    totals = [*np.array(named, int)[includes_others & others.any()]]
    largest = int(column_sums.argmax())
    is_half = np.isclose(2 * column_sums[largest], column_sums.sum(), rtol=1e-3)
    if not totals and is_half and values.nnz >= _MIN_VALUE_COUNT + 2 * len(row_sums):
        is_sum = np.allclose(2 * values[:, largest].toarray().ravel(), row_sums, rtol=1e-3)
        totals = [largest] * bool(is_sum)
    if totals:
        raise InputError(
            f"The table holds totals beside its features: {examples(features[i] for i in totals)}. "
            "Each organism would count more than once. Keep the features of one rank, such as "
            "species."
        )
