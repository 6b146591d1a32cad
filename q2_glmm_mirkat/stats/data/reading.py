"""Reading one metadata column as people really type it, in each of its roles."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, examples, option
from .cells import NUMBER, Cells, clean_text
from .columns import MOST_CODES, MOST_VISITS, Column, is_whole, number_text
from .days import DURATION, ISO_DATE, OTHER_DATE, read_dates, read_durations
from .order import familiar_order, numbered_times
from .sentinels import missing_codes
from .spelling import (
    is_spelled_one_way,
    near_numbers,
    null_labels,
    refuse_misspelled_groups,
    refuse_misspelled_ids,
    refuse_near_numbers,
)

_WITH_UNIT = re.compile(r"[-+]?\d+ ?[^\W\d]+")
_EVENTS = {"0": 0.0, "false": 0.0, "no": 0.0, "n": 0.0, "1": 1.0, "true": 1.0, "yes": 1.0, "y": 1.0}
_MOST_DOSES = 12


def read_variable(series: pd.Series) -> Column:
    """A trait or covariate: numbers, days or labels."""
    if _holds_numbers(series):
        return _measured(series, _from_numbers(series))
    cells = Cells.read(series)
    if cells.all_match(NUMBER):
        column = cells.as_numbers(float)
        if cells.declared and (is_whole(column.distinct) or len(column.distinct) <= MOST_CODES):
            return column.as_labels()
        return _measured(series, replace(column, from_text=bool(cells.words.any())))
    if not cells.declared:
        if cells.all_match(DURATION):
            return read_durations(cells)
        dates = len(cells.matching(ISO_DATE)) + len(cells.matching(OTHER_DATE))
        if cells.all_match(ISO_DATE) or dates > max(2, len(cells.texts) / 2):
            return read_dates(cells)
    if not cells.declared or len(cells.texts) > _MOST_DOSES:
        refuse_near_numbers(cells)
    cells = Cells.read(series, keep=null_labels(cells))
    refuse_misspelled_groups(cells)
    return cells.as_labels()


def read_labels(series: pd.Series) -> Column:
    """IDs of clusters or individuals."""
    if _holds_numbers(series):
        return _from_numbers(series)
    cells = Cells.read(series)
    refuse_misspelled_ids(cells)
    return cells.as_labels()


def read_time(series: pd.Series, order: Sequence[object] = ()) -> Column:
    """Numbers, days or labels. Labels are put in time order if anything gives it."""
    if not order and isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
        order = list(series.cat.categories)
    if order:
        return _in_order(Cells.read(series), [*map(clean_text, order)])
    if _holds_numbers(series):
        return _measured(series, _from_numbers(series), may_be_negative=True)
    cells = Cells.read(series)
    if cells.all_match(NUMBER):
        return _measured(series, cells.as_numbers(float), may_be_negative=True)
    if cells.matching(ISO_DATE) or cells.matching(OTHER_DATE):
        return read_dates(cells)
    few = len(cells.texts) <= MOST_VISITS
    if cells.all_match(DURATION) and not (few and cells.all_match(_WITH_UNIT)):
        return read_durations(cells)
    times = numbered_times(cells.texts)
    if not (few and (times or cells.all_match(_WITH_UNIT))):
        refuse_near_numbers(cells)
    refuse_misspelled_ids(cells)
    order = sorted(times, key=times.__getitem__) if times else familiar_order(cells.texts) or ()
    return _in_order(cells, [*map(str, order)]) if order else cells.as_labels()


def read_ordered_levels(series: pd.Series, order: Sequence[object]) -> Column:
    """Return a trait's labels, coded in the `order` that the user gave."""
    column = _in_order(Cells.read(series), [*map(clean_text, order)], "trait_order").as_labels()
    return replace(column, times=tuple(map(float, range(len(column.labels or ())))))


def read_event(series: pd.Series) -> Column:
    """1 where the event happened, 0 where follow-up ended without it."""
    cells = Cells.read(series)

    def meaning(text: str) -> float | None:
        return _EVENTS.get(text.casefold().removesuffix(".0"))

    if unclear := [text for text in cells.texts if meaning(text) is None]:
        cells.refuse(
            unclear,
            "values that do not say whether the event happened",
            "Use 1, yes or true for an event, and 0, no or false for none.",
        )
    return cells.as_numbers(meaning)


def read_description(series: pd.Series) -> Column:
    """A column that is only passed on, so that nothing in it is an error."""
    if _holds_numbers(series):
        return Column(str(series.name), series.to_numpy(float, na_value=np.nan))
    cells = Cells.read(series)
    if not cells.all_match(NUMBER):
        return Cells.read(series, keep=null_labels(cells)).as_labels()
    numbers = np.array(cells.texts, float)
    few_codes = 2 < len(numbers) <= MOST_CODES and is_whole(numbers)
    if cells.declared or few_codes or np.isinf(numbers).any():
        return cells.as_labels()
    return cells.as_numbers(float)


def was_declared(series: pd.Series) -> bool:
    """For text from QIIME 2, which keeps a column's type but not whether the user declared it.

    Bare numerals are text only if declared. A few doses that each repeat are groups either way.
    """
    cells = Cells.read(series)
    if cells.all_match(NUMBER):
        return not cells.words.any()
    doses = [text for text in near_numbers(cells) if "," not in text]
    return bool(
        len(doses) >= len(cells.texts) / 2
        and len(cells.texts) <= _MOST_DOSES
        and np.bincount(cells.codes[cells.codes >= 0]).min() > 1
        and is_spelled_one_way(cells)
        and not cells.all_match(DURATION)
    )


def _holds_numbers(series: pd.Series) -> bool:
    return series.dtype.kind in "iuf"


def _from_numbers(series: pd.Series) -> Column:
    values = series.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        return Cells.read(series).as_numbers(float)  # raises, naming the samples
    return Column(str(series.name), values)


def _measured(series: pd.Series, column: Column, may_be_negative: bool = False) -> Column:
    if codes := missing_codes(column, may_be_negative):
        samples = series.index[np.isin(column.values, codes)]
        rest = np.setdiff1d(column.distinct, codes)
        raise InputError(
            f"Column {column.name!r} holds {examples(map(number_text, codes))} (samples "
            f"{examples(samples)}), far from its other values ({rest[0]:.6g} to {rest[-1]:.6g}). "
            "If that is a code for missing, leave those cells empty. If it is real, give the "
            "column in another unit or, if it holds groups, declare it categorical."
        )
    return column


def _in_order(cells: Cells, order: list[str], keyword: str = "time_order") -> Column:
    """Labels keep the spacing of their own numbers, if those agree with the order."""
    numeric = cells.all_match(NUMBER)
    if numeric:  # 1, 01 and 1.0 are one time
        typed = {float(text): text for text in cells.texts}
        order = [typed.get(float(t), t) if NUMBER.fullmatch(t) else t for t in order]
    if len(set(order)) < len(order):
        raise InputError(f"{option(keyword)} lists a label twice: {examples(order, 20)}.")
    if absent := [text for text in cells.texts if text not in order]:
        remedy = f"It has {examples(order, 20)}."
        cells.refuse(absent, f"labels that {option(keyword)} lacks", remedy)
    present = set(cells.texts)
    labels = [label for label in order if label in present]
    own = None
    if numeric or cells.all_match(ISO_DATE):
        column = cells.as_numbers(float) if numeric else read_dates(cells)
        if (np.diff(column.values[np.argsort(cells.as_labels(labels).values)]) < 0).sum() == 0:
            return column
    else:
        own = numbered_times(labels)
    if own and labels == sorted(own, key=own.__getitem__):
        return replace(cells.as_labels(labels), times=tuple(own[label] for label in labels))
    steps = tuple(float(order.index(label)) for label in labels)
    return replace(cells.as_labels(labels), times=steps, evenly_spaced=True)
