"""Codes laid out for the tile. `kernels.tile` explains panels, words, biases and runs."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from nearwise.kernels.arrays import Int32s, Int64s, Matrix, round_up
from nearwise.kernels.compiler import read_only
from nearwise.kernels.machine import ISA, InstructionSet
from nearwise.kernels.pack import pack_queries, pack_rows, pack_runs
from nearwise.runtime import pool


def aligned(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Matrix:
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
    run: int | None = None
    """For coarse codes, the words that are summed in 16 bits at a time."""

    @property
    def cell(self) -> np.dtype[np.generic]:
        if self.floats or self.run:
            return np.dtype(np.float32 if self.floats else np.uint8)
        return self.isa.cell

    @property
    def word(self) -> np.dtype[np.generic]:
        return np.dtype(np.float32 if self.floats else np.int32)

    @property
    def words(self) -> int:
        """The words of one row. A run has one more than its codes take."""
        words = self.words_for(self.columns)
        return ceil(words / self.run) * (self.run + 1) if self.run else words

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
        return ceil(codes * self.cell.itemsize / 4)

    def _runs(self, codes: Matrix, queries: bool) -> Matrix:
        """The words of coarse codes."""
        assert self.run
        runs = np.empty((len(codes), self.words // (self.run + 1), self.run + 1), np.uint32)
        pack_runs(read_only(codes), queries, runs)
        return runs.reshape(len(codes), -1).view(np.int32)

    def pack(self, codes: Matrix, order: Int64s) -> "Panels":
        lanes = self.isa.panel
        members = np.full((ceil(len(codes) / lanes), lanes), -1, np.int32)
        members.reshape(-1)[: len(order)] = order
        words = aligned((len(members), self.words, lanes), self.word)
        terms = aligned(members.shape, np.dtype(np.int32))

        def fill(part: slice) -> None:
            if self.run:
                lines = self._runs(codes[members[part].ravel()], queries=False)
                words[part] = lines.reshape(-1, lanes, self.words).transpose(0, 2, 1)
                terms[part] = 8 * 32767 * (self.words // (self.run + 1))  # what a distance of 0 adds up to
                return
            line, numbers = np.zeros(self.cells, self.cell), 0 if self.floats else self.numbers
            packing = (line, line.view(self.word), numbers, self.squared, self.shift)
            pack_rows(codes, members[part], *packing, words[part], terms[part])

        pool.run(fill, pool.spans(len(members), 2**18 if self.run else 2**20, lanes * (self.columns + 16)))
        terms >>= 1
        return Panels(words, terms, members)

    def pack_queries(self, codes: Matrix) -> tuple[Matrix, Int64s]:
        """The words of each query, padded to whole tiles, and what each adds to `2 * score` to make a key."""
        count = round_up(len(codes), self.isa.queries)
        offsets = np.zeros(count, np.int64)
        if self.run:
            words = self._runs(codes, queries=True)
            return np.vstack([words, words[[0] * (count - len(codes))]]), offsets
        cells = np.zeros((count, self.cells), self.cell)
        pack_queries(codes, 0 if self.floats else self.numbers, self.squared, self.shift, cells, offsets)
        if self.numbers < self.columns:
            offsets += 2 * self.match_gain * (self.cells - self.numbers)  # padding always matches
        return cells.view(self.word), offsets


def run_for(sample: Matrix) -> int:
    """The words in a run of coarse codes: as many as seldom overflow 16 bits, for pairs of these codes."""
    words: int = ceil(sample.shape[1] / 4)
    squares = np.zeros((len(sample) - 1, 4 * round_up(words, 16)), np.float32)
    squares[:, : sample.shape[1]] = np.square(np.diff(sample.astype(np.float32), axis=0))
    largest = squares.reshape(-1, 16, 2, 2).sum(axis=(1, 3)).max(initial=1) / 4
    # A fifth is left for pairs beyond the sample. Past 32 words, widening costs nothing worth saving.
    longest = int(np.clip(min(words, 16) * 52000 / largest, 1, 32))
    return ceil(words / ceil(words / longest))


class Panels(NamedTuple):
    words: Matrix
    """[panel][word][lane]"""
    biases: Int32s
    members: Int32s
    """[panel][lane]: the row there, or -1 for padding."""
