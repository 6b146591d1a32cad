"""Ties, failures and the choice of method: none may become a small p-value."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats as scipy_stats
from skbio import DistanceMatrix
from statsmodels.stats.multitest import multipletests

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.methods.cskat import cauchy_combination, positive_probability
from q2_glmm_mirkat.stats.methods.exchanges import Exchanges
from q2_glmm_mirkat.stats.methods.pvalues import Pool, holm, monte_carlo_interval
from q2_glmm_mirkat.stats.models import optimize
from q2_glmm_mirkat.stats.wording import format_p

from .conftest import euclidean, random_study

METHODS = ["sign-flip", "randomization", "permutation", "published", "cskat"]


@given(arrays(int, st.tuples(st.integers(1, 4), st.integers(2, 40)), elements=st.integers(1, 8)))
def test_p_values_count_ties_even_when_rounding_splits_them(values):
    each = (values[:, None, :] >= values[:, :, None]).mean(axis=2)
    smallest = each.min(axis=0)
    noise = 1 + 1e-12 * np.random.default_rng(0).normal(size=values.shape)
    pool = Pool(values * noise, False, np.zeros(len(values)))
    p_values, adaptive = pool.published_p_values()
    assert p_values == pytest.approx(each[:, 0])
    assert adaptive == pytest.approx(np.mean(smallest <= smallest[0]))
    counts = (values[:, None, :] >= values[:, :, None]).sum(axis=2)
    sums = np.array([sum(Fraction(1, int(count)) for count in draw) for draw in counts.T])
    assert pool.p_values()[0] == pytest.approx(each[:, 0])
    assert pool.p_values()[1] == pytest.approx(np.mean(sums >= sums[0]))
    assert pool.adaptive_of_each_draw() == pytest.approx([np.mean(sums >= own) for own in sums])


@given(seed=st.integers(0, 10_000))
def test_the_seed_does_not_decide_between_few_permutations(seed):
    points, metadata = random_study([2] * 8, y=np.repeat([0, 1], 8))
    points += 1.5 * metadata[["y"]].to_numpy()
    given = {
        name: euclidean(points[:, at : at + 2], metadata.index) for at, name in enumerate("abc")
    }
    first, other = (
        stats.association_test(given, metadata, "y", "subject", seed=s) for s in (0, seed)
    )
    assert first.method == "permutation" and first.p_value * 35 == pytest.approx(
        round(first.p_value * 35)
    )
    assert other.p_value == first.p_value < 0.2


@given(arrays(float, st.integers(1, 12), elements=st.floats(1e-6, 1)))
def test_holms_correction_matches_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_a_statistic_that_is_not_finite_is_an_error():
    with pytest.raises(stats.UntestableError, match="not finite"):
        Pool(np.array([[np.nan, 1.0, 2.0]]), False, np.zeros(1))


@pytest.mark.parametrize("trait", ["gaussian", "binary", "overdispersed"])
def test_a_failed_fit_is_an_error(trait, run, monkeypatch):
    def diverge(objective, start, **options):
        return type("Result", (), {"x": start, "fun": np.nan, "jac": start})

    monkeypatch.setattr(optimize, "minimize", diverge)
    with pytest.raises(stats.UntestableError, match="could not be fitted"):
        run(trait=trait)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("distance", [0.0, 0.7])
def test_equal_distances_between_independent_samples_are_an_error(method, distance):
    _, metadata = random_study([1] * 20)
    equal = DistanceMatrix(distance * (1 - np.eye(20)), metadata.index)
    with pytest.raises(stats.UntestableError, match=r"zero|all equal"):
        stats.association_test(equal, metadata, "y", method=method)


@pytest.mark.parametrize("method", METHODS)
def test_a_distance_without_information_is_set_aside(method, distances, metadata):
    blank = DistanceMatrix(np.zeros((120, 120)), metadata.index)
    alone, beside = (
        stats.association_test(given, metadata, "gaussian", "subject", method=method)
        for given in (distances, {"blank": blank, **distances})
    )
    assert beside.p_value == alone.p_value
    assert beside.uninformative == ("blank",)
    assert any("'blank'" in caution for caution in beside.cautions)


def test_too_many_covariates_are_an_error():
    points, metadata = random_study([1] * 8)
    names = [f"x{number}" for number in range(4)]
    metadata[names] = np.random.default_rng(1).normal(size=(8, 4))
    with pytest.raises(stats.UntestableError, match="too many covariates"):
        stats.association_test(euclidean(points, metadata.index), metadata, "y", None, names)


@pytest.mark.parametrize("method", ["permutation", "published"])
@pytest.mark.parametrize("design", ["own visit days", "arms of two sizes"])
def test_nothing_to_exchange_is_an_error_but_the_default_runs(method, design):
    points, metadata = random_study([2] * 10 + [4] * 10)
    options = {}
    if design == "own visit days":
        metadata["time"] += np.random.default_rng(1).random(60)
        options = {"time": "time", "random_slope": True}
    else:
        metadata["y"] = [0] * 20 + [1] * 40
    arguments = (euclidean(points, metadata.index), metadata, "y", "subject")
    with pytest.raises(stats.UntestableError, match="nothing can be exchanged"):
        stats.association_test(*arguments, method=method, **options)
    assert stats.association_test(*arguments, **options).method == "sign-flip"


def test_cskat_refuses_a_trait_that_is_fixed_per_cluster(run):
    with pytest.raises(stats.UntestableError, match="constant within each cluster"):
        run(trait="subject_gaussian", method="cskat")


def test_published_without_cluster_variance_permutes_plain_residuals():
    points, metadata = random_study([3] * 20)
    metadata["y"] -= metadata.groupby("subject")["y"].transform("mean")
    distances = euclidean(points, metadata.index)
    published, default = (
        stats.association_test(distances, metadata, "y", "subject", method=method)
        for method in ("published", "permutation")
    )
    assert published.null_models[0].random_covariance == [[0.0]]
    assert published.p_value == default.p_value


@pytest.mark.parametrize(
    ("sizes", "fixed", "options", "method"),
    [
        ([1] * 20, False, {}, "permutation"),
        ([2] * 20, False, {}, "permutation"),
        ([3] * 20, True, {}, "permutation"),
        ([3] * 20, False, {}, "sign-flip"),
        ([1, 2] * 10, True, {}, "sign-flip"),
        ([2] * 20, False, {"time": "time"}, "sign-flip"),
        ([2] * 20, False, {"covariates": "time"}, "sign-flip"),
        ([2] * 8, False, {}, "permutation"),
        ([3] * 16, False, {}, "randomization"),
        ([3] * 17, False, {}, "sign-flip"),
    ],
)
def test_auto_permutes_only_where_that_is_exact(sizes, fixed, options, method):
    points, metadata = random_study(sizes)
    if fixed:
        metadata["y"] = metadata.groupby("subject")["y"].transform("first")
    distances = euclidean(points, metadata.index)
    assert stats.association_test(distances, metadata, "y", "subject", **options).method == method


def test_every_block_permutation_is_equally_likely():
    exchanges = Exchanges([np.array([[0, 1, 2], [4, 5, 6]]), np.array([[3], [7]])], True, 0)
    seen = Counter(map(tuple, exchanges(slice(1, 30_000)).T))
    assert len(seen) == 1 / exchanges.floor(np.arange(1.0, 9)[:, None]) == 2 * 6 * 6 * 2
    assert all({*rows[:3]} in ({0, 1, 2}, {4, 5, 6}) and rows[3] in (3, 7) for rows in seen)
    assert scipy_stats.chisquare(list(seen.values())).pvalue > 1e-3


@given(above=st.integers(1, 8), below=st.integers(1, 300), ratio=st.floats(0.01, 200))
def test_chi_square_mixture_matches_the_f_distribution_far_into_the_tail(above, below, ratio):
    weights = np.array([1 / above] * above + [-ratio / below] * below)
    wanted = scipy_stats.f.sf(ratio, above, below)
    assert positive_probability(weights) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("p_value", [1e-30, 0.03, 0.5, 0.999])
def test_cauchy_combination_of_equal_p_values_is_that_value(p_value):
    assert cauchy_combination(np.full(3, p_value)) == pytest.approx(p_value, rel=1e-9)


def test_monte_carlo_interval_is_clopper_pearson():
    wanted = scipy_stats.binomtest(49, 999).proportion_ci()
    assert monte_carlo_interval(0.05, 999) == pytest.approx(tuple(wanted))


@given(st.floats(1e-12, 1))
def test_a_printed_p_value_stays_on_its_side_of_five_percent(p_value):
    assert (float(format_p(p_value)) < 0.05) == (p_value < 0.05)
    assert float(format_p(p_value)) == pytest.approx(p_value, rel=0.051)
    assert format_p(0.04996) == "0.04996"
