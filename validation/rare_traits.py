"""Features and clades of real tables against rare and skewed traits, down to the tails."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from q2_glmm_mirkat.stats.comparison import Comparison
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.data.taxonomy import classify_features
from q2_glmm_mirkat.stats.distances.catalogue import choose_distances
from q2_glmm_mirkat.stats.distances.kernels import kernels_of
from q2_glmm_mirkat.stats.followup.features import feature_tests
from q2_glmm_mirkat.stats.measurements import measure_features
from q2_glmm_mirkat.stats.reads import Reads
from q2_glmm_mirkat.stats.scanning import clade_distances

from .experiment import Experiment, Microbiome, public_study, studies_folder
from .real_microbiomes import microbiome_of

TRUE_PAIRS = 20
CLADES_PER_TRIAL = 5


def cases(groups, times, random):
    return (random.permutation(groups.samples) < 37) * 1


def skewed(groups, times, random):
    return random.lognormal(0, 1.5, groups.samples)


def exposed(groups, times, random):
    return (random.random(groups.samples) < 0.05) * 1


def twelve(groups, times, random):
    return groups.repeat(random.permutation(groups.count) < 12) * 1


def switching_on(groups, times, random):
    starts = random.uniform(*np.quantile(times, [0.2, 0.8]), groups.count)
    return twelve(groups, times, random) * (times > groups.repeat(starts))


TIMED = {"time": "time"}
NULLS = {
    "twins-mz, 37 cases": (cases, {}),
    "twins-mz, lognormal trait": (skewed, {}),
    "flores-gut, 5% of samples exposed": (exposed, TIMED),
    "ecam, 12 children": (twelve, TIMED),
    "ecam, 12 children, trajectory": (twelve, TIMED | {"effect": "trajectory"}),
    "ecam, 12 children switch on": (switching_on, TIMED),
    "ecam, 5% of samples exposed, within": (exposed, TIMED | {"effect": "within"}),
}


@cache
def rarefied(study):
    groups, microbiome = microbiome_of(study)
    table, _, tree = public_study(study)
    counts = Table.read(table).select(sorted(microbiome.metadata.index))
    reads = Reads.of(counts, None).matched(tree, False).rarefied(0)
    one = {"jaccard": microbiome.distances["jaccard"]}  # features need only the null model
    return (
        groups,
        microbiome.metadata,
        Microbiome(one, microbiome.metadata.loc[reads.table.samples]),
        reads,
    )


@cache
def measurements(study, samples):
    return measure_features(rarefied(study)[3], samples)


def null_test(name, random):
    (make, question), study = NULLS[name], name.split(",")[0]
    groups, metadata, microbiome, reads = rarefied(study)
    y = pd.Series(make(groups, metadata["time"].to_numpy(), random), metadata.index)
    return microbiome.compare({"y": y}, random, **question), reads, y


def features_trial(name, pairs, _, random):
    """In the cases, pairs of features trade counts; no other feature's CLR values change."""
    test, reads, y = null_test(name, random)
    table, true, measured = (
        reads.table,
        [],
        measurements(name.split(",")[0], tuple(test.design.ids)),
    )
    if pairs:
        counts, is_case = table.values.toarray(), y[table.samples].to_numpy() == 1
        ranked = np.argsort(-table.prevalence, kind="stable")
        first, second = ranked[:pairs], ranked[400 : 400 + pairs]
        counts[np.ix_(is_case, [*first, *second])] = counts[np.ix_(is_case, [*second, *first])]
        true = [table.features[feature] for feature in [*first, *second]]
        table = Table.read(pd.DataFrame(counts, table.samples, table.features))
        measured = measure_features(replace(reads, table=table), test.design.ids)
    features = feature_tests(test, test.flips(), measured)
    found = features.index[features["q_value"] <= 0.05].isin(true)
    yield (
        f"{name}, {len(true)} true features" if pairs else name,
        "default",
        {
            "false_share": (~found).sum() / max(len(found), 1),
            "tail": (features["p_value"].drop(true, errors="ignore") <= 0.001).mean(),
            "found": found.sum() / len(true) if pairs else np.nan,
        },
    )


@cache
def genera():
    reads = rarefied("twins-mz")[3]
    taxa = pd.read_csv(
        studies_folder() / "twins-mz" / "taxonomy.tsv", sep="\t", index_col=0, dtype=str
    )
    profiles, wanted = reads.profiles(reads.table.samples), choose_distances(None, True)
    members = classify_features(taxa.iloc[:, 0], profiles.shares.features, 6).clades.values()
    return [*filter(None, (clade_distances(profiles, own, reads, wanted) for own in members))]


def clades_trial(_, random):
    design = null_test("twins-mz, 37 cases", random)[0].design
    design = replace(design, question=replace(design.question, permutations=1999))
    for genus in random.choice(len(genera()), CLADES_PER_TRIAL, replace=False):
        result = Comparison.run(design, kernels_of(genera()[genus], design.ids), skewed=True)
        yield "twins-mz genera, 37 cases", "default", {"adaptive": result.p_value}


def experiments():
    if studies_folder() is None:
        return
    for name in NULLS:
        yield Experiment(
            "rare-features", name, lambda random: None, partial(features_trial, name, 0)
        )
    planted = partial(features_trial, "twins-mz, 37 cases", TRUE_PAIRS)
    yield Experiment("rare-features", "true features", lambda random: None, planted, 0.1)
    yield Experiment("rare-clades", "genera", lambda random: None, clades_trial)
