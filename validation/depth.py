"""Groups that differ only in depth, in tables that lack their smallest counts or their totals."""

from functools import cache, partial

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.answering import summarize
from q2_glmm_mirkat.stats.asking import ask
from q2_glmm_mirkat.stats.followup.features import feature_tests
from q2_glmm_mirkat.stats.measurements import measure_features
from q2_glmm_mirkat.stats.preparing import Inputs, prepare
from q2_glmm_mirkat.stats.spread_answers import answer_spread

from .changes import answers
from .experiment import DRAWS, Experiment, prepared_change, public_study, studies_folder
from .lognormal import make_grid, make_metadata, make_options, simulate_counts
from .worlds import people, sequenced

FEATURE_COUNT, GENUS_COUNT = 400, 40
DEPTHS = np.array([8000, 20_000])
# These get every replicate, and their variants a quarter.
PRIMARY = {
    "counts below 10 dropped",
    "denoised",
    "filtered counts per million",
    "scaled to the median depth",
}


def scale_rows(table, total):
    return total * table.div(table.sum(axis=1), axis=0)


def drop_below_ten(table, rng):
    """Return the table as Bracken's default threshold leaves it."""
    return table * (table >= 10)


def denoise(table, rng):
    """Return the table without singletons, and with detection rising up to about 12 reads."""
    return table * ((table > 1) & (rng.random(table.shape) > np.exp(-(table**2) / 36)))


def convert_to_filtered_cpm(table, rng):
    cpm = scale_rows(table, 1e6).round()
    return cpm.drop(columns=cpm.sum().sort_values().index[-5])


def scale_to_median(table, rng):
    return scale_rows(table, table.sum(axis=1).median()).round()


def scale_to_minimum(table, rng):
    return scale_rows(table, table.sum(axis=1).min()).round()


def convert_to_profile(table, rng):
    """Return percentages of coverage above a threshold, as marker-gene profilers give."""
    return scale_rows(drop_below_ten(table, rng) * rng.uniform(0.5, 2, table.shape[1]), 100).round(
        5
    )


def denoise_and_rarefy(table, rng):
    counts = denoise(table, rng).to_numpy()
    rows = [rng.multivariate_hypergeometric(row, counts.sum(axis=1).min()) for row in counts]
    return pd.DataFrame(rows, table.index, table.columns)


@cache
def get_community():
    return stats.Community.synthetic(FEATURE_COUNT)


def simulate_depths(groups, depths, rng):
    return (depths[groups] * rng.lognormal(0, 0.2, len(groups))).astype(int)


def simulate_table(log_effects, depths, rng):
    table = simulate_counts(log_effects, rng, depths, noise_sd=0.9, abundance_sd=2.2)
    return table.set_axis(get_community().features, axis=1)


def run_groups(name, transform, _, rng, sizes=(20, 20), depths=DEPTHS, is_real=False, tree=False):
    groups = np.repeat([0, 1], sizes)
    depths = simulate_depths(groups, depths, rng)
    if is_real:
        table = sequenced(people(len(groups), rng), rng, depths=depths)
    else:
        table = simulate_table(np.zeros((len(groups), FEATURE_COUNT)), depths, rng)
    table, phylogeny = transform(table, rng), get_community().tree if tree else None
    question = ask("y", permutations=DRAWS, seed=int(rng.integers(2**31)))
    inputs = Inputs(make_metadata(y=groups), table, phylogeny, None, None, None, False, False)
    prepared = prepare(inputs, question, lambda study, *_: study.variables.ids)
    comparison = prepared.study.test(prepared.study.design(question))
    spread = answer_spread(prepared.study, comparison, summarize(comparison))
    yield name, "default", {"adaptive": comparison.p_value}
    yield name, "dispersion", {"adaptive": spread.result.p_value}
    genera = {f"g{index}": list(table.columns[index::GENUS_COUNT]) for index in range(GENUS_COUNT)}
    for claim, clades in {"features": None, "taxa": genera}.items():
        measured = measure_features(prepared.reads, comparison.design.ids, clades)
        # With no true feature, the false discovery rate is the chance of any discovery.
        q_values = feature_tests(comparison, comparison.flips(), measured)["q_value"]
        yield name, claim, {"adaptive": q_values.min()}


def run_scan(name, transform, _, rng):
    groups = np.repeat([0, 1], 20)
    table = simulate_table(np.zeros((40, FEATURE_COUNT)), simulate_depths(groups, DEPTHS, rng), rng)
    taxonomy = pd.Series("k__Bacteria; g__G", table.columns[:80])  # the others are in no clade
    taxonomy = taxonomy.reindex(table.columns, fill_value="k__Bacteria")
    options = {"taxonomy": taxonomy, "level": 2, **make_options(rng)}
    (row,) = stats.scan(transform(table, rng), make_metadata(y=groups), "y", **options).itertuples()
    yield name, "clade", {"adaptive": row.p_value}


def run_changes(name, transform, _, rng):
    """One group's second sample is deep, and every other sample is shallow."""
    metadata = make_grid(subject=30, time=2)
    metadata["y"] = metadata["subject"] % 2
    effects = rng.normal(0, 0.7, (30, FEATURE_COUNT))[metadata["subject"]]
    depths = simulate_depths((metadata["y"] * metadata["time"]).to_numpy(), DEPTHS, rng)
    table = transform(simulate_table(effects, depths, rng), rng)
    prepared = prepared_change(table, metadata, int(rng.integers(2**31)))
    yield from answers(name, prepared, ["amount", "direction", "pattern"])


@cache
def load_routine_samples():
    table, metadata, _ = public_study("ibs")
    counts = table.to_dataframe(dense=True).T.astype(int)
    is_routine = metadata["Flare"].isna() & (counts.sum(axis=1) > 800_000)
    return counts[is_routine], metadata.loc[is_routine, ["Subject"]]


def run_thinned_visit(rng):
    """In ten real subjects, one visit keeps a third of its reads, and then counts from 10 up."""
    counts, metadata = load_routine_samples()
    sizes = metadata["Subject"].value_counts().sort_index()
    subjects = rng.choice(sizes.index[sizes >= 4], 10, replace=False)
    metadata = metadata[metadata["Subject"].isin(subjects)].sample(frac=1, random_state=rng)
    metadata = metadata.groupby("Subject").head(4).assign(y=lambda m: 1 - m.duplicated("Subject"))
    table = counts.loc[metadata.index]
    table = table - rng.binomial(table, metadata[["y"]] * 2 / 3)
    options = {"cluster": "Subject", "effect": "within", **make_options(rng)}
    return stats.scan(drop_below_ten(table, rng), metadata, "y", **options)["p_value"].iloc[0]


def experiments():
    trials = {
        "counts below 10 dropped": (run_groups, drop_below_ten, {}),
        "denoised": (run_groups, denoise, {}),
        "denoised, with a tree": (run_groups, denoise, {"tree": True}),
        "denoised, depths 10% apart": (run_groups, denoise, {"depths": np.array([8000, 8800])}),
        "denoised, 5 shallow against 35": (run_groups, denoise, {"sizes": (5, 35)}),
        "counts below 10 dropped, real communities": (
            run_groups,
            drop_below_ten,
            {"is_real": True},
        ),
        "denoised, then rarefied": (run_groups, denoise_and_rarefy, {}),
        "filtered counts per million": (run_groups, convert_to_filtered_cpm, {}),
        "scaled to the median depth": (run_groups, scale_to_median, {}),
        "scaled to the smallest depth": (run_groups, scale_to_minimum, {}),
        "percentages above a threshold": (run_groups, convert_to_profile, {}),
        "scan, counts below 10 dropped": (run_scan, drop_below_ten, {}),
        "change-test, denoised": (run_changes, denoise, {}),
        "change-test, filtered counts per million": (run_changes, convert_to_filtered_cpm, {}),
    }
    for name, (run, transform, options) in trials.items():
        trial = partial(run, name, transform, **options)
        yield Experiment("depth", name, lambda rng: None, trial, 1 if name in PRIMARY else 0.25)
    if studies_folder():
        yield Experiment.from_function("depth", "one visit thinned (ibs)", run_thinned_visit, 0.25)
