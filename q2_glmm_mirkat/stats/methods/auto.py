"""The default: permuting where that is exact, randomization in small studies, else sign flips."""

from dataclasses import replace

import numpy as np

from ..design.design import Design
from . import permutation, randomization, signflip
from .method import Method

# Up to so many units, or below so many in a group, sign flips have too few patterns for power.
_FEW_UNITS, _ENOUGH_IN_A_GROUP = 16, 8


class Auto(signflip.SignFlipMethod):
    name = "auto"

    def choose(self, design: Design) -> Method:
        question, sizes = design.question, design.units.sizes
        unadjusted = design.fixed.rank == 1 and question.time is None
        interchangeable = np.ptp(sizes) == 0 and (sizes[0] <= 2 or design.trait_is_fixed)
        exact = question.effect.permutable and unadjusted and interchangeable
        return permutation.METHOD if exact else _unpermuted(design)


def without_permuting(design: Design) -> Design:
    """The design with the default's other choice, unless the user chose the method."""
    if design.question.method is not METHOD:
        return design
    return replace(design, question=replace(design.question, method=_unpermuted(design)))


def _unpermuted(design: Design) -> Method:
    effect, nesting = design.question.effect, design.variables.nesting
    if nesting and nesting.mixed and not (nesting.by_individual or effect.deals(design)):
        return signflip.METHOD  # shuffling a cluster's samples would mix its individuals
    small = is_small(design.units.count - design.strata.max(), effect.rarest(design))
    return randomization.METHOD if small else signflip.METHOD


def is_small(units: int, rarest: float) -> bool:
    return units <= _FEW_UNITS or rarest < _ENOUGH_IN_A_GROUP


METHOD = Auto()
