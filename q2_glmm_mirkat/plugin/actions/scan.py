"""Scanning many traits and clades, in partitions that QIIME 2 can run in parallel."""

import biom
import pandas as pd
import qiime2
from q2_types.tree import NewickFormat

from ...options import Default
from .selection import Selection
from .views import library_depth, metadata_frame, newick_path, options_as_typed


# QIIME 2 rejects annotations on a pipeline.
def scan(  # type: ignore[no-untyped-def]
    ctx,
    table,
    metadata,
    phylogeny=None,
    taxonomy=None,
    trait_columns=None,
    traits=None,
    level=None,
    cluster_column=None,
    state_column=None,
    covariates=None,
    effect=Default.EFFECT,
    family=Default.FAMILY,
    random_slope=False,
    method=Default.METHOD,
    sampling_depth=Default.SAMPLING_DEPTH,
    permutations=Default.PERMUTATIONS,
    random_seed=Default.SEED,
    ignore_missing_samples=False,
    ignore_missing_features=False,
    threads=Default.THREADS,
    partitions=Default.PARTITION,
    state_order=None,
    metrics=None,
    individual_id_column=None,
    where=None,
):
    run, merge, report = (
        ctx.get_action("glmm_mirkat", name)
        for name in ("scan_partition", "merge_scans", "scan_report")
    )
    parts = [
        run(
            table=table,
            metadata=metadata,
            phylogeny=phylogeny,
            taxonomy=taxonomy,
            trait_columns=trait_columns,
            traits=traits,
            level=level,
            cluster_column=cluster_column,
            state_column=state_column,
            covariates=covariates,
            effect=effect,
            family=family,
            random_slope=random_slope,
            method=method,
            sampling_depth=sampling_depth,
            permutations=permutations,
            random_seed=random_seed,
            ignore_missing_samples=ignore_missing_samples,
            ignore_missing_features=ignore_missing_features,
            threads=threads,
            partitions=partitions,
            state_order=state_order,
            metrics=metrics,
            individual_id_column=individual_id_column,
            where=where,
            partition=number,
        )[0]
        for number in range(1, partitions + 1)
    ]
    # Asking for a UUID waits for the part. QIIME 2 2024.10 would wait inside `merge`, holding a
    # lock that the parts need.
    for part in parts:
        str(part.uuid)
    (results,) = merge(parts)
    (visualization,) = report(results)
    return results, visualization


def scan_partition(
    table: biom.Table,
    metadata: qiime2.Metadata,
    phylogeny: NewickFormat = None,
    taxonomy: pd.Series = None,
    trait_columns: list[str] | None = None,
    traits: qiime2.Metadata = None,
    level: int | None = None,
    cluster_column: str | None = None,
    state_column: str | None = None,
    covariates: list[str] | None = None,
    effect: str = Default.EFFECT,
    family: str = Default.FAMILY,
    random_slope: bool = False,
    method: str = Default.METHOD,
    sampling_depth: int | str = Default.SAMPLING_DEPTH,
    permutations: int = Default.PERMUTATIONS,
    random_seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
    partitions: int = Default.PARTITION,
    partition: int = Default.PARTITION,
    state_order: list[str] | None = None,
    metrics: list[str] | None = None,
    individual_id_column: str | None = None,
    where: str | None = None,
) -> pd.DataFrame:
    from ... import stats

    with options_as_typed():
        chosen = Selection.of(metadata, where)
        frame, names = chosen.frame, list(trait_columns or [])
        if traits is not None:
            frame = _with_panel(frame, metadata_frame(traits))
            names += traits.columns
        return stats.scan(
            table=chosen.table(table),
            metadata=frame,
            tree=newick_path(phylogeny),
            taxonomy=taxonomy,
            level=level,
            cluster=cluster_column,
            individual=individual_id_column,
            time=state_column,
            covariates=covariates,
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
            metrics=metrics,
            traits=names,
            part=(partition, partitions),
        )


def merge_scans(parts: pd.DataFrame) -> pd.DataFrame:
    from ... import stats

    return stats.merge_scans(parts)


def scan_report(output_dir: str, results: pd.DataFrame) -> None:
    from ...report import write_report

    write_report(results, output_dir)


def _with_panel(metadata: pd.DataFrame, panel: pd.DataFrame) -> pd.DataFrame:
    """A sample that the panel lacks has missing traits, and is left out of their tests."""
    from ...stats.data.cells import NO_MISSING
    from ...stats.errors import InputError, examples

    if len(shared := metadata.columns.intersection(panel.columns)):
        raise InputError(
            f"The traits and the metadata both have the columns {examples(shared)}. Remove them "
            "from the traits, and name any that should be tested in trait_columns."
        )
    joined = metadata.join(panel).rename_axis(metadata.index.name)
    joined.attrs = {
        **metadata.attrs,
        NO_MISSING: metadata.attrs[NO_MISSING] + panel.attrs[NO_MISSING],
    }
    return joined
