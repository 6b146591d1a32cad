"""Checking distance matrices that the user supplies."""

from collections.abc import Iterable, Mapping

import numpy as np
from skbio import DistanceMatrix

from ..errors import InputError, counted, examples, option
from .metadata import Exclusion, excluded, sample_ids

Distances = Mapping[str, DistanceMatrix]


def named_distances(distances: Distances | DistanceMatrix) -> dict[str, DistanceMatrix]:
    named = {"distance": distances} if isinstance(distances, DistanceMatrix) else distances
    if not isinstance(named, Mapping) or not all(
        isinstance(matrix, DistanceMatrix) for matrix in named.values()
    ):
        raise InputError("distances must be a skbio.DistanceMatrix, or a dict of them by name.")
    checked = {}
    for name, matrix in named.items():
        if not str(name).strip() or str(name) == "adaptive":
            raise InputError(
                f"A distance cannot be labelled {name!r}. Each needs a label, and 'adaptive' is "
                "that of the combined test."
            )
        data = matrix.redundant_form()
        if not (data.min() >= 0 and data.max() < np.inf):
            row, column = np.argwhere(~((data >= 0) & np.isfinite(data)))[0]
            raise InputError(
                f"Distance matrix {name!r} holds {data[row, column]} between samples "
                f"{matrix.ids[row]!r} and {matrix.ids[column]!r}. Distances must be finite and "
                "not negative; an empty sample is the usual cause."
            )
        ids = sample_ids(matrix.ids, f"Sample IDs in {name!r}")
        checked[str(name)] = (
            matrix if tuple(ids) == matrix.ids else DistanceMatrix(data, ids, validate=False)
        )
    return checked


def shared_samples(
    sources: Mapping[str, Iterable[str]], ignore_missing: bool
) -> tuple[list[str], tuple[Exclusion, ...]]:
    """The samples that every named table or matrix has."""
    if not sources:
        raise InputError("Give a feature table or at least one distance matrix.")
    ids = {name: set(samples) for name, samples in sources.items()}
    shared = set.union(*ids.values())
    exclusions: tuple[Exclusion, ...] = ()
    for name, samples in ids.items():
        absent = sorted(shared - samples)
        if absent and not ignore_missing:
            raise InputError(
                f"{name!r} lacks {counted(len(absent), 'sample')} that the other inputs have: "
                f"{examples(absent)}. Filter them to the same samples, or keep the shared ones "
                f"with {option('ignore_missing_samples')}."
            )
        exclusions += excluded(absent, f"not in {name}")
        shared &= samples
    if not shared:
        raise InputError(f"No sample is in all of {examples(sources)}.")
    return sorted(shared), exclusions
