"""Taxonomies as other tools write them, and tables that stack their ranks."""

import numpy as np
import pandas as pd
import pytest

from q2_glmm_mirkat import report, stats
from q2_glmm_mirkat.stats.data.taxonomy import classify_features

from .conftest import assert_same, get_note_codes

FEATURES = [f"f{index:02d}" for index in range(48)]
RANKS = ["Bacteria", "Firmicutes", "Clostridia", "Clostridiales", "Lachnospiraceae"]
LINEAGES = [[*RANKS, f"Genus{index % 12}", f"species{index}"] for index in range(48)]
EXPECTED_GENERA = sorted(FEATURES[index::12] for index in range(12))
QUESTION = {"trait": "x2", "cluster": "subject", "permutations": 99}


def add_prefixes(ranks, template="{}__{}", codes="kpcofgs"):
    return [template.format(code, rank) for code, rank in zip(codes, ranks)]


def add_confidences(ranks, template):
    confidence = 80 + int(ranks[-1].rpartition("species")[2]) // 12
    return [template.format(rank, confidence) for rank in ranks]


FORMATS = {
    "greengenes": lambda ranks: "; ".join(add_prefixes(ranks)),
    "gtdb": lambda ranks: ";".join(add_prefixes(ranks, codes="dpcofgs")),
    "silva": lambda ranks: ";".join(add_prefixes(ranks, "D_{}__{}", range(7))),
    "mothur": lambda ranks: "".join(add_confidences(ranks, "{}({});")),
    "metaphlan": lambda ranks: "|".join(add_prefixes(ranks)),
    "sintax": lambda ranks: ",".join(add_confidences(add_prefixes(ranks, "{}:{}"), "{}(0.{})")),
    "rdp": lambda ranks: ";".join(["Root", *ranks]),
    "extra rank": lambda ranks: ";".join(["d__Life", *add_prefixes(ranks)]),
    "biom": add_prefixes,
}


def make_taxonomy(format_name="greengenes"):
    return pd.Series([*map(FORMATS[format_name], LINEAGES)], FEATURES)


def get_genera(taxonomy):
    return sorted(classify_features(taxonomy, FEATURES, None).clades.values())


@pytest.fixture
def counts(table):
    return table.set_axis(FEATURES, axis=1)


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_format_gives_the_same_genera(format_name):
    assert get_genera(make_taxonomy(format_name)) == EXPECTED_GENERA


def test_frames_and_files_are_read(tmp_path):
    qiime = make_taxonomy().to_frame("Taxon").assign(Confidence=0.9)
    dada2 = pd.DataFrame(LINEAGES, FEATURES).iloc[:, 2:6]
    dada2.columns = ["Class", "Order", "Family", "Genus"]
    for index, frame in enumerate([qiime, dada2]):
        frame.to_csv(path := tmp_path / f"{index}.tsv", sep="\t")
        assert get_genera(frame) == get_genera(path) == get_genera(str(path)) == EXPECTED_GENERA
    make_taxonomy("mothur").to_csv(tmp_path / "headerless.tsv", sep="\t", header=False)
    assert get_genera(tmp_path / "headerless.tsv") == EXPECTED_GENERA
    with pytest.raises(stats.InputError, match="could not be read"):
        get_genera(tmp_path / "absent.tsv")
    with pytest.raises(stats.InputError, match="needs a column named 'Taxon'"):
        get_genera(qiime.rename(columns={"Taxon": "name"}))


@pytest.mark.parametrize(
    "placeholder",
    [
        *("__", "NA", "g__", "g__NA", "g__unidentified", "Lachnospiraceae_unclassified"),
        *("g__Incertae_Sedis", "g__Fungi_gen_Incertae_sedis", "D_5__uncultured bacterium"),
    ],
)
@pytest.mark.parametrize("codes", ["kpcofgs", None])
def test_a_placeholder_is_not_a_genus(placeholder, codes):
    lineages = [add_prefixes(ranks) if codes else list(ranks) for ranks in LINEAGES]
    for ranks in lineages[::12]:
        ranks[5] = placeholder
    assert get_genera(dict(zip(FEATURES, map(";".join, lineages)))) == EXPECTED_GENERA[1:]


def test_a_lineage_that_skips_a_rank_is_grouped_by_its_prefix():
    taxonomy = make_taxonomy()
    taxonomy.iloc[::12] = taxonomy.iloc[::12].str.replace("c__Clostridia; ", "")
    assert get_genera(taxonomy) == EXPECTED_GENERA


@pytest.mark.parametrize(("level", "expected"), [(None, "12 common genera"), (7, "common species")])
def test_pages_name_the_rank(level, expected, counts, metadata, tmp_path):
    analysis = stats.analyze(
        metadata, table=counts, taxonomy=make_taxonomy(), level=level, **QUESTION
    )
    assert expected in report.write_report(analysis, tmp_path).read_text("utf-8")


def test_feature_ids_that_are_lineages_supply_the_taxonomy(counts, metadata):
    taxonomy = make_taxonomy("metaphlan")
    table = counts.rename(columns=taxonomy)
    explicit = {"taxonomy": {lineage: lineage for lineage in taxonomy}}
    actual, expected = (
        stats.analyze(metadata, table=table, **QUESTION, **o) for o in ({}, explicit)
    )
    pd.testing.assert_frame_equal(actual.taxa, expected.taxa)
    assert len(actual.taxa) == len(stats.scan(table, metadata, "x2", level=6, permutations=9)) == 12
    assert classify_features(None, [f"gi|{index}|ref|NC_1" for index in range(5)], None) is None


@pytest.mark.parametrize("separator", ["|", ";"])
def test_stacked_ranks_are_reduced_to_the_terminal_features(separator, counts, metadata):
    percentages = 100 * counts.div(counts.sum(axis=1), axis=0)
    ranks = [
        percentages.T.groupby([separator.join(add_prefixes(r)[:level]) for r in LINEAGES]).sum().T
        for level in range(1, 8)
    ]
    actual, expected = (
        stats.analyze(metadata, table=table.round(5), **QUESTION).result
        for table in (pd.concat(ranks, axis=1), ranks[-1])
    )
    assert_same(actual, expected)
    assert set(get_note_codes(actual)) - set(get_note_codes(expected)) == {"stacked_ranks"}


@pytest.mark.parametrize("names", [["Total"], ["root", "Bacteria"], ["reads"]])
def test_totals_beside_the_features_are_an_error(names, counts):
    unclassified = 0 if len(names) == 1 else 7
    table = counts.assign(**dict.fromkeys(names, counts.sum(axis=1) + unclassified))
    with pytest.raises(stats.InputError, match="holds totals") as error:
        stats.sample_distances(table)
    assert all(repr(name) in str(error.value) for name in names)


def test_unclassified_bacteria_and_dominant_features_are_not_totals(counts):
    table = counts.assign(Bacteria=np.arange(len(counts)), Lactobacillus=5 * counts.sum(axis=1))
    assert stats.sample_distances(table)["braycurtis"].shape == (len(counts), len(counts))


def test_a_transposed_table_is_named(table, metadata):
    with pytest.raises(stats.InputError, match="transposed"):
        stats.analyze(metadata, table=table.T, **QUESTION)
    with pytest.raises(stats.InputError, match="transposed"):
        stats.change_test(table.T, metadata, trait="x2", individual="subject", time="day")
    with pytest.raises(stats.InputError, match="transposed"):
        stats.change_distance(table.T, metadata, "subject", "day")
