"""From QIIME 2's views and parameter names to the library's."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pandas as pd
import qiime2
from q2_types.tree import NewickFormat
from skbio import DistanceMatrix

from ...garbage import without_collecting

if TYPE_CHECKING:
    from ...stats import Analysis, FactorialAnalysis, PowerAnalysis

LIBRARY_NAMES = {
    "trait_column": "trait",
    "cluster_column": "cluster",
    "state_column": "time",
    "state_order": "time_order",
    "event_column": "event",
    "individual_id_column": "individual",
    "reference_level": "reference",
    "random_seed": "seed",
    "phylogeny": "tree",
}


def newick_path(phylogeny: NewickFormat | None) -> str | None:
    return None if phylogeny is None else str(phylogeny)


def library_depth(sampling_depth: int | str) -> int | None:
    return None if isinstance(sampling_depth, str) else sampling_depth


@without_collecting()
def show(analysis: "Analysis | FactorialAnalysis | PowerAnalysis", output_dir: str) -> None:
    from ...report import write_report

    print(analysis)
    write_report(analysis, output_dir)


@contextmanager
def options_as_typed() -> Iterator[None]:
    """Let messages name options as this interface does."""
    from ...stats.errors import option_spelling

    parameters = {keyword: name for name, keyword in LIBRARY_NAMES.items()}
    click = sys.modules.get("click") if {"q2cli", "rachis_cli"} & sys.modules.keys() else None
    on_command_line = click is not None and click.get_current_context(silent=True) is not None

    def spell(keyword: str) -> str:
        name = parameters.get(keyword, keyword)
        return f"--p-{name.replace('_', '-')}" if on_command_line and name.isidentifier() else name

    token = option_spelling.set(spell)
    try:
        yield
    finally:
        option_spelling.reset(token)


def metadata_frame(metadata: qiime2.Metadata) -> pd.DataFrame:
    """With what the file's directives said: which columns are groups, and where NA is a value."""
    from ...stats.data.cells import NO_MISSING
    from ...stats.data.reading import was_declared

    frame, columns = metadata.to_dataframe(), metadata.columns.items()
    literal = [name for name, column in columns if column.missing_scheme == "no-missing"]
    frame.attrs[NO_MISSING] = literal
    text = [name for name, column in columns if column.type == "categorical"]
    frame = frame.astype({name: "category" for name in text if was_declared(frame[name])})
    frame.attrs[NO_MISSING] = literal
    return frame


def as_metadata(frame: pd.DataFrame) -> qiime2.Metadata:
    from ...stats.data.cells import NO_MISSING

    complete = [name for name in frame.attrs.get(NO_MISSING, ()) if frame[name].notna().all()]
    return qiime2.Metadata(frame, column_missing_schemes=dict.fromkeys(complete, "no-missing"))


def labelled(matrices: list[DistanceMatrix], labels: list[str] | None) -> dict[str, DistanceMatrix]:
    from ...stats import InputError

    labels = labels or [f"distance {number}" for number in range(1, len(matrices) + 1)]
    if not len(set(labels)) == len(labels) == len(matrices):
        raise InputError(
            f"Give one distinct label for each of the {len(matrices)} distance matrices, not "
            f"{', '.join(map(repr, labels))}."
        )
    return dict(zip(labels, matrices))
