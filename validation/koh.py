"""Koh et al. 2019: the size (Tables 1 to 3) and power (Figures 1 and 2) of the test."""

from functools import partial
from itertools import product

import numpy as np

from q2_glmm_mirkat.options import SCENARIOS, SIMULATED_FAMILIES
from q2_glmm_mirkat.stats.arrays import standardize
from q2_glmm_mirkat.stats.clusters import Clusters
from q2_glmm_mirkat.stats.simulation import studies

from .experiment import Experiment, Microbiome, paper_community

VARIANCES = {"L": 0.5, "M": 1.0, "H": 1.5}
STRUCTURES = ("intercept", "slope")


def world(random, clusters):
    groups, community = (
        Clusters(studies.cluster_sizes(clusters, None, 0, random)),
        paper_community(),
    )
    counts = community.sample(groups, np.full(groups.samples, 10_000), random, carryover=0.5)
    return groups, Microbiome.of(counts, community, groups, time=studies.visit_numbers(groups))


def simulated_columns(made, random, scenario, effect_size, family, structure, level):
    groups, microbiome = made
    features = studies.associated_features(paper_community(), scenario, random)
    signal = studies.feature_signal(microbiome.counts, features)
    x1, x2 = studies.confounders(groups, signal, random)
    times = studies.visit_numbers(groups) if structure == "slope" else None
    predictor = 0.5 * standardize(x1 + x2) + effect_size * signal
    predictor += studies.random_effects(groups, times, VARIANCES[level], random)
    return {"x1": x1, "x2": x2, "y": studies.draw_trait(family, predictor, groups, 0, random)}


def cells(made, random, scenario, effect_size):
    """For each cell of the paper's grid: its name, its family, and a way to test it."""
    groups, microbiome = made
    for family, structure, level in product(SIMULATED_FAMILIES, STRUCTURES, VARIANCES):
        columns = simulated_columns(made, random, scenario, effect_size, family, structure, level)
        model = {"time": "time", "random_slope": True} if structure == "slope" else {}
        test = partial(microbiome.test, columns, random, covariates=["x1", "x2"], **model)
        yield f"{family}|{structure}|{groups.count}|{level}", family, test


def counted(family):
    """Counts get the family that `auto` gives them, even when no count happens to be 0."""
    return "negative-binomial" if family == "poisson" else family


def size(made, random):
    also_unclustered = random.random() < 0.25  # rates this far from 5% need fewer replicates
    for name, family, test in cells(made, random, "random", 0.0):
        yield name, "default", test(family=counted(family))
        yield name, "published", test(family=family, method="published")
        if also_unclustered and family != "poisson":
            flat = {"cluster": None, "time": None, "random_slope": False}
            yield name, "ignoring clusters", test(family=family, method="published", **flat)


def power(made, random, scenario):
    for name, family, test in cells(made, random, scenario, 1.0):
        design = f"{name}|{scenario}"
        yield design, "default", test(family=counted(family))
        yield design, "permutation", test(family=counted(family), method="permutation")
        yield design, "published", test(family=family, method="published")


def experiments():
    for clusters in (20, 50):
        make = partial(world, clusters=clusters)
        yield Experiment("koh-size", str(clusters), make, size)
        for scenario in SCENARIOS:
            trial = partial(power, scenario=scenario)
            yield Experiment("koh-power", f"{clusters} {scenario}", make, trial, share=0.1)
