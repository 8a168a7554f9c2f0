"""From candidates to neighbours: exact keys, for as few rows as will do."""

from math import sqrt

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import compact_kernel, inlined
from nearwise.kernels.distance import four_keys, squares
from nearwise.kernels.intrinsics import prefetch
from nearwise.kernels.ordering import RANKED, cut, rank_pass, sort_tail
from nearwise.kernels.shortlist import ScoreBound, Screen, Shortlist, limit

_ROW = 0xFFFFFFFF
_AHEAD = 12  # rows on their way from memory while one is checked; on pictures, 6 and 24 were both slower


@inlined
def _roughly_sort(candidates: Int64s, query: int, count: int, queue: Int64s, buckets: Int64s) -> None:
    """One counting pass, with about a bucket a candidate. A wrong order only costs extra checks."""
    low = high = candidates[query, 0]
    for i in range(count):
        low, high = min(low, candidates[query, i]), max(high, candidates[query, i])
    low, high, shift = low >> 32, high >> 32, 0
    while (high - low) >> shift >= count:
        shift += 1
    for bucket in range(count + 1):
        buckets[bucket] = 0
    for i in range(count):
        buckets[np.uint64((((candidates[query, i] >> 32) - low) >> shift) + 1)] += 1
    for bucket in range(count):
        buckets[bucket + 1] += buckets[bucket]
    for i in range(count):
        home = np.uint64(((candidates[query, i] >> 32) - low) >> shift)
        queue[np.uint64(buckets[home])] = candidates[query, i]
        buckets[home] += 1


@inlined
def _look_ahead(matrix: Matrix, rows: Int64s, start: int, at: int, step: int, stop: int) -> None:
    for i in range(at if at == start else at + _AHEAD, min(stop, at + _AHEAD + step)):
        prefetch(matrix, rows[i])


@inlined
def _screened(screen: Screen, query: int, bound: float, rows: Int64s, start: int, stop: int) -> int:
    """Keep those of rows[start:stop] whose bytes allow a key within the bound, and return the new stop."""
    radius, end = sqrt(bound) * screen.scale + screen.slacks[query], start
    for i in range(start, stop):
        _look_ahead(screen.rows, rows, start, i, 1, stop)
        rows[end] = rows[i]
        end += squares(screen.rows, rows[i], screen.queries, query, None) <= radius * radius
    return end


@compact_kernel
def set_limits(shortlist: Shortlist, score_bound: ScoreBound) -> None:
    for query in range(len(shortlist.limits)):
        shortlist.limits[query] = limit(score_bound, query, shortlist.bounds[query])


@compact_kernel
def refine(
    shortlist: Shortlist,
    score_bound: ScoreBound,
    screen: Screen | None,
    kind: int,
    rows: Matrix,
    queries: Matrix,
    weights: Floats | None,
    k: int,
    ties: bool,
    least: int,
    leave: int,
) -> bool:
    """Check each query's best `least` candidates, and more until at most `leave` wait; keep the k nearest.

    Each check can only lower the bound, which drops other candidates unchecked. Returns False, with its work
    so far kept, when some query needs more room for neighbours.
    """
    candidates, room = shortlist.candidates, shortlist.keys.shape[1]
    queue, buckets = np.empty(candidates.shape[1], np.int64), np.empty(candidates.shape[1] + 1, np.int64)
    spare = np.empty(room, np.float64), np.empty(room, np.int64)
    tags, enough_room = np.empty(RANKED, np.int32), True
    for query in range(len(queries)):
        if shortlist.bounds[query] < 0:  # a closed query has lost candidates, and must not open again
            shortlist.waiting[query] = 0
        count = shortlist.waiting[query]
        if count == 0 or (least == 0 and count <= leave):
            continue
        _roughly_sort(candidates, query, count, queue, buckets)
        near_keys, near_rows, found = shortlist.keys[query], shortlist.rows[query], shortlist.found[query]
        bound, ceiling = shortlist.bounds[query], int(shortlist.limits[query])
        wanted, position = min(count, max(least, count - leave)), 0
        while position < wanted:
            if found == room:
                enough_room = False
                break
            picked, full = found, min(room, max(k, found + 16 + found // 4))
            while position < wanted and picked < full:
                candidate = queue[np.uint64(position)]
                near_rows[np.uint64(picked)] = candidate & _ROW
                picked += candidate >> 32 <= ceiling
                position += 1
            shortlist.checked[query] += picked - found
            if screen is not None:
                picked = _screened(screen, query, bound, near_rows, found, picked)
            for i in range(found, picked, 4):
                _look_ahead(rows, near_rows, found, i, 4, picked)
                four_keys(kind, rows, near_rows, i, picked, queries, query, weights, near_keys)
            end = found
            for i in range(found, picked):
                key, row = near_keys[np.uint64(i)], near_rows[np.uint64(i)]
                near_keys[np.uint64(end)], near_rows[np.uint64(end)] = key, row
                end += key <= bound
            if k <= len(rows):  # otherwise nothing is ever cut, and one sort at the end is quicker
                if found + 4 < end <= RANKED // 2:
                    rank_pass(near_keys, near_rows, 0, end, spare, tags)
                    found = 0
                sort_tail(near_keys, near_rows, 0, found, end, spare)
            found = cut(near_keys, 0, end, k, ties)
            if found >= k:
                bound = near_keys[k - 1]
                ceiling = limit(score_bound, query, bound)
        waiting = 0
        for i in range(position, count):
            candidate = candidates[query, np.uint64(waiting)] = queue[np.uint64(i)]
            waiting += candidate >> 32 <= ceiling
        shortlist.waiting[query], shortlist.found[query] = waiting, found
        shortlist.bounds[query], shortlist.limits[query] = bound, ceiling
    return enough_room
