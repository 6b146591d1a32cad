"""The fixed effects: an intercept, time and the covariates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, crossed, independent_columns, indicators, row_codes, standardize
from ..clusters import is_function_of
from ..data.columns import Column
from .time_basis import as_periods, build_spline_basis, get_default_spline_size, has_visits


@dataclass(frozen=True)
class Term:
    """One metadata column as columns of the model."""

    source: str
    names: list[str]
    matrix: Floats
    reading: str  # for the report
    centre: float = 0.0  # a number's column is (value - centre) / spread
    spread: float = 1.0
    part_of: str = ""  # as for a column
    is_nuisance: bool = False  # its coefficients mean nothing one by one


@dataclass(frozen=True)
class FixedEffects:
    terms: tuple[Term, ...]
    matrix: Floats  # without the redundant columns; the intercept is first
    basis: Floats  # orthonormal, spanning the same space
    names: list[str]
    redundant: list[str]

    @classmethod
    def build(cls, terms: Iterable[Term], samples: int) -> "FixedEffects":
        terms = tuple(terms)
        names = [name for term in terms for name in term.names]
        names.insert(0, "(intercept)" if "intercept" in names else "intercept")
        matrix = np.column_stack([np.ones(samples), *(term.matrix for term in terms)])
        basis, kept = independent_columns(matrix)
        unnamed = {name for term in terms if term.is_nuisance for name in term.names}
        dropped = (name for position, name in enumerate(names) if position not in kept)
        redundant = [name for name in dropped if name not in unnamed]
        return cls(terms, matrix[:, kept], basis, [names[position] for position in kept], redundant)

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    @property
    def sources(self) -> tuple[str, ...]:
        """What is adjusted for, as pages name it."""
        return tuple(dict.fromkeys(term.part_of or term.source for term in self.terms))

    @property
    def log_volume(self) -> float:
        """Half of log |X'X|, with covariates in their own units."""
        spreads = [term.spread for term in self.terms if term.source in self.names[1:]]
        return np.linalg.slogdet(self.basis.T @ self.matrix)[1] + np.log(spreads).sum()

    def in_user_units(self, fitted: Floats) -> dict[str, float]:
        """The coefficients that give these fitted values, per unit of each covariate."""
        result = dict(zip(self.names, np.linalg.lstsq(self.matrix, fitted, rcond=None)[0]))
        for term in self.terms:
            if term.names == [term.source] and term.source in self.names[1:]:
                result[term.source] /= term.spread
                result[self.names[0]] -= result[term.source] * term.centre
        return result


def covariate_term(column: Column) -> Term:
    if column.labels is not None:
        return build_factor_term(column)
    values = column.values
    spread = float(values.std(ddof=1)) or 1.0
    matrix = standardize(values)[:, None]
    centre = float(values.mean())
    return Term(column.name, [column.name], matrix, "numbers", centre, spread, column.part_of)


def time_term(time: Column) -> Term:
    """Return the default basis for `time`: a factor of its visits, or else a spline."""
    if has_visits(time):
        return build_factor_term(as_periods(time))
    matrix = build_spline_basis(time.values, get_default_spline_size(len(time.values)))
    names = [f"{time.name} (spline {index + 1})" for index in range(matrix.shape[1])]
    reading = f"a natural cubic spline with {len(names)} terms"
    return Term(time.name, names, matrix, reading, is_nuisance=True)


def stratum_term(stratum: Column, time: Column | None, tested: Floats) -> Term:
    """Return the fixed effects of the clusters whose individuals are compared.

    With `time`, each cluster has its own time course: a factor if time has visits or if the
    cluster's mean of `tested` changes over time, and otherwise a line.
    """
    matrix = indicators(stratum.as_labels().values, len(stratum.distinct))
    if time is not None:
        cells = row_codes(np.column_stack([stratum.values, time.values]))
        means = pd.DataFrame(tested).groupby(cells).transform("mean").round(9).to_numpy()
        if has_visits(time):
            course = crossed(matrix, time_term(time).matrix)
        elif is_function_of(means, row_codes(stratum.values)):
            course = crossed(matrix, covariate_term(time).matrix)
        else:
            course = indicators(cells, cells.max() + 1)
        matrix = np.column_stack([matrix, course])
    names = [f"{stratum.name} ({number + 1})" for number in range(matrix.shape[1])]
    return Term(stratum.name, names, matrix, "a factor", is_nuisance=True)


def build_factor_term(column: Column) -> Term:
    assert column.labels is not None
    matrix = indicators(column.values, len(column.labels))
    if len(column.labels) == 1:
        return Term(column.name, [column.name], matrix, "one level")
    names = [f"{column.name} = {label}" for label in column.labels[1:]]
    return Term(column.name, names, matrix[:, 1:], f"a factor with {len(column.labels)} levels")
