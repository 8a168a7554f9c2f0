"""Part the rows of a page into fields, at wide gaps and at a table's rules."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from nearwise.photos.pixels import Floats, Pixels

# In heights of the writing:
WIDE_GAP, ALWAYS_WIDE = 1.1, 3.0
"""A gap between these parts two fields if it is also STANDS_OUT times the row's usual gap."""
STANDS_OUT = 2.4
NARROWEST = 0.4
"""A narrower character, such as a 1 or a point, is given this much room all the same."""
CELL_GAP = 0.4
"""A table's rules stand in gaps that are usually this wide, and twice as wide as the others."""


class _Gaps(NamedTuple):
    """Those between each of a row's marks and the next."""

    widths: Floats
    ruled: NDArray[np.bool_]
    """Whether an upright rule runs through it."""


def split_rows(
    rows: list[list[int]], sizes: list[float], boxes: Floats, rules: Pixels
) -> list[tuple[list[int], float]]:
    """The marks of each field, with the size of its row. `rules` marks where upright ones were."""
    rows = [sorted(row, key=lambda mark: boxes[mark, 0] + boxes[mark, 2]) for row in rows]
    gaps = [_gaps(boxes[row], size, rules) for row, size in zip(rows, sizes, strict=True)]
    table = _is_table(gaps)
    fields = []
    for row, size, (widths, ruled) in zip(rows, sizes, gaps, strict=True):
        breaks = ruled & table
        for place in np.flatnonzero(
            widths > (2 if breaks.sum() > 1 else 1) * WIDE_GAP
        ):  # a cell is seldom two
            others = np.delete(widths, place)
            usual = np.percentile(others, 35) if len(others) else 0.65
            breaks[place] |= widths[place] > min(STANDS_OUT * usual, ALWAYS_WIDE)
        fields += [(field.tolist(), size) for field in np.split(row, np.flatnonzero(breaks) + 1)]
    return fields


def _gaps(boxes: Floats, size: float, rules: Pixels) -> _Gaps:
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    half = np.maximum(boxes[:, 2] - x, NARROWEST * size / 2)
    widths = np.minimum.accumulate((x - half)[::-1])[-2::-1] - np.maximum.accumulate(x + half)[:-1]
    crossed = (
        cv2.morphologyEx(rules[int(np.median(y))][None], cv2.MORPH_CLOSE, np.ones((1, 11), np.uint8))[0] > 0
    )
    middles = np.flatnonzero(np.diff(crossed, prepend=False, append=False)).reshape(-1, 2).mean(axis=1)
    return _Gaps(widths / size, np.diff(np.searchsorted(middles, x)) > 0)


def _is_table(gaps: list[_Gaps]) -> bool:
    """A comb field has a rule in every gap, and squared paper has them wherever they fall."""
    widths, ruled = (np.concatenate(part) for part in zip(*gaps, strict=True))
    if not 0 < ruled.sum() < len(ruled) / 2:
        return False
    return bool(np.median(widths[ruled]) > max(CELL_GAP, 2 * np.median(widths[~ruled])))
