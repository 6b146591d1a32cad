"""Columns that can be read in two ways get the valid reading, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import ask, assert_same, cautions, euclidean, random_study


def terms(result):
    """How many coefficients the null model has besides the intercept."""
    return len(result.null_models[0].coefficients) - 1


def groups(result):
    return {*result.pairwise["group_1"], *result.pairwise["group_2"]}


def labelled(labels, dtype=object):
    points, metadata = random_study([1] * 36)
    return points, metadata.assign(y=pd.Series(labels * 36, dtype=dtype)[:36].array)


@pytest.mark.parametrize(
    ("codes", "spread"),
    [(range(1, 9), 0), (range(1, 17), 0), (range(201, 217), 2), ([3, 10, 47, 90], 0)],
)
@pytest.mark.parametrize("missing", [False, True])
def test_run_numbers_are_a_factor(codes, spread, missing):
    points, metadata = random_study([1] * 64)
    run = np.arange(64) % len(codes)
    metadata["y"] += np.random.default_rng(1).normal(0, spread, len(codes))[run]
    metadata["run"] = np.array(codes)[run]
    if missing:
        metadata["run"] = ["NA", *metadata["run"].astype(str)[1:]]
    result = ask(points, metadata, covariates="run")
    assert terms(result) == len(codes) - 1
    assert "adjusted for separately" in cautions(result)
    assert_same(result, ask(points, metadata.astype({"run": "category"}), covariates="run"))
    assert terms(ask(points, metadata, covariates="run", method="published")) == 1


@pytest.mark.parametrize("sizes", [[1] * 150, [2] * 100, [5] * 60])
def test_age_in_years_is_nearly_always_a_line(sizes):
    lines = 0
    for seed in range(40):
        points, metadata = random_study(sizes, seed)
        ages = np.repeat(np.random.default_rng(seed).integers(20, 70, len(sizes)), sizes)
        metadata = metadata.assign(age=ages, y=metadata["y"] + ages / 10)
        lines += terms(ask(points, metadata, covariates="age", permutations=1)) == 1
    assert lines >= 34  # the test for a departure errs one time in twenty


@pytest.mark.parametrize("codes", [[0, 1, 2], [1, 2, 3, 4], [0, 5, 10], list(range(6))])
def test_a_trait_that_may_be_codes_is_groups_unless_a_family_is_named(codes):
    result = ask(*labelled(codes, int))
    assert groups(result) == set(map(str, codes))
    assert "read as groups" in cautions(result)
    assert ask(*labelled(codes, int), family="poisson").family == "poisson"


def test_a_count_with_few_values_is_not_silent(run):
    result = ask(*labelled([0] * 12 + [1] * 10 + [2] * 7 + [3] * 4 + [4, 5, 6], int))
    assert result.family == "negative-binomial"
    assert "read as amounts" in cautions(result)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        (["AA", "Aa", "aa"], object),
        (["WT", "het", "null"], object),
        (["WT", "HET", "NULL"], object),
        (["0mg", "5mg", "10mg"], "category"),
        (["a", "A", "b"], "category"),
        (["<5", "5", ">5"], "category"),
        (["1", "12", "40", "41", "77", "999"], "category"),
    ],
)
@pytest.mark.parametrize("beside", [[], ["NA"]])
def test_groups_keep_their_labels(labels, dtype, beside):
    result = ask(*labelled(labels + beside, dtype))
    assert groups(result) == set(labels)
    assert ("it says 'NA'" in cautions(result)) == bool(beside)


@pytest.mark.parametrize("labels", [["M", "F", "null"], ["drug", "placebo", "NULL"]])
def test_null_is_missing_where_it_cannot_be_a_genotype(labels):
    assert ask(*labelled(labels)).n_samples == 24


def test_a_column_without_missing_values_keeps_north_america():
    points, metadata = labelled(["NA", "EU", "AS"])
    assert ask(points, metadata).n_samples == 24
    metadata.attrs["no_missing"] = ["y"]
    assert groups(ask(points, metadata)) == {"NA", "EU", "AS"}


@pytest.mark.parametrize(
    "labels",
    [
        ["M", "Male", "F"],
        ["Y", "yes", "no"],
        ["T", "TRUE", "F"],
        ["ctrl", "Control", "drug"],
        ["male", "Male", "F"],
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_two_words_for_one_thing_are_an_error(labels, dtype):
    with pytest.raises(ValueError, match="Spell each label one way") as error:
        ask(*labelled(labels, dtype))
    assert all(repr(label) in str(error.value) for label in labels[:2])


@given(
    code=st.sampled_from([999, -999, -9, 9999, 888, -99, 999.9]),
    times=st.integers(1, 5),
    role=st.sampled_from(["trait", "covariates"]),
    as_text=st.booleans(),
)
def test_a_code_for_missing_is_named_with_its_samples(code, times, role, as_text):
    points, metadata = random_study([1] * 50, age=np.arange(50.0) + 20)
    metadata.loc[metadata.index[7 : 7 + times], "age"] = code
    with pytest.raises(ValueError, match=rf"'age' holds '{code}' \(samples 's0007'"):
        ask(points, metadata.astype(str) if as_text else metadata, **{role: "age"})


@pytest.mark.parametrize(
    "values",
    [
        [1, 1, 2, 2, 3, 4, 5, 8, 12, 18, 77],
        [3, 9, 20, 45, 80, 150, 260, 410, 640, 999],
        [3, 9, 20, 45, 80, 999, 4100, 25000],
        [62, 70, 75, 81, 85, 93, 99],
        [-9, -5, -2, 0, 3, 8, 15],
        [-1, 0, 1, 2, 3, 4, 5],
    ],
)
def test_real_values_that_look_like_such_codes_are_kept(values):
    points, metadata = random_study([1] * len(values), x=values)
    assert ask(points, metadata, covariates="x", permutations=9).n_samples == len(values)


@pytest.mark.parametrize("role", ["trait", "covariates", "time"])
@pytest.mark.parametrize(
    "form",
    [
        lambda days: pd.Timestamp("2020-03-01") + pd.to_timedelta(days, "D"),
        lambda days: (pd.Timestamp("2020-03-01") + pd.to_timedelta(days, "D")).astype(str),
        lambda days: pd.to_timedelta(days, "D"),
        lambda days: [f"{day} days" if day % 7 else f"{day // 7} weeks" for day in days],
    ],
)
def test_dates_and_durations_are_days_in_every_role(role, form):
    points, metadata = random_study([2] * 20)
    days = np.random.default_rng(0).permutation(40) * 3
    found, wanted = (
        ask(points, metadata.assign(when=when), **{role: "when"})
        for when in (form(days), days + 0.5)
    )
    assert found.family == "gaussian"
    assert_same(found, wanted)


def test_run_dates_that_the_trait_follows_are_adjusted_for_one_by_one():
    points, metadata = random_study([1] * 64)
    run = np.arange(64) % 8
    metadata["date"] = [f"2020-03-{10 + number}" for number in run]
    assert terms(ask(points, metadata, covariates="date")) == 1
    assert (
        terms(ask(points, metadata.assign(y=metadata["y"] + 3 * (run % 2)), covariates="date")) == 7
    )


def test_a_covariate_named_intercept(run, metadata):
    named, wanted = (
        run(metadata.rename(columns={"x1": "intercept"}), covariates="intercept"),
        run(covariates="x1"),
    )
    assert list(named.null_models[0].coefficients.values()) == pytest.approx(
        list(wanted.null_models[0].coefficients.values())
    )


@pytest.mark.parametrize("role", ["trait", "cluster", "time", "covariates"])
def test_values_in_place_of_a_name_are_an_error(role, run, metadata):
    with pytest.raises(stats.InputError, match="name of a metadata column, not a Series"):
        run(**{role: metadata["x1"]})


@pytest.mark.parametrize("label", ["", " ", "adaptive"])
def test_a_distance_needs_a_label_of_its_own(label):
    points, metadata = random_study([1] * 10)
    with pytest.raises(stats.InputError, match="cannot be labelled"):
        stats.association_test({label: euclidean(points, metadata.index)}, metadata, "y")


def test_spaces_around_ids_do_not_matter(table, metadata):
    def analyze(counts, rows):
        question = {"trait": "x1", "cluster": "subject", "permutations": 99}
        ready = {"ready": euclidean(np.log1p(counts), counts.index)}
        return stats.analyze(rows, table=counts, distances=ready, **question).result

    assert_same(
        analyze(table.rename("{} ".format), metadata.rename("{} ".format)), analyze(table, metadata)
    )
