"""When clusters are too few to reach 0.05: the test by individual, and how much clusters differ."""

from dataclasses import replace

import numpy as np

from ..arrays import independent_columns, row_codes
from ..design.design import Design
from ..design.question import Question
from ..design.variables import Variables
from ..distances.catalogue import familiar
from ..errors import UntestableError
from ..results import ByIndividual
from ..study import Study
from .cluster_similarity import compute_similarity_p_value
from .variation import Components


def by_individual(study: Study, variables: Variables, question: Question) -> ByIndividual | None:
    """None unless some cluster has several individuals, and those can be tested."""
    cluster, individual = variables.cluster, variables.individual
    if cluster is None or individual is None:
        return None
    regrouped = replace(variables, cluster=individual, individual=None, nesting=None)
    try:
        design = Design.build(regrouped, question)
        comparison = study.test(design)
    except UntestableError:
        return None
    owner = dict(zip(variables.ids, cluster.values))
    clusters = row_codes(np.array([owner[name] for name in design.ids]))
    if clusters.max() + 1 == design.units.count:
        return None
    name, kernels = familiar(comparison.kernels), study.kernels(design.ids)
    model = np.column_stack([design.fixed.basis, design.responses])
    components = Components.of(
        independent_columns(model)[0], {"cluster": clusters, "individual": design.units.codes}
    )
    share = p_clusters = np.nan
    if components.is_estimable("cluster"):
        share = components.shares(kernels[name])["cluster"]
        used = [kernels[name] for name in comparison.kernels]
        p_clusters = compute_similarity_p_value(design, used, clusters[design.units.starts])
    return ByIndividual(comparison.p_value, design.units.count, name, share, p_clusters)
