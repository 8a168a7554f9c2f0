"""Give each number of a page its line and its column."""

import numpy as np

from nearwise.photos.grid import Walls, rows_at
from nearwise.photos.lines import HEIGHT
from nearwise.photos.numbers import MINOR, Field
from nearwise.photos.pixels import Floats, Integers

PLAIN_WORD = 2.0
"""With this much more evidence than makes a word, writing is a heading unless numbers surround it."""
PRINTED = 0.025
"""The tops and the feet of printed digits stray less than this many heights from a straight line."""


def place_fields(fields: list[Field], walls: Walls, *, codes: bool) -> list[tuple[Field, int, int]]:
    """The numbers, and the writing among them that was not read, in order, each with its line and column.

    Of `codes`, the handwritten ones come first, as an envelope's address does before its printed sender.
    """
    numbers = [field for field in fields if field.kept]
    places = np.array([number.place for number in numbers])
    shown = numbers + [field for field in fields if not field.kept and _is_unread(field, places)]
    if not shown:
        return []
    lines, columns = _arrange(shown, walls)
    if codes:
        lines[[_is_printed(field) for field in shown]] += len(shown)
        lines = np.unique(lines, return_inverse=True)[1]
    return [(shown[at], int(lines[at]) + 1, int(columns[at]) + 1) for at in np.lexsort([columns, lines])]


def _is_unread(field: Field, numbers: Floats) -> bool:
    """Whether writing stands where a number would: in a line or column of these places, at their size."""
    if field.line.clipped or len(numbers) < 2:
        return False
    left, right, y, height = field.place
    lefts, rights, ys, heights = numbers.T
    alike = (heights > MINOR * height) & (height > 0.6 * heights)
    beside = alike & (np.abs(ys - y) < height / 2)
    above = alike & (lefts < right) & (rights > left) & (np.abs(ys - y) < 8 * heights) & ~beside
    if field.wordiness > PLAIN_WORD:
        surrounded = lefts[beside].min(initial=np.inf) < left < lefts[beside].max(initial=0)
        return bool(above.sum() > 1 and surrounded)
    return bool(above.sum() > 1 or (field.wordiness < 0 and beside.sum() + above.sum() > 1))


def _is_printed(field: Field) -> bool:
    if len(field.digits) < 4:
        return False
    boxes = np.array([field.lattice.segments.box(*field.lattice.runs[step.run]) for step in field.digits])
    ends = boxes[:, 1::2] / HEIGHT
    slope, start = np.polyfit(boxes[:, 0], ends, 1)
    return bool(np.std(ends - start - np.outer(boxes[:, 0], slope)) < PRINTED / 2)


def _arrange(fields: list[Field], walls: Walls) -> tuple[Integers, Integers]:
    """The line and the column of each field, from 0."""
    left, right, y, height = np.array([field.place for field in fields]).T
    x = (left + right) / 2
    slope = _slope(x, y, height)
    lines = _lines(left, right, y - slope * x, height, ruled=len(walls.ends) > 0)
    if not len(walls.ends):
        return lines, _columns(left + slope * y, right + slope * y, lines)
    strips = (walls.offsets(x, y) > 0).sum(axis=0)
    columns, width = np.zeros_like(lines), 0
    for strip in range(strips.min(), strips.max() + 1):
        own = np.flatnonzero(strips == strip)
        _, own_lines, counts = np.unique(lines[own], return_inverse=True, return_counts=True)
        if len(counts) > 1 and np.median(counts) > 1.5:  # several columns with no rules between them
            columns[own] = _columns((left + slope * y)[own], (right + slope * y)[own], own_lines)
        columns[own] += width
        width = columns[own].max(initial=width) + 1
    # A cell keeps its longest number. Any other goes to the end of its line, so that it moves no column.
    taken = set()
    for at in sorted(range(len(fields)), key=lambda at: (not fields[at].kept, left[at] - right[at])):
        while (lines[at], columns[at]) in taken:
            columns[at] = max(columns[at] + 1, width)
        taken.add((lines[at], columns[at]))
    return lines, columns


def _slope(x: Floats, y: Floats, height: Floats) -> float:
    """How far the page is askew: the usual fall from a number to the next one beside it."""
    across, down = x - x[:, None], y - y[:, None]
    beside = (across > 0) & (np.abs(down) < np.minimum(0.5 * height + 0.15 * across, 1.5 * height))
    found = np.flatnonzero(beside.any(axis=1))
    if len(found) < 3:
        return 0.0
    nearest = np.where(beside, across + 3 * np.abs(down), np.inf).argmin(axis=1)[found]
    return float(np.median(down[found, nearest] / across[found, nearest]))


def _lines(left: Floats, right: Floats, y: Floats, height: Floats, *, ruled: bool) -> Integers:
    """The line of each number, from 0 at the top."""
    if ruled:  # a table's rows may be so close that some number bridges every gap
        lines = rows_at(y, right - left, float(np.median(height)))
    else:
        order = np.argsort(y, kind="stable")
        steps = np.diff(y[order]) > 0.55 * np.minimum(height[order][1:], height[order][:-1])
        lines = np.cumsum([0, *steps])[np.argsort(order)]
    # A note in the margin joins the row beside it, so as not to put a line between a table's rows.
    counts = np.bincount(lines)
    for note in np.flatnonzero(3 * counts[lines] < counts.max()):
        nearest = np.where(counts[lines] > 3 * counts[lines[note]], np.abs(y - y[note]), np.inf).argmin()
        row = lines == lines[nearest]
        clear = not ((left[row] < right[note]) & (right[row] > left[note])).any()
        if clear and abs(y[nearest] - y[note]) < 1.5 * np.median(height[row]):
            lines[note] = lines[nearest]
    return np.unique(lines, return_inverse=True)[1]


def _columns(left: Floats, right: Floats, lines: Integers) -> Integers:
    """The column of each number. The fullest lines go first, and later ones join or add to their columns."""
    members = list[list[int]]()
    for line in np.argsort(-np.bincount(lines), kind="stable"):
        own = np.flatnonzero(lines == line)
        own = own[np.argsort(left[own])]
        starts, stops = (np.array([np.median(end[column]) for column in members]) for end in (left, right))
        joined = _joined(left[own], right[own], starts, stops) if members else np.full(len(own), -1)
        for number, column in zip(own.tolist(), joined.tolist(), strict=True):
            if column < 0:
                members.append([number])
            else:
                members[column].append(number)
        members.sort(key=lambda column: float(np.median(left[column] + right[column])))
    columns = np.zeros(len(lines), np.intp)
    for column, numbers in enumerate(members):
        columns[numbers] = column
    return columns


def _joined(left: Floats, right: Floats, starts: Floats, stops: Floats) -> Integers:
    """For each number of a line, from the left, the column that it overlaps most, or -1."""
    overlaps = np.minimum.outer(right, stops) - np.maximum.outer(left, starts)
    best, most = overlaps.argmax(axis=1), overlaps.max(axis=1)
    return np.where((most > 0) & (overlaps.argmax(axis=0)[best] == np.arange(len(left))), best, -1)
