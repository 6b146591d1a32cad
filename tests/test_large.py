"""What large studies do differently gives what small ones do."""

import gc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import block_diag
from scipy.spatial.distance import pdist, squareform

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.garbage import without_collecting
from q2_glmm_mirkat.options import SAMPLE_METRICS
from q2_glmm_mirkat.stats.arrays import independent_columns
from q2_glmm_mirkat.stats.clusters import Clusters
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.distances import catalogue, pairwise
from q2_glmm_mirkat.stats.distances.kernels import MatrixKernel
from q2_glmm_mirkat.stats.distances.symmetric import Symmetric
from q2_glmm_mirkat.stats.methods import correction
from q2_glmm_mirkat.stats.methods.signflip import correct
from q2_glmm_mirkat.stats.models.blocks import LowRankBlocks
from q2_glmm_mirkat.stats.reads import Reads
from q2_glmm_mirkat.stats.simulation.community import random_tree

SEEDS = st.integers(0, 2**32 - 1)


def both_ways(monkeypatch, compute):
    whole = compute()
    monkeypatch.setattr(catalogue, "COMPACT_FROM", 1)
    return whole, compute()


def some_clusters(rows, random, largest=9):
    bounds = np.unique([0, *random.integers(1, largest + 1, rows).cumsum().clip(max=rows)])
    return Clusters(np.diff(bounds))


@given(st.integers(1, 600), st.booleans(), SEEDS)
def test_pair_sums_are_the_plain_ones(rows, compact, seed):
    random = np.random.default_rng(seed)
    width = random.choice([3, 1500])
    values = random.random((rows, width)) * (
        random.random((rows, width)) < random.random(width) ** 2
    )
    weights, some = random.random(width), random.integers(rows, size=6)
    found = pairwise.overlaps(sparse.csr_matrix(values), weights, compact)
    square = found.redundant_form()
    plain = [np.minimum(values, values[row]) @ weights for row in some]
    np.testing.assert_allclose(square[some], plain, rtol=found.rounding)
    assert (square == square.T).all()


@pytest.mark.parametrize("kind", ["skewed", "singletons", "vanishing", "alike"])
def test_single_precision_is_within_1e_5(kind, monkeypatch):
    """Thousands of equal terms are the worst case, since their roundings do not cancel."""
    random = np.random.default_rng(0)
    present = random.random((300, 6000)) < np.linspace(0.01, 1, 6000)
    values = present * np.ceil(random.lognormal(0, 3 * (kind != "singletons"), present.shape))
    values[:, 0] += 2
    if kind == "vanishing":
        values = values * 10.0 ** -random.choice([0, 60, 300], present.shape)
    if kind == "alike":
        values = random.poisson(20_000, values.shape)
    values[299] = values[3]
    table = pd.DataFrame(values).rename(index=str, columns="f{}".format)
    tree = random_tree(list(table), random)
    for node in tree.traverse(include_self=False):
        node.length *= 1e-60 if kind == "vanishing" else 1
    metrics = [name for name in SAMPLE_METRICS if name != "aitchison" or kind != "vanishing"]
    whole, compact = both_ways(
        monkeypatch, lambda: stats.sample_distances(table, tree, metrics=metrics)
    )
    gaps = {name: np.abs(compact[name].data - whole[name].data).max() for name in metrics}
    assert 0 < max(gaps.values()) < 1e-5
    assert all(compact[name]["3", "299"] == 0 for name in metrics)


@given(st.integers(3, 700), st.sampled_from(["in order", "the last", "shuffled"]), SEEDS)
def test_a_compact_kernel_is_the_whole_one(count, order, seed):
    random = np.random.default_rng(seed)
    square = squareform(pdist(random.normal(size=(count, 3)))).astype(np.float32).astype(float)
    held = Symmetric.empty(count, True).overwrite(lambda rows, columns: square[rows, columns])
    rows = random.permutation(count) if order == "shuffled" else np.arange(count)
    rows = rows[(order != "in order") * count // 3 :].astype(np.uint32)
    D, clusters = square[np.ix_(rows, rows)], some_clusters(len(rows), random)
    K, columns, own = (
        -(D**2) / 2,
        random.normal(size=(len(D), 2)),
        clusters.codes[:, None] == clusters.codes,
    )
    for kernel in (MatrixKernel(held, rows), MatrixKernel(Symmetric.of(square), rows)):
        for found, plain in (
            (kernel.matrix(), K),
            (kernel.times(columns, without=clusters), (K * ~own) @ columns),
            (
                kernel.block_sums(columns, clusters),
                clusters.sum(clusters.sum(K * (columns @ columns.T)).T),
            ),
            (kernel.squares(clusters), clusters.centre(clusters.centre(K).T).diagonal()),
            (kernel.distance_sums(columns[:, 0], clusters).T, [D * ~own, D * own] @ columns[:, 0]),
        ):
            np.testing.assert_allclose(found, plain, atol=1e-9)


def test_a_compact_analysis_is_the_whole_one(monkeypatch):
    study = stats.simulate(110, samples_per_cluster=3, effect_size=1, seed=2)
    asked = {"trait": "trait", "cluster": "subject", "time": "time", "permutations": 999}
    whole, compact = both_ways(
        monkeypatch,
        lambda: stats.analyze(study.metadata, table=study.table, tree=study.tree, **asked),
    )
    assert not compact.result.statistics.equals(whole.result.statistics)
    np.testing.assert_allclose(compact.result.table, whole.result.table, atol=1e-5)
    np.testing.assert_allclose(compact.picture.coordinates, whole.picture.coordinates, atol=1e-4)


@pytest.mark.parametrize(
    "feature", ["factorial", "scan", "change", "power", "between", "published"]
)
def test_every_feature_takes_compact_matrices(feature, monkeypatch):
    study = stats.simulate(90, samples_per_cluster=3, effect_size=1, seed=2)
    codes = pd.factorize(study.metadata["subject"])[0]
    metadata = study.metadata.assign(arm=np.array(["a", "b"])[codes % 2])
    given = {"table": study.table, "tree": study.tree, "metadata": metadata, "time": "time"}
    power = {"trait": "trait", "cluster": "subject", **given}
    drawn = {"permutations": 199, **given}
    test = power | drawn
    taxonomy = pd.Series(
        {name: f"k__{at % 2}" for at, name in enumerate(study.table.ids("observation"))}
    )
    compute = {
        "factorial": lambda: stats.factorial_test(terms="arm*time", cluster="subject", **drawn),
        "scan": lambda: stats.scan(
            traits="trait", cluster="subject", taxonomy=taxonomy, level=1, **drawn
        )["r_squared"].round(6),
        "change": lambda: stats.change_test(trait="arm", individual="subject", **drawn),
        "power": lambda: round(stats.power_analysis(**power).power(60, 3), 2),
        "between": lambda: stats.analyze(effect="between", **test),
        "published": lambda: stats.analyze(method="published", **test),
    }[feature]
    whole, compact = both_ways(monkeypatch, lambda: repr(compute()))
    assert compact == whole


@pytest.mark.parametrize("samples", [100, 2100])
def test_the_memory_guard_knows_each_distances_size(samples):
    study = stats.simulate(samples, samples_per_cluster=1)
    reads = Reads.of(Table.read(study.table), 0).matched(study.tree, False).rarefied(0, False)
    wanted = [*catalogue.DISTANCES.values()]
    found = reads.distances(reads.profiles(reads.table.samples), wanted)
    for one in wanted:
        matrix = found[one.name]
        held = matrix.values if isinstance(matrix, Symmetric) else matrix.data
        assert held.nbytes == pytest.approx(catalogue.bytes_of([one], samples), rel=0.01)


@given(SEEDS)
def test_a_wide_basis_is_orthonormal_and_skips_what_is_redundant(seed):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(200, 130))
    redundant = np.unique(random.integers(2, 130, 9))
    matrix[:, 120] = matrix[:, 0] + 1e-6 * matrix[:, 120]
    for column in redundant:
        matrix[:, column] = matrix[:, 0] - matrix[:, random.integers(1, min(column, 120))]
    basis, kept = independent_columns(matrix)
    assert kept == np.setdiff1d(range(130), redundant).tolist()
    np.testing.assert_allclose(basis.T @ basis, np.eye(len(kept)), atol=1e-12)
    np.testing.assert_allclose(basis @ (basis.T @ matrix), matrix, atol=1e-9)


@given(SEEDS)
def test_blocks_with_more_terms_than_rows(seed):
    random = np.random.default_rng(seed)
    clusters, factor = some_clusters(90, random), random.normal(size=(90, 20))
    whole = np.eye(90) + block_diag(*(B @ B.T for B in clusters.split(factor)))
    inverse = LowRankBlocks(factor, clusters).apply(lambda values: 1 / (1 + values), np.eye(90))
    np.testing.assert_allclose(inverse @ whole, np.eye(90), atol=1e-10)


@pytest.mark.parametrize("work_in_a_run", [1, 1e12])
@given(seed=SEEDS)
def test_many_terms_are_corrected_for(work_in_a_run, seed):
    random = np.random.default_rng(seed)
    units, U = some_clusters(200, random, 25), np.linalg.qr(random.normal(size=(200, 16)))[0].copy()
    half = random.normal(size=(200, 200))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correction, "_WORK_IN_A_RUN", work_in_a_run)
        corrected = correct(half + half.T, U, units)
    assert np.abs(corrected @ U).max() < 1e-9 < np.abs(corrected).max()


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_is_left_as_it_was(collecting, request):
    request.addfinalizer(gc.enable)
    gc.enable() if collecting else gc.disable()
    with pytest.raises(ZeroDivisionError), without_collecting():
        assert not gc.isenabled()
        raise ZeroDivisionError
    assert gc.isenabled() == collecting


@given(SEEDS)
def test_weighted_differences_at_any_power(seed):
    random = np.random.default_rng(seed)
    x, w = random.normal(size=(70, 40)), random.random(40)
    p = random.random(x.shape) * (random.random(x.shape) < 0.5)
    powers = [0.25, 0.3, 0.5, 0.75, 1.0]
    for power, found in pairwise.weighted_differences(x, p, w, powers).items():
        masses = (p[:, None] + p) ** power
        plain = [(masses * np.abs(x[:, None] - x)) @ w, masses @ w]
        np.testing.assert_allclose(found, plain, rtol=1e-12)
