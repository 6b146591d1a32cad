"""Planning a study from a pilot."""

import biom
import qiime2
from q2_types.tree import NewickFormat
from skbio import DistanceMatrix

from ...options import Default
from .selection import Selection
from .views import library_depth, newick_path, options_as_typed, show


def power_analysis(
    output_dir: str,
    metadata: qiime2.Metadata,
    table: biom.Table = None,
    phylogeny: NewickFormat = None,
    distance_matrices: DistanceMatrix = None,
    trait_column: str | None = None,
    r_squared: float | None = None,
    clusters: list[int] | None = None,
    samples_per_cluster: list[int] | None = None,
    group_sizes: list[float] | None = None,
    alpha: float = Default.ALPHA,
    cluster_column: str | None = None,
    individual_id_column: str | None = None,
    state_column: str | None = None,
    state_order: list[str] | None = None,
    covariates: list[str] | None = None,
    event_column: str | None = None,
    effect: str = Default.EFFECT,
    family: str = Default.FAMILY,
    where: str | None = None,
    metrics: list[str] | None = None,
    labels: list[str] | None = None,
    sampling_depth: int | str = Default.SAMPLING_DEPTH,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> None:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        analysis = stats.power_analysis(
            metadata=chosen.frame,
            table=chosen.table(table),
            tree=newick_path(phylogeny),
            distances=chosen.matrices(distance_matrices, labels),
            trait=trait_column,
            r_squared=r_squared,
            clusters=clusters,
            samples_per_cluster=samples_per_cluster,
            group_sizes=group_sizes,
            alpha=alpha,
            cluster=cluster_column,
            individual=individual_id_column,
            time=state_column,
            time_order=state_order,
            covariates=covariates,
            event=event_column,
            effect=effect,
            family=family,
            metrics=metrics,
            sampling_depth=library_depth(sampling_depth),
            seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
        )
        show(analysis, output_dir)
