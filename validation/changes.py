"""The amount and direction of change, where groups differ in everything else."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from q2_glmm_mirkat.stats.design.design import Design

from .experiment import Experiment, prepared_change, public_study, sample_ids, studies_folder
from .worlds import fold_changes, people, sequenced


def answers(name, prepared, claims):
    pattern = prepared.pattern()[1]
    results = {
        "amount": lambda: prepared.amount(prepared.amounts()),
        "direction": lambda: prepared.direction(pattern.measurement_design),
        "pattern": lambda: pattern,
    }
    for claim in claims:
        result = results[claim]()
        yield name, claim, {"adaptive": result.p_value if result else np.nan}


def paired_study(sizes, random, moves=0.0, noise=0.0, depths=3000):
    """One group holds the other's communities under other features' names."""
    arm = np.repeat([0, 1], sizes)
    communities = people(len(arm), random)
    communities[arm == 1] = communities[arm == 1][:, random.permutation(communities.shape[1])]
    arm, later = np.repeat(arm, 2), np.tile([0, 1], len(arm))
    shifts = fold_changes(np.zeros(len(arm)), moves, random) * (arm * (later - 0.5))[:, None]
    shifts += fold_changes(np.arange(len(arm)), noise, random) * arm[:, None]
    table = sequenced(np.repeat(communities, 2, axis=0), random, shifts, depths)
    columns = {"subject": np.arange(len(arm)) // 2, "time": later, "y": arm}
    return table, pd.DataFrame(columns, table.index)


def uneven_study(sizes, random, noise):
    """All fluctuate by the same fold changes, but one group's communities are far less even."""
    arm = np.repeat([0, 1], sizes)
    weights = people(len(arm), random) * np.exp(fold_changes(0 * arm, 1.0, random) * arm[:, None])
    arm, weights = np.repeat(arm, 2), np.repeat(weights, 2, axis=0)
    weights = weights * random.lognormal(0, noise, weights.shape)
    counts = random.multinomial(3000, weights / weights.sum(axis=1, keepdims=True))
    table, rows = pd.DataFrame(counts, sample_ids(len(arm))), np.arange(len(arm))
    return table, pd.DataFrame({"subject": rows // 2, "time": rows % 2, "y": arm}, table.index)


def simulated(
    name,
    sizes,
    claims=("amount", "direction", "pattern"),
    make=paired_study,
    sampling_depth=None,
    **effects,
):
    def trial(_, random):
        study = make(sizes, random, **effects)
        prepared = prepared_change(
            *study, seed=int(random.integers(2**31)), sampling_depth=sampling_depth
        )
        yield from answers(name, prepared, claims)

    share = 0.1 if name.startswith("power") else 1.0
    return Experiment("changes", name, lambda random: None, trial, share)


@cache
def mice():
    table, metadata, tree = public_study("nod-mice")
    counts = table.to_dataframe(dense=True).T
    rows = metadata[metadata["SampleTime"].isin(["W3", "W5"]) & (counts.sum(axis=1) >= 2000)]
    rows = rows.drop_duplicates(["MouseID", "SampleTime"])
    return counts, rows[rows["MouseID"].duplicated(keep=False)].sort_values("MouseID"), tree


def mice_trial(_, random):
    """With each mouse's two visits in random order, no group has a direction."""
    counts, rows, tree = mice()
    rows = rows[rows["MouseID"].isin(random.choice(rows["MouseID"].unique(), 40, replace=False))]
    order = random.permuted(np.tile([0, 1], (40, 1)), axis=1).ravel()
    rows = rows.assign(subject=rows["MouseID"], time=order, y=rows["Antibiotics"])
    options = {"tree": tree, "seed": int(random.integers(2**31)), "scales": "presence"}
    prepare = partial(prepared_change, counts.loc[rows.index])
    name = "nod-mice, visits in random order"
    yield from answers(name, prepare(rows, **options), ["direction", "pattern"])
    outcomes = rows[["T1Dweek", "T1D"]].to_numpy()[::2]
    rows = rows.assign(time=rows["SampleTime"])
    rows[["y", "event"]] = np.repeat(random.permutation(outcomes), 2, axis=0)
    name = "nod-mice, shuffled times to diabetes"
    yield from answers(name, prepare(rows, event="event", **options), ["amount", "direction"])


@cache
def students():
    table, metadata, _ = public_study("flores-gut")
    metadata = metadata.assign(subject=metadata["PersonalID"], time=metadata["WeeksSinceStart"])
    metadata = metadata[["subject", "time"]].assign(y=metadata["PersonalIDAntibioticDisturbance"])
    prepared = prepared_change(table, metadata)
    return prepared, prepared.amounts()


def students_trial(_, random):
    prepared, amounts = students()
    design = prepared.design
    question = replace(design.question, seed=int(random.integers(2**31)))
    for count in (8, 30):
        trait = replace(design.trait, values=(random.permutation(len(design.ids)) < count) * 1.0)
        shuffled = Design.build(replace(design.variables, trait=trait), question)
        result = replace(prepared, design=shuffled).amount(amounts)
        yield f"flores-gut, {count} random students", "amount", {"adaptive": result.p_value}


def experiments():
    for sizes in ((6, 6), (15, 15), (8, 40)):
        yield simulated("different taxa, {} against {}".format(*sizes), sizes)
    for name, noise in {"nobody changes": 0.0, "all fluctuate alike": 0.8}.items():
        yield simulated(f"different evenness, {name}", (18, 12), make=uneven_study, noise=noise)
    yield simulated("different taxa, and the 8 change more", (40, 8), ["direction"], noise=0.8)
    depths = np.repeat([1000, 8000], 24)
    yield simulated(
        "different taxa, 1,000 reads against 8,000", (12, 12), depths=depths, sampling_depth=1000
    )
    yield simulated("power: one group changes more", (15, 15), noise=0.2)
    yield simulated("power: one group shifts", (15, 15), moves=0.4)
    if studies_folder():
        yield Experiment("changes", "nod-mice", lambda random: None, mice_trial)
        yield Experiment("changes", "flores-gut", lambda random: None, students_trial)
