"""The threads of the numerical libraries, which must not compete with the pool's."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits = ExitStack()
_holders = 0


@lru_cache(1)
def _loaded(_modules: int) -> Any:
    return ThreadpoolController()


def libraries() -> Any:
    """Finding them takes milliseconds, so look again only after an import, which may have loaded another."""
    return _loaded(len(sys.modules))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small products, after which BLAS's threads would spin for longer than they had worked.

    The limit holds for the whole process, so it is lifted when the last of the threads that want it leaves.
    """
    global _holders
    with _lock:
        if not _holders:
            _limits.enter_context(libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()
