"""Tell ink from background, whatever the range and polarity of a picture's values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MARGIN = 1
"""Rows and columns of background round each picture, which let sampling run past its edge."""

Ink = NDArray[np.float32]


def ink_of(pictures: NDArray[Any]) -> Ink:
    """Pictures with background 0 and the strongest ink 1, inside a margin, whichever of them is darker."""
    count, height, width = pictures.shape
    levels = _centred(pictures)
    rim = _rim(levels)
    # Either mean alone misleads: thick ink may fill most of a picture, and cropped ink most of its rim.
    lightness = rim.mean(axis=1) + levels.reshape(count, -1).mean(axis=1)
    sign = np.where(np.where(lightness, lightness, rim[:, 0]) > 0, np.float32(-1), np.float32(1))
    rim = np.sort(rim * sign[:, None], axis=1)
    background = rim[np.arange(count), (rim < 0).sum(axis=1) // 2].clip(max=0)
    levels -= (sign * background)[:, None, None]
    levels *= (sign / (1 - background))[:, None, None]
    ink = np.zeros((count, height + 2 * MARGIN, width + 2 * MARGIN), np.float32)
    ink[:, MARGIN:-MARGIN, MARGIN:-MARGIN] = levels
    return ink


def clutter_of(ink: Ink) -> NDArray[np.float64]:
    """How far each picture's rim typically is from the background: 0 on clean paper, about 0.2 in a scene."""
    rim = np.sort(np.abs(_rim(ink[:, MARGIN:-MARGIN, MARGIN:-MARGIN])), axis=1)
    return rim[:, rim.shape[1] // 2].astype(np.float64)


def _rim(pictures: Ink) -> Ink:
    return np.concatenate([pictures[:, 0], pictures[:, -1], pictures[:, :, 0], pictures[:, :, -1]], axis=1)


def _centred(pictures: NDArray[Any]) -> Ink:
    """Each picture stretched from -1 to 1; a blank one is all 0."""
    exact = np.float32 if pictures.itemsize <= 2 else np.float64
    low, high = (end(pictures, axis=(1, 2), keepdims=True).astype(exact) / 2 for end in (np.min, np.max))
    levels: NDArray[Any] = pictures.astype(exact, order="C")
    levels -= low + high
    levels /= np.where(high > low, high - low, np.inf)
    return levels.astype(np.float32, copy=False)
