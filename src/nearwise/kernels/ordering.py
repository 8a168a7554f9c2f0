"""Putting neighbours in order: by key, then by row."""

from typing import Any

from numpy.typing import NDArray

from nearwise.kernels.compiler import inlined, kernel

Array = NDArray[Any]


@inlined
def merge_runs(
    keys: Array, rows: Array, start: int, middle: int, stop: int, spare_keys: Array, spare_rows: Array
) -> None:
    """Merge two sorted runs in place, from the back, so that it is quick when they barely overlap."""
    for j in range(stop - middle):
        spare_keys[j], spare_rows[j] = keys[middle + j], rows[middle + j]
    i, j = middle - 1, stop - middle - 1
    while j >= 0 and i >= start:
        old_key, old_row, new_key, new_row = keys[i], rows[i], spare_keys[j], spare_rows[j]
        later = (old_key > new_key) | ((old_key == new_key) & (old_row > new_row))
        keys[i + j + 1] = old_key if later else new_key
        rows[i + j + 1] = old_row if later else new_row
        i, j = i - later, j - (not later)
    for rest in range(j + 1):
        keys[start + rest], rows[start + rest] = spare_keys[rest], spare_rows[rest]


@inlined
def absorb(
    keys: Array, rows: Array, start: int, fresh: int, stop: int, spare_keys: Array, spare_rows: Array
) -> None:
    """Sort [start, stop), of which [start, fresh) is sorted already."""
    run = 16
    if stop - start <= 2 * run:
        run, fresh, unsorted = 2 * run, start, fresh
    else:
        unsorted = fresh
    for i in range(unsorted, stop):
        key, row, slot, first = keys[i], rows[i], i, i - ((i - fresh) & (run - 1))
        while slot > first and (keys[slot - 1] > key or (keys[slot - 1] == key and rows[slot - 1] > row)):
            keys[slot], rows[slot] = keys[slot - 1], rows[slot - 1]
            slot -= 1
        keys[slot], rows[slot] = key, row
    while run < stop - fresh:
        for first in range(fresh, stop - run, 2 * run):
            merge_runs(keys, rows, first, first + run, min(first + 2 * run, stop), spare_keys, spare_rows)
        run *= 2
    if fresh > start:
        merge_runs(keys, rows, start, fresh, stop, spare_keys, spare_rows)


@inlined
def cut(keys: Array, start: int, stop: int, k: int, ties: bool) -> int:
    """Where a sorted list ends once it is cut to k, with or without those tied with the k-th."""
    end = min(stop, start + k)
    while ties and end < stop and keys[end] == keys[end - 1]:
        end += 1
    return end


@kernel
def sort_lists(
    offsets: Array, keys: Array, rows: Array, k: int, ties: bool, spare_keys: Array, spare_rows: Array
) -> None:
    """Sort and cut each list of a ragged array, closing the gaps and updating `offsets`."""
    start = 0
    for query in range(1, len(offsets)):
        stop, kept = offsets[query], offsets[query - 1]
        absorb(keys, rows, start, start, stop, spare_keys, spare_rows)
        for i in range(start, cut(keys, start, stop, k, ties)):
            keys[kept], rows[kept] = keys[i], rows[i]
            kept += 1
        start, offsets[query] = stop, kept
