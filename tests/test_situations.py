"""Situations from public reports against similar tools."""

import numpy as np
import pandas as pd
import pytest

from q2_glmm_mirkat import stats

from .conftest import ask, assert_same, cautions, random_study, shifted


@pytest.mark.parametrize(
    ("sizes", "time"), [([4] * 6, None), ([4] * 6, "time"), ([2, 3, 4] * 2, None)]
)
def test_three_subjects_against_three(sizes, time):
    points, metadata = random_study(sizes, y=np.repeat([0, 0, 0, 1, 1, 1], sizes))
    result = ask(shifted(points, 50 * metadata["y"]), metadata, time=time, permutations=9999)
    assert result.smallest_p == 0.1 <= result.p_value < 0.13
    assert "no p-value below 0.10 is possible" in cautions(result)
    assert "little power" in cautions(result)


@pytest.mark.parametrize("clusters", [8, 9])
def test_few_clusters_are_pointed_out(clusters):
    result = ask(*random_study([3] * clusters))
    assert ("little power" in cautions(result)) == (clusters == 8)


def test_150_people_in_110_families():
    points, metadata = random_study([1] * 80 + [2] * 20 + [3] * 10)
    result = ask(shifted(points, 0.4 * metadata["y"]), metadata)
    assert (result.n_samples, result.n_clusters, result.exclusions) == (150, 110, ())
    assert result.p_value == 0.001


def test_107_piglets_of_14_sows_treated_per_sow():
    litters = [8] * 9 + [7] * 5
    points, metadata = random_study(litters, y=np.repeat(np.arange(14) % 2, litters))
    result = ask(points, metadata)
    assert "n is 14, not 107" in cautions(result)
    assert result.smallest_p >= 1 / 1716
    assert ask(points, metadata, cluster=None).p_value < result.p_value


def test_a_treatment_per_subject_with_two_to_four_samples_each():
    sizes = [2, 3, 4] * 8
    points, metadata = random_study(sizes, y=np.repeat(np.arange(24) % 2, sizes))
    assert ask(shifted(points, 1.5 * metadata["y"]), metadata, time="time").p_value < 0.01


def test_technical_replicates_add_no_evidence():
    points, metadata = random_study([2, 3, 4] * 8)
    metadata["y"] = metadata.groupby("subject")["y"].transform("first")
    doubled = pd.concat([metadata, metadata.rename("{}.again".format)])
    once = ask(points, metadata, time="time", permutations=9999)
    twice = ask(np.vstack([points, points]), doubled, time="time", permutations=9999)
    assert twice.n_clusters == 24
    assert twice.p_value == pytest.approx(once.p_value, abs=0.02)


def test_controls_with_empty_cells_are_listed_and_do_not_set_the_depth(table, metadata):
    controls = pd.DataFrame(3, ["blank1", "blank2"], table.columns)
    options = {"trait": "binary", "cluster": "subject", "time": "visit"}
    counts = pd.concat([table, controls])
    analysis, clean = (
        stats.analyze(metadata.reindex(t.index), table=t, **options) for t in (counts, table)
    )
    assert_same(analysis.result, clean.result)
    assert [exclusion.id for exclusion in analysis.result.exclusions] == ["blank1", "blank2"]


def test_two_covariates_that_say_the_same_thing(run, metadata):
    metadata = metadata.assign(sex=metadata["x2"].map({0: "F", 1: "M"}), months=12 * metadata["x1"])
    result = run(metadata, covariates=["x1", "x2", "sex", "months", "visit"], time="visit")
    assert_same(result, run(covariates=["x1", "x2"], time="visit"))
    assert "say the same: 'sex = M', 'months', 'visit'" in cautions(result)


@pytest.mark.parametrize("role", ["covariates", "trait"])
def test_the_cluster_column_in_a_second_role(role, run):
    with pytest.raises(ValueError, match="'subject' is both"):
        run(**{role: "subject"})


def test_a_trait_related_to_cluster_size_is_pointed_out():
    sizes = [2] * 10 + [5] * 10
    points, metadata = random_study(sizes)
    assert "number of samples in a cluster" not in cautions(ask(points, metadata))
    related = metadata.assign(y=metadata["y"] + 2 * np.repeat(sizes, sizes))
    assert "number of samples in a cluster" in cautions(ask(points, related))


def test_a_nearly_constant_binary_trait_keeps_its_power():
    """The published fit's cluster variance runs away, so that only discordant pairs count."""
    found = {"auto": 0, "published": 0}
    for seed in range(20):
        random = np.random.default_rng(seed)
        y = np.repeat(random.random(100) < 0.4, 2) ^ (random.random(200) < 0.02)
        points, metadata = random_study([2] * 100, seed, y=y * 1, age=random.normal(size=200))
        for method in found:
            result = ask(shifted(points, 0.55 * y), metadata, covariates="age", method=method)
            found[method] += result.p_value <= 0.05
    assert found["auto"] >= 15
    assert found["auto"] > found["published"]
