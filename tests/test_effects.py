"""Groups, the between, within and trajectory effects, features and influence."""

import numpy as np
import pandas as pd
import pytest
from skbio.stats.ordination import pcoa

from q2_glmm_mirkat import stats

from .conftest import ask, assert_same, euclidean, random_study, shifted


def test_between_is_the_test_of_cluster_averages():
    points, metadata = random_study([2, 3, 5] * 8)
    metadata["x"] = np.random.default_rng(1).normal(size=80)
    result = ask(points, metadata, covariates="x", effect="between")
    frame = metadata.join(pd.DataFrame(points, metadata.index))
    means = frame.groupby("subject", sort=False).mean().set_axis([f"{i:02d}" for i in range(24)])
    assert_same(result, ask(means[list(range(6))], means, cluster=None, covariates="x"))


def test_within_ignores_any_difference_between_clusters():
    points, metadata = random_study([2, 3, 5] * 8)
    offsets = np.repeat(np.arange(24.0), [2, 3, 5] * 8)
    moved = ask(
        shifted(points, offsets), metadata.assign(y=metadata["y"] + offsets), effect="within"
    )
    assert_same(moved, ask(points, metadata, effect="within"))


def test_within_r_squared_is_that_of_a_regression_with_cluster_indicators():
    points, metadata = random_study([2, 3, 5] * 8)
    frame = pd.DataFrame(points, metadata.index).assign(y=metadata["y"])
    centred = frame - frame.groupby(metadata["subject"]).transform("mean")
    y = centred.pop("y")
    wanted = ((y @ centred) ** 2).sum() / (y @ y) / (centred**2).sum().sum()
    assert ask(points, metadata, effect="within").r_squared.iloc[0] == pytest.approx(wanted)


def test_within_counts_only_clusters_where_the_trait_varies(run, metadata):
    varying = metadata.groupby("subject")["binary"].nunique() > 1
    result = run(trait="binary", effect="within")
    assert result.n_clusters == varying.sum() < 30
    assert len(result.exclusions) == 4 * (~varying).sum()


@pytest.mark.parametrize("shape", [[0, 1, 2, 3], [0, 2, 2, 0]])
def test_trajectory_sees_any_shape_and_ignores_main_effects(shape):
    points, metadata = random_study([4] * 30, y=np.repeat([0, 1], 60))
    options = {"time": "time", "effect": "trajectory"}
    additive = shifted(points, 5 * metadata["y"] + metadata["time"] ** 2)
    assert ask(additive, metadata, **options).p_value == ask(points, metadata, **options).p_value
    diverging = shifted(points, metadata["y"] * np.tile(shape, 30))
    assert ask(diverging, metadata, **options).p_value == 0.001


def test_trajectory_adjusts_for_a_covariates_own_trajectory():
    points, metadata = random_study(
        [4] * 40, y=np.repeat([0, 1], 80), sex=np.repeat([0, 1, 0, 1], [64, 16, 16, 64])
    )
    confounded = shifted(points, 2 * metadata["sex"] * metadata["time"])
    options = {"time": "time", "effect": "trajectory"}
    assert ask(confounded, metadata, **options).p_value < 0.01
    adjusted = [ask(p, metadata, covariates="sex", **options).p_value for p in (confounded, points)]
    assert adjusted[0] == adjusted[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trait": "subject_binary", "effect": "within"}, "never changes within"),
        ({"trait": "visit", "effect": "between"}, "same average"),
        ({"trait": "binary", "time": "visit", "effect": "trajectory"}, "changes within"),
        ({"trait": "subject_binary", "effect": "trajectory"}, "needs a time column"),
        ({"trait": "subject_binary", "time": "x2", "effect": "trajectory"}, "never changes within"),
        ({"effect": "within", "cluster": None}, "needs a cluster column"),
        ({"effect": "within", "method": "published"}, "needs method"),
    ],
)
def test_an_effect_that_the_design_cannot_show_says_why(options, message, run):
    with pytest.raises(ValueError, match=message):
        run(**options)


@pytest.mark.parametrize("options", [{}, {"time": "time"}, {"effect": "between"}])
def test_three_groups_and_their_pairs(options):
    points, metadata = random_study([3] * 36, y=np.repeat(["a", "b", "c"], 36))
    points = shifted(points, 2 * (metadata["y"] == "c"))
    result = ask(points, metadata, **options)
    assert (result.family, result.p_value) == ("categorical", 0.001)
    pairs = result.pairwise.set_index(["group_1", "group_2"])
    alone = ask(points[:72], metadata[:72], method="sign-flip", **options)
    assert pairs.loc[("a", "b"), "p_value"] == alone.p_value  # they are the first of the draws
    assert pairs.loc[("a", "b"), "p_holm"] == pairs.loc[("a", "b"), "p_value"] > 0.05
    assert pairs["p_holm"].min() == pytest.approx(3 * pairs["p_value"].min())
    renamed = metadata.assign(y=metadata["y"].map({"a": "z", "b": "y", "c": "x"}))
    assert_same(ask(points, renamed, **options), result)


def test_a_pair_that_cannot_be_tested_has_a_reason():
    points, metadata = random_study([3] * 20, y=np.repeat(["a", "b", "c"], [3, 6, 51]))
    first = ask(points, metadata).pairwise.iloc[0]
    assert np.isnan(first["p_holm"])
    assert "too few" in first["not_tested"]


def test_the_visit_as_the_trait_is_not_adjusted_away():
    points, metadata = random_study([3] * 20)
    result = ask(shifted(points, metadata["time"] == 1), metadata, trait="time", time="time")
    assert (result.family, result.setting.adjusted_for, result.p_value) == (
        "categorical",
        (),
        0.001,
    )


@pytest.mark.parametrize(
    ("options", "affected", "direction"),
    [
        ({}, "arm == 'drug'", "higher in drug"),
        ({"effect": "between"}, "arm == 'drug'", "higher in drug"),
        (
            {"effect": "trajectory"},
            "arm == 'drug' and visit > 1",
            "rises more or falls less in drug, from visit 1 to",
        ),
        ({"trait": "x1", "effect": "within"}, "x1 < 0", "higher with low x1"),
        ({"trait": "visit"}, "visit == 2", "higher in 2"),
    ],
)
def test_the_planted_feature_leads_with_its_direction(
    options, affected, direction, table, metadata
):
    metadata["arm"] = metadata["subject_binary"].map({0: "drug", 1: "placebo"})
    table.loc[metadata.eval(affected), "otu_007"] += 400
    taxonomy = {name: f"k__Bacteria; g__{name}; s__" for name in table}
    options = {"trait": "arm", "cluster": "subject", "time": "visit", **options}
    features = stats.analyze(metadata, table=table, taxonomy=taxonomy, **options).features
    assert features.loc["otu_007", "q_value"] == features["q_value"].min() < 0.05
    assert features.loc["otu_007", "direction"].startswith(direction)
    assert features.loc["otu_007", "taxon"] == "k__Bacteria; g__otu_007"


def test_influence_tracks_the_test_without_each_cluster():
    points, metadata = random_study([3] * 30)
    points = shifted(points, 0.12 * metadata["y"])
    distances = {"d": euclidean(points, metadata.index)}
    influence = stats.analyze(metadata, distances=distances, trait="y", cluster="subject").influence
    keeps = [(metadata["subject"] != name).to_numpy() for name in influence.index]
    refitted = [ask(points[keep], metadata[keep], permutations=9999).p_value for keep in keeps]
    assert len(influence) == 30
    assert np.corrcoef(np.log(influence), np.log(refitted))[0, 1] > 0.9


def test_ordination_matches_scikit_bio(distances, metadata):
    analysis = stats.analyze(metadata, distances=distances, trait="binary", cluster="subject")
    wanted = pcoa(distances["braycurtis"]).samples.loc[analysis.points.ids].iloc[:, :2]
    found = analysis.ordinations["braycurtis"].coordinates
    np.testing.assert_allclose(np.abs(found), wanted.abs(), atol=1e-6)


def test_within_adjusts_for_a_covariates_changes_and_not_its_levels():
    points, metadata = random_study([2, 3, 5] * 8)
    x, levels = np.random.default_rng(1).normal(size=80), np.repeat(np.arange(24.0), [2, 3, 5] * 8)
    metadata["y"] += x
    first, second = (
        ask(points, metadata.assign(x=values), covariates="x", effect="within")
        for values in (x, x + levels)
    )
    assert_same(first, second)
