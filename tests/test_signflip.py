"""The sign-flip statistic against its definition, worked out densely."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.clusters import Clusters
from q2_glmm_mirkat.stats.comparison import Comparison
from q2_glmm_mirkat.stats.followup.influence import leave_one_out
from q2_glmm_mirkat.stats.methods import draws, signflip

from .conftest import assert_same, compare, count_study, euclidean, random_study


def power(matrix, exponent):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.where(values > 1e-8, np.abs(values) ** exponent, 0) @ vectors.T


def dense_matrices(result, distances):
    """M(e) and M(e*), with the correction A found by least squares."""
    design, (fit,) = result.design, result.contrast.fits
    codes, x = design.units.codes, design.fixed.matrix
    same, related = (c[:, None] == c for c in (codes, design.clusters.codes))
    loadings = design.random_effects @ fit.factor
    v, v0 = (
        loadings @ loadings.T * related + np.diag(1 / w) for w in (fit.weights, fit.plain_weights)
    )
    z, f = fit.predictor + fit.score / fit.weights, np.linalg.solve(v, x)
    u = np.linalg.solve(v, z) - f @ np.linalg.solve(x.T @ f, f.T @ z)
    t = power(v0, -0.5)
    e, basis = np.linalg.solve(t, u), np.linalg.qr(t @ x)[0]
    centring = np.eye(len(x)) - 1 / len(x)
    w = t @ centring @ (-0.5 * distances.filter(design.ids).data ** 2) @ centring @ t * ~same

    def correction(a):
        return (basis @ a.T + a @ basis.T) * ~same

    operator = np.array([(correction(a.reshape(x.shape)) @ basis).ravel() for a in np.eye(x.size)])
    a = np.linalg.lstsq(operator.T, (w @ basis).ravel(), rcond=1e-11)[0].reshape(x.shape)
    corrected = w - correction(a)
    assert np.abs(corrected @ basis).max() < 1e-8
    inflation = [power(np.eye(len(b)) - b @ b.T, -0.5) for b in design.units.split(basis)]
    members = (codes[:, None] == np.arange(codes.max() + 1)) * 1.0
    return [
        (members.T * vector) @ corrected @ (members.T * vector).T
        for vector in (e, block_diag(*inflation) @ e)
    ]


@given(
    sizes=st.lists(st.integers(1, 5), min_size=7, max_size=10),
    seed=st.integers(0, 1000),
    counts=st.booleans(),
)
def test_every_pattern_gives_the_p_value_of_the_definition(sizes, seed, counts):
    points, metadata = random_study([*sizes, 3], seed)
    metadata["x"] = np.random.default_rng(seed + 1).normal(size=len(metadata))
    if counts:
        metadata["y"] = np.floor(np.exp(metadata["y"] / 2) + 1)
    distances = euclidean(points, metadata.index)
    family = "poisson" if counts else "gaussian"
    result = compare(
        distances, metadata, "y", "subject", covariates="x", family=family, method="sign-flip"
    )

    observed, inflated = dense_matrices(result, distances)
    form = result.flips().form(result.kernels["distance"])
    scale = np.abs(inflated).max()
    np.testing.assert_allclose(form.M, inflated, atol=1e-5 * scale)
    np.testing.assert_allclose(form.contributions, observed.sum(axis=1), atol=1e-5 * scale)

    signs = np.array([(1, *rest) for rest in product((1, -1), repeat=len(sizes))])[1:]
    pool = np.append(np.einsum("bi,ij,bj->b", signs, inflated, signs), observed.sum())
    assert result.outcome.exact
    assert result.p_value == np.mean(pool >= pool[-1])
    assert result.outcome.smallest_p == 2.0 ** -len(sizes)


def test_a_cluster_that_a_covariate_fits_exactly_is_not_counted():
    points, metadata = random_study([1] * 9)
    metadata["odd_one"] = [1] + [0] * 8
    result = stats.association_test(
        euclidean(points, metadata.index), metadata, "y", None, "odd_one", method="sign-flip"
    )
    assert result.draws + 1 == 2**7
    assert result.smallest_p == 2.0**-7


@given(size=st.integers(1, 130), count=st.integers(1, 4), drawn=st.integers(1, 1100))
def test_panels_give_the_plain_quadratic_form(size, count, drawn):
    random = np.random.default_rng(size)
    matrices = [half + half.T for half in random.normal(size=(count, size, size))]
    vectors = random.normal(size=(size, drawn))
    found = draws.quadratic_forms(matrices, lambda batch: [vectors[:, batch]], drawn)
    wanted = [((matrix @ vectors) * vectors).sum(axis=0) for matrix in matrices]
    np.testing.assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("method", ["sign-flip", "randomization", "permutation", "published"])
def test_kernels_held_one_at_a_time_share_the_same_draws(method, run, monkeypatch):
    together = run(method=method)
    monkeypatch.setattr(draws, "_FORM_BYTES", 1)
    assert_same(run(method=method), together)


def test_units_may_hold_several_clusters():
    points, metadata = random_study([2, 3] * 8)
    distances = euclidean(points, metadata.index)
    first = compare(distances, metadata, "y", "subject", covariates="time", method="sign-flip")
    paired = Comparison.run(replace(first.design, units=Clusters(np.full(8, 5))), first.kernels)
    observed, inflated = dense_matrices(paired, distances)
    assert paired.contrast.fits[0].log_likelihood == first.contrast.fits[0].log_likelihood
    assert paired.outcome.statistics[0] == pytest.approx(observed.sum())
    np.testing.assert_allclose(
        paired.flips().form(first.kernels["distance"]).M, inflated, atol=1e-7
    )
    assert paired.outcome.smallest_p == 2.0**-7


@given(seed=st.integers(0, 1000))
def test_leaving_one_out_drops_its_row_and_column(seed):
    points, metadata = random_study([2, 3, 4] * 3, seed)
    distances = euclidean(points, metadata.index)
    test = compare(distances, metadata, "y", "subject", covariates="time", method="sign-flip")
    observed, inflated = dense_matrices(test, distances)
    signs = np.array([(*rest, 1) for rest in product((1, -1), repeat=8)])[1:]
    found = leave_one_out(test, test.flips()).without
    for unit, name in enumerate(test.design.names_of(test.design.units)):
        others = np.arange(9) != unit
        kept = np.ix_(others, others)
        drawn = np.einsum("bi,ij,bj->b", signs[:, others], inflated[kept], signs[:, others])
        wanted = (1 + np.sum(drawn >= observed[kept].sum())) / 256
        assert found[name] == max(wanted, 2 / 256)


def test_an_analysis_builds_each_form_once(table, tree, metadata, monkeypatch):
    solved = []
    solve = signflip.solve_correction
    monkeypatch.setattr(signflip, "solve_correction", lambda *a: solved.append(1) or solve(*a))
    columns = {"trait": "gaussian", "cluster": "subject"}
    analysis = stats.analyze(metadata[[*columns.values()]], table=table, tree=tree, **columns)
    assert analysis.rests_on is None
    # Once for the test and its follow-up; once for the effect size, which also needs the trait's.
    assert len(solved) == 2 * len(analysis.result.p_values) + 1


def test_a_features_p_value_is_that_of_its_definition():
    counts, metadata = count_study([2, 3, 4] * 3)
    table = counts().iloc[:, :30] + 1
    options = {"trait": "y", "cluster": "subject", "covariates": "time", "method": "sign-flip"}
    found = stats.analyze(metadata, table=table, sampling_depth=0, **options).features["p_value"]
    test = compare(stats.sample_distances(table), metadata, **options)
    (part,), logs = test.flips().parts, np.log(table.loc[test.design.ids, found.index].to_numpy())
    c = part.v0.whiten(logs - logs.mean(axis=1, keepdims=True))
    c -= part.U @ (part.U.T @ c)
    signs = np.array([(*rest, 1) for rest in product((1, -1), repeat=8)])[1:]
    drawn = signs @ test.design.units.sum(part.e_star * c)
    wanted = (1 + (drawn**2 >= (part.e.T @ c) ** 2).sum(axis=0)) / 256
    assert (found >= wanted).all()
    assert (found == wanted)[wanted > 0.1].all()  # the others are redrawn too


def test_a_trajectorys_residuals_are_inflated_by_their_own_groups_leverage():
    points, metadata = random_study([2] * 30, y=np.repeat([0, 1], [20, 40]))
    options = {"time": "time", "effect": "trajectory"}
    test = compare(euclidean(points, metadata.index), metadata, "y", "subject", **options)
    (part,) = test.flips().parts
    sizes = np.where(test.design.trait.values == 0, 10, 20)
    np.testing.assert_allclose(part.e_star, part.e / np.sqrt(1 - 1 / sizes)[:, None])
