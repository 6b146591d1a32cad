"""The Cox model with Efron's handling of ties, and its martingale residuals."""

import numpy as np

from ..arrays import Floats
from .fit import Fit
from .optimize import RIDGE, minimum


def fit_cox(time: Floats, event: Floats, basis: Floats) -> Fit:
    """`basis` is an orthonormal basis of X whose first column is the intercept."""
    x = basis[:, 1:] * np.sqrt(len(time))
    _, moment = np.unique(time, return_inverse=True)
    deaths = np.bincount(moment, event).astype(int)
    # One term for each event; the k-th of d tied events sees k/d of their risk already gone.
    term_moment = np.repeat(np.arange(len(deaths)), deaths)
    gone = (np.arange(len(term_moment)) - (np.cumsum(deaths) - deaths)[term_moment]) / deaths[
        term_moment
    ]

    def likelihood(coefficients: Floats) -> tuple[float, Floats]:
        """The partial log-likelihood, and each row's expected number of events."""
        predictor = x @ coefficients
        predictor = np.maximum(predictor - predictor.max(), -600)
        risk = np.exp(predictor)
        at_risk = np.cumsum(np.bincount(moment, risk)[::-1])[::-1]
        sums = at_risk[term_moment] - gone * np.bincount(moment, risk * event)[term_moment]
        hazard = np.cumsum(np.bincount(term_moment, 1 / sums, len(deaths)))
        relief = np.bincount(term_moment, gone / sums, len(deaths))
        expected = risk * (hazard[moment] - event * relief[moment])
        return predictor @ event - np.log(sums).sum(), expected

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        value, expected = likelihood(coefficients)
        penalty = RIDGE * coefficients
        return float(penalty @ coefficients / 2 - value), penalty - x.T @ (event - expected)

    coefficients = minimum(objective, np.zeros(x.shape[1]), [(-np.inf, np.inf)] * x.shape[1])
    log_likelihood, expected = likelihood(coefficients)
    return Fit(
        fixed=x @ coefficients,
        predictor=x @ coefficients,
        factor=np.empty((0, 0)),
        score=event - expected,
        weights=expected,
        plain_weights=expected,
        log_likelihood=log_likelihood,
        separated=x.shape[1] > 0 and np.abs(event - expected).max() < 1e-3,
    )
