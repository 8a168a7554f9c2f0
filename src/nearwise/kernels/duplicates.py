"""Finding identical rows, and listing them again after a search that saw each only once."""

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import compact_kernel, kernel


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


@compact_kernel
def list_copies(
    found: tuple[Int64s, Int64s, Floats],
    starts: Int64s,
    members: Int64s,
    k: int,
    offsets: Int64s,
    rows: Int64s,
    keys: Floats,
) -> None:
    """Replace each found row by those of its copies that can be among its query's k nearest rows.

    A row's copies are members[starts[row]:starts[row + 1]]. What does not fit `rows` is only counted.
    """
    (ends, firsts, found_keys), end = found, 0
    for query in range(len(ends) - 1):
        nearer = 0
        for i in range(ends[query], ends[query + 1]):
            if i > ends[query] and found_keys[i] != found_keys[i - 1]:
                nearer = end - offsets[query]
                if nearer >= k:
                    break
            first = starts[firsts[i]]
            count = min(starts[firsts[i] + 1] - first, k - nearer)
            for copy in range(min(count, len(rows) - end)):
                rows[end + copy], keys[end + copy] = members[first + copy], found_keys[i]
            end += count
        offsets[query + 1] = end
