"""Erase the printed boxes of a form, a small table or an envelope's postcode."""

import cv2
import numpy as np

from nearwise.photos.pixels import Pixels, stroke_width

SMALLEST_BOX = 400
"""In square pixels."""
SQUARE = 0.94
"""A box fills this share of the rectangle around it. A 0 fills about 0.8."""
WALL = 0.12
"""The thickest wall, as a share of the box's shorter side."""


def erase_boxes(dark: Pixels, floor: float) -> Pixels:
    """`dark` without the walls of its rectangular holes, if they are of a like height and hold writing."""
    marked = (dark > floor).view(np.uint8)
    outlines, tree = cv2.findContours(marked, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    boxes, heights = [], []
    for place in np.flatnonzero(tree[0, :, 3] >= 0).tolist() if outlines else ():
        hull = cv2.convexHull(outlines[place])  # a digit may touch the wall
        if (area := cv2.contourArea(hull)) > SMALLEST_BOX:
            sides = cv2.minAreaRect(hull)[1]
            if area > SQUARE * sides[0] * sides[1]:
                boxes.append(hull)
                heights.append(min(sides))
    usual = float(np.median(heights or 1))
    boxes = [box for box, height in zip(boxes, heights, strict=True) if 0.8 < height / usual < 1.25]
    boxes.sort(key=cv2.contourArea, reverse=True)
    if not boxes:
        return dark
    if np.count_nonzero(marked * _inside(dark, boxes)) < 0.02 * usual**2:
        return dark
    widest = round(WALL * usual)
    wall = min(round(stroke_width(255 * marked * _walls(dark, boxes, widest))), widest)
    return np.asarray(dark * (1 - _walls(dark, boxes, wall)))


def _inside(like: Pixels, boxes: list[Pixels]) -> Pixels:
    inside = np.zeros_like(like)
    for box in boxes:
        cv2.polylines(cv2.fillConvexPoly(inside, box, 1), [box], isClosed=True, color=0, thickness=5)
    return inside


def _walls(like: Pixels, boxes: list[Pixels], wall: int) -> Pixels:
    """The pixels from just inside each box to `wall` outside it. A double box has two such walls."""
    walls = np.zeros_like(like)
    for box in boxes:
        cv2.polylines(walls, [box], isClosed=True, color=1, thickness=2 * wall + 3)
        cv2.polylines(cv2.fillConvexPoly(walls, box, 0), [box], isClosed=True, color=1, thickness=3)
    return walls
