"""How far each answer for a number may be off: conformal intervals, scaled by the row's likely error."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Singles
from nearwise.models.base import ModelOutput
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Numbers
from nearwise.models.trees import ROWS_A_JOB, Trees
from nearwise.progress import option
from nearwise.runtime import pool
from nearwise.tables.features import Features

USUAL_LEVEL = 0.9

_TAILS = (0.5, 0.35, 0.65, 0.2, 0.8, 0.05, 0.95)  # the shares of the misses that may fall below the interval
_LEAST_REACH = 0.001  # of the labels' spread. Smaller errors are those of stopping a fit, and do not repeat
_PREFIX = "spread_"


def spread_rows(features: Features, values: Floats, target: Numbers) -> Singles:
    """What a row's likely error is told from: its answer, and its columns but for any dates.

    Trees would take all later dates to be as easy as the last few were.
    """
    rows = np.empty((len(values), 1 + len(features.columns)), np.float32)
    rows[:, 0], rows[:, 1:] = target.matrix(values)[:, 1], features.values.astype(float).clip(-1e38, 1e38)
    rows[:, [False, *(column.date for column in features.columns)]] = 0
    return rows


@dataclass(frozen=True, eq=False)
class Intervals:
    """A row's spread is `unit * exp(growth * log(answer) + the trees' total)`. Its bounds are multiples."""

    target: Numbers
    ratios: Floats
    """The held-out rows' errors (label less answer) over their spreads, rising."""
    unit: float
    growth: float
    trees: Trees | None = None

    def apply(self, features: Features, output: ModelOutput) -> ModelOutput:
        """Add each row's spread."""
        logs = np.empty(len(features))

        def fill(span: slice) -> None:
            rows = spread_rows(features.take(span), output.answers[span], self.target)
            logs[span] = self.growth * rows[:, 0].astype(np.float64)
            if self.trees:
                logs[span] += self.trees.totals(rows)[:, 0]

        pool.run(fill, pool.spans(len(features), ROWS_A_JOB // 2))
        return replace(output, spreads=self.unit * np.exp(logs.clip(-100, 100)))

    @property
    def highest_level(self) -> float:
        return (len(self.ratios) - 1) / (len(self.ratios) + 1)

    def reach(self, level: float) -> tuple[float, float]:
        """The bounds, in spreads: the narrowest of a few runs of `ratios` that hold this share of rows."""
        count, steps = len(self.ratios), math.ceil(round(level * (len(self.ratios) + 1), 9))
        if steps >= count:
            raise InputError(
                f"{option('interval', level)} takes {math.ceil(round((1 + level) / (1 - level), 6)):,} "
                f"held-out training rows, and this model had {count:,}. Ask for less, or give more rows."
            )
        starts = np.rint(np.multiply(_TAILS, count - 1 - steps)).astype(np.int64)
        lows, highs = np.minimum(self.ratios[starts], 0), np.maximum(self.ratios[starts + steps], 0)
        best = (highs - lows).argmin()
        return float(lows[best]), float(highs[best])

    def bounds(self, output: ModelOutput, level: float) -> tuple[Floats, Floats]:
        assert output.spreads is not None
        (low, high), least = self.reach(level), _LEAST_REACH * self.target.scales[0]
        below, above = (np.maximum(abs(each) * output.spreads, least) for each in (low, high))
        return self.target.bounded(output.answers - below), output.answers + above

    def arrays(self) -> Arrays:
        own = {"ratios": self.ratios, "unit": np.array([self.unit]), "growth": np.array([self.growth])}
        own |= self.trees._asdict() if self.trees else {}
        return {_PREFIX + name: array for name, array in own.items()}

    @classmethod
    def restore(cls, arrays: Arrays, target: Numbers, columns: int) -> Self | None:
        own = {name.removeprefix(_PREFIX): arrays[name] for name in arrays if name.startswith(_PREFIX)}
        if not own:
            return None
        trees = None
        if "shares" in own:
            trees = Trees.restore(own, 1 + columns, checked(own, "shares", np.float64, (None, 1), -100, 100))
        ratios = np.sort(checked(own, "ratios", np.float64, (None,), -1e100, 1e100))
        unit = checked(own, "unit", np.float64, (1,), 0, 1e50).item()
        return cls(target, ratios, unit, checked(own, "growth", np.float64, (1,)).item(), trees)
