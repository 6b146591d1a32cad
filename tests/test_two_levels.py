"""Individuals within clusters: which are the units, and what the answer says of them."""

import numpy as np
import pandas as pd
import pytest

from q2_glmm_mirkat import stats

from .conftest import (
    CAGED,
    ask,
    assert_same,
    by_group,
    caged,
    cautions,
    compare,
    count_study,
    effect_of,
    euclidean,
    experiment,
)


def with_effect(column, cages, strength=2.0, **shape):
    points, metadata = caged(cages, **shape)
    return points + effect_of(metadata, column, strength=strength), metadata


@pytest.mark.parametrize(
    ("trait", "cages", "unit", "count", "why"),
    [
        ("diet", 8, "cage", 8, "diet is the same for every mouse in it at each time"),
        ("time", 7, "cage", 7, "time is the same for every mouse"),
        ("gene", 12, "cage", 12, "gene varies within 12 of them"),
        ("gene", 11, "mouse", 44, "holds for these 11, and may not for another cage"),
        ("gene", 3, "mouse", 12, "compared with others of its cage"),
    ],
)
def test_the_units_follow_from_the_design(trait, cages, unit, count, why):
    result = ask(*with_effect(trait, cages), trait=trait, **CAGED)
    assert (result.setting.cluster, result.n_clusters) == (unit, count)
    assert f"Each {unit} is a unit (n = {count})" in cautions(result) and why in cautions(result)
    assert result.p_value < 0.05


@pytest.mark.parametrize(("mice", "unit", "count"), [(4, "cage", 7), (2, "mouse", 14)])
def test_mates_of_one_kind_are_no_replicates_of_a_change(mice, unit, count):
    result = ask(*caged(7, mice=mice), trait="gene", effect="trajectory", **CAGED)
    assert (result.setting.cluster, result.n_clusters) == (unit, count)
    assert ("in one cage change together" in cautions(result)) == (unit == "cage")


def test_naming_the_mice_changes_nothing_when_cages_are_the_units():
    study = caged(8)
    alone = ask(*study, trait="diet", cluster="cage", time="time")
    assert_same(ask(*study, trait="diet", **CAGED), alone)


def test_individuals_alone_are_the_clusters():
    study = caged(4)
    named = ask(*study, trait="gene", cluster=None, individual="mouse")
    assert_same(named, ask(*study, trait="gene", cluster="mouse"))


def test_a_few_mixed_cages_do_not_discard_the_many_that_are_not():
    points, metadata = caged(20)
    mixed = metadata["cage"].isin(["cage0", "cage1", "cage2"])
    metadata["gene"] = metadata["gene"].where(
        mixed, metadata["diet"].map({"fat": "ko", "lean": "wt"})
    )
    result = ask(points, metadata, trait="gene", **CAGED)
    assert result.n_clusters == 20 and "mostly differs between them" in cautions(result)


def test_cages_with_one_kind_of_mouse_are_left_out_of_a_comparison_within_cages():
    points, metadata = caged(5)
    metadata.loc[metadata["cage"] == "cage0", "gene"] = "wt"
    result = ask(points, metadata, trait="gene", **CAGED)
    assert result.n_clusters == 16
    assert {one.reason for one in result.exclusions} == {"one value of gene in its cage"}


def test_mice_are_dealt_only_within_their_cages():
    points, metadata = caged(3)
    result = ask(points, metadata, trait="gene", **CAGED)
    assert result.exact and result.draws + 1 == 6**3 and result.smallest_p == 2 / 6**3
    sampled = ask(points, metadata, trait="gene", permutations=200, **CAGED)
    assert not sampled.exact and sampled.p_value == pytest.approx(result.p_value, abs=0.1)


def test_what_cages_do_at_each_time_is_adjusted_for():
    points, metadata = caged(3)
    points, metadata = points[1:], metadata[1:]  # so that it is not balanced out
    shocks = effect_of(metadata, "cage", "time", strength=20)
    assert ask(points + shocks, metadata, trait="gene", **CAGED).p_value == (
        ask(points, metadata, trait="gene", **CAGED).p_value
    )


def test_too_few_cages_also_get_the_result_by_mouse():
    points, metadata = with_effect("diet", 6, mice=6)
    points += effect_of(metadata, "cage", strength=1.5, seed=1)
    result = ask(points, metadata, trait="diet", **CAGED)
    by_mouse = ask(points, metadata, trait="diet", cluster="mouse", time="time")
    assert result.p_value >= 0.1 and "cannot tell" in result.answer
    assert result.by_individual.p_value == by_mouse.p_value < 0.01
    cages, diets = (
        pd.DataFrame(points, metadata.index).groupby(metadata[c]).transform("mean")
        for c in ("cage", "diet")
    )
    # Six cages in two diets leave four degrees of freedom, of the five that the total has.
    share = 5 / 4 * ((cages - diets) ** 2).mean().sum() / points.var(axis=0).sum()
    assert result.by_individual.cluster_share == pytest.approx(share, abs=0.06)
    assert result.by_individual.p_clusters < 0.01
    assert "assumes that sharing a cage makes individuals no more alike" in cautions(result)
    assert ask(*caged(8), trait="diet", **CAGED).by_individual is None


def test_with_under_four_clusters_the_error_names_the_route():
    with pytest.raises(stats.UntestableError, match=r"name the animal, the plot .* in individual"):
        ask(*caged(3), trait="gene", cluster="cage")
    with pytest.raises(stats.UntestableError, match="would assume that sharing a 'cage'"):
        ask(*caged(3), trait="diet", **CAGED)


@pytest.mark.parametrize("header", ["sample-id", "#SampleID", "id", "tube"])
def test_the_individual_may_be_the_sample_id(header):
    points, metadata = experiment(block=3, y=3, copy=2)
    result = ask(points, metadata.rename_axis("tube"), cluster="block", individual=header)
    assert_same(
        result, ask(points, metadata.assign(own=metadata.index), cluster="block", individual="own")
    )


def test_mice_may_be_numbered_within_their_cages():
    points, metadata = caged(3)
    numbered = metadata.assign(mouse=metadata["mouse"].str[-1])
    assert_same(*(ask(points, frame, trait="gene", **CAGED) for frame in (numbered, metadata)))


def test_a_mouse_in_two_cages_is_an_error():
    points, metadata = caged(4)
    metadata.loc["s0001", "cage"] = "cage1"
    with pytest.raises(stats.InputError, match="these are in several: 'cage0place0'"):
        ask(points, metadata, trait="gene", **CAGED)


@pytest.mark.parametrize("effect", ["between", "trajectory"])
@pytest.mark.parametrize(("trait", "cages"), [("diet", 8), ("gene", 7), ("gene", 13)])
def test_other_effects_take_two_levels(effect, trait, cages):
    points, metadata = caged(cages)
    cause = [trait, "time"] if effect == "trajectory" else [trait]
    points += effect_of(metadata, *cause, strength=3)
    assert ask(points, metadata, trait=trait, effect=effect, **CAGED).p_value < 0.05


def test_a_trajectory_is_taken_within_mice_though_cages_are_the_units():
    points, metadata = caged(8)
    points, metadata = points[1:], metadata[1:]
    lasting = effect_of(metadata, "mouse", strength=30)
    tests = [
        compare(euclidean(own, metadata.index), metadata, "diet", effect="trajectory", **CAGED)
        for own in (points, points + lasting)
    ]
    assert tests[0].p_value == tests[1].p_value and tests[0].design.units.count == 8


@pytest.fixture
def mice():
    metadata = caged(8, visits=2)[1]
    counts, subjects = count_study([2] * 32)
    return counts, metadata.set_axis(subjects.index)


@pytest.mark.parametrize(("trait", "units"), [("diet", 8), ("gene", 32)])
def test_change_test_and_scan_take_two_levels(trait, units, mice):
    counts, metadata = mice
    moved = (metadata[trait] == metadata[trait].iloc[0]) & (metadata["time"] == "time1")
    table = counts(by_group(moved, 1.5) * moved.to_numpy()[:, None])
    found = stats.change_test(table, metadata, trait=trait, permutations=499, **CAGED)
    for claim in (found.result, found.amount, found.direction):
        assert claim.n_clusters == 8 and claim.p_value < 0.05
    scanned = stats.scan(table, metadata, trait, permutations=499, **CAGED).iloc[0]
    assert scanned["n_clusters"] == units and f"is a unit (n = {units})" in scanned["cautions"]


def test_a_draw_that_repeats_a_covariate_does_not_hide_the_effect():
    for seed in range(6):
        points, metadata = experiment(seed, y=2, sex=2, subject=3, time=3)
        metadata["subject"] += metadata["y"] + metadata["sex"]
        points += effect_of(metadata, "y", strength=3)
        result = ask(points[1:], metadata[1:], covariates="sex", time="time")
        assert result.p_value < 0.01
        assert np.abs(result.null_distributions["distance"].edges).max() < 12  # at most n
