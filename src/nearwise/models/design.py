"""The design matrix: rows of numbers, categories and gaps as plain, comparable numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import Schema
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime.pool import run, spans
from nearwise.tables.features import Column, Features

MOST_CATEGORIES = 200
"""Only a column's commonest categories get an indicator, so that width and memory stay bounded."""

_BLOCK_CELLS = 1 << 16
_SURELY_FITS = 1 << 28
_FARTHEST = 1e15  # in standard deviations; its square still fits single precision


def blocks(rows: int, width: int) -> list[slice]:
    """Spans of rows whose matrix stays in the processor's cache."""
    return spans(rows, _BLOCK_CELLS, width)


@dataclass(frozen=True, eq=False)
class Design:
    """The matrix's columns are the numbers, a flag for each that had gaps, and the categories' indicators.

    A number is centred and divided by its standard deviation, and a gap takes the mean. A picture's pixels
    share one divisor, the largest magnitude. A category that the training rows lack has no indicator.
    """

    columns: tuple[Column, ...]
    centres: Floats
    scales: Floats
    flagged: NDArray[np.bool_]
    ranks: NDArray[np.int32]
    """Every categorical column's categories in turn: 0 for its commonest, -1 for one that had no rows."""

    @classmethod
    def learn(cls, features: Features) -> Self:
        values, categorical = features.values, features.categorical
        numbers = values[:, ~categorical] if categorical.any() else values
        if features.image and np.isfinite(peak := max(float(numbers.max()), -float(numbers.min()))):
            centres = numbers.mean(axis=0, dtype=np.float64)
            scales, flagged = np.full(len(centres), peak or 1.0), np.zeros(len(centres), np.bool_)
        else:
            centres, scales, flagged = _moments(numbers)
        ranks = [np.empty(0, np.int32)]
        for position in np.flatnonzero(categorical):
            codes = values[:, position].astype(np.intp)
            counts = np.bincount(codes[codes >= 0], minlength=len(features.columns[position].categories))
            order = np.argsort(-counts, kind="stable")
            ranks.append(np.where(counts > 0, np.argsort(order), -1).astype(np.int32))
        return cls(features.columns, centres, scales, flagged, np.concatenate(ranks))

    @cached_property
    def numeric(self) -> NDArray[np.intp]:
        return np.flatnonzero([column.kind == "number" for column in self.columns])

    @cached_property
    def rankings(self) -> dict[int, NDArray[np.int32]]:
        """For each categorical column, each code's rank. The unseen code, -1, finds the -1 at the end."""
        rankings, start = {}, 0
        for position, column in enumerate(self.columns):
            if column.kind == "category":
                stop = start + len(column.categories)
                rankings[position], start = np.append(self.ranks[start:stop], np.int32(-1)), stop
        return rankings

    def indicators(self, most: int) -> list[int]:
        """How many indicators each categorical column gets."""
        return [min(int(ranking.max()) + 1, most) for ranking in self.rankings.values()]

    @property
    def width(self) -> int:
        return len(self.centres) + int(self.flagged.sum()) + sum(self.indicators(MOST_CATEGORIES))

    @property
    def affine(self) -> bool:
        """Whether any subset of the training rows would give this matrix, but for centres and scales."""
        return not self.flagged.any() and self.ranks.max(initial=0) < MOST_CATEGORIES

    def matrix(
        self, features: Features, dtype: DTypeLike = np.float64, *, ones: bool = False
    ) -> NDArray[Any]:
        """With `ones`, a last column serves as the intercept."""
        matrix = zeros(len(features), self.width + ones, dtype)
        matrix[:, self.width :] = 1
        for span in blocks(*matrix.shape):
            values, block = features.values[span], matrix[span]
            numbers = self._standardised(values)
            gaps = np.isnan(numbers)
            numbers[gaps] = 0
            start = len(self.centres) + int(self.flagged.sum())
            block[:, : len(self.centres)] = numbers
            block[:, len(self.centres) : start] = gaps[:, self.flagged]
            self.indicate(values, block[:, start:], MOST_CATEGORIES)
        return matrix

    def indicate(self, values: NDArray[Any], block: NDArray[Any], most: int) -> None:
        """Set the indicators of each column's `most` commonest categories, in a block of zeros."""
        start = 0
        for (position, ranking), count in zip(self.rankings.items(), self.indicators(most), strict=True):
            ranks = ranking[values[:, position].astype(np.intp)]
            rows = np.flatnonzero((ranks >= 0) & (ranks < count))
            block[rows, start + ranks[rows]] = 1
            start += count

    def ordinal(self, features: Features) -> NDArray[np.float32]:
        """A matrix for trees, without indicators: a gap stays NaN, a category is its rank, unseen last."""
        matrix = zeros(len(features), len(self.columns), np.float32)

        def fill(span: slice) -> None:
            matrix[span, : len(self.centres)] = self._standardised(features.values[span])

        run(fill, blocks(*matrix.shape))
        for place, (position, ranking) in enumerate(self.rankings.items(), len(self.centres)):
            ranks = ranking[features.values[:, position].astype(np.intp)]
            matrix[:, place] = np.where(ranks < 0, len(ranking), ranks)
        return matrix

    def sources(self, most: int = MOST_CATEGORIES) -> Int64s:
        """For each column of a matrix with at most so many indicators a column, the table's column."""
        indicators = np.repeat(np.array(list(self.rankings), np.int64), self.indicators(most))
        return np.concatenate([self.numeric, self.numeric[self.flagged], indicators])

    def novelty(self, features: Features) -> Floats:
        """The distance from the training rows' centre; an unseen category is three standard deviations."""
        squares = np.zeros(len(features))
        for span in blocks(*features.values.shape):
            squares[span] = np.nansum(self._standardised(features.values[span]) ** 2, axis=1)
        for position, ranking in self.rankings.items():
            squares += 9 * (ranking[features.values[:, position].astype(np.intp)] < 0)
        return np.sqrt(squares)

    def _standardised(self, values: NDArray[Any]) -> Floats:
        with np.errstate(over="ignore"):
            numbers: Floats = (values.take(self.numeric, axis=1) if self.rankings else values) - self.centres
            numbers /= self.scales
        return np.clip(numbers, -_FARTHEST, _FARTHEST, out=numbers)

    def arrays(self) -> Arrays:
        return {"centres": self.centres, "scales": self.scales, "flagged": self.flagged, "ranks": self.ranks}

    @classmethod
    def restore(cls, schema: Schema, arrays: Arrays) -> Self:
        numbers = sum(column.kind == "number" for column in schema.columns)
        categories = sum(len(column.categories) for column in schema.columns if column.kind == "category")
        return cls(
            schema.columns,
            checked(arrays, "centres", np.float64, (numbers,)),
            checked(arrays, "scales", np.float64, (numbers,), low=5e-324),
            checked(arrays, "flagged", np.bool_, (numbers,)),
            checked(arrays, "ranks", np.int32, (categories,), low=-1, high=categories - 1),
        )


def by_source(values: Floats, sources: Int64s, width: int) -> Floats:
    """Sum a matrix's columns into the `width` columns of the table that they come from."""
    sums = np.zeros((width, len(values)))
    np.add.at(sums, sources, values.T)
    return sums.T


def zeros(rows: int, width: int, dtype: DTypeLike) -> NDArray[Any]:
    """A matrix of zeros. One that would leave a solver no room for its own copy is refused at once."""
    needed = 2 * rows * width * np.dtype(dtype).itemsize
    if needed > _SURELY_FITS:
        import psutil

        if needed > (free := psutil.virtual_memory().available):
            raise InputError(
                f"{rows:,} rows of {width:,} numbers need about {needed >> 20:,} MB of memory, and "
                f"{free >> 20:,} MB are free. Use fewer rows or columns, or knn, which reads from disk."
            )
    return np.zeros((rows, width), dtype)


def _moments(numbers: NDArray[Any]) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each column's mean, its standard deviation (1 where that is 0) and whether it has gaps."""
    centres, scales = np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
    flagged = np.zeros(numbers.shape[1], np.bool_)
    for span in spans(numbers.shape[1], max(8, _BLOCK_CELLS // len(numbers))):
        part = numbers[:, span].astype(np.float64, order="F")
        gaps = np.isnan(part)
        known = np.maximum(len(part) - gaps.sum(axis=0), 1)
        # Measured from its least value, a constant column is exactly 0. Halved, and then divided by its
        # range, none overflows.
        part /= 2
        least = np.nan_to_num(np.fmin.reduce(part))
        part -= least
        part[gaps] = 0
        extent = np.where(part.any(axis=0), part.max(axis=0), 1)
        part /= extent
        mean = part.sum(axis=0) / known
        part -= mean
        part[gaps] = 0
        deviation = np.sqrt(np.einsum("ij,ij->j", part, part) / known) * extent
        centres[span], scales[span] = 2 * (least + mean * extent), np.where(deviation > 0, 2 * deviation, 1)
        flagged[span] = gaps.any(axis=0)
    return centres, scales, flagged
