"""Whether groups differ in centre, spread or both."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from q2_glmm_mirkat import stats

from .conftest import ask, euclidean, random_study


def arms(subjects=30, visits=3, seed=0):
    y = np.repeat(np.array(["calm", "wild"])[np.arange(subjects) % 2], visits)
    return random_study([visits] * subjects, seed, y=y)


def analyze(points, metadata, **options):
    options = {"trait": "y", "cluster": "subject", "permutations": 999, **options}
    return stats.analyze(metadata, distances=euclidean(points, metadata.index), **options)


def test_spreads_are_mean_distances_between_clusters_and_within_them():
    points, metadata = arms(8)
    own = [points[metadata["subject"] == f"p{number}"] for number in (1, 3, 5, 7)]
    between = [cdist(a, b).mean() for i, a in enumerate(own) for b in own[:i]]
    wanted = [np.mean(between), np.mean([pdist(rows).mean() for rows in own])]
    assert analyze(points, metadata).spreads.loc["distance", "wild"].tolist() == pytest.approx(
        wanted
    )


@pytest.mark.parametrize("time", [None, "time"])
def test_a_pure_shift_changes_nothing_about_spread(time):
    points, metadata = arms()
    moved = points + 5 * (metadata[["y"]] == "wild").to_numpy()
    if time:
        moved += 5 * metadata[["time"]].to_numpy() * (metadata[["y"]] == "wild").to_numpy()
    analysis = analyze(moved, metadata, time=time)
    assert analysis.dispersion.p_value == analyze(points, metadata, time=time).dispersion.p_value
    assert analysis.spread.sentence.startswith("The groups differ in centre; there is no clear")
    assert len(analysis.result.sentences) == 1


def test_the_effect_is_the_test_that_reports_make():
    points, metadata = arms()
    points *= np.where(metadata[["y"]] == "wild", 2, 1)
    analysis, asked = analyze(points, metadata), analyze(points, metadata, effect="dispersion")
    assert asked.result.p_value == analysis.dispersion.p_value < 0.01
    assert asked.result.answer.endswith("It is larger in wild.")
    assert "The groups differ in spread" in analysis.result.answer


@pytest.mark.parametrize(("shift", "expected_code"), [(0, "spread_only"), (4, "centre_and_spread")])
def test_centroids_are_tested_whatever_the_dispersions(shift, expected_code):
    y = np.repeat([0, 1], [15, 45])
    points, metadata = random_study([1] * 60, y=y)
    points = points * np.where(y, 1, 3)[:, None] + shift * y[:, None]
    analysis = analyze(points, metadata)
    centroid_test = analyze(points, metadata, method="sign-flip").result
    conclusion = analysis.spread.verdict
    assert conclusion.code == expected_code
    assert conclusion.values["p_centre"] == centroid_test.p_value
    assert conclusion.values["p_value"] == analysis.dispersion.p_value < 0.05


def test_with_two_clusters_in_a_group_there_is_no_spread_to_compare():
    points, metadata = random_study([2] * 12, y=np.repeat([1, 1] + [0] * 10, 2))
    assert analyze(points, metadata).dispersion is None
    with pytest.raises(stats.UntestableError, match="at least 3 of 'subject' each"):
        ask(points, metadata, effect="dispersion")


def test_spread_needs_groups_and_cannot_be_permuted():
    with pytest.raises(stats.InputError, match="Spreads are compared between groups"):
        ask(*random_study([3] * 20), effect="dispersion")
    with pytest.raises(stats.InputError, match="needs method 'auto'"):
        ask(*arms(), effect="dispersion", method="permutation")
    assert analyze(*arms(), method="permutation").dispersion.method == "sign-flip"


def test_cells_are_checked_again_when_excluding_a_group_turns_time_into_visits():
    times = [0, 1, 2, 3] * 4 + [4, 5, 6, 7] * 2 + [0, 1, 2, 3] * 5 + [5, 6, 7, 8] + [0, 1, 2, 9] * 2
    points, metadata = random_study([4] * 14, time=times, y=np.repeat(list("abc"), [24, 24, 8]))
    assert analyze(points, metadata, time="time").dispersion.n_samples == 36
