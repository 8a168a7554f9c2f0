"""Laying codes out for the tile. Padding is added here, so that the tile has no edge cases."""

import numpy as np

from nearwise.kernels.arrays import Int32s, Matrix
from nearwise.kernels.compiler import inlined, kernel
from nearwise.kernels.intrinsics import prefetch


@inlined
def _own_term(codes: Matrix, row: int, numbers: int, squared: bool, shift: int) -> np.int32:
    """What one row of bytes adds to a key by itself, as tile.py expands it."""
    total = np.int32(0)
    for column in range(numbers):
        code = np.int32(codes[row, column])
        total = np.int32(total + (code * (code - 2 * shift) if squared else code))
    return total


@kernel
def pack_rows(
    codes: Matrix,
    members: Int32s,
    line: Matrix,
    words: Matrix,
    numbers: int,
    squared: bool,
    shift: int,
    panels: Matrix,
    terms: Matrix,
) -> None:
    """Fill panels[panel, word, lane] from row members[panel, lane]. `words` views the zeroed `line`."""
    lanes = members.shape[1]
    for panel in range(len(members)):
        for lane in range(lanes):
            row = max(0, members[panel, lane])
            later = min(panel + (lane + 4) // lanes, len(members) - 1)
            prefetch(codes, max(0, members[later, (lane + 4) % lanes]))
            for column in range(codes.shape[1]):
                line[column] = codes[row, column]
            for word in range(len(words)):
                panels[panel, word, lane] = words[word]
            terms[panel, lane] = _own_term(codes, row, numbers, squared, shift)


@kernel
def pack_queries(
    codes: Matrix, numbers: int, squared: bool, shift: int, cells: Matrix, terms: Matrix
) -> None:
    for query in range(len(codes)):
        for column in range(codes.shape[1]):
            cells[query, column] = codes[query, column] - shift
        terms[query] = _own_term(codes, query, numbers, squared, 0)
