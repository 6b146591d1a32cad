"""Paired and longitudinal change within individuals (pldist; Plantinga et al. 2019)."""

from collections.abc import Iterable

import pandas as pd
from skbio import DistanceMatrix

from ...options import SCALES, SINGLE_CHANGE_DESIGNS, Default
from ..compute import using_threads
from ..data.metadata import SampleRows
from ..data.order import require_order
from ..data.table import Table, TableLike
from ..data.trees import Tree
from ..docstrings import documented
from ..errors import require_choice
from .dissimilarities import choose_dissimilarities
from .sampling import ChangeStudy, Sampling


@documented("plantinga2019")
def change_distances(
    table: TableLike,
    metadata: pd.DataFrame,
    *,
    individual: str,
    time: str,
    design: str = Default.DESIGN,
    metrics: str | Iterable[str] | None = None,
    scales: str | Iterable[str] | None = None,
    gammas: float | Iterable[float] | None = None,
    tree: Tree | None = None,
    drop_incomplete: bool = False,
    time_order: Iterable[object] | None = None,
    state_1: object = None,
    state_2: object = None,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> dict[str, DistanceMatrix]:
    """`change_distance` for every combination of metrics, scales and gammas, sharing their work.

    Returns
    -------
    dict of skbio.DistanceMatrix
        With names like `jaccard_clr` and `unifrac_clr_0.5`.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> list(stats.change_distances(study.table, study.metadata, individual="subject", time="time"))
    ['jaccard_presence', 'jaccard_proportion', 'jaccard_clr']
    """
    sampling = Sampling(
        individual,
        time,
        time_order=time_order,
        design=design,
        state_1=state_1,
        state_2=state_2,
        normalize=normalize,
        pseudocount=pseudocount,
        replicate_handling=replicate_handling,
        seed=seed,
        ignore_missing_samples=ignore_missing_samples,
        ignore_missing_features=ignore_missing_features,
    )
    wanted = choose_dissimilarities(metrics, scales, gammas, tree is not None)
    tree = tree if any(one.metric == "unifrac" for one in wanted) else None
    study = _complete_study(table, metadata, tree, drop_incomplete, sampling)
    with using_threads(threads):
        return study.distances(wanted)


@documented("plantinga2019")
def change_distance(
    table: TableLike,
    metadata: pd.DataFrame,
    individual: str,
    time: str,
    design: str = Default.DESIGN,
    metric: str = Default.METRIC,
    scale: str = Default.SCALE,
    gamma: float = Default.GAMMA,
    *,
    tree: Tree | None = None,
    drop_incomplete: bool = False,
    time_order: Iterable[object] | None = None,
    state_1: object = None,
    state_2: object = None,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> DistanceMatrix:
    """How differently individuals' microbiomes change. The table is not rarefied.

    Returns
    -------
    skbio.DistanceMatrix
        Between individuals.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> stats.change_distance(study.table, study.metadata, "subject", "time").shape
    (30, 30)
    """
    require_choice("design", design, SINGLE_CHANGE_DESIGNS)
    (matrix,) = change_distances(
        table,
        metadata,
        metrics=[metric],
        scales=[scale],
        gammas=[gamma],
        individual=individual,
        time=time,
        tree=tree,
        drop_incomplete=drop_incomplete,
        time_order=time_order,
        design=design,
        state_1=state_1,
        state_2=state_2,
        normalize=normalize,
        pseudocount=pseudocount,
        replicate_handling=replicate_handling,
        seed=seed,
        ignore_missing_samples=ignore_missing_samples,
        ignore_missing_features=ignore_missing_features,
        threads=threads,
    ).values()
    return matrix


@documented("plantinga2019")
def feature_changes(
    table: TableLike,
    metadata: pd.DataFrame,
    *,
    individual: str,
    time: str,
    design: str = Default.DESIGN,
    scale: str = Default.SCALE,
    drop_incomplete: bool = False,
    time_order: Iterable[object] | None = None,
    state_1: object = None,
    state_2: object = None,
    normalize: bool = False,
    pseudocount: float | None = None,
    replicate_handling: str = Default.REPLICATE_HANDLING,
    seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
) -> pd.DataFrame:
    """Each individual's change in each feature: what `change_distance` compares.

    Returns
    -------
    pandas.DataFrame
        Individuals x features. A paired change is half the step from the first state to the second.

    Examples
    --------
    >>> import pandas as pd
    >>> from q2_glmm_mirkat import stats
    >>> table = pd.DataFrame({"a": [1, 3, 2, 2], "b": [3, 1, 2, 2]})
    >>> metadata = pd.DataFrame({"who": ["x", "x", "y", "y"], "when": ["pre", "post"] * 2})
    >>> stats.feature_changes(table, metadata, individual="who", time="when")
          a     b
    x  0.25 -0.25
    y  0.00  0.00
    """
    require_choice("scale", scale, SCALES)
    require_choice("design", design, SINGLE_CHANGE_DESIGNS)
    sampling = Sampling(
        individual,
        time,
        time_order=time_order,
        design=design,
        state_1=state_1,
        state_2=state_2,
        normalize=normalize,
        pseudocount=pseudocount,
        replicate_handling=replicate_handling,
        seed=seed,
        ignore_missing_samples=ignore_missing_samples,
    )
    study = _complete_study(table, metadata, None, drop_incomplete, sampling)
    if not study.directed:
        require_order(study.visits.time, "The sign of a change")
    (series,) = study.series().values()
    changes = series.feature_changes(scale, normalize)
    return pd.DataFrame(changes, study.visits.individuals, series.table.features)


def _complete_study(
    table: TableLike,
    metadata: pd.DataFrame,
    tree: Tree | None,
    drop_incomplete: bool,
    sampling: Sampling,
) -> ChangeStudy:
    checked = Table.read(table)
    checked.check_orientation(metadata)
    rows = SampleRows.match(metadata, checked.samples, sampling.ignore_missing_samples)
    study = ChangeStudy.read(checked, rows, tree, sampling)
    if not drop_incomplete:
        study.require_complete()
    return study
