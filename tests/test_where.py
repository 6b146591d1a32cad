"""`where` gives what filtered files would."""

import pandas as pd
import pytest
import qiime2
from skbio import DistanceMatrix

from q2_glmm_mirkat.plugin.actions.selection import Selection
from q2_glmm_mirkat.stats import InputError

from .qiime_helpers import action, plugin, results_of, table_artifact

TESTED = {"trait_column": "subject_binary", "permutations": 99}
CLUSTERED = {"cluster_column": "subject", "permutations": 99}
VISITS = {"individual_id_column": "subject", "state_column": "visit"}
OPTIONS = {
    "adaptive_test": TESTED | CLUSTERED,
    "kernel_test": TESTED | CLUSTERED,
    "factorial_test": {"terms": ["subject_binary"], **CLUSTERED},
    "power_analysis": {"r_squared": 0.05, "cluster_column": "subject", "clusters": [20]},
    "change_test": TESTED | VISITS,
    "paired_dissimilarity": VISITS,
    "longitudinal_dissimilarity": VISITS,
    "feature_changes": VISITS,
    "individual_metadata": VISITS,
    "scan": {"trait_columns": ["binary"], **CLUSTERED},
    "scan_partition": {"trait_columns": ["binary"], **CLUSTERED},
}


def test_every_action_with_metadata_has_it():
    signatures = {name: one.signature.parameters for name, one in plugin().actions.items()}
    assert {name for name, own in signatures.items() if {"metadata", "where"} <= set(own)} == set(
        OPTIONS
    )
    assert not any("metadata" in own for name, own in signatures.items() if name not in OPTIONS)


@pytest.mark.parametrize("name", OPTIONS)
def test_it_equals_filtering_the_files(name, table, metadata, distances):
    def run(ids, **where):
        inputs = {"table": table_artifact(table.loc[ids])}
        if name == "kernel_test":
            matrix = distances["jaccard"].filter(ids)
            inputs = {"distance_matrix": qiime2.Artifact.import_data("DistanceMatrix", matrix)}
        made = action(name)(
            metadata=qiime2.Metadata(metadata.loc[ids]), **inputs, **OPTIONS[name], **where
        )[0]
        if isinstance(made, qiime2.Visualization):
            found = results_of(made)
            return found["answer"], " ".join(found["cautions"])
        if str(made.type) == "DistanceMatrix":
            return made.view(DistanceMatrix), None
        frame = made.view(pd.DataFrame)
        return frame.select_dtypes("number").to_csv(), " ".join(frame.get("cautions", ())) or None

    selected, said = run(metadata.index, where="visit < 3")
    assert selected == run(metadata.index[metadata["visit"] < 3])[0]
    assert said is None or "selected by this query were used: visit < 3" in said


def select(where, **columns):
    frame = pd.DataFrame(columns, pd.Index(list("abcd"), name="id"))
    return "".join(Selection.of(qiime2.Metadata(frame), where).frame.index)


def test_numbers_beside_na_are_compared_as_numbers():
    assert select("age > 30", age=["9", "31", "NA", "100"]) == "bd"


@pytest.mark.parametrize(
    ("where", "expected"),
    [("age != 'NA' AND age = 9", "a"), ("age % 2 = 0", "d"), ("note = 'x OR age = 5'", "b")],
)
def test_values_that_some_sample_has_are_accepted(where, expected):
    notes = ["a", "x OR age = 5", "c", "d"]
    assert select(where, age=["9", "31", "NA", "100"], note=notes) == expected


def test_ids_and_awkward_column_names_can_be_queried():
    assert (
        select("[body-site]='gut' AND id != 'a'", **{"body-site": ["gut", "gut", "skin", "gut"]})
        == "bd"
    )


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("site='Gut'", "selects no sample.*'site' holds 'gut', 'skin'"),
        ("[site]!='Gut'", "names 'Gut', which no sample has in column 'site'"),
        ("site IN ('gut','skn')", "names 'skn'"),
        ("site='gut' AND NOT (\"site\" <> 'gut' OR site = \"it's\")", 'names "it\'s"'),
        ("site='gut' OR day NOT IN (1, 7)", "names 7"),
        ("place='gut'", "could not be read \\(no such column: place\\)"),
        ("site=gut", "text in single quotes"),
        ("1; DROP TABLE metadata", "could not be read"),
        ("messy='gut'", "differ only in case"),
    ],
)
def test_a_faulty_query_is_an_error(where, cause):
    with pytest.raises(InputError, match=cause):
        select(
            where, site=["gut", "skin"] * 2, messy=["gut", "Gut", "skin", "skin"], day=[1, 2, 3, 4]
        )
