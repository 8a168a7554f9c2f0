"""The `kernel` decorator: compile on first use, once per install, and say so."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import caching, config, event
from numba.core.runtime import rtsys
from numpy.typing import NDArray

from nearwise import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change in a kernel's own file only. These files hold code that other files' kernels inline.
_INLINED = ("compiler", "machine", "intrinsics", "tile", "distance", "ordering", "shortlist")


@cache
def _cache_folder() -> str:
    digest = hashlib.sha256(repr((config.BOUNDSCHECK, config.CPU_NAME, config.CPU_FEATURES)).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        if path.stem in _INLINED:
            digest.update(path.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("nearwise")
    return str(Path(root, "kernels", digest.hexdigest()[:16]))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports the whole compiler and SciPy: 0.3 s that compiled code does not need."""
        rtsys.initialize(context)
        with suppress(OSError):
            loaded = self._load_overload(signature, context)
            # Two processes that compile at once can file different signatures under one name.
            if loaded is not None and tuple(loaded.signature.args) == tuple(signature):
                return loaded
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk
            self._save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL. It may call kernels of its own file and of `_INLINED`."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    users_folder, config.CACHE_DIR = config.CACHE_DIR, _cache_folder()
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        pass  # no folder is writable, so each run compiles
    finally:
        config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function into the kernels that call it. It cannot allocate, and so counts no references."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **options)(function))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-ordered view or copy. Numba compiles a kernel again for each other kind of array."""
    view = np.asarray(array, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


class _Announcer(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("nearwise."):
            self.said = True
            progress.note("Compiling for this processor. Later runs reuse the result.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
