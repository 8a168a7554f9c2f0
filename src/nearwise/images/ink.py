"""Tell ink from background, whatever the range and polarity of a picture's values."""

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.compiler import kernel

MARGIN = 1
"""Rows and columns of background round each picture, which let sampling run past its edge."""


def ink_of(pictures: NDArray[np.float64]) -> NDArray[np.float32]:
    """Pictures with background 0 and the strongest ink 1, inside a margin. A picture and its negative agree."""
    count, height, width = pictures.shape
    low, high = pictures.min(axis=(1, 2)), pictures.max(axis=(1, 2))
    rim = np.concatenate([pictures[:, 0], pictures[:, -1], pictures[:, :, 0], pictures[:, :, -1]], axis=1)
    middle = low / 2 + high / 2
    negative = rim.mean(axis=1) + pictures.mean(axis=(1, 2)) > 2 * middle
    sign = np.where(negative, -1.0, 1.0)
    rim = np.sort(rim * sign[:, None], axis=1)
    background = sign * rim[np.arange(count), (rim < (sign * middle)[:, None]).sum(axis=1) // 2]
    ink = np.zeros((count, height + 2 * MARGIN, width + 2 * MARGIN), np.float32)
    _stretch(pictures, background, np.where(negative, low, high) - background, ink)
    return ink


@kernel
def _stretch(
    pictures: NDArray[np.float64],
    background: NDArray[np.float64],
    contrast: NDArray[np.float64],
    ink: NDArray[np.float32],
) -> None:
    count, height, width = pictures.shape
    for i in range(count):
        gain = 1 / contrast[i] if contrast[i] else 0.0
        for y in range(height):
            for x in range(width):
                ink[i, y + MARGIN, x + MARGIN] = (pictures[i, y, x] - background[i]) * gain
