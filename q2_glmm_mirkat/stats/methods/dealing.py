"""Dealing a trait that has one value per unit to the units at random.

With r the dealt values and c the whitened carriers, e_i is c_i r_i less its part in U. As K~ U = 0,
sum M(e) is r'Br with B = M(c). The scale takes each e_i as its component along c_i, which is all
of it unless a covariate varies within units. So both are quadratic forms in one number per unit.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats, Ints, places_of, ratio, row_codes
from ..clusters import Among
from ..compute import parallel_map
from ..design.contrasts import Contrast
from ..design.design import Design
from ..distances.kernels import Kernel
from ..models.blocks import Covariance
from .arrangements import (
    FeatureStatistics,
    all_arrangements_within,
    count_arrangements,
    is_symmetric,
    signed_codes,
)
from .draws import batch_random, groups_that_fit, quadratic_forms
from .signflip import SignFlip, Whitened

_NEGLIGIBLE = 1e-9


class Dealing:
    def __init__(self, design: Design, contrast: Contrast, draws: int) -> None:
        units, levels = contrast.units, design.question.effect.levels(design, contrast)
        v0 = Covariance.usual(units)  # not the null model's, which follows the observed trait
        U = v0.whitened_basis(contrast.basis)
        self._c = v0.whiten(levels.carriers)
        self.parts = [Whitened(v0, U, self._c, self._c)]
        self._units, self._r, self._seed = units, levels.values, design.question.seed
        self._among = design.among or Among(units, np.arange(units.count))
        self._cU = units.cross(self._c, U).reshape(units.count, -1)
        self._cc = units.sum(self._c**2).sum(axis=1)

        # A unit whose value the covariates leave in no doubt could not have had another.
        certain = np.abs(self._r).max(axis=1) < _NEGLIGIBLE * np.abs(self._r).max()
        if not levels.of_groups:
            certain &= (self._cU**2).sum(axis=1) > (1 - _NEGLIGIBLE) * self._cc
        self._dealt = np.flatnonzero(~certain)
        keys = [design.strata, *([] if levels.strata is None else [levels.strata])]
        self._strata = row_codes(np.column_stack(keys))[self._dealt]
        codes, negated = signed_codes(self._r[self._dealt])
        # Sorted, so that in shared draws a unit with a low key always gets a low value.
        self._deck = self._dealt[np.lexsort((codes, self._strata))]
        strata = places_of(self._strata)
        ways = math.prod(count_arrangements(codes[own]) for own in strata)
        symmetric = all(is_symmetric(codes[own], negated[own]) for own in strata)
        self.floor = min((2 if symmetric else 1) / ways, 1)
        self.exact = design.among is None and ways <= draws
        self.count = ways - 1 if self.exact else draws
        self._all = all_arrangements_within(codes, self._strata)[1:] if self.exact else None

    def statistics(self, kernels: Sequence[Kernel]) -> Floats:
        flips, values = SignFlip(self._units, self.parts), []
        for some in (kernels[group] for group in groups_that_fit(len(kernels), self._units.count)):
            work = 8 * len(some) * len(some[0]) ** 2
            B = [form.M for form in parallel_map(flips.form, some, work, "Kernels")]
            sums = self._forms(B, lambda batch: list(self._draw(batch)))
            for matrix in B:
                matrix **= 2
            squares = self._forms(B, lambda batch: [self._squares(self._draw(batch))])
            values.append(ratio(sums, np.sqrt(squares.clip(min=0))))
            del B  # before the next group is built
        return np.concatenate(values)

    def feature_statistics(self, adjusted: list[Floats]) -> FeatureStatistics:
        by_unit = np.ascontiguousarray(self._units.cross(self._c, adjusted[0]).transpose(2, 1, 0))
        squares = (by_unit**2).sum(axis=1)

        def statistics(batch: slice | None, still: Ints) -> Floats:
            r, terms = self._draw(batch), by_unit[still].reshape(-1, self._units.count)
            sums = ((terms @ r) ** 2).sum(axis=0).reshape(len(still), by_unit.shape[1], -1)
            return ratio(sums.sum(axis=1), squares[still] @ self._squares(r))

        return statistics

    def _forms(self, B: list[Floats], vectors: Callable[[slice | None], list[Floats]]) -> Floats:
        own = np.hstack(vectors(None))
        observed = np.array([np.vdot(own, matrix @ own) for matrix in B])
        return np.column_stack([observed, quadratic_forms(B, vectors, self.count)])

    def _draw(self, batch: slice | None) -> Floats:
        """Columns x units x draws of r."""
        if batch is None:
            return self._r.T[:, :, None]
        sources = np.tile(np.arange(self._units.count), (batch.stop - batch.start, 1))
        if self._all is not None:
            sources[:, self._dealt] = self._dealt[self._all[batch]]
        else:
            keys = batch_random(self._seed, batch).random((len(sources), self._among.whole.count))
            own = keys[:, self._among.positions[self._dealt]] + self._strata
            order = self._dealt[own.argsort(axis=1)]
            np.put_along_axis(sources, order, self._deck, axis=1)
        return self._r.T[:, sources.T]

    def _squares(self, r: Floats) -> Floats:
        """Units x draws: the squared component of e_i along c_i, summed over the columns."""
        along = r - ratio(self._cU, self._cc[:, None]) @ (self._cU.T @ r)
        squares = (along**2).sum(axis=0)
        # A draw that repeats a covariate leaves only rounding error, which must not be a scale.
        squares[:, squares.sum(axis=0) < _NEGLIGIBLE * (self._r**2).sum()] = 0
        return squares
