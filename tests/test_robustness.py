"""Awkward inputs give a result, or an InputError that names the true cause."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from q2_glmm_mirkat import stats
from validation import depth

from .conftest import CAGED, ask, assert_same, caged

TRANSFORMS = [
    lambda table, rng: table,
    depth.denoise,
    depth.scale_to_median,
    depth.convert_to_profile,
    lambda table, rng: (table > 0) * 1,
]
GROUPINGS = [
    {},
    {"cluster": "subject"},
    {"cluster": "cage", "individual": "subject"},
    {"cluster": "cage", "individual": "id"},
]


def choose(rng, choices):
    return choices[rng.integers(len(choices))]


def simulate_metadata(rng):
    sizes = rng.integers(1, choose(rng, [2, 4, 12]), rng.integers(3, 20))
    subjects, count = np.arange(len(sizes)).repeat(sizes), sizes.sum()
    visits = np.concatenate([np.arange(size) for size in sizes])

    def simulate_levels(level_count):
        return rng.integers(level_count, size=len(sizes))[subjects]

    days = [visits, 7 * visits + rng.integers(-1, 2, count), rng.uniform(0, 50, count).round()]
    traits = [simulate_levels(2), simulate_levels(3), rng.normal(size=count), rng.poisson(2, count)]
    columns = {
        "subject": subjects,
        "cage": subjects // choose(rng, [2, 3]),
        "day": choose(rng, days),
        "y": choose(rng, [*traits, (visits > simulate_levels(3)) * 1]),
        "x": rng.normal(size=count),
        "sex": np.array(["F", "M"])[simulate_levels(2)],
        "run": np.where(rng.random(count) < 0.1, np.nan, rng.integers(3, size=count)),
        "died": simulate_levels(2),
    }
    return pd.DataFrame(columns, [f"s{index}" for index in range(count)])


def simulate_table(metadata, rng):
    codes = pd.factorize(metadata[choose(rng, ["y", "cage", "sex"])])[0]
    shape = (len(metadata), choose(rng, [3, 12, 80]))
    weights = np.exp(rng.normal(size=shape) + rng.normal(0, 2, shape)[codes])
    depths = (choose(rng, [300, 30_000]) * rng.lognormal(0, 0.4, len(codes))).astype(int)
    counts = rng.multinomial(depths, weights / weights.sum(axis=1, keepdims=True))
    return choose(rng, TRANSFORMS)(pd.DataFrame(counts, metadata.index).add_prefix("f"), rng)


def run_random_action(table, metadata, rng):
    """Return the `AssociationResult`s of one action with random options."""
    options = {"permutations": 199, "threads": 1, "covariates": choose(rng, [None, "x"])}
    options["method"] = choose(rng, ["auto", "auto", "randomization", "sign-flip"])
    design = {"time": choose(rng, ["day", "day", None]), **choose(rng, GROUPINGS)}
    if (kind := rng.integers(5)) == 0:
        terms = choose(rng, ["y*day", "y*sex"])
        analysis = stats.factorial_test(metadata, table=table, terms=terms, **design, **options)
        return [*analysis.results.values()]
    if kind == 1:
        design = {"individual": "subject", "time": "day", "event": choose(rng, [None, "died"])}
        options["replicate_handling"] = "pool"
        analysis = stats.change_test(table, metadata, trait="y", **design, **options)
    else:
        effect = choose(rng, ["overall", "overall", "within", "between", "trajectory"])
        design |= {
            "trait": choose(rng, ["y", "y", "day"]),
            "reference": choose(rng, [None, None, 1]),
        }
        analysis = stats.analyze(metadata, table=table, effect=effect, **design, **options)
    results = [analysis.result, analysis.amount, analysis.direction, analysis.dispersion]
    return [*filter(None, results)]


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_any_small_design_gives_p_values_or_an_input_error(seed):
    rng = np.random.default_rng(seed)
    metadata = simulate_metadata(rng)
    table = simulate_table(metadata, rng)
    with warnings.catch_warnings(), suppress(stats.InputError):
        warnings.simplefilter("error")
        for result in run_random_action(table, metadata, rng):
            assert 0 < result.p_value <= 1
            assert np.isfinite([*result.p_values, *result.r_squared, *result.statistics]).all()
            assert "nan" not in " ".join([result.answer, *result.cautions]).split()


@pytest.mark.parametrize("effect", ["overall", "trajectory"])
def test_a_column_name_may_differ_in_spaces(effect, run, metadata):
    metadata = metadata.assign(**{"my trait": metadata["x2"], "my day": metadata["day"]})
    metadata.loc[metadata.index[0], "my day"] = np.nan
    actual = run(metadata, trait="my  trait ", time=" my day", effect=effect)
    assert_same(actual, run(metadata, trait="my trait", time="my day", effect=effect))


def test_individuals_means_can_be_shuffled_within_their_clusters():
    points, metadata = caged(12)
    points = points + 2 * (metadata[["gene"]] == "ko").to_numpy()
    options = {"trait": "gene", "effect": "between", "method": "randomization", **CAGED}
    result = ask(points, metadata, **options)
    assert (result.n_clusters, result.method) == (12, "randomization")
    assert result.p_value < 0.01


def test_a_group_of_one_is_named(table, metadata):
    first = metadata.drop_duplicates("subject").assign(
        age=lambda frame: np.arange(len(frame)) + 0.5
    )
    first["delivery"] = np.where(first["age"] < 1, "caesarean", "vaginal")
    with pytest.raises(stats.UntestableError, match="Only one 'sample' has delivery = 'caesarean'"):
        stats.analyze(first, table=table.loc[first.index], trait="delivery", covariates="age")


def test_presence_has_no_log_ratios(table, metadata):
    options = {"trait": "x2", "individual": "subject", "time": "day", "scales": "clr"}
    with pytest.raises(stats.InputError, match="only presence, so scales cannot be 'clr'"):
        stats.change_test((table > 0) * 1, metadata, **options)


def test_power_takes_a_generator_and_checks_its_arguments(table, metadata):
    options = {"r_squared": 0.05, "cluster": "subject", "clusters": (n for n in (10, 20))}
    analysis = stats.power_analysis(metadata, table=table, **options)
    assert set(analysis.table["clusters"]) == {10, 20}
    with pytest.raises(stats.InputError, match="samples_per_cluster must be a whole number"):
        analysis.power(10, 0)
