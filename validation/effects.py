"""Groups, between, within, trajectories and features: nulls that hold the other effects."""

import numpy as np
import pandas as pd

from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.followup.features import feature_tests
from q2_glmm_mirkat.stats.measurements import measure_features
from q2_glmm_mirkat.stats.reads import Reads
from q2_glmm_mirkat.stats.simulation.studies import cluster_sizes, visit_times

from .experiment import Experiment
from .worlds import (
    FEATURES,
    assigned,
    clusters_of,
    effect,
    gaussian,
    plain,
    small_community,
    world,
)

STRENGTH = 0.4  # the standard deviation of a real effect's log fold changes
SWAPPED_PAIRS = 8


def follow_up(random, visits=5):
    """30 subjects, some of whom drop out."""
    return clusters_of(cluster_sizes(30, visits, 0.1, random))


def built_in(name, make, power=False, **question):
    """The trait is part of the world, so each replicate has a world of its own."""

    def trial(_, random):
        yield name, "default", make(random)[1].test({}, random, **question)

    suite = "effects-power" if power else "effects"
    return Experiment(suite, name, lambda random: None, trial, 0.25 if power else 1.0)


def three_groups(strength, fixed):
    def make(random):
        groups = follow_up(random)
        level = np.digitize(gaussian(groups, random, 0.7), [-0.8, 0.4])
        if fixed:
            level = assigned(groups, [6, 10, 14], random)
        shifts = strength * random.standard_normal((3, FEATURES))[level]
        return world(groups, random, shifts, y=np.array(list("abc"))[level])

    return make


def visits(strength):
    def make(random):
        groups = follow_up(random, 4)
        visit = visit_times(groups, False, random).astype(int)
        return world(groups, random, strength * random.standard_normal((5, FEATURES))[visit])

    return make


def levels(between, within):
    def make(random):
        groups = follow_up(random)
        y = gaussian(groups, random, 0.5)
        means = groups.repeat(groups.mean(y))
        shifts = effect(between * means + within * (y - means), random)
        return world(groups, random, shifts, y=y)

    return make


def paths(interaction, irregular=False, arms=(12, 18)):
    """Each sample shows either its group's or its time's shift, so that the two add exactly."""

    def make(random):
        groups = follow_up(random)
        arm, time = assigned(groups, arms, random), visit_times(groups, irregular, random)
        either = random.random(groups.samples) < 0.5
        shifts = effect(either * (2 * (arm > 0) - 1), random) + effect(~either * time / 3, random)
        shifts += effect(interaction * (arm > 0) * (time - 3), random)
        return world(groups, random, shifts, y=np.array(list("abc"))[arm], time=time)

    return make


def discoveries(clusters, swapped):
    """In one arm, pairs of features trade counts; no other feature's CLR values change."""
    name = f"{clusters} clusters, {2 * swapped} true features"

    def trial(made, random):
        groups, microbiome = made
        community, arm = small_community(), assigned(groups, [clusters // 2] * 2, random)
        ranked = np.argsort(community.proportions)[::-1]
        common, scarce = ranked[:swapped], ranked[30 : 30 + swapped]
        counts = microbiome.counts.toarray()
        counts[np.ix_(arm == 1, [*common, *scarce])] = counts[np.ix_(arm == 1, [*scarce, *common])]
        test = microbiome.compare({"y": arm}, random, time="time", permutations=9999)
        table = Table.read(pd.DataFrame(counts, microbiome.metadata.index, community.features))
        found = (
            feature_tests(test, test.flips(), measure_features(Reads.of(table, 0), test.design.ids))
            .query("q_value <= 0.05")
            .index
        )
        true = found.isin([community.features[f] for f in [*common, *scarce]]).sum()
        false_share = (len(found) - true) / max(len(found), 1)
        yield name, "default", {"false_share": false_share, "found": true / max(2 * swapped, 1)}

    return Experiment("features", name, plain(([3, 4, 5] * 10)[:clusters]), trial)


def experiments():
    timed = {"time": "time"}
    for strength, power in ((0.0, False), (STRENGTH, True)):
        yield built_in("three groups, fixed", three_groups(strength, True), power, **timed)
        yield built_in("three groups, changing", three_groups(strength, False), power, **timed)
        yield built_in("visit as the trait", visits(strength), power, trait="time", **timed)
        yield built_in("between", levels(strength, STRENGTH), power, effect="between", **timed)
        yield built_in("within", levels(STRENGTH, strength), power, effect="within", **timed)
        trajectories = {
            "trajectory": paths(strength),
            "trajectory, irregular visits": paths(strength, irregular=True),
            "trajectory, three groups": paths(strength, arms=(8, 10, 12)),
        }
        for name, make in trajectories.items():
            yield built_in(name, make, power, effect="trajectory", **timed)
    for clusters in (12, 30):
        yield discoveries(clusters, 0)
        yield discoveries(clusters, SWAPPED_PAIRS)
