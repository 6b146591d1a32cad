"""Several terms: how they are written, what each is adjusted for, and what follows them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.design.formula import expand
from q2_glmm_mirkat.stats.wording import format_p

from .conftest import (
    CAGED,
    ask,
    by_group,
    caged,
    count_study,
    effect_of,
    euclidean,
    experiment,
    factorial,
    random_study,
)

COLUMNS = {"a", "b", "c", "dose:mg", "5*FU"}


@pytest.mark.parametrize(
    ("terms", "wanted"),
    [
        (["a*b"], "a b a:b"),
        (["a : b"], "a:b"),
        (["b:a", "a*b"], "a b b:a"),
        (["a*b*c"], "a b c a:b a:c b:c a:b:c"),
        (["a:b*c"], "c a:b a:b:c"),
        (["dose:mg*5*FU"], "dose:mg 5*FU dose:mg:5*FU"),
    ],
)
def test_terms_are_matched_against_column_names(terms, wanted):
    found = expand(terms, lambda name: name.strip() in COLUMNS)
    assert " ".join(map(":".join, found)) == wanted


@pytest.mark.parametrize(
    ("terms", "options", "cause"),
    [
        ("a + b", {}, "with no \\+ or ~"),
        ("a*", {}, "is not a column"),
        ("a*bb", {}, "no column 'bb'. The closest are: 'b'"),
        ("__import__('os')", {}, "no column"),
        ("a:a", {}, "names a column twice"),
        ([], {}, "at least one term"),
        ("a*b", {"covariates": "b"}, "both in a term and a covariate"),
        ("a*copy", {"cluster": "copy"}, "both in a term and the grouping"),
        ("a", {"method": "published"}, "method must be one of"),
    ],
)
def test_a_faulty_model_is_an_error(terms, options, cause):
    with pytest.raises(stats.InputError, match=cause):
        factorial(*experiment(a=2, b=2, copy=4), terms, **options)


def test_an_interaction_given_as_a_trait_is_sent_to_the_right_action():
    with pytest.raises(stats.InputError, match="give it to factorial-test"):
        ask(*experiment(a=2, b=2, copy=4), trait="a*b", cluster=None)


def unbalanced(seed=0):
    points, metadata = experiment(seed, a=3, b=2, copy=8)
    kept = np.random.default_rng(seed).random(len(points)) < np.where(
        metadata["a"] == "a0", 0.6, 0.9
    )
    metadata["x"] = np.random.default_rng(seed).normal(size=len(points))
    return points[kept], metadata[kept]


def test_r_squared_is_that_of_type_two_sums_of_squares():
    points, metadata = unbalanced()

    def left(*terms):
        columns = [pd.get_dummies(metadata[list(t)].sum(axis=1)) for t in terms]
        x = np.column_stack([np.ones(len(points)), *columns]).astype(float)
        return ((points - x @ np.linalg.lstsq(x, points, rcond=None)[0]) ** 2).sum()

    wanted = [left("b") - left("a", "b"), left("a") - left("a", "b"), left("a", "b") - left("ab")]
    found = factorial(points, metadata, "a*b").table["r_squared"]
    assert found.tolist() == pytest.approx(np.array(wanted) / left())


@pytest.mark.parametrize("second", ["b", "x"])
def test_no_term_feels_the_effects_that_it_is_adjusted_for(second):
    points, metadata = unbalanced()
    other = effect_of(metadata, "b") if second == "b" else metadata[["x"]].to_numpy()
    plain, one, both = (
        factorial(points + 10 * added, metadata, f"a*{second}").table["p_value"]
        for added in (0, other, other + effect_of(metadata, "a"))
    )
    assert one["a"] == plain["a"] and one[second] < 0.01
    assert both[f"a:{second}"] == plain[f"a:{second}"]


@given(st.integers(0, 50), st.permutations(["a", "b", "time"]))
def test_the_order_of_factors_and_rows_changes_nothing(seed, factors):
    points, metadata = experiment(seed, a=2, b=3, subject=3, time=2)
    metadata["subject"] += metadata["a"] + metadata["b"]
    options = {"cluster": "subject", "time": "time", "permutations": 99}
    order = np.random.default_rng(seed).permutation(len(points))
    usual = factorial(points, metadata, "a:b:time", **options)
    other = factorial(points[order], metadata.iloc[order], ":".join(factors), **options)
    assert usual.table["p_value"].item() == other.table["p_value"].item()


@pytest.mark.parametrize("subjects", [10, 30])
def test_a_trajectory_is_the_term_with_time(subjects):
    points, metadata = random_study([4] * subjects, y=np.repeat(np.arange(subjects) % 2, 4))
    term = factorial(points, metadata, "y:time", cluster="subject", time="time").results["y:time"]
    assert term.p_value == ask(points, metadata, time="time", effect="trajectory").p_value


def test_time_alone_is_a_curve():
    points, metadata = random_study([6] * 20, time=np.random.default_rng(0).uniform(-1, 1, 120))
    bent = points + 3 * metadata[["time"]].to_numpy() ** 2
    assert (
        factorial(bent, metadata, "time", cluster="subject", time="time").table["p_value"].item()
        < 0.01
    )


def test_each_term_of_a_split_plot_has_its_own_units():
    table = factorial(*caged(8), "diet*gene*time", **CAGED).table
    assert table.loc["gene", ["unit", "n_units"]].tolist() == ["mouse", 32]
    assert set(table.drop("gene")["n_units"]) == {8}


def test_cautions_fit_a_single_term_of_codes():
    points, metadata = experiment(dose=4, copy=5)
    metadata["dose"] = metadata["dose"].str[-1].astype(int)
    text = " ".join(factorial(points, metadata, "dose").cautions)
    assert "read as groups" in text and "which kind" not in text and "For dose" not in text


def test_a_distance_cannot_take_the_column_of_another_p_value():
    points, metadata = experiment(a=2, copy=5)
    distance = euclidean(points, metadata.index)
    with pytest.raises(stats.InputError, match="'value'"):
        stats.factorial_test(metadata, terms="a", distances={"value": distance})


def test_an_effect_that_differs_by_cage_is_not_an_interaction_with_the_cages_diet():
    rejected = 0
    for seed in range(30):
        points, metadata = caged(8, seed=seed)
        points += effect_of(metadata, "cage", "gene", strength=3, seed=seed)
        rejected += factorial(points, metadata, "diet:gene", **CAGED).table["p_value"].item() < 0.05
    assert rejected <= 4


def test_a_term_that_cannot_be_tested_leaves_the_others():
    analysis = factorial(*caged(3), ["diet", "gene"], **CAGED)
    diet = analysis.table.loc["diet"]
    assert "too few to test" in diet["not_tested"] and 0 < diet["p_by_individual"] <= 1
    assert list(analysis.results) == ["gene"] and "cannot tell about diet" in analysis.answer


def test_simple_effects_find_where_the_interaction_lies():
    points, metadata = experiment(treatment=2, site=3, copy=6)
    points += (
        3
        * ((metadata["treatment"] == "treatment1") & (metadata["site"] == "site2")).to_numpy()[
            :, None
        ]
    )
    analysis = factorial(points, metadata, "treatment*site")
    each = analysis.simple_effects.set_index("at")
    assert (each["p_adjusted"] < 0.05).to_dict() == {f"site = site{n}": n == 2 for n in range(3)}
    assert (each["p_adjusted"] >= each["p_value"]).all()
    assert "associated with treatment at site = site2" in analysis.results["treatment:site"].answer


def test_a_factor_with_three_groups_has_its_pairs():
    points, metadata = experiment(a=3, b=2, copy=5)
    points += 3 * (metadata[["a"]] == "a2").to_numpy() + 5 * effect_of(metadata, "b")
    pairs = factorial(points, metadata, "a*b").results["a"].pairwise
    assert (pairs["p_adjusted"] < 0.05).tolist() == [False, True, True]


def test_shares_recover_the_variance_at_each_level():
    points, metadata = experiment(cage=150, mouse=3, time=3)
    metadata["mouse"] += metadata["cage"]
    parts = {
        name: effect_of(metadata, name, strength=sd) for name, sd in (("cage", 2), ("mouse", 1.5))
    }
    parts |= {"time": effect_of(metadata, "time"), "the rest": points}
    shares = factorial(sum(parts.values()), metadata, "time", **CAGED).shares["distance"]
    variances = pd.Series({name: part.var(axis=0).sum() for name, part in parts.items()})
    assert shares.sum() == pytest.approx(1)
    assert shares[variances.index].tolist() == pytest.approx(
        [*variances / variances.sum()], abs=0.025
    )


@pytest.fixture
def groups_over_time():
    counts, metadata = count_study([3] * 24, y=np.repeat(np.arange(24) % 2, 3))
    return counts, metadata, by_group(metadata["y"], 1.2) + by_group(metadata["time"], 1.2, seed=1)


def trajectory(table, metadata):
    question = {"trait": "y", "cluster": "subject", "time": "time", "effect": "trajectory"}
    return stats.analyze(metadata, table=table, permutations=999, **question)


def test_effects_that_multiply_are_not_a_difference_in_fold_changes(groups_over_time):
    counts, metadata, shifts = groups_over_time
    analysis = trajectory(counts(shifts), metadata)
    assert analysis.result.p_value < 0.01 and analysis.fold_change.p_value > 0.05
    assert "merely multiply abundances can cause that" in analysis.result.answer


def test_a_trajectory_says_that_fold_changes_differ_and_at_which_visits(groups_over_time):
    counts, metadata, _ = groups_over_time
    late = ((metadata["y"] == 1) & (metadata["time"] == 2)).to_numpy()
    table = counts(by_group(late) * late[:, None])
    analysis = trajectory(table, metadata)
    assert (
        analysis.fold_change.p_value < 0.01 and "Fold changes differ too" in analysis.result.answer
    )
    assert (analysis.simple_effects["p_adjusted"] < 0.05).tolist() == [False, False, True]
    terms = stats.factorial_test(
        metadata, table=table, terms="y*time", cluster="subject", time="time", permutations=999
    )
    assert terms.table["p_fold_change"].dropna().to_dict() == {
        "y:time": analysis.fold_change.p_value
    }


@pytest.mark.parametrize(("interaction_sd", "conjunction"), [(0, "but not"), (1.5, "and")])
def test_the_first_sentence_has_both_tests_of_an_interaction(
    interaction_sd, conjunction, groups_over_time
):
    counts, metadata, shifts = groups_over_time
    table = counts(shifts + by_group(metadata["y"] * metadata["time"], interaction_sd, seed=2) / 2)
    options = {"terms": "y*time", "cluster": "subject", "time": "time", "permutations": 999}
    analysis = stats.factorial_test(metadata, table=table, **options)
    p_value, p_fold_change = map(
        format_p, analysis.table.loc["y:time", ["p_value", "p_fold_change"]]
    )
    assert analysis.sentences[0].endswith(
        f"y:time in distances (p = {p_value}) {conjunction} in fold changes (p = {p_fold_change})."
    )


def test_fold_changes_cannot_be_told_from_rare_features(groups_over_time):
    counts, metadata, shifts = groups_over_time
    thinned = np.random.default_rng(0).binomial(counts(shifts), 0.03)
    analysis = trajectory(pd.DataFrame(thinned, metadata.index), metadata)
    assert analysis.fold_change is None and "too few features are common" in analysis.result.answer


@given(st.integers(0, 10**6), st.integers(2, 14), st.sampled_from([0.3, 0.6, 1.0]), st.booleans())
def test_any_ragged_design_gives_a_table_or_a_clear_error(seed, cages, kept, scrambled):
    points, metadata = caged(cages, 3, 3, seed)
    random = np.random.default_rng(seed)
    if scrambled:
        metadata["gene"] = random.normal(size=len(points))
    rows = random.random(len(points)) < kept
    try:
        analysis = factorial(
            points[rows], metadata[rows], "diet*gene*time", permutations=49, **CAGED
        )
    except stats.InputError:
        return
    table = analysis.table
    assert (table["p_value"].between(0, 1) != (table["not_tested"] != "")).all()
    assert analysis.shares.sum().tolist() == pytest.approx([1]) and repr(analysis)
