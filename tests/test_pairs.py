"""Pairs of groups, corrected together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.methods.pvalues import step_down

from .conftest import ask, cautions, random_study


def groups_apart(sizes, y, **options):
    points, metadata = random_study(sizes, y=y)
    points += 100 * np.eye(6)[pd.factorize(metadata["y"])[0]]
    return ask(points, metadata, permutations=9999, **options)


@given(arrays(int, st.tuples(st.integers(1, 5), st.integers(1, 30)), elements=st.integers(1, 20)))
def test_step_down_is_westfall_and_youngs(ranks):
    p = ranks / 20
    steps = [max(own, np.mean(p[p[:, 0] >= own].min(axis=0) <= own)) for own in p[:, 0]]
    wanted = [max(step for step, other in zip(steps, p[:, 0]) if other <= own) for own in p[:, 0]]
    assert step_down(p) == pytest.approx(wanted)


@pytest.mark.parametrize(
    "options", [{}, {"method": "sign-flip"}, {"trait": "time", "time": "time"}]
)
def test_every_pair_passes_where_holm_could_pass_none(options):
    result = groups_apart([6] * 8, list("abcdef") * 8, **options)
    pairs = result.pairwise
    assert len(pairs) == 15 and (pairs["p_value"] == 1 / 128).all()
    assert (pairs["p_holm"] > 0.1).all() and (pairs["p_adjusted"] < 0.012).all()
    assert (pairs["n_clusters"] == 8).all() and (pairs["r_squared"] > 0.9).all()
    assert "No pair" not in cautions(result)


@pytest.mark.parametrize("options", [{}, {"method": "permutation"}])
@pytest.mark.parametrize("seed", range(3))
def test_three_groups_of_four_cannot_show_a_pair_and_say_so(seed, options):
    result = groups_apart([2] * 12, np.repeat(list("abc"), 8), seed=seed, **options)
    assert result.p_value < 0.01
    assert result.pairwise["p_value"].tolist() == pytest.approx([1 / 35] * 3)
    assert result.pairwise["p_adjusted"].between(0.07, 0.1).all()
    assert "No pair of groups can reach 0.05" in cautions(result)


def test_five_in_each_can():
    result = groups_apart([2] * 15, np.repeat(list("abc"), 10))
    assert (result.pairwise["p_adjusted"] < 0.05).all() and "No pair" not in cautions(result)


@pytest.mark.parametrize("reference", [2, "2", "2.0", " 2 "])
def test_a_reference_keeps_only_its_pairs(reference, run):
    pairs = run(trait="visit", time="visit", reference=reference).pairwise
    assert pairs[["group_1", "group_2"]].to_numpy().tolist() == [["2", "1"], ["2", "3"], ["2", "4"]]


@pytest.mark.parametrize(
    ("trait", "message"), [("visit", "no group '7'.* '1', '2'"), ("gaussian", "read as numbers")]
)
def test_a_reference_that_is_no_group_is_an_error(trait, message, run):
    with pytest.raises(stats.InputError, match=message):
        run(trait=trait, reference=7)
