"""Dates and durations, as days."""

import re
from dataclasses import replace

import pandas as pd

from .cells import Cells
from .columns import Column

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
OTHER_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}.*|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}"
    rf"|\d\d?[-/. ]+{_MONTH}([-/., ]+\d+.*)?|{_MONTH}[-/ ]\d\d?[-/, ]+\d{{2,4}}.*",
    re.IGNORECASE,
)
# The clock at the end is how pandas writes a Timedelta.
DURATION = re.compile(
    r"([-+]?\d+(?:\.\d+)?) ?(hour|day|week)s?(?: \+?(\d\d:\d\d:\d\d(?:\.\d+)?))?", re.IGNORECASE
)
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7}


def read_dates(cells: Cells) -> Column:
    """From a column that has some dates; anything else in it is an error."""
    if not cells.matching(ISO_DATE):
        dates = cells.matching(OTHER_DATE)
        cells.refuse(dates, "dates in a form that is not read", "Write them as YYYY-MM-DD.")
    days = {}
    for text in cells.matching(ISO_DATE):
        try:
            days[text] = pd.Timestamp(text).timestamp() / 86400
        except ValueError:
            continue
    if invalid := [text for text in cells.texts if text not in days]:
        cells.refuse(invalid, "values that are not valid dates", "Write dates as YYYY-MM-DD.")
    return replace(cells.as_numbers(days.get), dates=True)


def read_durations(cells: Cells) -> Column:
    return replace(cells.as_numbers(duration_days), durations=True)


def duration_days(text: str) -> float:
    match = DURATION.fullmatch(text)
    assert match is not None
    number, unit, clock = match.groups()
    return float(number) * _DAYS_IN[unit.lower()] + pd.Timedelta(clock or 0) / pd.Timedelta(days=1)
