"""The metadata columns that a question leaves out, as groupings and times that it may have missed.

Nothing in these columns is ever an error: one that cannot be read is passed over.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..changes.individuals import per_individual
from ..changes.visits import Visits
from ..data.cells import clean_text
from ..data.columns import MOST_GROUPS, Column, is_whole
from ..data.metadata import SampleRows
from ..data.reading import read_description, read_time
from ..errors import InputError

_TIME_WORDS = {"time", "timepoint", "tp", "visit", "date", "hour", "day", "week", "month", "year"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class Unused:
    """Read on demand, as only a significant result needs them."""

    rows: SampleRows
    used: Iterable[object]
    visits: Visits | None = None  # if the rows that are tested are individuals

    def groupings(self, ids: list[str]) -> list[Column]:
        return self._select(self._groupings, ids)

    def times(self, ids: list[str]) -> list[Column]:
        return self._select(self._times, ids)

    @cached_property
    def _groupings(self) -> list[Column]:
        """Labels come first, since of two columns with one partition the first is named."""
        columns = sorted(self._read(read_description), key=lambda c: (c.labels is None, c.name))
        return [
            c for c in columns if c.labels or is_whole(c.distinct) or len(c.distinct) <= MOST_GROUPS
        ]

    @cached_property
    def _times(self) -> list[Column]:
        return [c for c in self._read(read_time) if c.ordered or is_named_like_time(c.name)]

    def _read(self, reader: Callable[[pd.Series], Column]) -> list[Column]:
        used, columns = set(map(clean_text, self.used)), []
        for name in map(str, self.rows.frame.columns):
            if clean_text(name) not in used:
                with suppress(InputError, TypeError):  # the latter for cells such as lists
                    columns.append(reader(self.rows[name]))
        return columns

    def _select(self, columns: list[Column], ids: list[str]) -> list[Column]:
        if not columns:
            return []
        samples = ids if self.visits is None else self.visits.samples
        rows = pd.Index(self.rows.ids).get_indexer(samples)
        columns = [column.rows(rows) for column in columns]
        if self.visits is not None:
            rows = pd.Index(self.visits.individuals).get_indexer(ids)
            reduced = (per_individual(column, self.visits.groups) for column in columns)
            columns = [column.rows(rows) for column, differs in reduced if not differs.any()]
        return [column.take(np.arange(len(ids))) for column in columns]


def is_named_like_time(name: str, also: Iterable[str] = ()) -> bool:
    words = {word.casefold().removesuffix("s") for word in _WORD.findall(name)}
    return bool(words & {*_TIME_WORDS, *also})
