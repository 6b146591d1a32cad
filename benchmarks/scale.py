"""The library on large and awkward inputs, and how its cost grows."""

from functools import partial

import numpy as np

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.options import SAMPLE_METRICS

from .inputs import ladder, sparse_study
from .timing import Row, best, once, peak_gigabytes

MODEL = {"trait": "trait", "cluster": "subject", "time": "time", "covariates": "x1"}


def million_draws(options):
    table, tree, metadata = sparse_study(100, 3, 2000, 200)
    distances = stats.sample_distances(table, tree)
    seconds, _ = best(
        partial(stats.association_test, distances, metadata, permutations=10**6, **MODEL), 1
    )
    gigabytes = peak_gigabytes()
    work = "A million draws, 300 samples (library)"
    yield Row("scale", work, seconds, target="5 s, 1 GB", met=seconds < 5 and gigabytes < 1)


def randomization(options):
    def timed(shape, trait, method, rare=0):
        table, tree, metadata = sparse_study(*shape)
        metadata["case"] = metadata["subject"].isin(metadata["subject"].unique()[:rare])
        distances = stats.sample_distances(table, tree, metrics=SAMPLE_METRICS)
        asked = MODEL | {"trait": trait, "method": method}
        return best(partial(stats.association_test, distances, metadata, **asked), 2)[0]

    for trait, kind in {"arm": "a fixed", "trait": "a varying"}.items():
        seconds = timed((10, 10, 2000, 200), trait, "randomization")
        work = f"`randomization`: {kind} trait, 100 samples, six distances (library)"
        yield Row("scale", work, seconds, target="0.2 s", met=seconds < 0.2)
    seconds, flipping = (
        timed((2000, 2, 500, 20), "case", method, rare=5) for method in ("auto", "sign-flip")
    )
    work = "`randomization`: 5 cases in 2,000 clusters, six distances (library)"
    target = f"10x `sign-flip`'s {flipping:.1f} s"
    yield Row("scale", work, seconds, target=target, met=seconds < 10 * flipping)


def growth(options, clusters=100, per_sample=200, draws=9999):
    table, tree, metadata = sparse_study(clusters, 3, 20_000, per_sample)

    def run():
        distances = stats.sample_distances(table, tree)
        return stats.association_test(distances, metadata, permutations=draws, **MODEL)

    work = f"{3 * clusters:,} samples, {table.nnz:,} non-zero counts, {draws:,} draws"
    yield Row("growth", work, best(run, 1)[0])


def awkward(options, work, shape=(100, 3, 2000, 200), deep=False, extra=0, **question):
    """The whole of `analyze`: rarefying, distances, the test and its follow-up."""
    stats.analyze(
        sparse_study(9, 3, 30, 9)[2], table=sparse_study(9, 3, 30, 9)[0], **MODEL
    )  # warms up
    table, tree, metadata = sparse_study(*shape)
    random = np.random.default_rng(0)
    covariates = [f"c{number}" for number in range(extra)]
    metadata[covariates] = random.normal(size=(len(metadata), extra))
    metadata["group"] = [f"g{int(name[1:]) % 8}" for name in metadata["subject"]]
    tree = ladder(table.ids("observation").tolist()) if deep else tree
    asked = MODEL | {"covariates": ["x1", *covariates]} | question
    yield Row(
        "awkward", work, once(partial(stats.analyze, metadata, table=table, tree=tree, **asked))[0]
    )


def awkward_change(options, work, **question):
    table, tree, metadata = sparse_study(200, 6, 3000, 300)
    asked = {"trait": "arm", "individual": "subject", "time": "time", "tree": tree, **question}
    yield Row("awkward", work, best(partial(stats.change_test, table, metadata, **asked), 1)[0])


def awkward_design(options):
    table, tree, metadata = sparse_study(750, 4, 3000, 200)
    metadata["cage"] = metadata["subject"].str[1:].astype(int) // 4
    metadata["diet"] = [f"d{cage % 3}" for cage in metadata["cage"]]
    inputs = {"table": table, "tree": tree, "time": "time"}
    caged = {"terms": "diet*arm*time", "cluster": "cage", "individual": "subject"}
    for work, run in {
        "`factorial_test`, 3,000 samples in cages, seven terms": partial(
            stats.factorial_test, **caged
        ),
        "`power_analysis`, 3,000 samples": partial(
            stats.power_analysis, trait="trait", cluster="subject"
        ),
    }.items():
        yield Row("awkward", work, once(lambda run=run: repr(run(metadata, **inputs)))[0])


def cases(options):
    yield from (million_draws, randomization)
    for larger in ({}, {"clusters": 1000}, {"per_sample": 2500}, {"draws": 99_999}):
        yield partial(growth, **larger)
    variations = {
        "300 samples, 2,000 features": {},
        "1,000 samples, dense table of 2,000 features": {"shape": (250, 4, 2000, 10_000)},
        "2,000 samples in 8 clusters": {"shape": (8, 250, 2000, 200)},
        "2,000 independent samples, permuted": {
            "shape": (2000, 1, 2000, 200),
            **dict.fromkeys(MODEL),
            "trait": "trait",
        },
        "600 samples, 50 covariates": {"shape": (200, 3, 2000, 200), "extra": 50},
        "300 samples, ladder tree 50,000 tips deep": {"shape": (100, 3, 50_000, 500), "deep": True},
        "600 samples, 8 groups and their 28 pairs": {
            "shape": (200, 3, 2000, 200),
            "trait": "group",
        },
        "900 samples, trajectory of 8 groups over 9 visits": {
            "shape": (100, 9, 2000, 200),
            "trait": "group",
            "effect": "trajectory",
        },
        "1,500 samples, `cskat`": {"shape": (500, 3, 2000, 200), "method": "cskat"},
        "1,500 samples, `published`": {"shape": (500, 3, 2000, 200), "method": "published"},
    }
    for work, variation in variations.items():
        yield partial(awkward, work=work, **variation)
    yield awkward_design
    yield partial(awkward_change, work="`change_test`, 200 x 6, all 15 pairs", design="all-pairs")
    yield partial(awkward_change, work="`change_test`, 200 x 6, gamma 0.25", gammas=[0.25])
