"""Rows and a metric in the forms that the kernels take."""

from dataclasses import dataclass

import numpy as np

from nearwise.errors import InputError
from nearwise.kernels import distance
from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.kernels.compiler import read_only
from nearwise.kernels.encode import narrow, within_range
from nearwise.runtime import pool
from nearwise.search.metric import Metric

LARGEST = 1e150
"""Beyond this, squares overflow float64."""

_CHECKED_AT_ONCE = 2**21  # values: about 0.3 ms, which is worth another thread

KINDS = {"euclidean": distance.EUCLIDEAN, "manhattan": distance.MANHATTAN, "cosine": distance.COSINE}


def chunks(rows: Matrix, values: int = 2**19) -> list[slice]:
    """Runs of rows that stay in the processor's cache while they are worked on: 0.5 to 4 MB."""
    return pool.spans(len(rows), values, rows.shape[1])


def spread(count: int, among: int) -> Int64s:
    """Distinct positions in range(among), in steps of the golden ratio: each prefix is an even sample."""
    step = int(among * 0.6180339887498949) | 1
    while np.gcd(step, among) != 1:
        step += 2
    return np.arange(min(count, among), dtype=np.int64) * step % among


def _as_bytes(rows: Matrix) -> Matrix | None:
    """The rows as bytes, or None if that would change a value. A glance at a few values settles most."""
    if rows.dtype == np.uint8:
        return read_only(rows)
    few = rows[:: len(rows) // 4 + 1, -1].tolist() + rows[0, :16].tolist()
    if not all(0 <= value <= 255 and value % 1 == 0 for value in few):
        return None
    codes = np.empty(rows.shape, np.uint8)
    fits = pool.run(lambda part: narrow(_as_floats(rows[part]), codes[part]), chunks(rows))
    return read_only(codes) if all(fits) else None


def _as_floats(rows: Matrix) -> Matrix:
    kind = np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
    return read_only(rows.astype(kind, copy=False))


def searchable(rows: Matrix) -> bool:
    """Whether every value of a float32 or float64 matrix is finite, and no larger than `LARGEST`."""
    if rows.size <= _CHECKED_AT_ONCE:
        return within_range(read_only(rows), LARGEST)
    parts = chunks(rows, _CHECKED_AT_ONCE)
    return all(pool.run(lambda part: within_range(read_only(rows[part]), LARGEST), parts))


def _checked(rows: Matrix, what: str) -> Matrix:
    if not searchable(rows):
        row, column = np.argwhere(~(np.abs(rows.astype(np.float64)) <= LARGEST))[0]
        raise InputError(
            f"Column {column + 1} of {what} holds {rows[row, column]}. "
            f"Distances need finite numbers no larger than {LARGEST:g}."
        )
    return rows


@dataclass(frozen=True, eq=False)
class Space:
    """Rows with their metric. They are bytes if every value fits one, and otherwise float32 or float64."""

    rows: Matrix
    metric: Metric
    kind: int
    weights: Floats | None
    """Each column's weight, which is negative for a column of categories."""

    @staticmethod
    def of(rows: Matrix, metric: Metric, checked: bool = False) -> "Space":
        weights = metric.weights
        if metric.categorical is not None:
            weights = np.where(metric.categorical, -1.0, 1.0 if weights is None else weights)
        weights = None if weights is None else read_only(weights.astype(np.float64))
        values = _as_bytes(rows)
        if values is None:
            values = _as_floats(rows) if checked else _checked(_as_floats(rows), "a training row")
        return Space(values, metric, KINDS[metric.name], weights)

    @property
    def whole(self) -> bool:
        """Whether keys can be summed in 32-bit integers."""
        return (
            self.rows.dtype == np.uint8 and self.metric.plain and self.rows.shape[1] <= distance.WIDEST_BYTES
        )

    def queries(self, queries: Matrix) -> Matrix:
        """A block of queries in the rows' type where that loses nothing, and otherwise as float64."""
        values = _as_bytes(queries) if self.whole else None
        if values is not None:
            return values
        kind = np.float32 if self.rows.dtype == queries.dtype == np.float32 else np.float64
        return _checked(read_only(queries.astype(kind, copy=False)), "a query")
