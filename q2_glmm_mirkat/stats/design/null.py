"""Fitting a design's null model, and stating it in the user's units."""

from dataclasses import dataclass

import numpy as np

from ..errors import UntestableError
from ..models.fit import Fit
from .design import Design


@dataclass(frozen=True)
class NullModel:
    """The model of the trait without the microbiome. Time is in the metadata's units."""

    response: str
    coefficients: dict[str, float]
    random_covariance: list[list[float]]
    residual_variance: float | None
    dispersion: float | None
    log_likelihood: float
    at_ceiling: bool


def fit_null(design: Design) -> list[Fit]:
    """One fit, or one for each of three or more groups."""
    if len(design.ids) - design.fixed.rank < 2:
        raise UntestableError(
            f"The model has {design.fixed.rank} terms for {len(design.ids)} "
            f"{design.variables.row_noun}s. Use fewer covariates."
        )
    fits = design.family.fit(design)
    if all(fit.separated for fit in fits):
        raise design.explained_error()
    return fits


def describe_null(design: Design, fits: list[Fit]) -> list[NullModel]:
    family, time, models = design.family, design.variables.time, []
    ceiling = design.question.method.model.ceiling
    for response, fit in zip(family.response_names(design.trait), fits):
        factor = fit.factor * np.sqrt(fit.residual_variance or 1)
        if len(factor) == 2 and time is not None:
            spread = time.spaced.std(ddof=1)
            factor = np.array([[1, -time.spaced.mean() / spread], [0, 1 / spread]]) @ factor
        coefficients = design.fixed.in_user_units(fit.fixed)
        if not family.has_intercept:
            del coefficients[design.fixed.names[0]]
        models.append(
            NullModel(
                response=response,
                coefficients={name: float(value) for name, value in coefficients.items()},
                random_covariance=(factor @ factor.T).tolist(),
                residual_variance=fit.residual_variance,
                dispersion=fit.dispersion,
                log_likelihood=float(family.log_likelihood(design, fit)),
                at_ceiling=bool((np.abs(fit.factor) == ceiling).any()),
            )
        )
    return models
