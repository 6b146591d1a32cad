"""Spread under a pure shift, centres under pure scatter, and traits taken by their ranks."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from skbio import DistanceMatrix

from q2_glmm_mirkat.stats.answering import summarize
from q2_glmm_mirkat.stats.asking import ask
from q2_glmm_mirkat.stats.preparing import Inputs, prepare
from q2_glmm_mirkat.stats.spread_answers import answer_spread
from q2_glmm_mirkat.stats.study import Study

from .depth import scale_rows
from .experiment import DRAWS, Experiment, studies_folder
from .lognormal import make_metadata
from .small import TIMED, arms, conditions, cut, fixed
from .worlds import clusters_of, fold_changes, gaussian, people, sequenced


def real_null(name, study, sizes, make, **question):
    name = f"{name} ({study})"

    def trial(_, random):
        groups, microbiome = cut(study, sizes, random)
        y = make(groups, microbiome.metadata, random)
        yield name, "default", microbiome.test({"y": y}, random, **question)

    return Experiment("spread", name, lambda random: None, trial)


def planted(name, subjects, visits, make, shift, scatter):
    """The groups differ only in the way given. Scatter is the SD of extra log fold changes."""
    groups = clusters_of([visits] * subjects)
    name = f"{name}: {'both' if scatter else 'shift'}"

    def trial(_, random):
        y = pd.factorize(make(groups, None, random), sort=True)[0]
        communities = people(subjects, random)[groups.codes]
        own = groups.codes if not groups.varies(y).any() else np.arange(len(y))
        shifts = (y == 0)[:, None] * fold_changes(own, scatter, random)
        # Each group has the same features in another order, which changes no distance within it.
        for group in range(1, y.max() + 1) if shift else ():
            moved = random.choice(communities.shape[1], int(shift * communities.shape[1]), False)
            communities[np.ix_(y == group, moved)] = communities[np.ix_(y == group, moved[::-1])]
        table = sequenced(communities, random, shifts)
        metadata = pd.DataFrame({"subject": groups.codes, "y": [f"g{g}" for g in y]}, table.index)
        question = ask("y", cluster="subject", permutations=DRAWS, seed=int(random.integers(2**31)))
        inputs = Inputs(metadata, table, None, None, None, None, False, False)
        prepared = prepare(inputs, question, lambda study, *_: study.variables.ids)
        comparison = prepared.study.test(prepared.study.design(question))
        spread = answer_spread(prepared.study, comparison, summarize(comparison))
        yield from generate_hypothesis_rows(name, comparison, spread)

    return Experiment("centre", name, lambda random: None, trial, 0.15 if scatter else 1)


def generate_hypothesis_rows(name, comparison, spread):
    centroids_differ = spread.verdict.code in ("centre_only", "centre_and_spread")
    yield name, "association", {"adaptive": comparison.p_value}
    yield name, "centroid", {"adaptive": 0.0 if centroids_differ else 1.0}
    yield name, "spread", {"adaptive": spread.result.p_value}


def make_dispersion_null(name, subject_count, visit_count, assign_groups):
    """Return an experiment in which one group is twice as dispersed around the same centroid."""
    clusters, name = clusters_of([visit_count] * subject_count), f"{name}: dispersion"

    def trial(_, rng):
        y = pd.factorize(assign_groups(clusters, None, rng), sort=True)[0]
        population = np.sqrt(scale_rows(sequenced(people(200, rng), rng), 1)).to_numpy()
        deviations = rng.permutation(population - population.mean(axis=0))
        points = deviations[clusters.codes] + deviations[subject_count:][: len(y)]
        metadata = make_metadata(subject=clusters.codes, y=[f"g{group}" for group in y])
        matrix = DistanceMatrix(pdist(points * (1 + (y == 0))[:, None]), metadata.index)
        question = ask("y", cluster="subject", permutations=DRAWS, seed=int(rng.integers(2**31)))
        study = Study.read(metadata, question, None, {"hellinger": matrix})
        comparison = study.test(study.design(question))
        spread = answer_spread(study, comparison, summarize(comparison))
        yield from generate_hypothesis_rows(name, comparison, spread)

    return Experiment("centre", name, lambda rng: None, trial)


def outliers(groups, metadata, random):
    return np.exp(2 * gaussian(groups, random, 0.7))


def grades(groups, metadata, random):
    steps = np.digitize(fixed(groups, metadata, random), [0.3, 1.2])
    return np.array(["mild", "moderate", "severe"])[steps]


def experiments():
    if studies_folder() is None:
        return
    spread, by_visit = {"effect": "dispersion"}, {"effect": "dispersion", "time": "visit"}
    yield real_null("spread, 4 against 4", "flores-gut", [4] * 8, arms(4, 4), **by_visit)
    yield real_null("spread, 4 against 20", "flores-gut", [None] * 24, arms(4, 20), **spread)
    yield real_null("spread, 10 against 90", "twins-mz", [None] * 100, arms(10, 90), **spread)
    yield real_null(
        "spread, three groups of 10", "ecam", [None] * 30, arms(10, 10, 10), **spread, **TIMED
    )
    yield real_null(
        "spread, 8 subjects x 3 conditions", "flores-gut", [3] * 8, conditions(3), **spread
    )
    yield real_null("spread, 30 subjects x 2 conditions", "ecam", [4] * 30, conditions(2), **spread)
    yield real_null("ranks, outliers in 8", "ecam", [None] * 8, outliers, family="rank", **TIMED)
    yield real_null(
        "ranks, outliers in 40", "flores-gut", [None] * 40, outliers, family="rank", **TIMED
    )
    yield real_null("ranks, three grades in 30", "twins-mz", [None] * 30, grades, family="rank")
    designs = [
        ("6 against 6, 3 samples each", 12, 3, arms(6, 6)),
        ("10 against 30", 40, 1, arms(10, 30)),
        ("12 subjects x 3 conditions", 12, 3, conditions(3)),
    ]
    for design in designs:
        yield from (planted(*design, *kinds) for kinds in ((0.5, 0), (0.5, 1.5)))
        yield make_dispersion_null(*design)
