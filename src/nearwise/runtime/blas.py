"""The threads of the numerical libraries, which must not compete with the pool's."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


@lru_cache(1)
def _libraries(_imported_modules: int) -> ThreadpoolController:
    """The loaded numerical libraries. Finding them takes milliseconds, so look again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread for small products, after which BLAS's threads would spin idly.

    The limit holds for the whole process, and only the thread that set it can lift it. So one thread sets it
    at a time, and any other shares it for as long as it lasts.
    """
    with ExitStack() as stack:
        if _lock.acquire(blocking=False):
            stack.callback(_lock.release)
            stack.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        yield
