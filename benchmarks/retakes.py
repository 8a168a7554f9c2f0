"""The same picture as it might have been taken otherwise. None of these should change a reading.

Each takes RGB bytes, the box of the writing in them, and a random generator.
"""

import cv2
import numpy as np


def _scaled(picture, factor):
    return cv2.resize(
        picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    )


def shrink(picture, box, rng):
    """To between a third and two thirds, but leaving the writing 20 pixels tall."""
    return _scaled(picture, min(max(rng.uniform(1 / 3, 2 / 3), 20 / box[3]), 1))


def enlarge(picture, _box, rng):
    return _scaled(picture, rng.uniform(1.5, 3))


def pad(picture, _box, rng):
    """With up to its own size on each side, in the paper's colour."""
    paper = np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), axis=0)
    sides = rng.integers(min(picture.shape[:2]) // 5, min(picture.shape[:2]), 4).tolist()
    return cv2.copyMakeBorder(picture, *sides, cv2.BORDER_CONSTANT, value=paper.tolist())


def crop_tight(picture, box, _rng):
    left, top, width, height = box
    return picture[top : top + height, left : left + width]


def turn(picture, _box, rng):
    return np.rot90(picture, rng.integers(1, 4))


def tint(picture, _box, rng):
    return (picture * rng.permutation([1, rng.uniform(0.75, 1), rng.uniform(0.55, 0.8)])).astype(np.uint8)


def shadow(picture, _box, rng):
    """One that takes up to 55% of the light, with its edge near the middle."""
    height, width = picture.shape[:2]
    y, x = np.ogrid[:height, :width]
    angle, size = rng.uniform(0, 2 * np.pi), min(height, width)
    along = ((x - width / 2) * np.cos(angle) + (y - height / 2) * np.sin(angle)) / size + rng.uniform(
        -0.2, 0.2
    )
    light = 1 - rng.uniform(0.3, 0.55) * (1 + np.tanh(along / rng.uniform(0.02, 0.15))) / 2
    return (picture * light[..., None]).astype(np.uint8)


def black_margin(picture, _box, rng):
    """On one to four sides."""
    sides = rng.uniform(0.03, 0.15, 4) * min(picture.shape[:2]) * (rng.permutation(4) <= rng.integers(4))
    return cv2.copyMakeBorder(
        picture, *np.ceil(sides).astype(int).tolist(), cv2.BORDER_CONSTANT, value=(12, 12, 12)
    )


RETAKES = (shrink, enlarge, pad, crop_tight, turn, tint, shadow, black_margin)
