"""Tests of association between samples' microbiomes and a trait."""

import biom
import pandas as pd
import qiime2
from q2_types.tree import NewickFormat
from skbio import DistanceMatrix

from ...options import Default
from .selection import Selection
from .views import library_depth, newick_path, options_as_typed, show


def adaptive_test(
    output_dir: str,
    metadata: qiime2.Metadata,
    trait_column: str,
    table: biom.Table = None,
    phylogeny: NewickFormat = None,
    distance_matrices: DistanceMatrix = None,
    taxonomy: pd.Series = None,
    cluster_column: str | None = None,
    state_column: str | None = None,
    covariates: list[str] | None = None,
    event_column: str | None = None,
    effect: str = Default.EFFECT,
    family: str = Default.FAMILY,
    random_slope: bool = False,
    method: str = Default.METHOD,
    labels: list[str] | None = None,
    sampling_depth: int | str = Default.SAMPLING_DEPTH,
    permutations: int = Default.PERMUTATIONS,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
    state_order: list[str] | None = None,
    reference_level: str | None = None,
    metrics: list[str] | None = None,
    individual_id_column: str | None = None,
    where: str | None = None,
    level: int | None = None,
    trait_order: list[str] | None = None,
) -> None:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        analysis = stats.analyze(
            distances=chosen.matrices(distance_matrices, labels),
            metadata=chosen.frame,
            trait=trait_column,
            table=chosen.table(table),
            tree=newick_path(phylogeny),
            taxonomy=taxonomy,
            level=level,
            cluster=cluster_column,
            individual=individual_id_column,
            time=state_column,
            covariates=covariates,
            event=event_column,
            effect=effect,
            family=family,
            random_slope=random_slope,
            method=method,
            sampling_depth=library_depth(sampling_depth),
            permutations=permutations,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
            time_order=state_order,
            reference=reference_level,
            trait_order=trait_order,
            metrics=metrics,
        )
        show(analysis, output_dir)


def kernel_test(
    output_dir: str,
    distance_matrix: DistanceMatrix,
    metadata: qiime2.Metadata,
    trait_column: str,
    cluster_column: str | None = None,
    state_column: str | None = None,
    covariates: list[str] | None = None,
    event_column: str | None = None,
    effect: str = Default.EFFECT,
    family: str = Default.FAMILY,
    random_slope: bool = False,
    method: str = Default.METHOD,
    label: str = Default.LABEL,
    permutations: int = Default.PERMUTATIONS,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    threads: int | str = Default.THREADS,
    state_order: list[str] | None = None,
    reference_level: str | None = None,
    individual_id_column: str | None = None,
    where: str | None = None,
    trait_order: list[str] | None = None,
) -> None:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        analysis = stats.analyze(
            distances={label: chosen.matrix(distance_matrix)},
            metadata=chosen.frame,
            trait=trait_column,
            cluster=cluster_column,
            individual=individual_id_column,
            time=state_column,
            covariates=covariates,
            event=event_column,
            effect=effect,
            family=family,
            random_slope=random_slope,
            method=method,
            permutations=permutations,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            threads=threads,
            time_order=state_order,
            reference=reference_level,
            trait_order=trait_order,
        )
        show(analysis, output_dir)


def factorial_test(
    output_dir: str,
    metadata: qiime2.Metadata,
    terms: list[str],
    table: biom.Table = None,
    phylogeny: NewickFormat = None,
    distance_matrices: DistanceMatrix = None,
    cluster_column: str | None = None,
    individual_id_column: str | None = None,
    state_column: str | None = None,
    state_order: list[str] | None = None,
    covariates: list[str] | None = None,
    where: str | None = None,
    method: str = Default.METHOD,
    metrics: list[str] | None = None,
    labels: list[str] | None = None,
    sampling_depth: int | str = Default.SAMPLING_DEPTH,
    permutations: int = Default.PERMUTATIONS,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> None:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        analysis = stats.factorial_test(
            metadata=chosen.frame,
            terms=terms,
            table=chosen.table(table),
            tree=newick_path(phylogeny),
            distances=chosen.matrices(distance_matrices, labels),
            cluster=cluster_column,
            individual=individual_id_column,
            time=state_column,
            time_order=state_order,
            covariates=covariates,
            method=method,
            metrics=metrics,
            sampling_depth=library_depth(sampling_depth),
            permutations=permutations,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
        )
        show(analysis, output_dir)
