"""Which change a test of change is about."""

from dataclasses import dataclass
from enum import Enum


class Aspect(Enum):
    AMOUNT = "amount"
    DIRECTION = "direction"
    PATTERN = "pattern"


@dataclass(frozen=True)
class Change:
    aspect: Aspect
    trait: str
    event: str | None  # kept here, since a direction is tested on its residual
    time: str
    pairs: tuple[tuple[str, str], ...]  # of states; none for volatility
    consecutive: bool
    directed: bool  # it is known which of two states comes first
    normalized: bool
