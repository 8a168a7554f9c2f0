"""Searching wide rows that are nearly all zeros, through an inverted index.

A matrix is SciPy's (indptr, indices, data), with sorted indices. Keys have the bits that distance.py gives
the same rows made dense, since a zero adds nothing to any of its sums.
"""

from math import sqrt

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.kernels.compiler import inlined, kernel
from nearwise.kernels.distance import COSINE, MANHATTAN, cosine_key
from nearwise.kernels.ordering import cut, sort_tail

Sparse = tuple[Int64s, Int32s, Floats]


@inlined
def _fold(sums: Floats) -> None:
    sums[8] = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))


@inlined
def _pair_sum(kind: int, left: Sparse, i: int, right: Sparse, j: int, columns: int, sums: Floats) -> float:
    """Squared differences, absolute ones, or for cosine products, over the columns that either row fills."""
    a, a_end, b, b_end = left[0][i], left[0][i + 1], right[0][j], right[0][j + 1]
    for lane in range(9):
        sums[lane] = 0.0
    folded = False
    while a < a_end or b < b_end:
        first, second = left[1][a] if a < a_end else columns, right[1][b] if b < b_end else columns
        column = min(first, second)
        x, q = left[2][a] if first == column else 0.0, right[2][b] if second == column else 0.0
        a, b = a + (first == column), b + (second == column)
        if column >= columns // 8 * 8 and not folded:
            _fold(sums)
            folded = True
        term = x * q if kind == COSINE else abs(x - q) if kind == MANHATTAN else (x - q) * (x - q)
        sums[8 if folded else column & 7] += term
    if not folded:
        _fold(sums)
    return float(sums[8])


@kernel
def measure(kind: int, matrix: Sparse, columns: int, sizes: Floats) -> None:
    """Each row's squared norm or, for Manhattan distance, its sum of magnitudes."""
    sums = np.empty(9, np.float64)
    for row in range(len(sizes)):
        sizes[row] = _pair_sum(COSINE, matrix, row, matrix, row, columns, sums)
        if kind == MANHATTAN:
            sizes[row] = 0.0
            for entry in range(matrix[0][row], matrix[0][row + 1]):
                sizes[row] += abs(matrix[2][entry])


@kernel
def search_sparse(
    kind: int,
    rows: Sparse,
    by_column: Sparse,
    sizes: Floats,
    queries: Sparse,
    query_sizes: Floats,
    bounds: Floats,
    k: int,
    ties: bool,
    offsets: Int64s,
    keys: Floats,
    near: Int64s,
) -> int:
    """List neighbours for as many queries as surely fit in `keys` and `near`, and return how many.

    The columns that a pair shares give its key by expansion. That cancels, so it only rules rows out.
    """
    count, columns = len(sizes), len(by_column[0]) - 1
    floors, sums = np.empty(count, np.float64), np.empty(9, np.float64)
    spare = np.empty(count, np.float64), np.empty(count, np.int64)
    rounding = (columns + 16) * 2.0**-50
    for query in range(len(bounds)):
        start, size, bound = offsets[query], query_sizes[query], bounds[query]
        if start + count > len(keys):
            return query
        for row in range(count):
            floors[row] = 0.0
        for entry in range(queries[0][query], queries[0][query + 1]):
            column, q = queries[1][entry], queries[2][entry]
            holders = by_column[1][by_column[0][column] : by_column[0][column + 1]]
            values = by_column[2][by_column[0][column] :]
            for i in range(len(holders)):
                shared = values[i] * q
                if kind == MANHATTAN:
                    shared = min(abs(values[i]), abs(q)) if shared >= 0 else 0.0
                floors[np.uint64(holders[i])] += shared
        for row in range(count):
            if kind == COSINE:
                floors[row] = 1 - max(floors[row], 0.0) / (sqrt(sizes[row]) * sqrt(size) + 1e-300) - rounding
            else:
                floors[row] = (sizes[row] + size) * (1 - rounding) - 2 * floors[row] - 1e-300
        found = end = start
        for row in range(count):
            if floors[row] <= bound:
                key = _pair_sum(kind, rows, row, queries, query, columns, sums)
                keys[end], near[end] = cosine_key(key, sizes[row], size) if kind == COSINE else key, row
                end += keys[end] <= bound
            if end - found > 4 + (found - start) // 4 or row == count - 1:
                sort_tail(keys, near, start, found, end, spare)
                found = end = cut(keys, start, end, k, ties)
                bound = keys[start + k - 1] if found - start >= k else bound
        offsets[query + 1] = found
    return len(bounds)
