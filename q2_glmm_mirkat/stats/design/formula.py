"""Terms written a, a:b or a*b. They are matched against column names, and never evaluated."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

from ..errors import InputError
from .effects.term import Product

MOST_FACTORS = 4  # in one term
Item = TypeVar("Item")


def expand(terms: Iterable[str], is_column: Callable[[str], bool]) -> list[Product]:
    """Without repeats, those with fewer factors first."""
    found: dict[frozenset[str], Product] = {}
    for term in terms:
        groups = _read(term, is_column)
        if sum(map(len, groups)) > MOST_FACTORS:
            raise InputError(f"A term has at most {MOST_FACTORS} columns, and {term!r} has more.")
        for some in subsets(groups):
            names = tuple(name for group in some for name in group)
            if len(set(names)) < len(names):
                raise InputError(f"The term {term!r} names a column twice.")
            found.setdefault(frozenset(names), names)
    return sorted(found.values(), key=len)


def interactions(model: Iterable[Product]) -> list[Product]:
    """Those that the model names, and those within them, however they are written."""
    return sorted({tuple(sorted(s)) for names in model for s in subsets(names) if len(s) > 1})


def subsets(items: Sequence[Item]) -> Iterator[tuple[Item, ...]]:
    return (some for size in range(1, len(items) + 1) for some in combinations(items, size))


def _read(term: str, is_column: Callable[[str], bool]) -> list[Product]:
    """The groups between stars. A column's own name may hold a star or a colon."""
    if is_column(term):
        return [(term.strip(),)]
    readings = list(_readings(term, is_column))
    if len(readings) > 1:
        raise InputError(f"The term {term!r} can be read in several ways. Rename its columns.")
    if readings:
        return readings[0]
    groups = [tuple(map(str.strip, group.split(":"))) for group in term.split("*")]
    if re.search(r"[~+]", term) or not all(map(all, groups)):
        raise InputError(
            f"The term {term!r} is not a column, or columns joined by * or a colon. Give each term "
            "by itself, with no + or ~."
        )
    return groups  # whose unknown column is then named, with the closest


def _readings(text: str, is_column: Callable[[str], bool]) -> Iterator[list[Product]]:
    if is_column(text):
        yield [(text.strip(),)]
    for sign in re.finditer("[*:]", text):
        if is_column(name := text[: sign.start()].strip()):
            for first, *rest in _readings(text[sign.end() :], is_column):
                yield [(name,), first, *rest] if sign[0] == "*" else [(name, *first), *rest]
