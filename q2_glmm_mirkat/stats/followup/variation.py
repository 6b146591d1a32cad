"""How the variation divides among the terms, clusters, individuals and the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.linalg import matrix_rank as rank
from scipy.optimize import nnls

from ..arrays import Floats, Ints, row_codes
from ..clusters import Clusters
from ..distances.kernels import Kernel

REST, SHARED = "the rest", "covariates and overlap"


@dataclass(frozen=True)
class Components:
    """Variances by the method of moments: sums of squares within each grouping, after the model."""

    order: Ints  # that puts each group's rows together
    basis: Floats
    levels: dict[str, Clusters]  # from the coarsest to single rows, which are the rest
    expected: Floats  # each sum of squares, for a variance of 1 at each level

    @classmethod
    def of(cls, basis: Floats, groupings: Mapping[str, Floats]) -> "Components":
        """`basis` is orthonormal; `groupings` are nested, the coarsest first."""
        keys = {**groupings, REST: np.arange(len(basis))}
        order = np.lexsort([*keys.values()][::-1])
        found = {name: Clusters(_runs(row_codes(values)[order])) for name, values in keys.items()}
        finest = {clusters.count: name for name, clusters in found.items()}  # of those that agree
        levels = {name: found[name] for count, name in finest.items() if count > 1}
        basis, columns = basis[order], []
        for level in levels.values():
            shared = level.repeat(level.sum(basis))  # ZZ' times the basis
            columns.append(
                [
                    _after(basis, shared, around, _own_squares(level, around))
                    for around in _arounds(levels)
                ]
            )
        return cls(order, basis, levels, np.array(columns).T)

    def is_estimable(self, name: str) -> bool:
        """Not if the model fits each of that level's groups, or there is nothing finer."""
        if name not in self.levels:
            return False
        others = np.delete(self.expected, [*self.levels].index(name), axis=1)
        return not others.size or rank(others, 1e-6) < rank(self.expected, 1e-6)

    def shares(self, kernel: Kernel) -> pd.Series:
        """Of the total sum of squares. What they leave of 1 is the model's."""
        kernel, arounds = kernel.take(self.order), _arounds(self.levels)
        product = kernel.times(self.basis)
        observed = [_after(self.basis, product, a, kernel.squares(a).sum()) for a in arounds]
        variances = nnls(self.expected, np.array(observed))[0]
        squares = [_own_squares(level, arounds[0]) for level in self.levels.values()]
        return pd.Series(variances * squares / kernel.squares().sum(), [*self.levels])


def divided(terms: pd.Series, random: pd.Series) -> pd.Series:
    """Shares that add up to 1, in which each term keeps its corrected R^2 if that is positive."""
    terms = terms.fillna(0).clip(lower=0)
    terms = terms / max(terms.sum(), 1)
    shared = max(0, 1 - terms.sum() - random.sum())
    random = random * (1 - terms.sum() - shared) / (random.sum() or 1)
    return pd.concat([terms, pd.Series({SHARED: shared}), random])


def _runs(codes: Ints) -> Ints:
    return np.diff(np.flatnonzero(np.diff(codes, prepend=-1, append=-1)))


def _arounds(levels: dict[str, Clusters]) -> list[Clusters]:
    *coarser, rows = levels.values()
    return [Clusters(np.array([rows.samples])), *coarser]


def _own_squares(level: Clusters, around: Clusters) -> float:
    """The sum of squares of a level's indicators, around the means of another grouping."""
    if level.count <= around.count:
        return 0.0
    return level.samples - (level.sizes**2 / around.sizes[around.codes[level.starts]]).sum()


def _after(basis: Floats, product: Floats, around: Clusters, squares: float) -> float:
    """What projecting out the basis leaves of a kernel's `squares`, given its `product` with it."""
    centred = around.centre(basis)
    fitted = 2 * np.vdot(centred, product) - np.vdot(basis.T @ centred, basis.T @ product)
    return float(squares - fitted)
