"""Refusing, before any work, individuals' names that the output's format could not hold."""

import io
from collections.abc import Callable

import biom
import numpy as np
import pandas as pd
import qiime2
from skbio import DistanceMatrix


def require_storable_ids(
    metadata: pd.DataFrame, column: str, table: biom.Table | None, view: type
) -> None:
    from ...stats.data.metadata import SampleRows
    from ...stats.data.reading import read_labels
    from ...stats.errors import InputError, examples

    samples = metadata.index if table is None else map(str.strip, table.ids())
    names = read_labels(SampleRows.match(metadata, samples, True)[column]).labels or ()
    unstorable, what = _CHECKS[view]
    if faulty := unstorable(list(names)):
        raise InputError(
            f"Column {column!r} holds {examples(faulty)}, which QIIME 2 cannot store as IDs in "
            f"{what}. Rename these individuals."
        )


def _comments(names: list[str]) -> list[str]:
    return [name for name in names if name.startswith("#")]


def _reserved(names: list[str]) -> list[str]:
    def accepted(ids: list[str]) -> bool:
        try:
            qiime2.Metadata(pd.DataFrame(index=pd.Index(ids, name="id")))
        except ValueError:
            return False
        return True

    return [] if accepted(names) else [name for name in names if not accepted([name])]


def _unreadable(names: list[str]) -> list[str]:
    """Older releases of biom-format write IDs beyond ASCII, but cannot read them back."""
    import h5py

    accented = [name for name in names if not name.isascii()]
    if accented:
        with h5py.File(io.BytesIO(), "w") as file:
            biom.Table(np.ones((1, 1)), ["feature"], accented[:1]).to_hdf5(file, "probe")
            try:
                biom.Table.from_hdf5(file)
            except UnicodeError:
                return accented
    return []


_CHECKS: dict[type, tuple[Callable[[list[str]], list[str]], str]] = {
    DistanceMatrix: (_comments, "a distance matrix, where # starts a comment"),
    qiime2.Metadata: (_reserved, "metadata, where # starts a comment and 'id' is a header"),
    biom.Table: (_unreadable, "a feature table, as this release reads only ASCII there"),
}
