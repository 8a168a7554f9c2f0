"""Redraw pictures of any size on canvases of one size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearwise.images.ink import MARGIN
from nearwise.kernels.compiler import kernel


@dataclass(frozen=True, eq=False)
class Pose:
    """Canvas point (r, c) of picture i shows its point (ys[i, r], xs[i, c] + shifts[i, r])."""

    ys: NDArray[np.float64]
    xs: NDArray[np.float64]
    shifts: NDArray[np.float64]


def framed(ink: NDArray[np.float32], points: NDArray[np.float64]) -> Pose:
    """Each picture as it lies in its frame, which `points` span from -1/2 to 1/2."""
    ys, xs = (np.tile((size - 1) / 2 + points * (size - 2 * MARGIN), (len(ink), 1)) for size in ink.shape[1:])
    return Pose(ys, xs, np.zeros_like(ys))


def upright(ink: NDArray[np.float32], points: NDArray[np.float64]) -> Pose:
    """The ink centred, without slant, and scaled by its second moments."""
    moments = np.zeros((len(ink), 6))
    _moments(ink, moments)
    y, x, yy, xy, xx = (moments[:, 1:] / np.maximum(moments[:, :1], 1e-9)).T[:, :, None]
    yy, xy, xx = yy - y * y + 1 / 12, xy - x * y, xx - x * x + 1 / 12
    slant = np.clip(xy / yy, -1, 1)
    height, width = 4 * np.sqrt(yy), 4 * np.sqrt(xx - 2 * slant * xy + slant * slant * yy)
    longer = np.maximum(height, width)
    # The shorter side is stretched only part of the way, so that a 1 stays thinner than a 0.
    down, across = (points * np.sqrt(longer * side) for side in (height, width))
    return Pose(y + down, x + across, slant * down)


def draw(ink: NDArray[np.float32], pose: Pose) -> NDArray[np.float32]:
    """The canvases side by side, as [row, picture, column]: filters then run along one long row."""
    side = pose.ys.shape[1]
    strip = np.zeros((side, len(ink), side), np.float32)
    _sample(ink, pose.ys, pose.xs, pose.shifts, strip)
    return strip


@kernel
def _moments(ink: NDArray[np.float32], moments: NDArray[np.float64]) -> None:
    for i in range(len(ink)):
        for y in range(ink.shape[1]):
            mass = first = second = 0.0
            for x in range(ink.shape[2]):
                value = max(np.float64(ink[i, y, x]), 0.0)
                mass += value
                first += value * x
                second += value * x * x
            moments[i, 0] += mass
            moments[i, 1] += mass * y
            moments[i, 2] += first
            moments[i, 3] += mass * y * y
            moments[i, 4] += first * y
            moments[i, 5] += second


@kernel
def _sample(
    ink: NDArray[np.float32],
    ys: NDArray[np.float64],
    xs: NDArray[np.float64],
    shifts: NDArray[np.float64],
    strip: NDArray[np.float32],
) -> None:
    count, height, width = ink.shape
    line = np.zeros(width + 1, np.float32)
    for i in range(count):
        for row in range(len(strip)):
            y = ys[i, row]
            if not 0 < y < height - 1:
                continue
            top = int(y)
            part = np.float32(y - top)
            for column in range(width):
                line[column] = ink[i, top, column] + part * (ink[i, top + 1, column] - ink[i, top, column])
            for column in range(len(strip)):
                x = min(max(xs[i, column] + shifts[i, row], 0.0), width - 1.0)
                left = np.uint32(x)
                before = line[left]
                strip[row, i, column] = before + np.float32(x - left) * (line[left + np.uint32(1)] - before)
