"""Through the Artifact API and the `qiime` command, where users actually wait."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

from .inputs import sparse_study
from .timing import Row, best, command, interrupted

INPUTS = "--i-table table.qza --i-phylogeny tree.qza --m-metadata-file metadata.tsv"
CLUSTERED = (
    "--p-trait-column trait --p-cluster-column subject --p-state-column time --p-covariates x1"
)


def artifacts(table, tree):
    import qiime2

    kinds = {"table": "FeatureTable[Frequency]", "phylogeny": "Phylogeny[Rooted]"}
    return {
        name: qiime2.Artifact.import_data(kinds[name], view)
        for name, view in zip(kinds, (table, tree))
    }


def save(folder, table, tree, metadata):
    for name, artifact in zip(("table", "tree"), artifacts(table, tree).values()):
        artifact.save(f"{folder}/{name}.qza")
    metadata.to_csv(f"{folder}/metadata.tsv", sep="\t")


def report(folder, action, options, **timing):
    arguments = f"qiime glmm-mirkat {action} {options} --o-visualization report.qzv"
    return command(*arguments.split(), cwd=folder, **timing)


def relative(work, ours, peer, peer_seconds, most):
    seconds, gigabytes = ours
    met = seconds <= most * peer_seconds
    return Row("qiime", work, seconds, peer, peer_seconds, f"at most {most}x", met, "", gigabytes)


def twins(options):
    study = options.studies / "twins-mz"
    metadata = pd.read_csv(study / "metadata.tsv", sep="\t", index_col=0)
    test = (
        f"{INPUTS} --p-trait-column body_mass_index --p-cluster-column familyid --p-covariates age"
    )
    with tempfile.TemporaryDirectory() as folder:
        save(folder, str(study / "table.biom"), str(study / "tree.nwk"), metadata)
        ours = report(folder, "adaptive-test", test, repeats=3)
        yield Row("qiime", "`adaptive-test`, `twins-mz`", ours[0], gigabytes=ours[1])
        first = report(folder, "adaptive-test", test, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield Row(
            "qiime", "The same, first run after installing (compiles)", first[0], gigabytes=first[1]
        )


def ecam(options):
    import qiime2

    study = options.studies / "ecam"
    inputs = f"--i-table {study}/table.qza --m-metadata-file {study}/metadata.tsv"
    test = (
        f"{inputs} --p-trait-column delivery --p-cluster-column host_subject_id "
        "--p-state-column day_of_life --i-phylogeny"
    )
    trivial = (
        f"qiime glmm-mirkat individual-metadata {inputs} "
        "--p-individual-id-column host_subject_id --p-state-column day_of_life "
        "--o-individuals individuals.qza"
    )
    with tempfile.TemporaryDirectory() as folder:
        qiime2.Artifact.import_data("Phylogeny[Rooted]", study / "tree.nwk").save(f"{folder}/tree")
        floor = command(*trivial.split(), cwd=folder, repeats=3)[0]
        sheared, whole = (
            report(folder, "adaptive-test", f"{test} {tree}", repeats=3)
            for tree in ("tree.qza", study / "insertion-tree.qza")
        )
    yield relative("`adaptive-test`, `ecam`", sheared, "`individual-metadata`", floor, 2)
    work = "The same with its SEPP tree of 207,000 tips"
    yield relative(work, whole, "the sheared tree", sheared[0], 1.3)


def nod_mice(options):
    study = options.studies / "nod-mice"
    metadata = pd.read_csv(study / "metadata.tsv", sep="\t", index_col=0)
    design = f"{INPUTS} --p-cluster-column MouseID --p-state-column SampleTime"
    with tempfile.TemporaryDirectory() as folder:
        save(folder, str(study / "table.biom"), str(study / "tree.nwk"), metadata)
        for action, question in (
            ("adaptive-test", "--p-trait-column Antibiotics"),
            ("factorial-test", "--p-terms Antibiotics*Sex*SampleTime"),
            ("power-analysis", "--p-trait-column Antibiotics"),
        ):
            seconds, gigabytes = report(folder, action, f"{design} {question}", repeats=2)
            yield Row("qiime", f"`{action}`, `nod-mice`", seconds, gigabytes=gigabytes)


def registration(options):
    program = (
        "import time, q2_types.plugin_setup; start = time.perf_counter();"
        "import q2_glmm_mirkat.plugin_setup; print(time.perf_counter() - start)"
    )
    seconds = min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(3))
    yield Row("qiime", "Added to other commands", seconds, target="0.1 s", met=seconds <= 0.1)


def small_actions(options):
    """On one study of 300 samples."""
    import qiime2
    from qiime2.plugins.glmm_mirkat import actions

    table, tree, metadata = sparse_study(100, 3, 2000, 200)
    panel = pd.DataFrame(
        np.random.default_rng(0).normal(size=(300, 200)), metadata.index
    ).add_prefix("m")
    given = {
        "metadata": qiime2.Metadata(metadata),
        "state_column": "time",
        **artifacts(table, tree),
    }
    clustered = given | {"cluster_column": "subject", "covariates": ["x1"]}
    calls = {
        "`longitudinal_dissimilarity`": partial(
            actions.longitudinal_dissimilarity,
            metric="unifrac",
            individual_id_column="subject",
            **given,
        ),
        "`simulate`": partial(actions.simulate, clusters=100),
    }
    for name, call in calls.items():
        yield Row("qiime", f"{name}, 300 samples (Artifact API)", best(call, 2)[0])
    test, forecast = (
        best(partial(action, trait_column="trait", **clustered), 2)[0]
        for action in (actions.adaptive_test, actions.power_analysis)
    )
    yield relative(
        "`power_analysis`, 300 samples (Artifact API)", (forecast, None), "`adaptive_test`", test, 3
    )
    one, many = (
        best(partial(actions.scan, traits=qiime2.Metadata(traits), **clustered), 1)[0]
        for traits in (panel[["m0"]], panel)
    )
    yield relative(
        "`scan`, 200 traits, 300 samples (Artifact API)", (many, None), "one trait", one, 40
    )


def at_scale(options, work, shape, action, question, seconds=120, gigabytes=6):
    with tempfile.TemporaryDirectory() as folder:
        save(folder, *sparse_study(*shape))
        taken, peak = report(folder, action, f"{INPUTS} {question}")
    target, met = f"{seconds:.0f} s, {gigabytes} GB", taken < seconds and peak < gigabytes
    yield Row("scale", work, taken, target=target, met=met, gigabytes=peak)
    return taken


def many_samples(options):
    """The time of the larger may grow as the pairs do."""
    seconds = 90
    for clusters, size, gigabytes in ((2500, 4, 4), (5000, 5, 12)):
        work = (
            f"`adaptive-test`: {clusters * size:,} samples x 50,000 features (500 a sample), "
            f"{clusters:,} clusters"
        )
        shape = (clusters, size, 50_000, 500)
        run = at_scale(options, work, shape, "adaptive-test", CLUSTERED, seconds, gigabytes)
        seconds = 2.5**2 * (yield from run)


def many_visits(options):
    """The covariate's own courses in time make 900 terms."""
    table, tree, metadata = sparse_study(100, 30, 2000, 200)
    metadata["site"] = "site " + (metadata["subject"].str[1:].astype(int) // 2 % 30).astype(str)
    metadata["visit"] = "visit " + (metadata["time"] + 1).astype(str)
    question = (
        f"{INPUTS} --p-trait-column arm --p-cluster-column subject --p-state-column visit "
        "--p-covariates site --p-effect trajectory"
    )
    with tempfile.TemporaryDirectory() as folder:
        save(folder, table, tree, metadata)
        seconds, peak = report(folder, "adaptive-test", question)
        arguments = f"qiime glmm-mirkat adaptive-test {question} --o-visualization report.qzv"
        moments = seconds * np.linspace(0.25, 0.75, 5)
        wait = max(interrupted(*arguments.split(), cwd=folder, after=moment) for moment in moments)
    work = "`trajectory`: 30 labelled visits, a 30-level covariate, 3,000 samples"
    yield Row("scale", work, seconds, target="20 s", met=seconds < 20, gigabytes=peak)
    work = "From Ctrl-C to its exit, the worst of five moments"
    yield Row("scale", work, wait, target="2 s", met=wait < 2, gigabytes=peak)


def cases(options):
    yield from (twins, ecam, nod_mice) if options.studies else ()
    yield from (registration, small_actions, many_samples, many_visits)
    work = "`change-test`: 2,000 individuals x 5 times x 10,000 features (500 a sample)"
    question = "--p-trait-column arm --p-individual-id-column subject --p-state-column time"
    yield partial(
        at_scale, work=work, shape=(2000, 5, 10_000), action="change-test", question=question
    )
