"""Bringing samples to one sequencing depth."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, count

import numpy as np
from scipy.special import bdtrc

from ..arrays import Floats, Ints
from ..errors import InputError, option, require_whole
from .contents import Contents
from .metadata import Exclusion, excluded
from .table import Table

_MOST_READS = 10**9 - 1  # numpy's limit for drawing without replacement
_ENOUGH_READS = 500  # a sample with these has not failed, however deep the others are
_FIXED_POINT_ITERATIONS = 6
_MAX_UNDETECTED_PROBABILITY = 0.05


@dataclass(frozen=True)
class Depth:
    table: Table  # the samples that are deep enough, with all their reads
    depth: int | None  # None if the values are used as given
    exclusions: tuple[Exclusion, ...]


def choose_depth(table: Table, depth: int | None) -> Depth:
    """A depth of None chooses one; 0 only drops empty samples."""
    if depth is None:
        depth = _automatic_depth(table)
    require_whole("sampling_depth", depth, 0)
    if depth and not (table.contents is Contents.COUNTS and table.depths.max() <= _MOST_READS):
        raise InputError(
            "The table cannot be rarefied, because its values are not whole numbers of reads "
            "(at most a billion a sample). Round them if they are estimated counts, or set "
            f"{option('sampling_depth')} to 0 to use them as given."
        )
    enough = table.depths >= depth if depth else table.depths > 0
    if not enough.any():
        raise InputError(
            f"No sample has {max(depth, 1):,} reads; the deepest has {table.depths.max():,.0f}. "
            f"Lower {option('sampling_depth')}."
        )
    reason = f"fewer than {depth:,} reads" if depth else "no reads"
    exclusions = excluded(compress(table.samples, ~enough), reason)
    table = table.select(list(compress(table.samples, enough)))
    return Depth(table, depth or None, exclusions)


def _automatic_depth(table: Table) -> int:
    """The largest depth that keeps every sample with at least a tenth of the median.

    Failed samples do not count towards the median, or a run in which most failed would set it.
    """
    depths = np.sort(table.depths[table.depths > 0])
    if len(depths) == 0 or table.contents in (Contents.PROPORTIONS, Contents.PRESENCE):
        return 0
    # The depth of the sample that holds the median read, unless only a few are so deep.
    typical = min(depths[np.searchsorted(depths.cumsum(), depths.sum() / 2)], depths[-4:][0])
    worked = depths[depths >= min(_ENOUGH_READS, typical / 20)]
    return int(worked[worked >= np.median(worked) / 10].min())


def sample_random(sample: str, seed: int, stream: int = 0) -> np.random.Generator:
    """Seeded by ID, so that a sample's draw does not depend on which others are present."""
    return np.random.default_rng([seed, zlib.crc32(sample.encode()), stream])


@dataclass(frozen=True)
class Rarefaction:
    """Per sample, `sizes` of its `totals` reads are kept; then counts below `min_count` are 0."""

    totals: Floats
    sizes: Floats
    min_count: int = 1

    @classmethod
    def from_depth(cls, table: Table, depth: int, min_count: int = 1) -> "Rarefaction":
        """Return the rarefaction after which every sample has about `depth` detected reads.

        A subsample loses its counts below `min_count`, so it must be larger than `depth`.
        """
        totals, counts = table.depths, table.values.data
        if min_count == 1:
            return cls(totals, np.minimum(totals, depth))
        rows = np.repeat(np.arange(len(totals)), np.diff(table.values.indptr))

        def count_detected_reads(fractions: Floats) -> Floats:
            means = counts * fractions[rows]
            uncertain = np.flatnonzero((counts >= min_count) & (means < 3 * min_count + 10))
            trials = counts[uncertain].astype(np.int64) - 1
            means[uncertain] *= bdtrc(min_count - 2, trials, fractions[rows[uncertain]])
            return np.bincount(rows, means * (counts >= min_count), len(totals)).clip(min=1)

        target = min(depth, count_detected_reads(np.ones(len(totals))).min())
        fractions = np.minimum(depth / totals, 1)
        for _ in range(_FIXED_POINT_ITERATIONS):
            fractions = np.minimum(fractions * (target / count_detected_reads(fractions)) ** 0.8, 1)
        return cls(totals, np.round(fractions * totals), min_count)

    def take(self, rows: Ints | slice) -> "Rarefaction":
        return Rarefaction(self.totals[rows], self.sizes[rows], self.min_count)

    def generate_subsamples(self, table: Table, seed: int) -> Iterator[Table]:
        """Yield subsamples without replacement, endlessly. Empty features keep their columns.

        A sample gives different reads to each subsample until too few are left, which averages
        out sampling error much faster than independent subsamples would.
        """
        deep, bounds = np.flatnonzero(self.totals > self.sizes), table.values.indptr
        generators = [sample_random(table.samples[row], seed) for row in deep]
        reads = table.values.data.astype(np.int64)
        remaining = reads.copy()
        for index in count():
            values = table.values.copy()
            for row, rng in zip(deep, generators):
                entries, size = slice(bounds[row], bounds[row + 1]), int(self.sizes[row])
                if index % (self.totals[row] // size) == 0:
                    remaining[entries] = reads[entries]
                subsample = rng.multivariate_hypergeometric(remaining[entries], size)
                values.data[entries] = subsample
                remaining[entries] -= subsample
            values.data[values.data < self.min_count] = 0
            values.eliminate_zeros()
            yield replace(table, values=values)


def rescale_min_count(min_count: int, fraction: float) -> int:
    """Return the count that undetected features seldom reach when `fraction` of reads are kept."""
    tail = bdtrc(np.arange(min_count), min_count - 1, min(fraction, 1))
    return 1 + int(np.count_nonzero(tail > _MAX_UNDETECTED_PROBABILITY))
