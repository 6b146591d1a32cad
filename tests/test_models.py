"""The null models against statsmodels and numerical integration, and at their edges."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.models.likelihood import evaluate, laplace, saturated_likelihood

from .conftest import ask, compare, euclidean, random_study, subset


@pytest.mark.parametrize(
    ("trait", "family", "model"),
    [
        ("gaussian", "gaussian", sm.OLS),
        ("binary", "binomial", sm.Logit),
        ("count", "poisson", sm.Poisson),
        ("overdispersed", "negative-binomial", sm.NegativeBinomial),
    ],
)
def test_without_clusters_the_fit_is_an_ordinary_regression(trait, family, model, run, metadata):
    (fitted,) = run(trait=trait, family=family, cluster=None, covariates=["x1", "x2"]).null_models
    oracle = model(metadata[trait], sm.add_constant(metadata[["x1", "x2"]])).fit(disp=0)
    found = [*fitted.coefficients.values(), *filter(None, [fitted.dispersion])]
    assert found == pytest.approx(list(oracle.params), abs=1e-3)


@given(seed=st.integers(0, 1000))
def test_cox_coefficients_match_statsmodels_with_ties(seed):
    points, metadata = random_study([1] * 40, seed)
    random = np.random.default_rng(seed)
    metadata = metadata.assign(week=random.integers(1, 8, 40), died=random.random(40) < 0.7)
    distances = euclidean(points, metadata.index)
    result = stats.association_test(distances, metadata, "week", None, "y", event="died")
    oracle = sm.PHReg(metadata["week"], metadata[["y"]], metadata["died"] * 1, ties="efron").fit()
    assert result.null_models[0].coefficients["y"] == pytest.approx(oracle.params[0], abs=1e-4)


def test_those_censored_before_any_event_are_listed(distances, metadata):
    rows = metadata[metadata["visit"] == 1].copy()
    rows.loc["S03.v1", ["followup", "event"]] = [0, 0]
    result = stats.association_test(subset(distances, rows.index), rows, "followup", event="event")
    assert "S03.v1" in [exclusion.id for exclusion in result.exclusions]
    test = compare(subset(distances, rows.index), rows, "followup", event="event")
    assert (test.contrast.fits[0].weights > 0).all()


def test_time_to_event_needs_independent_samples(run):
    with pytest.raises(ValueError, match="independent samples"):
        run(trait="followup", event="event")


def test_default_negative_binomial_likelihood_is_laplaces_formula(distances, metadata):
    result = compare(distances, metadata, "overdispersed", "subject")
    (fit,), design = result.contrast.fits, result.design
    size, spread = 1 / fit.dispersion, fit.factor[0, 0]
    modes = (fit.predictor - fit.fixed)[design.clusters.starts] / spread

    def joint(effects):
        means = np.exp(fit.fixed + spread * design.clusters.repeat(effects))
        terms = scipy_stats.nbinom.logpmf(design.trait.values, size, size / (size + means))
        return design.clusters.sum(terms) - effects**2 / 2

    below, top, above = (joint(modes + step) for step in (-1e-3, 0, 1e-3))
    curvature = (2 * top - below - above) / 1e-6
    assert above == pytest.approx(below, abs=1e-7)
    assert fit.log_likelihood == pytest.approx((top - np.log(curvature) / 2).sum(), abs=1e-4)


@given(count=st.integers(0, 5000), a=st.floats(1e-12, 100), eta=st.floats(-30, 10))
def test_the_count_likelihood_equals_its_definition(count, a, eta):
    mean, y = np.exp(eta), np.array([count * 1.0])
    wanted = np.log1p(a * np.arange(count)).sum() - np.log(np.arange(1, count + 1)).sum()
    wanted += count * eta - (count + 1 / a) * np.log1p(a * mean)
    found = saturated_likelihood(y, np.array([1]), a) + evaluate(False, y, np.array([eta]), a)[0]
    assert found == pytest.approx(wanted, abs=1e-6)


@given(
    seed=st.integers(0, 1000),
    digits=st.sampled_from([6, 8, 10, 12]),
    sizes=st.sampled_from([[1] * 24, [2] * 12, [4] * 30]),
)
def test_gene_copy_numbers_are_fitted_in_silence(seed, digits, sizes, capfd):
    points, metadata = random_study(sizes, seed)
    copies = np.round(10 ** np.random.default_rng(seed).normal(digits, 0.5, len(metadata)))
    metadata["y"] = [0, *copies[1:]]
    (model,) = ask(points, metadata, time="time").null_models
    assert model.coefficients["intercept"] == pytest.approx(np.log(10) * digits, abs=2)
    assert 0.1 < model.dispersion < 10
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("binary", "dispersion", "expected"),
    [(True, 0, 0), (False, 0, 0), (False, 0.7, 0), (False, 0.7, 1)],
)
def test_laplace_gradients_match_differences(binary, dispersion, expected):
    random = np.random.default_rng(0)
    y = random.integers(2 if binary else 9, size=7) * 1.0
    point, step = random.normal(size=(2, 7, 3))

    def at(values):
        fixed, loadings = values[:, 0].copy(), values[:, 1:].copy()
        bounds, modes = np.array([0, 3, 7]), np.zeros((2, 2))
        return laplace(binary, y, fixed, loadings, float(dispersion), bool(expected), bounds, modes)

    slope = (at(point + 1e-5 * step)[0] - at(point - 1e-5 * step)[0]) / 2e-5
    assert np.vdot(np.column_stack(at(point)[1:]), step) == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize("trait", ["subject_gaussian", "subject_binary"])
def test_a_trait_fixed_per_cluster_stops_at_the_ceiling(trait, run):
    (model,) = run(trait=trait, covariates="x1").null_models
    assert model.at_ceiling
    assert model.random_covariance[0][0] == pytest.approx(2**2 * (model.residual_variance or 1))


def test_a_separating_covariate_gives_the_answer_of_the_other_samples(run, metadata, distances):
    """Nobody is exposed at the first visit."""
    metadata["exposed"] = metadata["binary"] * (metadata["visit"] > 1)
    options = {"trait": "exposed", "cluster": "subject", "time": "visit", "permutations": 9999}
    later = metadata[metadata["visit"] > 1]
    without = stats.association_test(subset(distances, later.index), later, **options)
    result = run(metadata, **options)
    assert np.isfinite(list(result.null_models[0].coefficients.values())).all()
    assert dict(result.p_values) == pytest.approx(dict(without.p_values), abs=0.005)


@given(seed=st.integers(0, 1000), method=st.sampled_from(["sign-flip", "published"]))
def test_counts_that_span_many_orders_of_magnitude_are_fitted(seed, method):
    points, metadata = random_study([4] * 20, seed)
    random = np.random.default_rng(seed)
    slopes = np.repeat(random.normal(0, 1.2, 20), 4)
    metadata["y"] = random.poisson(np.exp(slopes * (metadata["time"] + 1)))
    distances = euclidean(points, metadata.index)
    options = {"family": "poisson", "random_slope": True, "method": method, "permutations": 9}
    result = compare(distances, metadata, "y", "subject", time="time", **options)
    fitted, y = np.exp(result.contrast.fits[0].predictor), result.design.trait.values
    assert fitted[y > 1000] == pytest.approx(y[y > 1000], rel=0.2)
