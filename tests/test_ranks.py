"""Traits taken by their ranks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import ask, assert_same, random_study, shifted

GRADES = np.repeat(np.arange(24) % 3, 2)


@given(st.integers(0, 100), st.sampled_from([8, 24]))
def test_only_the_order_of_values_counts(seed, subjects):
    points, metadata = random_study([3] * subjects, seed)
    skewed = ask(points, metadata.assign(y=np.exp(3 * metadata["y"])), family="rank")
    assert_same(skewed, ask(points, metadata.assign(y=metadata["y"].rank() + 0.5)))


@pytest.mark.parametrize(
    "labels",
    [
        ["low", "Medium", "high"],
        ["none", "mild", "very_severe"],
        ["stage II", "stage III", "stage IV"],
        ["grade 2", "grade 9", "grade 10"],
        ["1 well", "2 - ill", "10_dead"],
        pd.Categorical(["z", "a", "m"], ["z", "a", "m"], ordered=True),
        pd.Categorical(["2", "9", "10"]),
    ],
)
def test_groups_take_the_order_that_their_labels_give(labels):
    points, metadata = random_study([2] * 24, y=GRADES)
    points = shifted(points, 0.3 * GRADES)
    labelled = metadata.assign(y=pd.Series(labels)[GRADES].values)
    assert_same(ask(points, labelled, family="rank"), ask(points, metadata, family="rank"))


def test_groups_without_an_order_are_an_error():
    study = random_study([2] * 24, y=np.array(["gut", "skin", "oral"])[GRADES])
    with pytest.raises(stats.InputError, match=r"Ranks need an order.*Start each with its number"):
        ask(*study, family="rank")


def test_an_outlier_does_not_hide_an_association():
    points, metadata = random_study([2] * 30)
    points = shifted(points, 0.6 * metadata["y"])
    metadata.iloc[0, metadata.columns.get_loc("y")] = 412.5
    assert ask(points, metadata, family="rank").p_value < 0.01 < ask(points, metadata).p_value
