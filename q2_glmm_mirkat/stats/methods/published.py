"""The procedure of Koh et al. 2019; without clusters, MiRKAT and MiRKAT-S."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from ..arrays import Floats
from ..design.contrasts import Contrast
from ..design.design import Design
from ..design.families import POISSON, Family, Gaussian
from ..distances.kernels import Kernel
from ..errors import InputError
from ..models.blocks import Covariance
from ..models.fit import Fit
from ..models.options import AS_IN_R
from ..notes import Note, note
from .clipping import clipped, clipping_memory
from .exchanges import Exchanging, permute
from .method import Outcome, pooled
from .pvalues import Pool


class Published(Exchanging):
    name, how = "published", "as published"
    model, count_family, follows_up, rarefies_once = AS_IN_R, POISSON, False, True
    combination, combination_sources = "the minimum p-value over the same draws", ()
    wording: ClassVar = {
        "as_published": (
            "This is the published procedure, for comparison with the R packages. It reports "
            "false associations when samples drift over time or are taken on uneven schedules."
        )
    }

    def check_family(self, family: Family, trait: str) -> None:
        if family.compares_many:
            raise InputError(
                f"The published method compares at most two groups, and {trait!r} has more. "
                "Use method 'auto'."
            )

    def run(self, design: Design, contrast: Contrast, kernels: Sequence[Kernel]) -> Outcome:
        (fit,) = contrast.fits
        score = _score(design, fit) if design.clustered else fit.score.copy()
        pool = permute(design, score[:, None], kernels, clipped, lambda rows: [score.take(rows)])
        return pooled(pool, 0, self._nothing_to_exchange(design), Pool.published_p_values)

    def memory(self, design: Design, kernels: int) -> float:
        return max(super().memory(design, kernels), clipping_memory(len(design.ids), kernels))

    def cautions(self, design: Design) -> Iterator[Note]:
        yield note("as_published")


def _score(design: Design, fit: Fit) -> Floats:
    """V^-1 (z - X b), with the paper's V = Z L L' Z' + c I. Exchanges leave this V as it is."""
    working = fit.predictor + fit.score / fit.weights.clip(min=1e-300) - fit.fixed
    noise = 1.0
    if isinstance(design.family, Gaussian) and fit.factor.any():  # with L = 0, V is a multiple of I
        noise = max(fit.predictor.var(ddof=1) / design.responses.var(ddof=1), 1e-16)
    loadings = design.random_effects @ fit.factor
    covariance = Covariance(np.full(len(working), 1 / noise), loadings, design.clusters)
    return covariance.solve(working[:, None])[:, 0]


METHOD = Published()
