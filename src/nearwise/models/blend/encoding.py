"""A table's rows as the matrix that the learned distance and the boosted trees start from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.base import Schema
from nearwise.models.design import Design, zeros
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime import pool
from nearwise.tables.calendar import calendar_columns, with_calendar
from nearwise.tables.features import Features

INDICATORS = 24
"""A column's commonest categories get an indicator each. `rates` covers a column that has more."""

_KNOTS = 33  # of the curve from a number to its rank; an odd count puts the median in the middle
_SAMPLE = 20_000  # rows that place the knots, each to within 0.4% of the rows
_CLIP = 4.0  # spreads from the median that a scaled number approaches and never passes
_ROWS_A_JOB = 8192


@dataclass(frozen=True, eq=False)
class Encoding:
    """The columns are numbers and parts of dates, a flag for each with gaps, and categories' indicators.

    A number becomes the mean of its rank and its softly clipped distance from the median. That keeps its
    order, and stops outliers and long tails from ruling a distance. A gap takes the median.
    """

    design: Design
    knots: Floats
    """Numbers by quantiles."""
    heights: Floats
    """The rank at each knot, with mean 0 and variance about 1."""
    spreads: Floats

    @classmethod
    def learn(cls, features: Features) -> Self:
        """The rows must be in random order."""
        features = with_calendar(features)
        design = Design.learn(features)
        numbers = features.values[:_SAMPLE, ~features.categorical].T.astype(np.float64, order="C")
        numbers.sort(axis=1)
        knots, heights = np.zeros((2, len(numbers), _KNOTS))
        for at, column in enumerate(numbers):
            if len(known := column[: column.searchsorted(np.nan)]):
                knots[at] = known[np.arange(_KNOTS) * (len(known) - 1) // (_KNOTS - 1)]
                middles = known.searchsorted(knots[at]) + known.searchsorted(knots[at], "right")
                heights[at] = (middles / len(known) - 1) * 3**0.5
        # In a normal distribution these two knots are 2.64 standard deviations apart.
        spreads = knots[:, -4] / 2.64 - knots[:, 3] / 2.64
        return cls(design, knots, heights, np.where(spreads > 0.2 * design.scales, spreads, design.scales))

    @cached_property
    def sources(self) -> Int64s:
        """For each of its columns, the position among the `calendar_columns` that it comes from."""
        return self.design.sources(INDICATORS)

    @property
    def width(self) -> int:
        return len(self.sources)

    def novelty(self, features: Features) -> Floats:
        return self.design.novelty(with_calendar(features))

    def matrix(self, features: Features) -> Singles:
        matrix = zeros(len(features), self.width, np.float32)
        spans = pool.spans(len(features), min(_ROWS_A_JOB, 1 + 2**22 // (1 + self.width)))
        pool.run(lambda span: self._fill(with_calendar(features.take(span)), matrix[span]), spans)
        return matrix

    def with_gaps(self, rows: Singles) -> Singles:
        """The same rows for trees, which give a gap its own side of each split: a flagged number is NaN."""
        flagged = np.flatnonzero(self.design.flagged)
        if not len(flagged):
            return rows
        rows, start = rows.copy(), len(self.spreads)
        rows[:, flagged] = np.where(rows[:, start : start + len(flagged)], np.nan, rows[:, flagged])
        return rows

    def _fill(self, features: Features, block: Singles) -> None:
        numbers = features.values[:, self.design.numeric].T.astype(np.float64, order="C")
        gaps, medians = np.isnan(numbers), self.knots[:, _KNOTS // 2, None]
        np.copyto(numbers, medians, where=gaps)
        with np.errstate(over="ignore"):
            scaled = np.clip((numbers - medians) / self.spreads[:, None], -1e15, 1e15)
        scaled /= np.sqrt(1 + (scaled / _CLIP) ** 2)
        for at, column in enumerate(numbers):
            scaled[at] += np.interp(column, self.knots[at], self.heights[at])
        start = len(numbers) + int(self.design.flagged.sum())
        block[:, : len(numbers)] = scaled.T / 2
        block[:, len(numbers) : start] = gaps[self.design.flagged].T
        self.design.indicate(features.values, block[:, start:], INDICATORS)

    def arrays(self) -> Arrays:
        return {**self.design.arrays(), "knots": self.knots, "heights": self.heights, "spreads": self.spreads}

    @classmethod
    def restore(cls, schema: Schema, arrays: Arrays) -> Self:
        design = Design.restore(replace(schema, columns=calendar_columns(schema.columns)), arrays)
        numbers = len(design.centres)
        return cls(
            design,
            checked(arrays, "knots", np.float64, (numbers, _KNOTS)),
            checked(arrays, "heights", np.float64, (numbers, _KNOTS), -2, 2),
            checked(arrays, "spreads", np.float64, (numbers,), low=5e-324),
        )
