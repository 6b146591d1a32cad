"""Threads, progress bars and compilation."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads scipy's BLAS, so that the controller finds it)
from numba.core.caching import FunctionCache
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .errors import option_spelling, require_whole
from .machine import allowed_cores, running_together

Item = TypeVar("Item")
Result = TypeVar("Result")

# In elementary operations: below these, threads cost more than they save and a bar is noise.
_WORTH_THREADS = 4e6
_WORTH_A_BAR = 1e9

_threads: ContextVar[int] = ContextVar("threads", default=1)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
_pools = cache(ThreadpoolController)


class _OneBlasThread:
    """Calls may overlap, from a user's own threads, so only the last to end restores the limit."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._first: Any = None

    def __enter__(self) -> None:
        with self._lock:
            limit = _limit("blas")
            self._first = self._first if self._users else limit
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._first.restore_original_limits()


_one_blas_thread = _OneBlasThread()


def _limit(interface: str) -> Any:
    """OpenMP's limit is the calling thread's. BLAS's is the process's or, in some builds, that."""
    return _pools().select(user_api=interface).limit(limits=1)


@contextmanager
def using_threads(threads: int | str, parts: int = 1) -> Iterator[None]:
    """Let `parallel_map` use this many threads; 0 or "auto" means every core that is allowed.

    Those cores are divided among as many of a job's `parts` as run together.

    BLAS is held to one thread, so that each piece of work is rounded the same way however many
    threads share the pieces.
    """
    count = 0 if threads == "auto" else threads
    require_whole("threads", count, 0)
    token = _threads.set(int(count) or max(1, allowed_cores() // running_together(parts)))
    try:
        with _limit("openmp"), _one_blas_thread:
            yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    return _threads.get()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], work: float, label: str
) -> list[Result]:
    """Apply a function that releases the GIL; `work` is the rough number of operations."""
    threads = min(_threads.get(), len(items)) if work > _WORTH_THREADS else 1
    abandoned = threading.Event()

    def unless_interrupted(item: Item) -> Result:
        stop_if_interrupted()
        return function(item)

    def gathered(results: Iterator[Result]) -> list[Result]:
        if work > _WORTH_A_BAR:
            return list(tqdm(results, desc=label, total=len(items), delay=2, leave=False))
        return list(results)

    if threads <= 1:
        return gathered(map(unless_interrupted, items))
    # Workers start with the default of one thread, so nested calls do not multiply them.
    settings = (option_spelling.get(), abandoned)
    with ThreadPoolExecutor(threads, initializer=_start_worker, initargs=settings) as pool:
        try:
            return gathered(pool.map(unless_interrupted, items))
        finally:
            abandoned.set()


def stop_if_interrupted() -> None:
    """For long loops. Ctrl-C reaches only the main thread, which then waits for its workers."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


def _start_worker(spelling: Callable[[str], str], abandoned: threading.Event) -> None:
    option_spelling.set(spelling)
    _abandoned.set(abandoned)
    _limit("openmp")
    _limit("blas")


class _ForgivingCache(FunctionCache):
    """A cache is only a shortcut: if it cannot be read or written, compile and carry on."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise almost anything
            with suppress(OSError):
                self.flush()  # so that the next save can replace it
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, data)


def compiled(function: Callable[..., Any], fastmath: bool = False) -> Any:
    """Compile with numba, keeping the machine code for later runs."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        dispatcher._cache = _ForgivingCache(function)  # what cache=True does with numba's own
    return dispatcher


def compiled_loosely(function: Callable[..., Any]) -> Any:
    """For finite values only. Sums may be reordered, and roots be off in their last digits."""
    return compiled(function, fastmath=True)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper pasted into its compiled callers, where constant arguments then fold away."""
    return numba.njit(inline="always", error_model="numpy")(function)
