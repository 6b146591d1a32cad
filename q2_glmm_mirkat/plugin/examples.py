"""A usage example for each action, on a small simulated study. The tests run them all."""

from functools import cache
from typing import Any

import qiime2

_SUBJECTS = {"individual_id_column": "subject", "state_column": "time"}
_CLUSTERED = {"cluster_column": "subject", "state_column": "time"}


@cache
def _study() -> Any:
    from .. import stats

    community = stats.Community.synthetic(features=60)
    study = stats.simulate(24, samples_per_cluster=3, effect_size=2, community=community)
    study.metadata["arm"] = study.metadata["x1"].map({0: "placebo", 1: "treated"})
    return study


def _artifact(use: Any, name: str, kind: str, view: Any) -> Any:
    return use.init_artifact(name, lambda: qiime2.Artifact.import_data(kind, view()))


def _metadata(use: Any) -> Any:
    return use.init_metadata("metadata", lambda: qiime2.Metadata(_study().metadata))


def _table(use: Any) -> dict[str, Any]:
    table = _artifact(use, "table", "FeatureTable[Frequency]", lambda: _study().table)
    return {"table": table, "metadata": _metadata(use)}


def _table_and_tree(use: Any) -> dict[str, Any]:
    tree = _artifact(use, "tree", "Phylogeny[Rooted]", lambda: _study().tree)
    return {**_table(use), "phylogeny": tree}


def _run(use: Any, action: str, outputs: dict[str, str], **inputs: Any) -> Any:
    return use.action(
        use.UsageAction("glmm_mirkat", action),
        use.UsageInputs(**inputs),
        use.UsageOutputNames(**outputs),
    )


def adaptive_test(use: Any) -> None:
    inputs = _table_and_tree(use) | _CLUSTERED | {"covariates": ["x1", "x2"]}
    (report,) = _run(
        use, "adaptive_test", {"visualization": "report"}, trait_column="trait", **inputs
    )
    report.assert_output_type("Visualization")


def kernel_test(use: Any) -> None:
    def bray_curtis() -> Any:
        from .. import stats

        return stats.sample_distances(_study().table)["braycurtis"]

    inputs = {"distance_matrix": _artifact(use, "bray_curtis", "DistanceMatrix", bray_curtis)}
    inputs |= {"metadata": _metadata(use), "trait_column": "trait", **_CLUSTERED}
    (report,) = _run(use, "kernel_test", {"visualization": "report"}, label="Bray-Curtis", **inputs)
    report.assert_output_type("Visualization")


def factorial_test(use: Any) -> None:
    inputs = _table_and_tree(use) | _CLUSTERED | {"terms": ["arm*time"]}
    (report,) = _run(use, "factorial_test", {"visualization": "report"}, **inputs)
    report.assert_output_type("Visualization")


def power_analysis(use: Any) -> None:
    inputs = _table(use) | _CLUSTERED | {"r_squared": 0.03, "samples_per_cluster": [2, 4]}
    (report,) = _run(use, "power_analysis", {"visualization": "report"}, **inputs)
    report.assert_output_type("Visualization")


def change_test(use: Any) -> None:
    inputs = _table_and_tree(use) | _SUBJECTS | {"state_1": "1", "state_2": "3"}
    (report,) = _run(use, "change_test", {"visualization": "report"}, trait_column="arm", **inputs)
    report.assert_output_type("Visualization")


def paired_dissimilarity(use: Any) -> None:
    inputs = _table(use) | _SUBJECTS | {"state_1": "1", "state_2": "3", "scale": "clr"}
    (matrix,) = _run(use, "paired_dissimilarity", {"distance_matrix": "paired"}, **inputs)
    matrix.assert_output_type("DistanceMatrix")


def longitudinal_dissimilarity(use: Any) -> None:
    inputs = _table_and_tree(use) | _SUBJECTS | {"metric": "unifrac"}
    (matrix,) = _run(use, "longitudinal_dissimilarity", {"distance_matrix": "volatility"}, **inputs)
    matrix.assert_output_type("DistanceMatrix")


def feature_changes(use: Any) -> None:
    inputs = _table(use) | _SUBJECTS | {"state_1": "1", "state_2": "3"}
    (changes,) = _run(use, "feature_changes", {"changes": "changes"}, **inputs)
    changes.assert_output_type("FeatureTable[FeatureChange]")


def individual_metadata(use: Any) -> None:
    inputs = {"metadata": _metadata(use), **_SUBJECTS}
    (individuals,) = _run(use, "individual_metadata", {"individuals": "individuals"}, **inputs)
    individuals.assert_has_line_matching("metadata.tsv", r"id\tx1\tarm\tn_samples\ttime_span")


def simulate(use: Any) -> None:
    outputs = {"table": "table", "phylogeny": "tree", "metadata": "metadata"}
    table, _, _ = _run(use, "simulate", outputs, clusters=20, serial_correlation=0.5, features=100)
    table.assert_output_type("FeatureTable[Frequency]")


def scan(use: Any) -> None:
    inputs = _table_and_tree(use) | _CLUSTERED | {"trait_columns": ["trait", "x2", "arm"]}
    results, _ = _run(use, "scan", {"results": "results", "visualization": "report"}, **inputs)
    results.assert_has_line_matching("scan.tsv", r"test-3\tarm\twhole community\t0\.\d+")


def _partition(use: Any, inputs: dict[str, Any], number: int) -> Any:
    share = {"trait_columns": ["trait", "arm"], "partitions": 2, "partition": number}
    return _run(
        use, "scan_partition", {"results": f"part{number}"}, **inputs, **_CLUSTERED, **share
    )[0]


def scan_partition(use: Any) -> None:
    _partition(use, _table(use), 2).assert_has_line_matching("scan.tsv", r"test-2\tarm")


def merge_scans(use: Any) -> None:
    inputs = _table(use)
    parts = [_partition(use, inputs, number) for number in (1, 2)]
    (results,) = _run(use, "merge_scans", {"results": "results"}, parts=parts)
    results.assert_has_line_matching("scan.tsv", r"test-1\ttrait")


def scan_report(use: Any) -> None:
    results = _partition(use, _table(use), 1)
    (report,) = _run(use, "scan_report", {"visualization": "report"}, results=results)
    report.assert_output_type("Visualization")
