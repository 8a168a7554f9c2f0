"""How many of the surest answers can be given, if their error must stay under a rate.

Given the confidence of the first answer left out, those above it are independent draws from the rows that
pass that threshold, so the exact binomial test applies to their errors. Testing every threshold would spend
the risk many times. Instead thresholds are tested in a fixed order, surest first, from a few starting points
that depend on the number of rows alone. Each start adds its share of the risk, a pass carries the level on,
and a failure forfeits it until the next start: Wiens's fallback procedure, whose risk of any false pass is
at most the sum of the shares.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

RISK = 0.05
_MOST_STARTS = 5


def rows_needed(rate: float, risk: float = RISK) -> int:
    """The fewest answers that show the rate, if none of them is wrong."""
    return math.floor(math.log(risk) / math.log1p(-rate)) + 1


def threshold(
    confidence: NDArray[np.float64], wrong: NDArray[np.bool_], rate: float, risk: float = RISK
) -> float | None:
    """The lowest confidence above which the rate is shown to hold: -inf for every row, None for none."""
    from scipy.special import bdtr

    rows, least = len(wrong), rows_needed(rate, risk)
    if rows < least:
        return None
    order = np.argsort(-confidence, kind="stable")
    floors = np.append(confidence[order][1:], -np.inf)
    above = np.searchsorted(-confidence[order], -floors)  # rows that tie with a threshold do not pass it
    chances = bdtr(np.append(0, np.cumsum(wrong[order]))[above], above, rate)

    count = min(_MOST_STARTS, 1 + int(math.log2(rows / least)))
    first = rows_needed(rate, risk / count)
    starts = np.geomspace(first, max(first, 0.9 * rows), count).round().astype(int) - 1
    level, found = 0.0, None
    for start, stop in pairwise([*starts, rows]):
        level += risk / count
        failures = start + np.flatnonzero(chances[start:stop] > level)
        end = failures[0] if len(failures) else stop
        if end > start:
            found = float(floors[end - 1])
        if len(failures):
            level = 0.0
    return found


def lowest_rate(
    confidence: NDArray[np.float64], wrong: NDArray[np.bool_], risk: float = RISK
) -> float | None:
    """The lowest round rate, up to a half, that has a threshold."""
    rates = (
        float(f"{digits}e{power}")
        for power in range(-8, 0)
        for digits in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    )
    return next(
        (rate for rate in rates if rate <= 0.5 and threshold(confidence, wrong, rate, risk) is not None), None
    )
