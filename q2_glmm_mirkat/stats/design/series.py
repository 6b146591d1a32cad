"""Prewhitening a trait along series whose single samples are the units. See docs/methods.md."""

import numpy as np

from ..arrays import Floats, independent_columns, residuals
from ..clusters import Clusters
from ..data.columns import Column
from .terms import Term

_LAG_WEIGHTS = (1, 0.6, 0.36, 0.22)  # how a community's similarity typically decays along a series


def build_lag_term(tested: Floats, model: Floats, stratum: Column, time: Column) -> Term | None:
    """Return covariates after which `tested` has no more autocorrelation than independent noise.

    Neighbouring samples are not exchangeable if both the trait and the microbiome are
    autocorrelated. None is returned if the trait is not.
    """
    order, series = Clusters.arrange(stratum.values, time.values)
    basis = independent_columns(model[order])[0]
    trait = residuals(tested[order], basis)
    neighbours = residuals(_sum_neighbours(trait, series), basis)
    # Least-squares residuals have a negative autocorrelation, which the test already expects.
    residual_df = max(len(basis) - basis.shape[1], 1)
    expected = -float(np.vdot(basis, _sum_neighbours(basis, series))) / residual_df

    def compute_excess(left: Floats, right: Floats) -> float:
        return float(np.vdot(left, _sum_neighbours(right, series) - expected * right))

    if (constant := compute_excess(trait, trait)) <= 1e-12:
        return None
    # The smallest weight at which trait - weight x neighbours has no excess autocorrelation.
    linear, quadratic = compute_excess(trait, neighbours), compute_excess(neighbours, neighbours)
    weight = constant / (linear + np.sqrt(max(linear**2 - constant * quadratic, 0)))
    filtered = independent_columns(trait - weight * neighbours)[0]
    matrix = residuals(neighbours, filtered)[np.argsort(order)]
    names = [f"lag ({index + 1})" for index in range(matrix.shape[1])]
    return Term("the trait's autocorrelation", names, matrix, "lags", is_nuisance=True)


def _sum_neighbours(values: Floats, series: Clusters) -> Floats:
    """Return, for each row, the weighted sum of the nearest rows on both sides in its series."""
    sums = np.zeros(values.shape)
    for lag, weight in enumerate(_LAG_WEIGHTS, 1):
        weights = weight * (series.codes[lag:] == series.codes[:-lag])[:, None]
        sums[lag:] += weights * values[:-lag]
        sums[:-lag] += weights * values[lag:]
    return sums
