"""Counting and listing the distinct ways to arrange values."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Protocol

import numpy as np

from ..arrays import Floats, Ints, places_of, row_codes
from ..distances.kernels import Kernel
from .signflip import Whitened

FIT_ERROR = 1e-6  # in a null model's residuals, relative to the largest

# Features x draws, from a batch of draws (None for the trait itself) and the features in play.
FeatureStatistics = Callable[[slice | None, Ints], Floats]


class TraitDraws(Protocol):
    """The trait, drawn anew. Its statistics are studentized: each is divided by its own scale."""

    parts: list[Whitened]
    count: int  # of the draws, which lack the trait itself if they are `exact`
    exact: bool
    floor: float

    def statistics(self, kernels: Sequence[Kernel]) -> Floats:
        """Kernels x (1 + draws): sum M(e) / sqrt(sum M(e)^2), for the trait and then each draw."""

    def feature_statistics(self, adjusted: list[Floats]) -> FeatureStatistics:
        """(sum e_i'c_i)^2 / sum (e_i'c_i)^2, given each part's c as rows x features."""


def tied_codes(values: Floats) -> Ints:
    """One code for values that differ by no more than a model's fit is exact."""
    distinct = np.unique(values)
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > FIT_ERROR * np.abs(distinct).max()]
    return np.searchsorted(firsts, values, side="right")


def signed_codes(rows: Floats) -> tuple[Ints, Ints]:
    """A code for each row and for its negative; rows that tie share one."""
    codes = row_codes(tied_codes(np.vstack([rows, -rows])))
    return codes[: len(rows)], codes[len(rows) :]


def is_symmetric(codes: Ints, negated: Ints) -> bool:
    """Whether negating the values only rearranges them."""
    return np.array_equal(np.sort(codes), np.sort(negated))


def count_arrangements(codes: Ints) -> int:
    repeats = np.unique(codes, return_counts=True)[1].tolist()
    return math.factorial(len(codes)) // math.prod(map(math.factorial, repeats))


def all_arrangements(codes: Ints) -> Ints:
    """Arrangements x places: the place whose value each takes. The first changes nothing."""
    _, firsts, own, repeats = np.unique(
        codes, return_index=True, return_inverse=True, return_counts=True
    )
    *rarer, commonest = np.argsort(repeats, kind="stable")
    found = np.full((1, len(codes)), firsts[commonest], np.min_scalar_type(len(codes)))
    for code in rarer:
        free = np.nonzero(found == firsts[commonest])[1].reshape(len(found), -1)
        choices = np.array([*combinations(range(free.shape[1]), repeats[code])])
        found = np.repeat(found, len(choices), axis=0)
        np.put_along_axis(found, free[:, choices].reshape(len(found), -1), firsts[code], axis=1)
    return np.roll(found, -(found == firsts[own]).all(axis=1).argmax(), axis=0)


def all_rotations(codes: Ints) -> Ints:
    """Like `all_arrangements`, but only those that rotate the values, forwards or reversed."""
    places = np.arange(len(codes))
    table = np.vstack([places[:, None] + places, places[:, None] - places]) % len(codes)
    return table[np.sort(np.unique(codes[table], axis=0, return_index=True)[1])]


def all_arrangements_within(codes: Ints, strata: Ints) -> Ints:
    """Like `all_arrangements`, but values stay in their stratum."""
    found = np.arange(len(codes), dtype=np.min_scalar_type(len(codes)))[None]
    for places in places_of(strata):
        own = places[all_arrangements(codes[places])]
        earlier = len(found)
        found = np.repeat(found, len(own), axis=0)
        found[:, places] = np.tile(own, (earlier, 1))
    return found
