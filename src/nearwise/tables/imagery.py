"""Whether rows of numbers are pictures."""

import math
import re
from collections.abc import Sequence

import numpy as np

from nearwise.formats.table import Table

Size = tuple[int, int]

_SAMPLE_CELLS = 1 << 18
"""The cells that correlations are measured on: over 300 of MNIST's digits."""


def square(count: int) -> Size | None:
    side = math.isqrt(max(count, 0))
    return (side, side) if side * side == count >= 64 else None


def are_pixels(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"(?i)(pixel|pix|px)[\W_]?\d+([\W_]\d+)?|\d+x\d+", name) for name in names)


def find_size(table: Table, names: Sequence[str]) -> Size | None:
    """The size of the square pictures in these columns, if they share one range and neighbours correlate."""
    size = square(len(names))
    if size is None or are_pixels(names):
        return size
    sample = table.take(slice(None, None, max(1, len(table) // max(50, _SAMPLE_CELLS // len(names)))))
    values = sample.values(names)
    values = values[(np.abs(values) < 1e100).all(axis=1)]
    if 2 * len(values) <= len(sample):
        return None
    ranges = np.ptp(values, axis=0)
    if len(values) >= 10 and ranges.any() and np.median(ranges[ranges > 0]) < 0.4 * np.ptp(values):
        return None
    values -= values.mean(axis=0) if len(values) >= 10 else values.mean()

    def correlation(lag: int) -> float:
        return float(np.vdot(values[:, lag:], values[:, :-lag]) / (np.square(values).sum() or 1))

    # A spectrum or a time series has no second direction: its columns only grow less alike with distance.
    beside, below, across = correlation(1), correlation(size[1]), correlation(size[1] // 2)
    return size if beside > 0.15 and below > max(0.1, across - 0.02) else None
