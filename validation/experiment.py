"""What an experiment is, and a microbiome against which many traits can be tested quickly."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import biom
import numpy as np
import pandas as pd
from skbio import TreeNode

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.asking import ask
from q2_glmm_mirkat.stats.changes.claims import ChangeTest
from q2_glmm_mirkat.stats.changes.sampling import Sampling
from q2_glmm_mirkat.stats.data.metadata import SampleRows
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.design.design import Design
from q2_glmm_mirkat.stats.design.variables import Variables
from q2_glmm_mirkat.stats.distances.catalogue import DISTANCES, choose_distances
from q2_glmm_mirkat.stats.distances.symmetric import labelled
from q2_glmm_mirkat.stats.followup.unused import Unused
from q2_glmm_mirkat.stats.reads import Reads
from q2_glmm_mirkat.stats.study import Study

DRAWS = 999
CHUNK = 100
RAREFACTIONS = 2  # in a test of change, whose usual number would take days here
STUDIES = "GLMM_MIRKAT_STUDIES"  # an environment variable, so that worker processes see it

Row = tuple[str, str, dict[str, float]]  # design, method, p-values


@dataclass(frozen=True)
class Experiment:
    """`world(random)` makes a microbiome; `trial(world, random)` tests fresh traits against it."""

    suite: str
    name: str
    world: Callable
    trial: Callable[..., Iterator[Row]]
    share: float = 1.0  # of the requested replicates: power needs fewer than size does
    chunk: int = CHUNK  # trials that are saved together

    @classmethod
    def from_function(cls, suite, name, compute_p_value, share=1.0, **criteria):
        """Return an experiment of `compute_p_value(rng)`, whose rows also hold `criteria`."""

        def trial(_, rng):
            try:
                p_value = compute_p_value(rng)
            except stats.UntestableError:
                p_value = np.nan
            yield name, "default", {"adaptive": p_value, **criteria}

        return cls(suite, name, lambda rng: None, trial, share)


class Microbiome:
    """Distances, and the kernels made from them, shared by the tests of many traits."""

    def __init__(self, distances, metadata, counts=None):
        self.distances, self.metadata, self.counts = distances, metadata, counts
        self._studies = {}

    @classmethod
    def of(cls, counts, community, groups, **columns):
        ids = sample_ids(groups.samples)
        table = biom.Table(counts.T, community.features, ids)
        metadata = pd.DataFrame({"subject": groups.codes, **columns}, index=ids)
        return cls(default_distances(table, community.tree, 0), metadata, counts)

    def compare(self, columns, random, trait="y", **question):
        question = {"cluster": "subject", "permutations": DRAWS, **question}
        asked = ask(trait, seed=int(random.integers(2**31)), **question)
        rows = SampleRows.match(self.metadata.assign(**columns), self.metadata.index)
        variables = Variables.context(rows, asked).with_trait(rows, asked)
        kind = asked.method.rarefies_once
        if kind not in self._studies:
            beyond = {name for name, one in DISTANCES.items() if kind and not one.in_papers}
            distances = {name: one for name, one in self.distances.items() if name not in beyond}
            self._studies[kind] = Study(rows, variables, Unused(rows, ()), distances)
        return self._studies[kind].test(Design.build(variables, asked))

    def study(self, design):
        return self._studies[design.question.method.rarefies_once]

    def of_samples(self, metadata):
        return Microbiome(self.distances, metadata)

    def test(self, columns, random, **question):
        return p_values(lambda: self.compare(columns, random, **question))


def default_distances(table, tree=None, sampling_depth=None, seed=0, once=False):
    """Those that `adaptive-test` takes."""
    reads = Reads.of(Table.read(table), sampling_depth).matched(tree, False).rarefied(seed, once)
    wanted = reads.usable(choose_distances(None, tree is not None, once))
    found = reads.distances(reads.profiles(reads.table.samples), wanted)
    return {name: labelled(matrix.redundant_form(), matrix.ids) for name, matrix in found.items()}


def p_values(run):
    """By distance and "adaptive"; a design that is refused has none."""
    try:
        result = run()
    except stats.InputError:  # also a simulated count that happens to be 999
        return {"adaptive": np.nan}
    return {**result.p_values, "adaptive": result.p_value, "clusters": result.design.units.count}


def prepared_change(
    table, metadata, seed=0, tree=None, sampling_depth=None, scales=None, **question
):
    """Of the trait `y`, by `subject` over `time`."""
    asked = ask("y", permutations=DRAWS, seed=seed, **question)
    sampling = Sampling("subject", "time", seed=seed)
    test = ChangeTest.prepare(table, metadata, asked, sampling, tree, sampling_depth, scales=scales)
    count = min(test.rarefactions.count, RAREFACTIONS)
    return replace(test, rarefactions=replace(test.rarefactions, count=count))


def sample_ids(count):
    return [f"s{number:05d}" for number in range(count)]


def studies_folder():
    return Path(os.environ[STUDIES]) if os.environ.get(STUDIES) else None


@cache
def public_study(name):
    """The table, the metadata of its samples as text, and the tree if there is one."""
    folder = studies_folder() / name
    table = biom.load_table(str(folder / "table.biom"))
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", dtype=str)
    metadata = metadata.set_index(metadata.columns[0])
    newick = folder / "tree.nwk"
    tree = TreeNode.read(str(newick), convert_underscores=False) if newick.exists() else None
    return table, metadata.loc[table.ids()], tree


@cache
def paper_community():
    """Both papers estimate theirs from Charlson et al.'s throat study."""
    if studies_folder() is None:
        return stats.Community.synthetic()
    table, _, tree = public_study("throat")
    return stats.Community.estimated(table, tree)
