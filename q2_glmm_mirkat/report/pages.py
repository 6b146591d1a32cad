"""Writing any result's page."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..garbage import without_collecting
from ..scan_columns import SCAN_TEXT
from ..stats.analysis import Analysis
from ..stats.errors import InputError
from ..stats.factorial_answers import FactorialAnalysis
from ..stats.power.results import PowerAnalysis
from ..stats.results import AssociationResult
from . import style
from .analysis_page import write_analysis, write_result
from .factorial_page import write_factorial
from .power_page import write_power
from .publishing import PAGE_NAME, publish_report
from .scan_page import write_scan

_WRITERS: dict[type, Callable[[Any, Path], None]] = {
    Analysis: write_analysis,
    FactorialAnalysis: write_factorial,
    PowerAnalysis: write_power,
    AssociationResult: write_result,
}


@without_collecting()
def write_report(
    result: Analysis | FactorialAnalysis | PowerAnalysis | AssociationResult | pd.DataFrame,
    folder: str | PathLike,
) -> Path:
    """Write the page of any test or scan, with its figures and tables, and give its path.

    The directory is created if necessary. It must be empty or hold an earlier report, which is
    replaced as a whole. Files that were added or edited since are never overwritten or deleted.
    """
    directory = Path(folder).expanduser().resolve()
    write_page = _select_writer(result)
    with publish_report(directory) as staging, style.settings():
        write_page(result, staging)
    return directory / PAGE_NAME


def _select_writer(result: object) -> Callable[[Any, Path], None]:
    if isinstance(result, pd.DataFrame) and set(SCAN_TEXT) <= set(result):
        return write_scan
    if type(result) not in _WRITERS:
        raise InputError(f"This {type(result).__name__} is not the result of a test or a scan.")
    return _WRITERS[type(result)]
