"""Metadata as people save it gives the clean file's result, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import assert_same, subset

MISSING = [
    *("", " ", "NA", "na", "N/A", "n.a.", "NaN", "nan", "NULL", "#N/A", "#DIV/0!", "-", ".", "?"),
    *("not applicable", "Not Collected", "not provided", "Missing: Not provided", "missing"),
    *("Unknown", "restricted access", None),
]


def edited(metadata, column, value, rows=("S02.v1", "S05.v3")):
    metadata = metadata.astype({column: object})
    metadata.loc[list(rows), column] = value
    return metadata


@pytest.mark.parametrize("spelling", MISSING)
@pytest.mark.parametrize("column", ["gaussian", "x1", "subject", "day"])
def test_missing_values_leave_the_sample_out_and_list_it(
    spelling, column, run, distances, metadata
):
    options = {"covariates": ["x1"], "time": "day", "permutations": 199}
    result = run(edited(metadata.astype(str), column, spelling), **options)
    rest = metadata.drop(["S02.v1", "S05.v3"])
    clean = stats.association_test(
        subset(distances, rest.index), rest, "gaussian", "subject", **options
    )
    assert_same(result, clean)
    assert [(e.id, e.reason) for e in result.exclusions] == [
        (sample, f"no value for {column}") for sample in ("S02.v1", "S05.v3")
    ]
    assert "Left out: 2 samples" in str(result)


@pytest.mark.parametrize(
    "labels",
    [
        *[("FALSE", "TRUE"), ("no", "yes"), (False, True), ("None", "drug"), ("ND", "HFD")],
        *[("-", "+"), (" Zürich", "東京\u00a0"), ("1", "2"), ("<30", ">=30"), ("5 mg", "10 mg")],
    ],
)
def test_any_two_labels_are_a_binary_trait(labels, run, metadata):
    result = run(
        metadata.assign(binary=[labels[value] for value in metadata["binary"]]), trait="binary"
    )
    assert result.family == "binomial"
    assert_same(result, run(trait="binary"))


def test_stray_spaces_and_unicode_forms_do_not_split_a_label(run, metadata):
    spellings = {0: ["caf\u00e9 noir", " cafe\u0301  noir "], 1: ["th\u00e9", "the\u0301\u00a0"]}
    metadata["drink"] = [spellings[value][row % 2] for row, value in enumerate(metadata["binary"])]
    metadata["x1"] = [f" {value} ".replace("-", "\u2212") for value in metadata["x1"]]
    assert_same(run(metadata, trait="drink", covariates="x1"), run(trait="binary", covariates="x1"))


@given(st.text(min_size=1).filter(lambda name: name.strip().casefold() not in ("x1", "subject")))
def test_column_names_are_literal(run, metadata, name):
    renamed = metadata[["gaussian", "subject", "x1"]].rename(columns={"gaussian": name})
    assert_same(run(renamed, trait=name, covariates="x1"), run(covariates="x1"))


@pytest.mark.parametrize(
    "value", ["1,5", "3.2 kg", "<5", "1,234.5", "12%", "1 200", "ND", "inf", "1.2.3"]
)
@pytest.mark.parametrize("column", ["gaussian", "x1", "day"])
def test_a_cell_that_is_not_a_plain_number_is_named(value, column, run, metadata):
    with pytest.raises(ValueError, match=column) as error:
        run(edited(metadata, column, value), covariates="x1", time="day")
    assert repr(value) in str(error.value)
    assert "S02.v1" in str(error.value)


@pytest.mark.parametrize("form", ["{} kg", "{:.0f}g", "{}%", "${}", "{} kg/m2", "{} (est)"])
@pytest.mark.parametrize("commas", [False, True])
def test_a_whole_column_with_units_or_decimal_commas_is_refused(form, commas, run, metadata):
    texts = [str(v).replace(".", ",") if commas else form.format(v) for v in metadata["x1"]]
    with pytest.raises(ValueError, match="not plain numbers"):
        run(metadata.assign(x1=texts), covariates="x1")


def test_an_infinite_number_is_named(run, metadata):
    metadata.loc["S02.v1", "x1"] = np.inf
    with pytest.raises(ValueError, match=r"infinite.*S02\.v1"):
        run(metadata, covariates="x1")


@pytest.mark.parametrize(
    "labels",
    [
        ("1st", "2nd", "3rd"),
        ("18-29", "30-49", "50+"),
        ("A", "B", "C3"),
        ("1A", "1B", "2A"),
        ("Nat", "Pat", "Sam"),
    ],
)
def test_labels_with_digits_stay_labels(labels, run, metadata):
    metadata["group"] = [labels[value % 3] for value in metadata["count"]]
    assert len(run(metadata, covariates="group").null_models[0].coefficients) == 3


@pytest.mark.parametrize(("column", "options"), [("subject", {}), ("sex", {"covariates": "sex"})])
def test_labels_that_differ_only_in_case_are_named(column, options, run, metadata):
    metadata["sex"] = metadata["x2"].map({0: "F", 1: "M"})
    wrong = metadata.loc["S02.v1", column].lower()
    with pytest.raises(ValueError, match=f"only in case.*'{wrong}'"):
        run(edited(metadata, column, wrong), **options)


@pytest.mark.parametrize("slip", ["femme.", "\uff46emme", "f\u00e9mme"])
def test_other_slips_in_a_label_do_not_become_a_new_group(slip, run, metadata):
    metadata["sex"] = metadata["x2"].map({0: "femme", 1: "homme"})
    with pytest.raises(ValueError, match="Spell each label one way"):
        run(edited(metadata, "sex", slip), covariates="sex")


def test_measurements_declared_categorical_are_still_numbers(run, metadata):
    declared = metadata.astype({"x1": str}).astype({"x1": "category"})
    assert_same(run(declared, covariates="x1"), run(covariates="x1"))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M"])
def test_iso_dates_are_days(form, run, metadata):
    dates = pd.Timestamp("2019-12-25") + pd.to_timedelta(metadata["day"], "D")
    options = {"time": "day", "random_slope": True}
    assert_same(run(metadata.assign(day=dates.dt.strftime(form)), **options), run(**options))
    assert_same(run(metadata.assign(day=dates), **options), run(**options))


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%b %d, %Y", "%Y/%m/%d", "%d %B %Y"]
)
def test_other_dates_are_refused(form, run, metadata):
    dates = pd.Timestamp("2019-12-25") + pd.to_timedelta(metadata["day"], "D")
    with pytest.raises(ValueError, match="YYYY-MM-DD"):
        run(metadata.assign(day=dates.dt.strftime(form)), time="day")


def test_an_impossible_date_is_named(run, metadata):
    with pytest.raises(ValueError, match="2020-02-30"):
        run(edited(metadata.assign(day="2020-01-01"), "day", "2020-02-30"), time="day")


def test_cluster_ids_that_look_like_numbers(run, metadata):
    as_text = metadata["subject"].str[1:].map(lambda digits: f"1.{int(digits)}")
    assert run(metadata.assign(subject=as_text)).n_clusters == 30
    merged = run(metadata.assign(subject=as_text.astype(float)))
    assert merged.n_clusters == 27
    assert any("Declare the column categorical" in caution for caution in merged.cautions)


def test_sample_ids_that_were_loaded_as_numbers_still_match(table, metadata):
    numbered = [frame.set_axis(range(1000, 1120)) for frame in (table, metadata)]
    result = stats.association_test(stats.sample_distances(numbered[0]), numbered[1], "gaussian")
    assert result.n_samples == 120


def test_only_the_columns_in_use_and_the_samples_at_hand_are_checked(run, metadata):
    extra = pd.DataFrame({"gaussian": ["1,5", "oops", None], "subject": "s01"}, ["c", "c", np.nan])
    messy = pd.concat([metadata, extra]).assign(unused="<5", blank=np.nan)
    result = run(messy)
    assert_same(result, run())
    assert result.exclusions == ()


def test_an_unknown_column_lists_the_closest(run):
    with pytest.raises(ValueError, match=r"no column 'Gausian'\. The closest are: 'gaussian'"):
        run(trait="Gausian")


def test_samples_without_metadata_are_an_error_unless_ignored(run, metadata):
    with pytest.raises(ValueError, match=r"no row for 7 samples: 'S01\.v1'.*2 more"):
        run(metadata.iloc[7:])
    result = run(metadata.iloc[7:], ignore_missing_samples=True)
    assert (result.n_samples, len(result.exclusions)) == (113, 7)
    with pytest.raises(ValueError, match="No ID matches"):
        run(metadata.reset_index(), ignore_missing_samples=True)


def test_repeated_sample_ids_are_named(run, metadata):
    with pytest.raises(ValueError, match=r"repeat: 'S01\.v1'"):
        run(pd.concat([metadata, metadata.head(1)]))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"gaussian": 1.5}, {}, "is '1.5' for every sample"),
        ({"gaussian": np.nan}, {}, "empty for every sample"),
        ({"twice": lambda m: 2 * m["gaussian"]}, {"covariates": "twice"}, "wholly explained"),
        (
            {"high": lambda m: m["x1"] > 0},
            {"trait": "high", "covariates": "x1"},
            "wholly explained",
        ),
        ({"subject": lambda m: m["visit"] % 3}, {}, "3 'subject' clusters"),
        ({}, {"family": "poisson"}, "whole numbers of 0 or more"),
        ({}, {"family": "binomial"}, "two values"),
        ({"name": lambda m: m.index}, {"trait": "name"}, "at most 20 groups"),
        ({}, {"trait": "binary", "method": "cskat"}, "for Gaussian traits"),
        ({}, {"random_slope": True}, "needs both"),
        ({}, {"method": "fast"}, "method must be one of"),
        ({}, {"permutations": 0}, "permutations must be"),
        ({}, {"seed": -1}, "seed must be"),
        ({}, {"covariates": "gaussian"}, "both tested and a covariate"),
    ],
)
def test_impossible_requests_say_why(columns, options, message, run, metadata):
    with pytest.raises(ValueError, match=message):
        run(metadata.assign(**columns), **options)


@pytest.mark.parametrize(
    ("trait", "family"),
    [
        ("binary", "binomial"),
        ("count", "negative-binomial"),
        ("day", "gaussian"),
        ("x1", "gaussian"),
    ],
)
def test_automatic_family(trait, family, run):
    assert run(trait=trait).family == family
