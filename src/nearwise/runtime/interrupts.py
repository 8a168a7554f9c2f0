"""Keeping Ctrl-C able to stop the process."""

import signal


def allow_interrupts() -> None:
    """Let Ctrl-C end a blocking wait. Importing Polars tells the system to resume such waits instead."""
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)
