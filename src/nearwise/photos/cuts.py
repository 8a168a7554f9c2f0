"""Where to cut a mark that may be several digits touching."""

import cv2
import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.compiler import kernel
from nearwise.photos.lines import HEIGHT
from nearwise.photos.pixels import SOLID, Pixels

# A cut pays 1 for each pixel of ink that it crosses.
SWERVE = 0.3
"""What it pays to move one pixel sideways."""
NOTCH = 2.0
"""What it gains for each pixel of the sharp notches that lie above and below a point of contact."""
DOUBLED = 0.9
"""What it is let off in ink thicker than one stroke, where two strokes run together."""

SPACING = 0.1
"""Between two cuts, in heights of the writing."""
LEAST_BETWEEN, LEAST_OUTSIDE = 0.2, 0.35
"""The stroke that must lie between two cuts, and beyond the outermost, in heights of the writing."""


def find_cuts(ink: Pixels, stroke: float) -> NDArray[np.intp]:
    """For each pixel of a mark, how many of the cheapest top-to-bottom cuts pass to its left."""
    height, width = ink.shape
    paths, costs = _cheapest_paths(_costs(ink, stroke), SWERVE)
    before = np.cumsum(ink > SOLID, axis=1) / (stroke * HEIGHT)
    lefts, total = before[np.arange(height), paths].sum(axis=1).tolist(), before[:, -1].sum()
    chosen: list[int] = []
    for column in np.argsort(costs, kind="stable").tolist():
        if LEAST_OUTSIDE < lefts[column] < total - LEAST_OUTSIDE and all(
            abs(column - other) >= SPACING * HEIGHT and abs(lefts[column] - lefts[other]) > LEAST_BETWEEN
            for other in chosen
        ):
            chosen.append(column)
    return np.asarray((paths[chosen][:, :, None] < np.arange(width)).sum(axis=0))


def _costs(ink: Pixels, stroke: float) -> NDArray[np.float32]:
    share = ink.astype(np.float32) / 255
    depth = cv2.distanceTransform(np.pad(ink > SOLID, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    around = cv2.GaussianBlur(share, (0, 0), 0.45 * stroke, borderType=cv2.BORDER_CONSTANT)
    notches = np.clip((around - 0.48) / 0.15, 0, 1) * (1 - share)  # paper with more ink than paper around it
    return np.asarray(share * (1 - DOUBLED * np.clip(depth - stroke / 2, 0, 1)) - NOTCH * notches, np.float32)


@kernel
def _cheapest_paths(
    pixel_costs: NDArray[np.float32], swerve: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For each column, the cheapest downward path through its middle: a column for each row, and a cost."""
    height, width = pixel_costs.shape
    totals = np.zeros((height + 1, width))  # by depth from the top or the bottom; depth 0 lies outside
    moves = np.zeros((height + 1, width), np.int64)
    paths = np.zeros((width, height), np.int64)
    costs = np.zeros(width)
    for half in range(2):
        rows = height // 2 + 1 if half == 0 else height - height // 2
        for depth in range(1, rows + 1):
            y = depth - 1 if half == 0 else height - depth
            for x in range(width):
                best, origin = totals[depth - 1, x], x
                for other in range(max(x - 1, 0), min(x + 2, width)):
                    if totals[depth - 1, other] + swerve < best:
                        best, origin = totals[depth - 1, other] + swerve, other
                totals[depth, x], moves[depth, x] = best + pixel_costs[y, x], origin
        for column in range(width):
            costs[column] += totals[rows, column]
            x = column
            for depth in range(rows, 0, -1):
                paths[column, depth - 1 if half == 0 else height - depth] = x
                x = moves[depth, x]
    return paths, costs
