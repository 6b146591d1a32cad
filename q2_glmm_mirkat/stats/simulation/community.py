"""A Dirichlet-multinomial community with a phylogeny."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import digamma
from skbio import TreeNode

from ...options import Default
from ..arrays import Floats, Ints
from ..clusters import Clusters
from ..data.table import Table, TableLike
from ..distances.branches import match_tree
from ..distances.pairwise import overlaps
from ..docstrings import documented
from ..errors import InputError, require_whole
from ..memory import require_memory


@dataclass(frozen=True)
class Community:
    """Mean proportions, and how much samples vary around them (the dispersion theta)."""

    features: list[str]
    proportions: Floats
    dispersion: float
    tree: TreeNode

    @classmethod
    @documented("koh2019", features="How many there are.", seed="One seed gives one community.")
    def synthetic(cls, features: int = Default.FEATURES, seed: int = Default.SEED) -> "Community":
        """A few abundant features and a long tail of rare ones, on a random tree.

        Returns
        -------
        Community
            For `simulate`.

        Examples
        --------
        >>> from q2_glmm_mirkat import stats
        >>> stats.Community.synthetic(3).features
        ['otu1', 'otu2', 'otu3']
        """
        require_whole("features", features, 2, 1_000_000)
        random = np.random.default_rng(seed)
        names = [f"otu{number:0{len(str(features))}d}" for number in range(1, features + 1)]
        abundance = random.lognormal(0, 2.2, features)
        return cls(names, abundance / abundance.sum(), 0.02, random_tree(names, random))

    @classmethod
    @documented(
        "koh2019",
        table="Real counts.",
        tree="A skbio.TreeNode. Without one, a random tree is made.",
    )
    def estimated(cls, table: TableLike, tree: TreeNode | None = None) -> "Community":
        """The community that most likely gave a table.

        Returns
        -------
        Community
            For `simulate`.

        Examples
        --------
        >>> from q2_glmm_mirkat import stats
        >>> table = stats.simulate(30, carryover=0).table
        >>> print(f"{stats.Community.estimated(table).dispersion:.2f}")
        0.02
        """
        counts = Table.read(table)
        counts = counts.select(sorted(np.compress(counts.depths > 0, counts.samples).tolist()))
        if not counts.holds_counts or len(counts.samples) < 2 or len(counts.features) < 2:
            raise InputError(
                "Estimating a community needs read counts of at least two samples and two features."
            )
        match_tree(counts, tree, ignore_missing=False)
        shapes = _dirichlet_shapes(counts)
        if tree is None:
            tree = random_tree(counts.features, np.random.default_rng(0))
        return cls(counts.features, shapes / shapes.sum(), 1 / (1 + shapes.sum()), tree)

    def sample(
        self,
        clusters: Clusters,
        depths: Ints,
        random: np.random.Generator,
        carryover: float = 0.0,
        shifts: Floats | None = None,
    ) -> sparse.csr_matrix:
        """Counts in which each sample keeps a share, `carryover`, of its cluster's previous one.

        `shifts` (samples x features) are log fold changes of the mean proportions.
        """
        columns, data, counts = [], [], np.zeros(len(self.features))
        for row in range(clusters.samples):
            means = self.proportions if shifts is None else self.proportions * np.exp(shifts[row])
            shapes = means * ((1 / self.dispersion - 1) / means.sum())
            weights = random.standard_gamma(shapes) + 1e-300
            fresh = random.multinomial(depths[row], weights / weights.sum())
            kept = 0 if row == clusters.starts[clusters.codes[row]] else carryover
            # Rounding at random keeps the counts whole without favouring rare features or zeros.
            counts = np.floor(kept * counts + (1 - kept) * fresh + random.random(len(shapes)))
            if not counts.any():
                counts = fresh.astype(float)
            columns.append(np.flatnonzero(counts))
            data.append(counts[columns[-1]])
        bounds = np.cumsum([0, *map(len, columns)])
        shape = (clusters.samples, len(shapes))
        return sparse.csr_matrix((np.concatenate(data), np.concatenate(columns), bounds), shape)

    def _tip_distances(self) -> Floats:
        count = len(self.features)
        require_memory(32 * count**2, f"Dividing {count:,} features into clades")
        tips = Table(sparse.identity(count, format="csr"), self.features, self.features)
        phylogeny = match_tree(tips, self.tree, ignore_missing=False)[1]
        assert phylogeny is not None
        branches = phylogeny.branches(self.features)
        shared = overlaps(branches.totals(tips.values), branches.lengths).redundant_form()
        return shared.diagonal()[:, None] + shared.diagonal() - 2 * shared

    @cached_property
    def ten_clades(self) -> list[Ints]:
        return self.clades(10)

    def clades(self, count: int) -> list[Ints]:
        """Features partitioned around medoids of their distances along the tree."""
        distances = self._tip_distances()
        medoids: list[int] = []
        nearest = np.full(len(distances), distances.max())
        for _ in range(min(count, len(distances))):  # each new medoid is the one that helps most
            medoids.append(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
            nearest = np.minimum(nearest, distances[medoids[-1]])
        for _ in range(100):
            owner = distances[medoids].argmin(axis=0)
            groups = [np.flatnonzero(owner == medoid) for medoid in np.unique(owner)]
            better = [int(g[distances[np.ix_(g, g)].sum(axis=1).argmin()]) for g in groups]
            if better == medoids:
                break
            medoids = better
        return groups


def _dirichlet_shapes(counts: Table) -> Floats:
    """Minka's fixed-point iteration, in which zero counts add nothing."""
    columns, reads = counts.values.indices, counts.values.data
    shapes = counts.prevalence
    for _ in range(1000):
        gains = np.bincount(columns, digamma(reads + shapes[columns]) - digamma(shapes)[columns])
        cost = (digamma(counts.depths + shapes.sum()) - digamma(shapes.sum())).sum()
        shapes = shapes * gains / cost
        if np.abs(gains / cost - 1).max() < 1e-7:
            break
    return shapes


def random_tree(names: list[str], random: np.random.Generator) -> TreeNode:
    """Join random pairs of subtrees until one is left."""
    nodes = [TreeNode(name, random.random()) for name in names]
    while len(nodes) > 1:
        pair = []
        for _ in range(2):
            chosen = random.integers(len(nodes))
            nodes[chosen], nodes[-1] = nodes[-1], nodes[chosen]
            pair.append(nodes.pop())
        nodes.append(TreeNode(length=random.random(), children=pair))
    nodes[0].length = None
    return nodes[0]
