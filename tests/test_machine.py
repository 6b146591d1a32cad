"""Keeping to what a shared machine allows."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats import compute, machine, memory, scanning

from .conftest import assert_same


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """A machine of 64 cores, whose control groups are files to write."""
    for name in machine._CORE_LIMITS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(machine.psutil.Process, "cpu_affinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize("name", machine._CORE_LIMITS)
@pytest.mark.parametrize(
    ("value", "cores"), [("3", 3), ("4,2", 4), ("", 64), ("0", 64), ("500", 64)]
)
def test_a_schedulers_limit_on_cores(name, value, cores, groups, monkeypatch):
    monkeypatch.setenv(name, value)
    with compute.using_threads("auto"):
        assert compute.thread_count() == cores
    with compute.using_threads(7):
        assert compute.thread_count() == 7


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        (
            {
                "cgroup": "0::/job/step",
                "job/cpu.max": "250000 100000",
                "job/step/cpu.max": "max 100000",
            },
            3,
        ),
        (
            {
                "cgroup": "4:cpu,cpuacct:/",
                "cpu/cpu.cfs_quota_us": "50000",
                "cpu/cpu.cfs_period_us": "100000",
            },
            1,
        ),
        (
            {
                "cgroup": "4:cpu,cpuacct:/",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
            },
            64,
        ),
    ],
)
def test_a_containers_quota(files, cores, groups):
    groups(files)
    assert machine.allowed_cores() == cores


@pytest.mark.parametrize(
    ("workers", "in_a_thread", "threads", "each"),
    [
        ("", False, 0, 64),
        ("", True, 0, 16),
        ("2", False, "auto", 32),
        ("63", False, 0, 16),
        ("2", False, 5, 5),
    ],
)
def test_four_partitions_share_the_cores(
    workers, in_a_thread, threads, each, groups, monkeypatch, table, metadata
):
    monkeypatch.setenv("PARSL_WORKER_COUNT", workers)
    seen = set()

    def counting(*arguments):
        seen.add(compute.thread_count())
        return compute.parallel_map(*arguments)

    monkeypatch.setattr(scanning, "parallel_map", counting)
    scan = partial(stats.scan, table, metadata, "gaussian", part=(4, 4), threads=threads)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(scan).result() if in_a_thread else scan()
    assert seen == {each}


def test_workers_stop_when_the_caller_is_interrupted():
    started, steps = threading.Event(), []

    def work(item):
        if item == 0:
            started.wait(60)
            raise KeyboardInterrupt
        for step in range(6000):
            started.set()
            compute.stop_if_interrupted()
            steps.append(step)
            time.sleep(0.01)

    with compute.using_threads(2), pytest.raises(KeyboardInterrupt):
        compute.parallel_map(work, range(2), 1e8, "")
    assert 5999 not in steps


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_MEM_PER_NODE": "1000"},
        {"SLURM_MEM_PER_CPU": "250", "SLURM_CPUS_ON_NODE": "4"},
        {"GALAXY_MEMORY_MB": "1000", "SLURM_MEM_PER_NODE": "0"},
    ],
)
def test_a_schedulers_limit_on_memory(variables, groups, monkeypatch):
    usage = SimpleNamespace(rss=0, vms=0)
    monkeypatch.setattr(memory.psutil.Process, "memory_info", lambda _: usage)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    memory.require_memory(1000 * 2**20, "This")
    with pytest.raises(stats.TooLargeError, match=r"1\.0 GB is available"):
        memory.require_memory(1001 * 2**20, "This")


def test_the_memory_guard_can_be_overridden(groups, monkeypatch):
    groups({"cgroup": "0::/job", "job/memory.max": "1000"})
    with pytest.raises(stats.TooLargeError, match="set GLMM_MIRKAT_MEMORY_GB"):
        memory.require_memory(1e9, "This")
    monkeypatch.setenv("GLMM_MIRKAT_MEMORY_GB", "500")
    memory.require_memory(400e9, "This")
    with pytest.raises(stats.TooLargeError):
        memory.require_memory(600e9, "This")
    monkeypatch.setenv("GLMM_MIRKAT_MEMORY_GB", "16G")
    with pytest.raises(stats.InputError, match="a number of gigabytes"):
        memory.require_memory(1e9, "This")


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_calls_leave_blas_as_they_found_it(request):
    inside, may_end, during = threading.Event(), threading.Event(), set()

    def second_call():
        with compute.using_threads(1):
            inside.set()
            may_end.wait(60)
            during.update(blas_threads())

    # Not in a `with`: inside one, threadpoolctl 3.8 ignores every other thread's changes.
    request.addfinalizer(threadpool_limits(2, "blas").restore_original_limits)
    before, other = blas_threads(), threading.Thread(target=second_call)
    with compute.using_threads(1):
        other.start()
        inside.wait(60)
    may_end.set()
    other.join()
    assert during == {1} and blas_threads() == before != {1}


def test_each_worker_limits_blas_for_itself():
    """Which matters in an OpenMP build, such as that of `make test-oldest`."""

    def look(_):
        return threading.get_ident(), blas_threads()

    with compute.using_threads(2):
        workers, limits = zip(*compute.parallel_map(look, range(8), 1e8, ""))
    assert threading.get_ident() not in workers and all(limit == {1} for limit in limits)


def test_auto_is_a_number_of_threads(run):
    assert_same(run(threads="auto"), run(threads=1))
