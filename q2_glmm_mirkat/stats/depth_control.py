"""Applying a common detection limit where sequencing depth is associated with what is tested.

Elsewhere depth is only noise, and the limit would cost power. See docs/methods.md.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from .arrays import residuals, standardize
from .clusters import compute_between_unit_z
from .design.design import Design
from .design.effects import overall
from .errors import InputError
from .reads import Reads

_MIN_Z_SCORE = 1.2  # about p = 0.1 for one degree of freedom

DesignBuilder = Callable[[], Design]


def control_depth(reads: Reads, builders: Iterable[DesignBuilder]) -> Reads:
    """Return `reads`, with a common detection limit if any of the designs requires one."""
    proxies = reads.build_depth_proxies()
    if proxies is not None and is_depth_associated(proxies, builders):
        return reads.apply_detection_limit()
    return reads


def is_depth_associated(proxies: pd.DataFrame, builders: Iterable[DesignBuilder]) -> bool:
    """Return whether `proxies`, indexed by row ID, are associated with any tested contrast."""
    return any(score > _MIN_Z_SCORE for build in builders for score in _score_depth(proxies, build))


def _score_depth(proxies: pd.DataFrame, build_design: DesignBuilder) -> Iterator[float]:
    with suppress(InputError):  # which the test itself reports
        design = build_design()
        yield _score_contrast(proxies, design)
        if design.question.effect.draws_time:  # the groups are also compared at each visit
            question = replace(design.question, effect=overall.EFFECT)
            yield _score_contrast(proxies, replace(design, question=question))


def _score_contrast(proxies: pd.DataFrame, design: Design) -> float:
    contrast = design.question.effect.contrast(design)
    columns = np.column_stack([*map(standardize, proxies.loc[design.ids].to_numpy().T)])
    if contrast.centred_on is not None:
        columns = contrast.centred_on.centre(columns)
    adjusted = residuals(contrast.rows(columns), contrast.basis)
    return compute_between_unit_z(contrast.u, adjusted, contrast.units)
