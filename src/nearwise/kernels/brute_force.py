"""The exact key of every row, and the k least of them."""

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import compact_kernel, inlined
from nearwise.kernels.distance import four_keys
from nearwise.kernels.ordering import RANKED, cut, rank_pass, sort_tail


@inlined
def _ceiling(keys: Floats, count: int, k: int) -> float:
    """A key that at least k of keys[:count] are within: the largest of the least keys of k groups."""
    ceiling = 0.0
    for group in range(k):
        least, at = np.inf, group
        while at < count:
            key, at = keys[np.uint64(at)], at + k
            least = key if key < least else least
        ceiling = least if least > ceiling else ceiling
    return ceiling


@compact_kernel
def scan_rows(
    kind: int,
    rows: Matrix,
    queries: Matrix,
    weights: Floats | None,
    start: int,
    stop: int,
    k: int,
    ties: bool,
    bounds: Floats,
    keys: Floats,
    near: Int64s,
    found: Int64s,
) -> bool:
    """Merge rows[start:stop] into the queries' lists, and lower their bounds. False if a list overflows.

    `keys` and `near` have an equal stretch for each query, of which `found` entries are in use. A list is in
    order unless k is more than there are rows.
    """
    room, step = len(keys) // len(queries), max(64, min(1024, 2**16 // rows.shape[1]))  # stays in the cache
    picked, scored, tags = np.empty(step, np.int64), np.empty(step, np.float64), np.empty(RANKED, np.int32)
    spare = np.empty(room, np.float64), np.empty(room, np.int64)
    for first in range(start, stop, step):
        count = min(step, stop - first)
        for i in range(count):
            picked[i] = first + i
        for query in range(len(queries)):
            for i in range(0, count, 4):
                four_keys(kind, rows, picked, i, count, queries, query, weights, scored)
            head, bound, i = query * room, bounds[query], 0
            if found[query] < k <= count // 2:
                bound = min(bound, _ceiling(scored, count, k))
            while i < count:
                fresh = end = head + found[query]
                if fresh == head + room:
                    return False
                while i < count and end < head + room:
                    key = scored[np.uint64(i)]
                    keys[np.uint64(end)], near[np.uint64(end)] = key, first + i
                    end, i = end + (key <= bound), i + 1
                if end > fresh and k <= len(rows):
                    if 4 < end - fresh <= RANKED:
                        rank_pass(keys, near, fresh, end, spare, tags)
                    sort_tail(keys, near, head, fresh, end, spare)
                    end = cut(keys, head, end, k, ties)
                    if end - head >= k:
                        bounds[query] = bound = keys[head + k - 1]
                found[query] = end - head
    return True
