"""From candidates to neighbours: exact keys, for as few rows as will do."""

from math import sqrt

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import inlined, kernel
from nearwise.kernels.distance import key, squares
from nearwise.kernels.intrinsics import prefetch
from nearwise.kernels.ordering import cut, sort_tail
from nearwise.kernels.shortlist import ScoreBound, Screen, Shortlist, limit

_ROW = 0xFFFFFFFF
_AHEAD = 6  # rows on their way from memory while one is checked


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
        buckets[(((candidates[query, i] >> 32) - low) >> shift) + 1] += 1
    for bucket in range(count):
        buckets[bucket + 1] += buckets[bucket]
    for i in range(count):
        bucket = ((candidates[query, i] >> 32) - low) >> shift
        queue[buckets[bucket]] = candidates[query, i]
        buckets[bucket] += 1


@inlined
def _look_ahead(matrix: Matrix, rows: Int64s, start: int, at: int, stop: int) -> None:
    for i in range(at if at == start else at + _AHEAD, min(stop, at + _AHEAD + 1)):
        prefetch(matrix, rows[i])


@inlined
def _screened(screen: Screen, query: int, bound: float, rows: Int64s, start: int, stop: int) -> int:
    """Keep those of rows[start:stop] whose bytes allow a key within the bound, and return the new stop."""
    radius, end = sqrt(bound) * screen.scale + screen.slacks[query], start
    for i in range(start, stop):
        _look_ahead(screen.rows, rows, start, i, stop)
        rows[end] = rows[i]
        end += squares(screen.rows, rows[i], screen.queries, query, None) <= radius * radius
    return end


@kernel
def set_limits(shortlist: Shortlist, score_bound: ScoreBound) -> None:
    for query in range(len(shortlist.limits)):
        shortlist.limits[query] = limit(score_bound, query, shortlist.bounds[query])


@kernel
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
    enough_room = True
    for query in range(len(queries)):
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
                near_rows[picked] = queue[position] & _ROW
                picked += queue[position] >> 32 <= ceiling
                position += 1
            shortlist.checked[query] += picked - found
            if screen is not None:
                picked = _screened(screen, query, bound, near_rows, found, picked)
            end = found
            for i in range(found, picked):
                _look_ahead(rows, near_rows, found, i, picked)
                near_rows[end] = near_rows[i]
                near_keys[end] = key(kind, rows, near_rows[i], queries, query, weights)
                end += near_keys[end] <= bound
            if k <= len(rows):  # otherwise nothing is ever cut, and one sort at the end is quicker
                sort_tail(near_keys, near_rows, 0, found, end, spare)
            found = cut(near_keys, 0, end, k, ties)
            if found >= k:
                bound = near_keys[k - 1]
                ceiling = limit(score_bound, query, bound)
        waiting = 0
        for i in range(position, count):
            candidates[query, waiting] = queue[i]
            waiting += queue[i] >> 32 <= ceiling
        shortlist.waiting[query], shortlist.found[query] = waiting, found
        shortlist.bounds[query], shortlist.limits[query] = bound, ceiling
    return enough_room
