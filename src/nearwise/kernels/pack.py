"""Laying codes out for the tile. Padding is added here, so that the tile has no edge cases."""

import numpy as np
from numpy.typing import NDArray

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
def pack_runs(codes: Matrix, queries: bool, runs: NDArray[np.uint32]) -> None:
    """Fill runs[row, run, word] with coarse codes, after a first word of each 16-bit half's own term.

    A query's codes are given halved, from 0 to 127. Both sides are padded with the code 0. See tile.py.
    """
    length = runs.shape[2] - 1
    words = np.zeros(runs.shape[1] * length, np.uint32)
    line, terms = words.view(np.uint8), np.empty((2, len(words)), np.int32)
    centre = np.int32(0 if queries else 256)
    for row in range(len(codes)):
        for column in range(codes.shape[1]):
            line[column] = codes[row, column]
        for word in range(len(words)):
            w = words[word]
            a, b, c, d = np.int32(w & 255), np.int32(w >> 8 & 255), np.int32(w >> 16 & 255), np.int32(w >> 24)
            terms[0, word] = np.int32(a * (a - centre)) + np.int32(b * (b - centre))
            terms[1, word] = np.int32(c * (c - centre)) + np.int32(d * (d - centre))
        for run in range(runs.shape[1]):
            low = high = np.int32(0)
            for word in range(length):
                at = np.uint64(run * length + word)
                low, high = np.int32(low + terms[0, at]), np.int32(high + terms[1, at])
                # For a query, take 64 from each of the word's four bytes.
                less = ((words[at] | 0x80808080) - 0x40404040) ^ 0x80808080
                runs[row, run, word + 1] = less if queries else words[at]
            first, second = (32767 - low, 32767 - high) if queries else (-(low >> 2), -(high >> 2))
            runs[row, run, 0] = (first & 0xFFFF) | (second & 0xFFFF) << 16


@kernel
def pack_queries(
    codes: Matrix, numbers: int, squared: bool, shift: int, cells: Matrix, terms: Matrix
) -> None:
    for query in range(len(codes)):
        for column in range(codes.shape[1]):
            cells[query, column] = codes[query, column] - shift
        terms[query] = _own_term(codes, query, numbers, squared, 0)
