"""The values on which each feature or clade is tested."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from .arrays import Floats, with_values
from .changes.transforms import centred_log_ratios
from .data.contents import Contents
from .data.expectations import compute_censored_logs, expected_logs, expected_presence
from .data.rarefaction import Rarefaction
from .data.table import Table
from .reads import Reads

UNNAMED = "unnamed at this level"
_CLADE_SUBSAMPLE_COUNT = 16


@dataclass(frozen=True)
class Measurements:
    """What each feature is tested on: samples x features of `values`, less each row's mean."""

    features: list[str]
    values: sparse.csr_matrix
    means: Floats
    presence: sparse.csr_matrix  # or its chance, under rarefying
    shares: sparse.csr_matrix  # relative abundances

    @cached_property
    def prevalence(self) -> Floats:
        return np.asarray(self.presence.mean(axis=0))[0]


def measure_features(
    reads: Reads, samples: Sequence[str], clades: Mapping[str, list[str]] | None = None
) -> Measurements:
    """Return each feature, or each of the `clades`, on the best of `reads.scales`."""
    source = reads.table.select(samples)
    table = source if clades is None else _sum_by_clade(source, clades)
    shares = table.proportions().values
    if (rarefaction := reads.select_rarefaction(samples)) is not None:
        if clades is None or rarefaction.min_count == 1:
            logs = expected_logs(table.values, rarefaction)[0]
            chances = expected_presence(table.values, rarefaction)
        else:
            logs, chances = _average_clades(source, clades, rarefaction, reads.seed)
        return Measurements(table.features, logs, np.asarray(logs.mean(axis=1)), chances, shares)
    presence = (table.values > 0).astype(float)
    if table.contents is Contents.PRESENCE:
        return Measurements(table.features, table.values, np.zeros(1), presence, shares)
    return Measurements(table.features, *centred_log_ratios(table, None), presence, shares)


def _sum_by_clade(table: Table, clades: Mapping[str, list[str]]) -> Table:
    """Return one feature for each clade, and `UNNAMED` for all features that are in none."""
    clade_of = {feature: name for name, features in clades.items() for feature in features}
    codes, names = pd.factorize(
        np.array([clade_of.get(feature, UNNAMED) for feature in table.features], object), sort=True
    )
    members = sparse.csr_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    values = (table.values @ members).sorted_indices()
    if table.contents is Contents.PRESENCE:
        values = values.sign()
    return replace(table, values=values, features=[*names])


def _average_clades(
    table: Table, clades: Mapping[str, list[str]], rarefaction: Rarefaction, seed: int
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Return the clades' mean logarithms and presence over subsamples.

    The minimum count applies to each feature before summing, so there is no closed form.
    """
    subsamples = islice(rarefaction.generate_subsamples(table, seed), _CLADE_SUBSAMPLE_COUNT)
    sums = [_sum_by_clade(subsample, clades).values for subsample in subsamples]
    logs = [with_values(s, compute_censored_logs(s.data, rarefaction.min_count)) for s in sums]
    return sum(logs) / len(sums), sum(s.sign() for s in sums) / len(sums)
