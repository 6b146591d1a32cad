"""How much each individual's microbiome changes, and whether that follows the trait."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, independent_columns, residuals
from ..comparison import Comparison
from ..data.contents import Contents
from ..data.matrices import Distances
from ..design.terms import time_term
from ..distances.catalogue import Distance
from ..distances.profiles import Profiles
from ..distances.samples import distances_within
from ..distances.symmetric import labelled
from ..notes import Note, note
from ..reads import Reads
from .sampling import ChangeStudy
from .usual import usual_distances


def amounts_of_change(
    study: ChangeStudy,
    reads: Reads,
    wanted: list[Distance],
    draw: int,
    draws: int,
    adjusts_steps: bool,
) -> pd.DataFrame:
    """Individuals x distances: the mean distance between the samples that the design compares.

    For counts it is adjusted for the individual's taxa. The same fold changes, or none at all,
    put two samples further apart in some communities than in others. With `adjusts_steps`, each
    distance is also adjusted for the time and the length of its interval.
    """
    groups, steps = study.visits.groups, _steps(study)
    profiles = reads.profiles(study.visits.samples)
    amounts = pd.DataFrame(distances_within(profiles, study.phylogeny, wanted, groups, steps))
    if study.table.contents is Contents.COUNTS:
        usual = usual_distances(
            study.table, study.phylogeny, wanted, steps, study.sampling.seed, draw, draws
        )
        amounts -= usual - usual.mean()
    if adjusts_steps:
        amounts = amounts.mean() + pd.DataFrame(
            residuals(amounts.to_numpy(), _build_step_basis(study, steps)), columns=amounts.columns
        )
    means = amounts.groupby(groups.codes[steps[:, 0]]).mean()
    return means.set_axis(pd.Index(study.visits.individuals, name=study.visits.individual.name))


def amount_distances(amounts: pd.DataFrame) -> Distances:
    return {
        name: labelled(np.abs(values[:, None] - values), list(amounts.index))
        for name, values in zip(amounts, amounts.to_numpy().T)
    }


def who_changes_more(comparison: Comparison, amounts: pd.DataFrame) -> Note:
    """By the most convincing distance, after adjusting for the covariates."""
    design, u = comparison.design, comparison.contrast.u
    gains = amounts.loc[design.ids, comparison.best].to_numpy() @ u / (u**2).sum(axis=0)
    ends = design.family.ends(design.trait)
    if design.family.compares_many:
        return note("largest", where=ends[gains.argmax()])
    return note("larger", where=ends[1] if gains[0] > 0 else ends[0])


def average_communities(study: ChangeStudy, reads: Reads, wanted: list[Distance]) -> Distances:
    """The distances between individuals' mean proportions."""
    shares = reads.profiles(study.visits.samples).shares
    means = Profiles((shares.pooled(study.visits.groups, study.visits.individuals),))
    return reads.distances(means, [one for one in wanted if not one.needs_counts])


def _build_step_basis(study: ChangeStudy, steps: Ints) -> Floats:
    """Return an orthonormal basis for when each step ends, and for the gap that it spans."""
    time = study.visits.time
    gaps = np.diff(time.spaced[steps], axis=1)
    when = time_term(time.take(steps[:, 1])).matrix
    return independent_columns(np.hstack([np.ones(gaps.shape), when, np.log(gaps), 1 / gaps]))[0]


def _steps(study: ChangeStudy) -> Ints:
    """Pairs of rows: every two of an individual's for all-pairs, and otherwise consecutive ones."""
    groups = study.visits.groups
    if study.sampling.design == "all-pairs":
        return (groups.starts[:, None, None] + np.argwhere(np.tri(groups.sizes[0], k=-1))).reshape(
            -1, 2
        )
    later = np.setdiff1d(np.arange(groups.samples), groups.starts)
    return np.column_stack([later - 1, later])
