"""Something that a result has to say, as data. `wording` has the text for each code."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Note:
    code: str
    values: dict[str, Any]


def note(code: str, **values: Any) -> Note:
    return Note(code, values)
