"""Putting neighbours in order: by key, then by row.

An index is made unsigned where Numba's test for a negative one would slow the loop.
"""

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.kernels.compiler import compact_kernel, inlined
from nearwise.kernels.intrinsics import float_bits
from nearwise.kernels.lanes import LANES, below, bit_count

RANKED = 4 * LANES

Spare = tuple[Floats, Int64s]
"""Working room for keys and rows."""


@inlined
def merge_runs(keys: Floats, rows: Int64s, start: int, middle: int, stop: int, spare: Spare) -> None:
    """Merge two sorted runs in place, from the back, so that it is quick when they barely overlap."""
    (spare_keys, spare_rows), i, j = spare, middle - 1, -1
    while middle + j + 1 < stop and keys[middle + j + 1] <= keys[i]:
        j += 1
        spare_keys[j], spare_rows[j] = keys[middle + j], rows[middle + j]
    while j >= 0 and i >= start:
        old_key, old_row, new_key, new_row = keys[i], rows[i], spare_keys[j], spare_rows[j]
        later = (old_key > new_key) | ((old_key == new_key) & (old_row > new_row))
        keys[i + j + 1] = old_key if later else new_key
        rows[i + j + 1] = old_row if later else new_row
        i, j = i - later, j - (not later)
    for rest in range(j + 1):
        keys[start + rest], rows[start + rest] = spare_keys[rest], spare_rows[rest]


@inlined
def sort_tail(keys: Floats, rows: Int64s, start: int, fresh: int, stop: int, spare: Spare) -> None:
    """Sort [start, stop), of which [start, fresh) is sorted already."""
    run = 16
    if stop - start <= 2 * run:
        run, fresh, unsorted = 2 * run, start, fresh
    else:
        unsorted = fresh
    for i in range(unsorted, stop):
        slot, lowest = np.uint64(i), np.uint64(i - ((i - fresh) & (run - 1)))
        key, row = keys[slot], rows[slot]
        while slot > lowest:
            before = slot - np.uint64(1)
            if keys[before] < key or (keys[before] == key and rows[before] <= row):
                break
            keys[slot], rows[slot], slot = keys[before], rows[before], before
        keys[slot], rows[slot] = key, row
    while run < stop - fresh:
        for first in range(fresh, stop - run, 2 * run):
            merge_runs(keys, rows, first, first + run, min(first + 2 * run, stop), spare)
        run *= 2
    if fresh > start:
        merge_runs(keys, rows, start, fresh, stop, spare)


@inlined
def cut(keys: Floats, start: int, stop: int, k: int, ties: bool) -> int:
    """Where a sorted list ends once it is cut to k, with or without those tied with the k-th."""
    end = min(stop, start + k)
    while ties and end < stop and keys[end] == keys[end - 1]:
        end += 1
    return end


@inlined
def rank_pass(keys: Floats, rows: Int64s, start: int, stop: int, spare: Spare, tags: Int32s) -> None:
    """Nearly sort at most `RANKED` entries with no branch to mispredict, by counting the lesser of each."""
    spare_keys, spare_rows = spare
    count = stop - start
    for i in range(RANKED):
        tags[i] = 2**31 - 1
    for i in range(count):
        spare_keys[i], spare_rows[i] = keys[np.uint64(start + i)], rows[np.uint64(start + i)]
        tags[i] = (float_bits(spare_keys[i]) & -RANKED) | i  # no two are equal
    for i in range(count):
        rank = start + bit_count(below(tags, 0, tags[i])) + bit_count(below(tags, LANES, tags[i]))
        if count > 2 * LANES:
            rank += bit_count(below(tags, 2 * LANES, tags[i])) + bit_count(below(tags, 3 * LANES, tags[i]))
        keys[np.uint64(rank)], rows[np.uint64(rank)] = spare_keys[i], spare_rows[i]


@inlined
def bucket_pass(keys: Floats, rows: Int64s, start: int, stop: int, spare: Spare, buckets: Int64s) -> None:
    """Nearly sort a long list in one pass, by sharing it among as many buckets as it has rows."""
    spare_keys, spare_rows = spare
    count, low, high = stop - start, keys[start], keys[start]
    for i in range(count):
        spare_keys[i], spare_rows[i], buckets[i + 1] = keys[start + i], rows[start + i], 0
        low, high = min(low, spare_keys[i]), max(high, spare_keys[i])
    if not 1e-300 < high - low < 1e300:
        return
    buckets[0], scale = start, (count - 1) / (high - low)
    for i in range(count):
        buckets[int((spare_keys[i] - low) * scale) + 1] += 1
    for bucket in range(count):
        buckets[bucket + 1] += buckets[bucket]
    for i in range(count):
        bucket = int((spare_keys[i] - low) * scale)
        keys[buckets[bucket]], rows[buckets[bucket]] = spare_keys[i], spare_rows[i]
        buckets[bucket] += 1


@compact_kernel
def sort_lists(offsets: Int64s, keys: Floats, rows: Int64s, k: int, ties: bool, longest: int) -> None:
    """Sort and cut each list of a ragged array, closing the gaps and updating `offsets`."""
    spare = np.empty(longest, np.float64), np.empty(longest, np.int64)
    buckets, start = np.empty(longest + 1, np.int64), 0
    for query in range(1, len(offsets)):
        stop, kept = offsets[query], offsets[query - 1]
        if stop - start > 16:
            bucket_pass(keys, rows, start, stop, spare, buckets)
        sort_tail(keys, rows, start, start, stop, spare)
        for i in range(start, cut(keys, start, stop, k, ties)):
            keys[kept], rows[kept] = keys[i], rows[i]
            kept += 1
        start, offsets[query] = stop, kept
