"""The instruction sets that the tile is generated for, and which one this process uses."""

from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
from numba.core.codegen import get_host_cpu_features
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]


@dataclass(frozen=True)
class InstructionSet:
    """A tile's shape for one instruction set: `queries` x `vectors` registers of `lanes` sums."""

    name: str
    lanes: int
    vectors: int
    queries: int
    dot: str | None
    """The instruction that adds four byte products to a lane. Without one, a lane takes two 16-bit values."""
    nanoseconds: float
    """About what one column of one pair costs, for choosing between methods."""
    shift: int = 0
    """Subtracted from a query's bytes, where the instruction multiplies unsigned by signed bytes."""
    pairs: tuple[str, str] | None = None
    """For coarse codes: the instructions that multiply and add pairs of bytes, and pairs of 16-bit values."""

    @property
    def panel(self) -> int:
        return self.lanes * self.vectors

    @property
    def cell(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.dot else np.int16)


AVX512_VNNI = InstructionSet("AVX-512 VNNI", 16, 4, 6, "llvm.x86.avx512.vpdpbusd.512", 0.0027, shift=128)
AVX_VNNI = InstructionSet("AVX-VNNI", 8, 2, 6, "llvm.x86.avx512.vpdpbusd.256", 0.006, shift=128)
ARM_DOT = InstructionSet("Arm dot product", 4, 4, 6, "llvm.aarch64.neon.udot.v4i32.v16i8", 0.007)
_PAIRS_512 = ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512")
_PAIRS_256 = ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")
AVX512 = InstructionSet("AVX-512", 16, 4, 6, None, 0.008, pairs=_PAIRS_512)
AVX2 = InstructionSet("AVX2", 8, 2, 5, None, 0.013, pairs=_PAIRS_256)
PORTABLE = InstructionSet("portable, 128 bits", 4, 2, 5, None, 0.03)

_NEEDS: tuple[tuple[InstructionSet, set[str]], ...] = (
    (AVX512_VNNI, {"avx512vnni", "avx512bw"}),
    (AVX512, {"avx512bw"}),
    (AVX_VNNI, {"avxvnni"}),
    (AVX2, {"avx2"}),
    (ARM_DOT, {"dotprod"}),
    (PORTABLE, set()),
)


def _target_features() -> set[str]:
    """What Numba compiles for, which NUMBA_CPU_FEATURES overrides. An instruction beyond it aborts LLVM."""
    listed = numba.config.CPU_FEATURES
    if listed is None:
        listed = get_host_cpu_features() + (",+dotprod" if __cpu_features__.get("ASIMDDP") else "")
    return {feature[1:] for feature in listed.split(",") if feature.startswith("+")}


_FEATURES = _target_features()
ISA = next(isa for isa, needs in _NEEDS if needs <= _FEATURES)

NARROW = replace(ISA, vectors=1, queries=8)
"""The shape for a panel of few rows. Eight sums in flight keep two units with a latency of four busy."""
