"""One seed gives one result, however the same study is written down."""

import biom
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from q2_glmm_mirkat import stats

from .conftest import assert_same

QUESTIONS = st.sampled_from(
    [
        {"trait": "gaussian"},
        {"trait": "binary", "time": "day"},
        {"trait": "overdispersed", "time": "visit"},
        {"trait": "gaussian_slope", "time": "visit", "random_slope": True},
        {"trait": "count_slope", "time": "visit", "random_slope": True, "method": "permutation"},
        {"trait": "gaussian", "method": "published"},
        {"trait": "gaussian", "time": "day", "method": "randomization"},
        {"trait": "subject_binary", "time": "visit", "method": "randomization"},
        {"trait": "gaussian", "time": "day", "effect": "within"},
        {"trait": "gaussian", "time": "visit", "effect": "between"},
        {"trait": "subject_binary", "time": "day", "effect": "trajectory"},
    ]
).map(lambda question: {"covariates": ["x1", "x2"], "cluster": "subject", **question})
SEEDS = st.integers(0, 2**32)
UNITS = st.tuples(st.sampled_from([1e-9, 0.01, 7, 1e12]), st.sampled_from([0, -3, 1000]))


def drawn(result):
    return [[*null.counts, *null.edges] for null in result.null_distributions.values()]


@given(question=QUESTIONS, seed=SEEDS)
def test_order_of_rows_and_features(question, seed, table, tree, metadata):
    def analyze(counts, rows):
        return stats.analyze(
            rows, table=counts, tree=tree, sampling_depth=200, permutations=199, **question
        )

    shuffled = table.sample(frac=1, random_state=seed % 2**32).sample(
        frac=1, axis=1, random_state=1
    )
    as_biom = biom.Table(shuffled.T.to_numpy(), shuffled.columns, shuffled.index)
    first, second = analyze(table, metadata), analyze(as_biom, metadata.iloc[::-1, ::-1])
    assert_same(first.result, second.result)
    if first.features is not None:
        pd.testing.assert_frame_equal(first.features, second.features)


@given(question=QUESTIONS, seed=SEEDS)
def test_order_within_distance_matrices(question, seed, run, distances, metadata):
    random = np.random.default_rng(seed)
    shuffled = {name: m.filter(random.permutation(m.ids).tolist()) for name, m in distances.items()}
    assert_same(
        stats.association_test(shuffled, metadata, permutations=999, **question), run(**question)
    )


@given(question=QUESTIONS, seed=SEEDS, numeric=st.booleans())
def test_names_of_clusters(question, seed, numeric, run, metadata):
    numbers = np.random.default_rng(seed).permutation(30)
    names = dict(
        zip(metadata["subject"].unique(), numbers if numeric else map("é {}".format, numbers))
    )
    renamed = metadata.assign(subject=metadata["subject"].map(names))
    assert_same(run(renamed, **question), run(**question))


@given(question=QUESTIONS, trait=UNITS, covariate=UNITS, time=UNITS, sign=st.sampled_from([1, -1]))
def test_units_of_trait_covariates_and_time(question, trait, covariate, time, sign, run, metadata):
    converted = metadata.copy()
    units = {
        "gaussian": trait,
        "gaussian_slope": trait,
        "x1": covariate,
        "day": time,
        "visit": time,
    }
    for name, (scale, shift) in units.items():
        converted[name] = (
            (metadata[name] + shift) * scale * (1 if name in ("day", "visit") else sign)
        )
    assert_same(run(converted, **question), run(**question))


@given(
    threads=st.integers(2, 5),
    method=st.sampled_from(["sign-flip", "randomization", "permutation", "published"]),
)
def test_number_of_threads(threads, method, run):
    many, one = (run(method=method, permutations=9999, threads=count) for count in (threads, 1))
    assert_same(many, one)
    assert many.statistics.equals(one.statistics)
    np.testing.assert_array_equal(drawn(many), drawn(one))


def test_number_of_threads_for_distances():
    study = stats.simulate(100)
    many, one = (stats.sample_distances(study.table, study.tree, threads=count) for count in (3, 1))
    for name, matrix in one.items():
        np.testing.assert_array_equal(many[name].data, matrix.data)


def test_another_seed_gives_other_draws(run):
    assert not np.array_equal(drawn(run(seed=1)), drawn(run(seed=2)))


def test_inputs_are_left_as_they_were(table, tree, metadata):
    as_biom = biom.Table(table.T.to_numpy(), table.columns, table.index)
    before = (as_biom.copy(), str(tree), metadata.copy())
    stats.analyze(
        metadata, table=as_biom, tree=tree, trait="binary", sampling_depth=100, permutations=9
    )
    assert (as_biom, str(tree)) == before[:2]
    pd.testing.assert_frame_equal(metadata, before[2])
