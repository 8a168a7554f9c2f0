"""Small operations on grey pictures that several stages share."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""Rows by columns of bytes. OpenCV's annotations do not keep the element type."""
Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
Matrix = NDArray[np.floating[Any]]
"""A 3 x 3 affine map of (x, y, 1), in which whole numbers are the centres of pixels."""

Box = tuple[int, int, int, int]
"""Left, top, width and height."""

SOLID = 115
"""Ink above this, of 255, is the stroke itself, and the rest its soft edge."""
FILLS = 0.7
"""A picture whose writing has this share of its height was cropped close, so strokes lie along its frame."""


def square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)


@cache
def disc(diameter: int) -> Pixels:
    y, x = np.indices((diameter, diameter)) - (diameter - 1) / 2
    return np.asarray(np.hypot(x, y) <= diameter / 2, np.uint8)


def resized(picture: Pixels, scale: float) -> Pixels:
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    while picture.size > 100_000 and min(picture.shape[1] / size[0], len(picture) / size[1]) >= 2:
        even = picture[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2]
        picture = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # the fast case
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def shrunk(picture: Pixels, longest: int) -> Pixels:
    return picture if max(picture.shape) <= longest else resized(picture, longest / max(picture.shape))


def shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def scaling(before: tuple[int, ...], after: tuple[int, ...]) -> Matrix:
    """The map from a picture of one height and width to the same picture resized."""
    return shift(-0.5, -0.5) @ np.diag([after[1] / before[1], after[0] / before[0], 1]) @ shift(0.5, 0.5)


def turning(degrees: float) -> Matrix:
    """The map that turns a picture clockwise, as it is seen."""
    return np.vstack([cv2.getRotationMatrix2D((0, 0), -degrees, 1), (0, 0, 1)])


def warped(picture: Pixels, matrix: Matrix, border: int = cv2.BORDER_CONSTANT) -> tuple[Pixels, Matrix]:
    """The whole picture under a map, and that map moved so that nothing falls outside."""
    right, bottom = picture.shape[1] - 1, picture.shape[0] - 1
    corners = (matrix @ [[0, right, 0, right], [0, 0, bottom, bottom], [1, 1, 1, 1]])[:2]
    matrix = shift(*-corners.min(axis=1)) @ matrix
    size = np.ptp(corners, axis=1).round().astype(int) + 1
    return cv2.warpAffine(picture, matrix[:2], size.tolist(), borderMode=border), matrix


def marks_of(ink: Pixels) -> tuple[Pixels, Pixels, Floats]:
    """Each pixel's connected mark; each mark's left, top, width, height and area; and its centre.

    Mark 0 is the paper.
    """
    _, owners, stats, centres = cv2.connectedComponentsWithStats((ink > SOLID).view(np.uint8))
    return np.asarray(owners), np.asarray(stats), np.asarray(centres)


def at_frame(stats: Pixels, shape: tuple[int, ...]) -> Flags:
    """For each mark, whether it touches a side of the picture, and whether its top or bottom."""
    return np.asarray((stats[:, :2] == 0) | (stats[:, :2] + stats[:, 2:4] == shape[::-1]))


def nearest(points: Floats, others: Floats, count: int) -> Integers:
    """For each point, the rows of the nearest few others, the nearest first."""
    one, two = (np.ascontiguousarray(each, np.float32) for each in (points, others))
    return np.asarray(cv2.batchDistance(one, two, cv2.CV_32F, normType=cv2.NORM_L2SQR, K=count)[1])


def typical(values: Pixels, weights: Pixels, share: float) -> float:
    """The value below which this share of the weight lies."""
    order = np.argsort(values, kind="stable")
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, share * totals[-1])]])


def stroke_width(ink: Pixels) -> float:
    """The mean width of the strokes: twice their area over the length of their outline."""
    padded = cv2.copyMakeBorder(ink, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    bands = (padded[top : top + 65].astype(np.float32) for top in range(0, len(ink) + 1, 64))  # fit the cache
    edges = (cv2.magnitude(each[1:, 1:] - each[:-1, :-1], each[1:, :-1] - each[:-1, 1:]) for each in bands)
    return float(2 * 2**0.5 * cv2.sumElems(ink)[0] / max(sum(cv2.sumElems(each)[0] for each in edges), 1))
