"""The `kernel` decorator: compile on first use, once per install, and say so."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from nearwise import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change in a kernel's own file only. These files hold code that other files' kernels inline.
_INLINED = ("compiler", "machine", "intrinsics", "tile", "distance", "ordering")


@cache
def _cache_folder() -> str:
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        if path.stem in _INLINED:
            digest.update(path.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("nearwise")
    return str(Path(root, "kernels", digest.hexdigest()[:16]))


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL. It may call kernels of its own file and of `_INLINED`."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # no folder is writable, so each run compiles
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


class _Announcer(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("nearwise."):
            self.said = True
            progress.note("Compiling for this processor. Later runs reuse the result.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
