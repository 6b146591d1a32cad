"""The corrected R^2, fold changes, and their intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import FEATURES, ask, count_study, random_study


def sizes(seed, strength, fixed=True):
    y = np.repeat(np.arange(12) % 2, 3) if fixed else np.tile([0, 1, 1], 12)
    points, metadata = random_study([3] * 12, seed, y=y)
    points[:, 0] += strength * y
    truth = strength**2 * y.var() / (12 + strength**2 * y.var())  # the noise has 6 x 2
    return ask(points, metadata, permutations=19).effect_sizes.iloc[0], truth


@pytest.mark.parametrize(("strength", "fixed"), [(0, True), (3, True), (3, False)])
def test_the_corrected_r_squared_is_unbiased_and_its_interval_covers(strength, fixed):
    found, truth = zip(*(sizes(seed, strength, fixed) for seed in range(150)))
    found, truth = pd.DataFrame(found), truth[0]
    assert found["corrected"].mean() == pytest.approx(truth, abs=0.015)
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.9
    assert (found["high"] - found["low"]).mean() < 0.4
    assert not fixed or found["r_squared"].mean() > truth + 0.03


@given(st.integers(0, 10**6), st.floats(0, 50), st.integers(4, 20))
def test_the_interval_holds_the_estimate_within_0_and_1(seed, strength, subjects):
    points, metadata = random_study([2] * subjects, seed)
    result = ask(points + strength * metadata[["y"]].to_numpy(), metadata, permutations=19)
    _, corrected, low, high = result.effect_sizes.iloc[0]
    assert 0 <= low <= np.clip(corrected, 0, 0.99) + 1e-9 <= high + 2e-9 and high <= 1


@pytest.mark.parametrize("subjects", [6, 12])
def test_a_huge_effect_has_an_interval_far_from_zero(subjects):
    y = np.repeat(np.arange(subjects) % 2, 8)
    points, metadata = random_study([8] * subjects, y=y)
    points = np.random.default_rng(0).normal(size=(len(y), 40)) + 2 * y[:, None]
    plain, corrected, low, high = ask(points, metadata).effect_sizes.iloc[0]
    assert 0.3 < low < corrected <= plain < high < 0.7


def test_a_group_of_one_does_not_inflate_it():
    y = np.repeat(["a"] * 6 + ["b"] * 5 + ["c"], 2)
    points, metadata = random_study([2] * 12, y=y)
    points = 0.01 * points + (y == "a")[:, None]
    assert ask(points, metadata).effect_sizes["corrected"].item() == pytest.approx(1, abs=0.1)


def test_pairs_have_their_own():
    points, metadata = random_study([2] * 30, y=np.repeat(list("abc") * 10, 2))
    pair = ask(points, metadata).pairwise.iloc[0]
    rows = (metadata["y"] != "c").to_numpy()
    alone = ask(points[rows], metadata[rows]).effect_sizes.iloc[0]
    assert pair[alone.index].tolist() == pytest.approx(alone.tolist())


def planted(y, values, time=None, **question):
    """The commonest feature is doubled for each unit of `values`."""
    counts, metadata = count_study([3] * 60, depths=50_000, y=y)
    common, shifts = counts().sum().argmax(), np.zeros((180, FEATURES))
    shifts[:, common] = np.log(2) * values(metadata)
    options = {"trait": "y", "cluster": "subject", "time": time, "permutations": 199}
    table = counts(shifts)
    return (
        stats.analyze(metadata, table=table, **options, **question).features.loc[f"f{common}"],
        table,
        metadata,
    )


ARMS = np.repeat(["ctl"] * 20 + ["rx"] * 40, 3)
THREE = np.repeat(list("abc") * 20, 3)
DOSE = np.random.default_rng(0).normal(10, 4, 180)
PATHS = {"time": "time", "effect": "trajectory"}


@pytest.mark.parametrize(
    ("y", "values", "question", "wanted"),
    [
        (ARMS, lambda m: -3 * (m["y"] == "rx"), {}, -3),
        (ARMS, lambda m: 3 * (m["y"] == "rx"), {"effect": "between"}, 3),
        (THREE, lambda m: 3 * (m["y"] == "b"), {}, 3),
        (DOSE, lambda m: m["y"] / 4, {}, DOSE.std() / 4),
        (DOSE, lambda m: m["y"] / 4, {"effect": "within"}, DOSE.std() / 4),
        (ARMS, lambda m: 1.5 * (m["y"] == "rx") * m["time"], PATHS, 3),
        (THREE, lambda m: 1.5 * (m["y"] == "c") * m["time"], PATHS, 3),
    ],
)
def test_a_planted_fold_change_is_recovered(y, values, question, wanted):
    row = planted(y, values, **question)[0]
    assert row["low"] < wanted < row["high"] < row["low"] + 1
    assert np.sign(row["z"]) == np.sign(wanted)


def test_each_group_has_its_mean_abundance_and_prevalence():
    row, table, metadata = planted(ARMS, lambda m: 1 * (m["y"] == "rx"))
    shares = (table[row.name] / table.sum(axis=1)).groupby(metadata["y"]).mean()
    assert [row["mean_ctl"], row["mean_rx"]] == pytest.approx(shares.tolist())
    assert row["prevalence_ctl"] == pytest.approx(1)


@pytest.fixture
def named():
    counts, metadata = count_study([2] * 30, y=np.repeat(["a", "b"] * 15, 2))
    genus = np.arange(FEATURES) % 10
    taxonomy = {
        f"f{at}": f"k__B; p__P{code % 2}; c__C; o__O; f__F; g__{f'G{code}' if code else ''}"
        for at, code in enumerate(genus)
    }
    table = counts(1.5 * np.outer(metadata["y"] == "b", genus == 3))
    return table, metadata, taxonomy, {"cluster": "subject", "permutations": 499}


def test_taxa_are_the_features_of_the_collapsed_table(named):
    table, metadata, taxonomy, options = named
    taxa = stats.analyze(metadata, table=table, taxonomy=taxonomy, trait="y", **options).taxa
    collapsed = table.T.groupby(taxonomy).sum().T
    wanted = stats.analyze(metadata, table=collapsed, trait="y", **options).features
    columns = ["log2_fold_change", "low", "high", "mean_a", "prevalence_b"]
    assert len(taxa) == 9 and taxa.index[0].endswith("g__G3")  # the unnamed are not listed
    assert taxa[columns].to_numpy() == pytest.approx(wanted.loc[taxa.index, columns].to_numpy())
    phyla = stats.analyze(metadata, table=table, taxonomy=taxonomy, level=2, trait="y", **options)
    assert set(phyla.taxa.index) == {"k__B; p__P0", "k__B; p__P1"}


def test_a_scan_gives_each_clades_direction_and_size(named):
    table, metadata, taxonomy, options = named
    taxa = stats.analyze(metadata, table=table, taxonomy=taxonomy, trait="y", **options).taxa
    scan = stats.scan(table, metadata, "y", taxonomy=taxonomy, level=6, **options).set_index(
        "clade"
    )
    columns, top = ["log2_fold_change", "low", "high"], scan.loc[taxa.index[0]]
    assert scan.loc[taxa.index, columns].to_numpy() == pytest.approx(taxa[columns].to_numpy())
    assert (
        top["direction"] == "higher in b"
        and top["r_squared_low"] < top["corrected_r_squared"] < top["r_squared"]
    )


def test_a_printed_share_has_no_negative_zero(run):
    result = run()
    shown = repr(replace(result, effect_sizes=result.effect_sizes.assign(corrected=-1e-5)))
    assert " 0.0%" in shown and "-0.0%" not in shown
