"""Small studies, cut from real ones: true nulls, and power beside vegan and LDM."""

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.clusters import Clusters
from q2_glmm_mirkat.stats.followup.features import feature_tests
from q2_glmm_mirkat.stats.followup.pairs import compare_pairs
from q2_glmm_mirkat.stats.measurements import measure_features

from . import peers
from .experiment import Experiment, Microbiome, default_distances, studies_folder
from .ordinary import binary, growth
from .rare_traits import rarefied
from .real_microbiomes import microbiome_of
from .worlds import assigned, clusters_of, fold_changes, gaussian, people, sequenced

TIMED = {"time": "time"}


def cut(study, sizes, random):
    """Subjects with so many consecutive samples each; None takes all that one has."""
    groups, microbiome = microbiome_of(study)
    enough = np.flatnonzero(groups.sizes >= max(size or 1 for size in sizes))
    chosen = random.choice(enough, len(sizes), replace=False)
    sizes = [size or groups.sizes[one] for size, one in zip(sizes, chosen)]
    firsts = groups.starts[chosen] + random.integers(groups.sizes[chosen] - sizes + 1)
    rows = np.concatenate([first + np.arange(size) for first, size in zip(firsts, sizes)])
    metadata = microbiome.metadata.iloc[rows]
    metadata = metadata.assign(visit=metadata.groupby("subject").cumcount())
    return clusters_of(sizes), microbiome.of_samples(metadata)


def with_peers(name, microbiome, columns, random, question, suite_share):
    yield name, "default", microbiome.test(columns, random, **question)
    if random.random() < suite_share:
        yield from peers.tests(name, microbiome, columns, question)


def null(name, study, sizes, make, **question):
    """`make(groups, metadata, random)` gives the trait `y`, or a dict of columns."""

    def trial(_, random):
        groups, microbiome = cut(study, sizes, random)
        columns = make(groups, microbiome.metadata, random)
        columns = columns if isinstance(columns, dict) else {"y": columns}
        yield from with_peers(f"{name} ({study})", microbiome, columns, random, question, 0.1)

    return Experiment("small", f"{name} ({study})", lambda random: None, trial)


def arms(*counts):
    return lambda groups, metadata, random: assigned(groups, counts, random)


def by_size(groups, metadata, random):
    return groups.repeat(groups.sizes == groups.sizes.max()) * 1


def fixed(groups, metadata, random):
    return groups.repeat(random.normal(size=groups.count))


def confounded(groups, metadata, random):
    x = fixed(groups, metadata, random)
    ranks = np.argsort(np.argsort((x + 2 * fixed(groups, metadata, random))[groups.starts]))
    return {"x": x, "y": groups.repeat(ranks >= groups.count // 2) * 1}


def by_sex(groups, metadata, random):
    halves = [groups.count // 2] * 2
    return {"x": assigned(groups, halves, random), "y": assigned(groups, halves, random)}


def drifting(groups, metadata, random):
    return gaussian(groups, random, 0.8) + 2 * growth(metadata["time"])


def drifting_binary(groups, metadata, random):
    return binary(1.5 * gaussian(groups, random, 0.8, 0.3), random)


def drifting_count(groups, metadata, random):
    return random.poisson(np.exp(0.5 + 0.7 * gaussian(groups, random, 0.8)))


def switching_on(groups, metadata, random):
    return (metadata["visit"] >= groups.repeat(random.integers(1, groups.sizes + 1))) * 1


def conditions(count):
    def make(groups, metadata, random):
        shuffled = [random.permutation(np.arange(size) % count) for size in groups.sizes]
        return np.array(list("abcdef"))[np.concatenate(shuffled)]

    return make


def survival(groups, metadata, random):
    x = random.normal(size=groups.count)
    failure, censoring = random.exponential(np.exp(-0.5 * x)), random.exponential(2.5, len(x))
    return {"x": x, "y": np.minimum(failure, censoring), "event": (failure <= censoring) * 1}


def uneven_depths(sizes, visits):
    name = f"{sizes[0]} of 1,000 reads against {sizes[1]} of 8,000, {visits} a subject (twins-mz)"
    subject = np.repeat(np.arange(sum(sizes)), visits)
    arm = np.repeat([0, 1], sizes)[subject]

    def trial(_, random):
        depths = np.array([1000, 8000])[arm] * random.lognormal(0, 0.2, len(arm))
        table = sequenced(people(sum(sizes), random)[subject], random, depths=depths)
        metadata = pd.DataFrame(
            {"subject": subject, "visit": np.arange(len(arm)) % visits}, table.index
        )
        microbiome = Microbiome(
            default_distances(
                table, None, int(table.sum(axis=1).min()), int(random.integers(2**31))
            ),
            metadata,
        )
        question = {"time": "visit"} if visits > 1 else {}
        yield from with_peers(name, microbiome, {"y": arm}, random, question, 0.1)

    return Experiment("small", name, lambda random: None, trial)


def nulls():
    for each in (4, 5, 8):
        yield null(f"{each} against {each}", "ecam", [None] * 2 * each, arms(each, each), **TIMED)
    yield null("4 against 4, balanced", "flores-gut", [4] * 8, arms(4, 4), time="visit")
    yield null("3 against 20", "flores-gut", [None] * 23, arms(3, 20))
    yield null("5 against 100", "twins-mz", [None] * 105, arms(5, 100))
    yield null("three groups of 4", "flores-gut", [None] * 12, arms(4, 4, 4))
    for count in (5, 8):
        yield null(f"a fixed measurement in {count}", "flores-gut", [None] * count, fixed)
    yield null("5 against 5, adjusted for sex", "flores-gut", [3] * 10, by_sex, covariates="x")
    yield null(
        "6 against 6, with a confounder", "ecam", [6] * 12, confounded, covariates="x", **TIMED
    )
    for each in (4, 8):
        sizes = [1] * each + [6] * each
        yield null(f"{each} sampled once against {each} six times", "flores-gut", sizes, by_size)
    yield null(
        "between: 8 sampled once against 8 six times",
        "flores-gut",
        sizes,
        by_size,
        effect="between",
    )
    for count in (4, 6, 8, 12, 16):
        yield null(f"a drifting trait in {count}", "ecam", [None] * count, drifting, **TIMED)
    yield null(
        "within: a drifting trait in 6", "ecam", [None] * 6, drifting, effect="within", **TIMED
    )
    yield null("a drifting binary trait in 8", "ecam", [None] * 8, drifting_binary, **TIMED)
    counts = {"family": "negative-binomial", **TIMED}
    yield null("a drifting count in 8", "ecam", [None] * 8, drifting_count, **counts)
    for count in (6, 12):
        yield null(
            f"an exposure switches on in {count}", "ecam", [None] * count, switching_on, **TIMED
        )
    yield null("5 subjects x 3 conditions", "flores-gut", [3] * 5, conditions(3))
    yield null("6 pairs", "ecam", [2] * 6, conditions(2), time="visit")
    yield null("8 subjects x 2 conditions, replicated", "flores-gut", [5] * 8, conditions(2))
    for each in (4, 6):
        paths = {"time": "visit", "effect": "trajectory"}
        yield null(
            f"trajectory: {each} against {each}", "ecam", [4] * 2 * each, arms(each, each), **paths
        )
    events = {"event": "event", "covariates": "x"}
    yield null("times to event of 14", "twins-mz", [1] * 14, survival, **events)
    yield from (uneven_depths(*design) for design in (((6, 6), 3), ((10, 40), 1), ((40, 10), 1)))


def planted(subjects, visits, values, random):
    """Real people's communities, with log fold changes in one direction for each column."""
    subject = np.repeat(np.arange(subjects), visits)
    shifts = values @ fold_changes(np.arange(values.shape[1]), 1.0, random)
    table = sequenced(people(subjects, random)[subject], random, shifts)
    metadata = pd.DataFrame(
        {"subject": subject, "visit": np.arange(len(subject)) % visits}, table.index
    )
    return Microbiome(default_distances(table), metadata)


def power(name, subjects, visits, make, strength, **question):
    groups = Clusters(np.full(subjects, visits))

    def trial(_, random):
        y = make(groups, None, random)
        values = y[:, None] if y.dtype == float else pd.get_dummies(y).to_numpy(float)
        microbiome = planted(subjects, visits, strength * values, random)
        yield from with_peers(name, microbiome, {"y": y}, random, question, 1.0)

    return Experiment("small-power", name, lambda random: None, trial, 0.15)


def wandering(groups, metadata, random):
    return gaussian(groups, random, 0.7, 0.0)


def powers():
    timed = {"time": "visit"}
    yield power("4 against 4", 8, 4, arms(4, 4), 1.3, **timed)
    yield power("6 against 6", 12, 4, arms(6, 6), 0.9, **timed)
    yield power("3 against 20", 23, 3, arms(3, 20), 1.1, **timed)
    yield power("12 against 12", 24, 3, arms(12, 12), 0.55, **timed)
    for count, strength in ((4, 0.3), (6, 0.2), (12, 0.12)):
        yield power(f"a drifting trait in {count}", count, 8, wandering, strength, **timed)
    yield power("within: a drifting trait in 6", 6, 8, wandering, 0.1, effect="within", **timed)
    yield power("5 subjects x 3 conditions", 5, 3, conditions(3), 0.2)
    yield power("6 pairs", 6, 2, conditions(2), 0.25)


def pairs_null(name, study, sizes, make):
    """The chance that any pair is called different."""

    def trial(_, random):
        groups, microbiome = cut(study, sizes, random)
        test = microbiome.compare({"y": make(groups, microbiome.metadata, random)}, random)
        pairs = compare_pairs(microbiome.study(test.design), test.design)
        yield f"{name} ({study})", "pairs", {"adaptive": pairs["p_adjusted"].min()}

    return Experiment("small-claims", name, lambda random: None, trial)


def true_pair_trial(_, random):
    """Two of four conditions are alike, and the others differ hugely."""
    y = conditions(4)(Clusters(np.full(8, 4)), None, random)
    microbiome = planted(8, 4, np.column_stack([y == "c", y == "d"]) * 1.0, random)
    design = microbiome.compare({"y": y}, random).design
    pairs = compare_pairs(microbiome.study(design), design)
    name = "8 subjects x 4 conditions, two alike (twins-mz)"
    yield name, "pairs", {"adaptive": pairs["p_adjusted"].iloc[0]}


def features_null(name, study, sizes, make, **question):
    """With no true feature, the false discovery rate is the chance of any discovery."""

    def trial(_, random):
        groups, microbiome = cut(study, sizes, random)
        columns = {"y": make(groups, microbiome.metadata, random)}

        def smallest_q():
            test = microbiome.compare(columns, random, **question)
            measured = measure_features(rarefied(study)[3], test.design.ids)
            return feature_tests(test, test.flips(), measured)["q_value"].min()

        try:
            yield f"{name} ({study})", "features", {"adaptive": smallest_q()}
        except stats.UntestableError:
            yield f"{name} ({study})", "features", {"adaptive": np.nan}

    return Experiment("small-claims", f"features, {name}", lambda random: None, trial)


def experiments():
    if studies_folder() is None:
        return
    yield from nulls()
    yield from powers()
    yield pairs_null("four groups of 6", "flores-gut", [2] * 24, arms(6, 6, 6, 6))
    yield pairs_null("8 subjects x 4 conditions", "flores-gut", [4] * 8, conditions(4))
    yield Experiment("small-claims", "two alike", lambda random: None, true_pair_trial)
    yield features_null("5 against 30", "ecam", [3] * 35, arms(5, 30))
    yield features_null("an exposure switches on in 6", "ecam", [8] * 6, switching_on, **TIMED)
    yield features_null("6 subjects x 3 conditions", "ecam", [3] * 6, conditions(3), **TIMED)
    yield features_null("a drifting trait in 8", "ecam", [10] * 8, drifting, **TIMED)
    yield features_null("an exposure switches on in 12", "ecam", [8] * 12, switching_on, **TIMED)
