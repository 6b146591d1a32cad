"""The order of groups such as mild, moderate and severe, as far as their labels say."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, examples, option
from .cells import NUMBER, Cells
from .columns import Column
from .days import DURATION
from .order import familiar_order, numbered_times
from .reading import read_time, read_variable

_NONE = "none|no|absent|control|healthy|normal"
_MEDIUM = "medium|mid|middle|moderate|intermediate"
_SCALES = [
    ["none|no|absent|control", "very low", "low", f"normal|healthy|{_MEDIUM}", "high", "very high"],
    [_NONE, _MEDIUM, "high", "very high"],
    [f"{_NONE}|remission", "minimal", "mild", "moderate", "severe", "very severe|critical"],
    [
        "never",
        "rarely|seldom",
        "sometimes|occasionally",
        "often|frequently|regularly",
        "always|daily",
    ],
    ["underweight", "lean|normal|normal weight", "overweight", "obese"],
    [f"(stage |grade |class )?{numeral}" for numeral in ("0", "i", "ii", "iii", "iv", "v")],
]
_LEADING_NUMBER = re.compile(r"-?\d+(\.\d+)?(?=$|\W+[^\W\d]|_)")
_QUANTITY = re.compile(
    r"([<>≤≥]?)=? ?(\d+(?:\.\d+)?)(?: ?(?:-|–|to) ?\d+(?:\.\d+)?)?\+? ?([a-zµμ]*)\+?", re.IGNORECASE
)
_DAYS = {"min|minute": 1 / 1440, "h|hr|hour": 1 / 24, "d|day": 1, "w|wk|week": 7}
_DAYS |= {"mo|month": 30.44, "y|yr|year": 365.25}
_GRAMS = {"[uµμ]g|mcg": 1e-6, "mg": 1e-3, "g": 1.0, "kg": 1e3}


def read_grades(series: pd.Series) -> Column:
    """As any trait, but a Categorical's order counts, and "1 mild" is no mistyped number."""
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
        return read_time(series)
    cells = Cells.read(series)
    if not (cells.all_match(NUMBER) or cells.all_match(DURATION)) and _parse_quantities(
        cells.texts
    ):
        return cells.as_labels()
    words = {_LEADING_NUMBER.sub("", text, count=1) for text in cells.texts}
    if (
        cells.texts
        and all(map(_LEADING_NUMBER.match, cells.texts))
        and len(words - {""}) == len(cells.texts)
    ):
        return cells.as_labels()
    return read_variable(series)


def in_rank_order(column: Column) -> Column:
    """With labels coded from lowest to highest. Two groups have the same test either way."""
    labels = column.labels
    if labels is None or column.times is not None:
        return column
    order = _order(labels) or (labels if len(labels) == 2 else None)
    if order is None:
        raise InputError(
            f"Ranks need an order, which the labels in column {column.name!r} do not give: "
            f"{examples(labels, 10)}. Start each with its number, as in '1 mild' and '2 severe', "
            f"or list them, lowest first, in {option('trait_order')}."
        )
    places = np.array([*map(order.index, labels), np.nan])
    values = places[np.nan_to_num(column.values, nan=-1).astype(int)]
    steps = tuple(map(float, range(len(order))))
    return replace(column, values=values, labels=tuple(order), times=steps, evenly_spaced=True)


def _order(labels: Sequence[str]) -> list[str] | None:
    leading = {label: float(m[0]) for label in labels if (m := _LEADING_NUMBER.match(label))}
    if any(_find_unit_size(label.split()[-1], _DAYS) for label in leading):
        leading = {}  # the numbers alone would put "2 weeks" before "3 days"
    quantities = _parse_quantities(labels)
    for places in (
        quantities,
        numbered_times(labels) or {},
        leading,
        *(_on(s, labels) for s in _SCALES),
    ):
        if len(set(places.values())) == len(labels):
            return sorted(labels, key=places.__getitem__)
    return familiar_order(labels)


def _parse_quantities(labels: Sequence[str]) -> dict[str, float]:
    """Return each label's value, if all are numbers or ranges in one unit or convertible units."""
    parts = [match.groups() for label in labels if (match := _QUANTITY.fullmatch(label))]
    units = {unit for _, _, unit in parts}
    if len(parts) < len(labels):
        return {}
    scales = [{unit: _find_unit_size(unit, sizes) for unit in units} for sizes in (_DAYS, _GRAMS)]
    scale = dict.fromkeys(units, 1.0)
    if len(units) > 1 and not (scale := next((s for s in scales if all(s.values())), {})):
        return {}
    offsets = {"<": -1e-6, "≤": -1e-6, ">": 1e-6}  # which put "<5" before "5-10"
    return {
        label: (float(number) + offsets.get(bound, 0)) * scale[unit]
        for label, (bound, number, unit) in zip(labels, parts)
    }


def _find_unit_size(unit: str, sizes: dict[str, float]) -> float:
    """Return the size of `unit` in `sizes`, whose keys are patterns; 0 if it is not there."""
    matches = (size for names, size in sizes.items() if re.fullmatch(f"({names})s?", unit, re.I))
    return next(matches, 0.0)


def _on(scale: list[str], labels: Sequence[str]) -> dict[str, float]:
    return {
        label: step
        for label in labels
        for step, words in enumerate(scale)
        if re.fullmatch(words, re.sub("[-_]", " ", label), re.IGNORECASE)
    }
