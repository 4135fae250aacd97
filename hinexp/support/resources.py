"""Thread and memory limits of a computation."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

from hinexp.support.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
"""Set in a worker, which shares the cores with others."""

_MEGABYTE = 2**20
_DEFAULT_BUDGET = 2048 * _MEGABYTE


@cache
def get_cpu_count() -> int:
    """Return the number of CPUs available to this process, within any container quota."""
    from loky import cpu_count

    return int(cpu_count())


def get_thread_count() -> int:
    """Return `thread_limit` if it is set, and otherwise the CPU count."""
    return thread_limit.get() or get_cpu_count()


def get_openmp_thread_count(row_count: int) -> int:
    """Return the thread count for `row_count` rows. On few, synchronization dominates."""
    return min(get_thread_count(), 1 + row_count // 200_000)


@cache
def get_memory_limit(root: Path = Path("/")) -> float:
    """Return the physical memory in bytes, or a lower cgroup limit read under `root`."""
    limits = [float("inf")]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in _list_memory_limit_files(root):
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _list_memory_limit_files(root: Path) -> Iterator[Path]:
    """Yield the cgroup v1 and v2 limit files of this process's cgroup and its ancestors."""
    cgroups = {Path("/")}
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            cgroup = Path(line.split(":", 2)[-1])
            cgroups |= {cgroup, *cgroup.parents}
    for cgroup in cgroups:
        relative_path = str(cgroup).lstrip("/")
        yield root / "sys/fs/cgroup" / relative_path / "memory.max"
        yield root / "sys/fs/cgroup/memory" / relative_path / "memory.limit_in_bytes"


def get_scratch_budget() -> int:
    """Return the bytes that all threads together may use for temporary arrays."""
    megabytes = os.environ.get("HINEXP_MEMORY_MB")
    if megabytes is None:
        return int(min(_DEFAULT_BUDGET, get_memory_limit() / 4))
    if not megabytes.isdecimal():
        raise UserError(f"HINEXP_MEMORY_MB must be a non-negative integer, not '{megabytes}'.")
    return int(megabytes) * _MEGABYTE


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], bytes_per_item: int = 0
) -> Iterator[Result]:
    """Yield `function` of each of `items` in order, computed on a thread pool.

    The thread count is limited so that `bytes_per_item` for each thread fits the scratch budget.
    """
    thread_count = min(get_thread_count(), get_scratch_budget() // max(bytes_per_item, 1))
    if thread_count <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(
        thread_count, initializer=thread_limit.set, initargs=(get_thread_count(),)
    )
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def require_memory(byte_count: float, purpose: str) -> None:
    """Raise `UserError`, naming `purpose`, if `byte_count` exceeds 80% of the memory limit."""
    if byte_count > 0.8 * get_memory_limit():
        raise UserError(
            f"{purpose} needs about {byte_count / 2**30:,.1f} GB of memory, "
            f"and this machine allows {get_memory_limit() / 2**30:,.1f} GB."
        )
