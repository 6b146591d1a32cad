"""The association test on ready distances."""

from collections.abc import Iterable

import pandas as pd
from skbio import DistanceMatrix

from ..options import Default
from .answering import answer_with_pairs
from .asking import ask
from .compute import using_threads
from .data.matrices import Distances, named_distances
from .docstrings import documented
from .followup.pairs import pairs_of
from .results import AssociationResult
from .study import Study


@documented("koh2019", "hemerik2020")
def association_test(
    distances: Distances | DistanceMatrix,
    metadata: pd.DataFrame,
    trait: str,
    cluster: str | None = None,
    covariates: str | Iterable[str] | None = None,
    time: str | None = None,
    *,
    individual: str | None = None,
    time_order: Iterable[object] | None = None,
    event: str | None = None,
    family: str = Default.FAMILY,
    random_slope: bool = False,
    method: str = Default.METHOD,
    effect: str = Default.EFFECT,
    reference: object = None,
    trait_order: Iterable[object] | None = None,
    permutations: int = Default.PERMUTATIONS,
    seed: int = Default.SEED,
    ignore_missing_samples: bool = False,
    threads: int | str = Default.THREADS,
) -> AssociationResult:
    """Test whether the microbiome is associated with a trait.

    Returns
    -------
    AssociationResult
        The adaptive `p_value`, each distance's `p_values`, and the `answer` in words.

    Raises
    ------
    InputError
        A ValueError that names the cause. UntestableError is the kind for sound input whose
        design cannot answer the question.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> distances = stats.sample_distances(study.table, study.tree)
    >>> result = stats.association_test(distances, study.metadata, "trait", cluster="subject")
    >>> result.n_clusters, result.family, result.method
    (30, 'gaussian', 'sign-flip')
    """
    question = ask(
        trait,
        cluster=cluster,
        individual=individual,
        covariates=covariates,
        time=time,
        time_order=time_order,
        event=event,
        family=family,
        random_slope=random_slope,
        method=method,
        effect=effect,
        reference=reference,
        trait_order=trait_order,
        permutations=permutations,
        seed=seed,
    )
    study = Study.read(metadata, question, None, named_distances(distances), ignore_missing_samples)
    with using_threads(threads):
        design = study.design(question)
        pairs_of(design)  # a mistyped reference should not wait for the test
        return answer_with_pairs(study, study.test(design))
