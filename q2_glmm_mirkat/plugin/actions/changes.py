"""Change within individuals: dissimilarities, the changes themselves, and their test."""

import biom
import pandas as pd
import qiime2
from q2_types.tree import NewickFormat
from skbio import DistanceMatrix

from ...options import Default
from .selection import Selection
from .storable import require_storable_ids
from .views import as_metadata, library_depth, newick_path, options_as_typed, show


def paired_dissimilarity(
    table: biom.Table,
    metadata: qiime2.Metadata,
    individual_id_column: str,
    state_column: str,
    phylogeny: NewickFormat = None,
    state_1: str | None = None,
    state_2: str | None = None,
    metric: str = Default.METRIC,
    scale: str = Default.SCALE,
    gamma: float = Default.GAMMA,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    drop_incomplete: bool = False,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
    state_order: list[str] | None = None,
    where: str | None = None,
) -> DistanceMatrix:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        frame, table = chosen.frame, chosen.table(table)
        require_storable_ids(frame, individual_id_column, table, DistanceMatrix)
        return stats.change_distance(
            design="paired",
            table=table,
            metadata=frame,
            individual=individual_id_column,
            time=state_column,
            tree=newick_path(phylogeny),
            state_1=state_1,
            state_2=state_2,
            metric=metric,
            scale=scale,
            gamma=gamma,
            normalize=normalize,
            pseudocount=pseudocount,
            replicate_handling=replicate_handling,
            drop_incomplete=drop_incomplete,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
            time_order=state_order,
        )


def longitudinal_dissimilarity(
    table: biom.Table,
    metadata: qiime2.Metadata,
    individual_id_column: str,
    state_column: str,
    phylogeny: NewickFormat = None,
    metric: str = Default.METRIC,
    scale: str = Default.SCALE,
    gamma: float = Default.GAMMA,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    drop_incomplete: bool = False,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
    state_order: list[str] | None = None,
    where: str | None = None,
) -> DistanceMatrix:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        frame, table = chosen.frame, chosen.table(table)
        require_storable_ids(frame, individual_id_column, table, DistanceMatrix)
        return stats.change_distance(
            design="longitudinal",
            table=table,
            metadata=frame,
            individual=individual_id_column,
            time=state_column,
            tree=newick_path(phylogeny),
            metric=metric,
            scale=scale,
            gamma=gamma,
            normalize=normalize,
            pseudocount=pseudocount,
            replicate_handling=replicate_handling,
            drop_incomplete=drop_incomplete,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
            time_order=state_order,
        )


def feature_changes(
    table: biom.Table,
    metadata: qiime2.Metadata,
    individual_id_column: str,
    state_column: str,
    design: str = Default.DESIGN,
    state_1: str | None = None,
    state_2: str | None = None,
    scale: str = Default.SCALE,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    drop_incomplete: bool = False,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    state_order: list[str] | None = None,
    where: str | None = None,
) -> pd.DataFrame:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        frame, table = chosen.frame, chosen.table(table)
        require_storable_ids(frame, individual_id_column, table, biom.Table)
        return stats.feature_changes(
            table=table,
            metadata=frame,
            individual=individual_id_column,
            time=state_column,
            design=design,
            state_1=state_1,
            state_2=state_2,
            scale=scale,
            normalize=normalize,
            pseudocount=pseudocount,
            replicate_handling=replicate_handling,
            drop_incomplete=drop_incomplete,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            time_order=state_order,
        )


def individual_metadata(
    metadata: qiime2.Metadata,
    individual_id_column: str,
    table: biom.Table = None,
    state_column: str | None = None,
    where: str | None = None,
) -> qiime2.Metadata:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        frame, table = chosen.frame, chosen.table(table)
        require_storable_ids(frame, individual_id_column, table, qiime2.Metadata)
        samples = None if table is None else table.ids()
        individuals = stats.individual_metadata(
            metadata=frame, individual=individual_id_column, time=state_column, samples=samples
        )
    return as_metadata(individuals)


def change_test(
    output_dir: str,
    table: biom.Table,
    metadata: qiime2.Metadata,
    trait_column: str,
    individual_id_column: str,
    state_column: str,
    phylogeny: NewickFormat = None,
    design: str = Default.DESIGN,
    state_1: str | None = None,
    state_2: str | None = None,
    covariates: list[str] | None = None,
    event_column: str | None = None,
    family: str = Default.FAMILY,
    method: str = Default.METHOD,
    metric: list[str] | None = None,
    scale: list[str] | None = None,
    gamma: list[float] | None = None,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    sampling_depth: int | str = Default.SAMPLING_DEPTH,
    permutations: int = Default.PERMUTATIONS,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
    state_order: list[str] | None = None,
    reference_level: str | None = None,
    cluster_column: str | None = None,
    where: str | None = None,
    trait_order: list[str] | None = None,
) -> None:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        analysis = stats.change_test(
            table=chosen.table(table),
            metadata=chosen.frame,
            cluster=cluster_column,
            trait=trait_column,
            individual=individual_id_column,
            time=state_column,
            tree=newick_path(phylogeny),
            design=design,
            state_1=state_1,
            state_2=state_2,
            covariates=covariates,
            event=event_column,
            family=family,
            method=method,
            normalize=normalize,
            pseudocount=pseudocount,
            replicate_handling=replicate_handling,
            sampling_depth=library_depth(sampling_depth),
            permutations=permutations,
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
            time_order=state_order,
            reference=reference_level,
            trait_order=trait_order,
            metrics=metric,
            scales=scale,
            gammas=gamma,
        )
        show(analysis, output_dir)
