"""Citing works in a paragraph, and listing them after it."""

from collections.abc import Callable, Iterator
from pathlib import Path

import bibtexparser

from ..stats.wording import joined

_FILE = Path(__file__).parents[1] / "citations.bib"
CITATIONS = bibtexparser.loads(_FILE.read_text(encoding="utf-8")).entries_dict

Cite = Callable[..., str]


def with_references(sentences: Callable[[Cite], Iterator[str]]) -> tuple[str, list[str]]:
    cited: dict[str, None] = {}

    def cite(*keys: str) -> str:
        """With the space before it, or nothing."""
        distinct = dict.fromkeys(keys)
        cited.update(distinct)
        return f" ({'; '.join(map(_short, distinct))})" if keys else ""

    text = " ".join(sentences(cite))
    return text, [_reference(key) for key in sorted(cited)]


def _authors(key: str) -> list[str]:
    return CITATIONS[key]["author"].split(" and ")


def _short(key: str) -> str:
    surnames = [author.split(",")[0] for author in _authors(key)]
    who = f"{surnames[0]} et al." if len(surnames) > 2 else joined(surnames)
    return f"{who} {CITATIONS[key]['year']}"


def _reference(key: str) -> str:
    names = (author.split(", ") for author in _authors(key))
    authors = ", ".join(f"{last} {''.join(filter(str.isupper, first))}" for last, first in names)
    template = "{authors} ({year}). {title}. {journal} {volume}:{pages}. doi:{doi}"
    return template.format(authors=authors, **CITATIONS[key])
