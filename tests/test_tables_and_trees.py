"""Distances against their definitions, and tables and trees as people bring them."""

import io
import resource
import subprocess
import sys

import biom
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist
from skbio import DistanceMatrix, TreeNode

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.data.rarefaction import choose_depth
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.reads import Reads
from q2_glmm_mirkat.stats.simulation.community import random_tree

SMALL = pd.DataFrame([[3, 1, 0], [0, 2, 2], [1, 0, 5]], list("xyz"), list("abc"))


def newick(text, **options):
    return TreeNode.read(io.StringIO(text), **options)


def by_definition(table, tree):
    shares = table.loc[:, table.any()].div(table.sum(axis=1), axis=0)
    below = [
        (
            node.length,
            shares.columns.intersection([tip.name for tip in node.tips(include_self=True)]),
        )
        for node in tree.postorder(include_self=False)
    ]
    below = [(length, tips) for length, tips in below if 0 < len(tips) < shares.shape[1]]
    b = np.array([length for length, _ in below])
    branches = np.column_stack([shares[tips].sum(axis=1) for _, tips in below])

    def unifrac(alpha):
        def between(p, q):
            w, p, q = (values[p + q > 0] for values in (b, p, q))
            return (w * (p + q) ** (alpha - 1) * abs(p - q)).sum() / (w * (p + q) ** alpha).sum()

        return pdist(branches, between)

    return {
        "jaccard": pdist(shares > 0, "jaccard"),
        "braycurtis": pdist(shares, "braycurtis"),
        "unweighted_unifrac": pdist(
            branches > 0, lambda p, q: b @ (p != q) / (b @ np.maximum(p, q))
        ),
        "generalized_unifrac": unifrac(0.5),
        "weighted_unifrac": unifrac(1),
    }


def assert_equal_distances(found, wanted):
    assert list(found) == list(wanted)
    for name, matrix in wanted.items():
        np.testing.assert_allclose(found[name].data, matrix.data, atol=1e-12)


@given(samples=st.sampled_from([2, 7, 70]), features=st.integers(3, 40), seed=st.integers(0, 1000))
def test_distances_follow_their_definitions(samples, features, seed):
    random = np.random.default_rng(seed)
    counts = random.poisson(5, (samples, features)) * (
        random.random((samples, features)) < random.random(features) ** 2
    )
    counts[np.arange(samples), np.arange(samples) % 3] += 1
    table = pd.DataFrame(counts).rename(index="s{}".format, columns="f{}".format)
    tree = random_tree([*table.columns, "extra1", "extra2"], random)
    found = stats.sample_distances(table, tree)
    for name, wanted in by_definition(table, tree).items():
        np.testing.assert_allclose(found[name].condensed_form(), wanted, atol=1e-11)
        DistanceMatrix(found[name].data)  # raises unless symmetric and hollow


def test_identical_samples_are_exactly_zero_apart(table, tree):
    twice = pd.concat([table.head(1), 3 * table.head(1).set_axis(["copy"])])
    assert [matrix[0, 1] for matrix in stats.sample_distances(twice, tree).values()] == [0] * 5


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.div(table.sum(axis=1), axis=0),
        lambda table: 100 * table.div(table.sum(axis=1), axis=0),
        lambda table: table.assign(never_seen=0),
        lambda table: table.astype(pd.SparseDtype(int, 0)),
        lambda table: biom.Table(table.T.to_numpy(), table.columns, table.index),
        lambda table: table.rename(columns=lambda name: name.replace("_", " ")),
    ],
)
def test_forms_of_one_table_give_the_same_distances(convert, table, tree, distances):
    assert_equal_distances(stats.sample_distances(convert(table), tree), distances)


def test_a_tree_read_with_underscores_as_spaces_still_matches(table, tree, distances):
    spaced = newick(str(tree).replace("'", ""))
    assert " " in next(spaced.tips()).name
    assert_equal_distances(stats.sample_distances(table, spaced), distances)


@pytest.mark.parametrize(
    "text",
    [
        "(a:1,b:2,c:3);",
        "(a:1,b:2,c:3):5;",
        "((a:1,b:2):0,c:3);",
        "(((a:0.5):0.5,b:2,(c:1,d:4):2):7,e);",
        "((a:1,b:2,c:3),(d:1,d:1):-1);",
    ],
)
def test_trees_that_differ_only_where_it_cannot_matter(text):
    found = stats.sample_distances(SMALL, newick(text))
    assert found["unweighted_unifrac"]["x", "y"] == pytest.approx(4 / 6)
    assert_equal_distances(found, stats.sample_distances(SMALL, newick("(a:1,(b:2,c:3):0);")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a:1,b:2),c:3);", "missing or negative length on 1 node.*'a', 'b'"),
        ("((a,b),c);", "missing or negative length"),
        ("((a:1,b:-2):1,c:3);", "negative length.*'b'"),
        ("((a:1,b:2):1,(c:3,a:1):1);", "more than one tip named 'a'"),
        ("(a:1,b:2);", "lacks 1 of the table's 3 features: 'c'.*ignore_missing_features"),
        ("(d:1,e:2);", "lacks 3 of the table's 3 features"),
    ],
)
def test_faulty_trees_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        stats.sample_distances(SMALL, newick(text))


def test_features_outside_the_tree_can_be_dropped_and_are_listed(table, tree, metadata, distances):
    extended = table.assign(stray=4)
    found = stats.sample_distances(extended, tree, ignore_missing_features=True)
    assert_equal_distances(found, distances)
    analysis = stats.analyze(
        metadata, table=extended, tree=tree, trait="x1", ignore_missing_features=True
    )
    assert [(e.kind, e.id) for e in analysis.result.exclusions] == [("feature", "stray")]


def test_a_ladder_deeper_than_pythons_stack():
    names, tree = [f"t{number}" for number in range(5000)], TreeNode("t0", 1.0)
    for name in names[1:]:
        tree = TreeNode(length=1.0, children=[tree, TreeNode(name, 1.0)])
    table = pd.DataFrame([np.ones(5000), np.arange(5000) == 4999], ["all", "last"], names)
    found = stats.sample_distances(table.astype(float), tree)["unweighted_unifrac"]
    assert found["all", "last"] == pytest.approx(1 - 1 / 9998)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_impossible_counts_are_named(value):
    table = SMALL.astype(float)
    table.loc["y", "c"] = value
    with pytest.raises(ValueError, match="feature 'c' in sample 'y'"):
        stats.sample_distances(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SMALL.assign(taxon="Bacteria"), "only numbers.*'taxon'"),
        (SMALL.set_axis(list("xxz")), "repeat: 'x'"),
        (SMALL * 0, "empty"),
        (SMALL.mul([1, 0, 1], axis=0), "1 empty sample: 'y'"),
        (SMALL.to_numpy(), "must be a DataFrame"),
    ],
)
def test_faulty_tables_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        stats.sample_distances(table)


def test_one_feature_cannot_be_tested(table, tree, metadata):
    with pytest.raises(stats.UntestableError, match="at least two features"):
        stats.analyze(metadata, table=table[["otu_001"]] + 1, tree=tree, trait="x1")


def test_two_features_can(table, tree, metadata):
    analysis = stats.analyze(
        metadata, table=table.iloc[:, :2] + 50, tree=tree, trait="x1", sampling_depth=0
    )
    assert analysis.result.uninformative == ("jaccard", "unweighted_unifrac")
    assert analysis.ordinations["braycurtis"].explained == pytest.approx([1, 0], abs=1e-6)


@pytest.mark.parametrize("value", [-0.1, np.nan])
def test_impossible_distances_are_named(value, distances, metadata):
    distances["jaccard"].data[[0, 1], [1, 0]] = value
    with pytest.raises(ValueError, match=r"'jaccard'.*'S01\.v1' and 'S01\.v2'"):
        stats.association_test(distances, metadata, "gaussian")


def test_matrices_with_different_samples(distances, metadata):
    distances["jaccard"] = distances["jaccard"].filter(metadata.index[2:])
    with pytest.raises(ValueError, match="'jaccard' lacks 2 samples"):
        stats.association_test(distances, metadata, "gaussian")
    result = stats.association_test(distances, metadata, "gaussian", ignore_missing_samples=True)
    assert [exclusion.reason for exclusion in result.exclusions] == ["not in jaccard"] * 2


def counts_with_depths(depths):
    counts = np.random.default_rng(0).multinomial(depths, [0.5, 0.3, 0.15, 0.05])
    return Table.read(pd.DataFrame(counts, [f"s{depth}" for depth in depths], list("abcd")))


@pytest.mark.parametrize(
    ("asked", "depth", "dropped"),
    [(None, 110, ["s0", "s20"]), (1000, 1000, ["s0", "s20", "s110"]), (0, None, ["s0"])],
)
def test_rarefying(asked, depth, dropped):
    table = counts_with_depths([0, 20, 110, 1000, 1100, 2000, 5000])
    rarefied = Reads.of(table, asked).rarefied(0, once=True)
    assert (rarefied.depth, [exclusion.id for exclusion in rarefied.exclusions]) == (depth, dropped)
    before = table.select(rarefied.table.samples)
    assert (rarefied.table.depths == (depth or before.depths)).all()
    assert (rarefied.table.values.toarray() <= before.values.toarray()).all()


def test_proportions_are_used_as_given_and_estimated_counts_are_not_guessed_at():
    table = counts_with_depths([500, 1000, 5000])
    assert choose_depth(table.proportions(), None).depth is None
    estimated = Table.read(pd.DataFrame(table.values.toarray() * 1.0001))
    for refused, depth in [(table.proportions(), 100), (estimated, None)]:
        with pytest.raises(ValueError, match="sampling_depth to 0"):
            choose_depth(refused, depth)
    with pytest.raises(ValueError, match="the deepest has 5,000"):
        choose_depth(table, 6000)


def test_a_report_lists_empty_and_shallow_samples(table, metadata):
    table.loc["S01.v1"] = 0
    table.loc["S01.v2"] = (table.loc["S01.v2"] > 0) * 1
    result = stats.analyze(metadata, table=table, trait="gaussian", cluster="subject").result
    assert [exclusion.id for exclusion in result.exclusions] == ["S01.v1", "S01.v2"]
    assert result.n_samples == 118


def test_too_many_samples_are_refused_with_an_estimate():
    count = 300_000
    table = biom.Table(
        sparse.csr_matrix(np.ones((2, count))), ["a", "b"], list(map(str, range(count)))
    )
    with pytest.raises(stats.TooLargeError, match=r"needs about 2,160\.0 GB"):
        stats.sample_distances(table)


MANY_SAMPLES = """
ids = [f"s{n}" for n in range(30000)]
random = numpy.random.default_rng(0)
metadata = pandas.DataFrame({"y": random.random(30000), "id": numpy.arange(30000) // 100}, ids)
stats.reads.Reads.of = None  # the refusal must come first
table = pandas.DataFrame(random.poisson(9, (30000, 5)), ids)
stats.analyze(metadata, table=table, trait="y", cluster="id", threads=2)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces an address space limit")
@pytest.mark.parametrize(
    "work", ["stats.sample_distances(pandas.DataFrame(numpy.ones((14000, 2))))", MANY_SAMPLES]
)
def test_a_memory_cap_is_respected(work):
    finished = subprocess.run(
        [sys.executable, "-c", f"import numpy, pandas; from q2_glmm_mirkat import stats\n{work}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2),
        capture_output=True,
        text=True,
    )
    assert "TooLargeError" in finished.stderr
