"""Time with many values: what is adjusted for, which curves are tested, and related designs."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.data.columns import Column
from q2_glmm_mirkat.stats.design.time_basis import as_periods, build_weighted_curve, detect_visits
from validation import time_structure

from .conftest import FEATURES, compare, count_study, euclidean, get_note_codes, random_study

REPLICATE_COUNT = 40


def compute_p_values(run, count):
    return np.array([run(np.random.default_rng(seed)) for seed in range(count)])


def build_design(metadata, points, **options):
    return compare(
        euclidean(points, metadata.index), metadata, "y", "subject", permutations=9, **options
    ).design


@pytest.mark.parametrize(
    "name",
    [
        "12 dates shared by 8 sites",
        "40 dates, each shared by 3 of 20 subjects",
        "a shared dose in 16 mice",
        "a shared dose in 20 mice, irregular times",
        "crossover, sequences of 22 and 8",
        "3 transects, autocorrelation 0.8",
        "3 transects, 2 quadrats at each position",
        "volatility falls with time, sampling ends at the event",
    ],
)
def test_structure_in_time_is_not_an_association(name):
    p_values = compute_p_values(time_structure.NULLS[name], REPLICATE_COUNT)
    assert (p_values <= 0.05).sum() <= binom.isf(0.001, REPLICATE_COUNT, 0.05)


@pytest.mark.parametrize(
    "name", [name for name, (_, limit) in time_structure.ALTERNATIVES.items() if limit]
)
def test_large_effects_are_detected(name):
    assert np.median(compute_p_values(time_structure.ALTERNATIVES[name][0], 3)) < 0.05


@pytest.mark.parametrize(
    ("time_count", "subject_count", "expected_rank"),
    [(9, 4, 9), (10, 4, 10), (50, 4, 50), (51, 4, 9)],
)
def test_shared_times_are_a_factor_while_that_is_cheap(time_count, subject_count, expected_rank):
    points, metadata = random_study(
        [time_count] * subject_count, y=np.repeat([0, 1, 2.5, 4], time_count)
    )
    assert build_design(metadata, points, time="time").fixed.rank == expected_rank


def test_a_trait_that_follows_the_date_gets_an_indicator_for_each_date():
    points, metadata = random_study([60] * 4)
    date_effects = np.random.default_rng(1).normal(0, 5, 60)[metadata["time"]]
    design = build_design(metadata.assign(y=metadata["y"] + date_effects), points, time="time")
    assert design.fixed.rank == 60


@pytest.mark.parametrize("jitter", [0, 0.9])
def test_a_trait_that_time_determines_is_an_error(jitter):
    points, metadata = random_study([12] * 8)
    times = metadata["time"] + jitter * np.random.default_rng(0).random(96)
    with pytest.raises(stats.UntestableError, match="'y' is wholly explained by 'time'"):
        build_design(metadata.assign(time=times, y=times >= 5), points, time="time")


@given(
    seed=st.integers(0, 1000),
    schedule=st.lists(st.integers(0, 30), min_size=2, max_size=9, unique=True).map(sorted),
)
def test_actual_days_are_grouped_into_visits(seed, schedule):
    rng = np.random.default_rng(seed)
    subjects, visits = np.divmod(np.arange(20 * len(schedule)), len(schedule))
    days = 7.0 * np.array(schedule)[visits] + rng.integers(-1, 2, len(visits))
    time = detect_visits(Column("day", days), Column("subject", subjects * 1.0))
    assert as_periods(time).values.tolist() == visits.tolist()


@pytest.mark.parametrize(
    "days",
    [
        np.tile([0, 1, 2, 14, 15, 16, 28, 29, 30, 31], 10),
        np.random.default_rng(0).uniform(0, 100, 100),
        np.repeat([0, 1, 2, 3, 4, 50, 51, 52, 53, 54], 10),
    ],
    ids=["daily runs", "irregular", "one time per subject"],
)
def test_other_schedules_have_no_visits(days):
    time = detect_visits(Column("day", days * 1.0), Column("subject", np.arange(100) // 10 * 1.0))
    assert time.visit_boundaries == ()


@given(seed=st.integers(0, 1000), count=st.integers(20, 200), skew=st.floats(0.1, 2))
def test_the_curve_is_the_line_and_orthogonal_terms_of_falling_weight(seed, count, skew):
    times = np.random.default_rng(seed).lognormal(0, skew, count)
    curve = build_weighted_curve(times)
    weights = np.append(1, 0.5 / np.arange(2, min(8, count // 10) + 1))
    np.testing.assert_allclose(curve.T @ curve / (count - 1), np.diag(weights), atol=1e-7)
    np.testing.assert_allclose(curve[:, 0], (times - times.mean()) / times.std(ddof=1), atol=1e-9)


@pytest.mark.parametrize("question", [{"trait": "y", "effect": "trajectory"}, {"trait": "time"}])
def test_a_transient_fold_change_is_between_two_periods(question):
    simulate_counts, metadata = count_study([12] * 30, depths=50_000, y=np.arange(360) // 180)
    feature, shifts = simulate_counts().sum().argmax(), np.zeros((360, FEATURES))
    is_affected = metadata["y"] if question["trait"] == "y" else 1
    shifts[:, feature] = -3 * np.log(2) * is_affected * np.sin(np.pi * metadata["time"] / 11)
    options = {"cluster": "subject", "time": "time", "permutations": 199, **question}
    row = stats.analyze(metadata, table=simulate_counts(shifts), **options).features.loc[
        f"f{feature}"
    ]
    periods = np.array(re.findall(r"\((\d+) to (\d+)\)", row["direction"]), float)
    earlier, later = -3 * np.sin(np.pi * periods / 11).mean(axis=1)
    assert abs(later - earlier) > 2
    assert row["low"] < later - earlier < row["high"] < row["low"] + 1


def test_a_named_family_tests_time_as_a_line():
    points, metadata = random_study([12] * 20)
    points = points + 2 * np.cos(2 * np.pi * (metadata[["time"]].to_numpy() - 5.5) / 12)
    distances, options = euclidean(points, metadata.index), {"time": "time", "permutations": 199}
    assert compare(distances, metadata, "time", "subject", **options).p_value < 0.01
    assert (
        compare(distances, metadata, "time", "subject", family="gaussian", **options).p_value > 0.05
    )


@pytest.mark.parametrize(("sizes", "expected_bound"), [([1] * 6 + [5] * 6, 1), ([1, 5] * 6, 0)])
def test_a_schedule_that_differs_by_group_is_bounded_by_sign_flips(sizes, expected_bound):
    points, metadata = random_study(sizes, y=np.repeat(np.arange(12) // 6, sizes))
    design = build_design(metadata, points, time="time")
    assert design.method.bound(design) == expected_bound


def test_a_proxy_for_time_does_not_absorb_a_trajectory():
    points, metadata = random_study([4] * 20, y=np.arange(80) // 40)
    metadata["age"] = metadata["time"] + np.random.default_rng(0).normal(30, 5, 20).repeat(4)
    points = points + (metadata["y"] * metadata["time"]).to_numpy()[:, None]
    options = {"time": "time", "effect": "trajectory", "covariates": "age", "permutations": 199}
    assert (
        compare(euclidean(points, metadata.index), metadata, "y", "subject", **options).p_value
        < 0.01
    )


def test_volatility_is_tested_when_the_sample_count_equals_the_time_to_event():
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 9, 40)
    simulate_counts, metadata = count_study(
        sizes, y=sizes.repeat(sizes), died=sizes.repeat(sizes) < 8
    )
    shifts = np.exp(-0.2 * metadata[["y"]].to_numpy()) * rng.normal(size=(len(metadata), FEATURES))
    options = {"trait": "y", "event": "died", "individual": "subject", "time": "time"}
    analysis = stats.change_test(simulate_counts(shifts), metadata, permutations=999, **options)
    assert analysis.amount.p_value < 0.01
    assert "landmark" in get_note_codes(analysis.result)
