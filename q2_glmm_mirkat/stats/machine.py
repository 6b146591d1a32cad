"""What a scheduler or a container allows this process."""

import os
import threading
from pathlib import Path

import psutil

_CORE_LIMITS = ("SLURM_CPUS_PER_TASK", "GALAXY_SLOTS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
_MEMBERSHIP, _CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def allowed_cores() -> int:
    process = psutil.Process()
    limits = [len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()]
    settings = (os.environ.get(name, "").split(",")[0].strip() for name in _CORE_LIMITS)
    limits += [int(setting) for setting in settings if setting.isdecimal()]
    quotas = [text.split() for text in control_group_values("", "cpu.max")]
    quotas += map(
        list, zip(*(control_group_values("cpu", f"cpu.cfs_{n}_us") for n in ("quota", "period")))
    )
    limits += [-(-int(quota) // int(period)) for quota, period in quotas if quota.isdecimal()]
    return min(filter(None, limits), default=1)


def running_together(parts: int) -> int:
    """How many of a job's parts share this machine's cores: Parsl's workers, or threads."""
    alone = threading.current_thread() is threading.main_thread()
    workers = os.environ.get("PARSL_WORKER_COUNT", "")
    return min(parts, int(workers) if workers.isdecimal() else 1 if alone else parts)


def control_group_values(controller: str, name: str) -> list[str]:
    """A file's text in each Linux control group above this process. Version 2 has no controller."""
    files = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            files += [
                _CONTROL_GROUPS / controller / folder / name for folder in (own, *own.parents)
            ]
    return [file.read_text().strip() for file in files if file.exists()]
