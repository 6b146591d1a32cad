"""Refusing work that would not fit in memory, before it starts."""

import os
import re
import resource

import psutil

from .errors import InputError, TooLargeError
from .machine import control_group_values

_ALWAYS_FITS = 50e6
_STATED = "GLMM_MIRKAT_MEMORY_GB"


def require_memory(needed: float, what: str) -> None:
    """Raise unless `needed` more bytes are available."""
    if needed > _ALWAYS_FITS and needed > (available := _available()):
        raise TooLargeError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            "is available. Use a machine with more memory, or a smaller problem. If more is "
            f"available than it seems, set {_STATED} to the gigabytes that this job may use."
        )


def _available() -> float:
    used = psutil.Process().memory_info()
    if stated := os.environ.get(_STATED):
        return max(0, 1e9 * _gigabytes(stated) - used.rss)
    limits = [psutil.virtual_memory().available]
    limits += [limit - used.rss for limit in (*_container_limits(), *_get_scheduler_limits())]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space - used.vms)
    return max(0, min(limits))


def _gigabytes(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text.strip()):
        raise InputError(f"{_STATED} must be a number of gigabytes, such as 16, not {text!r}.")
    return float(text)


def _get_scheduler_limits() -> list[int]:
    """Return the limits that Slurm or Galaxy state for this job, in bytes. Zero means none."""

    def read_integer(name: str) -> int:
        text = os.environ.get(name, "").strip()
        return int(text) if text.isdecimal() else 0

    mebibytes = [
        read_integer("SLURM_MEM_PER_NODE"),
        read_integer("SLURM_MEM_PER_CPU") * read_integer("SLURM_CPUS_ON_NODE"),
        read_integer("GALAXY_MEMORY_MB"),
    ]
    return [limit * 2**20 for limit in mebibytes if limit]


def _container_limits() -> list[int]:
    texts = control_group_values("", "memory.max") + control_group_values(
        "memory", "memory.limit_in_bytes"
    )
    return [int(text) for text in texts if text.isdigit()]
