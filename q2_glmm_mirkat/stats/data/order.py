"""When each label of a time column is, as far as the labels themselves say."""

import re
from collections.abc import Sequence

from ..errors import InputError, examples, option
from .columns import Column
from .days import DURATION, duration_days

_SEQUENCES = [
    ["baseline|before|pre", "during|mid", "after|post", r"follow\W?up"],
    ["baseline|start|beginning|initial|first", "midpoint|middle|mid", "endpoint|end|final|last"],
    ["early", "middle|mid", "late"],
    ["first", "second", "third", "fourth", "fifth"],
]
_ONE_NUMBER = re.compile(r"(\D*?)([-+]?)(\d+(?:\.\d+)?)(\D*)")
_COUNTS_BACK = re.compile(r"(?<![a-z])(before|pre|prior|ago|minus)")
_ENDINGS = re.compile(r"^(st|nd|rd|th)\b|s\b|[\W_]")  # of 1st and 2nd, of week and weeks


def numbered_times(labels: Sequence[str]) -> dict[str, float] | None:
    """From labels that differ in one number, such as W3 or Day -7; a baseline is time 0."""
    counted = [label for label in labels if label.casefold() != "baseline"]
    times = _numbers(counted) if counted else None
    if times is None:
        return None
    if len(counted) < len(labels) and min(times.values()) <= 0:
        return None
    times = {label: times.get(label, 0.0) for label in labels}
    return times if len(set(times.values())) == len(labels) else None


def familiar_order(labels: Sequence[str]) -> list[str] | None:
    """Of words such as before and after, alone or in front of the same text."""
    for sequence in _SEQUENCES:
        pattern = re.compile(f"(?:{'|'.join(f'({words})' for words in sequence)})")
        matches = [pattern.match(label.casefold()) for label in labels]
        steps = {m.lastindex or 0: label for m, label in zip(matches, labels) if m}
        rests = {_ENDINGS.sub("", m.string[m.end() :]) for m in matches if m}
        if len(steps) == len(labels) and len(rests - {""}) <= 1:
            return [steps[step] for step in sorted(steps)]
    return None


def require_order(time: Column, what: str) -> None:
    if not time.ordered:
        raise InputError(
            f"{what} needs the order of times, which the labels in column {time.name!r} do not "
            f"give: {examples(time.labels or (), 10)}. List them, earliest first, in "
            f"{option('time_order')}."
        )


def _numbers(labels: Sequence[str]) -> dict[str, float] | None:
    if all(map(DURATION.fullmatch, labels)):
        return {label: duration_days(label) for label in labels}
    parts = [m.groups() for label in labels if (m := _ONE_NUMBER.fullmatch(label.casefold()))]
    frames = {(_ENDINGS.sub("", before), _ENDINGS.sub("", after)) for before, _, _, after in parts}
    if len(parts) < len(labels) or len(frames) > 1:
        return None
    if _COUNTS_BACK.search(labels[0].casefold()):  # "7 days before" is later than "14 days before"
        return None
    # In visit-1 and visit-2 the dash is a hyphen; beside D0, D-7 is a week earlier.
    hyphens = all(re.search(r"[^\W\d_]-+$", before + sign) for before, sign, _, _ in parts)
    return {
        label: float(number if hyphens and not before.endswith("-") else sign + number)
        for label, (before, sign, number, _) in zip(labels, parts)
    }
