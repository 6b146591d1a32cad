"""Individuals within clusters: which of the two a question rests on. See docs/methods.md."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, row_codes
from ..data.columns import Column
from ..errors import InputError, examples

if TYPE_CHECKING:
    from .variables import Variables

ENOUGH_CLUSTERS = 12  # for a comparison within clusters to be resampled by whole clusters


@dataclass(frozen=True)
class Nesting:
    cluster: str
    individual: str
    mixed: int  # clusters in which what is tested varies at one time
    of_clusters: tuple[str, ...]  # what is tested and never does
    by_individual: bool  # individuals are the units, and clusters a fixed effect
    crosses_time: bool = False  # so is cluster x time
    change_alike: bool = False  # a change is tested, and mates share what it is tested against


def nested(variables: "Variables", tested: list[Column]) -> "Variables":
    """With the units' column as `cluster`; the other is then `individual` or `stratum`."""
    cluster, time = variables.cluster, variables.time
    if cluster is None or variables.individual is None or variables.nesting or not variables.ids:
        return variables
    individual = _identified(variables.individual, cluster, time)
    clusters = row_codes(cluster.values)
    moments = clusters if time is None else row_codes(np.column_stack([clusters, time.values]))
    together = _varies(individual.values, moments)[moments].mean() >= 0.5
    untimed = [column for column in tested if time is None or column.name != time.name]
    cells = moments if together else clusters
    mixed, by_individual, change_alike = np.zeros(clusters.max() + 1, bool), False, False
    if apart := {c.name: c.values for c in untimed if _varies(c.values, cells).any()}:
        codes = row_codes(np.column_stack([*apart.values()]))
        mixed[clusters[_varies(codes, cells)[cells]]] = True
        mixed &= _varies(individual.values, clusters)
        by_individual = _evidence_between(codes, clusters, mixed) <= mixed.sum() < ENOUGH_CLUSTERS
        if by_individual and (len(untimed) < len(tested) or variables.change is not None):
            # A cage's drift shows alike in mates of one kind, and differently in the other kind.
            # By individual, 20-30% of nulls are then rejected if the kinds lastingly differ.
            kinds = row_codes(np.column_stack([clusters, codes]))
            change_alike = bool(_varies(individual.values, kinds)[kinds][mixed[clusters]].any())
    # An effect is never the same in two clusters, so only clusters can show that it depends on
    # something of theirs. By individual, such a split plot rejects a quarter of true nulls.
    of_clusters = [column.name for column in untimed if column.name not in apart]
    by_individual = bool(by_individual and mixed.any() and not (of_clusters or change_alike))
    crosses_time = by_individual and time is not None and bool(together)
    nesting = Nesting(
        cluster.name,
        individual.name,
        int(mixed.sum()),
        tuple(of_clusters),
        by_individual,
        crosses_time,
        change_alike,
    )
    if not by_individual:
        return replace(variables, individual=individual, nesting=nesting)
    within = replace(
        variables, cluster=individual, individual=None, stratum=cluster, nesting=nesting
    )
    reason = f"one value of {' and '.join(apart)} in its {cluster.name}"
    return within.without(~mixed[clusters], reason)


def _varies(values: Floats, codes: Ints) -> Flags:
    """For each code from 0 up."""
    return pd.Series(values).groupby(codes).nunique().to_numpy() > 1


def _evidence_between(codes: Ints, clusters: Ints, mixed: Flags) -> int:
    """How many of the other clusters differ from the commonest kind among them."""
    kinds = pd.Series(codes).groupby(clusters).mean()[~mixed].value_counts()
    return int(kinds.iloc[1:].sum())


def _identified(individual: Column, cluster: Column, time: Column | None) -> Column:
    """IDs that are in two clusters at once are numbered within each, as mouse 1 of cage A."""
    own = row_codes(individual.values)
    if not (shared := _varies(cluster.values, own)).any():
        return individual
    at_once = np.zeros(len(shared), bool)
    if time is not None:
        moments = row_codes(np.column_stack([own, time.values]))
        at_once[own[_varies(cluster.values, moments)[moments]]] = True
    if at_once.sum() < shared.sum() / 2:
        names = map(individual.text, np.unique(individual.values)[shared])
        raise InputError(
            f"Each {individual.name!r} must belong to one {cluster.name!r}, but these are in "
            f"several: {examples(names)}. If the IDs start again in each, make them unique. If "
            "individuals moved, give them and all that they met one cluster ID."
        )
    codes = row_codes(np.column_stack([cluster.values, individual.values]))
    first = np.unique(codes, return_index=True)[1]
    pairs = zip(cluster.values[first], individual.values[first])
    labels = tuple(f"{cluster.text(outer)}/{individual.text(inner)}" for outer, inner in pairs)
    return Column(individual.name, codes * 1.0, labels)
