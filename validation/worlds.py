"""Microbiomes with lasting differences between subjects, drift, and chosen effects."""

from functools import cache

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.clusters import Clusters
from q2_glmm_mirkat.stats.simulation.studies import drifting_noise, visit_times

from .experiment import Microbiome, public_study, sample_ids, studies_folder

FEATURES = 150
DEPTH = 3000


@cache
def small_community():
    return stats.Community.synthetic(FEATURES)


def clusters_of(sizes):
    return Clusters(np.asarray(sizes, dtype=np.int64))


def effect(values, random):
    """Log fold changes that follow these per-sample values, in a random direction."""
    return np.outer(values, random.standard_normal(FEATURES))


def background(groups, random, drift=0.7):
    """Stationary: no visit differs from another in distribution."""
    lasting = groups.repeat(random.standard_normal((groups.count, FEATURES)))
    return 0.7 * lasting + 0.7 * drifting_noise(groups, drift, random, (FEATURES,))


def counts_of(groups, shifts, random, depths=DEPTH):
    depths = np.broadcast_to(depths, groups.samples)
    return small_community().sample(groups, depths, random, shifts=shifts)


def world(groups, random, shifts=0.0, spread=1.0, **columns):
    """The clusters, and a microbiome whose metadata has `time` and the given columns."""
    columns.setdefault("time", visit_times(groups, False, random))
    shifts = background(groups, random) * np.reshape(spread, (-1, 1)) + shifts
    counts = counts_of(groups, shifts, random)
    return groups, Microbiome.of(counts, small_community(), groups, **columns)


def plain(sizes):
    return lambda random: world(clusters_of(sizes), random)


def gaussian(groups, random, drift=0.0, variance=1.0):
    lasting = groups.repeat(random.normal(0, np.sqrt(variance), groups.count))
    return lasting + drifting_noise(groups, drift, random)


def assigned(groups, counts, random):
    """Whole clusters dealt at random into groups of these sizes."""
    return groups.repeat(random.permutation(np.repeat(np.arange(len(counts)), counts)))


@cache
def _people():
    """One community per unrelated person: the twins' if they are at hand, or else simulated."""
    if studies_folder() is None:
        groups, random = Clusters.singletons(200), np.random.default_rng(0)
        return counts_of(groups, background(groups, random), random, 20_000).toarray() + 0.05
    table, metadata, _ = public_study("twins-mz")
    counts = table.matrix_data.T.toarray()[~metadata["familyid"].duplicated().to_numpy()]
    return counts[:, np.argsort(-(counts > 0).sum(axis=0), kind="stable")[:800]]


def people(count, random):
    return _people()[random.choice(len(_people()), count, replace=False)]


def fold_changes(codes, strength, random):
    """One random direction for each code, for `sequenced`."""
    codes = np.asarray(codes, dtype=int)
    return strength * random.standard_normal((codes.max() + 1, _people().shape[1]))[codes]


def sequenced(communities, random, shifts=0.0, depths=DEPTH):
    weights = communities * np.exp(shifts + 0.4 * random.standard_normal(communities.shape))
    depths = np.broadcast_to(depths, len(weights)).astype(int)
    counts = random.multinomial(depths, weights / weights.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, sample_ids(len(counts))).add_prefix("f")
