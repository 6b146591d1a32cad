"""Kernels without their negative eigenvalues, as the R packages use them."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats
from ..compute import parallel_map
from ..distances.kernels import Kernel, centred

_KEPT: WeakKeyDictionary[Kernel, Floats] = WeakKeyDictionary()  # for as long as the kernel is


def clipped(kernels: Sequence[Kernel]) -> list[Floats]:
    return parallel_map(_clipped, kernels, len(kernels[0]) ** 3 * len(kernels), "Kernels")


def clipping_memory(rows: int, kernels: int) -> float:
    """Every kernel, and the working space of its eigenvectors."""
    return rows**2 * (kernels + 8)


def _clipped(kernel: Kernel) -> Floats:
    if kernel not in _KEPT:
        values, vectors = np.linalg.eigh(centred(kernel))
        root = vectors[:, values > 0] * np.sqrt(values[values > 0])
        _KEPT[kernel] = root @ root.T
    return _KEPT[kernel]
