"""Matching metadata to samples by ID, and recording what is left out."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Flags
from ..errors import InputError, counted, examples, option
from ..notes import Note, note
from .cells import NO_MISSING, clean_text
from .columns import Column
from .reading import read_labels

SELECTED_BY = "selected_by"  # in a DataFrame's attrs: the query that chose the samples
_ID_HEADER = r"#?(sample[-_ ]?)?id|sample_name"


@dataclass(frozen=True)
class Exclusion:
    """A sample, individual or feature that was left out, and why."""

    kind: str
    id: str
    reason: str
    word: str = ""  # that was read as "missing"
    share: float = 0.0  # of all reads, for a feature
    requested: bool = False  # by an option such as replicate_handling

    @property
    def explanation(self) -> str:
        return f"{self.reason}: it says {self.word!r}" if self.word else self.reason


def excluded(
    ids: Iterable[str], reason: str, kind: str = "sample", requested: bool = False
) -> tuple[Exclusion, ...]:
    return tuple(Exclusion(kind, name, reason, requested=requested) for name in ids)


def unique_ids(ids: Iterable[object], what: str) -> list[str]:
    texts = [str(name) for name in ids]
    if len(set(texts)) < len(texts):
        repeated = [name for name, count in Counter(texts).items() if count > 1]
        raise InputError(f"{what} must be unique, but these repeat: {examples(repeated)}.")
    return texts


def sample_ids(ids: Iterable[object], what: str) -> list[str]:
    """Without spaces at their ends, which QIIME 2 strips from metadata and from nothing else."""
    return unique_ids((str(name).strip() for name in ids), what)


@dataclass(frozen=True)
class SampleRows:
    """The metadata of the samples at hand, sorted by ID."""

    ids: list[str]
    frame: pd.DataFrame
    exclusions: tuple[Exclusion, ...]

    @classmethod
    def match(
        cls, metadata: pd.DataFrame, ids: Iterable[str], ignore_missing: bool = False
    ) -> "SampleRows":
        if not isinstance(metadata, pd.DataFrame):
            raise InputError("metadata must be a pandas DataFrame indexed by sample ID.")
        known = pd.Index([str(name).strip() for name in metadata.index.tolist()])
        wanted = sorted(ids)
        used = np.flatnonzero(known.isin(wanted))
        position = dict(zip(unique_ids(known[used].tolist(), "Sample IDs in the metadata"), used))
        absent = [name for name in wanted if name not in position]
        if absent and not (ignore_missing and position):
            remedy = (
                f"Add them, or leave them out with {option('ignore_missing_samples')}."
                if position
                else f"No ID matches; the metadata's IDs are {examples(known, 3)}."
            )
            raise InputError(
                f"The metadata has no row for {counted(len(absent), 'sample')}: "
                f"{examples(absent)}. {remedy}"
            )
        found = [name for name in wanted if name in position]
        frame = metadata.take([position[name] for name in found])
        frame.index, frame.attrs = pd.Index(found, name=metadata.index.name), metadata.attrs
        return cls(found, frame, excluded(absent, "not in the metadata", requested=True))

    def __getitem__(self, name: str) -> pd.Series:
        names = [str(column) for column in self.frame.columns]
        matches = [at for at, column in enumerate(names) if column == name] or [
            at for at, column in enumerate(names) if clean_text(column) == clean_text(name)
        ]
        if len(matches) > 1:
            raise InputError(f"The metadata has {len(matches)} columns named {name!r}.")
        if not matches:
            folded = {column.casefold(): column for column in names}
            closest = difflib.get_close_matches(str(name).casefold(), folded, n=3, cutoff=0.3)
            hint = examples([folded[column] for column in closest] or names)
            if re.search("[*:]", str(name)) and all(map(self.__contains__, re.split("[*:]", name))):
                hint += ". To test an interaction, give it to factorial-test as a term"
            raise InputError(f"The metadata has no column {name!r}. The closest are: {hint}.")
        series = self.frame.iloc[:, matches[0]]
        series.attrs = dict(self.frame.attrs)
        if series.name in series.attrs.get(NO_MISSING, ()):
            series.attrs[NO_MISSING] = [name]
        series.name = name  # as the caller spells it, since columns are matched to roles by name
        return series

    def grouping(self, name: str) -> Column:
        """Of clusters or individuals. The sample IDs' header gives each sample its own."""
        headers = f"{_ID_HEADER}|{re.escape(str(self.frame.index.name))}"
        if name not in self and re.fullmatch(headers, str(name), re.IGNORECASE):
            return Column(name, np.arange(len(self.ids), dtype=float), tuple(self.ids))
        return read_labels(self[name])

    @property
    def notes(self) -> tuple[Note, ...]:
        query = self.frame.attrs.get(SELECTED_BY)
        return (note("selected", query=query),) if query else ()

    def __contains__(self, name: str) -> bool:
        return clean_text(name) in map(clean_text, self.frame.columns)


def complete_rows(
    ids: Sequence[str], columns: Iterable[Column], kind: str = "sample"
) -> tuple[Flags, tuple[Exclusion, ...]]:
    """Which rows have a value in every column, and an exclusion for each of the others."""
    complete = np.ones(len(ids), dtype=bool)
    exclusions: tuple[Exclusion, ...] = ()
    for column in columns:
        if column.missing.all():
            said = sorted(set(() if column.words is None else column.words) - {""})
            or_says = f", or says {examples(said)}," if said else ""
            raise InputError(f"Column {column.name!r} is empty{or_says} for every {kind} in use.")
        lacking = np.flatnonzero(complete & column.missing)
        words = [""] * len(ids) if column.words is None else column.words
        reason = f"no value for {column.name}"
        exclusions += tuple(
            Exclusion(kind, ids[row], reason, words[row]) for row in lacking.tolist()
        )
        complete[lacking] = False
    return complete, exclusions
