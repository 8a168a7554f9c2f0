"""What a block of queries has found so far, and the rule that turns a key into a limit on scores."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.compiler import inlined
from nearwise.kernels.intrinsics import float_bits


class Shortlist(NamedTuple):
    """Each array has a line for each query."""

    candidates: NDArray[np.int64]
    """Rows that passed the sieve and wait for their exact key, each as `score << 32 | row`."""
    waiting: NDArray[np.int64]
    keys: NDArray[np.float64]
    """With `rows`, the neighbours so far, in order."""
    rows: NDArray[np.int64]
    found: NDArray[np.int64]
    bounds: NDArray[np.float64]
    """No row with a larger key is wanted. Negative for a query that is closed."""
    limits: NDArray[np.int32]
    """No row with a larger score has a key within the bound."""
    checked: NDArray[np.int64]


class Gauge(NamedTuple):
    """A sieve's promise: the distance between two rows' codes is at most `scale * distance + slack`."""

    scale: float
    slacks: NDArray[np.float64]
    offsets: NDArray[np.int64]
    """For bytes, the codes' key is `2 * score + offset`, or one more."""
    squared: bool
    floats: bool


class Screen(NamedTuple):
    """Whole rows as bytes, to try a candidate on before its dearer exact key. The promise is `Gauge`'s."""

    rows: NDArray[np.uint8]
    queries: NDArray[np.uint8]
    scale: float
    slacks: NDArray[np.float64]


@inlined
def limit(gauge: Gauge, query: int, bound: float) -> Any:
    """The largest score that a row with a key of at most `bound` can have."""
    reach = (sqrt(bound) if gauge.squared else bound) * gauge.scale + gauge.slacks[query]
    reach = reach * reach if gauge.squared else reach
    if gauge.floats:
        return float_bits(reach) if bound >= 0 else -1
    return (int(min(reach, 2.0**30)) - gauge.offsets[query]) >> 1 if bound >= 0 else -(2**30)


@inlined
def nominate(shortlist: Shortlist, query: int, score: int, row: int) -> Any:
    """Add a candidate, and return how many are waiting."""
    waiting = shortlist.waiting[query]
    shortlist.candidates[query, waiting] = (np.int64(score) << 32) | row
    shortlist.waiting[query] = waiting + 1
    return waiting + 1
