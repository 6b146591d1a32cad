"""Forecasts of power."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import CAGED, ask, caged, euclidean

DIMENSIONS = 30
SCALES = np.linspace(1.5, 0.3, DIMENSIONS)


def study(subjects, visits, seed, kind="groups", r_squared=0.0, lasting=1.0):
    """Normal noise, and an effect that is shaped like it."""
    random = np.random.default_rng(seed)
    subject, time = np.divmod(np.arange(subjects * visits), visits)
    y = {"groups": subject % 2, "unequal": subject % 4 > 0, "paired": (subject + time) % 2}.get(
        kind
    )
    y = random.normal(size=subjects)[subject] if y is None else y * 1
    noise = lasting * random.normal(size=(subjects, DIMENSIONS))[subject] + random.normal(
        size=(len(y), DIMENSIONS)
    )
    direction = SCALES * random.choice([-1, 1], DIMENSIONS)
    shift = np.sqrt((1 + lasting**2) * r_squared / (1 - r_squared)) * direction
    points = SCALES * noise + np.outer((y - y.mean()) / y.std(), shift)
    return points, pd.DataFrame({"subject": subject, "time": time, "y": y}).rename("s{:04d}".format)


def forecast(points, metadata, **options):
    options = {"cluster": "subject", **options}
    return stats.power_analysis(metadata, distances=euclidean(points, metadata.index), **options)


@pytest.mark.parametrize(
    ("kind", "subjects", "visits", "r_squared", "plan"),
    [
        ("groups", 60, 4, 0.008, {}),
        ("groups", 8, 2, 0.12, {}),
        ("unequal", 40, 1, 0.02, {"group_sizes": [1, 3]}),
        ("number", 30, 2, 0.02, {"family": "gaussian"}),
        ("paired", 20, 2, 0.01, {"trait": "y"}),
    ],
)
def test_the_forecast_is_the_power_that_is_then_seen(kind, subjects, visits, r_squared, plan):
    options = {"clusters": subjects, "samples_per_cluster": visits, "r_squared": r_squared, **plan}
    wanted = forecast(*study(60, 2, 0, kind), **options).table["power"].item()
    seen = [
        ask(*study(subjects, visits, seed, kind, r_squared), permutations=199).p_value < 0.05
        for seed in range(1, 201)
    ]
    assert 0.2 < wanted < 0.9 and wanted == pytest.approx(np.mean(seen), abs=0.1)


@pytest.mark.parametrize("alpha", [0.05, 0.005])
def test_no_effect_gives_the_nominal_level(alpha, table, metadata):
    found = stats.power_analysis(
        metadata, table=table, cluster="subject", r_squared=0, alpha=alpha, clusters=[40, 400]
    )
    assert found.table["power"].tolist() == pytest.approx([alpha] * len(found.table), rel=0.05)
    assert found.smallest["clusters"].isna().all() and "no effect" in found.answer


def test_tiny_designs_have_their_floors():
    def powers(**options):
        options = {"r_squared": 0.9, "samples_per_cluster": 2, "clusters": range(4, 9), **options}
        return (forecast(*study(20, 2, 0), **options).table["power"] > 0).tolist()

    assert powers() == [False, False, False, True, True]  # 3 against 4 has 35 ways
    assert powers(effect="within") == [False, False, True, True, True]  # 6 pairs have 32
    assert not any(powers(alpha=0.01))


def test_a_pilots_effect_is_freed_of_its_optimism_and_has_an_interval():
    pilots = [
        forecast(*study(14, 2, seed, r_squared=0.04), trait="y", clusters=60) for seed in range(40)
    ]
    effects = pd.concat([pilot.effect for pilot in pilots])
    assert effects["r_squared"].mean() == pytest.approx(0.04, abs=0.012)  # the plain one is 0.09
    assert ((effects["low"] <= 0.04) & (effects["high"] >= 0.04)).mean() >= 0.85
    assert any("could take as few as" in pilot.answer for pilot in pilots)


def test_a_huge_effect_is_neither_uncertain_nor_sure_to_be_found():
    found = forecast(*study(100, 2, 0, r_squared=0.6), trait="y")
    assert found.needed(0.8)["fewest"] == found.needed(0.8)["most"]
    assert "uncertain" not in found.answer
    assert "over 99%" in found.trade_sentence and "100%" not in found.trade_sentence


def test_a_forecast_says_which_effect_it_is_for():
    points, metadata = study(30, 3, 0)
    points[:, 0] += 3 * metadata["y"] * metadata["time"]
    own, named = (
        forecast(points, metadata, time="time", effect="trajectory", **options)
        for options in ({"trait": "y"}, {"r_squared": 0.05})
    )
    assert "the interaction of y with time (R² = " in own.answer
    for found in (own, named):
        assert "% within clusters in " in found.answer and "trajectory effect" in found.cautions[0]
        assert "over ten points from the true power" in found.cautions[1]


def test_a_pilot_with_no_effect_says_so():
    answers = [forecast(*study(14, 2, seed), trait="y").answer for seed in range(6)]
    assert any(
        "no effect beyond chance" in answer and "in r_squared" in answer for answer in answers
    )


@given(
    st.integers(0, 1000),
    st.floats(0.002, 0.3),
    st.sampled_from(["overall", "between", "within", "trajectory"]),
)
def test_the_tables_agree_with_each_other(seed, r_squared, effect):
    found = forecast(
        *study(16, 3, seed),
        r_squared=r_squared,
        effect=effect,
        time="time",
        clusters=[20, 40],
        samples_per_cluster=3,
    )
    assert found.table["power"].is_monotonic_increasing
    for row in found.smallest.itertuples():
        assert (
            found.power(int(row.clusters) - 1, 3) < row.target <= found.power(int(row.clusters), 3)
            or row.clusters == 4
        )
    for row in found.table.itertuples():
        assert found.power(row.clusters, 3, np.array([row.detectable_r_squared])) == pytest.approx(
            0.8, abs=0.02
        )


@pytest.mark.parametrize(
    ("lasting", "verdict"), [(3, "Another cluster buys more"), (0, "Another visit buys")]
)
def test_visits_are_worth_less_the_more_subjects_differ(lasting, verdict):
    found = forecast(*study(80, 2, 0, lasting=lasting), r_squared=0.01)
    assert found.trade_sentence.startswith(verdict)


def test_unequal_groups_need_more_for_the_pilots_difference():
    pilot = study(40, 2, 0, r_squared=0.04)
    even, uneven = (
        forecast(*pilot, trait="y", group_sizes=sizes).needed(0.8)["clusters"]
        for sizes in ([1, 1], [1, 4])
    )
    assert 1.4 < uneven / even < 2.2  # 25 / 16, and more for the few in one group


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((7, 4), {"r_squared": 0.1}, "too small to show how communities vary"),
        ((20, 2), {}, "Name the pilot's trait"),
        ((20, 2), {"r_squared": 5}, "such as 0.05 for 5%"),
        ((20, 1), {"r_squared": 0.1, "samples_per_cluster": 3}, "can only be 1"),
        ((20, 1), {"r_squared": 0.1, "effect": "within"}, "too few repeated"),
        ((20, 2), {"r_squared": 0.1, "effect": "within", "samples_per_cluster": 1}, "at least 2"),
        ((20, 2), {"trait": "y", "group_sizes": [1, 1, 1]}, "the pilot's trait has 2"),
        ((20, 2), {"r_squared": 0.1, "clusters": 3}, "from 4 to 10,000"),
        ((20, 2), {"r_squared": 0.1, "alpha": 5}, "alpha must be"),
        ((20, 2), {"trait": "y", "effect": "dispersion"}, "effect must be one of"),
    ],
)
def test_what_cannot_be_forecast_is_an_error(shape, options, cause):
    with pytest.raises(stats.InputError, match=cause):
        forecast(*study(*shape, 0), **options)


@pytest.mark.parametrize(("trait", "unit"), [("diet", "cage"), ("gene", "mouse")])
def test_with_two_levels_it_counts_the_units_of_the_test(trait, unit):
    found = forecast(*caged(10), trait=trait, r_squared=0.05, **CAGED)
    assert f"({unit}" in found.answer


@pytest.mark.parametrize(
    "question",
    [
        {"trait": "gaussian", "covariates": "x1", "time": "day"},
        {"trait": "count"},
        {"trait": "binary", "effect": "between"},
        {"trait": "binary", "effect": "within"},
        {"trait": "visit", "time": "visit"},
        {"trait": "subject_gaussian", "time": "day", "effect": "trajectory"},
        {"trait": "followup", "event": "event", "cluster": None},
    ],
)
def test_every_kind_of_question_gets_a_forecast(question, table, metadata):
    found = stats.power_analysis(
        metadata, table=table, clusters=[10, 100], **{"cluster": "subject", **question}
    )
    assert ((found.table["low"] >= 0) & (found.table["power"] <= found.table["high"])).all()
    assert found.table["high"].max() > 0.5 and "nan" not in repr(found)
