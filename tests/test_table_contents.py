"""Tables that are not plain counts, and runs in which many samples failed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.data.table import Table

from .conftest import assert_same, by_group, cautions, count_study

ARMS = np.arange(60) % 2


def analyze(table, metadata, **options):
    return stats.analyze(metadata, table=table, trait="y", permutations=499, **options)


def shares_of(table):
    return table.div(table.sum(axis=1), axis=0)


@given(
    seed=st.integers(0, 1000),
    total=st.sampled_from([1, 100, 1e6]),
    least=st.sampled_from([1, 2, 10]),
    dtype=st.sampled_from([np.float64, np.float32]),
)
def test_exact_proportions_give_the_result_of_their_counts(seed, total, least, dtype):
    depths = np.random.default_rng(seed).integers(2000, 20_000, 20)
    counts, metadata = count_study([1] * 20, seed, depths)
    table = counts().pipe(lambda drawn: drawn * (drawn >= least))
    given, wanted = (
        analyze((total * shares_of(table)).astype(dtype), metadata),
        analyze(table, metadata),
    )
    assert given.depth == wanted.depth
    assert_same(given.result, wanted.result)


@pytest.mark.parametrize(
    "rounded",
    [
        lambda shares: shares.round(4),
        lambda shares: (100 * shares).round(5),
        lambda shares: (1e6 * shares).round(),
    ],
)
def test_depth_is_not_found_in_proportions_whose_counts_are_lost(rounded):
    rejected, with_features = 0, 0
    for seed in range(10):
        depths = np.where(ARMS, 6000, 600) + np.arange(60)
        counts, metadata = count_study([1] * 60, seed, depths, y=ARMS)
        table = rounded(shares_of(counts()))
        analysis = analyze(table, metadata)
        assert list(analysis.result.p_values.index) == ["jaccard", "braycurtis", "aitchison"]
        rejected += analysis.result.p_value <= 0.05
        with_features += analysis.features["q_value"].min() <= 0.05
        assert analyze(table, metadata, sampling_depth=0).result.p_value <= 0.05
    assert max(rejected, with_features) <= 2
    assert analyze(rounded(shares_of(counts(by_group(ARMS, 0.5)))), metadata).result.p_value < 0.01


@pytest.mark.parametrize("failed", [3, 25, 35, 50])
def test_failed_samples_do_not_set_the_depth(failed):
    depths = np.random.default_rng(0).integers(5000, 20_000, 60)
    depths[:failed] = np.geomspace(3, 200, failed)
    counts, metadata = count_study([1] * 60, depths=depths)
    analysis = analyze(counts(), metadata)
    assert (analysis.depth, analysis.result.n_samples) == (depths[failed:].min(), 60 - failed)


@pytest.mark.parametrize("depths", [[900] * 40 + [90_000] * 20, [80] * 59 + [10**6], [40] * 60])
def test_shallow_samples_that_did_not_fail_are_kept(depths):
    counts, metadata = count_study([1] * 60, depths=depths)
    assert analyze(counts(), metadata).result.n_samples == 60


@pytest.mark.parametrize("separator", ["|", ";"])
def test_short_lineages_that_are_not_totals_are_kept(separator, table):
    species = table.rename(columns=lambda name: f"k__B{separator}g__{name[-1]}{separator}{name}")
    genera = species.T.groupby(lambda name: name.rpartition(separator)[0]).sum().T
    unclassified = genera.sample(frac=1, random_state=0).set_axis(genera.index) // 5
    assert Table.read(species.join(genera)).features == sorted(species)
    assert Table.read(species.join(unclassified)).features == sorted([*species, *genera])


def test_presence_is_tested_as_presence(table, tree, metadata):
    present, question = (table > 0) * 1, {"tree": tree, "permutations": 99, "trait": "x2"}
    analysis = stats.analyze(metadata, table=present, cluster="subject", **question)
    assert list(analysis.result.p_values.index) == ["jaccard", "unweighted_unifrac"]
    changes = stats.change_test(present, metadata, individual="subject", time="day", **question)
    assert list(changes.result.p_values.index) == ["jaccard_presence", "unifrac_presence"]
    assert changes.amount is None and "cannot be told" in cautions(changes.result)


def test_the_share_of_reads_that_the_tree_lacks_is_given(table, tree, metadata):
    table["stray"] = 3 * table.sum(axis=1)
    with pytest.raises(ValueError, match=r"75\.0% of the reads"):
        stats.sample_distances(table, tree)
    result = stats.analyze(
        metadata, table=table, tree=tree, trait="x1", ignore_missing_features=True
    ).result
    assert "not in the tree; 75.0% of the reads" in cautions(result)


@pytest.mark.parametrize("decimals", [2, 14])
def test_percentages_can_be_pooled(decimals, table, metadata):
    table, metadata = (pd.concat([f, f.iloc[:5].rename("{}b".format)]) for f in (table, metadata))
    options = {"individual": "subject", "time": "day", "trait": "x2", "permutations": 99}
    percentages = (100 * shares_of(table)).round(decimals)
    pooled = stats.change_test(percentages, metadata, replicate_handling="pool", **options)
    same = table if decimals == 14 else percentages.iloc[:-5]
    wanted = stats.change_test(same, metadata, replicate_handling="pool", **options)
    assert_same(pooled.result, wanted.result)
