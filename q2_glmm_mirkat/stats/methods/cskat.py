"""cSKAT (Zhan et al. 2018): a p-value from the exact null distribution of a Gaussian trait."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from scipy.optimize import brentq

from ..arrays import Floats, residuals
from ..compute import parallel_map
from ..design.contrasts import Contrast, Score
from ..design.design import Design
from ..design.families import GAUSSIAN, Family
from ..distances.kernels import Kernel
from ..errors import InputError, UntestableError
from ..models.options import AS_IN_R
from ..notes import Note, note
from .clipping import clipped, clipping_memory
from .method import Method, Outcome, nothing_left


class Cskat(Method):
    name, combination, citations = "cskat", "Cauchy's rule", ("zhan2018",)
    model, count_family, follows_up, rarefies_once = AS_IN_R, GAUSSIAN, False, True
    combination_sources = ()
    wording: ClassVar = {
        "normal_trait": (
            "cSKAT assumes that the trait is normal and that the mixed model describes it fully."
        )
    }

    def check_family(self, family: Family, trait: str) -> None:
        if family is not GAUSSIAN:
            raise InputError(
                f"Method 'cskat' is for Gaussian traits, and {trait!r} is {family.name}. "
                "Use method 'auto'."
            )

    def run(self, design: Design, contrast: Contrast, kernels: Sequence[Kernel]) -> Outcome:
        statistics, p_values = _each_kernel(design, contrast.scores[0], kernels).T
        if not (informative := np.isfinite(p_values)).any():
            raise nothing_left(design)
        p_values = p_values[informative]
        return Outcome(informative, p_values, cauchy_combination(p_values), statistics[informative])

    def memory(self, design: Design, kernels: int) -> float:
        return clipping_memory(len(design.ids), kernels)

    def cautions(self, design: Design) -> Iterator[Note]:
        yield note("normal_trait")

    def description(self, design: Design, draws: int, exact: bool) -> str:
        return "the exact null distribution of cSKAT"


def _each_kernel(design: Design, score: Score, kernels: Sequence[Kernel]) -> Floats:
    """e'Ke / e'e and its p-value, which is NaN if K cannot tell one trait from another."""
    if design.clustered and design.trait_is_fixed:
        raise UntestableError(
            f"{design.trait.name!r} is constant within each cluster, where cSKAT's residual "
            "variance is zero and its p-values are far too small. Use method 'auto'."
        )
    whiten = score.covariance.whiten
    basis = score.covariance.whitened_basis(score.basis)
    e = score.covariance.whiten_score(score.u)[:, 0]
    if design.clustered and np.var(score.u) < 1e-8 * np.var(design.trait.values):
        raise UntestableError(
            f"The model leaves no residual variance in {design.trait.name!r}, which cSKAT needs. "
            "Use method 'auto'."
        )

    def test(matrix: Floats) -> tuple[float, float]:
        whitened = whiten(whiten(matrix).T)
        statistic = (e @ whitened @ e) / (e @ e)
        shifted = whitened - statistic * np.eye(len(e))
        weights = np.linalg.eigvalsh(residuals(residuals(shifted, basis).T, basis))
        weights = weights[np.abs(weights) > 1e-10 * np.linalg.norm(whitened)]
        return statistic, positive_probability(weights) if len(weights) else np.nan

    work = len(e) ** 3 * len(kernels)
    return np.array(parallel_map(test, clipped(kernels), work, "Eigenvalues"))


def positive_probability(weights: Floats) -> float:
    """Pr(sum of weights x chi-square(1) > 0), to the same relative accuracy far into the tail.

    The moment generating function M is inverted along the vertical line through the saddle point
    of M(s) / s, where the integrand is smooth and barely oscillates.
    """
    if weights.max() <= 0:  # the statistic is at its largest possible value
        return float(np.finfo(float).eps)
    if weights.sum() > 0:
        return 1 - positive_probability(-weights)
    scaled = weights / weights.max()
    saddle = brentq(lambda s: (scaled / (1 - 2 * s * scaled)).sum() - 1 / s, 1e-30, 0.5 - 1e-13)
    width = ((2 * (scaled / (1 - 2 * saddle * scaled)) ** 2).sum() + saddle**-2) ** -0.5
    step = 0.05
    x = np.arange(0, 30, step)
    s = saddle + 1j * width * np.sinh(x)
    heights = (np.exp(-np.log(1 - 2 * np.outer(s, scaled)).sum(axis=1) / 2) / s).real * np.cosh(x)
    area = (heights.sum() - heights[0] / 2) * width * step / np.pi
    return float(np.clip(area, np.finfo(float).tiny, 1))


def cauchy_combination(p_values: Floats) -> float:
    """Liu and Xie's rule, written with cotangents so that tiny p-values keep their digits."""
    statistic = np.mean(1 / np.tan(np.pi * p_values))
    return float(np.arctan2(1, statistic) / np.pi)


METHOD = Cskat()
