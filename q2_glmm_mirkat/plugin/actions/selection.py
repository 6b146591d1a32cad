"""`where`: the samples that a query of the metadata selects."""

import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

import biom
import pandas as pd
import qiime2
from skbio import DistanceMatrix

from .views import labelled, metadata_frame

_LITERAL = r"""'(?:[^']|'')*'|"[^"]*"|-?\d+(?:\.\d+)?"""
# Any other quoted text is consumed whole, so that nothing within it is taken for a comparison.
_COMPARISON = re.compile(
    r"""'(?:[^']|'')*'|(?:^|(?<=\()|\b(?:AND|OR|NOT)\b)\s*(\[[^\]]+\]|"[^"]+"|`[^`]+`|\w+)"""
    r"\s*(?:==?|!=|<>|\b(?:NOT\s+)?IN\b)\s*"
    rf"((?:{_LITERAL})(?=\s*(?:$|\)|AND\b|OR\b))|\((?:\s*(?:{_LITERAL})\s*[,)])+)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Selection:
    """Samples that the metadata lacks are not dropped, so that they are still an error."""

    frame: pd.DataFrame
    dropped: frozenset[str] = frozenset()

    @classmethod
    def of(cls, metadata: qiime2.Metadata, where: str | None) -> "Selection":
        from ...stats.data.metadata import SELECTED_BY

        frame = metadata_frame(metadata)
        if where is None or not where.strip():
            return cls(frame)
        chosen = frame.index.isin(_selected(frame, where))
        kept = frame[chosen]
        kept.attrs = {**frame.attrs, SELECTED_BY: where}
        return cls(kept, frozenset(frame.index[~chosen]))

    def table(self, table: biom.Table | None) -> biom.Table | None:
        if table is None or not self.dropped:
            return table
        return table.filter(self._kept(table.ids(), "table"), inplace=False)

    def matrix(self, matrix: DistanceMatrix) -> DistanceMatrix:
        return matrix.filter(self._kept(matrix.ids, "distance matrix")) if self.dropped else matrix

    def _kept(self, ids: Iterable[str], source: str) -> list[str]:
        from ...stats.errors import InputError, option

        if not (kept := [name for name in ids if name.strip() not in self.dropped]):
            raise InputError(
                f"None of the samples that {option('where')} selects is in the {source}."
            )
        return kept

    def matrices(
        self, matrices: list[DistanceMatrix] | None, labels: list[str] | None
    ) -> dict[str, DistanceMatrix]:
        return labelled([*map(self.matrix, matrices or [])], labels)


def _selected(frame: pd.DataFrame, where: str) -> set[str]:
    from ...stats.errors import InputError, examples, option

    named = [name for name in frame if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", where, re.I)]
    queried = pd.DataFrame({name: _comparable(frame[name]) for name in named}, frame.index)
    try:
        metadata = qiime2.Metadata(queried)
        ids = metadata.get_ids(where)
    except (ValueError, sqlite3.Error, sqlite3.Warning) as error:
        raise InputError(
            f"{option('where')} could not be read ({error.__cause__ or error}): {where}. Put "
            "column names in square brackets and text in single quotes, as in [body-site]='gut'."
        ) from error
    if not ids:
        held = (f" {name!r} holds {examples(frame[name].dropna().unique())}." for name in named)
        raise InputError(f"{option('where')} selects no sample: {where}.{''.join(held)}")
    _check_literals(frame, metadata, where)
    return ids


def _check_literals(frame: pd.DataFrame, metadata: qiime2.Metadata, where: str) -> None:
    """Raise InputError if `where` compares a column with a value that no sample has."""
    from ...stats.errors import InputError, examples, option

    columns = {name.casefold(): name for name in frame}
    for identifier, literals in _COMPARISON.findall(where):
        name = columns.get(identifier.strip('[]"`').casefold())
        for literal in re.findall(_LITERAL, literals) if name else ():
            values = frame[name].dropna()
            # A word for missing is in the file, though a numeric column is queried without it.
            is_typed = literal[1:-1] in ("", *values.astype(str)) and literal[0] == "'"
            if not (is_typed or metadata.get_ids(f"{identifier} = {literal}")):
                raise InputError(
                    f"{option('where')} names {literal}, which no sample has in column {name!r}. "
                    f"It holds {examples(values.unique())}."
                )


def _comparable(series: pd.Series) -> pd.Series:
    """Numbers beside a word for missing load as text, in which 9 is more than 30."""
    from ...stats.data.cells import NUMBER, Cells
    from ...stats.data.spelling import refuse_misspelled_groups

    if series.dtype.kind == "f":
        return series
    cells = Cells.read(series)
    if cells.all_match(NUMBER) and not cells.declared:
        return pd.Series(cells.as_numbers(float).values, series.index)
    refuse_misspelled_groups(cells)  # or 'gut' would miss 'Gut'
    return series.astype(object)
