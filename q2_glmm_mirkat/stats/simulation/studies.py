"""Koh et al.'s simulated study, with the drift, dropouts and uneven visits of real ones."""

from dataclasses import dataclass

import biom
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from skbio import TreeNode

from ...options import SCENARIOS, SIMULATED_FAMILIES, Default
from ..arrays import Floats, Ints, standardize
from ..clusters import Clusters
from ..errors import InputError, require_choice, require_whole
from ..memory import require_memory
from .community import Community

_ASSOCIATED_FEATURES = 50


@dataclass(frozen=True)
class SimulatedStudy:
    table: biom.Table
    tree: TreeNode
    metadata: pd.DataFrame  # subject, time, x1, x2, trait
    associated: list[str]  # the features that the trait and x2 depend on


def simulate(
    clusters: int = Default.CLUSTERS,
    *,
    samples_per_cluster: int | None = None,
    family: str = Default.SIMULATED_FAMILY,
    effect_size: float = Default.EFFECT_SIZE,
    scenario: str = Default.SCENARIO,
    cluster_variance: float = Default.CLUSTER_VARIANCE,
    random_slope: bool = False,
    serial_correlation: float = Default.SERIAL_CORRELATION,
    carryover: float = Default.CARRYOVER,
    dropout: float = Default.DROPOUT,
    irregular_visits: bool = False,
    depth: int = Default.DEPTH,
    community: Community | None = None,
    seed: int = Default.SEED,
) -> SimulatedStudy:
    """Simulate a table, a tree and metadata in which the truth is known.

    The trait's linear predictor is 0.5 scale(x1 + x2) + effect_size scale(associated features'
    counts) + random effects. x1 is per subject; x2 follows those features, so it is a confounder.

    Parameters
    ----------
    clusters
        The number of subjects.
    samples_per_cluster
        By default a third of the subjects each have 2, 3 and 4 samples.
    family
        "gaussian", "binomial" or "poisson".
    effect_size
        0 for no association.
    scenario
        The associated features: 50 "rare", "random" or "abundant" ones, or one "clade" of ten.
    cluster_variance
        Of the random intercept, and of any slope.
    random_slope
        Give each subject's trait its own trend in time.
    serial_correlation
        Between the trait's noise at consecutive visits.
    carryover
        The share of each sample that comes from the subject's previous one.
    dropout
        The chance of leaving the study after each visit.
    irregular_visits
        Give each subject their own visit times.
    depth
        Reads per sample.
    community
        `Community.synthetic()` by default; or `Community.estimated(table, tree)`.
    seed
        One seed gives one study.

    Returns
    -------
    SimulatedStudy
        Its `table`, `tree` and `metadata`, and the `associated` features.

    References
    ----------
    Koh et al. 2019, doi:10.3389/fgene.2019.00458

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> stats.simulate(10, samples_per_cluster=3).metadata.shape
    (30, 5)
    """
    require_whole("clusters", clusters, 1, 1_000_000)
    require_whole("depth", depth, 1, 10**9)
    require_whole("The random seed", seed, 0)
    require_choice("family", family, SIMULATED_FAMILIES)
    shares = {"serial_correlation": serial_correlation, "carryover": carryover, "dropout": dropout}
    for name, share in shares.items():
        if not 0 <= share < 1:
            raise InputError(f"{name} must be at least 0 and below 1, not {share!r}.")
    if not (0 <= cluster_variance < np.inf and np.isfinite(effect_size)):
        raise InputError("effect_size must be finite, and cluster_variance finite and at least 0.")
    community = community or Community.synthetic()
    random = np.random.default_rng(seed)

    groups = Clusters(cluster_sizes(clusters, samples_per_cluster, dropout, random))
    filled = np.minimum(1, community.proportions * min(depth, 20 / community.dispersion)).sum()
    require_memory(groups.samples * (60 * filled + 500), f"Simulating {groups.samples:,} samples")
    times = visit_times(groups, irregular_visits, random)
    counts = community.sample(groups, np.full(groups.samples, depth), random, carryover)
    associated = associated_features(community, scenario, random)
    signal = feature_signal(counts, associated)
    x1, x2 = confounders(groups, signal, random)
    predictor = 0.5 * standardize(x1 + x2) + effect_size * signal
    predictor += random_effects(groups, times if random_slope else None, cluster_variance, random)
    trait = draw_trait(family, predictor, groups, serial_correlation, random)

    subjects = [f"S{code + 1:0{len(str(clusters))}d}" for code in groups.codes]
    ids = [f"{subject}.{visit}" for subject, visit in zip(subjects, visit_numbers(groups))]
    columns = {"subject": subjects, "time": times, "x1": x1, "x2": x2, "trait": trait}
    return SimulatedStudy(
        table=biom.Table(counts.T, community.features, ids),
        tree=community.tree,
        metadata=pd.DataFrame(columns, index=pd.Index(ids, name="sample-id")),
        associated=[community.features[feature] for feature in associated],
    )


def cluster_sizes(
    clusters: int, each: int | None, dropout: float, random: np.random.Generator
) -> Ints:
    sizes = 2 + np.arange(clusters) * 3 // clusters
    if each is not None:
        require_whole("samples_per_cluster", each, 1, 100_000)
        sizes = np.full(clusters, each)
    return np.minimum(sizes, random.geometric(dropout, clusters)) if dropout else sizes


def visit_numbers(groups: Clusters) -> Ints:
    return np.arange(groups.samples) - groups.repeat(groups.starts) + 1


def visit_times(groups: Clusters, irregular: bool, random: np.random.Generator) -> Floats:
    """1, 2, 3, ...; irregular visits come up to 0.45 early or late."""
    delays = random.uniform(-0.45, 0.45, groups.samples) if irregular else 0.0
    return np.round(visit_numbers(groups) + delays, 3)


def associated_features(community: Community, scenario: str, random: np.random.Generator) -> Ints:
    require_choice("scenario", scenario, SCENARIOS)
    if scenario == "clade":
        clades = community.ten_clades
        return clades[random.integers(len(clades))]
    ranked = np.argsort(community.proportions, kind="stable")
    half = len(ranked) // 2
    pool = {"rare": ranked[:half], "random": ranked, "abundant": ranked[half:]}[scenario]
    return np.sort(
        random.choice(pool, min(_ASSOCIATED_FEATURES, -(-len(pool) // 2)), replace=False)
    )


def feature_signal(counts: sparse.csr_matrix, features: Ints) -> Floats:
    return standardize(counts @ np.isin(np.arange(counts.shape[1]), features).astype(float))


def confounders(
    groups: Clusters, signal: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    per_cluster = groups.repeat(random.integers(2, size=groups.count)).astype(float)
    return per_cluster, 0.5 * signal + random.standard_normal(groups.samples)


def random_effects(
    groups: Clusters, slope_times: Floats | None, variance: float, random: np.random.Generator
) -> Floats:
    intercept, slope = groups.repeat(random.normal(0, np.sqrt(variance), (groups.count, 2))).T
    return intercept if slope_times is None else intercept + slope * slope_times


def drifting_noise(
    groups: Clusters, correlation: float, random: np.random.Generator, shape: tuple[int, ...] = ()
) -> Floats:
    """Standard normal, and first-order autoregressive within each cluster."""
    noise, visits = random.standard_normal((groups.samples, *shape)), visit_numbers(groups)
    for visit in range(2, visits.max() + 1 if correlation else 0):
        rows = np.flatnonzero(visits == visit)
        noise[rows] = correlation * noise[rows - 1] + np.sqrt(1 - correlation**2) * noise[rows]
    return noise


def draw_trait(
    family: str,
    predictor: Floats,
    groups: Clusters,
    correlation: float,
    random: np.random.Generator,
) -> Floats:
    """Serial correlation reaches binary and count traits as extra noise in the predictor."""
    if family == "gaussian" or correlation:
        predictor = predictor + drifting_noise(groups, correlation, random)
    if family == "binomial":
        return (random.random(len(predictor)) < expit(predictor)).astype(float)
    if family == "poisson":
        return random.poisson(np.exp(predictor.clip(max=30))).astype(float)
    return predictor
