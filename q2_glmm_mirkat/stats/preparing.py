"""From the raw inputs to a study with its distances."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from .data.matrices import Distances, named_distances
from .data.table import Table, TableLike
from .data.trees import Tree
from .depth_control import DesignBuilder, control_depth
from .design.question import Question
from .distances.catalogue import Distance, bytes_of, choose_distances
from .errors import InputError, examples
from .keywords import listed
from .reads import Reads
from .study import Study


@dataclass(frozen=True)
class Inputs:
    """See `analyze` for each field."""

    metadata: pd.DataFrame
    table: TableLike | None
    tree: Tree | None
    distances: Distances | None
    metrics: str | Iterable[str] | None
    sampling_depth: int | None
    ignore_missing_samples: bool
    ignore_missing_features: bool


@dataclass(frozen=True)
class Prepared:
    study: Study
    reads: Reads | None = None
    rarefactions: int = 0  # over which distances were averaged; 0 if there was one table
    computed: tuple[Distance, ...] = ()  # from the table

    @property
    def depth(self) -> int | None:
        return self.reads.depth if self.reads else None


# Given the study, its number of distances and the bytes of those to compute: the samples they need.
Check = Callable[[Study, int, int], list[str]]


def prepare(
    inputs: Inputs,
    question: Question,
    check: Check,
    list_designs: Callable[[Study], list[DesignBuilder]] | None = None,
) -> Prepared:
    """`check` runs before any long work, so that a faulty design need not wait for it.

    `list_designs` gives the designs that will be tested, if not just that of `question`.
    """
    given = {} if inputs.distances is None else named_distances(inputs.distances)
    tree, metrics, once = inputs.tree, listed(inputs.metrics), question.method.rarefies_once
    if inputs.table is None:
        if tree is not None or inputs.sampling_depth or metrics:
            raise InputError("A phylogeny, metric or sampling depth needs a feature table too.")
        study = Study.read(inputs.metadata, question, None, given, inputs.ignore_missing_samples)
        check(study, len(given), 0)
        return Prepared(study)

    own = choose_distances(metrics, tree is not None, papers_only=once)
    # The user's own matrix stands in for a default that is beyond the papers' five.
    own = [one for one in own if metrics or one.in_papers or one.name not in given]
    if clashes := {one.name for one in own} & set(given):
        raise InputError(f"{examples(clashes)} is computed from the table; choose another label.")
    counts = Table.read(inputs.table)
    study = Study.read(inputs.metadata, question, counts, given, inputs.ignore_missing_samples)
    check(study, len(own) + len(given), bytes_of(own, len(study.variables.ids)))
    reads = Reads.of(counts.select(study.variables.ids), inputs.sampling_depth)
    reads = reads.matched(tree, inputs.ignore_missing_features).rarefied(question.seed, once)
    if list_designs is not None:
        reads = control_depth(reads, list_designs(study.with_reads(reads)))
    elif question.trait:
        reads = control_depth(reads, [partial(study.with_reads(reads).design, question)])
    own, study = reads.usable(own, required=bool(metrics)), study.with_reads(reads)
    samples = check(study, len(own) + len(given), bytes_of(own, len(study.variables.ids)))
    profiles = reads.profiles(samples)
    study = replace(study, distances=reads.distances(profiles, own) | given)
    return Prepared(
        study, reads, 0 if profiles.rarefaction is None else len(profiles.draws), tuple(own)
    )
