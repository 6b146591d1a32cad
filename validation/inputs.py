"""Columns that may be codes, and tables that are not plain counts."""

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats

from .changes import answers, paired_study
from .experiment import DRAWS, Experiment, Microbiome, default_distances, prepared_change
from .worlds import fold_changes, people, sequenced


def runs(name, codes, each, spread, per_subject=1):
    """Only the runs differ: in the microbiome and, with this standard deviation, in the trait."""
    samples = len(codes) * each
    subject = np.arange(samples) // per_subject

    def world(random):
        run = random.permutation(np.repeat(np.arange(len(codes)), each))
        communities = people(subject[-1] + 1, random)[subject]
        table = sequenced(communities, random, fold_changes(run, 0.8, random))
        metadata = pd.DataFrame({"subject": subject, "run": np.array(codes)[run]}, table.index)
        return run, Microbiome(default_distances(table), metadata)

    def trial(made, random):
        run, microbiome = made
        y = random.normal(0, spread, len(codes))[run] + random.standard_normal(samples)
        y += random.standard_normal(samples)[subject] * (per_subject > 1)
        yield from both_readings(name, microbiome, {"y": y}, "run", random)

    return Experiment("columns", name, world, trial)


def both_readings(name, microbiome, columns, covariate, random):
    values = microbiome.metadata[covariate]
    if values.dtype == object:
        values = pd.to_datetime(values).map(pd.Timestamp.toordinal)
    for method, extra in {"default": {}, "as a line": {covariate: values + 0.5}}.items():
        yield name, method, microbiome.test(columns | extra, random, covariates=covariate)


def ages(count, oldest, strength):
    name = f"power: {count} people aged 20 to {oldest}"

    def trial(_, random):
        age = random.integers(20, oldest + 1, count)
        old, own = (age - age.mean()) / age.std(), random.standard_normal(count)
        shifts = fold_changes(np.zeros(count), 0.3, random) * old[:, None]
        shifts += fold_changes(np.zeros(count), strength, random) * own[:, None]
        table = sequenced(people(count, random), random, shifts)
        metadata = pd.DataFrame({"subject": np.arange(count), "age": age}, table.index)
        microbiome = Microbiome(default_distances(table), metadata)
        yield from both_readings(name, microbiome, {"y": old + own}, "age", random)

    return Experiment("columns", name, lambda random: None, trial, 0.25)


def shares_of(table, decimals):
    percentages = 100 * table.div(table.sum(axis=1), axis=0)
    values = percentages.to_numpy()
    return pd.DataFrame(values if decimals is None else values.round(decimals), table.index)


def depths_for(arm, depths, random, spread=0.2):
    return np.array(depths)[arm] * random.lognormal(0, spread, len(arm))


def proportions(decimals, sizes, depths):
    kind = "exact" if decimals is None else "rounded"
    name = (
        f"{kind} proportions, {sizes[0]} of {depths[0]:,} reads against {sizes[1]} of {depths[1]:,}"
    )
    arm = np.repeat([0, 1], sizes)

    def trial(_, random):
        table = sequenced(people(len(arm), random), random, depths=depths_for(arm, depths, random))
        yield from analysed(name, shares_of(table, decimals), arm, random)

    return Experiment("tables", name, lambda random: None, trial)


def analysed(name, table, arm, random):
    metadata = pd.DataFrame({"y": arm}, table.index)
    options = {"permutations": DRAWS, "seed": int(random.integers(2**31)), "threads": 1}
    analysis = stats.analyze(metadata, table=table, trait="y", **options)
    yield name, "default", {"adaptive": analysis.result.p_value}
    # With no true feature, the false discovery rate is the chance of any discovery.
    yield name, "features", {"adaptive": analysis.features["q_value"].min()}


def failed_trial(_, random):
    """Most samples failed, and more often in one group."""
    arm = np.arange(70) % 2
    failed = random.random(70) < 0.45 + 0.25 * arm
    depths = np.where(failed, random.integers(3, 120, 70), 8000 * random.lognormal(0, 0.4, 70))
    table = sequenced(people(70, random), random, depths=depths)
    yield from analysed("most samples failed", table, arm, random)


def rounded_changes_trial(_, random):
    depths = np.repeat(depths_for(np.repeat([0, 1], 20), [2000, 6000], random, 0.6), 2)
    table, metadata = paired_study((20, 20), random, depths=depths)
    prepared = prepared_change(shares_of(table, 3), metadata, int(random.integers(2**31)))
    name = "change-test on rounded proportions, 2,000 reads against 6,000"
    yield from answers(name, prepared, ["amount", "direction"])


def experiments():
    dates = [str(pd.Timestamp("2020-01-06") + pd.Timedelta(weeks=3 * n))[:10] for n in range(8)]
    for label, spread in {"large": 1.0, "small": 0.4}.items():
        yield runs(f"runs 1 to 8, {label} effect", range(1, 9), 8, spread)
        yield runs(f"plates 101 to 116 of 4 samples, {label} effect", range(101, 117), 4, spread)
        yield runs(f"8 run dates, {label} effect", dates, 8, spread)
    yield runs("runs 1 to 12 across 30 subjects", range(1, 13), 10, 0.7, per_subject=4)
    yield ages(60, 70, 0.2)
    yield ages(150, 70, 0.12)
    yield ages(100, 29, 0.15)
    yield proportions(None, (20, 20), (2000, 6000))
    yield proportions(3, (40, 40), (1000, 10_000))
    yield proportions(3, (10, 40), (1000, 10_000))
    yield Experiment("tables", "failed", lambda random: None, failed_trial)
    yield Experiment("tables", "changes", lambda random: None, rounded_changes_trial)
