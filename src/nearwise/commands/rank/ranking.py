"""Which columns tell the classes apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats
from nearwise.options.shared import Method, Top
from nearwise.runtime import pool
from nearwise.tables.features import Column, Examples

LEVEL = 0.01
"""A column has any strength only if its p is below this."""

_LABEL_BINS, _LEAST_BIN = 10, 10  # a label that is a number is cut into tenths, of at least ten rows


@dataclass(frozen=True, eq=False)
class Ranking:
    """`order` lists the columns from best to worst. The other arrays are in the table's own column order."""

    method: Method
    order: NDArray[np.intp]
    chi2: Floats
    freedom: Floats
    p: Floats
    cramers_v: Floats
    """Cramér's V of each column's contingency table, whatever the method."""
    strength: Floats
    """What the order follows: Cramér's V without the part of chi-square that chance can give so many cells.

    It is scaled by the number of classes alone, so it nears 1 only where the column determines the label.
    """

    def top(self, count: int) -> list[int]:
        """The positions of the best columns, in the table's order."""
        return sorted(self.order[:count].tolist())


def subset_name(top: Top) -> str:
    return "all columns" if top == "all" else f"top {top}"


def rank_columns(examples: Examples, method: Method = "chi2") -> Ranking:
    """Test each column against the label: for independence, or taking its values as counts."""
    from scipy.special import chdtrc, chdtri

    features, labels = examples.features, examples.labels
    if not examples.classes:
        labels = bins_of(labels, min(_LABEL_BINS, max(2, len(labels) // _LEAST_BIN))) - 1
    labels = labels.astype(np.intp)
    classes = int(labels.max()) + 1

    def test(span: slice) -> list[tuple[float, float, float]]:
        block = np.ascontiguousarray(features.values[:, span].T)
        return [
            _test(values, column, labels, classes, method)
            for values, column in zip(block, features.columns[span], strict=True)
        ]

    blocks = pool.run(test, pool.spans(len(features.columns), 64))
    chi2, freedom, cramers_v = np.array([row for block in blocks for row in block]).reshape(-1, 3).T
    tested = np.maximum(freedom, 1)  # a constant column has chi-square 0, and so p = 1
    p = chdtrc(tested, chi2)
    most = len(labels) * max(int(np.count_nonzero(np.bincount(labels))) - 1, 1)
    strength = np.sqrt(np.maximum(chi2 - chdtri(tested, LEVEL), 0) / most)
    return Ranking(method, np.lexsort((p, -strength)), chi2, freedom, p, cramers_v, strength)


def contingency(codes: NDArray[np.number], labels: NDArray[np.integer], classes: int) -> NDArray[np.int64]:
    """Rows counted by code and class. Codes that never occur are left out."""
    codes = codes.astype(np.intp)
    codes -= codes.min()
    cells = np.bincount(codes * classes + labels, minlength=(codes.max() + 1) * classes).reshape(-1, classes)
    return cells[cells.any(axis=1)]


def _test(
    values: NDArray[Any], column: Column, labels: NDArray[np.intp], classes: int, method: Method
) -> tuple[float, float, float]:
    """Chi-square, its degrees of freedom, and Cramér's V."""
    table = (contingency if column.kind == "category" else _binned)(values, labels, classes)
    table = table[:, table.any(axis=0)]
    chi2 = _chi2(table, np.outer(table.sum(axis=1), table.sum(axis=0)) / len(labels))
    height, width = table.shape
    cramers_v = np.sqrt(chi2 / len(labels) / max(min(height, width) - 1, 1))
    # Counting each category's occurrences gives the test of independence again, so only numbers differ.
    if method == "chi2" or column.kind == "category":
        return chi2, (height - 1) * (width - 1), cramers_v
    if (values < 0).any():
        raise InputError(
            f'Column "{column.name}" has negative values, so they cannot be counts. '
            f"Use {progress.option('method', 'chi2')}."
        )
    known = ~np.isnan(values)
    totals, rows = np.bincount(labels[known], values[known]), np.bincount(labels[known])
    return _chi2(totals, totals.sum() * rows / max(rows.sum(), 1)), width - 1, cramers_v


def _chi2(observed: NDArray[np.number], expected: Floats) -> float:
    possible = expected > 0
    return float(((observed - expected)[possible] ** 2 / expected[possible]).sum())


def _binned(values: NDArray[Any], labels: NDArray[np.intp], classes: int) -> NDArray[np.int64]:
    """The contingency table of numbers, in bins of about equal counts. Gaps get a bin of their own."""
    if values.dtype == np.uint8:  # pixels are counted first and binned after, which needs no sort
        table = contingency(values, labels, classes)
        return np.add.reduceat(table, _bin_starts(table.sum(axis=1)))
    return contingency(bins_of(values), labels, classes)


def bins_of(values: NDArray[Any], most: int | None = None) -> NDArray[np.intp]:
    """Each number's bin, from 1, or 0 for a gap."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return np.where(np.isnan(values), 0, distinct[_bin_starts(counts, most)].searchsorted(values, "right"))


def _bin_starts(counts: NDArray[np.int64], most: int | None = None) -> NDArray[np.intp]:
    """Where bins begin among sorted distinct values with these counts."""
    rows = int(counts.sum())
    bins = most or rows.bit_length() + 1  # Sturges's rule
    if len(counts) <= bins:
        return np.arange(len(counts))
    # A value is placed by its middle row, so one that fills several bins shares with no other.
    places = (2 * counts.cumsum() - counts) * bins // (2 * rows)
    return np.flatnonzero(np.diff(places, prepend=-1))
