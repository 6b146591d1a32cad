"""Missing-value tokens, the order of a trait's levels, and the reference level."""

import numpy as np
import pandas as pd
import pytest
import qiime2

from q2_glmm_mirkat import report, stats
from q2_glmm_mirkat.stats.data.grades import in_rank_order, read_grades
from q2_glmm_mirkat.stats.data.reading import read_variable

from .conftest import FEATURES, assert_same, count_study
from .qiime_helpers import action, results_of, table_artifact

SEVERITY = ["Normal", "Mild", "Moderate", "Marked"]


@pytest.mark.parametrize(
    "token",
    ["no_data", "NoData", "No-Data", "not-collected", "NotApplicable", "N / A", "missing-data"],
)
def test_a_missing_token_in_any_spacing_or_case(token):
    assert read_variable(pd.Series(["a", "b", token], name="y")).labels == ("a", "b")


@pytest.mark.parametrize(
    "expected",
    [
        ("low", "normal", "high"),
        ("normal", "moderate", "high"),
        ("3 days", "2 weeks", "1 month"),
        ("24h", "48h", "6d"),
        ("0-5", "6-10", "11-20"),
        ("<5", "5-10", ">10"),
        ("50 mg", "500 mg", "1 g"),
    ],
)
def test_labels_are_ordered_by_value_and_unit(expected):
    assert in_rank_order(read_grades(pd.Series(sorted(expected) * 2, name="y"))).labels == expected


@pytest.mark.parametrize(
    "labels", [SEVERITY, ["low", "normal", "medium", "high"], ["3 days", "2 weeks", "1 term"]]
)
def test_an_unknown_order_is_an_error(labels):
    with pytest.raises(stats.InputError, match="lowest first, in trait_order"):
        in_rank_order(read_grades(pd.Series(labels * 2, name="y")))


@pytest.fixture
def graded(metadata):
    codes = pd.factorize(metadata["subject"])[0] % 4
    labels = {"label": np.array(SEVERITY)[codes], "numbered": [f"{c} {SEVERITY[c]}" for c in codes]}
    return metadata.assign(code=codes, **labels)


def test_a_stated_order_equals_numeric_codes(run, graded, table):
    expected = run(graded, trait="code", family="rank")
    assert_same(run(graded, trait="label", family="rank", trait_order=SEVERITY), expected)
    with pytest.raises(stats.InputError, match="labels that trait_order lacks: 'Marked'"):
        run(graded, trait="label", family="rank", trait_order=SEVERITY[:3])
    options = {"family": "rank", "permutations": 99}
    (visualization,) = action("adaptive_test")(
        metadata=qiime2.Metadata(graded),
        table=table_artifact(table),
        trait_column="label",
        trait_order=SEVERITY,
        **options,
    )
    expected = stats.analyze(graded, table=table, trait="code", **options).result
    assert results_of(visualization)["p_values"] == expected.p_values.to_dict()


def test_change_test_reads_ordered_groups(graded, table):
    options = {"individual": "subject", "time": "day", "family": "rank", "permutations": 99}
    expected = stats.change_test(table, graded, trait="code", **options).result
    for trait in ({"trait": "numbered"}, {"trait": "label", "trait_order": SEVERITY}):
        assert_same(stats.change_test(table, graded, **trait, **options).result, expected)


def analyze_fold_changes(log2_changes, **options):
    """Return the analysis, and the commonest feature, which has these levels by group."""
    groups = np.repeat(list(log2_changes), 20)
    simulate_counts, metadata = count_study([1] * len(groups), depths=50_000, y=groups)
    feature, shifts = simulate_counts().sum().argmax(), np.zeros((len(groups), FEATURES))
    shifts[:, feature] = np.log(2) * metadata["y"].map(log2_changes)
    table = simulate_counts(shifts)
    taxonomy = {name: f"k__Bacteria; g__{name}" for name in table}
    options |= {"taxonomy": taxonomy, "trait": "y", "permutations": 199}
    return stats.analyze(metadata, table=table, **options), f"f{feature}"


@pytest.mark.parametrize(("reference", "other", "expected"), [("a", "b", -3), ("b", "a", 3)])
def test_two_groups_are_compared_with_the_reference(reference, other, expected, tmp_path):
    analysis, feature = analyze_fold_changes({"a": 0, "b": -3}, reference=reference)
    for row in (analysis.features.loc[feature], analysis.taxa.iloc[0]):
        assert row["low"] < row["log2_fold_change"] < row["high"]
        assert row["log2_fold_change"] == pytest.approx(expected, abs=0.75)
        assert (np.sign(row["z"]), row["direction"]) == (np.sign(expected), "higher in a")
    page = report.write_report(analysis, tmp_path).read_text("utf-8")
    assert f"in {other} against {reference}" in page


def test_each_of_several_groups_is_compared_with_the_reference(tmp_path):
    analysis, feature = analyze_fold_changes({"a": -3, "b": 0, "c": 0}, reference="c")
    for row in (analysis.features.loc[feature], analysis.taxa.iloc[0]):
        assert row["direction"] == "higher in c, for a against c"
        assert row["log2_fold_change"] == row["log2_fold_change_a"] == pytest.approx(-3, abs=0.75)
        assert row["log2_fold_change_b"] == pytest.approx(0, abs=0.75)
        assert row["q_value"] == row["q_value_a"] < 0.05 < row["q_value_b"]
    assert "named, against c" in report.write_report(analysis, tmp_path).read_text("utf-8")
