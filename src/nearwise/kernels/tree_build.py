"""Building the KD-tree: points are put in an order in which each run of LANES, LANES^2, ... is compact.

`points` is [column][position], padded with NaN to whole leaves, and `members` gives each position's row.
No answer depends on the order, because the search trusts only the boxes, which are measured afterwards.
"""

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Matrix
from nearwise.kernels.compiler import compact_kernel, inlined
from nearwise.kernels.intrinsics import lowest_bit
from nearwise.kernels.lanes import LANES, above, below, bit_count

_SAMPLED = 16  # points that choose a column to split
_INTERPOLATIONS = 6  # enough for smooth data
_SCRAMBLE = 2654435761  # Knuth's multiplier for hashing


@inlined
def _widest_column(points: Matrix, weights: Floats, start: int, stop: int) -> tuple[int, float, float]:
    """The column in which a sample spreads most, and the sample's ends there."""
    step, widest, best = (stop - start) // _SAMPLED, -1.0, (0, 0.0, 0.0)
    for column in range(len(points)):
        low = high = points[column, start]
        for i in range(1, _SAMPLED):
            value = points[column, np.uint64(start + i * step)]
            low, high = value if value < low else low, value if value > high else high
        spread = (np.float64(high) - low) * weights[column]
        if spread > widest:
            widest, best = spread, (column, np.float64(low), np.float64(high))
    return best


@inlined
def _nth_between(values: Matrix, at: int, floor: float, ceiling: float, n: int) -> float:
    """Of the values from `at` on that lie strictly between `floor` and `ceiling`, the one after n others."""
    while True:
        mask = above(values, at, floor) & below(values, at, ceiling)
        if n < bit_count(mask):
            for _ in range(n):
                mask &= mask - 1
            return np.float64(values[at + lowest_bit(mask)])
        at, n = at + LANES, n - bit_count(mask)


@inlined
def _pivot(values: Matrix, start: int, middle: int, stop: int, low: float, high: float) -> float:
    """The value that sorting values[start:stop] would put at `middle`, or one between it and the one before.

    Counting is so quick that it pays to guess, count and narrow, moving nothing. Guesses interpolate between
    `low` and `high`. Where that stalls they are values picked at random, as in quickselect.
    """
    floor, ceiling, step = -np.inf, np.inf, 0
    first, last = start, stop  # where sorting would put the values between floor and ceiling
    while True:
        step += 1
        pivot: float = np.float64(values.dtype.type(low + (high - low) * (middle - first) / (last - first)))
        if not floor < pivot < ceiling or (step > _INTERPOLATIONS and step % 2):
            unpadded = max(middle, last - LANES) - first
            pivot = _nth_between(values, start, floor, ceiling, step * _SCRAMBLE % unpadded)
        less = more = 0
        for at in range(start, stop, LANES):
            less += bit_count(below(values, at, pivot))
            more += bit_count(above(values, at, pivot))
        if start + less > middle:
            ceiling, high, last = pivot, pivot, start + less
        elif stop - more < middle:
            floor, low, first = pivot, pivot, stop - more
        else:
            return pivot


@inlined
def _list_positions(
    values: Matrix, start: int, stop: int, pivot: float, side: int, positions: Int32s, count: int, enough: int
) -> int:
    """Add the positions of values below (side -1), at (0) or above (1) the pivot, until there are enough.

    Enough values must be at the pivot, where those are asked for.
    """
    while start < stop and count < enough:
        less = more = shift = 0
        while shift < 64 and start + shift < stop:  # a long mask makes one loop to mispredict, not four
            less |= below(values, start + shift, pivot) << shift
            more |= above(values, start + shift, pivot) << shift
            shift += LANES
        mask = np.uint64(less if side < 0 else more if side > 0 else ~(less | more))
        while mask and count < enough:
            positions[np.uint64(count)] = start + lowest_bit(mask)
            mask, count = mask & (mask - np.uint64(1)), count + 1
        start += shift
    return count


@inlined
def _swap(values: Matrix, left: Int32s, right: Int32s, count: int) -> None:
    for i in range(count):
        first, second = np.uint32(left[i]), np.uint32(right[i])
        values[first], values[second] = values[second], values[first]


@compact_kernel
def split(points: Matrix, members: Int32s, weights: Floats, start: int, stop: int, once: bool) -> int:
    """Halve [start, stop) on its widest column, and each half in turn; or `once`, and return the cut."""
    left, right = np.empty((stop - start) // 2, np.int32), np.empty((stop - start) // 2, np.int32)
    stops, depth = np.empty(64, np.int64), 0
    while True:
        while stop - start <= LANES:
            if depth == 0:
                return stop
            depth -= 1
            start, stop = stop, stops[depth]
        unit = LANES
        while unit * LANES < stop - start:
            unit *= LANES
        middle = start + ((stop - start - 1) // unit + 2) // 2 * unit
        column, low, high = _widest_column(points, weights, start, stop)
        values = points[column]
        pivot = _pivot(values, start, middle, stop, low, high)
        lefts = _list_positions(values, start, middle, pivot, 1, left, 0, len(left))
        rights = _list_positions(values, middle, stop, pivot, -1, right, 0, len(right))
        # The side with fewer to send makes up the number with copies of the pivot, which it must have.
        lefts = _list_positions(values, start, middle, pivot, 0, left, lefts, rights)
        _list_positions(values, middle, stop, pivot, 0, right, rights, lefts)
        for column in range(len(points)):
            _swap(points[column], left, right, lefts)
        _swap(members, left, right, lefts)
        if once:
            return middle
        stops[depth], stop = stop, middle
        depth += 1


@compact_kernel
def enclose(lows: Matrix, highs: Matrix, start: int, stop: int, boxes: Matrix, first: int) -> None:
    """Write the box around each LANES of the boxes [start, stop), from `first` on. NaN is skipped."""
    for column in range(len(lows)):
        for box in range((stop - start) // LANES):
            at = start + box * LANES
            low, high = lows[column, at], highs[column, at]
            for lane in range(1, LANES):
                less, more = lows[column, np.uint64(at + lane)], highs[column, np.uint64(at + lane)]
                low, high = less if less < low else low, more if more > high else high
            boxes[0, column, first + box], boxes[1, column, first + box] = low, high
