"""A fitted null model."""

from dataclasses import dataclass

from ..arrays import Floats


@dataclass(frozen=True)
class Fit:
    fixed: Floats  # X b
    predictor: Floats  # X b + Z v
    factor: Floats  # L, relative to the residual SD if Gaussian
    score: Floats  # V^-1 (z - X b), which at the fitted v is w (z - predictor)
    weights: Floats  # w at the predictor
    plain_weights: Floats  # w from the regression without random effects
    log_likelihood: float  # restricted, if Gaussian; partial, if Cox
    separated: bool = False  # the covariates alone predict every outcome
    residual_variance: float | None = None
    dispersion: float | None = None  # a, in variance = mu + a mu^2
