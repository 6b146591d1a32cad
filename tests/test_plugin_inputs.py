"""What only QIIME 2's own files and formats can get wrong."""

import sys
from types import ModuleType

import click
import pandas as pd
import pytest
import qiime2
from skbio import DistanceMatrix

from q2_glmm_mirkat.plugin.actions.views import options_as_typed
from q2_glmm_mirkat.stats.errors import option

from .qiime_helpers import action, qiime, results_of, table_artifact, tree_artifact


@pytest.fixture
def saved(tmp_path, metadata):
    """Metadata from a file, with a column `y` that cycles through the labels."""

    def load(labels, directive="#q2:types\t\tcategorical"):
        rows = metadata[["subject"]].assign(y=(labels * 120)[:120])
        header, *lines = rows.to_csv(sep="\t", index_label="id").splitlines()
        (tmp_path / "m.tsv").write_text("\n".join([header, directive, *lines]), encoding="utf-8")
        return qiime2.Metadata.load(str(tmp_path / "m.tsv"))

    return load


def report(table, metadata, **options):
    options = {"trait_column": "y", "cluster_column": "subject", "permutations": 9, **options}
    return results_of(action("adaptive_test")(metadata, table=table_artifact(table), **options)[0])


@pytest.mark.parametrize(
    "labels",
    [
        ["AA", "Aa", "aa"],
        ["0mg", "5mg", "10mg"],
        ["0", "5 mg", "10 mg"],
        ["WT", "het", "null"],
        list("1234567"),
    ],
)
def test_declared_groups_stay_groups_beside_na(labels, saved, table):
    models = report(table, saved([*labels, "NA"]))["null_models"]
    assert {model["response"] for model in models} == {f"y = {label}" for label in labels}


@pytest.mark.parametrize(
    "labels", [["F", "f", "M"], ["5mg", "5 mg", "10mg"], ["0,5", "1,5", "2,5"]]
)
def test_slips_in_a_file_are_still_errors(labels, saved, table):
    with pytest.raises(ValueError, match="Column 'y' holds"):
        report(table, saved(labels))


def test_the_no_missing_directive(saved, table):
    regions = saved(["NA"] * 4 + ["EU"] * 4 + ["AS"] * 4, "#q2:missing\t\tno-missing")
    assert report(table, regions)["n_samples"] == 120
    (individuals,) = action("individual_metadata")(regions, "subject")
    column = individuals.view(qiime2.Metadata).get_column("y")
    assert (column.missing_scheme, column.to_series()["S01"]) == ("no-missing", "NA")


@pytest.mark.parametrize("name", ["#7", "ID", "José"])
@pytest.mark.parametrize(
    "method", ["paired_dissimilarity", "feature_changes", "individual_metadata"]
)
def test_an_awkward_name_gives_an_artifact_that_opens_or_an_error_with_its_column(
    name, method, table, metadata, tmp_path
):
    rows = qiime2.Metadata(metadata.replace({"subject": {"S01": name}}))
    options = {"individual_id_column": "subject", "state_column": "visit"}
    if method == "paired_dissimilarity":
        options |= {"state_1": "1", "state_2": "2"}
    try:
        (made,) = action(method)(table=table_artifact(table), metadata=rows, **options)
    except ValueError as error:
        assert f"Column 'subject' holds {name!r}" in str(error)
        return
    stored = qiime2.Artifact.load(made.save(str(tmp_path / "made.qza")))
    if method == "paired_dissimilarity":
        assert name in stored.view(DistanceMatrix).ids
    else:
        assert name in stored.view(pd.DataFrame).index


def test_options_are_named_as_each_interface_has_them(table, metadata, tmp_path):
    seasons = metadata.assign(visit=metadata["visit"].map(dict(enumerate("wxyz", 1))))
    inputs = {"table": table_artifact(table.assign(stray=1)), "metadata": qiime2.Metadata(seasons)}
    columns = {"individual_id_column": "subject", "state_column": "visit"}
    with pytest.raises(ValueError, match=r"in state_order\."):
        action("longitudinal_dissimilarity")(**inputs, **columns)
    for name, saving in {**inputs, "tree": tree_artifact()}.items():
        saving.save(str(tmp_path / name))
    command = (
        "glmm-mirkat longitudinal-dissimilarity --i-table table.qza --i-phylogeny tree.qza "
        "--m-metadata-file metadata --p-individual-id-column subject --p-state-column visit "
        "--p-state-order w x y z --p-metric unifrac --o-distance-matrix out.qza"
    )
    assert (
        "--p-ignore-missing-features" in qiime(*command.split(), cwd=tmp_path, check=False).stderr
    )


@pytest.mark.parametrize("module_name", ["q2cli", "rachis_cli"])
def test_options_are_spelled_as_on_either_command_line(module_name, monkeypatch):
    monkeypatch.delitem(sys.modules, "q2cli", raising=False)
    monkeypatch.setitem(sys.modules, module_name, ModuleType(module_name))
    with click.Context(click.Command("qiime")), options_as_typed():
        assert option("ignore_missing_features") == "--p-ignore-missing-features"
