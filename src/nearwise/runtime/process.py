"""The state of the whole process that a command needs: the environment and thread limits."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from nearwise.runtime import pool
from nearwise.runtime.device import using
from nearwise.runtime.forking import require_polars
from nearwise.runtime.interrupts import allow_interrupts
from nearwise.runtime.scratch import clear_abandoned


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
def running(threads: int | None, device: str, *, polars: bool = True) -> Iterator[None]:
    """Run one command on `device`, with our threads and those of BLAS and OpenMP held to `threads`.

    `polars` says whether the work may need Polars' threads.
    """
    if polars:
        require_polars()
    allow_interrupts()
    clear_abandoned()
    with using(device), ExitStack() as stack:
        if threads is not None:
            from threadpoolctl import threadpool_limits

            stack.enter_context(pool.threads(threads))
            stack.enter_context(threadpool_limits(pool.thread_count()))
        yield
