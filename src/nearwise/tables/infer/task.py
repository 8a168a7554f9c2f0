"""Whether a label holds classes or numbers, when the user has not said."""

from collections.abc import Sequence

import numpy as np

from nearwise.formats import cells
from nearwise.formats.table import Table
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.tables import imagery

_FEW = 12  # so many values are digits, months or a rating
_NUMERIC = 0.9  # the share of the values that must be numbers. Any other is then a slip, and refused as one
_DEVIATIONS = 2.5  # by which a sign of order must exceed what codes in any order would show
_MOST_ROWS, _MOST_COLUMNS = 20_000, 100


def holds_numbers(table: Table, label: str, others: Sequence[str]) -> bool:
    """Many numbers are amounts, unless they look like codes: whole, well used, and in no telling order."""
    texts, rows = table.distinct(label)
    few = min(_FEW, max(5, len(table) // 2))
    if len(texts) <= few:
        return False
    shown = [text for text in texts.gather_every(1 + len(texts) // 200) if not cells.is_gap(text)]
    numbers = list(filter(cells.is_number, shown))
    if len(numbers) <= _NUMERIC * len(shown) or any(map(cells.is_code, numbers)):
        return False
    if len(shown) > few and not all(map(cells.is_plain, numbers)):  # such as $1,200 or 15%
        return True
    labels = cells.to_numbers(texts, table.decimal)[0][rows]
    values, counts = np.unique(labels[np.isfinite(labels)], return_counts=True)
    if len(values) <= few:
        return False
    if (values % 1).any():
        return True
    if imagery.find_size(table, others):
        return False
    scattered = np.ptp(values) >= 2 * len(values) and np.mean(counts == 1) > 0.1
    return bool(scattered or _is_smooth(counts) or _has_trend(table, others, labels))


def _is_smooth(counts: Int64s) -> bool:
    """Whether neighbouring values are about as common as each other, by von Neumann's ratio."""
    roots = np.sqrt(counts)
    if roots.std() < 1:  # equally common classes vary by a half
        return False
    return bool(1 - np.mean(np.diff(roots) ** 2) / (2 * roots.var(ddof=1)) > _DEVIATIONS / len(counts) ** 0.5)


def _has_trend(table: Table, names: Sequence[str], labels: Floats) -> bool:
    """Whether the columns differ between the label's values mostly by rising or falling with them."""
    known = np.flatnonzero(np.isfinite(labels))
    known = known[np.argsort(labels[known], kind="stable")][:: 1 + len(known) // _MOST_ROWS]
    names = [name for name in names if name in table.slots][:_MOST_COLUMNS]
    columns = np.nan_to_num(table.take(known).values(names)).clip(-1e100, 1e100)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    _, starts, counts = np.unique(labels[known], return_index=True, return_counts=True)
    ranks, sums = starts + (counts - len(known)) / 2, np.add.reduceat(columns, starts)
    # Sums of squares, each less what chance gives it.
    width, between = columns.shape[1], float((sums**2 / counts[:, None]).sum())
    trend = float(((ranks @ sums) ** 2).sum() / (ranks**2 @ counts)) - width
    within = (columns.size - between) / max(1, len(known) - len(counts))
    plain = (
        trend > 2 * _DEVIATIONS * (2 * width) ** 0.5 + _DEVIATIONS**2
    )  # its tail is longer than a normal's
    return bool(plain and 2 * trend > between - within * len(counts))
