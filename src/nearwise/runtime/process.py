"""The state of the whole process that a command needs: Ctrl-C, and the libraries' thread limits."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from nearwise.runtime.forking import require_polars


def allow_interrupts() -> None:
    """Let Ctrl-C end a blocking wait. Importing Polars tells the system to resume such waits instead."""
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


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
