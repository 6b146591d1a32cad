"""Time never runs backwards: its order is read from the labels, or asked for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import assert_same

VISITS = {"individual": "subject", "time": "when"}


def growth(labels, **options):
    """The change in a feature whose share rises by 0.1 from each label to the next."""
    steps = np.tile(np.arange(len(labels)), 2)
    table = pd.DataFrame({"bloom": 1 + steps, "rest": 9 - steps}).rename("s{}".format)
    when = labels[steps] if isinstance(labels, pd.Categorical) else np.array(labels, object)[steps]
    metadata = pd.DataFrame(
        {"subject": np.repeat(["a", "b"], len(labels)), "when": when}, table.index
    )
    return stats.feature_changes(table, metadata, **VISITS, **options).loc["a", "bloom"]


@pytest.mark.parametrize(
    "labels",
    [
        *[("before", "after"), ("Pre", "Post"), ("pre-FMT", "post-FMT"), ("PreOp", "PostOp")],
        *[("baseline", "after"), ("start", "end"), ("initial", "final"), ("post", "follow-up")],
        *[("W9", "W10"), ("Day -7", "Day -1"), ("D-7", "D0"), ("visit-1", "visit-2")],
        *[("Day -1", "Day +1"), ("baseline", "week 4"), ("9 days", "2 weeks"), ("2nd", "10th")],
        *[("1 month", "12 months"), ("T1.5", "T10"), ("Day--7", "Day-3")],
    ],
)
def test_the_labels_give_the_order(labels):
    assert growth(labels) == pytest.approx(0.05)


@pytest.mark.parametrize(
    "labels",
    [("winter", "summer"), ("14 days before", "7 days before"), ("D10", "M1"), ("pre A", "post B")],
)
def test_where_they_do_not_the_user_is_asked(labels):
    with pytest.raises(ValueError, match="earliest first, in time_order"):
        growth(labels)
    assert growth(labels, time_order=labels) == pytest.approx(0.05)
    assert growth(labels, time_order=labels[::-1]) == pytest.approx(-0.05)
    assert growth(labels, state_1=labels[0], state_2=labels[1]) == pytest.approx(0.05)
    assert growth(pd.Categorical(labels, labels, ordered=True)) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("order", "message"), [(["x"], "time_order lacks: 'y'"), (["x", "y", "x"], "a label twice")]
)
def test_a_faulty_order_is_named(order, message):
    with pytest.raises(ValueError, match=message):
        growth(["x", "y"], time_order=order)


@given(
    times=st.lists(st.integers(-30, 60), min_size=3, max_size=6, unique=True).map(sorted),
    form=st.sampled_from(["Day {}", "week_{}", "{} d", "{} days"]),
    told=st.booleans(),
)
def test_numbers_within_labels_give_the_spacing_too(times, form, told):
    labels = list(map(form.format, times))
    found = growth(labels, time_order=labels if told else None)
    assert found == pytest.approx(np.mean(0.1 / np.diff(times)))


def test_an_order_alone_means_even_steps():
    assert growth(["before", "during", "after"]) == pytest.approx(0.1)
    assert growth([3, 2, 1], time_order=[3, 2, 1]) == pytest.approx(0.1)
    assert growth([1, 3, 5], time_order=["1", "3", "5"]) == pytest.approx(0.05)


@pytest.mark.parametrize("form", ["W{}", "{}M", "week {}"])
@pytest.mark.parametrize("slope", [False, True])
def test_numbered_labels_test_as_their_numbers_do(form, slope, run, metadata):
    weeks = metadata["visit"] ** 2
    options = {"time": "visit", "random_slope": slope}
    assert_same(
        *(run(metadata.assign(visit=v), **options) for v in (weeks.map(form.format), weeks))
    )


def test_only_what_depends_on_the_order_asks_for_it(table, metadata):
    seasons = ["winter", "spring", "summer", "autumn"]
    metadata["when"] = np.array(seasons)[metadata["visit"] - 1]
    question = {"trait": "subject_binary", "permutations": 99}
    paths = {"table": table, "cluster": "subject", "time": "when", **question}
    stats.analyze(metadata, **paths)
    pairs = stats.change_test(table, metadata, design="all-pairs", **VISITS, **question)
    assert "autumn and spring: jaccard_clr" in pairs.result.p_values
    for refused in (
        lambda: stats.analyze(metadata, effect="trajectory", **paths),
        lambda: stats.analyze(metadata, random_slope=True, **paths),
        lambda: stats.change_test(table, metadata, **VISITS, **question),
    ):
        with pytest.raises(ValueError, match="needs the order of times"):
            refused()
    told = stats.analyze(metadata, effect="trajectory", time_order=seasons, **paths)
    numbered = stats.analyze(metadata, effect="trajectory", **paths | {"time": "visit"})
    np.testing.assert_allclose(
        *([*a.ordinations["jaccard"].centroids.values()] for a in (told, numbered))
    )
