"""Codes laid out for the tile."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.machine import FORM, Form
from nearwise.kernels.pack import pack_queries, pack_rows
from nearwise.runtime import pool
from nearwise.search.space import Matrix


def _aligned(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Matrix:
    """An array that starts on a cache line, so that no vector load spans two."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Layout:
    """How rows of codes become words. The first `numbers` codes are numbers, and the rest categories."""

    columns: int
    numbers: int
    squared: bool = True
    floats: bool = False
    mismatch: int = 0
    """What a category that differs adds to the codes' distance."""
    form: Form = FORM

    @property
    def cell(self) -> np.dtype[np.generic]:
        return np.dtype(np.float32) if self.floats else self.form.cell

    @property
    def word(self) -> np.dtype[np.generic]:
        return np.dtype(np.float32 if self.floats else np.int32)

    @property
    def cells(self) -> int:
        return self.words_for(self.columns) * 4 // self.cell.itemsize

    @property
    def shift(self) -> int:
        return self.form.shift if self.squared and not self.floats else 0

    @property
    def number_words(self) -> int | None:
        return None if self.squared else self.words_for(self.numbers)

    @property
    def match_gain(self) -> int:
        return self.mismatch if self.floats else self.mismatch // 2

    def words_for(self, codes: int) -> int:
        return -(-codes * self.cell.itemsize // 4)

    def pack(self, codes: Matrix, order: NDArray[np.int64]) -> "Panels":
        lanes = self.form.panel
        members = np.full((-(-len(codes) // lanes), lanes), -1, np.int32)
        members.reshape(-1)[: len(order)] = order
        words = _aligned((len(members), self.words_for(self.columns), lanes), self.word)
        terms = _aligned(members.shape, np.dtype(np.int32))
        numbers = 0 if self.floats else self.numbers

        def fill(part: slice) -> None:
            line = np.zeros(self.cells, self.cell)
            layout = (line, line.view(self.word), numbers, self.squared, self.shift)
            pack_rows(codes, members[part], *layout, words[part], terms[part])

        pool.run(fill, pool.spans(len(members), 2**20, lanes * (self.columns + 16)))
        terms >>= 1
        return Panels(words, terms, members)

    def pack_queries(self, codes: Matrix) -> tuple[Matrix, NDArray[np.int64]]:
        """The words of each query, padded to whole tiles, and what each adds to `2 * score` to make a key."""
        count = -(-len(codes) // self.form.queries) * self.form.queries
        cells, offsets = np.zeros((count, self.cells), self.cell), np.zeros(count, np.int64)
        pack_queries(codes, 0 if self.floats else self.numbers, self.squared, self.shift, cells, offsets)
        if self.numbers < self.columns:
            offsets += 2 * self.match_gain * (self.cells - self.numbers)  # padding always matches
        return cells.view(self.word), offsets


@dataclass(frozen=True, eq=False)
class Panels:
    words: Matrix
    """[panel][word][lane]"""
    biases: NDArray[np.int32]
    members: NDArray[np.int32]
    """[panel][lane]: the row there, or -1 for padding."""
