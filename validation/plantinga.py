"""Plantinga et al. 2019: the size (Table 2) and power (Figure 2) of tests on paired changes."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.arrays import standardize
from q2_glmm_mirkat.stats.clusters import Clusters

from .experiment import Experiment, Microbiome, paper_community, sample_ids

OUTCOMES = ("continuous", "binary", "time-to-event")
EFFECT_SIZE = 1.0
# The paper's panels: the scale of the change that matters, and whose change it is.
PANELS = {
    "A": ("presence", "rare clade"),
    "B": ("presence", "60 random"),
    "C": ("proportion", "common clade"),
    "D": ("proportion", "10 most abundant"),
    "E": ("clr", "common clade"),
    "F": ("clr", "10 most abundant"),
}


def world(random, individuals):
    """A second sample is the first with about 9% of features lost and the rest reweighted."""
    community = paper_community()
    depths = np.full(individuals, 1000)
    first = community.sample(Clusters.singletons(individuals), depths, random).toarray()
    weights = random.lognormal(0, random.beta(20, 20) * np.sqrt(2), first.shape)
    weights *= random.random(first.shape) > random.beta(3, 30)
    second = np.round(first * weights)
    ids = sample_ids(2 * individuals)
    table = pd.DataFrame(np.vstack([first, second]), ids, community.features)
    columns = {"person": ids[:individuals] * 2, "time": np.repeat([1, 2], individuals)}
    paired = {"metadata": pd.DataFrame(columns, ids), "individual": "person", "time": "time"}
    changes = cache(partial(stats.feature_changes, table, normalize=True, **paired))
    distances = stats.change_distances(
        table, tree=community.tree, normalize=True, threads=1, **paired
    )
    return changes, Microbiome(distances, pd.DataFrame(index=ids[:individuals]))


def outcome(kind, signal, random):
    x1, x2 = random.standard_normal(len(signal)), random.integers(2, size=len(signal))
    predictor, columns = 0.5 * x1 + 0.5 * x2 + signal, {"x1": x1, "x2": x2}
    question = {"cluster": None, "covariates": ["x1", "x2"]}
    if kind == "continuous":
        return columns | {"y": predictor + random.standard_normal(len(signal))}, question
    if kind == "binary":
        return columns | {"y": (random.random(len(signal)) < expit(predictor)) * 1}, question
    failure = random.exponential(np.exp(-predictor))
    censoring = random.exponential(2.5, len(signal))  # censors about a quarter
    columns |= {"y": np.minimum(failure, censoring), "event": (failure <= censoring) * 1}
    return columns, question | {"event": "event"}


def size(made, random):
    microbiome = made[1]
    individuals = len(microbiome.metadata)
    for kind in OUTCOMES:
        columns, question = outcome(kind, np.zeros(individuals), random)
        for label, method in {"default": "auto", "published": "published"}.items():
            p_values = microbiome.test(columns, random, method=method, **question)
            yield f"{kind}|{individuals}", label, p_values


@cache
def fixed_sets():
    """Of 20 clades, those nearest to the paper's 1.7% and 7.8% of reads."""
    community = paper_community()
    clades = community.clades(20)
    shares = np.array([community.proportions[clade].sum() for clade in clades])
    return {
        "rare clade": clades[np.abs(shares - 0.017).argmin()],
        "common clade": clades[np.abs(shares - 0.078).argmin()],
        "10 most abundant": np.argsort(community.proportions)[-10:],
    }


def power(made, random):
    changes, microbiome = made
    features = np.array(paper_community().features)
    sets = fixed_sets() | {"60 random": random.choice(len(features), 60, replace=False)}
    for panel, (scale, which) in PANELS.items():
        total = changes(scale=scale).filter(items=features[sets[which]]).sum(axis=1).to_numpy()
        columns, question = outcome("continuous", EFFECT_SIZE * standardize(total), random)
        for label, method in {"default": "auto", "published": "published"}.items():
            yield panel, label, microbiome.test(columns, random, method=method, **question)


def experiments():
    for individuals in (50, 100, 200):
        yield Experiment(
            "pldist-size", str(individuals), partial(world, individuals=individuals), size
        )
    yield Experiment("pldist-power", "100", partial(world, individuals=100), power, share=0.25)
