"""The state of the whole process that a command needs: Ctrl-C, the environment and thread limits."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from nearwise.runtime.forking import require_polars

Result = TypeVar("Result")


def allow_interrupts() -> None:
    """Let Ctrl-C end a blocking wait. Importing Polars tells the system to resume such waits instead."""
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


def interruptibly(call: Callable[[], Result]) -> Result:
    """Make a long call into compiled code on a thread that holds up neither Ctrl-C nor the exit."""
    from multiprocessing.pool import ThreadPool

    allow_interrupts()
    with ThreadPool(1) as worker:
        return worker.apply(call)


@contextmanager
def kept_environment() -> Iterator[None]:
    """Undo whatever the block does to the environment variables."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def running(threads: int | None, *, polars: bool = True) -> Iterator[None]:
    """Run one command, with our threads and those of BLAS and OpenMP held to `threads`.

    `polars` says whether the work may need Polars' threads.
    """
    if polars:
        require_polars()
    allow_interrupts()
    with ExitStack() as stack:
        if threads is not None:
            from threadpoolctl import threadpool_limits

            from nearwise.runtime import pool

            stack.enter_context(pool.threads(threads))
            stack.enter_context(threadpool_limits(pool.thread_count()))
        yield
