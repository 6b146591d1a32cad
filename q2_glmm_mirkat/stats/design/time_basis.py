"""Visits, periods and smooth bases for a time column. See docs/methods.md."""

from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander

from ..arrays import Floats, independent_columns, row_codes, standardize
from ..data.columns import MOST_VISITS, Column
from .views import in_ranges, label_ranges

_MAX_DEFAULT_SPLINE_TERMS, _SAMPLES_PER_SPLINE_TERM = 8, 10
_PERIOD_COUNT = 6
_MAX_REPEAT_FRACTION = 0.1  # of a visit's times, that are a subject's second within that visit
_MAX_WIDTH_TO_GAP_RATIO = 0.5
# Component k of a curve has this weight over k, and the line has 1. The squared weights sum to
# 1.13, so the statistic's standard deviation is 6% above that of the line alone.
_CURVATURE_WEIGHT = 0.5


def detect_visits(time: Column, subject: Column | None) -> Column:
    """Return `time`, with `visit_boundaries` if its values are actual days of scheduled visits.

    The range is split at its largest gaps until subjects have about one time in each interval.
    The intervals are visits if each is narrow relative to the gaps on both sides of it.
    """
    if time.labels is not None or subject is None:
        return time
    pairs = np.column_stack([time.values, subject.values])
    times, subjects = np.unique(pairs[~np.isnan(pairs).any(axis=1)], axis=0).T
    pending, intervals = [slice(0, len(times))] * (len(times) > 0), list[slice]()
    while pending and len(pending) + len(intervals) <= MOST_VISITS:
        rows = pending.pop()
        if len(np.unique(subjects[rows])) >= (1 - _MAX_REPEAT_FRACTION) * len(subjects[rows]):
            intervals.append(rows)
        else:
            split = rows.start + 1 + int(np.diff(times[rows]).argmax())
            pending += [slice(split, rows.stop), slice(rows.start, split)]
    if pending or not 1 < len(intervals) < len(time.distinct):
        return time
    first, last = np.array([times[rows][[0, -1]] for rows in intervals]).T
    gaps, widths = first[1:] - last[:-1], last - first
    if (np.maximum(widths[1:], widths[:-1]) > _MAX_WIDTH_TO_GAP_RATIO * gaps).any():
        return time
    return replace(time, visit_boundaries=tuple(last[:-1] + gaps / 2))


def has_visits(time: Column) -> bool:
    """Return whether `time` is tested as a factor."""
    few_values = len(time.distinct) <= MOST_VISITS
    return time.labels is not None or few_values or bool(time.visit_boundaries)


def as_periods(time: Column) -> Column:
    """Return the visits as labels, or else a few time bins with equal sample counts."""
    if time.visit_boundaries:
        return label_ranges(time, row_codes(np.searchsorted(time.visit_boundaries, time.values)))
    return time.as_labels() if has_visits(time) else in_ranges(time, _PERIOD_COUNT)


def get_default_spline_size(sample_count: int) -> int:
    """Return the number of spline terms that time has unless the trait requires more."""
    return min(_MAX_DEFAULT_SPLINE_TERMS, max(1, sample_count // _SAMPLES_PER_SPLINE_TERM))


def build_spline_basis(times: Floats, term_count: int) -> Floats:
    """Return a natural cubic spline with knots at quantiles, without its intercept."""
    # scipy.interpolate takes a fifth of a second to import, and most designs do without it.
    from scipy.interpolate import CubicSpline

    values = standardize(times)
    knots = np.quantile(values, np.linspace(0, 1, term_count + 1))
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-9]
    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(values)[:, 1:]


def build_weighted_curve(times: Floats) -> Floats:
    """Return the standardized line in time, then orthogonal curves of decreasing variance.

    The columns span the default spline. Test statistics sum over columns, so each column's
    variance is its weight: one statistic detects curves, and loses little power for a line.
    """
    count = len(times)
    spline = build_spline_basis(times, get_default_spline_size(count))
    span = independent_columns(spline - spline.mean(axis=0))[0]
    ordered = np.sort(times)
    ranks = (ordered.searchsorted(times, "left") + ordered.searchsorted(times, "right")) / count
    polynomials = legvander(ranks - 1, span.shape[1])[:, 2:]
    projected = np.column_stack([standardize(times), span @ (span.T @ polynomials)])
    basis = independent_columns(projected)[0]
    weights = np.append(1, _CURVATURE_WEIGHT / np.arange(2, basis.shape[1] + 1))
    return basis * np.sqrt(weights * (count - 1))
