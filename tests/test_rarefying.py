"""Expected rarefaction, and the distances that use it."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from scipy.stats import hypergeom

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats import changes
from q2_glmm_mirkat.stats.data.expectations import expected_logs, expected_presence
from q2_glmm_mirkat.stats.data.rarefaction import Rarefaction
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.distances.pairwise import products
from validation.experiment import default_distances

from .conftest import count_study

QUESTION = {"trait": "binary", "cluster": "subject", "permutations": 199}


@given(
    count=st.integers(1, 5000),
    other_count=st.integers(0, 5000),
    fraction=st.floats(0, 1),
    min_count=st.sampled_from([1, 2, 12]),
)
def test_expectations_are_the_hypergeometrics(count, other_count, fraction, min_count):
    counts, total = sparse.csr_matrix([[count * 1.0]]), count + other_count
    depth = max(1, round(fraction * total))
    rarefaction = Rarefaction(np.array([total * 1.0]), np.array([depth * 1.0]), min_count)
    kept = np.arange(count + 1)
    chances = np.exp(hypergeom.logpmf(kept, total, count, depth))
    values = np.log((np.maximum(kept, min_count - 1) + 0.5) / (min_count - 0.5))
    logs, variances = expected_logs(counts, rarefaction)
    assert expected_presence(counts, rarefaction)[0, 0] == pytest.approx(chances[min_count:].sum())
    assert logs[0, 0] == pytest.approx(chances @ values)
    assert variances[0] == pytest.approx(chances @ (values - chances @ values) ** 2, abs=1e-9)


def test_one_read_in_a_billion_keeps_its_digits():
    rarefaction = Rarefaction(np.array([1e9]), np.array([1000.0]))
    chance = expected_presence(sparse.csr_matrix([[1.0]]), rarefaction)[0, 0]
    assert chance == pytest.approx(1e-6, rel=1e-9)


@given(rows=st.sampled_from([1, 7, 300]), seed=st.integers(0, 100))
def test_products_are_the_plain_ones(rows, seed):
    random = np.random.default_rng(seed)
    values = random.random((rows, 60)) * (random.random((rows, 60)) < np.linspace(0, 0.2, 60))
    weights = random.random(60)
    found = products(sparse.csr_matrix(values), weights).redundant_form()
    np.testing.assert_allclose(found, values * weights @ values.T, atol=1e-12)
    np.testing.assert_array_equal(found, found.T)


def test_successive_draws_use_each_read_once():
    table = Table.read(pd.DataFrame([[5, 1, 0, 6], [1, 1, 1, 0]]))
    subsamples = Rarefaction.from_depth(table, 3).generate_subsamples(table, 0)
    drawn = np.array([one.values.toarray() for one in islice(subsamples, 8)])
    assert (drawn.sum(axis=2) == 3).all()
    assert drawn[:4, 0].sum(axis=0).tolist() == drawn[4:, 0].sum(axis=0).tolist() == [5, 1, 0, 6]


def test_distances_are_near_their_means_over_many_rarefactions(table, tree):
    table, random = table.iloc[:12], np.random.default_rng(0)
    found = default_distances(table, tree, 150)
    squares = dict.fromkeys(found, 0.0)
    for _ in range(200):
        counts = [random.multivariate_hypergeometric(row, 150) for row in table.to_numpy()]
        drawn = pd.DataFrame(counts, table.index, table.columns)
        for name, matrix in stats.sample_distances(drawn, tree, metrics=list(found)).items():
            squares[name] += matrix.condensed_form() ** 2 / 200
    for name, matrix in found.items():
        errors = matrix.condensed_form() / np.sqrt(squares[name]) - 1
        assert abs(errors.mean()) < 0.025 and errors.std() < 0.03, name


def test_aitchison_is_euclidean_between_centred_logs(table):
    logs = np.log(table + 0.5)
    found = stats.sample_distances(table, metrics="aitchison")["aitchison"].data
    np.testing.assert_allclose(found, squareform(pdist(logs.sub(logs.mean(axis=1), axis=0))))


def test_the_seed_does_not_move_what_has_an_expectation(table, tree, metadata):
    first, second = (
        stats.analyze(metadata, table=table, tree=tree, sampling_depth=100, seed=seed, **QUESTION)
        for seed in (1, 2)
    )
    same = first.result.r_squared == second.result.r_squared
    assert list(same.index[same]) == ["jaccard", "unweighted_unifrac", "aitchison"]
    assert dict(first.result.r_squared) == pytest.approx(dict(second.result.r_squared), rel=0.05)
    assert first.features["z"].sort_index().equals(second.features["z"].sort_index())


def test_the_seed_moves_a_test_of_change_far_less_than_with_one_draw(monkeypatch):
    counts, metadata = count_study([3] * 20, depths=4000, y=np.repeat([0, 1], 30))
    table, columns = counts(), {"trait": "y", "individual": "subject", "time": "time"}

    def spreads():
        found = [
            stats.change_test(table, metadata, sampling_depth=500, seed=seed, **columns)
            for seed in range(4)
        ]
        amounts = np.std([one.amounts for one in found], axis=0).mean(axis=0)
        return np.append(amounts, np.std([one.result.r_squared for one in found], axis=0).mean())

    averaged = spreads()
    monkeypatch.setattr(changes.rarefactions, "_MOST_DRAWS", 1)
    assert (averaged < spreads() / 3).all()


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "jaccard braycurtis aitchison"),
        ({"method": "published"}, "jaccard braycurtis"),
        ({"metrics": ["aitchison", "jaccard"]}, "jaccard aitchison"),
        ({"metrics": "aitchison", "method": "published"}, "aitchison"),
    ],
)
def test_which_distances_are_used(options, names, table, metadata):
    result = stats.analyze(metadata, table=table, **QUESTION, **options).result
    assert list(result.p_values.index) == names.split()
    row = stats.scan(table, metadata, "binary", cluster="subject", permutations=199, **options)
    assert row.filter(regex="^p_(?!value)").dropna(axis=1).iloc[0].tolist() == [*result.p_values]


def test_the_users_own_aitchison_stands_in_for_ours(table, metadata, distances):
    given = {"aitchison": distances["weighted_unifrac"]}
    both, alone = (
        stats.analyze(metadata, distances=given, table=t, **QUESTION) for t in (table, None)
    )
    assert both.result.r_squared["aitchison"] == alone.result.r_squared["aitchison"]


@pytest.mark.parametrize(
    ("metrics", "convert", "message"),
    [
        ("euclidean", lambda table: table, "must be one of"),
        ("weighted_unifrac", lambda table: table, "needs a phylogeny"),
        ("braycurtis", lambda table: (table > 0) * 1, "holds presence"),
        ("aitchison", lambda table: (table > 0) * 1, "counts"),
    ],
)
def test_a_distance_that_the_inputs_cannot_give(metrics, convert, message, table, metadata):
    with pytest.raises(stats.InputError, match=message):
        stats.analyze(metadata, table=convert(table), metrics=metrics, **QUESTION)
