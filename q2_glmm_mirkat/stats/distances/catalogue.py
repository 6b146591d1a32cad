"""The distances between samples: for each, what it is called, what it needs and its formula."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, ratio, with_values
from ..errors import InputError, require_choice
from ..keywords import listed
from .branches import Branches
from .pairwise import overlaps, products, root_overlaps, unshared
from .profiles import Profiles
from .symmetric import COMPACT_FROM, Symmetric, bytes_for


@dataclass(frozen=True)
class Measure:
    """How a page names a distance or dissimilarity, and whom it cites for it."""

    title: str
    citations: tuple[str, ...] = ()
    states: str = ""  # the pair that a change is between, if there are several

    @property
    def full_title(self) -> str:
        return f"{self.states}: {self.title}" if self.states else self.title


@dataclass(frozen=True)
class Sums:
    """What the sums between every two rows are over: the features, or the branches."""

    profiles: Profiles
    branches: Branches | None

    @property
    def compact(self) -> bool:
        return len(self.profiles.shares.samples) >= COMPACT_FROM

    @cached_property
    def weights(self) -> Floats:
        if self.branches is None:
            return np.ones(self.profiles.shares.values.shape[1])
        lengths = self.branches.lengths  # in any unit, which single precision might not hold
        return ratio(lengths, np.array(lengths.max(initial=0)))

    @cached_property
    def shares(self) -> sparse.csr_matrix:
        return self._totals(self.profiles.shares.values)

    def merge(self, values: sparse.csr_matrix) -> sparse.csr_matrix:
        return self.shares if values is self.profiles.shares.values else self._totals(values)

    def _totals(self, values: sparse.csr_matrix) -> sparse.csr_matrix:
        return values if self.branches is None else self.branches.totals(values)

    def own(self, function: Callable[[Floats], Floats]) -> Floats:
        """Each row's weighted sum of a function of its shares."""
        return with_values(self.shares, function(self.shares.data)) @ self.weights


def _unshared_presence(sums: Sums) -> Symmetric:
    chances = sums.profiles.presence(sums.merge)
    shared, own = products(chances, sums.weights, sums.compact), chances @ sums.weights

    def formula(rows: slice, columns: slice) -> Floats:
        either = own[rows, None] + own[columns] - shared.block(rows)
        return ratio(unshared(either, shared.block(rows), shared.rounding), either)

    return shared.overwrite(formula)


def _unshared_abundance(sums: Sums) -> Symmetric:
    shared, own = overlaps(sums.shares, sums.weights, sums.compact), sums.own(np.asarray)

    def formula(rows: slice, columns: slice) -> Floats:
        both = own[rows, None] + own[columns]
        return ratio(unshared(both, 2 * shared.block(rows), shared.rounding), both)

    return shared.overwrite(formula)


def _generalized(sums: Sums) -> Symmetric:
    """|x - y| / sqrt(x + y) is sqrt(x + y) - 2 min(x, y) / sqrt(x + y)."""
    own = sums.own(np.sqrt)
    shared, saved = root_overlaps(sums.shares, sums.weights, sums.compact)

    def formula(rows: slice, columns: slice) -> Floats:
        total = own[rows, None] + own[columns] - saved.block(rows)
        return ratio(unshared(total, 2 * shared.block(rows), shared.rounding), total)

    return shared.overwrite(formula)


def _aitchison(sums: Sums) -> Symmetric:
    logs, variances = sums.profiles.logs()
    # Where deep samples are alike, it is a tiny difference of large sums.
    shared, totals = products(logs, sums.weights, sums.compact, double=True), logs @ sums.weights
    # With the variances, the square is its mean over rarefactions. Without them, deep samples
    # would lie closer together than shallow ones.
    own = with_values(logs, logs.data**2) @ sums.weights + variances

    def formula(rows: slice, columns: slice) -> Floats:
        centring = (totals[rows, None] - totals[columns]) ** 2 / logs.shape[1]
        both = own[rows, None] + own[columns]
        return np.sqrt(unshared(both, 2 * shared.block(rows) + centring, shared.rounding))

    return shared.overwrite(formula)


@dataclass(frozen=True)
class Distance:
    name: str
    measure: Measure
    compute: Callable[[Sums], Symmetric]
    needs_tree: bool = False
    of_presence: bool = False  # all that a table of presence can give
    needs_depth: bool = True  # counts rare features so heavily that it needs rarefying
    needs_counts: bool = False
    in_papers: bool = True  # one of the five of Koh et al.
    stays_double: bool = False  # in precision, however many samples there are

    @property
    def has_expectation(self) -> bool:
        """Under rarefying; the others are averaged over draws."""
        return self.of_presence or self.needs_counts


UNIFRAC_SOURCES = ("lozupone2005", "chen2012")
DISTANCES = {
    distance.name: distance
    for distance in (
        Distance("jaccard", Measure("Jaccard"), _unshared_presence, of_presence=True),
        Distance("braycurtis", Measure("Bray-Curtis"), _unshared_abundance, needs_depth=False),
        Distance(
            "unweighted_unifrac",
            Measure("Unweighted UniFrac", ("lozupone2005",)),
            _unshared_presence,
            needs_tree=True,
            of_presence=True,
        ),
        Distance(
            "generalized_unifrac",
            Measure("Generalized UniFrac", ("chen2012",)),
            _generalized,
            needs_tree=True,
        ),
        Distance(
            "weighted_unifrac",
            Measure("Weighted UniFrac", ("lozupone2007",)),
            _unshared_abundance,
            needs_tree=True,
            needs_depth=False,
        ),
        Distance(
            "aitchison",
            Measure("Aitchison"),
            _aitchison,
            needs_counts=True,
            in_papers=False,
            stays_double=True,
        ),
    )
}


def choose_distances(
    metrics: str | Iterable[str] | None, has_tree: bool, papers_only: bool = False
) -> list[Distance]:
    """Those that are named, in the usual order; by default all that the tree allows."""
    for name in (named := listed(metrics)):
        require_choice("metrics", name, DISTANCES)
        if DISTANCES[name].needs_tree and not has_tree:
            raise InputError(f"{name!r} needs a phylogeny. Give one, or choose other metrics.")
    if named:
        return [one for one in DISTANCES.values() if one.name in named]
    possible = [one for one in DISTANCES.values() if has_tree or not one.needs_tree]
    return [one for one in possible if one.in_papers or not papers_only]


def bytes_of(wanted: Iterable[Distance], samples: int) -> int:
    return sum(bytes_for(samples, one.stays_double) for one in wanted)


def familiar(names: Iterable[str]) -> str:
    """The one in which to state effect sizes. The most significant would overstate them."""
    names = list(names)
    return "braycurtis" if "braycurtis" in names else names[0]


def measure_of(name: str) -> Measure:
    """A matrix that the user labelled in their own way has that label as its title."""
    return DISTANCES[name].measure if name in DISTANCES else Measure(name)
