"""A checked, sparse feature table in canonical order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import biom
import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Flags, Floats, ratio, sparse_rows
from ..clusters import Clusters
from ..errors import InputError, counted, examples
from .columns import is_whole
from .contents import Contents, contents_of
from .metadata import sample_ids, unique_ids
from .totals import check_no_totals, find_parent_clades

TableLike: TypeAlias = pd.DataFrame | biom.Table


@dataclass(frozen=True)
class Table:
    """Samples x features, with no stored zeros."""

    values: sparse.csr_matrix
    samples: list[str]
    features: list[str]
    contents: Contents = Contents.COUNTS  # as it was read, whatever is dropped later
    parent_clade_count: int = 0  # features that were dropped because they included others

    @classmethod
    def read(cls, table: TableLike) -> "Table":
        """Check the values and sort the features by ID; samples keep their order."""
        if isinstance(table, biom.Table):
            values = sparse.csr_matrix(table.matrix_data.T, dtype=float, copy=True)
            row_ids, feature_ids = table.ids("sample"), table.ids("observation")
        elif isinstance(table, pd.DataFrame):
            values, row_ids, feature_ids = _frame_values(table), table.index, table.columns
        else:
            raise InputError("table must be a DataFrame (samples x features) or a biom.Table.")
        samples = sample_ids(row_ids.tolist(), "Sample IDs in the table")
        features = unique_ids(feature_ids.tolist(), "Feature IDs in the table")
        values.eliminate_zeros()
        if values.nnz == 0:
            raise InputError("The table is empty: it holds no counts.")
        _require_counts(values, samples, features)
        parents = set(find_parent_clades(values, features).tolist())
        order = sorted(set(range(len(features))) - parents, key=features.__getitem__)
        if order != list(range(len(features))):
            values = values.tocsc()[:, order].tocsr()
        values.sort_indices()
        features = [features[column] for column in order]
        check_no_totals(values, features)
        return cls(values, samples, features, contents_of(values), len(parents))

    def check_orientation(self, metadata: pd.DataFrame) -> None:
        """Raise InputError if the IDs of `metadata` match the features rather than the samples."""
        if not isinstance(metadata, pd.DataFrame):
            return  # which matching the metadata reports
        ids = {str(name).strip() for name in metadata.index.tolist()}
        if ids.isdisjoint(self.samples) and not ids.isdisjoint(self.features):
            raise InputError(
                f"The table is transposed: its samples are {examples(self.samples, 3)}, and the "
                "metadata's IDs are its features. A DataFrame needs one row per sample, and a BIOM "
                "table one column per sample."
            )

    @cached_property
    def depths(self) -> Floats:
        return np.asarray(self.values.sum(axis=1)).ravel()

    @cached_property
    def holds_counts(self) -> bool:
        return is_whole(self.values.data)

    @property
    def prevalence(self) -> Floats:
        """Per feature, the share of samples that have it."""
        return np.bincount(self.values.indices, minlength=len(self.features)) / len(self.samples)

    def select(self, samples: Sequence[str]) -> "Table":
        """These samples in this order, with the features that they have."""
        table = self
        if list(samples) != self.samples:
            position = {name: row for row, name in enumerate(self.samples)}
            rows = [position[name] for name in samples]
            table = replace(self, values=self.values[rows], samples=list(samples))
        return table.keep_features(table.prevalence > 0)

    def keep_features(self, keep: Flags) -> "Table":
        if keep.all():
            return self
        values = self.values[:, np.flatnonzero(keep)]
        return replace(self, values=values, features=list(compress(self.features, keep)))

    def proportions(self) -> "Table":
        values = self.values.copy()
        values.data = ratio(values.data, np.repeat(self.depths, np.diff(values.indptr)))
        return replace(self, values=values, contents=Contents.PROPORTIONS)

    def pooled(self, groups: Clusters, names: list[str]) -> "Table":
        """Each group of rows as one: reads add up, proportions average, and presence is any."""
        weights = np.ones(groups.samples)
        if self.contents is Contents.PROPORTIONS:
            weights /= groups.repeat(groups.sizes)
        values = sparse.csr_matrix((weights, np.arange(len(weights)), groups.bounds)) @ self.values
        values.sort_indices()
        if self.contents is Contents.PRESENCE:
            values.data[:] = 1
        return replace(self, values=values, samples=names)

    def require_reads(self) -> None:
        if empty := list(compress(self.samples, self.depths == 0)):
            raise InputError(
                f"The table has {counted(len(empty), 'empty sample')}: {examples(empty)}. "
                "A sample without reads has no composition; filter it out."
            )

    def for_log_ratios(self, pseudocount: float | None) -> tuple[sparse.csr_matrix, float]:
        """The values to take logarithms of, and what to add to each first."""
        values = self.values if self.holds_counts else self.proportions().values
        has_zero = values.nnz < values.shape[0] * values.shape[1]
        if pseudocount is None:
            usual = 0.5 if self.holds_counts else min(1e-6, values.data.min())
            return values, usual if has_zero else 0.0
        if not 0 <= pseudocount < np.inf or (pseudocount == 0 and has_zero):
            raise InputError(f"pseudocount must be a positive number, not {pseudocount!r}.")
        return values, pseudocount


def _frame_values(frame: pd.DataFrame) -> sparse.csr_matrix:
    types = set(frame.dtypes)
    if types and all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in types):
        return sparse.csr_matrix(frame.sparse.to_coo(), dtype=float)
    try:
        dense = frame.to_numpy(dtype=float)
    except (TypeError, ValueError):
        text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "iufb"]
        raise InputError(
            f"The table must hold only numbers; look at the columns {examples(text or frame)}."
        ) from None
    return sparse_rows(dense)


def _require_counts(values: sparse.csr_matrix, samples: list[str], features: list[str]) -> None:
    invalid = np.flatnonzero(~(np.isfinite(values.data) & (values.data > 0)))
    if len(invalid):
        first = invalid[0]
        sample = samples[np.searchsorted(values.indptr, first, side="right") - 1]
        raise InputError(
            f"The table has {counted(len(invalid), 'negative, infinite or NaN value')}, such as "
            f"{values.data[first]} for feature {features[values.indices[first]]!r} in sample "
            f"{sample!r}. Give counts or proportions, with 0 for an absent feature."
        )
