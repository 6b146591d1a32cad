"""Clocks, and the rows that they fill."""

import io
import math
import os
import resource
import signal
import subprocess
import time
from contextlib import redirect_stdout
from dataclasses import dataclass, field


@dataclass
class Row:
    section: str
    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: str = ""
    met: bool | None = None
    agreement: str = ""
    gigabytes: float | None = None  # peak memory of our process
    times: dict[str, float] = field(default_factory=dict)  # by column, if there are several


def measure(case, options):
    with redirect_stdout(io.StringIO()):  # actions print their results
        rows = list(case(options))
    for row in rows:
        if row.gigabytes is None:
            row.gigabytes = peak_gigabytes()
    return rows


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def against(work, seconds, peer, peer_seconds, factor, agreement=""):
    met = None if peer_seconds is None else bool(peer_seconds / seconds >= factor)
    return Row("peers", work, seconds, peer, peer_seconds, f"{factor}x", met, agreement)


def best(function, repeats=5, within=math.inf):
    """The shortest of several runs, and the result. A first run over `within` seconds is all."""
    first, result = once(function)
    return min([first, *(once(function)[0] for _ in range(repeats * (first < within)))]), result


def once(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def command(*arguments, cwd=None, repeats=1, env=None):
    """The shortest wall time of a command, and its peak memory in GB."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, arguments)), cwd=cwd, env=env, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        if status:
            raise RuntimeError(f"{arguments} failed")
    return min(times), usage.ru_maxrss * 1024 / 1e9


def interrupted(*arguments, cwd, after):
    """How long a command takes to end, once it gets Ctrl-C's signal."""
    process = subprocess.Popen(
        arguments,
        cwd=cwd,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # A job in the background would inherit the order to ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(after)
    if process.poll() is not None:
        raise RuntimeError(f"{arguments} ended before it was interrupted")
    process.send_signal(signal.SIGINT)
    return once(process.wait)[0]
