"""Keeping Ctrl-C able to stop the process."""

import signal
from collections.abc import Callable
from typing import TypeVar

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
