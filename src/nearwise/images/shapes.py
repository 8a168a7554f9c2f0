"""From pictures to shape features: bytes that lie close together where the pictures look alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import RowError
from nearwise.formats.matrices import allocate
from nearwise.images import poses
from nearwise.images.directions import edge_sums
from nearwise.images.ink import Ink, ink_of
from nearwise.runtime.pool import run, spans

Shapes = NDArray[np.uint8]

LENGTH = 1024
"""The Euclidean length of a row of features, up to rounding. A blank picture's is 0."""


class View(NamedTuple):
    """One way of looking at a picture. A model file holds these numbers."""

    upright: int
    """1 to normalise the ink's place, size and slant; 0 to keep them, since they may be what matters."""
    side: int
    span: int
    """How many of the canvas's `side` pixels the ink or the frame takes."""
    directions: int
    lattice: int
    percent: int
    """This view's share of the squared length."""


VIEWS = (View(1, 36, 32, 12, 7, 85), View(0, 28, 27, 12, 4, 15))


def width_of(views: Sequence[View]) -> int:
    return sum(view.directions * view.lattice**2 for view in views)


def shapes_of(pictures: NDArray[Any], views: Sequence[View] = VIEWS) -> Shapes:
    """The features of [picture, row, column] values. Each picture's depend on that picture alone."""
    count, height, width = pictures.shape
    shapes = allocate((count, width_of(views)), np.uint8)

    def extract(block: slice) -> None:
        values = pictures[block]
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            picture, row, column = np.argwhere(~np.isfinite(values))[0].tolist()
            raise RowError(
                block.start + picture,
                f"pixel {row + 1} down and {column + 1} across: a gap or an infinite value. "
                "The shape model needs a number for every pixel.",
            )
        ink = ink_of(values)
        shapes[block] = np.concatenate([_seen(ink, view) for view in views], axis=1)
        advance(len(values))

    with progress.task("Measuring shapes", count) as advance:
        run(extract, spans(count, min(64, 1 + 2**20 // (height * width))))
    return shapes


def _seen(ink: Ink, view: View) -> NDArray[np.float32]:
    """Square roots of the shares of edge, so that Euclidean distance is Hellinger's."""
    points = (np.arange(view.side + 2) - (view.side + 1) / 2) / view.span
    pose = poses.upright(ink, points) if view.upright else poses.framed(ink, points)
    sums = edge_sums(poses.draw(ink, pose), view.directions, view.lattice)
    sums *= LENGTH**2 * view.percent / 100 / (sums.sum(axis=1, keepdims=True) + 1e-9)
    return np.asarray(np.minimum(np.rint(np.sqrt(sums)), 255))
