"""Paired and longitudinal change: awkward designs give the right result or a named error."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.options import CHANGE_METRICS, SCALES
from q2_glmm_mirkat.stats.changes import dissimilarities

from .conftest import assert_same

BY_DAY = {"individual": "subject", "time": "day"}
BY_VISIT = {"individual": "subject", "time": "visit"}
PAIRED = {**BY_VISIT, "state_1": 1, "state_2": 3}


def every_matrix(table, metadata, tree, **options):
    choices = {"metrics": CHANGE_METRICS, "scales": SCALES, "gammas": [0, 0.3, 0.5, 1]}
    return stats.change_distances(table, metadata, tree=tree, **choices, **options)


def assert_equal_matrices(found, wanted):
    for name, matrix in wanted.items():
        np.testing.assert_allclose(found[name].filter(matrix.ids).data, matrix.data, atol=1e-11)


def test_changes_by_hand():
    table = pd.DataFrame(
        [[4, 0], [1, 3], [2, 2], [1, 1], [3, 1], [3, 1]], list("uvwxyz"), ["f", "g"]
    )
    metadata = pd.DataFrame({"subject": list("aaabbb"), "day": [0, 2, 3, 0, 1, 3]}, list("uvwxyz"))
    volatility = stats.feature_changes(table, metadata, **BY_DAY)
    assert volatility["f"].to_dict() == pytest.approx({"a": (0.75 / 2 + 0.25) / 2, "b": 0.25 / 2})
    paired = stats.feature_changes(
        table, metadata, **BY_DAY, state_1=3, state_2=0, scale="presence"
    )
    assert paired.to_dict("index") == {"a": {"f": 0, "g": -0.5}, "b": {"f": 0, "g": 0}}


@given(seed=st.integers(0, 1000), design=st.sampled_from([BY_DAY, PAIRED]), normalize=st.booleans())
def test_matrices_are_finite_and_independent_of_order(
    seed, design, normalize, table, tree, metadata
):
    metadata = metadata.head(32)
    table = table.head(32) * (np.random.default_rng(seed).random((32, 48)) < 0.4) + np.eye(48)[0]
    found = every_matrix(table, metadata, tree, normalize=normalize, **design)
    shuffled = table.sample(frac=1, random_state=seed).iloc[:, ::-1]
    assert_equal_matrices(
        every_matrix(shuffled, metadata[::-1], tree, normalize=normalize, **design), found
    )
    for matrix in found.values():
        assert np.isfinite(matrix.data).all() and (matrix.data >= 0).all()
        np.testing.assert_array_equal(matrix.data, matrix.data.T)


def test_wide_tables_are_summed_in_pieces(table, tree, metadata, monkeypatch):
    whole = every_matrix(table, metadata, tree, **PAIRED)
    monkeypatch.setattr(dissimilarities, "_COLUMNS_AT_ONCE", 7)
    assert_equal_matrices(every_matrix(table, metadata, tree, **PAIRED), whole)


def test_any_gamma_is_continuous_with_the_special_ones(table, tree, metadata):
    options = {"metric": "unifrac", "scale": "clr", "tree": tree, **BY_DAY}
    for gamma in (0.5, 1):
        exact, near = (
            stats.change_distance(table, metadata, gamma=g, **options)
            for g in (gamma, gamma - 1e-9)
        )
        np.testing.assert_allclose(near.data, exact.data, atol=1e-8)


@pytest.mark.parametrize("design", [BY_DAY, PAIRED])
@pytest.mark.parametrize("normalize", [False, True])
def test_individuals_with_no_change(design, normalize, table, tree, metadata):
    table.iloc[:4], table.iloc[4:8] = table.iloc[0], table.iloc[4]
    for name, matrix in every_matrix(table, metadata, tree, normalize=normalize, **design).items():
        assert matrix["S01", "S02"] == 0
        mismatches = name == "kulczynski_presence" and design is PAIRED
        if name.startswith(("jaccard", "kulczynski")) and not mismatches:
            assert matrix["S01", "S03"] == 1


def test_clr_of_a_table_without_zeros_uses_no_pseudocount(table, tree, metadata):
    counts = table + 1
    logs = np.log(counts).sub(np.log(counts).mean(axis=1), axis=0)
    changes = stats.feature_changes(counts, metadata, scale="clr", **PAIRED)
    np.testing.assert_allclose(changes.loc["S01"], (logs.loc["S01.v3"] - logs.loc["S01.v1"]) / 2)
    shares = counts.div(counts.sum(axis=1), axis=0)
    assert_equal_matrices(*(every_matrix(t, metadata, tree, **PAIRED) for t in (counts, shares)))


@pytest.mark.parametrize(("given_as", "pseudocount"), [("shares", None), ("counts", 2.0)])
def test_pseudocounts(given_as, pseudocount, table, metadata):
    table = table.div(table.sum(axis=1), axis=0) if given_as == "shares" else table
    logs = np.log(table.loc[["S01.v1", "S01.v3"], table.any()] + (pseudocount or 1e-6))
    wanted = logs.sub(logs.mean(axis=1), axis=0).diff().iloc[1] / 2
    changes = stats.feature_changes(table, metadata, scale="clr", pseudocount=pseudocount, **PAIRED)
    np.testing.assert_allclose(changes.loc["S01", wanted.index], wanted, atol=1e-12)


def test_text_states_and_dates(table, tree, metadata):
    two = metadata[metadata["visit"].isin([1, 3])]
    two = two.assign(visit=two["visit"].map({1: "before", 3: "after"}))
    wanted = every_matrix(table, metadata, tree, **PAIRED)
    assert_equal_matrices(every_matrix(table.loc[two.index], two, tree, **BY_VISIT), wanted)
    dates = (pd.Timestamp("2020-02-25") + pd.to_timedelta(metadata["day"], "D")).astype(str)
    wanted = every_matrix(table, metadata, tree, **BY_DAY)
    assert_equal_matrices(every_matrix(table, metadata.assign(day=dates), tree, **BY_DAY), wanted)


@pytest.fixture
def replicated(table, metadata):
    return [
        pd.concat([frame, frame.loc[["S02.v3"]].set_axis(["again"])]) for frame in (table, metadata)
    ]


def test_two_samples_at_one_time(replicated, table, metadata):
    def changes(handling, **options):
        return stats.feature_changes(
            *replicated, scale="clr", replicate_handling=handling, **BY_DAY, **options
        )

    def clean(counts):
        return stats.feature_changes(counts, metadata, scale="clr", **BY_DAY)

    with pytest.raises(ValueError, match=r"'S02'.*day 6.*'S02\.v3', 'again'"):
        changes("error")
    pd.testing.assert_frame_equal(changes("random", seed=3), clean(table))
    pd.testing.assert_frame_equal(changes("drop"), clean(table.drop("S02.v3")))
    table.loc["S02.v3"] *= 2
    pd.testing.assert_frame_equal(changes("pool"), clean(table))


def test_replicates_at_a_state_that_is_not_compared_do_not_matter(replicated):
    assert len(stats.change_distance(*replicated, **BY_VISIT, state_1=1, state_2=2).ids) == 30


@pytest.mark.parametrize(
    ("design", "lost"),
    [
        (PAIRED, ["S04.v3"]),
        (PAIRED, ["S04.v1", "S04.v3"]),
        (BY_DAY, ["S04.v1", "S04.v2", "S04.v3"]),
    ],
)
def test_too_few_samples(design, lost, table, metadata):
    table = table.drop(lost)
    with pytest.raises(ValueError, match=r"1 individual.*'S04'.*drop_incomplete"):
        stats.change_distance(table, metadata, **design)
    assert "S04" not in stats.change_distance(table, metadata, drop_incomplete=True, **design).ids
    result = stats.change_test(table, metadata, trait="subject_binary", **design).result
    assert [(e.kind, e.id) for e in result.exclusions] == [("individual", "S04")]


def test_an_empty_sample(table, metadata):
    table.loc["S04.v3"] = 0
    with pytest.raises(ValueError, match=r"empty sample: 'S04\.v3'"):
        stats.change_distance(table, metadata, **PAIRED)
    result = stats.change_test(table, metadata, trait="subject_binary", **PAIRED).result
    assert [exclusion.id for exclusion in result.exclusions] == ["S04.v3", "S04"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"trait": "gaussian"}, r"changes within 30 individuals: 'S01'.*'S01\.v1'"),
        ({}, {"covariates": "x1"}, "'x1' changes within"),
        ({"event": 0}, {"trait": "followup", "event": "event"}, "no event for any individual"),
        (
            {"event": lambda m: m["event"] + 1},
            {"trait": "followup", "event": "event"},
            "whether the event",
        ),
        ({}, {"design": "paired"}, "Choose state_1 and state_2"),
        ({}, {"state_1": 1}, "both state_1 and state_2"),
        ({}, {"state_1": 1, "state_2": "1.0"}, "must differ"),
        ({}, {"state_1": 1, "state_2": "W9"}, "no state 'W9'; it has '1', '2', '3', '4'"),
        ({}, {"metrics": "unifrac"}, "needs a phylogeny"),
        ({}, {"gammas": [1.5]}, "from 0 to 1"),
        ({}, {"pseudocount": 0}, "positive"),
        ({"visit": 1}, {}, "at least two times"),
        ({"subject": lambda m: m.index}, {}, "0 individuals"),
        ({"visit": lambda m: m["day"]}, {"design": "all-pairs"}, "longitudinal design|individual"),
    ],
)
def test_impossible_tests_say_why(columns, options, message, table, metadata):
    with pytest.raises(ValueError, match=message):
        stats.change_test(
            table, metadata.assign(**columns), **{"trait": "subject_binary", **BY_VISIT, **options}
        )


@pytest.mark.parametrize(
    "outcome",
    [
        {"trait": "subject_gaussian"},
        {"trait": "subject_binary"},
        {"trait": "followup", "event": "event"},
    ],
)
def test_change_test_is_the_association_test_of_its_matrices(outcome, table, tree, metadata):
    matrices = stats.change_distances(table, metadata, tree=tree, **PAIRED)
    assert len(matrices) == 8
    individuals = stats.individual_metadata(metadata, individual="subject")
    wanted = stats.association_test(matrices, individuals, covariates="x2", **outcome)
    options = {"tree": tree, "covariates": "x2", "sampling_depth": 0, **outcome, **PAIRED}
    assert_same(stats.change_test(table, metadata, **options).result, wanted)


def test_a_value_recorded_at_one_visit_stands_for_the_individual(table, metadata):
    once = metadata.assign(
        subject_gaussian=metadata["subject_gaussian"].where(metadata["visit"] == 1)
    )
    options = {"trait": "subject_gaussian", **PAIRED}
    assert_same(*(stats.change_test(table, rows, **options).result for rows in (once, metadata)))


@pytest.mark.parametrize(("design", "pairs"), [("all-pairs", 6), ("consecutive-pairs", 3)])
def test_any_pair_of_states_finds_the_one_that_matters(design, pairs, table, metadata):
    table.loc[(metadata["visit"] == 4) & (metadata["subject_binary"] == 1), "otu_001"] += 500
    options = {"trait": "subject_binary", "scales": "proportion", "design": design, **BY_VISIT}
    result = stats.change_test(table, metadata, **options).result
    assert len(result.p_values) == pairs
    assert result.p_value < 0.005
    assert " to 4: " in result.p_values.idxmin()


def test_uneven_schedules_are_adjusted_for_except_as_published(table, metadata):
    uneven = table[metadata["unbalanced"] == "yes"]

    def terms(counts, rows=metadata, **options):
        analysis = stats.change_test(counts, rows, trait="subject_gaussian", **options)
        return analysis.design.fixed.names[1:]

    assert terms(table, metadata.assign(visit=metadata["visit"] / 10), **BY_VISIT) == []
    assert len(terms(uneven, **BY_DAY)) == 4
    assert terms(uneven, method="published", **BY_DAY) == []
    assert terms(uneven, method="published", covariates="n_samples", **BY_DAY) == ["n_samples"]


def test_individual_metadata(metadata):
    metadata = metadata.assign(sex=metadata["x2"].map({0: "F", 1: "M"}), n_samples="mine")
    metadata.loc["S01.v2", "sex"] = "NA"
    found = stats.individual_metadata(metadata.drop("S01.v4"), individual="subject", time="day")
    assert found.loc["S01"].to_dict() == {
        **{"x2": 0, "subject_gaussian": 0.634, "subject_binary": 0, "followup": 8, "event": 1},
        **{"sex": "F", "n_samples": "mine", "n_samples_computed": 3, "time_span": 4},
    }
    assert found["x2"].dtype == float
