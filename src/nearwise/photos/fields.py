"""Part the rows of a page into fields, at wide gaps, and tell a table from other ruled paper."""

import numpy as np

from nearwise.photos.grid import Walls
from nearwise.photos.pixels import Floats, Integers

# In heights of the writing:
WIDE_GAP, ALWAYS_WIDE = 1.1, 3.0
"""A gap between these parts two fields if it is also STANDS_OUT times the row's usual gap."""
STANDS_OUT = 2.4
NARROWEST = 0.4
"""A narrower character, such as a 1 or a point, is given this much room all the same."""
CELL_GAP = 0.4
"""A table's rules stand in gaps that are often this wide, and usually twice as wide as the others."""


def split_row(row: Integers, size: float, boxes: Floats, *, cell: bool) -> list[Integers]:
    """The marks of each field in a row of this height, or in a table's `cell`, which seldom holds two."""
    row = _from_left(row, boxes)
    widths = _gaps(boxes[row], size)
    breaks = []
    for place in np.flatnonzero(widths > (2 if cell else 1) * WIDE_GAP):
        others = np.delete(widths, place)
        usual = np.percentile(others, 35) if len(others) else 0.65
        if widths[place] > min(STANDS_OUT * usual, ALWAYS_WIDE):
            breaks.append(place + 1)
    return np.split(row, breaks)


def is_table(rows: list[Integers], sizes: list[float], boxes: Floats, walls: Walls) -> bool:
    """Whether the walls part numbers. A comb field has one in every gap, and squared paper anywhere."""
    columns = walls.columns(*(boxes[:, :2] + boxes[:, 2:]).T / 2)
    rows = [_from_left(row, boxes) for row in rows]
    widths = np.concatenate([_gaps(boxes[row], size) for row, size in zip(rows, sizes, strict=True)])
    ruled = np.concatenate([np.diff(columns[row]) > 0 for row in rows])
    if not 0 < ruled.sum() < len(ruled) / 2:
        return False
    usual, wider = np.percentile(widths[ruled], (50, 75))  # dust narrows many gaps
    return bool(wider > CELL_GAP and usual > 2 * np.median(widths[~ruled]))


def _from_left(row: Integers, boxes: Floats) -> Integers:
    return row[np.argsort(boxes[row, 0] + boxes[row, 2], kind="stable")]


def _gaps(boxes: Floats, size: float) -> Floats:
    """The gap between each mark and the next, in heights of the writing."""
    x = (boxes[:, 0] + boxes[:, 2]) / 2
    half = np.maximum(boxes[:, 2] - x, NARROWEST * size / 2)
    widths = np.minimum.accumulate((x - half)[::-1])[-2::-1] - np.maximum.accumulate(x + half)[:-1]
    return np.asarray(widths / size)
