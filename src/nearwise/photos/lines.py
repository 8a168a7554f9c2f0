"""Gather marks into lines of writing, and stand each line level and upright at one size."""

from dataclasses import dataclass

import cv2
import numpy as np

from nearwise.photos import pixels
from nearwise.photos.clutter import MOST_MARKS, SMALLEST
from nearwise.photos.fields import is_table, split_row
from nearwise.photos.grid import NO_WALLS, Walls, rows_at
from nearwise.photos.ink import Ink
from nearwise.photos.pixels import FILLS, Flags, Floats, Integers, Matrix, Pixels, shift, square

HEIGHT = 40
"""The height of the writing in a `Line`, in pixels. Later stages measure in these heights."""
LONGEST = 300
"""A line longer than this many heights is a rule or texture."""
SPECKLED = 30
"""A line with more marks than this to each height of its length is texture."""
BOLDEST = 0.36
"""Strokes wider than this many heights are patches of shadow or paper."""
FINEST = 2.5
"""A finer pen is widened to this many pixels of a `Line`, so that its points outlast the scaling."""
SCRAP = 0.4
"""A mark at the side of the frame, narrower than this many heights, is part of a neighbour."""
ON_WALL = 0.2
"""A narrow mark within this many heights of a table's wall is part of that wall."""
REACH = 1.2
"""How far from a mark its fragments may lie, in its heights. A gap above or below it counts threefold."""
WIDEST_GAP = 4.0
"""Marks further apart than this many heights are on separate lines."""
STEEPEST = 35
"""Degrees that a line may climb or fall."""
SLANTS = (-0.3, 0.9)
"""How far the top of an upright stroke may lean to the right, as a share of its height."""
USUAL_SLANT = 0.15
"""The training digits lean this much, so it is left in."""

Boxes = Floats
"""Rows of left, top, right and bottom."""


@dataclass(frozen=True, eq=False)
class Line:
    """One field's ink, level and upright, with its writing HEIGHT pixels tall."""

    ink: Pixels
    mass: Pixels
    """Its darkness on the page, of which a square of the pen holds 1. In `ink`, a speck looks larger."""
    stroke: float
    """The width of the pen in `ink`."""
    to_page: Matrix
    size: float
    """The height of the writing on the page, in pixels."""
    area: int
    """The pixels that its strokes cover on the page."""
    clipped: bool
    """Whether most of its marks run off a page that has room to spare."""
    tiny: bool
    """Whether it is very small for its page."""


def find_lines(ink: Ink) -> tuple[list[Line], Walls]:
    """The lines of writing, each within one field, and a table's walls."""
    marks, stats, centres = pixels.marks_of(ink.pixels)
    labels = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_MARKS]
    labels = labels[stats[labels, 2:4].max(axis=1) >= 2]
    labels = labels[~_cut_off(stats[labels], marks.shape)]
    if not len(labels):
        return [], NO_WALLS
    boxes = np.hstack([stats[labels, :2], stats[labels, :2] + stats[labels, 2:4]]).astype(np.float64)
    fields, walls = _fields(boxes, centres[labels], stats[labels, cv2.CC_STAT_AREA], ink.rules.upright)
    lines = (_straighten(ink, marks, labels[field], boxes[field], size) for field, size in fields)
    grainy = len(labels) > 1000 and pixels.typical(stats[labels, 3], stats[labels, 4], 0.3) < SMALLEST
    smallest = 3 * SMALLEST if grainy else SMALLEST  # some grains of a texture pass for digits
    return [line for line in lines if line and line.size >= smallest], walls


def _fields(
    boxes: Boxes, centres: Floats, areas: Floats, rules: Pixels
) -> tuple[list[tuple[Integers, float]], Walls]:
    """The marks of each field with the height of its row, and the walls if they are a table's."""
    level = _levelled(boxes)
    if not (rows := _gather(level)):
        return [], NO_WALLS
    sizes = [_writing_height(_grown(boxes[row])) for row in rows]
    usual = pixels.typical(np.array(sizes), np.array([len(row) for row in rows]), 0.5)
    walls, cells = Walls.of(rules, usual), []
    if len(walls.ends) and is_table(rows, sizes, boxes, walls):
        columns, y = walls.columns(*centres.T), centres[:, 1] + level[:, 1] - boxes[:, 1]
        rows = [row[columns[row] < 0] for row in rows]
        narrow = boxes[:, 2] - boxes[:, 0] < SCRAP * usual
        columns[narrow & (np.abs(walls.offsets(*centres.T)).min(axis=0) < ON_WALL * usual)] = -1
        for column in np.unique(columns[columns >= 0]):
            own = np.flatnonzero(columns == column)
            numbers = rows_at(y[own], areas[own], usual)
            cells += [own[numbers == number] for number in np.unique(numbers)]
    else:
        walls = NO_WALLS
    parts = [(row, size, False) for row, size in zip(rows, sizes, strict=True) if len(row)]
    parts += [(cell, usual, True) for cell in cells]
    fields = [(field, size) for row, size, cell in parts for field in split_row(row, size, boxes, cell=cell)]
    return fields, walls


def _cut_off(stats: Pixels, shape: tuple[int, ...]) -> Flags:
    """Which marks are parts of things that lie mostly outside the frame."""
    sides, ends = pixels.at_frame(stats, shape).T
    _, tops, widths, heights, areas = stats.T
    clear = ~(sides | ends) & (areas > areas.max(initial=0) / 2)
    if not clear.any():
        return np.asarray(clear)  # the picture was cropped to its writing
    height = heights[clear].max()
    # The cap of a 5 may touch the frame too, but it lies close to the rest of its digit.
    gaps = np.maximum(tops[clear].min() - tops - heights, tops - (tops + heights)[clear].max())
    scraps = ends & (gaps > 0.1 * height) & (heights < 0.6 * height)
    # In a close crop around one line, its own digits touch the sides.
    if shape[1] > 1.4 * shape[0] or height > FILLS * shape[0]:
        return np.asarray(scraps)
    return np.asarray(scraps | (sides & (ends | (widths < SCRAP * height))))


def _levelled(boxes: Boxes) -> Boxes:
    """The boxes, moved so that the usual step from a mark to its right-hand neighbour is level."""
    centres, heights = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3] - boxes[:, 1]
    tall = heights >= max(0.5 * np.percentile(heights, 90), SMALLEST)
    some = np.flatnonzero(tall)[:: tall.sum() // 200 + 1]
    steps = centres[tall][None] - centres[some][:, None]
    distances = np.hypot(steps[..., 0], steps[..., 1])
    beside = (np.abs(steps[..., 1]) < np.tan(np.radians(STEEPEST)) * steps[..., 0]) & (
        distances < 2 * heights[some, None]
    )
    found = np.flatnonzero(beside.any(axis=1))
    if len(found) < 4:
        return boxes
    nearest = steps[found, np.where(beside, distances, np.inf).argmin(axis=1)[found]]
    slope = np.median(nearest[:, 1] / nearest[:, 0])
    return np.asarray(boxes - np.outer(slope * centres[:, 0], [0, 1, 0, 1]))


def _writing_height(boxes: Boxes) -> float:
    """The usual height of the larger marks."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    # A tail may more than double a 7 or a 9.
    larger = heights >= 0.33 * np.percentile(heights, 95, method="higher")
    return pixels.typical(heights[larger], np.hypot(widths, heights)[larger], 0.4)


def _gather(boxes: Boxes) -> list[Integers]:
    """Chain marks of a like height that stand side by side, then give each chain the fragments around it."""
    left, top, right, bottom = boxes.T.astype(np.float32)
    heights = bottom - top
    free = np.ones(len(boxes), np.bool_)
    owner = np.full(len(boxes), -1)
    groups: list[list[int]] = []
    for seed in np.argsort(-heights, kind="stable"):
        if not free[seed]:
            continue
        chain, free[seed] = [int(seed)], False
        hosts, reach = [], 0.0
        for mark in chain:
            shared = np.minimum(bottom[mark], bottom) - np.maximum(top[mark], top)  # rows of pixels in common
            gaps = np.maximum(left[mark], left) - np.minimum(right[mark], right)
            lower, taller = np.minimum(heights[mark], heights), np.maximum(heights[mark], heights)
            linked = free & (shared > 0.4 * lower) & (lower > 0.4 * taller) & (gaps < WIDEST_GAP * taller)
            free[linked] = False
            chain += np.flatnonzero(linked).tolist()
            if reach < REACH:
                # A fragment joins only its nearest larger mark, so it cannot bridge two lines.
                distances = np.hypot(np.maximum(-shared, 0) * 3, np.maximum(gaps, 0)) / taller
                distances[heights[mark] >= 0.7 * heights] *= 2.5  # its like must be nearer
                distances[owner < 0] = np.inf
                hosts.append(int(distances.argmin()))
                reach = max(reach, distances[hosts[-1]])
        # A long chain is a line of its own, unless it is dust, or half of a line that a rule cut through.
        if reach < REACH and (
            len(chain) < 4 or heights[seed] < SMALLEST or heights[seed] > 0.6 * heights[hosts[0]]
        ):
            for mark, host in zip(chain, hosts, strict=True):
                groups[owner[host]].append(mark)
                owner[mark] = owner[host] if heights[mark] > 0.4 * heights[host] else -1
        elif heights[seed] >= SMALLEST / 2:
            owner[chain] = len(groups)
            groups.append(chain)
    return [np.array(group) for group in groups]


def _grown(boxes: Boxes) -> Boxes:
    """The boxes, each grown over the marks above and below it, as the parts of a broken digit are."""
    left, top, right, bottom = boxes.T
    shared = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    gaps = np.maximum.outer(top, top) - np.minimum.outer(bottom, bottom)
    above = shared > 0.5 * np.minimum.outer(right - left, right - left)
    above &= gaps < 0.35 * np.maximum.outer(bottom - top, bottom - top)
    highest, lowest = np.where(above, top, np.inf).min(1), np.where(above, bottom, -np.inf).max(1)
    return np.column_stack([left, highest, right, lowest])


def _straighten(ink: Ink, marks: Pixels, labels: Integers, boxes: Boxes, usual: float) -> Line | None:
    """Some marks as a `Line`, unless they are no writing. `usual` is the height of their whole row."""
    stacks = _grown(boxes)
    size = _writing_height(stacks)
    if size > usual and (np.abs(np.log((boxes[:, 3] - boxes[:, 1]) / usual)) < 0.3).any():
        size = usual  # the others have tails
    left, top = np.maximum(boxes[:, :2].min(axis=0) - 2 - size // HEIGHT, 0).astype(int)
    right, bottom = (boxes[:, 2:].max(axis=0) + 2 + size // HEIGHT).astype(int)
    length = (right - left) / size
    if size < SMALLEST or length > LONGEST or len(labels) > SPECKLED * max(length, 1):
        return None
    own = np.isin(marks[top:bottom, left:right], labels, kind="table").view(np.uint8)
    crop = ink.pixels[top:bottom, left:right] * cv2.dilate(own, square(3))

    scale = HEIGHT / size
    stroke = pixels.stroke_width(crop) * scale
    if stroke > BOLDEST * max(size, usual) * scale:
        return None
    dark = ink.dark[top:bottom, left:right] * (crop > 0)
    mass = pixels.resized(dark * np.float32(crop.sum() / dark.sum() / 255 / stroke**2), scale)
    if (extra := round((FINEST - stroke) / scale)) > 0:
        crop, stroke = cv2.dilate(crop, pixels.disc(extra + 1)), stroke + extra * scale
    small = pixels.resized(crop, scale)
    tall = stacks[stacks[:, 3] - stacks[:, 1] >= 0.6 * size]
    turn = pixels.turning(-_tilt(tall, size))
    lean = np.array([[1, _slant(small, turn), 0], [0, 1, 0], [0, 0, 1]])
    level, matrix = pixels.warped(small, lean @ turn)
    x, y, width, height = cv2.boundingRect(level)
    to_line = shift(-x, -y) @ matrix @ pixels.scaling(crop.shape, small.shape) @ shift(-left, -top)
    outside = (tall[:, :2] <= 0).any(axis=1) | (tall[:, 2:] >= marks.shape[::-1]).any(axis=1)
    return Line(
        level[y : y + height, x : x + width],
        cv2.warpAffine(mass, (shift(-x, -y) @ matrix)[:2], (width, height)),
        stroke,
        np.linalg.inv(to_line),
        size,
        int(np.count_nonzero(own)),
        bool(outside.mean() > 0.5 and size < 0.6 * len(marks)),
        size < max(marks.shape) / 40,
    )


def _tilt(boxes: Boxes, size: float) -> float:
    """The degrees by which a line falls, where that is clearly more than the jitter of its marks."""
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    if len(x) < 3 or np.ptp(x) < 1.5 * size:
        return 0.0
    slope, start = np.polyfit(x, y, 1)
    jitter = np.std(y - slope * x - start) + 0.05 * size
    clear = abs(slope) * np.ptp(x) > 5 * jitter
    return float(np.clip(np.degrees(np.arctan(slope)), -STEEPEST, STEEPEST)) if clear else 0.0


def _slant(ink: Pixels, turn: Matrix) -> float:
    """How far the steep edges of the turned ink lean to the right beyond the usual."""
    smooth = cv2.GaussianBlur(ink, (0, 0), 1.2)
    across, down = turn[:2, :2] @ np.array(cv2.spatialGradient(smooth))[:, smooth > 30]
    lean = 0.0
    for _ in range(3):
        steep = np.abs(down - lean * across) < 0.8 * np.abs(across)
        lean = (down * across)[steep].sum() / max(np.square(across[steep]).sum(), 1)
    return float(np.clip(lean - np.clip(lean, 0, USUAL_SLANT), *SLANTS))
