"""Agreement with R and with a dense implementation; reference/README.md names the sources."""

import numpy as np
import pytest

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.answering import summarize

from .conftest import compare, expected, subset

MODELS = expected("models")
COVARIATES = ["x1", "x2"]


def run_case(distances, metadata, trait, case, test=stats.association_test, **options):
    rows = metadata if case["samples"] == "all" else metadata[metadata["unbalanced"] == "yes"]
    return test(
        subset(distances, rows.index),
        rows,
        trait=trait,
        cluster="subject",
        covariates=COVARIATES,
        time="visit" if case["random_slope"] else None,
        random_slope=case["random_slope"],
        family=case["family"],
        **options,
    )


def first_visit(distances, metadata, trait, test=stats.association_test, **options):
    rows = metadata[metadata["visit"] == 1]
    return test(subset(distances, rows.index), rows, trait=trait, covariates=COVARIATES, **options)


def p_values(result, combined="adaptive"):
    return {**result.p_values, combined: result.p_value}


def in_id_order(result, values):
    return values[np.argsort(result.design.ids)]


def test_sample_distances_match_vegan_and_gunifrac(table, tree):
    found = stats.sample_distances(table.iloc[:16], tree)
    assert list(found) == list(expected("distances"))
    for name, values in expected("distances").items():
        np.testing.assert_allclose(found[name].condensed_form(), values, rtol=1e-8)


@pytest.mark.parametrize("trait", MODELS)
def test_null_model_matches_lme4(trait, distances, metadata):
    case = MODELS[trait]
    result = run_case(distances, metadata, trait, case, compare, method="published", permutations=9)
    (model,), (fit,) = summarize(result).null_models, result.contrast.fits
    assert model.log_likelihood == pytest.approx(case["log_likelihood"], abs=1e-3)
    close = {"abs": 1e-2}
    assert list(model.coefficients.values()) == pytest.approx(case["fixed_effects"], **close)
    assert np.ravel(model.random_covariance) == pytest.approx(
        np.ravel(case["random_covariance"]), **close
    )
    assert in_id_order(result, fit.predictor) == pytest.approx(case["linear_predictor"], **close)
    if "residual_variance" in case:
        assert model.residual_variance == pytest.approx(case["residual_variance"], **close)
    if "size" in case:
        assert 1 / model.dispersion == pytest.approx(case["size"], **close)


@pytest.mark.parametrize("trait", [name for name in MODELS if "published_p" in MODELS[name]])
def test_published_matches_glmm_mirkat(trait, distances, metadata):
    result = run_case(
        distances, metadata, trait, MODELS[trait], method="published", permutations=99999
    )
    assert p_values(result) == pytest.approx(MODELS[trait]["published_p"], abs=0.025)


@pytest.mark.parametrize("trait", [name for name in MODELS if "cskat_p" in MODELS[name]])
def test_cskat_matches_r(trait, distances, metadata):
    result = run_case(distances, metadata, trait, MODELS[trait], method="cskat")
    assert p_values(result, "cauchy") == pytest.approx(MODELS[trait]["cskat_p"], abs=1e-3)


@pytest.mark.parametrize("method", ["sign-flip", "permutation"])
@pytest.mark.parametrize("trait", expected("default"))
def test_default_methods_match_the_dense_implementation(trait, method, distances, metadata):
    case = expected("default")[trait]
    result = run_case(distances, metadata, trait, case, method=method, permutations=99999)
    assert p_values(result) == pytest.approx(case[f"{method.replace('-', '_')}_p"], abs=0.01)


def test_cskat_without_clusters_matches_mirkat_davies(distances, metadata):
    result = first_visit(distances, metadata, "subject_gaussian", method="cskat")
    wanted = expected("independent")["subject_gaussian"]["davies_p"]
    assert dict(result.p_values) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("name", expected("independent"))
def test_published_without_clusters_matches_mirkat(name, distances, metadata):
    outcome = {"trait": "followup", "event": "event"} if name == "survival" else {"trait": name}
    result = first_visit(distances, metadata, **outcome, method="published", permutations=99999)
    wanted = expected("independent")[name]["permutation_p"]
    assert p_values(result) == pytest.approx(wanted, abs=0.025)


def test_cox_model_matches_coxph(distances, metadata):
    result = first_visit(
        distances, metadata, "followup", compare, event="event", method="published"
    )
    wanted = expected("independent")["survival"]
    residuals = in_id_order(result, result.contrast.fits[0].score)
    assert residuals == pytest.approx(wanted["martingale_residuals"], abs=1e-5)
    coefficients = list(summarize(result).null_models[0].coefficients.values())
    assert coefficients == pytest.approx(wanted["coefficients"], abs=1e-5)


@pytest.mark.parametrize(
    "case", expected("pldist"), ids=lambda case: "-".join(map(str, list(case.values())[:-1]))
)
def test_change_distances_match_pldist(case, table, tree, metadata):
    rows = metadata[metadata["subject"] <= "S08"]
    design = {"design": "longitudinal", "time": "visit"}
    if case["design"] == "paired":
        design = {"design": "paired", "time": "visit", "state_1": 1, "state_2": 3}
    elif case["design"] == "unbalanced":
        rows, design["time"] = rows[rows["unbalanced"] == "yes"], "day"
    options = {key: case[key] for key in ("metric", "scale", "gamma", "normalize") if key in case}
    found = stats.change_distance(
        table.loc[rows.index], rows, individual="subject", tree=tree, **design, **options
    )
    assert found.ids == tuple(f"S0{number}" for number in range(1, 9))
    tolerance = 1e-5 if case["metric"] == "gower" else 1e-8
    np.testing.assert_allclose(found.condensed_form(), case["values"], rtol=tolerance)


# vegan 2.7.5: adonis2(D ~ <terms>, by = "margin")$R2 of the last term; group = count %% 3.
@pytest.mark.parametrize(
    ("model", "braycurtis", "jaccard"),
    [
        ({"trait": "gaussian", "covariates": COVARIATES}, 0.013038245156, 0.0139612551945),
        (
            {"trait": "binary", "covariates": COVARIATES, "time": "visit"},
            0.015883035769,
            0.00891109055599,
        ),
        ({"trait": "group", "covariates": "x1"}, 0.0178919615448, 0.0145708791477),
    ],
)
def test_r_squared_matches_adonis2(model, braycurtis, jaccard, run, metadata):
    result = run(metadata.assign(group=np.array(list("abc"))[metadata["count"] % 3]), **model)
    assert result.r_squared["braycurtis"] == pytest.approx(braycurtis, rel=1e-8)
    assert result.r_squared["jaccard"] == pytest.approx(jaccard, rel=1e-8)
