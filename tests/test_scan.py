import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import fdrcorrection

from q2_glmm_mirkat import stats

DESIGN = {"cluster": "subject", "time": "visit", "covariates": "x1", "permutations": 499}


@pytest.fixture
def taxonomy(table):
    genera = [f"k__Bacteria; g__G{number // 12}" for number in range(47)]
    return pd.Series([*genera, "k__Bacteria; g__"], table.columns)


def test_each_row_is_that_traits_adaptive_test(table, tree, metadata):
    traits = ["gaussian", "binary", "count"]
    found = stats.scan(table, metadata, traits, tree=tree, **DESIGN)
    alone = [
        stats.analyze(metadata, table=table, tree=tree, trait=t, **DESIGN).result for t in traits
    ]
    assert found["p_value"].tolist() == [result.p_value for result in alone]
    assert found["p_jaccard"].tolist() == [result.p_values["jaccard"] for result in alone]
    np.testing.assert_allclose(found["q_value"], fdrcorrection(found["p_value"])[1])


def test_a_trait_that_cannot_be_tested_is_a_row_with_the_reason(table, metadata):
    metadata = metadata.assign(flat=1, messy=metadata["gaussian"].map("{} mg".format), blank=np.nan)
    metadata.loc["S01.v1", "count"] = np.nan
    found = stats.scan(
        table, metadata, ["flat", "messy", "blank", "subject", "x1", "count"], **DESIGN
    )
    reasons = ["nothing to test", "not plain numbers", "is empty", "both the trait", "both tested"]
    assert all(reason in text for reason, text in zip(reasons, found["not_tested"]))
    last = found.iloc[-1]
    assert (last["q_value"], last["n_samples"], last["left_out"]) == (
        last["p_value"],
        119,
        "S01.v1",
    )


def test_a_mistyped_trait_stops_the_scan(table, metadata):
    with pytest.raises(ValueError, match="no column 'cuont'"):
        stats.scan(table, metadata, ["binary", "cuont"], **DESIGN)


def test_clades(table, tree, metadata, taxonomy):
    table.loc[metadata["binary"] == 1, table.columns[12:24]] *= 4
    table.loc[table.index[5:], table.columns[36:47]] = 0
    found = stats.scan(table, metadata, "binary", tree=tree, taxonomy=taxonomy, level=2, **DESIGN)
    found = found.set_index(found["clade"].str[-2:])
    assert found.index.tolist() == ["G0", "G1", "G2", "G3"]
    assert found.loc["G1", "q_value"] < 0.05
    assert "under 10%" in found.loc["G3", "not_tested"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"level": 3}, "goes down to level 2"), ({}, "both a taxonomy and a level")],
)
def test_faulty_clade_requests(options, message, table, metadata, taxonomy):
    with pytest.raises(ValueError, match=message):
        stats.scan(table, metadata, "binary", taxonomy=taxonomy, **options)
    with pytest.raises(ValueError, match="taxonomy lacks 1 feature"):
        stats.scan(table, metadata, "binary", taxonomy=taxonomy[1:], level=2)


@given(partitions=st.sampled_from([2, 3, 11]), threads=st.integers(1, 2))
def test_results_do_not_depend_on_the_partitioning(partitions, threads, table, metadata, taxonomy):
    def scan(**options):
        traits = ["gaussian", "binary"]
        return stats.scan(table, metadata, traits, taxonomy=taxonomy, level=2, **DESIGN, **options)

    parts = [
        scan(part=(number, partitions), threads=threads) for number in range(partitions, 0, -1)
    ]
    pd.testing.assert_frame_equal(stats.merge_scans(parts), scan(), check_exact=True)
    with pytest.raises(ValueError, match="overlap"):
        stats.merge_scans(parts + parts)


def test_only_all_the_parts_of_one_scan_can_be_merged(table, metadata):
    def part(number, counts=table, rows=metadata, **options):
        traits = ["gaussian", "binary", "count"]
        return stats.scan(counts, rows, traits, part=(number, 3), **DESIGN | options)

    first, second, third = map(part, (1, 2, 3))
    for parts in ([first, second], [first, third], [third]):
        with pytest.raises(ValueError, match="of the scan's 3 tests are missing"):
            stats.merge_scans(parts)
    other_values = metadata.assign(count=metadata["count"].to_numpy()[::-1])
    for foreign in (part(3, seed=1), part(3, table.iloc[:, 1:]), part(3, rows=other_values)):
        with pytest.raises(ValueError, match="different scans"):
            stats.merge_scans([first, second, foreign])
    unnamed = [one.drop(columns=["scan", "fails_with"]) for one in (first, second, third)]
    assert stats.merge_scans(unnamed)["q_value"].notna().all()
    with pytest.raises(ValueError, match="missing"):
        stats.merge_scans(unnamed[::2])
