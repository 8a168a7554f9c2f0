"""Compiled kernels on disk. Each has one file with a checksum, so that damage only costs a compile."""

import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, compiler, config, cpu, serialize
from numba.core.runtime import rtsys

Signature = tuple[numba.types.Type, ...]

_PATIENCE = 20  # seconds to wait for another process's compile: several times the longest


@cache
def _digest(path: Path) -> bytes:
    """The hash of one source file, or of all those in a folder."""
    files = sorted(path.glob("*.py")) if path.is_dir() else [path]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Stands in for Numba's cache, which trusts its files and notices changes to a kernel's own file only."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def _path(self, signature: Signature, context: cpu.CPUContext) -> Path:
        """The name is a hash of all that the machine code depends on."""
        sources = _digest(Path(__file__).parent), _digest(Path(self.function.__code__.co_filename))
        tools = sys.version, numba.__version__, llvmlite.__version__, config.BOUNDSCHECK
        key = (self.function.__module__, str(signature), sources, tools, context.codegen().magic_tuple())
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("nearwise")
        name = f"{self.function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.nbc"
        return Path(root, "kernels", name)

    @contextmanager
    def claimed(self, signature: Signature, context: cpu.CPUContext) -> Iterator[None]:
        """Wait for any other process that is compiling this kernel, and make others wait for this one."""
        with ExitStack() as stack:
            with suppress(OSError, ImportError):  # without a lock, both compile
                import fcntl

                path, deadline = self._path(signature, context), time.monotonic() + _PATIENCE
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(path.open("ab"))
                while time.monotonic() < deadline:
                    with suppress(BlockingIOError):
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.01)
            yield

    def load_overload(self, signature: Signature, context: cpu.CPUContext) -> compiler.CompileResult | None:
        rtsys.initialize(context)  # all that compiled code needs; the rest of the compiler takes 0.3 s
        with suppress(OSError):
            path = self._path(signature, context)
            content = path.read_bytes()
            if content[:32] == _checksum(path, content[32:]):
                return compiler.CompileResult._rebuild(context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, signature: Signature, compiled: compiler.CompileResult) -> None:
        if compiled.library.has_dynamic_globals:
            return  # the code holds addresses in this process
        payload = serialize.dumps(compiled._replace(type_annotation=None)._reduce())
        with suppress(OSError):  # a full or read-only disk
            path = self._path(signature, compiled.target_context)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, payload) + payload)
