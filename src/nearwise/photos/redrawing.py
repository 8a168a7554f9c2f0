"""Redraw ink as the model's pictures: faithfully, or distorted to make more examples of it."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from nearwise.photos.model import SIDE, stacked
from nearwise.photos.pixels import SOLID, Pixels, disc, resized, stroke_width

Labelled = tuple[Pixels, int]
"""Ink of any size, and its class."""

BOX = 20
"""As in MNIST, a digit is fitted to this many pixels, with its centre of mass in the middle."""
PEN = 0.11
"""MNIST's usual stroke width, as a share of the digit's size. Thinner strokes are widened to it."""
CANVAS = 64
"""Distorted pictures are this large, with the character about 40 pixels tall."""

_JITTERS = np.array(
    [[[1, 0.25], [-0.25, 1]], [[1, -0.25], [0.25, 1]], [[0.7, 0], [0, 1]], [[1.4, 0], [0, 1]]]
)
_MOVES = np.dstack([_JITTERS, SIDE / 2 * (1 - _JITTERS.sum(axis=2))])  # about the middle
_PLACES = np.linspace(-0.55, 0.55, CANVAS, dtype=np.float32)
_SPREAD = cv2.resize(np.eye(4, dtype=np.float32), (4, CANVAS), interpolation=cv2.INTER_CUBIC)
"""Interpolates four values smoothly across the canvas."""


def as_digit(ink: Pixels, stroke: float) -> Pixels:
    """Ink that fills its box, redrawn the way MNIST would have it."""
    extra = round(PEN * max(ink.shape) - stroke)
    if extra > 0:
        room = extra // 2 + 1
        padded = cv2.copyMakeBorder(ink, room, room, room, room, cv2.BORDER_CONSTANT)
        ink = cv2.dilate(padded, disc(extra + 1))
    small = resized(ink, (BOX + 1) / max(ink.shape))
    moments = cv2.moments(small)
    x, y = (moments[name] / max(moments["m00"], 1) for name in ("m10", "m01"))
    move = np.array([[1, 0, round(SIDE / 2 - x)], [0, 1, round(SIDE / 2 - y)]], np.float32)
    return cv2.warpAffine(small, move, (SIDE, SIDE), flags=cv2.INTER_NEAREST)


def jittered(digit: Pixels) -> list[Pixels]:
    """One of the model's pictures turned each way, narrower and wider."""
    return [cv2.warpAffine(digit, move, (SIDE, SIDE)) for move in _MOVES]


def as_examples(inks: Iterable[Labelled]) -> tuple[Pixels, NDArray[np.int32]]:
    """The pictures and labels of all that are not blank."""
    pictures, labels = [], []
    for ink, label in inks:
        if (ink := trimmed(ink)).size:
            ink = resized(ink, 2 * BOX / max(ink.shape))
            pictures.append(as_digit(ink, stroke_width(ink)))
            labels.append(label)
    return stacked(pictures), np.array(labels, np.int32)


def trimmed(ink: Pixels) -> Pixels:
    x, y, width, height = cv2.boundingRect((ink > SOLID // 2).view(np.uint8))
    return ink[y : y + height, x : x + width]


def framed(ink: Pixels) -> Pixels:
    """The ink on a square with the room around it that distorting needs."""
    side = round(1.4 * max(ink.shape))
    return np.pad(ink, [((side - length) // 2, (side - length + 1) // 2) for length in ink.shape])


def distort(picture: Pixels, rng: np.random.Generator) -> Pixels:
    """A square picture on the canvas: turned, stretched, bent, and as if the pen had pressed unevenly."""
    turn, stretch, slant, waist = (rng.standard_normal(4) * (0.12, 0.22, 0.1, 0.035)).tolist()
    across, down, pressure = _SPREAD @ rng.standard_normal((3, 4, 4), np.float32) @ _SPREAD.T
    x, y = _PLACES[None], _PLACES[:, None]
    columns = float(np.exp(stretch)) * x + (turn + slant) * y + 0.024 * across
    rows = y + waist * np.cos(4 * y) - turn * x + 0.024 * down
    moved = cv2.remap(picture, (columns + 0.5) * len(picture), (rows + 0.5) * len(picture), cv2.INTER_LINEAR)
    soft = cv2.GaussianBlur(moved, (5, 5), 1)
    return cv2.addWeighted(soft, 1.5, np.minimum(pressure, 0.9), 65, -60, dtype=cv2.CV_8U)
