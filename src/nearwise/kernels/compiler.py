"""The `kernel` decorator: compile on first use, once per install, and say so."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.cache import KernelCache, Signature
from nearwise.kernels.pipeline import CompactPipeline, Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

if numba.config.DISABLE_JIT:
    raise InputError("NUMBA_DISABLE_JIT is set, but nearwise's kernels run only when compiled. Unset it.")


def _cached(function: Function, pipeline: type[Pipeline]) -> Function:
    compiled = numba.njit(nogil=True, pipeline_class=pipeline, **_OPTIONS)(function)
    compiled._cache, usual = KernelCache(function), compiled.compile

    def compile_alone(signature: Signature) -> Any:
        with global_compiler_lock, compiled._cache.claimed(signature, compiled.targetctx):
            return usual(signature)

    compiled.compile = compile_alone
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL. It may call those of its own file and of this package."""
    return _cached(function, Pipeline)


def compact_kernel(function: Function) -> Function:
    """A kernel whose loops gain nothing from being unrolled or vectorised. It compiles a quarter sooner."""
    return _cached(function, CompactPipeline)


def inlined(function: Function) -> Function:
    """Compile a function into the kernels that call it. It cannot allocate, and so counts no references."""
    options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True, "pipeline_class": Pipeline}
    compiled = numba.njit(**options, **_OPTIONS)(function)
    usual = compiled.get_call_template
    # Numba would compile it again for each constant that it is called with.
    compiled.get_call_template = lambda given, named: usual(tuple(map(numba.types.unliteral, given)), named)
    return cast(Function, compiled)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-ordered view or copy. Numba compiles a kernel again for each other kind of array."""
    view = np.asarray(array, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Tells the user when this process first has to compile."""

    happened = called = False
    waiting: Callable[[], None] | None = None

    def then(self, call: Callable[[], None] | None) -> None:
        """Make the call at the first compile, or now if that is past. Only one call is ever made."""
        self.waiting = call
        if call and self.happened and not self.called:
            self.called = True
            call()

    def on_start(self, compiling: event.Event) -> None:
        if not self.happened and compiling.data["dispatcher"].py_func.__module__.startswith("nearwise."):
            self.happened = True
            progress.status("Compiling for this processor. Later runs reuse the result.")
            self.then(self.waiting)

    def on_end(self, compiling: event.Event) -> None:
        pass


first_compile = _FirstCompile()
event.register("numba:compile", first_compile)
