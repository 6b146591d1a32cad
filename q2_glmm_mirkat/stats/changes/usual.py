"""How far apart two samples of a given community are, if it changes as much as is usual."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats, Ints, spans
from ..clusters import Clusters
from ..compute import compiled
from ..data.rarefaction import sample_random
from ..data.table import Table
from ..distances.branches import Phylogeny
from ..distances.catalogue import Distance
from ..distances.profiles import Profiles
from ..distances.samples import distances_within

_DEALS_IN_ALL = 1000  # shared among the steps, since many steps average out each other's noise
_DEALS_AT_ONCE = 2048
_READS_FOR_A_RATIO = 30


def usual_distances(
    counts: Table,
    phylogeny: Phylogeny | None,
    wanted: Sequence[Distance],
    steps: Ints,
    seed: int,
    draw: int = 0,
    draws: int = 1,
) -> pd.DataFrame:
    """Steps x distances. Each step's two samples are pooled, and their reads dealt again.

    Every feature gets a random log fold change, whose spread is the same throughout the study.
    This is one `draw` of so many, which will be averaged.
    """
    deals = int(max(1, np.clip(_DEALS_IN_ALL // len(steps), 2, 16) // draws))
    earlier, later = (counts.values[rows] for rows in np.sort(steps, axis=1).T)
    pooled = earlier + later
    spread = _usual_spread(later, pooled)

    def measure(block: slice) -> pd.DataFrame:
        data, columns = [], []
        for step in range(block.start, block.stop):
            entries, row = slice(*pooled.indptr[step : step + 2]), steps[step].max()
            both = pooled.data[entries].astype(np.int64)
            random = sample_random(counts.samples[row], seed, stream=1 + draw)
            changes = spread * random.standard_normal((deals, len(both)))
            halves = random.binomial(both, _chances(changes, both, counts.depths[row]))
            data.append(np.hstack([halves, both - halves]).ravel())
            columns.append(np.tile(pooled.indices[entries], 2 * deals))
        bounds = np.cumsum([0, *np.repeat(np.diff(pooled.indptr)[block], 2 * deals)])
        shape = (len(bounds) - 1, len(counts.features))
        dealt = sparse.csr_matrix((np.hstack(data) * 1.0, np.hstack(columns), bounds), shape)
        dealt.eliminate_zeros()
        pairs = np.arange(shape[0]).reshape(-1, 2)
        profiles = Profiles.of(replace(counts, values=dealt))
        found = distances_within(
            profiles, phylogeny, wanted, Clusters(np.full(len(pairs), 2)), pairs
        )
        return pd.DataFrame(found).groupby(np.arange(len(pairs)) // deals).mean()

    return pd.concat(map(measure, spans(len(steps), _DEALS_AT_ONCE // deals)), ignore_index=True)


def _usual_spread(later: sparse.csr_matrix, pooled: sparse.csr_matrix) -> float:
    """The standard deviation of well-counted features' log fold changes, less that of sampling."""
    cells = pooled.tocoo()
    enough = cells.data >= _READS_FOR_A_RATIO
    if not enough.any():
        return 0.0
    steps, both = cells.row[enough], cells.data[enough]
    after = np.asarray(later[steps, cells.col[enough]]).ravel()
    ratios, variance = np.log((after + 0.5) / (both - after + 0.5)), 0.0
    steps = np.unique(steps, return_inverse=True)[1]
    for _ in range(4):  # DerSimonian and Laird's estimate, with weights from the previous one
        weights = 1 / (variance + 4 / both)
        totals = np.bincount(steps, weights)
        departures = ratios - (np.bincount(steps, weights * ratios) / totals)[steps]
        free = weights * (1 - weights / totals[steps])
        variance = max(0, weights @ departures**2 - free @ (4 / both)) / (free.sum() or 1)
    return float(np.sqrt(variance))


@compiled
def _chances(changes: Floats, both: Ints, depth: float) -> Floats:
    """From log odds, each row shifted by Newton's method so that it deals `depth` reads."""
    chances = np.empty(changes.shape)
    for deal in range(len(changes)):
        odds, factor = np.exp(changes[deal]), 1.0
        for _ in range(9):
            dealt, slope = 0.0, 1e-9
            for feature in range(len(both)):
                chance = chances[deal, feature] = 1 - 1 / (1 + odds[feature] * factor)
                dealt += chance * both[feature]
                slope += chance * (1 - chance) * both[feature]
            factor *= np.exp(min(max((depth - dealt) / slope, -2), 2))
    return chances
