"""True nulls on the designs that real studies have and the papers left out."""

from functools import partial

import biom
import numpy as np
import pandas as pd
from scipy.special import expit

from q2_glmm_mirkat.stats.simulation.studies import cluster_sizes, random_effects, visit_times

from .experiment import (
    Experiment,
    Microbiome,
    default_distances,
    p_values,
    prepared_change,
    sample_ids,
)
from .worlds import (
    FEATURES,
    assigned,
    background,
    clusters_of,
    counts_of,
    effect,
    gaussian,
    plain,
    small_community,
    world,
)

METHODS = {"default": "auto", "published": "published"}
UNEVEN = [2, 3, 4] * 10


def some_methods(random):
    """The published procedure is slow, and its failures need no fine measuring."""
    return METHODS if random.random() < 0.2 else {"default": "auto"}


def null(name, make_world, make_columns, **question):
    """`make_columns(groups, metadata, random)` gives the trait `y`, or a dict of columns."""

    def trial(made, random):
        groups, microbiome = made
        columns = make_columns(groups, microbiome.metadata, random)
        columns = columns if isinstance(columns, dict) else {"y": columns}
        for label, method in some_methods(random).items():
            yield name, label, microbiome.test(columns, random, method=method, **question)

    return Experiment("ordinary", name, make_world, trial)


def continuous(groups, metadata, random, **options):
    return gaussian(groups, random, **options)


def binary(predictor, random):
    return (random.random(len(predictor)) < expit(np.asarray(predictor))) * 1


def growth(time):
    return np.log1p(time / 20) / 2


def growing(random):
    groups = clusters_of([12] * 20)
    days = np.sort(random.integers(0, 730, (20, 12))).ravel()
    return world(groups, random, effect(growth(days), random), time=days)


def irregular(random):
    groups = clusters_of([4] * 25)
    return world(groups, random, time=visit_times(groups, True, random))


def sloped(groups, metadata, random):
    slopes = random_effects(groups, metadata["time"].to_numpy(), 1.0, random)
    return slopes + random.standard_normal(groups.samples)


def dropping_out(random):
    return world(clusters_of(cluster_sizes(30, 8, 0.2, random)), random)


def trending(random):
    groups = clusters_of([6] * 30)
    return world(groups, random, effect(visit_times(groups, False, random) / 6, random))


def switching_on(groups, metadata, random):
    """Nobody is exposed at the first visit, and some never are."""
    return (metadata["time"] >= groups.repeat(random.integers(2, 11, groups.count))) * 1


def rare(groups, metadata, random, clusters, values):
    affected = assigned(groups, [groups.count - clusters, clusters], random)
    y = affected * values(groups.samples, random)
    y[groups.starts] = np.maximum(y, affected)[groups.starts]
    return y


def widened(sizes):
    def make(random):
        groups = clusters_of(sizes)
        x = assigned(groups, [groups.count * 2 // 3, groups.count - groups.count * 2 // 3], random)
        return world(groups, random, spread=1 + 2 * x, x=x)

    return make


def wider_trait(groups, metadata, random):
    return gaussian(groups, random) * (1 + 2 * metadata["x"])


def ten_covariates(sizes, per_cluster):
    def make(random):
        groups = clusters_of(sizes)
        x = random.standard_normal((groups.samples, 10))
        x[:, :per_cluster] = groups.repeat(x[groups.starts, :per_cluster])
        shifts = 0.2 * x @ random.standard_normal((10, FEATURES))
        return world(groups, random, shifts, **dict(zip(TEN, x.T)))

    return make


TEN = [f"x{number}" for number in range(10)]


def after_ten(groups, metadata, random):
    return 0.2 * metadata[TEN].sum(axis=1) + gaussian(groups, random)


def confounded(random):
    groups = clusters_of(UNEVEN)
    x = gaussian(groups, random) / np.sqrt(2)
    return world(groups, random, effect(x, random), x=x)


def overdispersed(groups, metadata, random):
    means = np.exp(1 + random_effects(groups, None, 1.0, random))
    return random.poisson(means * random.gamma(0.5, 2, groups.samples))


def depth_trial(_, random):
    """The deeper arm has four times the reads. Only the default rarefies."""
    groups, community = clusters_of(UNEVEN), small_community()
    arm = assigned(groups, [15, 15], random)
    depths = (500 * 4**arm * random.lognormal(0, 0.3, groups.samples)).astype(int)
    counts = counts_of(groups, background(groups, random), random, depths)
    raw = Microbiome.of(counts, community, groups, y=arm)
    table = biom.Table(counts.T, community.features, raw.metadata.index)
    distances = default_distances(table, community.tree, seed=int(random.integers(2**31)))
    rarefied = Microbiome(distances, raw.metadata.loc[list(distances["jaccard"].ids)])
    yield "depth related to the trait", "default", rarefied.test({}, random)
    if "published" in some_methods(random):
        yield "depth related to the trait", "published", raw.test({}, random, method="published")


def schedule_null(name, schedule):
    """change-test where `schedule(arm, random)` gives one individual's gaps between samples."""

    def trial(_, random):
        arms = np.arange(60) % 2
        days = [np.cumsum([0, *schedule(arm, random)]) for arm in arms]
        groups, community = clusters_of([len(own) for own in days]), small_community()
        ids = sample_ids(groups.samples)
        counts = counts_of(groups, background(groups, random), random)
        table = biom.Table(counts.T, community.features, ids)
        columns = {"subject": groups.codes, "time": np.concatenate(days), "y": groups.repeat(arms)}

        def test(method, covariates):
            metadata, seed = pd.DataFrame(columns, index=ids), int(random.integers(2**31))
            options = {"method": method, "covariates": covariates, "sampling_depth": 0}
            return prepared_change(table, metadata, seed, community.tree, **options).pattern()[1]

        yield name, "default", p_values(partial(test, "auto", None))
        if "published" in some_methods(random):
            yield name, "published", p_values(partial(test, "published", "n_samples"))

    return Experiment("ordinary", name, lambda random: None, trial)


def uneven_gaps(arm, random):
    return np.ceil(14 * (1 + arm) * random.lognormal(0, 0.5, random.integers(2, 6)))


def uneven_numbers(arm, random):
    return np.ceil(14 * random.lognormal(0, 0.3, 1 + random.poisson(1.5 + 2 * arm)))


def experiments():
    drifting, timed = partial(continuous, drift=0.7), {"time": "time"}
    yield null("serial correlation", plain([8] * 15), drifting, **timed)
    yield null(
        "serial correlation, binary",
        plain([8] * 15),
        lambda g, m, r: binary(2 * gaussian(g, r, 0.7), r),
        **timed,
    )
    yield null(
        "shared non-linear time trend",
        growing,
        lambda g, m, r: 4 * growth(m["time"]) + gaussian(g, r, 0.5),
        **timed,
    )
    yield null("irregular visits, random slope", irregular, sloped, random_slope=True, **timed)
    yield null("dropouts", dropping_out, drifting, **timed)
    yield null("exposure that switches on", trending, switching_on, **timed)
    yield null(
        "fixed trait, arms sampled 2 and 4 times",
        plain([2] * 15 + [4] * 15),
        lambda g, m, r: g.repeat(g.sizes == 4) * 1,
    )
    yield null(
        "fixed continuous trait", plain(UNEVEN), lambda g, m, r: g.repeat(r.normal(size=g.count))
    )
    yield null("no cluster variance", plain(UNEVEN), partial(continuous, variance=0))
    for count in (6, 8, 10):
        sizes = ([4, 5, 6] * 4)[:count]
        yield null(f"{count} clusters", plain(sizes), drifting, **timed)
        yield null(
            f"{count} clusters, fixed binary trait",
            plain(sizes),
            lambda g, m, r: assigned(g, [g.count // 2] * 2, r),
            **timed,
        )
    yield null("mostly singletons", plain([1] * 80 + [2] * 20 + [3] * 10), continuous)
    yield null("one huge cluster", plain([80] + [3] * 20), drifting)
    for count in (3, 5):
        kinds = {
            "binary": lambda n, r: r.integers(2, size=n),
            "count": lambda n, r: r.poisson(3, n),
        }
        for kind, values in kinds.items():
            traits = partial(rare, clusters=count, values=values)
            yield null(f"{kind} trait in {count} of 30 clusters", plain(UNEVEN), traits)
    yield null(
        "fixed binary trait in 4 of 30 clusters",
        plain(UNEVEN),
        lambda g, m, r: assigned(g, [26, 4], r),
    )
    for label, sizes in {"pairs": [2] * 45, "independent samples": [1] * 60}.items():
        yield null(f"covariate widens both, {label}", widened(sizes), wider_trait, covariates="x")
    yield null("skewed trait", plain(UNEVEN), lambda g, m, r: np.exp(gaussian(g, r)))
    yield null("overdispersed counts", plain(UNEVEN), overdispersed)
    for per_cluster in (5, 10):
        yield null(
            f"ten covariates ({per_cluster} per cluster), 20 clusters",
            ten_covariates([3] * 20, per_cluster),
            after_ten,
            covariates=TEN,
        )
    yield null(
        "ten covariates, binary trait, 50 clusters",
        ten_covariates([3] * 50, 5),
        lambda g, m, r: binary(after_ten(g, m, r), r),
        covariates=TEN,
    )
    yield null(
        "strong confounder", confounded, lambda g, m, r: 3 * m["x"] + gaussian(g, r), covariates="x"
    )
    yield null(
        "strong confounder, binary",
        confounded,
        lambda g, m, r: binary(2 * m["x"] + random_effects(g, None, 1.0, r), r),
        covariates="x",
    )
    yield Experiment("ordinary", "depth related to the trait", lambda random: None, depth_trial)
    yield schedule_null("change-test, gaps related to the trait", uneven_gaps)
    yield schedule_null("change-test, number of samples related to the trait", uneven_numbers)
