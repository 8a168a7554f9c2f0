"""Numba's compiler, without the work that no kernel needs.

Numba optimises every function that a kernel calls, down to `min` and `np.empty`, and turns it into machine
code of its own. Then it does both again inside the kernel. Here a callee stays as LLVM code until that point.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite import ir
from numba.core import codegen, compiler

_WRAPPER = "_ZN7cpython"  # begins the name of the wrapper through which Python calls compiled code


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The code of one function. Only a kernel's has a wrapper."""

    is_kernel = compact = False

    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER):
                self.is_kernel = True
                function.attributes.add("noinline")
                function.attributes.add("optnone")  # it is long, and only unpacks arguments
            elif self.compact and not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        if self.is_kernel:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self.is_kernel:
            super()._finalize_final_module()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba gives each finished function an environment, which has no address without machine code."""
        unloaded = self._finalized and not self.is_kernel
        return SimpleNamespace(set_env=lambda *_: None) if unloaded else self._codegen


class _CompactLibrary(_Library):
    compact = True


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    library = _Library

    def compile_extra(self, function: Callable[..., Any]) -> compiler.CompileResult:
        """Compile with our library class. Numba's lock keeps other packages' functions from meeting it."""
        generator = self.state.targetctx.codegen()
        usual, generator._library_class = generator._library_class, self.library
        try:
            return super().compile_extra(function)
        finally:
            generator._library_class = usual


class CompactPipeline(Pipeline):
    library = _CompactLibrary
