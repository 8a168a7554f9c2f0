"""Codes laid out for the tile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise.kernels.arrays import Int32s, Int64s, Matrix
from nearwise.kernels.machine import ISA, InstructionSet
from nearwise.kernels.pack import pack_queries, pack_rows
from nearwise.runtime import pool


def _aligned(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Matrix:
    """An array that starts on a cache line, so that no vector load spans two."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Packing:
    """How rows of codes become words. The first `numbers` codes are numbers, and the rest categories."""

    columns: int
    numbers: int
    squared: bool = True
    floats: bool = False
    mismatch: int = 0
    """What a category that differs adds to the codes' distance."""
    isa: InstructionSet = ISA

    @property
    def cell(self) -> np.dtype[np.generic]:
        return np.dtype(np.float32) if self.floats else self.isa.cell

    @property
    def word(self) -> np.dtype[np.generic]:
        return np.dtype(np.float32 if self.floats else np.int32)

    @property
    def cells(self) -> int:
        return self.words_for(self.columns) * 4 // self.cell.itemsize

    @property
    def shift(self) -> int:
        return self.isa.shift if self.squared and not self.floats else 0

    @property
    def number_words(self) -> int | None:
        return None if self.squared else self.words_for(self.numbers)

    @property
    def match_gain(self) -> int:
        return self.mismatch if self.floats else self.mismatch // 2

    def words_for(self, codes: int) -> int:
        return -(-codes * self.cell.itemsize // 4)

    def pack(self, codes: Matrix, order: Int64s) -> "Panels":
        lanes = self.isa.panel
        members = np.full((-(-len(codes) // lanes), lanes), -1, np.int32)
        members.reshape(-1)[: len(order)] = order
        words = _aligned((len(members), self.words_for(self.columns), lanes), self.word)
        terms = _aligned(members.shape, np.dtype(np.int32))
        numbers = 0 if self.floats else self.numbers

        def fill(part: slice) -> None:
            line = np.zeros(self.cells, self.cell)
            packing = (line, line.view(self.word), numbers, self.squared, self.shift)
            pack_rows(codes, members[part], *packing, words[part], terms[part])

        pool.run(fill, pool.spans(len(members), 2**20, lanes * (self.columns + 16)))
        terms >>= 1
        return Panels(words, terms, members)

    def pack_queries(self, codes: Matrix) -> tuple[Matrix, Int64s]:
        """The words of each query, padded to whole tiles, and what each adds to `2 * score` to make a key."""
        count = -(-len(codes) // self.isa.queries) * self.isa.queries
        cells, offsets = np.zeros((count, self.cells), self.cell), np.zeros(count, np.int64)
        pack_queries(codes, 0 if self.floats else self.numbers, self.squared, self.shift, cells, offsets)
        if self.numbers < self.columns:
            offsets += 2 * self.match_gain * (self.cells - self.numbers)  # padding always matches
        return cells.view(self.word), offsets


class Panels(NamedTuple):
    words: Matrix
    """[panel][word][lane]"""
    biases: Int32s
    members: Int32s
    """[panel][lane]: the row there, or -1 for padding."""
