"""From a picture in any form to its `Reading`."""

import io
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.pictures import open_picture
from nearwise.models.shape.model import ShapeModel
from nearwise.photos.hypotheses import best_hypothesis
from nearwise.photos.lattice import DIGITS
from nearwise.photos.numbers import Number, fit_pattern
from nearwise.photos.pixels import SOLID, Floats, Matrix, Pixels, scaling, shift, shrunk
from nearwise.photos.reading import Box, Digit, Reading, ReadingOptions
from nearwise.photos.segments import SIDE
from nearwise.photos.standard import standard_model
from nearwise.photos.training_set import CLASSES, as_features

ImageSource = str | PathLike[str] | bytes | Image.Image | ArrayLike

MOST_PIXELS, LONGEST_SIDE = 2016 * 1512, 8000
"""Larger pictures are scaled down after cropping. One of 12 megapixels is just halved."""
_DEFAULTS = ReadingOptions()


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads pictures with one digit model. Threads may share a reader."""

    model: ShapeModel

    @classmethod
    def standard(cls) -> Self:
        return cls(standard_model())

    def read(self, image: ImageSource, options: ReadingOptions = _DEFAULTS, name: str = "image") -> Reading:
        """Read the numbers in a picture. Raises `InputError` if `image` is no picture."""
        grey = grey_of(image, name)
        left, top, width, height = options.crop or (0, 0, *grey.shape[::-1])
        part = grey[top : top + height, left : left + width]
        if not part.size:
            size = f"{grey.shape[1]} wide and {len(grey)} high"
            raise InputError(f"{progress.option('crop')} starts outside {name}, which is {size}.")
        page = shrunk(part, min(round(max(part.shape) * (MOST_PIXELS / part.size) ** 0.5), LONGEST_SIDE))
        best = best_hypothesis(page, self.model, options.rotate)
        numbers = fit_pattern(best.numbers, options.pattern) if options.pattern else best.numbers
        if not numbers:
            seen = ", ".join(number.paths[0].text for number in best.numbers)
            return Reading(name, remark=f"no digits that fit (saw {seen})" if seen else "no digits")

        to_picture = np.linalg.inv(best.to_turned @ scaling(part.shape, page.shape) @ shift(-left, -top))
        lines = [self._digits(number, line, to_picture, grey.shape) for line, number in enumerate(numbers, 1)]
        lines = [[_withheld(digit, options.min_confidence) for digit in line] for line in lines]
        return Reading(
            name,
            "\n".join("".join(digit.label for digit in line) for line in lines),
            round(float(np.prod([number.confidence for number in numbers])), 4),
            tuple(digit for line in lines for digit in line),
            best.turn,
        )

    def neighbours(self, digit: Digit, count: int) -> list[tuple[str, Pixels]]:
        """The training digits nearest to one that was read: each one's label and 28 x 28 picture."""
        rows = self.model.nearest(as_features([digit.picture]), count + self.model.k)[0][0]
        rows = rows[self.model.labels[rows] < DIGITS][:count]
        return [(CLASSES[self.model.labels[row]], self.model.pixels[row].reshape(SIDE, SIDE)) for row in rows]

    @cached_property
    def _prototypes(self) -> Floats:
        """The mean shape of each digit."""
        shapes, labels = self.model.shapes[::7], self.model.labels[::7]
        return np.array(
            [shapes[labels == digit].sum(axis=0) / max((labels == digit).sum(), 1) for digit in range(DIGITS)]
        )

    def _digits(self, number: Number, line: int, to_picture: Matrix, shape: tuple[int, ...]) -> list[Digit]:
        lattice, segments = number.lattice, number.lattice.segments
        matrix = to_picture @ segments.line.to_page
        shapes = self.model.queries(as_features(lattice.pictures[step.run] for step in number.digits))
        digits = []
        for (run, symbol), confidence, own in zip(number.digits, number.confidences, shapes, strict=True):
            y, x = np.nonzero(segments.ink(*lattice.runs[run]) > SOLID)
            left, top, _, _ = segments.box(*lattice.runs[run])
            points = (matrix @ [x + left, y + top, np.ones_like(x)])[:2]
            box = _bounds(points, np.hypot(*matrix[:2, 0]), shape)
            # Digits that no neighbour speaks for are equally likely, so their mean shapes break the tie.
            picture = lattice.pictures[run].reshape(SIDE, SIDE).copy()
            distances = np.square(self._prototypes - own).sum(axis=1)
            ranked = np.lexsort([distances, -lattice.probabilities[run, :DIGITS]])
            runner_up = str(ranked[ranked != symbol][0])
            digits.append(Digit(str(symbol), box, round(float(confidence), 4), runner_up, line, picture))
        return digits


def grey_of(image: ImageSource, name: str) -> Pixels:
    """A path, a file's bytes, or rows of grey, RGB or RGBA values, as grey bytes."""
    if isinstance(image, str | PathLike):
        return open_picture(Path(image).expanduser(), name)
    if isinstance(image, bytes):
        return open_picture(io.BytesIO(image), name)
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim == 2 and image.size:
        return image
    picture = image if isinstance(image, Image.Image) else _from_array(np.asarray(image), name)
    file = io.BytesIO()  # so that it is flattened exactly as a file is
    ImageOps.exif_transpose(picture).save(file, "TIFF", compression="raw")
    return open_picture(file, name)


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


def _withheld(digit: Digit, least: float) -> Digit:
    """A doubtful digit becomes "?", and the best guess its runner-up."""
    return digit if digit.confidence >= least else replace(digit, label="?", runner_up=digit.label)


def _bounds(points: Matrix, pixel: float, shape: tuple[int, ...]) -> Box:
    """The box around points that each stand for a square of side `pixel`."""
    left, top = np.clip(np.floor(points.min(axis=1) + 0.5 - pixel / 2), 0, np.subtract(shape[::-1], 1))
    right, bottom = np.minimum(np.ceil(points.max(axis=1) + 0.5 + pixel / 2), shape[::-1])
    return int(left), int(top), max(int(right - left), 1), max(int(bottom - top), 1)
