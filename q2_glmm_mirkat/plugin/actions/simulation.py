"""Simulating a study."""

import biom
import qiime2
from skbio import TreeNode

from ...options import Default


def simulate(
    reference_table: biom.Table = None,
    reference_phylogeny: TreeNode = None,
    clusters: int = Default.CLUSTERS,
    samples_per_cluster: int | None = None,
    family: str = Default.SIMULATED_FAMILY,
    effect_size: float = Default.EFFECT_SIZE,
    scenario: str = Default.SCENARIO,
    cluster_variance: float = Default.CLUSTER_VARIANCE,
    random_slope: bool = False,
    serial_correlation: float = Default.SERIAL_CORRELATION,
    carryover: float = Default.CARRYOVER,
    dropout: float = Default.DROPOUT,
    irregular_visits: bool = False,
    features: int = Default.FEATURES,
    depth: int = Default.DEPTH,
    random_seed: int = Default.SEED,
) -> (biom.Table, TreeNode, qiime2.Metadata):  # type: ignore[syntax]
    from ... import stats

    if reference_table is not None:
        community = stats.Community.estimated(reference_table, reference_phylogeny)
    elif reference_phylogeny is not None:
        raise stats.InputError("A reference phylogeny needs a reference table too.")
    else:
        community = stats.Community.synthetic(features)
    study = stats.simulate(
        clusters=clusters,
        samples_per_cluster=samples_per_cluster,
        family=family,
        effect_size=effect_size,
        scenario=scenario,
        cluster_variance=cluster_variance,
        random_slope=random_slope,
        serial_correlation=serial_correlation,
        carryover=carryover,
        dropout=dropout,
        irregular_visits=irregular_visits,
        depth=depth,
        seed=random_seed,
        community=community,
    )
    return study.table, study.tree, qiime2.Metadata(study.metadata)
