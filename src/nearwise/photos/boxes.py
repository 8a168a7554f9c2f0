"""Erase the printed boxes of a form, a small table or an envelope's postcode."""

import cv2
import numpy as np

from nearwise.photos.pixels import Pixels, square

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
    if not boxes:
        return dark
    inside = cv2.erode(cv2.fillPoly(np.zeros_like(dark), boxes, 1), square(5))
    if np.count_nonzero(marked * inside) < 0.02 * usual**2:
        return dark
    wall = 2 * round(WALL * usual) + 5
    return np.asarray(dark * (1 - cv2.dilate(inside, square(wall)) + inside))
