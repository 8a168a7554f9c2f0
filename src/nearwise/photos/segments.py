"""Cut a line into segments, and list the runs of segments that might each be one digit."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from nearwise.photos.cuts import find_cuts
from nearwise.photos.lines import HEIGHT, Line
from nearwise.photos.pixels import Flags, Floats, Pixels, marks_of, square

SPECK = 0.5
"""A mark smaller than this share of the pen's width is dust."""

# In heights of the writing:
WIDEST_DIGIT, WIDEST_MARK = 1.6, 2.3
"""The greatest width of a digit that is made of several marks, and of one made of a single mark."""
WIDEST_BREAK = 0.3
"""The widest gap inside one digit."""
LOWEST_DIGIT = 0.3

MOST_SEGMENTS = 9
"""No digit is made of more segments than this, or twice this if no cut bounds it."""


@dataclass(frozen=True, eq=False)
class Segments:
    """The parts of a line, from left to right."""

    line: Line
    owners: NDArray[np.int32]
    """For each pixel of the line, its segment, or -1."""
    boxes: NDArray[np.int64]
    """Left, top, right and bottom."""
    marks: NDArray[np.int64]
    """The connected mark that each was cut from."""
    areas: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def sizes(self) -> Floats:
        """The widths, then the heights, in heights of the writing."""
        return np.asarray((self.boxes[:, 2:] - self.boxes[:, :2]).T / HEIGHT)

    @property
    def uncut(self) -> Flags:
        """Which segments are whole marks."""
        return np.asarray(np.bincount(self.marks)[self.marks] == 1)

    @property
    def middle(self) -> float:
        """The row that the middle of the writing runs along."""
        heights = self.sizes[1]
        usual = self.areas * np.minimum(heights, 1 / heights) ** 3  # tails and crumbs count for little
        return float(np.average(self.boxes[:, 1] + self.boxes[:, 3], weights=usual) / 2)

    @property
    def gaps(self) -> NDArray[np.int64]:
        """For each segment but the last, the clear columns between all up to it and all after it."""
        return np.minimum.accumulate(self.boxes[::-1, 0])[-2::-1] - np.maximum.accumulate(self.boxes[:-1, 2])

    @cached_property
    def _sides(self) -> list[list[int]]:
        return list(self.boxes.T.tolist())

    def box(self, start: int, stop: int) -> tuple[int, int, int, int]:
        left, top, right, bottom = self._sides
        return min(left[start:stop]), min(top[start:stop]), max(right[start:stop]), max(bottom[start:stop])

    def ink(self, start: int, stop: int) -> Pixels:
        """A run of segments, alone in its box."""
        left, top, right, bottom = self.box(start, stop)
        own = cv2.inRange(self.owners[top:bottom, left:right], (start,), (stop - 1,))
        return np.asarray(self.line.ink[top:bottom, left:right] & own)


def segment_line(line: Line, doubtful: Collection[int] = ()) -> Segments:
    """Each mark is one segment, but the `doubtful` ones are cut. Marks keep their numbers between calls."""
    marks, stats, _ = marks_of(line.ink)
    parts = np.zeros(marks.shape, np.uint16)
    found: list[tuple[float, ...]] = []
    for mark in range(1, len(stats)):
        x, y, width, height, _ = stats[mark].tolist()
        if max(width, height) < SPECK * line.stroke:
            continue
        window = np.s_[y : y + height, x : x + width]
        own = marks[window] == mark
        sides = own * (1 + find_cuts(line.ink[window] * own, line.stroke)) if mark in doubtful else own
        place = 0.0
        for side in range(1, int(sides.max()) + 1):
            part = sides == side
            left, top, across, down = cv2.boundingRect(part.view(np.uint8))
            if across:
                # The cap of a 5 overhangs the next digit, so a flat part is placed by its left end.
                place = max(place, x + left + min(across, 2 * down) / 2)
                box = x + left, y + top, x + left + across, y + top + down
                found.append((place, len(found) + 1, mark, int(np.count_nonzero(part)), *box))
                parts[window][part] = len(found)
    table = np.array([row[1:] for row in sorted(found)], np.int64).reshape(-1, 7)
    order = np.full(len(found) + 1, -1, np.int32)
    order[table[:, 0]] = np.arange(len(found))
    soft = np.where(marks > 0, parts, cv2.dilate(parts, square(3)))
    boxes = np.clip(np.add(table[:, 3:], (-1, -1, 1, 1)), 0, marks.shape[::-1] * 2)
    return Segments(line, order[soft], boxes, table[:, 1], table[:, 2])


def runs(segments: Segments) -> list[tuple[int, int]]:
    """The start and stop of each run of segments that has the size of a digit."""
    boxes, marks = segments.boxes.tolist(), segments.marks.tolist()
    found = []
    for start in range(len(boxes)):
        right = boxes[start][2]
        for stop, box in enumerate(boxes[start : start + 2 * MOST_SEGMENTS], start + 1):
            if box[0] - right > WIDEST_BREAK * HEIGHT:
                break
            left, top, right, bottom = segments.box(start, stop)
            if right - left > (WIDEST_MARK if len(set(marks[start:stop])) == 1 else WIDEST_DIGIT) * HEIGHT:
                break
            whole = marks[start - 1 : start] != [marks[start]] and marks[stop : stop + 1] != [marks[stop - 1]]
            if bottom - top >= LOWEST_DIGIT * HEIGHT and (whole or stop - start <= MOST_SEGMENTS):
                found.append((start, stop))
    return found
