"""Metadata with one row per individual."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats
from ..clusters import Clusters
from ..data.cells import NO_MISSING
from ..data.columns import Column
from ..data.metadata import SampleRows, complete_rows
from ..data.reading import read_description, read_labels, read_time
from ..design.variables import SAMPLE_COUNT
from ..docstrings import documented

TIME_SPAN = "time_span"


def per_individual(column: Column, groups: Clusters) -> tuple[Column, Flags]:
    """Each individual's value, ignoring blanks, and whether their samples disagree on it."""
    least = np.fmin.reduceat(column.values, groups.starts)
    most = np.fmax.reduceat(column.values, groups.starts)
    return replace(column.rows(groups.starts), values=least), most > least


@documented(
    "plantinga2019", time="A column of numbers, dates or labels such as W3, for `time_span`."
)
def individual_metadata(
    metadata: pd.DataFrame,
    *,
    individual: str,
    time: str | None = None,
    samples: Iterable[str] | None = None,
) -> pd.DataFrame:
    """One row per individual, with the columns that are constant within each.

    Blank cells do not count as a difference.

    Returns
    -------
    pandas.DataFrame
        Also with `n_samples`, the individual's number of rows, and given a `time`, `time_span`:
        their last time minus their first.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> list(stats.individual_metadata(study.metadata, individual="subject", time="time"))
    ['x1', 'n_samples', 'time_span']
    """
    ids = {str(name).strip() for name in (metadata.index if samples is None else samples)}
    rows = SampleRows.match(metadata, ids)
    owner = read_labels(rows[individual]).as_labels()
    known = np.flatnonzero(complete_rows(rows.ids, [owner])[0])
    order = known[np.argsort(owner.values[known], kind="stable")]
    groups = Clusters(np.bincount(owner.values[known].astype(np.int64)))
    added: dict[str, Floats] = {SAMPLE_COUNT: groups.sizes.astype(float)}
    when = None if time is None else read_time(rows[time])
    if when is not None and when.ordered and not when.evenly_spaced:
        times = when.spaced[order]
        first, last = (f.reduceat(times, groups.starts) for f in (np.fmin, np.fmax))
        added[TIME_SPAN] = last - first
    kept = {}
    for name in map(str, metadata.columns):
        column, differs = per_individual(read_description(rows[name]).take(order), groups)
        if name != individual and not differs.any() and not column.missing.all():
            kept[name] = column.cells
    for name, values in added.items():
        while name.casefold() in map(str.casefold, kept):  # never overwrite the user's column
            name += "_computed"
        kept[name] = values
    individuals = pd.DataFrame(kept, index=pd.Index(owner.labels, name="id"))
    if literal := [name for name in metadata.attrs.get(NO_MISSING, ()) if name in kept]:
        individuals.attrs[NO_MISSING] = literal
    return individuals
