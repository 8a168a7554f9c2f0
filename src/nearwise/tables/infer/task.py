"""Whether a label holds classes or numbers, when the user has not said."""

from collections.abc import Sequence

import numpy as np

from nearwise.formats import cells
from nearwise.formats.table import Table
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.tables import imagery

_FEW, _FEW_LONE = 12, 5  # so many values are digits, months or a rating; fewer, if most occur once
_SLIPS = 0.1  # the share of the values that may be words. Each is then a slip, and refused as one
_CODES = 0.03  # with leading zeros in a larger share, such as a tenth of ZIP codes have, the values are codes
_BANDS = 6
_MOST_ROWS, _MOST_COLUMNS, _MOST_WORDED, _INDICATORS = 20_000, 100, 20, 8


def is_amount(table: Table, label: str, others: Sequence[str]) -> bool:
    """Whether the label is an amount. Many different numbers are, unless they are whole and like codes."""
    texts, rows = table.distinct(label)
    few = _FEW if np.mean(np.bincount(rows) == 1) <= 0.5 else _FEW_LONE
    if len(texts) <= few:
        return False
    shown = [text for text in texts.gather_every(1 + len(texts) // 200) if not cells.is_gap(text)]
    numbers, codes = list(filter(cells.is_number, shown)), list(filter(cells.is_code, shown))
    if len(numbers) <= (1 - _SLIPS) * len(shown) or len(codes) > _CODES * len(shown):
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
    if (ordered := _orders_the_rows(table, others, labels)) is not None:
        return ordered
    scattered = np.ptp(values) >= 2 * len(values) and np.mean(counts == 1) > 0.1
    return bool(scattered or _tapers(counts))


def _tapers(counts: Int64s) -> bool:
    """Whether the counts thin out towards an end, and smoothly so by von Neumann's ratio."""
    roots, outer = np.sqrt(counts), -(-len(counts) // 10)
    # The roots of counts that differ only by chance have a deviation of a half.
    if roots.std() < 0.6 or np.append(counts[:outer], counts[-outer:]).min() > 2:
        return False
    return bool(1 - np.mean(np.diff(roots) ** 2) / (2 * roots.var(ddof=1)) > 2 / len(counts) ** 0.5)


def _orders_the_rows(table: Table, names: Sequence[str], labels: Floats) -> bool | None:
    """Whether rows with neighbouring labels are alike. None if the columns do not show.

    If they are, a few bands of the labels explain much of what the single labels explain of the columns.
    Codes in any order leave the bands no more than their share.
    """
    known = np.flatnonzero(np.isfinite(labels))
    known = known[np.argsort(labels[known], kind="stable")][:: 1 + len(known) // _MOST_ROWS]
    columns, starts = _standardised(table.take(known), names), np.unique(labels[known], return_index=True)[1]
    (rows, width), count = columns.shape, len(starts)
    bands = starts[np.unique(starts.searchsorted(np.linspace(0, starts[-1], min(_BANDS, count // 3), False)))]
    if not width or len(bands) < 2:
        return None
    by_band, by_label = (
        float((np.add.reduceat(columns, each) ** 2 / np.diff(each, append=rows)[:, None]).sum())
        for each in (bands, starts)
    )
    # Sums of squares for each degree of freedom. Chance gives each of them `width`.
    banded, finer = by_band / (len(bands) - 1), (by_label - by_band) / (count - len(bands))
    within = (columns.size - by_label) / (rows - count) if rows > 1.5 * count else finer
    noise = (2 / width / (len(bands) - 1)) ** 0.5
    much = 3 * (by_band - within * (len(bands) - 1)) > by_label - within * (count - 1)
    if much and banded > finer * (2 + 4 * noise):
        return True
    return False if finer > 2 * within and banded < finer * (1 + 3 * noise) else None


def _standardised(table: Table, names: Sequence[str]) -> Floats:
    """The numbers, their distances from their means, and indicators of the commonest words."""
    numbers = [name for name in names if name in table.slots][:_MOST_COLUMNS]
    values = np.nan_to_num(table.values(numbers)).clip(-1e100, 1e100)
    parts = [values, np.abs(values - values.mean(axis=0))]
    for name in [name for name in names if name in table.words][:_MOST_WORDED]:
        codes = table.distinct(name)[1]
        parts.append(np.equal.outer(codes, np.argsort(-np.bincount(codes), kind="stable")[:_INDICATORS]))
    columns = np.hstack(parts, dtype=np.float64)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0))
