"""Our Newick reader, against scikit-bio's."""

import io
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from skbio import TreeNode

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.data.trees import Nodes

from .conftest import REFERENCE

SPACE = st.sampled_from(["", "", " ", "\n", "\r\n\t"])
COMMENT = st.sampled_from(["", "", "", "[&&NHX:a=1]", "[(,;)]", "[a[b]c]"])
# scikit-bio takes a quoted label of one sign, such as ':', for that sign.
QUOTED = st.text("ab_ (),:;[]'é", max_size=6).map("q{}z".format)
LABEL = st.text("ab_.-1é", max_size=4) | QUOTED.map(
    lambda text: "'" + text.replace("'", "''") + "'"
)
LENGTH = st.sampled_from(["", ":0", ":1.5", ":2e-3", ":-1", ": .25"])
NODE = st.tuples(SPACE, LABEL, LENGTH, COMMENT, SPACE).map("".join)
TREES = st.recursive(
    NODE,
    lambda inner: st.tuples(st.lists(inner, min_size=1, max_size=3), NODE).map(
        lambda parts: f"({','.join(parts[0])}){parts[1]}"
    ),
    max_leaves=8,
).map("({});".format)


def shape(nodes, node=0):
    children = [shape(nodes, at) for at, parent in enumerate(nodes.parents) if parent == node]
    return nodes.names[node], nodes.lengths[node], children


def theirs(text):
    tree = TreeNode.read(io.StringIO(text), "newick", verify=False, convert_underscores=False)
    return shape(Nodes.read(tree))


@settings(max_examples=300)
@given(TREES)
def test_it_reads_what_scikit_bio_reads(text):
    assert shape(Nodes.parse(text)) == theirs(text)


@settings(max_examples=300)
@given(TREES, st.integers(0, 200), st.sampled_from(["", "(", ")", ",", ";", "'", "[", " x "]))
def test_a_damaged_tree_is_refused_or_read_as_scikit_bio_reads_it(text, at, put):
    at %= len(text)
    damaged = text[:at] + put + text[at + 1 :]
    assume(not re.search(r"'[\[\]]", damaged))  # scikit-bio lets a quote escape a comment's bracket
    try:
        ours = shape(Nodes.parse(damaged))
    except ValueError:
        return
    assert ours == theirs(damaged)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "(a,b)",
        "((a,b);",
        "(a,b));",
        "(a b,c);",
        "(a:x,b);",
        "(a,b),c;",
        "(a,b)(c);",
        "('a,b);",
        "(a,b);(c,d);",
    ],
)
def test_a_malformed_file_is_an_error(text, tmp_path):
    (tmp_path / "tree.nwk").write_text(text)
    with pytest.raises(stats.InputError, match="cannot be read as a Newick file"):
        Nodes.read(tmp_path / "tree.nwk")


def test_a_quote_in_a_comment_means_nothing():
    assert Nodes.parse("(a[the 5']:1,b[it's]:2);") == Nodes.parse("(a:1,b:2);")


def test_a_path_gives_the_trees_distances(table, distances):
    assert stats.sample_distances(table, REFERENCE / "tree.nwk") == distances
