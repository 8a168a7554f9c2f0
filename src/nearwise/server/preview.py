"""A picture as the reader saw it. A browser cannot show some formats, and turns others its own way."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from nearwise.formats.pictures import Page, open_page
from nearwise.server.schemas import Box

# The first fills half of a wide page on a dense screen. The second keeps a full sheet's digits legible.
_SIDE, _LONGEST_SIDE = 1000, 4000
_LEGIBLE = 32  # pixels of a digit's height


def preview(content: bytes, name: str, boxes: Sequence[Box]) -> list[dict[str, object]]:
    """The whole picture and, unless the writing in `boxes` nearly fills it, that part in more detail."""
    page = open_page(io.BytesIO(content), name, 0, _SIDE // 2)
    width, height = page.size
    whole = (0, 0, width, height)
    if not boxes:
        return [_part(page, whole, _SIDE)]
    writing, parts = _around(boxes, page.size), []
    if writing[2] * writing[3] < 0.8 * width * height:
        parts.append(_part(page, whole, _SIDE))
    else:
        writing = whole
    longest, digit = max(writing[2:]), np.median([max(box[2:]) for box in boxes])
    side = int(np.clip(_LEGIBLE * longest / digit, _SIDE, _LONGEST_SIDE))
    if page.colours.shape[1] < width * min(side / longest, 1):  # a JPEG, decoded too coarsely for this
        page = open_page(io.BytesIO(content), name, 0, min(width, height) * side // longest)
    return [*parts, _part(page, writing, side)]


def _around(boxes: Sequence[Box], size: tuple[int, int]) -> Box:
    """The box that holds all of these, with a margin of a digit's size for the labels."""
    starts, sides = np.hsplit(np.array(boxes), 2)
    margin = int(np.median(sides.min(axis=1)))
    left, top = np.maximum(starts.min(axis=0) - margin, 0).tolist()
    right, bottom = np.minimum((starts + sides).max(axis=0) + margin, size).tolist()
    return left, top, right - left, bottom - top


def _part(page: Page, box: Box, side: int) -> dict[str, object]:
    """Cut out `box`, which is in pixels of the full size. The page may have been decoded smaller."""
    left, top, width, height = (length * page.colours.shape[1] // page.size[0] for length in box)
    part = Image.fromarray(page.colours[top : top + max(height, 1), left : left + max(width, 1)])
    part.thumbnail((side, side))
    return {"box": box, "picture": data_url(part, "jpeg")}


def data_url(picture: Image.Image, kind: str) -> str:
    picture.save(file := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
