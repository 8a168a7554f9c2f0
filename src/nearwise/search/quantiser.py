"""Rounding rows to bytes, or to float32, so that distances between codes bound the true ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Matrix, round_up
from nearwise.kernels.compiler import read_only
from nearwise.kernels.distance import COSINE, MANHATTAN
from nearwise.kernels.encode import encode
from nearwise.runtime import pool
from nearwise.search.space import Space, chunks

_ROUNDING = 1e-6  # in codes, and far more than float64 arithmetic on them can lose


def encode_all(coder: Callable[[Matrix], tuple[Matrix, Floats]], rows: Matrix) -> tuple[Matrix, float]:
    """Every row's codes, and the largest error."""
    first, _ = coder(rows[:1])
    if np.may_share_memory(first, rows):
        return rows, 0.0
    codes = np.empty((len(rows), first.shape[1]), first.dtype)

    def fill(part: slice) -> float:
        codes[part], errors = coder(rows[part])
        return float(errors.max())

    error = max(pool.run(fill, chunks(rows)))
    return read_only(codes), error


def _ranges(sample: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Each column's low end, median and high end, without values far beyond every column's usual spread."""
    ordered = np.sort(np.ascontiguousarray(sample.T))
    tail = len(sample) // 16
    least, low, middle, high, most = ordered[:, [0, tail, len(sample) // 2, -1 - tail, -1]].T
    fence = 1.5 * (high - low).max(initial=0) or np.inf  # Tukey's factor for outliers
    return np.maximum(least, low - fence), middle, np.minimum(most, high + fence)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """For any two rows, the distance between their codes is at most `scale` times the true one, plus each
    row's error. The true distance is the key, or its square root for euclidean and cosine.

    There is one step for all columns. A value off the grid is clipped, which can only shorten distances.
    Codes of numbers come first, padded to a multiple of four where codes of categories follow. Two categories
    may share a code, and then only seem nearer than they are.
    """

    kind: int
    floats: bool
    step: float
    """Codes to a unit of weighted distance."""
    origin: Floats
    scales: Floats
    categorical: Bools
    verbatim: bool = False
    """Bytes are their own codes."""

    @staticmethod
    def learn(space: Space, sample: Matrix, *, floats: bool = False, stretch: bool = False) -> "Quantiser":
        """Fit the grid of codes to a sample. Rows of bytes are their own codes, unless told to `stretch`."""
        weights = np.ones(sample.shape[1]) if space.weights is None else space.weights
        categorical, weights = weights < 0, weights[weights >= 0]
        if space.whole and not floats and not stretch:
            origin, scales = np.zeros(len(weights)), np.ones(len(weights))
            return Quantiser(space.kind, False, 1.0, origin, scales, categorical, verbatim=True)
        values = (sample[:, ~categorical] if categorical.any() else sample).astype(np.float64, copy=False)
        if space.kind == COSINE:
            values = values / np.maximum(1e-145, np.sqrt(np.einsum("ij,ij->i", values, values)))[:, None]
        low, middle, high = _ranges(values * weights)
        widest = float((high - low).max(initial=0)) or 1.0
        step = 255 / max(widest, 1e-4 if space.kind == COSINE else 1e-130)
        if categorical.any():
            step = min(step, 254.0)  # the most that the tile can charge for one mismatch
        # Whole steps below the low end keep data that lies on a grid of its own free of error.
        origin = middle if floats else low - np.floor((255 - (high - low) * step).clip(0) / 2) / step
        origin = np.divide(origin, weights, out=np.zeros_like(origin), where=weights > 0)
        return Quantiser(space.kind, floats, step, origin, weights * step, categorical)

    @property
    def scale(self) -> float:
        """The step, with a margin of one rounding a column. A cosine key is half a squared distance."""
        rounding = (len(self.categorical) + 16) * (2.0**-23 if self.floats else 2.0**-50)
        return self.step * (2.0**0.5 if self.kind == COSINE else 1.0) * (1 + rounding)

    @property
    def least_error(self) -> float:
        """The allowance for float64 arithmetic that is added to each row's error."""
        # A cosine key comes from a subtraction from 1, so its own rounding is not relative to its size.
        absolute = self.step * ((len(self.origin) + 16) * 2.0**-48) ** 0.5 if self.kind == COSINE else 0.0
        return float(_ROUNDING + absolute)

    @property
    def numbers(self) -> int:
        """Where the codes of categories start."""
        return round_up(len(self.origin), 4)

    def encode_halved(self, rows: Matrix) -> tuple[Matrix, Floats]:
        """Half of each nearest even code, which is how the coarse tile takes queries."""
        return self._encode_numbers(rows, unit=2)

    def encode(self, rows: Matrix) -> tuple[Matrix, Floats]:
        if self.verbatim and rows.dtype == np.uint8:
            return rows, np.zeros(len(rows))
        if not self.categorical.any():
            return self._encode_numbers(rows)
        numbers, errors = self._encode_numbers(rows[:, ~self.categorical])
        categories = rows[:, self.categorical]
        if self.floats:
            categories = categories.astype(np.float64).clip(-1e38, 1e38)
        elif rows.dtype != np.uint8:
            # Whole numbers keep their last byte; fractions spread over the codes.
            categories = (categories.astype(np.float64).clip(-1e15, 1e15) * 257).astype(np.int64) & 255
        codes = np.zeros((len(rows), self.numbers + categories.shape[1]), numbers.dtype)
        codes[:, : numbers.shape[1]], codes[:, self.numbers :] = numbers, categories
        return read_only(codes), errors

    def _encode_numbers(self, rows: Matrix, unit: int = 1) -> tuple[Matrix, Floats]:
        codes, errors = np.empty(rows.shape, np.float32 if self.floats else np.uint8), np.empty(len(rows))
        high = 1e14 if self.floats else 255 / unit
        encode(self.kind, read_only(rows), self.origin, self.scales / unit, high, codes, errors)
        if self.floats:
            # A code is off by 2^-24 of its norm, and a row's norm is within the distance of the query's.
            # So a query answers for both rows of a pair, and one outlier does not blunt the filter for all.
            order = 1 if self.kind == MANHATTAN else 2
            errors = np.linalg.norm(codes.astype(np.float64), order, axis=1) / 8e6
        return read_only(codes), errors * unit + self.least_error
