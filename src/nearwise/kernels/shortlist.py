"""What a block of queries has found so far, and the rule that turns a key into a limit on scores."""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.kernels.compiler import inlined
from nearwise.kernels.intrinsics import float_bits

CLOSED = -1.0
"""A bound that no key is within."""


class Shortlist(NamedTuple):
    """The candidates and neighbours of a block of queries. Each array has a line for each query."""

    candidates: Int64s
    """Rows that passed the filter and wait for their exact key, each as `score << 32 | row`."""
    waiting: Int64s
    keys: Floats
    """With `rows`, the neighbours so far, in order."""
    rows: Int64s
    found: Int64s
    bounds: Floats
    """No row with a larger key is wanted. Negative for a query that is closed."""
    limits: Int32s
    """No row with a larger score has a key within the bound."""
    checked: Int64s


class ScoreBound(NamedTuple):
    """A filter's guarantee: the distance between two rows' codes is at most `scale * distance + slack`."""

    scale: float
    slacks: Floats
    offsets: Int64s
    """For bytes, the codes' key is `2 * score + offset`, or one more."""
    squared: bool
    floats: bool


class Screen(NamedTuple):
    """Whole rows as bytes, to try a candidate on before its exact key. `ScoreBound`'s rule holds."""

    rows: NDArray[np.uint8]
    queries: NDArray[np.uint8]
    scale: float
    slacks: Floats


@inlined
def limit(score_bound: ScoreBound, query: int, bound: float) -> int:
    """The largest score that a row with a key of at most `bound` can have."""
    radius = (sqrt(bound) if score_bound.squared else bound) * score_bound.scale + score_bound.slacks[query]
    radius = radius * radius if score_bound.squared else radius
    if bound < 0:
        return -1 if score_bound.floats else -(2**30)
    if score_bound.floats:
        return int(float_bits(radius))
    return int(int(min(radius, 2.0**30)) - score_bound.offsets[query]) >> 1


@inlined
def add_candidate(shortlist: Shortlist, query: int, score: int, row: int) -> int:
    """Add a candidate, and return how many are waiting."""
    line = np.uint64(query)
    waiting: int = shortlist.waiting[line]
    shortlist.candidates[line, np.uint64(waiting)] = (np.int64(score) << 32) | row
    shortlist.waiting[line] = waiting + 1
    return waiting + 1
