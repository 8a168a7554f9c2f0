"""Compiled kernels on disk. Each has one file with a checksum, so that damage only costs a compile."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, compiler, config, cpu, serialize
from numba.core.runtime import rtsys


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

    def _path(self, signature: tuple[numba.types.Type, ...], context: cpu.CPUContext) -> Path:
        """The name is a hash of all that the machine code depends on."""
        sources = _digest(Path(__file__).parent), _digest(Path(self.function.__code__.co_filename))
        tools = sys.version, numba.__version__, llvmlite.__version__, config.BOUNDSCHECK
        key = (self.function.__module__, str(signature), sources, tools, context.codegen().magic_tuple())
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("nearwise")
        name = f"{self.function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.nbc"
        return Path(root, "kernels", name)

    def load_overload(self, signature: Any, context: cpu.CPUContext) -> compiler.CompileResult | None:
        rtsys.initialize(context)  # all that compiled code needs; the rest of the compiler takes 0.3 s
        with suppress(OSError):
            path = self._path(signature, context)
            content = path.read_bytes()
            if content[:32] == _checksum(path, content[32:]):
                return compiler.CompileResult._rebuild(context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, signature: Any, compiled: compiler.CompileResult) -> None:
        if compiled.library.has_dynamic_globals:
            return  # the code holds addresses in this process
        payload = serialize.dumps(compiled._replace(type_annotation=None)._reduce())
        with suppress(OSError):  # a full or read-only disk
            path = self._path(signature, compiled.target_context)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, payload) + payload)
