"""A significant result is refitted with any unused column that could explain it."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import report, stats

from .conftest import by_group, count_study, get_note_codes

PEN = np.arange(120) // 12
SUBJECT, VISIT = np.divmod(np.arange(90), 3)
BATCHES = {
    "two": (SUBJECT < 15) ^ np.isin(SUBJECT, [0, 1, 20, 21]),
    "three": SUBJECT // 10,
    "crossed": (3 * SUBJECT + 8 * VISIT) * 6 // 106,
}


def make_farm():
    """Return ten pens of four pigs, each sampled three times."""
    return count_study([3] * 40, pen=[f"pen{pen}" for pen in PEN], y=np.where(PEN % 2, "yes", "no"))


def make_batch_study(batches):
    simulate_counts, metadata = count_study([3] * 30, y=(SUBJECT < 15) * 1, centre=batches)
    return simulate_counts(by_group(batches, 0.5)), metadata


def run_test(table, metadata, **options):
    options = {"trait": "y", "cluster": "subject", "permutations": 999, **options}
    return stats.association_test(stats.sample_distances(table), metadata, **options)


def get_explanation(result):
    assert result.p_value < 0.05
    return result.overturned_by and (result.overturned_by.column, result.overturned_by.role)


@pytest.mark.parametrize("options", [{}, {"cluster": None}, {"time": "time", "effect": "between"}])
def test_treated_pens_become_the_clusters(options):
    simulate_counts, metadata = make_farm()
    table = simulate_counts(by_group(PEN))
    result = run_test(table, metadata, **options)
    expected = run_test(table, metadata, **options | {"cluster": "pen"})
    assert get_explanation(result) == ("pen", "cluster")
    assert result.overturned_by.p_value == expected.p_value > 0.05
    assert result.answer.startswith("There is no clear evidence")
    assert f"grouped by pen (p = {expected.p_value:.2f}" in result.answer
    assert "Run again with pen as cluster" in result.cautions[0]


def test_an_effect_larger_than_the_pens_remains_significant():
    simulate_counts, metadata = make_farm()
    table = simulate_counts(by_group(PEN, 0.5) + by_group(metadata["y"], seed=1))
    result = run_test(table, metadata)
    assert result.holds
    assert [(retest.column, retest.is_significant) for retest in result.retests] == [("pen", True)]


@pytest.mark.parametrize("layout", BATCHES)
def test_a_batch_is_named_whatever_its_layout(layout):
    table, metadata = make_batch_study(BATCHES[layout] * 1)
    result = run_test(table, metadata, time="time")
    expected = run_test(
        table, metadata.astype({"centre": "category"}), time="time", covariates="centre"
    )
    assert get_explanation(result) == ("centre", "covariates")
    assert result.overturned_by.p_value == pytest.approx(expected.p_value, abs=0.002)
    assert "is not significant after adjusting for centre" in result.answer


@given(
    labels=st.sampled_from(
        [["York", "Bath", "Ely"], ["run1", "run2", "run3"], [7, 3, 11], [1.1, 1.2, 2.1]]
    ).flatmap(st.permutations),
    cluster_options=st.sampled_from([{"time": "time"}, {}]),
)
def test_the_result_does_not_depend_on_labels(labels, cluster_options):
    table, metadata = make_batch_study(BATCHES["three"])
    relabelled = metadata.assign(centre=np.array(labels)[BATCHES["three"]])
    actual, expected = (run_test(table, m, **cluster_options) for m in (relabelled, metadata))
    assert get_explanation(actual) == ("centre", "covariates")
    assert actual.answer == expected.answer


@pytest.mark.parametrize(("effect_sd", "is_explained"), [(0, True), (0.75, False)])
def test_a_nested_column_is_compared_with_the_trait(effect_sd, is_explained, tmp_path):
    simulate_counts, metadata = count_study([1] * 80, y=np.arange(80) % 2, pen=np.arange(80) % 4)
    table = simulate_counts(by_group(metadata["pen"], 0.25) + by_group(metadata["y"], effect_sd, 1))
    result = run_test(table, metadata, cluster=None)
    assert get_explanation(result) == (("pen", "cluster") if is_explained else None)
    assert get_note_codes(result)[0] == ("inseparable" if is_explained else "minor_column")
    assert ("among the 4 levels of pen" in result.answer) == is_explained
    report.write_report(result, tmp_path)
    saved = json.loads((tmp_path / "results.json").read_text())
    assert saved["fails_with"] == ("pen" if is_explained else None)


def test_a_column_with_too_few_levels_to_refit_is_still_named(tmp_path):
    table, metadata = make_batch_study(np.digitize(SUBJECT, [15, 22]))
    analysis = stats.analyze(metadata, table=table, trait="y", cluster="subject", permutations=999)
    assert get_explanation(analysis.result) == ("centre", "cluster")
    assert analysis.result.retests == ()
    report.write_report(analysis, tmp_path)
    assert "not separable from centre" in (tmp_path / "contrast.svg").read_text("utf-8")


def test_scans_changes_and_times_to_event_are_checked():
    simulate_counts, metadata = make_farm()
    table = simulate_counts(by_group(PEN))
    rows = stats.scan(table, metadata, "y", cluster="subject", permutations=999)
    assert rows["fails_with"].tolist() == ["pen"]
    drifting = simulate_counts(by_group(PEN) * metadata[["time"]].to_numpy())
    pair = {"individual": "subject", "time": "time", "state_1": 0, "state_2": 2}
    changes = stats.change_test(drifting, metadata, trait="y", permutations=999, **pair)
    assert get_explanation(changes.direction) == ("pen", "cluster")
    assert not changes.result.holds
    first = metadata.assign(y=PEN + 3 * np.random.default_rng(0).random(120), died=1)[::3]
    survival = run_test(table.loc[first.index], first, cluster=None, event="died")
    assert get_explanation(survival) == ("pen", "covariates")


def test_a_pilot_is_checked():
    table, metadata = make_batch_study(BATCHES["three"])
    options = {"table": table, "trait": "y", "cluster": "subject"}
    confounded = stats.power_analysis(metadata, **options)
    assert confounded.overturned_by.column == "centre"
    assert "after adjusting for centre" in confounded.sentences[0]
    assert "after adjusting for centre" in confounded.proposal
    assert stats.power_analysis(metadata.drop(columns="centre"), **options).overturned_by is None


@pytest.mark.parametrize(("column", "jitter"), [("day", 0), ("wave", 0), ("day", 0.9)])
def test_an_omitted_time_is_named(column, jitter):
    simulate_counts, metadata = count_study([5] * 24)
    trend = metadata.pop("time").to_numpy() + jitter * np.random.default_rng(0).random(120)
    table = simulate_counts(0.2 * trend[:, None] * by_group(0 * trend))
    result = run_test(table, metadata.assign(y=metadata["y"] + trend, **{column: trend}))
    assert get_explanation(result) == (column, "time")


def test_columns_derived_from_the_design_are_not_candidates():
    simulate_counts, metadata = count_study([2] * 40, sex=np.repeat(["F", "M"] * 20, 2))
    sick = np.repeat(np.arange(40) < 20, 2).astype(str)
    metadata = metadata.assign(
        sick=sick,
        arm=sick + metadata["sex"],
        visit_group=sick + metadata["time"].astype(str),
        band=pd.qcut(metadata["y"], 5).astype(str),
    )
    for trait, derived in [("sick", "arm"), ("sick", "visit_group"), ("y", "band")]:
        table = simulate_counts(by_group(metadata[derived]) + by_group(metadata["sex"], seed=1))
        columns = [trait, derived, "subject", "time", "sex"]
        result = run_test(table, metadata[columns], trait=trait, time="time")
        assert result.holds and not result.retests


def test_a_balanced_column_does_not_confound_time_as_the_trait():
    simulate_counts, metadata = count_study([4] * 20, sex=np.repeat(["F", "M"], 40))
    table = simulate_counts(by_group(metadata["time"]) + by_group(metadata["sex"], seed=1))
    result = run_test(table, metadata, trait="time", time="time")
    assert result.holds and not result.retests


def test_faults_in_unused_columns_are_never_errors():
    simulate_counts, metadata = make_farm()
    faults = {
        "lists": [[1]] * 120,
        "blank": np.nan,
        "day": ["3/4/20", "1,5", "NA"] * 40,
        "infinite": np.where(PEN == 0, np.inf, PEN // 4),
        "week": [1, 2, 999] * 40,
        "twice": 1,
    }
    extra = pd.DataFrame({"twice": 2, 7: "M"}, metadata.index)
    messy = pd.concat([metadata.assign(**faults), extra], axis=1)
    messy.loc[messy.index[:3], "pen"] = "unknown"
    assert get_explanation(run_test(simulate_counts(by_group(PEN)), messy)) == ("pen", "cluster")
