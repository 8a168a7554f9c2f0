"""The one thread pool. Kernels release the GIL, so plain threads use every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from nearwise.runtime.interrupts import allow_interrupts

Job = TypeVar("Job")
Result = TypeVar("Result")

POOL_SIZES = (
    "POLARS_MAX_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",  # Accelerate, which is NumPy's BLAS on a Mac
    "OPENCV_FOR_THREADS_NUM",
)
"""The variables by which other libraries size their own pools, once, on being imported."""

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class _Abandoned(Exception):
    """Unwinds a job whose result nobody waits for any more."""


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="nearwise")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)  # a child inherits the pool but not its threads


def thread_count() -> int:
    """The threads that a job may use here. joblib and Dask tell their workers through OMP_NUM_THREADS."""
    granted = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _limit.get() or (granted.isdecimal() and int(granted)) or cores)


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use at most `count` threads inside the block; None changes nothing."""
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def spans(total: int, size: int, each: int = 1) -> list[slice]:
    """Cut range(total) into slices of at most `size`, where an item takes `each`. No slice is empty."""
    step = max(1, size // max(1, each))
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]


def ahead(started: Iterable[Job], count: int) -> Iterator[Job]:
    """The same items, each drawn `count` places early: work overlaps, and memory stays bounded."""
    waiting: deque[Job] = deque()
    for item in started:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def checkpoint() -> None:
    """Call between the steps of a long job, so that Ctrl-C or another job's error ends it."""
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise _Abandoned


def run(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Do the jobs on the pool and on this thread, and return their results in order.

    A job should take about 50 ms, or call `checkpoint` that often. A `run` inside a job stays on its thread.
    """
    count = min(thread_count(), len(jobs)) if len(jobs) > 1 else 1
    results: dict[int, Result] = {}
    queue = iter(range(len(jobs)))

    def drain() -> None:
        for position in queue:
            checkpoint()
            results[position] = work(jobs[position])

    if count <= 1:
        drain()
        return list(results.values())

    stop = threading.Event()

    def share() -> None:
        _limit.set(1)
        _stop.set(stop)
        try:
            drain()
        except _Abandoned:
            pass
        except BaseException:
            stop.set()
            raise

    helpers = [_executor().submit(copy_context().run, share) for _ in range(count - 1)]
    try:
        copy_context().run(share)
        allow_interrupts()
        for helper in [helper for helper in helpers if not helper.cancel()]:
            helper.result()
    finally:
        stop.set()
        wait([helper for helper in helpers if not helper.cancel()])
    return [results[position] for position in range(len(jobs))]
