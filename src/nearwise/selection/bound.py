"""How many of the surest answers can be given, if their error must stay under a rate.

Given the confidence of the first answer left out, those above it are independent draws from the rows that
pass that threshold, so the exact binomial test applies to their errors. Testing every threshold would spend
the risk many times. Instead thresholds are tested in a fixed order, surest first, from a few starting points
that do not depend on the errors. Each start adds its share of the risk, a pass carries the level on,
and a failure forfeits it until the next start: Wiens's fallback procedure, whose risk of any false pass is
at most the sum of the shares.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int64s

RISK = 0.05
"""The chance that the promised error does not hold: the usual 95% confidence."""

_MOST_STARTS = 5  # each start takes a share of the risk, so more would weaken them all
_STUDENT = 1.7  # Student's t exceeds the normal 95% quantile by about this share over its degrees of freedom


def design_effect(wrong: NDArray[np.bool_], groups: Int64s | None) -> float:
    """How many answers are worth one independent answer, where a group's rows tend to be wrong together.

    It is measured as for a cluster sample, so a test that uses it is approximate. Few mistakes cannot show
    that a group's rows fail apart, so the least that is granted is as if one more group had failed whole.
    """
    if groups is None or not len(wrong):
        return 1.0
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    usual_size, rate = float((sizes**2).sum() / len(wrong)), wrong.mean()
    if usual_size == 1 or len(sizes) == 1:
        return usual_size
    spread = np.bincount(places, wrong - rate).var(ddof=1) * len(sizes)
    effect = (spread + usual_size) / (len(wrong) * rate * (1 - rate) + 1)
    return max(1.0, float(effect * (1 + _STUDENT / (len(sizes) - 1)) ** 2))


@dataclass(frozen=True, eq=False)
class ErrorBound:
    """Held-out answers, and the risk that may be spent on them."""

    confidence: Floats
    wrong: NDArray[np.bool_]
    groups: Int64s | None = None
    risk: float = RISK

    @cached_property
    def redundancy(self) -> float:
        return design_effect(self.wrong, self.groups)

    def rows_needed(self, rate: float, starts: int = 1) -> int:
        """The fewest answers that show the rate, if none of them is wrong."""
        return math.floor(self.redundancy * math.log(self.risk / starts) / math.log1p(-rate)) + 1

    def threshold(self, rate: float) -> float | None:
        """The lowest confidence above which the rate is shown to hold: -inf for every row, None for none."""
        from scipy.special import betainc

        rows, least = len(self.wrong), self.rows_needed(rate)
        if rows < least:
            return None
        order = np.argsort(-self.confidence, kind="stable")
        following = np.append(self.confidence[order][1:], -np.inf)
        above = 1 + np.flatnonzero(following < self.confidence[order])  # no threshold parts equals
        errors = np.cumsum(self.wrong[order])[above - 1]
        # The binomial chance of so few errors at this rate, in a form that takes fractional counts.
        chances = betainc((above - errors) / self.redundancy, errors / self.redundancy + 1, 1 - rate)

        count = min(_MOST_STARTS, 1 + int(math.log2(rows / least)))
        first = self.rows_needed(rate, count)
        starts = np.searchsorted(above, np.geomspace(first, max(first, 0.9 * rows), count).round())
        level, found = 0.0, None
        for start, stop in pairwise([*starts, len(above)]):
            level += self.risk / count
            failures = start + np.flatnonzero(~(chances[start:stop] <= level))  # NaN where all are wrong
            end = failures[0] if len(failures) else stop
            if end > start:
                found = float(following[above[end - 1] - 1])
            if len(failures):
                level = 0.0
        return found

    def lowest_rate(self) -> float | None:
        """The lowest round rate, up to a half, that has a threshold."""
        steps = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
        rates = (float(f"{step}e{power}") for power in range(-8, 0) for step in steps)
        return next((rate for rate in rates if rate <= 0.5 and self.threshold(rate) is not None), None)
