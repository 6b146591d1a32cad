"""Which features carry an association: each one's own test, corrected together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, Ints, ratio, residuals, spans
from ..comparison import Comparison
from ..compute import parallel_map, stop_if_interrupted
from ..design.contrasts import Contrast
from ..measurements import UNNAMED, Measurements
from ..methods.arrangements import TraitDraws
from ..methods.draws import batches
from ..methods.pvalues import TIE, benjamini_hochberg
from ..methods.redraw import WORTH_REDRAWING, Redraw
from ..methods.signflip import SignFlip, Whitened, active_units
from ..methods.signs import Signs, bounded

# A rarer feature's CLR values mostly echo the mean logarithm of each sample.
LEAST_PREVALENCE = 0.1
# Once this many draws have beaten a feature, its p-value is known to a tenth of itself.
_ENOUGH_HITS = 100
_MOST_EXTRA_DRAWS = 99_999
_CELLS_AT_ONCE = 2**22


def feature_tests(comparison: Comparison, flips: SignFlip, measured: Measurements) -> pd.DataFrame:
    """Per feature, most convincing first: direction, z, p, q and prevalence.

    `comparison` is the place of its direction among the contrast's.
    """
    design, contrast = comparison.design, comparison.contrast
    named = np.array(measured.features, object) != UNNAMED
    common = np.flatnonzero(named & (measured.prevalence >= LEAST_PREVALENCE))
    # Enough draws that one feature alone can reach q < 0.05; only the strongest use them all.
    draws = max(design.question.permutations, min(40 * len(common), _MOST_EXTRA_DRAWS))
    tests = _Tests(comparison, flips, measured.values[:, common].tocsc(), measured.means, draws)
    drawn = comparison.method.trait_draws(design, contrast, draws)
    frame = tests.by_flipping() if drawn is None else tests.by_randomizing(drawn)
    p_values = frame["p_value"].to_numpy().clip(min=1 / design.group_assignments)
    frame = frame.assign(
        p_value=p_values,
        q_value=benjamini_hochberg(p_values),
        prevalence=measured.prevalence[common],
    )
    frame.index = pd.Index([measured.features[column] for column in common], name="feature")
    return frame.iloc[np.lexsort((-frame["z"].abs(), p_values))]


@dataclass(frozen=True)
class _Tests:
    comparison: Comparison
    flips: SignFlip
    values: sparse.csc_matrix
    means: Floats  # to take from each row
    draws: int

    def by_flipping(self) -> pd.DataFrame:
        """The larger of the p-values from sign flips and from redrawing the trait."""
        contrast, seed = self.comparison.contrast, self.comparison.design.question.seed
        frame = pd.concat(self._in_narrow_blocks(partial(self._flip, self._signs())))
        p_values, observed = frame["p_value"].to_numpy(copy=True), frame.pop("observed").to_numpy()
        passed = np.flatnonzero(p_values <= WORTH_REDRAWING)
        redraw = partial(self._redraw, Redraw.of(contrast, self.flips, seed), observed)
        # Each block makes the draws again, so these blocks are as wide as memory allows.
        redrawn = self._in_blocks(redraw, passed, len(self.flips.parts), len(passed))
        p_values[passed] = np.maximum(p_values[passed], np.concatenate(redrawn))
        return frame.assign(p_value=p_values)

    def by_randomizing(self, drawn: TraitDraws) -> pd.DataFrame:
        signs = self._signs()
        share = self.comparison.method.bound(self.comparison.design)

        def test(features: Ints) -> pd.DataFrame:
            statistics = drawn.feature_statistics(self._adjusted(features, drawn.parts))
            observed = (
                statistics(None, np.arange(len(features)))[:, 0] if len(features) else features
            )
            p_values = _p_values(observed, statistics, drawn.count, stop_early=not drawn.exact)
            if share:
                frame = self._flip(signs, features).drop(columns="observed")
                p_values = bounded(
                    p_values, frame["p_value"].to_numpy(), 1 / (signs.draws + 1), share
                )
            else:
                frame = _leading(self.comparison.contrast, *self._sums(features))
            return frame.assign(p_value=p_values.clip(min=drawn.floor))

        return pd.concat(self._in_narrow_blocks(test))

    def _signs(self) -> Signs:
        squares = np.hstack([part.e_star**2 for part in self.flips.parts]).sum(axis=1)
        active = active_units(self.flips.units.sum(squares))
        return Signs(active, self.draws, self.comparison.design.question.seed)

    def _flip(self, signs: Signs, features: Ints) -> pd.DataFrame:
        sums, by_unit = self._sums(features)
        terms = np.ascontiguousarray(by_unit.transpose(2, 1, 0))

        def statistics(batch: slice, still: Ints) -> Floats:
            drawn = terms[still].reshape(-1, terms.shape[2]) @ signs(batch)
            return (drawn**2).reshape(len(still), terms.shape[1], -1).sum(axis=1)

        observed = (sums**2).sum(axis=0)
        p_values = _p_values(observed, statistics, signs.draws, stop_early=not signs.exact)
        frame = _leading(self.comparison.contrast, sums, by_unit)
        return frame.assign(p_value=p_values, observed=observed)

    def _redraw(self, redraw: Redraw, observed: Floats, features: Ints) -> Floats:
        adjusted = self._adjusted(features, self.flips.parts)
        statistics = redraw.feature_statistics(adjusted, self.flips.columns)
        return _p_values(observed[features], statistics, self.draws)

    def _sums(self, features: Ints) -> tuple[Floats, Floats]:
        """e'c as columns x features, and each unit's e*_i'c_i."""
        parts = list(zip(self.flips.parts, self._adjusted(features, self.flips.parts)))
        sums = np.concatenate([part.e.T @ c for part, c in parts])
        return sums, np.hstack([self.flips.units.cross(part.e_star, c) for part, c in parts])

    def _adjusted(self, features: Ints, parts: list[Whitened]) -> list[Floats]:
        """c, for each part."""
        rows = self.comparison.contrast.rows(self.values[:, features].toarray() - self.means)
        adjusted = []
        for part in parts:
            whitened = part.v0.whiten(rows)
            rest = residuals(whitened, part.U)
            rest[:, np.abs(rest).max(axis=0) <= 1e-9 * np.abs(whitened).max(axis=0)] = 0
            adjusted.append(rest)
        return adjusted

    def _in_narrow_blocks(self, test: Callable[[Ints], pd.DataFrame]) -> list[pd.DataFrame]:
        contrast = self.comparison.contrast
        columns = max(contrast.u.shape[1], len(contrast.directions))
        return self._in_blocks(test, np.arange(self.values.shape[1]), columns, 256)

    def _in_blocks(self, test: Callable, features: Ints, columns: int, widest: int) -> list:
        rows = self.values.shape[0]
        width = min(widest, _CELLS_AT_ONCE // (rows * columns))
        blocks = [features[span] for span in spans(len(features), width)] or [features]
        return parallel_map(test, blocks, 500 * len(features) * rows, "Features")


def _p_values(
    observed: Floats,
    statistics: Callable[[slice, Ints], Floats],
    draws: int,
    stop_early: bool = True,
) -> Floats:
    """`statistics(batch, features)` is features x draws. Clearly null features stop drawing."""
    hits, used = np.ones(len(observed)), np.ones(len(observed))
    for batch in batches(draws):
        stop_if_interrupted()
        still = np.flatnonzero(hits <= (_ENOUGH_HITS if stop_early else np.inf))
        if len(still) == 0:
            break
        drawn = statistics(batch, still)
        hits[still] += (drawn >= observed[still, None] * (1 - TIE)).sum(axis=1)
        used[still] += drawn.shape[1]
    return hits / used


def _leading(contrast: Contrast, sums: Floats, by_cluster: Floats) -> pd.DataFrame:
    """For each feature, the comparison with the largest z, in words, and that z."""
    if contrast.comparisons is not None:
        sums, by_cluster = contrast.comparisons @ sums, contrast.comparisons @ by_cluster
    z = ratio(sums, np.linalg.norm(by_cluster, axis=0))
    leading = np.abs(z).argmax(axis=0)
    z = z[leading, np.arange(len(leading))]
    words = [contrast.directions[at][int(value > 0)] for at, value in zip(leading, z)]
    return pd.DataFrame({"direction": words, "z": z, "comparison": leading})
