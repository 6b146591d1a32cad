"""The library beside whichever peers are installed, checking that they agree."""

import json
import shutil
import subprocess
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import biom
import numpy as np
import pandas as pd
from skbio.stats.distance import permanova

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.options import CHANGE_METRICS
from q2_glmm_mirkat.stats.compute import using_threads
from q2_glmm_mirkat.stats.methods.draws import quadratic_forms
from q2_glmm_mirkat.stats.methods.signs import Signs

from .binaries import UNIFRACS, has_permanova, has_unifrac, single_unifrac
from .timing import Row, against, best

MODEL = {"trait": "trait", "cluster": "subject", "covariates": ["x1", "x2"]}


def run_r(options, case, metadata, distances=(), table=None, tree=None):
    """What peers.R reports, or nothing if R or the package is not installed."""
    if not shutil.which(options.rscript):
        return {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        metadata.to_csv(folder / "metadata.csv")
        for number, matrix in enumerate(distances):
            matrix.to_data_frame().to_csv(folder / f"distance-{number}.csv")
        if table is not None:
            table.to_csv(folder / "table.csv")
        if tree is not None:
            tree.write(str(folder / "tree.nwk"))
        script = Path(__file__).with_name("peers.R")
        finished = subprocess.run([options.rscript, script, case], cwd=folder, capture_output=True)
        if finished.returncode not in (0, 3):
            raise RuntimeError(finished.stderr.decode())
        return {} if finished.returncode else json.loads((folder / "peer.json").read_text())


def agree(ours, peer, tolerance, what):
    if not peer:
        return ""
    gap = np.abs(np.asarray(ours) - peer["values"]).max()
    if not gap <= tolerance:
        raise AssertionError(f"{what} differs from the peer's by {gap}")
    return f"{what} within {max(gap, 1e-16):.0e}"


def dense(table):
    frame = table.to_dataframe(dense=True).T
    return frame.loc[:, frame.any()]


def tests(options, samples):
    def timed(study, **model):
        test = partial(stats.association_test, distances, study.metadata, **MODEL | model)
        seconds, result = best(test)
        return seconds, [*result.p_values, result.p_value]

    simulate = partial(stats.simulate, samples // 3, samples_per_cluster=3, effect_size=0.3, seed=7)
    study = simulate()
    distances = stats.sample_distances(study.table, study.tree)
    glmm, cskat = (run_r(options, c, study.metadata, distances.values()) for c in ("glmm", "cskat"))

    slowest = 0
    for family, slope in product(("gaussian", "binomial", "poisson", "negative-binomial"), (0, 1)):
        made = simulate(family=family.replace("negative-binomial", "poisson"), random_slope=slope)
        model = {"time": "time", "random_slope": True} if slope else {}
        slowest = max(slowest, timed(made, family=family, **model)[0])
    default, size = timed(study)[0], f"{samples} samples"
    yield against(
        f"Default test, Gaussian, {size}", default, "GLMMMiRKAT", glmm.get("seconds"), 300
    )
    yield against(
        f"Default test, slowest family and slope, {size}",
        slowest,
        "GLMMMiRKAT, Gaussian",
        glmm.get("seconds"),
        300,
    )
    same = agree(timed(study, method="cskat")[1], cskat, 1e-3, "p of `cskat`")
    yield against(
        f"Default test, Gaussian, {size}",
        default,
        "cSKAT",
        cskat.get("seconds"),
        2 if samples < 300 else 10,
        same,
    )
    seconds, p_values = timed(study, method="published", permutations=5000)
    peer = glmm["seconds"] + glmm["converted"] if glmm else None
    same = agree(p_values, glmm, 0.04, "p")  # four standard errors of the two runs' difference
    yield against(f"`published`, 5,000 draws, {size}", seconds, "D2K + GLMMMiRKAT", peer, 100, same)


def one_distance(options):
    study = stats.simulate(100, samples_per_cluster=3, seed=7)
    matrix = stats.sample_distances(study.table)["braycurtis"]
    trait = study.metadata[["trait"]]
    test = partial(stats.association_test, matrix, trait, "trait", permutations=999)
    seconds, result = best(test)
    peer = run_r(options, "adonis", study.metadata, [matrix])
    same = agree(result.r_squared.iloc[0], peer, 1e-9, "R²")
    yield against(
        "One distance, 300 samples, 999 draws", seconds, "adonis2", peer.get("seconds"), 20, same
    )


def two_groups(options, samples):
    study = stats.simulate(samples, samples_per_cluster=1, family="binomial", seed=7)
    matrix = stats.sample_distances(study.table)["braycurtis"]
    groups = study.metadata[["trait"]]
    for draws, factor in ((999, 2), (9999, 5)):
        test = partial(stats.association_test, matrix, groups, "trait", permutations=draws)
        seconds, result = best(test, 20)
        peer_seconds, same = None, ""
        if has_permanova():
            peer = partial(permanova, matrix, groups, "trait", permutations=draws)
            peer_seconds, theirs = best(peer, 20)
            f = theirs["test statistic"]
            same = agree(result.r_squared.iloc[0], {"values": f / (f + samples - 2)}, 1e-6, "R²")
        work = f"One distance, {samples} independent samples, {draws:,} draws"
        yield against(work, seconds, "scikit-bio's `permanova`", peer_seconds, factor, same)


def five_distances(options):
    study = stats.simulate(200, samples_per_cluster=3, seed=7)
    table = dense(study.table)
    seconds, found = best(partial(stats.sample_distances, table, study.tree))
    peer = run_r(options, "distances", study.metadata, table=table, tree=study.tree)
    same = agree(
        np.concatenate([matrix.data[0] for matrix in found.values()]), peer, 1e-9, "distances"
    )
    yield against(
        "Five distances, 600 x 856",
        seconds,
        "GUniFrac + vegan + D2K",
        peer.get("seconds"),
        100,
        same,
    )


def unifracs(options, study):
    table, tree = (str(options.studies / study / name) for name in ("table.biom", "tree.nwk"))
    peers = {name: partial(single_unifrac, table, tree, name) for name in UNIFRACS}
    theirs = {name: best(peer, 3, within=10) for name, peer in peers.items()}
    for work, metrics, factor in (
        ("Unweighted and weighted UniFrac", ["unweighted_unifrac", "weighted_unifrac"], 2),
        ("Those and generalized UniFrac", UNIFRACS, 10),
    ):
        seconds, found = best(
            lambda m=metrics: stats.sample_distances(biom.load_table(table), tree, metrics=m)
        )
        peer_seconds, same = None, ""
        if has_unifrac():
            peer_seconds = sum(theirs[name][0] for name in metrics)
            values = {"values": [theirs[name][1] for name in metrics]}
            same = agree([found[name].data for name in metrics], values, 1e-4, "distances")
        work = f"{work}, `{study}`, from files"
        yield against(work, seconds, "unifrac-binaries", peer_seconds, factor, same)


def changes(options, work, table, metadata, tree):
    metrics = CHANGE_METRICS if tree else CHANGE_METRICS[:-1]
    choices = {"metrics": metrics, "scales": ["presence", "proportion"], "gammas": [0, 0.5, 1]}
    design = {"individual": "subject", "time": "time", "tree": tree, **choices}
    seconds, found = best(partial(stats.change_distances, table, metadata, **design))
    peer = run_r(options, "pldist", metadata, table=table, tree=tree)
    if peer:
        peer["values"] = np.log(np.sort(peer["values"]))
    same = agree(np.log(sorted(m.data.sum() for m in found.values())), peer, 1e-4, "relative sums")
    return against(work, seconds, "pldist_all", peer.get("seconds"), 100, same)


def simulated_changes(options):
    study = stats.simulate(100, samples_per_cluster=4, seed=7)
    work = "Twelve pldist matrices, 100 x 4 x 856"
    yield changes(options, work, dense(study.table), study.metadata, study.tree)


def real_changes(options):
    folder = options.studies / "flores-gut"
    table = dense(biom.load_table(str(folder / "table.biom")))
    rows = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0).loc[table.index]
    metadata = pd.DataFrame(
        {"subject": rows["PersonalID"], "time": pd.to_numeric(rows["WeeksSinceStart"])}
    )
    yield changes(options, "Eight pldist matrices, `flores-gut`", table, metadata, None)


def resampling(options):
    matrices = [half + half.T for half in np.random.default_rng(0).normal(size=(5, 2000, 2000))]
    signs = Signs(np.ones(2000, dtype=bool), 9999, 0)
    ready = np.ascontiguousarray(signs(slice(0, 9999)))
    peer, _ = best(lambda: [matrix @ ready for matrix in matrices], 1)
    with using_threads(0):
        seconds, _ = best(lambda: quadratic_forms(matrices, lambda batch: [signs(batch)], 9999), 1)
    work = "Resampling, 2,000 clusters, 5 distances"
    yield Row("peers", work, seconds, "numpy's products alone", peer, "0.5x", seconds <= 2 * peer)


def cases(options):
    yield from (partial(tests, samples=samples) for samples in (150, 600))
    yield from (partial(two_groups, samples=samples) for samples in (300, 600))
    yield from (one_distance, five_distances, simulated_changes, resampling)
    if options.studies:
        yield real_changes
        yield from (partial(unifracs, study=name) for name in ("twins-mz", "ecam", "hct-autofmt"))
