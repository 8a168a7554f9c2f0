"""A picture as the reader saw it. A browser cannot show some formats, and turns others its own way."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from nearwise.formats.pictures import open_picture

Box = tuple[int, int, int, int]

_LONGEST_SIDE = 1000


def preview(content: bytes, name: str, boxes: Sequence[Box]) -> dict[str, Any]:
    """The whole picture and, where the writing in `boxes` is a small part of it, that part in more detail."""
    picture = Image.fromarray(open_picture(io.BytesIO(content), name))
    size = picture.size
    whole = (0, 0, *size)
    writing = _around(boxes, size) if boxes else whole
    parts = [whole] if 2 * writing[2] * writing[3] > size[0] * size[1] else [whole, writing]
    return {"parts": [{"box": box, "picture": _cut(picture, box, picture.width / size[0])} for box in parts]}


def _around(boxes: Sequence[Box], size: tuple[int, int]) -> Box:
    """The box that holds all of these, with a margin of a digit's size for the labels."""
    starts, sides = np.hsplit(np.array(boxes), 2)
    margin = int(np.median(sides.min(axis=1)))
    left, top = np.maximum(starts.min(axis=0) - margin, 0).tolist()
    right, bottom = np.minimum((starts + sides).max(axis=0) + margin, size).tolist()
    return left, top, right - left, bottom - top


def _cut(picture: Image.Image, box: Box, scale: float) -> str:
    """`box` is in pixels of the full size, of which `picture` is `scale` times."""
    left, top, width, height = (round(scale * length) for length in box)
    part = picture.crop((left, top, left + max(width, 1), top + max(height, 1)))
    part.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return data_url(part, "jpeg")


def data_url(picture: Image.Image, kind: str) -> str:
    picture.save(file := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
