"""From pictures to shape features: bytes that lie close together where the pictures look alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.images import poses
from nearwise.images.directions import gradient, pool
from nearwise.images.ink import ink_of
from nearwise.kernels.pool import run, spans

Shapes = NDArray[np.uint8]

WIDTH = 12 * 7 * 7 + 8 * 6 * 6
LENGTH = 1024
"""The Euclidean length of a row of features, up to rounding. A blank picture's is 0."""


def shapes_of(pictures: NDArray[Any]) -> Shapes:
    """The features of [picture, row, column] values. Each picture's depend on that picture alone."""
    count, height, width = pictures.shape
    shapes = np.empty((count, WIDTH), np.uint8)

    def extract(block: slice) -> None:
        values = np.array(pictures[block], np.float64, order="C")
        if not np.isfinite(values).all():
            picture, row, column = np.argwhere(~np.isfinite(values))[0] + (block.start + 1, 1, 1)
            raise InputError(
                f"Picture {picture} has a gap or an infinite value at row {row}, column {column}. "
                "The shape model needs a number for every pixel."
            )
        shapes[block] = _extract(ink_of(values))
        advance(len(values))

    with progress.task("Measuring shapes", count) as advance:
        run(extract, spans(count, min(64, 1 + 2**20 // (height * width))))
    return shapes


def _extract(ink: NDArray[np.float32]) -> NDArray[np.float32]:
    points = np.arange(34) - 16.5
    views = [
        (pool(*gradient(poses.draw(ink, poses.upright(ink, points / 26))), 12, 7), 0.7),
        (pool(*gradient(poses.draw(ink, poses.framed(ink, points / 30))), 8, 6), 0.3),
    ]
    parts = [np.sqrt(view * (share / (view.sum(axis=1, keepdims=True) + 1e-9))) for view, share in views]
    return np.minimum(np.rint(np.concatenate(parts, axis=1) * LENGTH), 255)
