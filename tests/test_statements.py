"""What a result says about itself is true."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import ask, assert_same, cautions, count_study, euclidean, random_study, shifted


@pytest.mark.parametrize(
    ("size", "y", "floor"),
    [
        (2, [0, 1] * 5, 1 / 16),
        (2, [0, 1] * 4 + [1, 1], 1 / 80),
        (1, [0] * 3 + [1] * 4, 1 / 35),
        (3, list("abc") * 4, 1 / 216),
        (2, np.repeat(list("aabbcc"), 2), 1 / 15),
    ],
)
def test_the_smallest_p_of_permuting_is_what_a_huge_effect_gives(size, y, floor):
    points, metadata = random_study([size] * (len(y) // size), y=y)
    points += 100 * np.eye(6)[pd.factorize(np.array(y))[0]]
    result = ask(points, metadata, method="permutation", permutations=99_999)
    assert result.smallest_p == floor
    assert result.p_value == pytest.approx(floor, rel=0.15)


@given(st.lists(st.integers(0, 2), min_size=8, max_size=8).filter(lambda y: len(set(y)) > 1))
def test_the_smallest_p_counts_the_distinct_statistics(y):
    points, metadata = random_study([2] * 4, y=np.array(y) + 0.5)
    pairs, seen = np.reshape(y, (4, 2)) * 8 - sum(y), set()
    for order, sides in product(permutations(range(4)), product([1, -1], repeat=4)):
        drawn = np.concatenate([pairs[pair][::side] for pair, side in zip(order, sides)])
        seen.add(np.outer(drawn, drawn).tobytes())
    assert ask(points, metadata, family="gaussian").smallest_p == 1 / len(seen)


@pytest.mark.parametrize(
    ("sizes", "y", "options", "remedy"),
    [
        ([4] * 6, np.repeat([0, 1], 12), {}, "4 clusters in each group"),
        ([2] * 5, [0, 1] * 5, {}, "at least 6 clusters"),
        ([3] * 5, np.arange(15.0) ** 0.5, {"method": "sign-flip"}, "at least 6 clusters"),
        ([2] * 5, [0, 1] * 5, {"method": "randomization"}, "at least 6 clusters"),
        ([2] * 20, [0, 1] * 20, {"permutations": 9}, "more permutations"),
    ],
)
def test_a_design_that_cannot_reach_significance_says_what_would(sizes, y, options, remedy):
    points, metadata = random_study(sizes, y=y)
    answer = ask(shifted(points, 50 * metadata["y"]), metadata, **options).answer
    assert answer.startswith("This design cannot tell whether") and remedy in answer


@pytest.mark.parametrize(("sizes", "y"), [([4] * 8, np.repeat([0, 1], 16)), ([2] * 6, [0, 1] * 6)])
def test_those_remedies_are_enough_and_then_rest_on_no_one_cluster(sizes, y):
    points, metadata = random_study(sizes, y=y)
    given = {"d": euclidean(shifted(points, 50 * metadata["y"]), metadata.index)}
    analysis = stats.analyze(metadata, distances=given, trait="y", cluster="subject")
    assert analysis.result.answer.startswith("There is evidence")
    assert analysis.rests_on is None


@pytest.mark.parametrize(("y", "needed"), [(np.repeat([0, 1], 12), False), ([0, 1] * 12, True)])
def test_samples_need_be_interchangeable_only_if_shuffling_them_matters(y, needed):
    result = ask(*random_study([2] * 12, y=y))
    assert result.method == "permutation" and "independent" in cautions(result)
    assert ("interchangeable" in cautions(result)) == needed


def test_a_result_that_rests_on_one_sample_is_tested_without_it():
    points, metadata = random_study([1] * 30)
    points[0], metadata.loc["s0000", "y"] = 20, 12
    given = {"d": euclidean(points, metadata.index)}
    analysis = stats.analyze(metadata, distances=given, trait="y", permutations=999)
    assert analysis.result.p_value < 0.05
    assert analysis.rests_on == ("s0000", ask(points[1:], metadata[1:], cluster=None).p_value)


@pytest.mark.parametrize("trait", ["time", "y"])
def test_one_missing_sample_is_not_a_relation_to_cluster_size(trait):
    sizes = [2] + [3] * 150
    points, metadata = random_study(sizes, y=np.repeat([1] * 3 + [0] * 148, sizes))
    assert "number of samples" not in cautions(ask(points, metadata, trait=trait, permutations=9))


def test_the_advised_covariate_exists():
    sizes = [2, 5] * 10
    points, metadata = random_study(sizes)
    metadata["y"] += 2 * np.repeat(sizes, sizes)
    assert "add n_samples to covariates" in cautions(ask(points, metadata))
    advised = ask(points, metadata, covariates="n_samples")
    assert "number of samples" not in cautions(advised)
    assert_same(
        advised, ask(points, metadata.assign(own=np.repeat(sizes, sizes)), covariates="own")
    )


@pytest.mark.parametrize("labels", [["A", "B"], ["B", "A"], ["A", "B", "C"]])
def test_a_trajectorys_label_describes_the_change_that_happened(labels):
    counts, metadata = count_study([2] * 36, y=np.repeat(labels, 72 // len(labels)))
    table = counts() + 1
    table.loc[metadata.eval("y == 'A' and time == 1"), "f0"] *= 100
    options = {"trait": "y", "cluster": "subject", "time": "time", "effect": "trajectory"}
    features = stats.analyze(metadata, table=table, sampling_depth=0, **options).features
    assert features.loc["f0", "direction"] == "rises more or falls less in A, from time 0 to 1"


def sparse_study(seed):
    """Twenty cases among 200, and features that one sample in seven has."""
    random = np.random.default_rng(seed)
    metadata = random_study([2] * 100, y=(random.permutation(200) < 20) * 1)[1]
    counts = (random.random((200, 300)) < 0.14) * random.integers(1, 40, (200, 300))
    table = pd.DataFrame(counts, metadata.index).add_prefix("f")
    return table.assign(rest=5000 - table.sum(axis=1)), metadata


def test_a_rare_trait_finds_no_false_features_or_clades():
    features, clades = 0, 0
    for seed in range(8):
        table, metadata = sparse_study(seed)
        question = {"cluster": "subject", "covariates": "time", "permutations": 1999}
        found = stats.analyze(metadata, table=table, trait="y", **question).features
        features += found["q_value"].min() <= 0.05
        taxonomy = {name: name if at < 40 else "" for at, name in enumerate(table)}
        rows = stats.scan(table, metadata, "y", taxonomy=taxonomy, level=1, **question)
        clades += rows["q_value"].min() <= 0.05
    assert max(features, clades) <= 1


def test_a_rare_trait_still_finds_true_features():
    table, metadata = sparse_study(0)
    table.loc[metadata["y"] == 1, ["f1", "f2"]] += 30
    found = stats.analyze(metadata, table=table, trait="y", cluster="subject").features
    assert set(found.query("q_value <= 0.05").index) == {"f1", "f2"}
