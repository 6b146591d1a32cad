"""The sign-flip test, which needs only that clusters are independent.

The symbols are those of docs/methods.md, and i and j are the units that are flipped:

    e    the whitened score                   U   an orthonormal basis of the whitened X
    e*   e, inflated for leverage             W   the whitened kernel, zero within each unit
    K~   W - U A' - A U' between units, with A such that K~ U = 0
    M(e) the matrix of e_i' K~_ij e_j, whose sum is the statistic

A draw is s' M(e*) s, for random signs s.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Flags, Floats, independent_columns, spans
from ..clusters import Among, Clusters
from ..compute import parallel_map, thread_count
from ..design.contrasts import Contrast, Score
from ..design.design import Design
from ..distances.kernels import Kernel
from ..models.blocks import Covariance, LowRankBlocks, most_columns
from ..notes import Note, note
from .correction import solve_correction
from .draws import draws_memory, groups_that_fit, quadratic_forms
from .method import Method, Outcome, nothing_left, pooled
from .pvalues import Pool
from .redraw import WORTH_REDRAWING, redrawn_pool
from .signs import Signs

# When X explains a kernel wholly, what is left of it is rounding error, at about 1e-13 of its size.
_ROUNDING = 1e-7
# A unit whose row of M is this small, in squares, cannot change a draw, so adds no pattern.
_INACTIVE = 1e-10
_FITTED_EXACTLY = 1e-8  # a leverage this near 1 leaves no residual to inflate

_corrections: WeakKeyDictionary[Kernel, tuple[tuple[Floats, ...], Floats]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Whitened:
    """One score in coordinates where its reference covariance V0 is the identity."""

    v0: Covariance
    U: Floats
    e: Floats
    e_star: Floats

    @classmethod
    def of(cls, score: Score, units: Clusters) -> "Whitened":
        v0 = score.reference
        U = v0.whitened_basis(score.basis)
        e = v0.whiten_score(score.u)
        fitted = U
        if score.leverage_columns:
            fitted = np.hstack([U, independent_columns(e[:, score.leverage_columns], U)[0]])
        return cls(v0, U, e, LowRankBlocks(fitted, units).apply(inflation, e))

    def correction(self, kernel: Kernel, units: Clusters) -> Floats:
        """A. With V0 = I it is the same for any trait, so each kernel's latest is kept."""
        key = (self.U, units.bounds)
        known, A = _corrections.get(kernel, ((), self.U))
        if not (self.v0.is_identity and known and all(map(np.array_equal, known, key))):
            WU = self.v0.whiten(kernel.times(self.v0.as_score(self.U), without=units))
            A = solve_correction(self.U, np.ascontiguousarray(WU), units.bounds)
            if self.v0.is_identity:
                _corrections[kernel] = key, A
        return A


@dataclass(frozen=True)
class Form:
    """One kernel's statistic, as sums over pairs of units."""

    M: Floats  # M(e*)
    contributions: Floats  # the row sums of M(e), which add up to the observed statistic

    @property
    def row_squares(self) -> Floats:
        return np.einsum("ij,ij->i", self.M, self.M)

    @property
    def active(self) -> Flags:
        return active_units(self.row_squares)


def active_units(squares: Floats) -> Flags:
    return squares > _INACTIVE * squares.max()


class SignFlip:
    """A contrast, whitened once for any number of kernels. Several scores add their statistics."""

    def __init__(self, units: Clusters, parts: list[Whitened]) -> None:
        self.units, self.parts = units, parts
        # W v is T' K (T v), so the kernel itself is never whitened.
        self._T_e = np.column_stack([part.v0.as_score(part.e) for part in self.parts])
        self._T_e_star = np.column_stack([part.v0.as_score(part.e_star) for part in self.parts])
        self._kept: dict[Kernel, Form] = {}

    @classmethod
    def of(cls, contrast: Contrast) -> "SignFlip":
        return cls(
            contrast.units, [Whitened.of(score, contrast.units) for score in contrast.scores]
        )

    @property
    def columns(self) -> list[slice]:
        """Where each part's columns lie among those of all parts."""
        width = self.parts[0].e.shape[1]
        return spans(width * len(self.parts), width)

    def form(self, kernel: Kernel) -> Form:
        if kernel in self._kept:
            return self._kept[kernel]
        units = self.units
        M = kernel.block_sums(self._T_e_star, units)
        np.fill_diagonal(M, 0)
        uncorrected = np.linalg.norm(M)
        contributions = np.zeros(units.count)
        products = np.hsplit(kernel.times(self._T_e, without=units), len(self.parts))
        for part, product in zip(self.parts, products):
            We, A = part.v0.whiten(product), part.correction(kernel, units)

            # e_i' (U A' + A U')_ij e_j is Ue_i . Ae_j + Ae_i . Ue_j, summed here over j != i.
            Ue, Ae = self._by_unit(part.U, part.e), self._by_unit(A, part.e)
            correction = Ue * (Ae.sum(axis=0) - Ae) + Ae * (Ue.sum(axis=0) - Ue)
            contributions += units.sum(part.e * We).sum(axis=1) - correction.sum(axis=1)
            _subtract_both_ways(
                M, self._by_unit(part.U, part.e_star), self._by_unit(A, part.e_star)
            )
        np.fill_diagonal(M, 0)
        if not np.linalg.norm(M) > _ROUNDING * uncorrected:
            return Form(np.zeros_like(M), np.zeros_like(contributions))
        return Form(M, contributions)

    def corrected(self, part: Whitened, kernel: Kernel) -> Floats:
        """The whole of K~, which `form` does without."""
        return correct(part.v0.whiten(part.v0.whiten(kernel.matrix()).T), part.U, self.units)

    def resample(
        self, kernels: Sequence[Kernel], draws: int, seed: int, among: Among | None = None
    ) -> Pool:
        """If all the forms fit in memory together, they are kept for the follow-up."""
        groups = groups_that_fit(len(kernels), self.units.count)
        # With several groups there are thousands of units, far too many to enumerate.
        signs = Signs(np.ones(self.units.count, dtype=bool), draws, seed, among)
        values, floors = [], []
        for some in (kernels[group] for group in groups):
            forms = parallel_map(self.form, some, 8 * len(some) * len(some[0]) ** 2, "Kernels")
            if len(groups) == 1:
                self._kept.update(zip(some, forms))
                signs = Signs(np.any([form.active for form in forms], axis=0), draws, seed, among)
            values.append(_statistics(forms, signs))
            floors += [2.0 ** (1 - int(form.active.sum())) for form in forms]  # s and -s tie
            del forms  # before the next group is built
        return Pool(np.concatenate(values), signs.exact, np.array(floors))

    def forget_forms(self) -> None:
        self._kept.clear()

    def _by_unit(self, left: Floats, right: Floats) -> Floats:
        """Each unit's left_i' right_i, as one row."""
        return self.units.cross(left, right).reshape(self.units.count, -1)


def correct(W: Floats, U: Floats, units: Clusters) -> Floats:
    """From a whitened kernel to K~, in place."""
    units.zero_blocks(W)
    uncorrected = np.linalg.norm(W)
    _subtract_both_ways(W, U, solve_correction(U, W @ U, units.bounds))
    units.zero_blocks(W)
    return W if np.linalg.norm(W) > _ROUNDING * uncorrected else np.zeros_like(W)


def _subtract_both_ways(matrix: Floats, left: Floats, right: Floats) -> None:
    """left right' + right left', a few rows at a time, since new memory is slow to come by."""
    first, second = np.hstack([left, right]), np.hstack([right, left]).T
    for rows in spans(len(matrix), max(2**14 // len(matrix), min(left.shape[1], 256))):
        matrix[rows] -= first[rows] @ second


def _statistics(forms: list[Form], signs: Signs) -> Floats:
    drawn = quadratic_forms([form.M for form in forms], lambda batch: [signs(batch)], signs.draws)
    return np.column_stack([[form.contributions.sum() for form in forms], drawn])


def inflation(h: Floats) -> Floats:
    """(1 - h)^(-1/2), which undoes the shrinking of a residual by its leverage h."""
    return np.where(h < 1 - _FITTED_EXACTLY, (1 - h).clip(min=_FITTED_EXACTLY) ** -0.5, 0.0)


class SignFlipMethod(Method):
    name, serves_any_effect, shares_draws = "sign-flip", True, True
    short_name, guarded_name = "sign-flipping", "sign-flipping, guarded by redrawing the trait"
    wording: ClassVar = {"independent": "The test assumes that different {noun}s are independent."}

    def run(self, design: Design, contrast: Contrast, kernels: Sequence[Kernel]) -> Outcome:
        flips, question = SignFlip.of(contrast), design.question
        pool = flips.resample(kernels, question.permutations, question.seed, design.among)
        outcome = pooled(pool, 1 / design.group_assignments, nothing_left(design))
        return replace(outcome, flips=flips)

    def guard_against_skew(
        self, outcome: Outcome, design: Design, contrast: Contrast, kernels: Sequence[Kernel]
    ) -> Outcome:
        if outcome.p_value > WORTH_REDRAWING or outcome.flips is None:
            return outcome
        draws, seed = design.question.permutations, design.question.seed
        each, adaptive = redrawn_pool(contrast, outcome.flips, kernels, draws, seed).p_values()
        larger = np.maximum(outcome.p_values, each), max(outcome.p_value, adaptive)
        return replace(outcome, p_values=larger[0], p_value=larger[1], draws=draws, exact=False)

    def memory(self, design: Design, kernels: int) -> float:
        rows, units, at_once = len(design.ids), design.units.count, min(thread_count(), kernels)
        terms, columns = design.question.effect.size(design)
        # Whitening holds three square matrices for each unit, and each correction three in all.
        blocks = 3 * units * min(terms, most_columns(design.units)) ** 2 + 3 * at_once * terms**2
        products = at_once * (units**2 + 6 * units * terms * columns + 8 * rows * terms)
        return draws_memory(kernels, units, 1) + blocks + products + kernels * rows * terms

    def cautions(self, design: Design) -> Iterator[Note]:
        if not design.assumes_independent_samples:  # for which there is a louder caution
            yield note("independent", noun=design.unit_noun)

    def description(self, design: Design, draws: int, exact: bool) -> str:
        unit = design.unit_noun
        amount = f"all {draws + 1:,} possible" if exact else f"{draws:,} random"
        return (
            f"{amount} sign flips, each of which keeps or reverses a whole {unit}'s residuals, so "
            f"that only different {unit}s are taken to be independent"
        )


METHOD = SignFlipMethod()
