"""The compiled peers, scikit-bio-binaries and unifrac-binaries, if this environment has them."""

import ctypes
import importlib.util
import sys
from pathlib import Path

import numpy as np

UNIFRACS = {
    "unweighted_unifrac": b"unweighted_fp32",
    "generalized_unifrac": b"generalized_fp32",
    "weighted_unifrac": b"weighted_normalized_fp32",
}
_LIBRARY = Path(sys.prefix, "lib", "libssu.so")


class _Matrix(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("values", ctypes.POINTER(ctypes.c_float)),
    )


def has_permanova():
    if not importlib.util.find_spec("skbio.binaries"):
        return False
    return importlib.import_module("skbio.binaries").available()


def has_unifrac():
    return _LIBRARY.exists()


def single_unifrac(table, tree, metric):
    """In single precision, and in this process, since its command would also write a file."""
    if not has_unifrac():
        return None
    library, result = ctypes.CDLL(str(_LIBRARY)), ctypes.POINTER(_Matrix)()
    asked = (table.encode(), tree.encode(), UNIFRACS[metric], False, ctypes.c_double(0.5))
    if status := library.one_off_matrix_fp32(*asked, False, 1, None, ctypes.byref(result)):
        raise RuntimeError(f"unifrac-binaries failed with status {status}")
    matrix = np.ctypeslib.as_array(result.contents.values, (result.contents.size,) * 2).copy()
    library.destroy_mat_full_fp32(ctypes.byref(result))
    return matrix
