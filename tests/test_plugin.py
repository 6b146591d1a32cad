"""The actions, through the Artifact API and the `qiime` command."""

import importlib.util
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import qiime2
from qiime2.sdk import usage
from skbio import DistanceMatrix

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.plugin.actions.scan import scan as scan_pipeline

from .conftest import REFERENCE
from .qiime_helpers import action, plugin, qiime, results_of, table_artifact, tree_artifact

STORED = Path(__file__).parent / "stored"
ACTIONS = [
    *("adaptive_test", "kernel_test", "factorial_test", "change_test"),
    *("power_analysis", "simulate", "individual_metadata"),
    *("paired_dissimilarity", "longitudinal_dissimilarity", "feature_changes"),
    *("scan", "scan_partition", "merge_scans", "scan_report"),
]
DESIGN = {"cluster_column": "subject", "state_column": "visit", "permutations": 999}
INDIVIDUALS = {"individual_id_column": "subject", "state_column": "visit"}


@pytest.fixture
def loaded():
    return qiime2.Metadata.load(str(REFERENCE / "metadata.tsv"))


@pytest.fixture
def files(tmp_path, table):
    """The reference study on disk, and the options that name it."""
    table_artifact(table).save(str(tmp_path / "table.qza"))
    tree_artifact().save(str(tmp_path / "tree.qza"))
    inputs = "--i-table table.qza --i-phylogeny tree.qza --p-cluster-column subject"
    return [*inputs.split(), "--m-metadata-file", REFERENCE / "metadata.tsv"]


def test_these_are_all_the_actions():
    assert sorted(plugin().actions) == sorted(ACTIONS)


@pytest.mark.parametrize("name", ACTIONS)
def test_usage_example_runs(name):
    (example,) = action(name).examples.values()
    example(usage.ExecutionUsage())  # each example asserts on its own outputs


@pytest.mark.parametrize("name", ACTIONS)
def test_signature_has_help_and_only_types_that_galaxy_can_template(name):
    signature = action(name).signature
    assert all(spec.has_description() for spec in signature.signature_order.values())
    single = r"Bool|Str|Str % Choices\([^|]*\)|(Int|Float)( % Range\([^|]*\))?"
    allowed = rf"Metadata|List\[({single})\]|({single})( \| ({single}))?"
    for spec in signature.parameters.values():
        assert re.fullmatch(allowed, repr(spec.qiime_type))


def test_the_command_gives_the_librarys_result_with_seed_and_citations(
    files, tmp_path, table, tree, metadata
):
    options = (
        "--p-trait-column binary --p-state-column day --p-covariates x1 x2 --o-visualization r.qzv"
    )
    qiime("glmm-mirkat", "adaptive-test", *files, *options.split(), cwd=tmp_path)
    question = {"trait": "binary", "cluster": "subject", "time": "day", "covariates": ["x1", "x2"]}
    wanted = stats.analyze(metadata, table=table, tree=tree, **question).result
    report = qiime2.Visualization.load(str(tmp_path / "r.qzv"))
    found = results_of(report)
    assert (found["p_value"], found["method"]) == (wanted.p_value, "sign-flip")
    assert found["p_values"] == dict(wanted.p_values)
    with zipfile.ZipFile(tmp_path / "r.qzv") as archive:
        assert (
            "random_seed: 0"
            in archive.read(f"{report.uuid}/provenance/action/action.yaml").decode()
        )
        assert b"fgene.2019.00458" in archive.read(f"{report.uuid}/provenance/citations.bib")


def test_the_command_shows_an_errors_cause(files, tmp_path):
    options = ["--p-trait-column", "binnary", "--o-visualization", "r.qzv"]
    finished = qiime("glmm-mirkat", "adaptive-test", *files, *options, cwd=tmp_path, check=False)
    assert finished.returncode == 1
    assert "The closest are: 'binary'" in finished.stderr


def test_ready_matrices_beside_or_instead_of_a_table(table, distances, loaded):
    given = [qiime2.Artifact.import_data("DistanceMatrix", m) for m in distances.values()]

    def run(name, **inputs):
        return results_of(
            action(name)(metadata=loaded, trait_column="count", **DESIGN, **inputs)[0]
        )

    own = run(
        "adaptive_test", table=table_artifact(table), phylogeny=tree_artifact(), sampling_depth=0
    )
    five = run(
        "adaptive_test",
        table=table_artifact(table),
        phylogeny=tree_artifact(),
        sampling_depth=0,
        metrics=list(distances),
    )
    mixed = {"table": table_artifact(table), "distance_matrices": given[2:], "sampling_depth": 0}
    assert run("adaptive_test", labels=list(distances)[2:], **mixed)["p_values"] == own["p_values"]
    assert run("adaptive_test", distance_matrices=given)["p_value"] == five["p_value"]
    assert run("kernel_test", distance_matrix=given[1])["p_value"] == own["p_values"]["braycurtis"]
    for labels, message in [
        (["a"], "one distinct label"),
        (["jaccard", "b", "c"], "another label"),
    ]:
        with pytest.raises(ValueError, match=message):
            run("adaptive_test", labels=labels, **mixed)
    with pytest.raises(ValueError, match="feature table or at least one"):
        run("adaptive_test")


def test_relative_frequencies_and_presence(table, loaded):
    def run(frame, kind, **options):
        inputs = {"table": table_artifact(frame, kind), "metadata": loaded, **DESIGN, **options}
        return results_of(action("adaptive_test")(trait_column="binary", **inputs)[0])

    shares = table.div(table.sum(axis=1), axis=0)
    for options in ({}, {"sampling_depth": 0}):
        given, counts = (
            run(shares, "RelativeFrequency", **options),
            run(table, "Frequency", **options),
        )
        assert given["sampling_depth"] == counts["sampling_depth"]
        unrecovered = ["aitchison"] if options else []
        assert given["p_values"] == {
            k: p for k, p in counts["p_values"].items() if k not in unrecovered
        }
    present = run((table > 0) * 1, "PresenceAbsence")
    assert present["p_values"] == {"jaccard": counts["p_values"]["jaccard"]}


def test_a_file_as_a_spreadsheet_saves_it(tmp_path, table, metadata):
    saved = metadata[["subject", "x1", "binary"]].astype(object)
    saved = saved.assign(
        site=metadata["count"] % 3, binary=metadata["binary"].map({0: "FALSE", 1: "TRUE"})
    )
    saved.loc["blank"] = [None, "not applicable", None, None]
    saved.columns = ["Subject ID", "2nd-dose (µg)", "肥満", "site"]
    header, *lines = saved.to_csv(sep="\t", index_label="sample-id").splitlines()
    lines = [header, "#q2:types\t\t\t\tcategorical", *lines[:9], "\t\t\t\t", *lines[9:], "", ""]
    path = tmp_path / "saved.tsv"
    path.write_bytes("\r\n".join(lines).replace("S07\t", " S07 \t").encode())
    (report,) = action("adaptive_test")(
        table=table_artifact(table),
        metadata=qiime2.Metadata.load(str(path)),
        trait_column="肥満",
        cluster_column="Subject ID",
        covariates=["2nd-dose (µg)", "site"],
        sampling_depth=0,
    )
    clean = metadata.assign(site=(metadata["count"] % 3).map("site {}".format))
    three = stats.sample_distances(table, metrics=["jaccard", "braycurtis", "aitchison"])
    wanted = stats.association_test(three, clean, "binary", "subject", ["x1", "site"])
    assert results_of(report)["p_values"] == dict(wanted.p_values)


def test_change_matrices_and_individual_metadata_feed_kernel_test(table, loaded):
    pair = {
        "table": table_artifact(table),
        "metadata": loaded,
        "state_1": "1",
        "state_2": "3",
        **INDIVIDUALS,
    }
    outcome = {"trait_column": "followup", "event_column": "event", "covariates": ["x2"]}
    (matrix,) = action("paired_dissimilarity")(scale="clr", **pair)
    (individuals,) = action("individual_metadata")(metadata=loaded, **INDIVIDUALS)
    rows = individuals.view(qiime2.Metadata)
    assert rows.ids == matrix.view(DistanceMatrix).ids
    (by_hand,) = action("kernel_test")(distance_matrix=matrix, metadata=rows, **outcome)
    (at_once,) = action("change_test")(scale=["clr"], sampling_depth=0, **pair, **outcome)
    assert results_of(by_hand)["p_value"] == results_of(at_once)["p_value"]


def test_individual_metadata_keeps_column_types_and_counts_the_tables_samples(table, metadata):
    rows = qiime2.Metadata(metadata.assign(cage=metadata["followup"].astype(str)))
    counted = {"metadata": rows, "table": table_artifact(table.iloc[1:]), **INDIVIDUALS}
    found = action("individual_metadata")(**counted)[0].view(qiime2.Metadata)
    assert [found.columns[name].type for name in ("cage", "followup")] == ["categorical", "numeric"]
    assert found.to_dataframe()["n_samples"].tolist()[:2] == [3, 4]


def test_a_scan_of_a_panel_is_a_table_and_metadata(table, loaded, metadata):
    panel = qiime2.Metadata(
        metadata[["gaussian", "count"]].iloc[3:].set_axis(["NA", "=1+1"], axis=1)
    )
    inputs = {"table": table_artifact(table), "metadata": loaded, "traits": panel, **DESIGN}
    results, _ = action("scan")(trait_columns=["binary"], partitions=4, **inputs)
    frame = results.view(pd.DataFrame)
    assert frame["trait"].tolist() == ["binary", "NA", "=1+1"]
    assert frame["n_samples"].tolist() == [120, 117, 117]
    assert results.view(qiime2.Metadata).columns["q_value"].type == "numeric"
    pd.testing.assert_frame_equal(
        frame, action("scan_partition")(trait_columns=["binary"], **inputs)[0].view(pd.DataFrame)
    )
    with pytest.raises(ValueError, match="both have the columns"):
        action("scan_partition")(**inputs | {"traits": loaded})


@pytest.mark.skipif(
    not importlib.util.find_spec("parsl"), reason="this framework has no --parallel"
)
@pytest.mark.skipif(
    qiime2.__version__.startswith("2024.5"),
    reason="its workers can delete a pipeline's provenance, which 2024.10 mends",
)
def test_scan_on_two_parsl_workers_gives_the_serial_result(files, tmp_path):
    (tmp_path / "parsl.toml").write_text(
        '[parsl]\nstrategy = "None"\n[[parsl.executors]]\nclass = "HighThroughputExecutor"\n'
        'label = "default"\naddress = "127.0.0.1"\nmax_workers_per_node = 2\n'
        '[parsl.executors.provider]\nclass = "LocalProvider"\n'
    )
    scan = ["glmm-mirkat", "scan", *files, "--p-trait-columns", "gaussian", "binary", "count", "x1"]
    qiime(*scan, "--output-dir", "serial", cwd=tmp_path)
    parallel = "--p-partitions 2 --parallel-config parsl.toml --output-dir parallel"
    qiime(*scan, *parallel.split(), cwd=tmp_path)
    serial, spread = (
        qiime2.Artifact.load(str(tmp_path / n / "results.qza")) for n in ("serial", "parallel")
    )
    pd.testing.assert_frame_equal(
        spread.view(pd.DataFrame), serial.view(pd.DataFrame), check_exact=True
    )
    with zipfile.ZipFile(tmp_path / "parallel" / "results.qza") as archive:
        records = [
            archive.read(name) for name in archive.namelist() if name.endswith("action.yaml")
        ]
    assert (
        sum(b"action: scan_partition" in r and b"HighThroughputExecutor" in r for r in records) == 2
    )


def test_stored_artifacts_still_open_whole():
    """These files were written by 0.1.0. Never make them again: add newer ones beside them."""
    changes, individuals, scan = (
        qiime2.Artifact.load(str(STORED / f"{name}-0.1.0.qza"))
        for name in ("changes", "individuals", "scan")
    )
    for artifact in (changes, individuals, scan):
        artifact.validate()
    np.testing.assert_allclose(changes.view(pd.DataFrame), [[-0.25, 0.25], [0.125, -0.125]])
    assert individuals.view(qiime2.Metadata).to_dataframe().to_dict("index") == {
        "a": {"arm": "drug", "n_samples": 2, "time_span": 7},
        "b": {"arm": "placebo", "n_samples": 2, "time_span": 7},
    }
    rows = scan.view(pd.DataFrame)
    assert rows.shape == (2, 22)
    assert rows.loc["test-1", ["trait", "n_samples", "method"]].tolist() == [
        "binary",
        120,
        "sign-flip",
    ]
    assert "both the trait and the cluster" in rows.loc["test-2", "not_tested"]
    assert scan.view(qiime2.Metadata).ids == ("test-1", "test-2")


@pytest.mark.parametrize(
    ("version", "doubted"), [("0.1.0", False), ("0.2.0", True), ("0.2.0-sizes", False)]
)
def test_every_stored_scan_can_be_merged_and_reported(version, doubted, tmp_path):
    stored = qiime2.Artifact.load(str(STORED / f"scan-{version}.qza"))
    stored.validate()
    rows, merged = stored.view(pd.DataFrame), action("merge_scans")([stored])[0].view(pd.DataFrame)
    pd.testing.assert_frame_equal(merged[rows.columns], rows)
    action("scan_report")(stored)[0].export_data(str(tmp_path))
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert ("1 of those does not hold after allowing for pen" in page) == doubted
    assert ("log2 fold change" in page) == version.endswith("sizes")


@pytest.mark.parametrize("kind", ["AssociationScan", "SampleData[StudyMetadata]"])
def test_a_file_of_another_kind_is_not_imported(kind):
    with pytest.raises(qiime2.plugin.ValidationError):
        qiime2.Artifact.import_data(kind, str(REFERENCE / "tree.nwk"))


def test_scan_waits_for_its_parts_before_merging():
    """Or with --parallel, QIIME 2 2024.10 hangs."""
    events = []

    class Part:
        @property
        def uuid(self):
            events.append("waited")

    def get_action(plugin, name):
        return lambda *_, **__: events.append(name) or (Part(),)

    scan_pipeline(SimpleNamespace(get_action=get_action), None, None, partitions=2)
    assert events == [*["scan_partition"] * 2, "waited", "waited", "merge_scans", "scan_report"]
