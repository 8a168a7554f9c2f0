"""A picture in any form, decoded in colour and only as finely as it is looked at."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from nearwise.errors import InputError
from nearwise.formats.pictures import Page, open_page, page_of
from nearwise.photos.paper import page_within
from nearwise.photos.pixels import Box, Matrix, Pixels, resized, scaling, shift, turning, warped

ImageSource = str | PathLike[str] | bytes | Image.Image | ArrayLike

FIRST_DECODED = 700
"""A JPEG is first decoded with sides at least this long, which serves all but small writing."""


@dataclass(eq=False)
class Photo:
    """One page of a picture, and the part and turn of it that are to be read."""

    page: Page
    decode: Callable[[int], Page]
    """Gives the page again, with each side at least this long where it has that many pixels."""
    crop: Box | None = None
    rotate: float = 0
    _last: tuple[object, Pixels] | None = None
    """The latest resizing and what it was of, since several stages ask for the same view."""

    @classmethod
    def open(cls, image: ImageSource, name: str, page: int = 0) -> Self:
        """`image` is a path, a file's bytes, a Pillow image, or rows of grey, RGB or RGBA values."""

        def decode(enough: int) -> Page:
            if isinstance(image, str | PathLike):
                return open_page(Path(image).expanduser(), name, page, enough)
            if isinstance(image, bytes):
                return open_page(io.BytesIO(image), name, page, enough)
            return page_of(image if isinstance(image, Image.Image) else _from_array(np.asarray(image), name))

        return cls(decode(FIRST_DECODED), decode)

    @property
    def part(self) -> Box:
        left, top, width, height = self.crop or (0, 0, *self.page.size)
        return left, top, min(width, self.page.size[0] - left), min(height, self.page.size[1] - top)

    def trim(self, scale: float) -> None:
        """Leave out the part's black margins, as they show at a scale."""
        view, matrix = self.view(scale, turned=False)
        left, top, width, height = page_within(view)
        if (height, width) != view.shape[:2]:
            corners = np.linalg.inv(matrix) @ shift(left - 0.5, top - 0.5) @ [[0, width], [0, height], [1, 1]]
            (left, right), (top, bottom) = np.rint(corners[:2] + 0.5).astype(int).tolist()
            self.crop = left, top, max(right - left, 1), max(bottom - top, 1)

    def view(self, scale: float, *, turned: bool = True) -> tuple[Pixels, Matrix]:
        """The part at a scale, and the map to it from the whole picture."""
        size = self.page.size
        if self.page.colours.shape[1] < min(0.9 * scale, 1) * size[0]:
            self.page = self.decode(round(0.9 * scale * min(size)))
        colours = self.page.colours
        decoded = colours.shape[1] / size[0]
        left, top, width, height = (int(np.ceil(length * decoded)) for length in self.part)
        left, top = min(left, colours.shape[1] - 1), min(top, len(colours) - 1)
        part = colours[top : top + height, left : left + width]
        if not self._last or self._last[0] != (scale, self.crop, decoded):
            self._last = (scale, self.crop, decoded), resized(part, scale / decoded)
        view = self._last[1]
        matrix = scaling(part.shape, view.shape) @ shift(-left, -top) @ scaling(size[::-1], colours.shape)
        if not (turned and self.rotate):
            return view, matrix
        view, turn = warped(view, turning(self.rotate), cv2.BORDER_REPLICATE)
        return view, turn @ matrix


def _from_array(values: Pixels, name: str) -> Image.Image:
    values = values[..., 0] if values.shape[2:] == (1,) else values
    shaped = values.ndim >= 2 and values.shape[2:] in ((), (3,), (4,)) and values.size
    if not shaped or values.dtype.kind not in "buif":
        raise InputError(
            f"{name} is not a picture. Give a path, a file's bytes, or a height x width (x 3 or 4) array."
        )
    if values.dtype != np.uint8:
        if not np.isfinite(values).all():
            raise InputError(f"{name} has a gap or an infinite value. Each pixel needs a number.")
        values = values.astype(np.float32) - min(values.min(), 0)
        values = np.rint(values * (255 / (values.max() or 1))).astype(np.uint8)
    return Image.fromarray(values)
