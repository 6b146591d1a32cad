"""Forecasts of power, beside the power that is then seen."""

from functools import cache

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats

from .experiment import Experiment, Microbiome, default_distances, studies_folder
from .layouts import grid
from .real_effects import both_distances, inputs, rows_of
from .worlds import fold_changes, people, sequenced

POPULATION = 600  # subjects, from whom the planned studies are drawn


def subset_test(microbiome, chosen, random, **question):
    rows = microbiome.metadata[microbiome.metadata["subject"].isin(chosen)]
    return microbiome.of_samples(rows).test({}, random, **question)


@cache
def real_forecast(study, trait, count, effect):
    """With the whole study as the pilot."""
    (table, _, tree), rows = inputs(study), rows_of(study, trait)
    question = {"trait": "y", "effect": effect, "time": "time" if "time" in rows else None}
    if trait == "SampleTime":
        question["trait"] = "time"
    options = {"tree": tree, "clusters": count, "cluster": "subject", "threads": 1, **question}
    found = stats.power_analysis(rows, table=table.filter(rows.index, inplace=False), **options)
    return found.power(count, found.samples[0]), question, found.pilot.plan.sizes(count)


def real(study, trait, count, effect="overall"):
    name = f"{study}, {trait}{f', {effect}' * (effect != 'overall')}|{count}"

    def trial(_, random):
        (power, question, sizes), rows = (
            real_forecast(study, trait, count, effect),
            rows_of(study, trait),
        )
        # Groups have the sizes that the forecast is for.
        groups = rows.groupby("y")["subject"].unique() if sizes else [rows["subject"].unique()]
        chosen = np.concatenate(
            [random.choice(g, n, False) for g, n in zip(groups, sizes or [count])]
        )
        found = subset_test(Microbiome(both_distances(study)[0], rows), chosen, random, **question)
        yield name, "default", {**found, "forecast": power}

    return Experiment("forecasts", name.replace("|", " "), lambda random: None, trial)


def simulated_study(kind, subjects, visits, strength, random):
    rows = grid(subject=subjects, time=visits)
    subject, time = rows["subject"].to_numpy(), rows["time"].to_numpy()
    y = {
        "two groups": subject % 2,
        "1 : 3": subject % 4 > 0,
        "three groups": subject % 3,
        "a measurement": random.normal(size=subjects)[subject],
        "paired": (subject + time) % 2,
        "trajectory": subject % 2,
    }[kind] * 1
    values = y[:, None] if y.dtype == float else pd.get_dummies(y).to_numpy(float)
    if kind == "trajectory":
        values = ((y - 0.5) * (time - time.mean()))[:, None]
    shifts = values @ fold_changes(np.arange(values.shape[1]), strength, random)
    communities = people(200, random)[random.choice(200, subjects, replace=subjects > 200)]
    table = sequenced(communities[subject], random, shifts + fold_changes(subject, 0.5, random))
    return table, rows.assign(y=y if y.dtype == float else [f"g{code}" for code in y]).set_axis(
        table.index
    )


PLANS = {  # the question, the plan that stands for it, and what its groups repeat over
    "two groups": ({}, {}, 2),
    "1 : 3": ({}, {"group_sizes": [1, 3]}, 4),
    "three groups": ({}, {"group_sizes": [1, 1, 1]}, 3),
    "a measurement": ({}, {"family": "gaussian"}, 1),
    "paired": ({"effect": "within"}, {}, 1),
    "trajectory": ({"effect": "trajectory", "time": "time"}, {}, 2),
}


@cache
def population(kind, visits, strength):
    random = np.random.default_rng(0)
    table, rows = simulated_study(kind, POPULATION, visits, strength, random)
    distances, options = default_distances(table), {"permutations": 1, **PLANS[kind][0]}
    result = stats.association_test(distances, rows, "y", "subject", **options)
    return Microbiome(distances, rows), max(
        result.effect_sizes.loc["braycurtis", "corrected"], 0
    ) * bool(strength)


def simulated(kind, pilot, visits, strength):
    """A pilot of two visits without the trait, and a study four times its size."""
    name, (question, plan, period) = (
        f"{kind}, {visits} visits{', no effect' * (not strength)}|{4 * pilot}",
        PLANS[kind],
    )

    def forecast(random):
        table, rows = simulated_study("two groups", pilot, 2, 0, random)
        options = {
            "r_squared": population(kind, visits, strength)[1],
            "cluster": "subject",
            "threads": 1,
        }
        found = stats.power_analysis(
            rows.drop(columns="y"), table=table, **options, **question, **plan
        )
        return found.power(4 * pilot, visits)

    def trial(power, random):
        firsts = random.choice(POPULATION // period, (4 * pilot // period, period), replace=False)
        chosen = (period * firsts + np.arange(period)).ravel()
        found = subset_test(population(kind, visits, strength)[0], chosen, random, **question)
        yield name, "default", {**found, "forecast": power}

    return Experiment(
        "forecasts-named", name.replace("|", " ").replace(":", "to"), forecast, trial, 0.2
    )


def experiments():
    if studies_folder() is None:
        return
    for study, trait, counts in (
        ("twins-mz", "body_mass_index", (40, 80, 120)),
        ("twins-mz", "age", (100,)),
        ("flores-gut", "Gender", (24, 50)),
        ("flores-gut", "SampleAntibioticDisturbance", (50,)),
        ("ecam", "delivery", (12, 18, 26)),
        ("ecam", "diet", (24,)),
        ("nod-mice", "Antibiotics", (10, 14)),
        ("nod-mice", "SampleTime", (4, 6, 10)),
    ):
        yield from (real(study, trait, count) for count in counts)
    yield from (real("nod-mice", "Antibiotics", count, "trajectory") for count in (16, 32))
    yield simulated("two groups", 12, 2, 0)
    yield simulated("two groups", 12, 1, 0.35)
    yield simulated("two groups", 12, 2, 0.3)
    yield simulated("two groups", 10, 4, 0.35)
    yield simulated("1 : 3", 15, 2, 0.35)
    yield simulated("three groups", 12, 2, 0.35)
    yield simulated("a measurement", 15, 2, 0.2)
    yield simulated("paired", 10, 2, 0.06)
    yield simulated("trajectory", 10, 3, 0.08)
