"""Finding identical rows, and listing them again after a search that saw each only once."""

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import kernel


@kernel
def hash_rows(cells: Matrix, factors: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> None:
    for row in range(len(cells)):
        total = np.uint64(0)
        for column in range(cells.shape[1]):
            total += np.uint64(cells[row, column]) * factors[column]
        hashes[row] = (total ^ (total >> np.uint64(32))) * factors[0]


@kernel
def find_firsts(
    cells: Matrix, hashes: NDArray[np.uint64], table: Matrix, start: int, stop: int, firsts: Int64s
) -> None:
    """Give each row the first row equal to it. `table` starts as -1, and its length is a power of two."""
    for row in range(start, stop):
        slot = np.int64(hashes[row] >> np.uint64(24)) & (len(table) - 1)
        while table[slot] >= 0:
            other, same = table[slot], hashes[table[slot]] == hashes[row]
            if same:
                for column in range(cells.shape[1]):
                    same &= cells[row, column] == cells[other, column]
            if same:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]


@kernel
def count_copies(offsets: Int64s, keys: Floats, sizes: Int64s, k: int) -> None:
    """Lower `sizes` to the copies of each neighbour that can be among its query's k nearest rows."""
    for query in range(len(offsets) - 1):
        nearer = total = 0
        for i in range(offsets[query], offsets[query + 1]):
            if i > offsets[query] and keys[i] != keys[i - 1]:
                nearer = total
            sizes[i] = max(0, min(sizes[i], k - nearer))
            total += sizes[i]
