"""Errors that users can act on, and helpers for their messages."""

from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from numbers import Integral

# From a keyword of the library to what the user of another interface types.
option_spelling: ContextVar[Callable[[str], str]] = ContextVar("option_spelling", default=str)


class InputError(ValueError):
    """The input is malformed or ambiguous."""


class UntestableError(InputError):
    """The input is well formed, but the design cannot answer the question."""


class TooLargeError(InputError):
    """The work would not fit in memory."""


def option(keyword: str) -> str:
    """An option's name, for a message."""
    return option_spelling.get()(keyword)


def examples(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, quoted, and how many more there are."""
    texts = [repr(str(item)) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}"


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option(name)} must be one of {examples(choices, 10)}, not {value!r}.")


def require_whole(name: str, value: object, least: int, most: float = float("inf")) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        bounds = f"at least {least}" if most == float("inf") else f"from {least} to {most:,}"
        raise InputError(f"{option(name)} must be a whole number, {bounds}, not {value!r}.")
