"""Real associations: power in subsets of their studies, and how much the seed matters."""

from functools import cache, partial

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.comparison import Comparison
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.depth_control import is_depth_associated
from q2_glmm_mirkat.stats.distances.catalogue import choose_distances
from q2_glmm_mirkat.stats.distances.kernels import kernels_of
from q2_glmm_mirkat.stats.methods import auto, permutation
from q2_glmm_mirkat.stats.reads import Reads

from .experiment import Experiment, Microbiome, default_distances, public_study, studies_folder

# The cluster and the time; then each trait, with the number of clusters to draw.
STUDIES = {
    "twins-mz": ("familyid", None, {"body_mass_index": 60, "age": 60}),
    "throat": (None, None, {"SmokingStatus": 36, "Sex": 44}),
    "ecam": ("host_subject_id", "day_of_life", {"delivery": 18, "diet": 24, "antiexposedall": 32}),
    "nod-mice": ("MouseID", "SampleTime", {"Antibiotics": 11}),
    "flores-gut": ("PersonalID", None, {"Gender": 50, "SampleAntibioticDisturbance": 60}),
}
SEEDS, SEED_DRAWS = 10, 99_999


def inputs(study):
    table, metadata, tree = public_study(study)
    if study == "ecam":
        metadata = metadata[metadata["mom_child"] == "C"]
    return table.filter(metadata.index, inplace=False), metadata, tree


@cache
def both_distances(study):
    table, _, tree = inputs(study)
    return default_distances(table, tree), default_distances(table, tree, once=True)


@cache
def get_depth_control(study):
    """Return the depth proxies, and the distances for subsets whose trait they are related to."""
    table, _, tree = inputs(study)
    reads = Reads.of(Table.read(table), None).matched(tree, False).rarefied(0)
    if (proxies := reads.build_depth_proxies()) is None:
        return None, None
    reads = reads.apply_detection_limit()
    metrics = choose_distances(None, tree is not None)
    return proxies, reads.distances(reads.profiles(reads.table.samples), metrics)


@cache
def rows_of(study, trait):
    (cluster, time, _), metadata = STUDIES[study], inputs(study)[1]
    metadata = metadata.loc[list(both_distances(study)[0]["jaccard"].ids)]
    columns = {"y": metadata[trait], "subject": metadata[cluster] if cluster else metadata.index}
    return (
        pd.DataFrame(columns | ({"time": metadata[time]} if time else {}))
        .replace("na", np.nan)
        .dropna()
    )


def power_trial(study, trait, count, _, random):
    rows, name = rows_of(study, trait), f"{study}, {trait}, {count} clusters"
    rows = rows[rows["subject"].isin(random.choice(rows["subject"].unique(), count, replace=False))]
    question = {"time": "time"} if "time" in rows else {}
    expected, once = (Microbiome(distances, rows) for distances in both_distances(study))
    try:
        test = expected.compare({}, random, **question)
        proxies, censored = get_depth_control(study)
        if proxies is not None and is_depth_associated(proxies, [lambda: test.design]):
            test = Comparison.run(test.design, kernels_of(censored, test.design.ids))
        exact = auto.METHOD.choose(test.design) is permutation.METHOD
        plain = once.compare({}, random, method="permutation" if exact else "sign-flip", **question)
    except stats.UntestableError:
        yield name, "default", {"adaptive": np.nan}
        return
    yield name, "default", {"adaptive": test.p_value}
    yield (
        name,
        "as 0.1.0",
        {"adaptive": max(plain.outcome.pool.published_p_values()[1], plain.outcome.smallest_p)},
    )
    yield name, "Bray-Curtis alone", {"adaptive": test.p_values["braycurtis"]}


def seed_trial(study, trait, of_change, _, random):
    table, metadata, tree = inputs(study)
    cluster, time, _ = STUDIES[study]
    time = time or ("WeeksSinceStart" if study == "flores-gut" else None)
    metadata = metadata[[*filter(None, [trait, cluster, time])]]
    shared = {"trait": trait, "tree": tree, "time": time, "permutations": SEED_DRAWS, "threads": 1}
    shared["seed"] = int(random.integers(2**31))
    if of_change:
        found = stats.change_test(
            table, metadata, individual=cluster, replicate_handling="pool", **shared
        )
        results = {"pattern of change": found.result, "amount of change": found.amount}
    else:
        results = {
            "community": stats.analyze(metadata, table=table, cluster=cluster, **shared).result
        }
    for claim, result in results.items():
        each = result.p_values.add_prefix("seeded ")
        yield f"{study}, {trait}, {claim}", "default", {"adaptive": result.p_value, **each}


def experiments():
    if studies_folder() is None:
        return
    for study, (_, _, traits) in STUDIES.items():
        for trait, count in traits.items():
            trial = partial(power_trial, study, trait, count)
            yield Experiment("real-power", f"{study}, {trait}", lambda random: None, trial, 0.2)
    for case in (
        ("ecam", "antiexposedall", False),
        ("throat", "Sex", False),
        ("flores-gut", "SampleAntibioticDisturbance", False),
        ("ecam", "diet", True),
        ("flores-gut", "PersonalIDAntibioticDisturbance", True),
    ):
        name, trial = ", ".join(case[:2]), partial(seed_trial, *case)
        yield Experiment("seeds", name, lambda random: None, trial, share=1e-9, chunk=SEEDS)
