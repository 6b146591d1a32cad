"""Randomization against its definition, worked out densely, and on the smallest studies."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.methods.arrangements import (
    all_arrangements,
    all_rotations,
    count_arrangements,
)
from q2_glmm_mirkat.stats.methods.shuffling import Shuffling

from .conftest import (
    ask,
    by_group,
    compare,
    count_study,
    euclidean,
    experiment,
    factorial,
    random_study,
    shifted,
)


def studentized(corrected, e, units):
    M = units.sum(units.sum(corrected * np.outer(e, e)).T)
    return M.sum() / np.sqrt((M**2).sum())


def dense(test):
    """K~, and the projection away from U, for the test's own whitening."""
    drawn = test.method.trait_draws(test.design, test.contrast, 9999)
    (part,) = drawn.parts
    corrected = test.flips().corrected(part, test.kernels["distance"])
    return part, corrected, lambda v: v - part.U @ (part.U.T @ v)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=6).map(np.array))
def test_arrangements_are_listed_once_each_with_the_observed_first(codes):
    listed = [tuple(row) for row in codes[all_arrangements(codes)]]
    assert listed[0] == tuple(codes) and len(listed) == count_arrangements(codes)
    assert set(listed) == set(permutations(codes))
    turned = [tuple(row) for row in codes[all_rotations(codes)]]
    wanted = {tuple(np.roll(codes[::way], by)) for way in (1, -1) for by in range(len(codes))}
    assert turned[0] == tuple(codes) and sorted(turned) == sorted(wanted)


@given(sizes=st.lists(st.integers(1, 4), min_size=5, max_size=5), seed=st.integers(0, 1000))
def test_dealing_gives_the_statistics_of_the_definition(sizes, seed):
    sizes, random = [*sizes, 2], np.random.default_rng(seed)
    x, y = random.normal(size=(2, 6))
    points, metadata = random_study(sizes, seed, x=np.repeat(x, sizes), y=np.repeat(y, sizes))
    test = compare(euclidean(points, metadata.index), metadata, "y", "subject", covariates="x")
    (part, corrected, project), units = dense(test), test.design.units
    rests = y - np.polyval(np.polyfit(x, y, 1), x)
    wanted = [
        studentized(
            corrected, project(part.v0.whiten(units.repeat(np.array(r))[:, None])[:, 0]), units
        )
        for r in permutations(rests)
    ]
    assert test.outcome.exact
    np.testing.assert_allclose(np.sort(test.outcome.pool.values[0]), np.sort(wanted), atol=1e-6)
    assert test.p_value == pytest.approx(np.mean(np.array(wanted) >= wanted[0] - 1e-9))


@given(seed=st.integers(0, 1000))
def test_shuffling_gives_the_statistics_of_the_definition(seed):
    points, metadata = random_study(
        [2, 3, 2, 2], seed, x=np.random.default_rng(seed + 1).normal(size=9)
    )
    test = compare(euclidean(points, metadata.index), metadata, "y", "subject", covariates="x")
    (part, corrected, project), units = dense(test), test.design.units
    choices = [
        [sign * np.array(order) for sign in (1, -1) for order in permutations(own)]
        for own in units.split(part.e[:, 0])
    ]
    wanted = [studentized(corrected, project(np.hstack(e)), units) for e in product(*choices)]
    np.testing.assert_allclose(np.sort(test.outcome.pool.values[0]), np.sort(wanted), atol=1e-6)
    assert test.outcome.statistics[0] == pytest.approx(wanted[0], abs=1e-6)


@pytest.mark.parametrize(
    ("sizes", "y", "options"),
    [
        ([1, 2, 3] * 4, np.repeat([0, 1] * 6, [1, 2, 3] * 4), {}),
        ([3] * 4, np.arange(12.0) ** 0.5, {"time": "time"}),
        ([2, 3] * 2, np.arange(10.0) ** 0.5, {}),
    ],
)
def test_random_draws_come_from_the_listed_arrangements(sizes, y, options):
    points, metadata = random_study(sizes, y=y)
    listed = ask(points, metadata, permutations=99_999, **options)
    drawn = [ask(points, metadata, permutations=499, seed=seed, **options) for seed in range(20)]
    assert listed.exact and not drawn[0].exact
    assert np.mean([one.p_value for one in drawn]) == pytest.approx(listed.p_value, abs=0.02)


@pytest.mark.parametrize(
    ("sizes", "y", "options", "floor"),
    [
        ([2] * 5, [0, 1] * 5, {}, 1 / 16),
        ([2] * 6, [0, 1] * 6, {"effect": "within"}, 1 / 32),
        ([5] * 7, [0, 0, 1, 0, 0] * 7, {}, 1 / 64),  # replicates move together
        ([3] * 8, np.repeat([0, 1], 12), {"time": "time"}, 1 / 35),
        ([3] * 8, np.repeat([0, 1], 12), {"effect": "between"}, 1 / 35),
        ([2] * 9, np.repeat([0, 1, 2], 6), {}, 1 / 280),
    ],
)
def test_the_floor_is_what_a_huge_effect_gives(sizes, y, options, floor):
    points, metadata = random_study(sizes, y=y)
    result = ask(
        points + 100 * np.eye(6)[y], metadata, method="randomization", permutations=9999, **options
    )
    assert result.exact
    assert result.p_value == result.smallest_p == pytest.approx(floor)


def test_a_cluster_whose_group_its_covariate_gives_away_is_not_dealt():
    columns = {"y": np.repeat([1, 1, 1, 1, 1, 0, 0, 0], 2), "sex": np.repeat(list("mmmfffff"), 2)}
    assert ask(*random_study([2] * 8, **columns), covariates="sex").smallest_p == pytest.approx(
        1 / 10
    )


def test_one_case_cannot_be_tested():
    points, metadata = random_study([2, 3] * 10, y=[1, 1] + [0] * 48)
    with pytest.raises(stats.UntestableError, match="stands out in only one"):
        ask(points, metadata)


@pytest.mark.parametrize(("rare", "method"), [(7, "randomization"), (8, "sign-flip")])
def test_a_rare_group_is_randomized(rare, method):
    y = np.repeat(np.arange(60) < rare, 2)
    assert ask(*random_study([2] * 60, y=y), time="time").method == method


@pytest.mark.parametrize(
    "options",
    [
        {"trait": "gaussian", "time": "day"},
        {"trait": "binary"},
        {"trait": "count", "family": "poisson"},
        {"trait": "overdispersed", "time": "visit", "random_slope": True},
        {"trait": "visit", "time": "visit"},
        {"trait": "gaussian", "effect": "within"},
        {"trait": "gaussian", "effect": "between"},
        {"trait": "subject_binary", "time": "visit", "effect": "trajectory"},
        {"trait": "subject_gaussian", "covariates": ["x1", "x2"]},
    ],
)
def test_with_many_clusters_it_agrees_with_sign_flips(options, run):
    randomized, flipped = (run(method=name, **options) for name in ("randomization", "sign-flip"))
    assert np.abs(np.log(randomized.p_values / flipped.p_values)).mean() < 0.5


def test_five_subjects_in_three_conditions_give_an_answer_with_features():
    counts, metadata = count_study([3] * 5, depths=20_000, y=list("abc") * 5)
    table = counts(by_group(metadata["y"], 0.5))
    table.loc[metadata["y"] == "c", "f0"] += 3000
    analysis = stats.analyze(metadata, table=table, trait="y", cluster="subject")
    assert (analysis.result.method, analysis.result.p_value < 0.01) == ("randomization", True)
    assert analysis.features.loc["f0", "q_value"] < 0.05
    assert analysis.features.loc["f0", "direction"] == "higher in c"


def test_a_features_p_value_is_that_of_its_definition():
    counts, metadata = count_study([2, 3] * 3, y=np.repeat([0.3, 1.1, 2, 2.5, 4, 7], [2, 3] * 3))
    table = counts().iloc[:, :20] + 1
    found = stats.analyze(metadata, table=table, trait="y", cluster="subject", sampling_depth=0)
    test = compare(stats.sample_distances(table)["braycurtis"], metadata, "y", "subject")
    (part, _, project), units = dense(test), test.design.units
    logs = np.log(table.loc[test.design.ids, found.features.index].to_numpy())
    c = project(part.v0.whiten(logs - logs.mean(axis=1, keepdims=True)))
    statistics = []
    for y in permutations(test.design.trait.values[units.starts]):
        terms = units.sum(project(part.v0.whiten(units.repeat(np.array(y))[:, None])) * c)
        statistics.append(terms.sum(axis=0) ** 2 / (terms**2).sum(axis=0))
    wanted = (np.array(statistics) >= statistics[0] * (1 - 1e-9)).mean(axis=0)
    np.testing.assert_allclose(found.features["p_value"], wanted)


def test_influence_is_the_same_test_without_each_cluster():
    points, metadata = random_study([3] * 9, y=np.repeat([0, 1], [12, 15]))
    points = shifted(points, metadata["y"])
    given = {"d": euclidean(points, metadata.index)}
    analysis = stats.analyze(metadata, distances=given, trait="y", cluster="subject", time="time")
    assert len(analysis.influence) == 9 and analysis.flipped_p is None
    for name, p_value in analysis.influence.items():
        keep = (metadata["subject"] != name).to_numpy()
        assert p_value == ask(points[keep], metadata[keep], time="time").p_value


def test_a_drifting_series_is_bounded_by_sign_flips():
    raised = 0
    for seed in range(30):
        points, metadata = random_study([6] * 6, seed)
        study = shifted(points, 0.3 * metadata["y"]), metadata
        test = compare(
            euclidean(study[0], study[1].index),
            study[1],
            "y",
            "subject",
            time="time",
            permutations=199,
        )
        flipped = ask(*study, time="time", method="sign-flip").p_value
        assert test.p_value == pytest.approx(
            max(test.outcome.pool.p_values()[1], (flipped - 1 / 32) / 1.5)
        )
        raised += test.p_value > test.outcome.pool.p_values()[1]
    assert raised


@pytest.mark.parametrize("term", ["a", "a:b"])
def test_small_crossovers_and_interactions_are_bounded_by_sign_flips(term):
    points, metadata = experiment(subject=6, period=2, b=2)
    metadata["a"] = (
        metadata["subject"].str[-1].astype(int) + (metadata["period"] == "period1")
    ) % 2
    for seed in range(25):
        noise = np.random.default_rng(seed).normal(size=points.shape)
        options = {"cluster": "subject", "covariates": "period"}
        drawn, flipped = (
            factorial(noise, metadata, term, method=method, **options).results[term]
            for method in ("auto", "sign-flip")
        )
        assert drawn.method == "randomization"
        assert drawn.p_value >= flipped.p_value - flipped.smallest_p - 1e-9


def test_a_shuffle_that_the_covariates_explain_counts_as_no_association():
    """Its residuals are rounding error, which studentizing would blow up."""
    ids = [f"s{row:02d}" for row in range(12)]
    covariate = np.tile([-0.7, 0.7], 6)
    trait = covariate * np.repeat([1, -1, 1, 1, -1, -1], 2)
    metadata = pd.DataFrame({"y": trait, "x": covariate, "subject": np.arange(12) // 2}, ids)
    distances = {"d": euclidean(np.random.default_rng(0).normal(size=(12, 4)), ids)}
    asked = {"covariates": "x", "method": "randomization", "family": "gaussian"}
    found = compare(distances, metadata, "y", "subject", effect="within", **asked)
    (drawn,) = Shuffling(found.design, found.contrast, 999)._draw(slice(0, 63))
    lengths = np.sort(np.linalg.norm(drawn[0], axis=0))
    assert lengths[1] == 0 and lengths[2] > 0.1  # x itself, and its negative
