"""Redraw pictures of any size on canvases of one size."""

from typing import NamedTuple

import numpy as np

from nearwise.images.ink import MARGIN, Ink, clutter_of
from nearwise.kernels.arrays import Floats
from nearwise.kernels.compiler import kernel

_FAINT = 0.1
"""Ink weaker than this may be the grain of the paper, so it does not count towards a pose."""
_SCENE = 0.12
"""Past this clutter a picture has no background to find a figure on, and its pose fades into its frame."""


class Pose(NamedTuple):
    """Point (r, c) of canvas i shows point (ys[i, r], xs[i, c] + shifts[i, r]) of picture i."""

    ys: Floats
    xs: Floats
    shifts: Floats


def framed(ink: Ink, points: Floats) -> Pose:
    """Each picture as it lies in its frame, which `points` span from -1/2 to 1/2."""
    ys, xs = (np.tile((size - 1) / 2 + points * (size - 2 * MARGIN), (len(ink), 1)) for size in ink.shape[1:])
    return Pose(ys, xs, np.zeros_like(ys))


def upright(ink: Ink, points: Floats) -> Pose:
    """The ink centred, without slant or much lopsidedness; -1/2 to 1/2 is four standard deviations."""
    clutter, moments = clutter_of(ink), np.zeros((7, len(ink), 1))
    # A thing on a grey ground may have parts on both sides of it.
    _moments(np.maximum(ink, -2 * _FAINT - ink), _FAINT + np.minimum(2 * clutter, 2 * _FAINT), moments)
    y, x, slant, height, width, y_skew, x_skew = moments
    longer = np.maximum(height, width)

    def offsets(spread: Floats, skew: Floats) -> Floats:
        # The shorter side is stretched only part of the way, so that a 1 stays thinner than a 0.
        even = points * (spread / longer) ** 0.6
        # The longer tail is squeezed. The limit keeps the offsets in order.
        return np.asarray(4 * longer * even * (1 + 1.4 * skew.clip(-0.5, 0.5) * even))

    down = offsets(height, y_skew)
    pose = Pose(y + down, x + offsets(width, x_skew), slant * down)
    scene = np.clip(20 * (clutter[:, None] - _SCENE), 0, 1)
    if not scene.any():
        return pose
    return Pose(*(own + scene * (kept - own) for own, kept in zip(pose, framed(ink, points), strict=True)))


def draw(ink: Ink, pose: Pose) -> Ink:
    """The canvases side by side, as [row, canvas, column], so that filters can run along one long row."""
    side = pose.ys.shape[1]
    strip = np.zeros((side, len(ink), side), np.float32)
    _sample(ink, pose.ys, pose.xs, pose.shifts, strip)
    return strip


@kernel
def _moments(ink: Ink, faint: Floats, moments: Floats) -> None:
    """`moments` is [centre y and x, slant, deviation down and across, skew down and across; picture; 1]."""
    count, height, width = ink.shape
    for i in range(count):
        mass, sy, sx, syy, sxy = 1e-9, 0.0, 0.0, 0.0, 0.0
        for y in range(height):
            row_mass = row_x = 0.0
            for x in range(width):
                value = ink[i, y, x] - faint[i]
                value = value if value > 0 else 0.0
                row_mass += value
                row_x += value * x
            mass += row_mass
            sy += row_mass * y
            syy += row_mass * y * y
            sx += row_x
            sxy += row_x * y
        cy, cx = sy / mass, sx / mass
        yy = syy / mass - cy * cy + 1 / 12  # a pixel's own variance keeps a dot or a line from vanishing
        slant = (sxy / mass - cy * cx) / yy
        slant = slant / abs(slant) if abs(slant) > 1 else slant
        xx, y_skew, x_skew = mass / 12, 0.0, 0.0
        for y in range(height):
            dy, middle = y - cy, cx + slant * (y - cy)
            for x in range(width):
                value = ink[i, y, x] - faint[i]
                value = value if value > 0 else 0.0
                dx = x - middle
                xx += value * dx * dx
                x_skew += value * dx * abs(dx)
                y_skew += value * dy * abs(dy)
        found = (cy, cx, slant, np.sqrt(yy), np.sqrt(xx / mass), y_skew / (yy * mass), x_skew / xx)
        for j in range(7):
            moments[j, i, 0] = found[j]


@kernel
def _sample(ink: Ink, ys: Floats, xs: Floats, shifts: Floats, strip: Ink) -> None:
    """Interpolate linearly. Where a canvas pixel covers several of the picture's, average over them all."""
    count, height, width = ink.shape
    side = len(strip)
    for i in range(count):
        rows = 1 + int(abs((ys[i, side - 1] - ys[i, 0]) / (side - 1) - 0.5))
        columns = 1 + int(abs((xs[i, side - 1] - xs[i, 0]) / (side - 1) - 0.5))
        line = np.zeros(width + 2 * columns + 1, np.float32)
        inner = line[columns : columns + width]
        last = float(width + columns)
        for row in range(side):
            for x in range(len(line)):
                line[x] = 0
            for step in range(rows):
                y = ys[i, row] + step - (rows - 1) / 2
                if 0 < y < height - 1:
                    top = np.uint64(y)
                    bottom = top + np.uint64(1)
                    lower = np.float32((y - top) / (rows * columns))
                    upper = np.float32((bottom - y) / (rows * columns))
                    for x in range(width):
                        inner[x] += upper * ink[i, top, x] + lower * ink[i, bottom, x]
            if columns > 1:
                for x in range(width + columns):
                    for step in range(1, columns):
                        line[x] += line[x + step]
            start = shifts[i, row] + (columns + 1) / 2
            for column in range(side):
                at = xs[i, column] + start
                at = at if at > 0 else 0.0
                at = at if at < last else last
                left = np.uint64(np.int32(at))
                before, after = line[left], line[left + np.uint64(1)]
                strip[row, i, column] = before + np.float32(at - np.int32(at)) * (after - before)
