"""What a picture of the tested contrast shows, and what it takes out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, row_codes
from ..data.columns import MOST_GROUPS, Column


@dataclass(frozen=True)
class View:
    """Each column has a value for every row."""

    colour: Column
    groups: Column  # the colour's labels, or ranges of its numbers
    removed: dict[str, Floats]  # by name, what is adjusted for
    steps: Column | None = None  # each group has a mean at each of these
    centred_on: Column | None = None
    averaged_over: Column | None = None


def in_ranges(column: Column, count: int) -> Column:
    """Labels as they are; numbers in up to so many ranges with like numbers of rows."""
    if column.labels is not None:
        return column
    codes = row_codes(column.values)
    if codes.max() >= count:
        cuts = np.quantile(column.values, np.arange(1, count) / count, method="lower")
        codes = row_codes(np.searchsorted(cuts.clip(max=column.distinct[-2]), column.values))
    return label_ranges(column, codes)


def label_ranges(column: Column, codes: Ints) -> Column:
    """Return `codes` as a column, each labelled with the range of its values in `column`."""
    ends = pd.Series(column.values).groupby(codes).agg(["min", "max"]).to_numpy()
    for digits in range(17 if column.dates else 3, 18):
        rounded = [[float(f"{value:.{digits}g}") for value in own] for own in ends]
        labels = tuple(" to ".join(dict.fromkeys(map(column.text, own))) for own in rounded)
        if np.abs(rounded - ends).max() <= np.ptp(ends) / 200 and len(set(labels)) == len(labels):
            break
    return Column(column.name, codes * 1.0, labels, computed=True)


def cells_of(columns: list[Column]) -> Column:
    """Every combination of labels; those of the first alone, if there would be too many."""
    codes = row_codes(np.column_stack([column.values for column in columns]))
    if len(columns) == 1 or codes.max() >= MOST_GROUPS:
        return columns[0]
    first = np.unique(codes, return_index=True)[1]
    labels = tuple(", ".join(c.text(c.values[row]) for c in columns) for row in first)
    return Column(", ".join(column.name for column in columns), codes * 1.0, labels)


def less_cluster_means(column: Column, clusters: Column) -> Column:
    means = pd.Series(column.values).groupby(clusters.values).transform("mean").to_numpy()
    return Column(f"{column.name} - mean of its {clusters.name}", column.values - means)
