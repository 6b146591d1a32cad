"""A result as it is printed, or shown in a notebook."""

import textwrap
from dataclasses import dataclass
from html import escape

import pandas as pd

from .wording import format_p, format_share


@dataclass(frozen=True)
class Summary:
    sentences: list[str]
    tables: list[pd.DataFrame]
    notes: list[str]

    def text(self) -> str:
        parts = [textwrap.fill(sentence, 90) for sentence in self.sentences]
        parts += [_formatted(table).to_string() for table in self.tables]
        notes = (
            textwrap.fill(n, 90, initial_indent="- ", subsequent_indent="  ") for n in self.notes
        )
        return "\n\n".join([*parts, "\n".join(notes)])

    def html(self) -> str:
        answer = "".join(f"<p><b>{escape(sentence)}</b></p>" for sentence in self.sentences)
        tables = "".join(_formatted(table).to_html(border=0) for table in self.tables)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        # Or Jupyter would typeset a label between dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{answer}{tables}<ul>{notes}</ul></div>'


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    def column(values: pd.Series) -> pd.Series:
        name = str(values.name)
        if values.dtype.kind not in "fi":
            return values
        whole = name == "n" or name.startswith("n_")
        form = format_p if name.startswith("p_") else "{:,.0f}".format if whole else format_share
        return values.map(form, na_action="ignore")

    return table.apply(column).fillna("")
