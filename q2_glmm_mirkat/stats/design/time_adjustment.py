"""Selecting the fixed effects for time from the trait's own structure in time.

Time confounds only if the trait has structure that different units share and that the basis
misses. The selection never uses the microbiome. See docs/methods.md.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, independent_columns, residuals, row_codes
from ..clusters import Clusters, compute_between_unit_z
from ..data.columns import MOST_VISITS, Column
from ..errors import UntestableError, counted, option
from .terms import Term, build_factor_term, time_term
from .time_basis import build_spline_basis, get_default_spline_size

_MIN_UNITS_PER_TERM = 4  # (unit, time) pairs for each column of the basis
_MAX_UNCONDITIONAL_LEVELS = 50  # beyond this many times, a factor slows the test noticeably
_MAX_SPLINE_TERMS = 64
_MAX_SCREENED_TIMES = 100
_MAX_STEP_COUNT, _MIN_STEP_F_RATIO = 3, 16
# One-sided and lenient: a redundant term costs little power, and a missing one costs validity.
_MIN_Z_SCORE = 1.28
# A trait that is constant over repeated samples has structure in time only through the schedule,
# so it is seldom weak; and with few samples per unit, redundant terms cost a trajectory much power.
_MIN_Z_SCORE_IF_CONSTANT = 3.1


def select_time_term(time: Column, tested: Floats, covariates: Floats, units: Clusters) -> Term:
    """Return the smallest basis after which `tested` shows no shared structure in `time`.

    `covariates` includes the intercept.
    """
    if time.labels is not None or len(time.distinct) <= MOST_VISITS:
        return build_factor_term(time.as_labels())
    codes = row_codes(time.values)
    unit_counts = _count_units(codes, units.codes)
    max_term_count = int(unit_counts.sum()) // _MIN_UNITS_PER_TERM
    if len(unit_counts) <= min(max_term_count, _MAX_UNCONDITIONAL_LEVELS):
        return build_factor_term(time.as_labels())

    is_constant = unit_counts.sum() > 1.5 * units.count and not units.varies(tested).any()
    threshold = _MIN_Z_SCORE_IF_CONSTANT if is_constant else _MIN_Z_SCORE

    def improves_fit(matrix: Floats, extension: Floats) -> bool:
        model = np.column_stack([covariates, matrix])
        return max(_score_extension(tested, model, extension, units), default=0) > threshold

    term, term_count = time_term(time), 2 * get_default_spline_size(len(codes))
    steps = _find_steps(time, tested, np.column_stack([covariates, term.matrix]), units)
    matrix, description = np.column_stack([steps, term.matrix]), term.reading
    base = matrix if time.visit_boundaries else steps
    while term_count <= min(max_term_count, _MAX_SPLINE_TERMS, len(unit_counts) - 1):
        if improves_fit(matrix, spline := build_spline_basis(time.values, term_count)):
            matrix = np.column_stack([base, spline])
            description = f"a natural cubic spline with {spline.shape[1]} terms"
        term_count *= 2
    if steps.size:
        description += f", with {counted(steps.shape[1], 'step')}"
    shared = np.argsort(-unit_counts, kind="stable")[: np.count_nonzero(unit_counts > 1)]
    if len(shared) and improves_fit(matrix, 1.0 * (codes[:, None] == shared[:_MAX_SCREENED_TIMES])):
        matrix = np.column_stack([codes[:, None] == shared, matrix])
        description += f", and an indicator for each of {len(shared):,} shared times"
    if matrix.shape == term.matrix.shape:
        return term
    # The spline and the indicators can be nearly collinear.
    vectors, singular_values, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    matrix = vectors[:, singular_values > 1e-6 * singular_values[0]]
    names = [f"{time.name} (basis {index + 1})" for index in range(matrix.shape[1])]
    return Term(time.name, names, matrix, description, is_nuisance=True)


def check_not_determined_by_time(trait: Column, time: Column, units: Clusters) -> None:
    """Raise UntestableError if `trait` is a step function of `time` that all units follow.

    No spline fits a step, so the residuals near it would be tested as if they were the trait's.
    """
    order = np.argsort(time.values, kind="stable")
    changes = np.diff(trait.values[order]) != 0
    if (np.diff(time.values[order])[changes] == 0).any():
        return
    runs = np.append(0, changes.cumsum())
    unit_counts = _count_units(runs, units.codes[order])
    if unit_counts.min() >= _MIN_UNITS_PER_TERM:
        raise UntestableError(
            f"{trait.name!r} is wholly explained by {time.name!r}: all samples of one time have "
            f"one value of {trait.name!r}, so the two effects cannot be separated. If "
            f"{time.name!r} holds the actual dates of visits that all groups share, give the "
            f"visit as {option('time')}."
        )


def _count_units(codes: Ints, unit_codes: Ints) -> Ints:
    """Return the number of distinct units that have each code."""
    unit_count = unit_codes.max() + 1
    return np.bincount(np.unique(codes * unit_count + unit_codes) // unit_count)


def _find_steps(time: Column, tested: Floats, model: Floats, units: Clusters) -> Floats:
    """Return an indicator for each time at which `tested` jumps, which no spline can follow."""
    order, steps = np.argsort(time.values), np.empty((len(tested), 0))
    cuts = np.flatnonzero(np.diff(time.values[order]))
    centre = units.centre if units.varies(tested).any() else np.asarray
    for _ in range(_MAX_STEP_COUNT):
        adjusted = np.column_stack([model, steps])
        residual = residuals(centre(tested), independent_columns(centre(adjusted))[0])
        fitted = (independent_columns(adjusted)[0][order].cumsum(axis=0) ** 2).sum(axis=1)
        gains = (residual[order].cumsum(axis=0) ** 2).sum(axis=1)[cuts]
        gains = gains / (cuts + 1 - fitted[cuts]).clip(min=1)
        if gains.max() <= _MIN_STEP_F_RATIO * (residual**2).sum() / len(residual) + 1e-12:
            break
        steps = np.column_stack([steps, time.values > time.values[order[cuts[gains.argmax()]]]])
    return steps


def _score_extension(
    tested: Floats, model: Floats, extension: Floats, units: Clusters
) -> Iterator[float]:
    """Yield z scores for `extension` explaining `tested` beyond `model`: raw, then within units."""
    variants = [(tested, model, extension)]
    if units.varies(tested).any():  # differences between units could mask the structure
        variants.append((units.centre(tested), units.centre(model), units.centre(extension)))
    for response, adjusted, added in variants:
        basis = independent_columns(adjusted)[0]
        residual = residuals(response, basis)
        if np.abs(residual).max() > 1e-7:
            yield compute_between_unit_z(residual, independent_columns(added, basis)[0], units)
