"""A forked child inherits Polars' thread pool without its threads, and would wait on it for ever."""

import os
from contextlib import suppress
from pathlib import Path

from nearwise.errors import InputError


class _Pool:
    """Whether Polars' threads had started when this process forked, and whether it is a child of such."""

    started = lost = False

    @classmethod
    def before_fork(cls) -> None:
        for name in Path("/proc/self/task").glob("*/comm"):
            with suppress(OSError):  # that thread has just ended
                cls.started |= name.read_bytes() == b"polars-0\n"

    @classmethod
    def in_child(cls) -> None:
        cls.lost = cls.started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_Pool.before_fork, after_in_child=_Pool.in_child)


def require_polars() -> None:
    """Stop with advice if Polars has lost its threads in a fork."""
    if _Pool.lost:
        raise InputError(
            "This process was forked from one that had used Polars, which cannot work after that. Use "
            'threads, joblib or multiprocessing.get_context("spawn"); or give a fitted model an array.'
        )
