"""A metadata column, once it has been read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Ints

MOST_VISITS = 9  # time with more distinct values than this is a curve, not a factor
MOST_CODES = 5  # this few whole numbers may stand for groups, whichever numbers they are
MOST_GROUPS = 20  # in a trait
MOST_LEVELS = 200  # in a covariate


@dataclass(frozen=True)
class Column:
    """Numbers, or codes into `labels`; NaN is missing."""

    name: str
    values: Floats
    labels: tuple[str, ...] | None = None
    times: tuple[float, ...] | None = None  # when each label is, if the labels have an order
    evenly_spaced: bool = False  # the labels' order is known but not their spacing
    visit_boundaries: tuple[float, ...] = ()  # between visits, if numeric times form such groups
    dates: bool = False  # in days since 1970
    durations: bool = False  # in days
    computed: bool = False  # by us, rather than read from the metadata
    part_of: str = ""  # what pages call it, if it is one of several that we computed
    from_text: bool = False  # numerals beside a word for "missing", whose type QIIME 2 loses
    may_be_codes: bool = False  # numbers that we, not the user, took as groups
    words: NDArray[Any] | None = None  # per row, the word that said "missing", or ""

    @property
    def missing(self) -> Flags:
        return np.isnan(self.values)

    @property
    def distinct(self) -> Floats:
        return np.unique(self.values[~self.missing])

    @property
    def ordered(self) -> bool:
        return self.labels is None or self.times is not None

    @property
    def spaced(self) -> Floats:
        """An ordered time as numbers."""
        if self.times is None:
            return self.values
        codes = np.nan_to_num(self.values, nan=-1).astype(int)
        return np.array([*self.times, np.nan])[codes]

    @property
    def cells(self) -> NDArray[Any]:
        """For a table: numbers, or text as the user wrote it."""
        if self.labels is None and not self.dates:
            return self.values
        return np.array([np.nan if np.isnan(v) else self.text(v) for v in self.values], object)

    def rows(self, rows: Ints | Flags) -> "Column":
        """These rows, with their codes as they are."""
        words = None if self.words is None else self.words[rows]
        return replace(self, values=self.values[rows], words=words)

    def take(self, rows: Ints | Flags) -> "Column":
        """These rows, keeping only the labels that they use."""
        column = self.rows(rows)
        if self.labels is None:
            return column
        used = column.distinct.astype(int)
        return replace(
            column,
            values=column._ranks(),
            labels=tuple(self.labels[code] for code in used),
            times=None if self.times is None else tuple(self.times[code] for code in used),
        )

    def as_labels(self) -> "Column":
        """Each distinct value as a group."""
        if self.labels is not None:
            return self
        labels = tuple(map(self.text, self.distinct))
        return Column(self.name, self._ranks(), labels, words=self.words)

    def coded_like(self, whole: "Column") -> "Column":
        """With all the labels of the column that this was taken from."""
        codes = np.array([(whole.labels or ()).index(label) for label in self.labels or ()], float)
        return replace(whole, values=codes[self.values.astype(int)], words=None)

    def text(self, value: float) -> str:
        """A value as the user wrote it."""
        if self.labels is not None:
            return self.labels[int(value)]
        if self.dates:
            return str(pd.Timestamp(round(value * 86400), unit="s")).removesuffix(" 00:00:00")
        if self.durations:
            return f"{number_text(value)} day{'' if value == 1 else 's'}"
        return number_text(value)

    def _ranks(self) -> Floats:
        return np.where(self.missing, np.nan, np.searchsorted(self.distinct, self.values))


def is_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
