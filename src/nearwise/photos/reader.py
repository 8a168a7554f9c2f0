"""Run the stages on a picture, trying other clean-ups and turns until a reading is sure."""

import io
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image, ImageOps

from nearwise.errors import InputError
from nearwise.formats.pictures import open_picture
from nearwise.kernels.pool import checkpoint
from nearwise.models.shape import ShapeModel
from nearwise.photos.ink import Cleaning, find_ink
from nearwise.photos.lattice import DIGITS, Lattice, build_lattices
from nearwise.photos.lessons import CLASSES, as_features
from nearwise.photos.lines import find_lines
from nearwise.photos.numbers import Number, find_numbers, fit_pattern
from nearwise.photos.pieces import SIDE
from nearwise.photos.pixels import SOLID, Matrix, Pixels, scaling, shift, shrunk, turning, warped
from nearwise.photos.reading import Box, Digit, Reading, ReadingOptions
from nearwise.photos.training import standard_model
from nearwise.photos.words import legibility

LONGEST_SIDE = 2016
"""Larger pictures are scaled down to this after cropping. It is half of what a 12-megapixel camera gives."""
CLEANINGS = (
    Cleaning(),
    Cleaning(bold_rules=True),
    Cleaning(reach=1 / 16, strength=0.25),
    Cleaning(other_polarity=True),
)
SURE = 0.8
"""With every digit this confident, nothing else is tried."""
BETTER = 1.2
"""The factor by which a later clean-up must raise the merit."""
CLEARLY_BETTER = 6.0
"""The score that a turn must add to the legibility."""


@dataclass(frozen=True, eq=False)
class _Attempt:
    numbers: list[Number]
    merit: float
    """The length of pen stroke that was read well, as digits or letters, less some of what was read badly."""
    share: float
    """The share of all the strokes that is in `numbers`."""
    legibility: float
    turn: float
    to_turned: Matrix

    @property
    def confidences(self) -> list[float]:
        return [value for number in self.numbers for value in number.confidences]

    @property
    def sure(self) -> bool:
        return min(self.confidences, default=0) > SURE and not any(number.blots for number in self.numbers)


@dataclass(frozen=True, eq=False)
class Reader:
    """Holds no state but its model, so threads may share one."""

    model: ShapeModel

    @classmethod
    def standard(cls) -> Self:
        return cls(standard_model())

    def read(self, image: Any, options: ReadingOptions = ReadingOptions(), name: str = "image") -> Reading:  # noqa: B008
        """`image` is anything that `grey_of` takes. Raises `InputError` where it is no picture."""
        grey = grey_of(image, name)
        left, top, width, height = options.crop or (0, 0, *grey.shape[::-1])
        part = grey[top : top + height, left : left + width]
        if not part.size:
            raise InputError(
                f"--crop starts outside {name}, which is {grey.shape[1]} wide and {len(grey)} high."
            )
        page = shrunk(part, LONGEST_SIDE)
        best = self._best_cleaning(page, options.rotate or 0)
        if options.rotate is None:
            best = self._best_turn(page, best)
        numbers = fit_pattern(best.numbers, options.pattern) if options.pattern else best.numbers
        if not numbers:
            seen = ", ".join(number.paths[0].text for number in best.numbers)
            return Reading(name, remark=f"no digits that fit (saw {seen})" if seen else "no digits")

        to_picture = np.linalg.inv(best.to_turned @ scaling(part.shape, page.shape) @ shift(-left, -top))
        lines = [_digits(number, line, to_picture, grey.shape) for line, number in enumerate(numbers, 1)]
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

    def _best_cleaning(
        self, page: Pixels, turn: float, cleanings: tuple[Cleaning, ...] = CLEANINGS
    ) -> _Attempt:
        turned, to_turned = warped(page, turning(turn), cv2.BORDER_REPLICATE) if turn else (page, np.eye(3))
        attempts: list[_Attempt] = []
        tried: list[Pixels] = []
        for cleaning in cleanings:
            checkpoint()
            ink = find_ink(turned, cleaning)
            solid = ink > SOLID
            if any(np.count_nonzero(solid != other) <= 0.03 * np.count_nonzero(other) for other in tried):
                continue
            tried.append(solid)
            attempt = _attempt(build_lattices(find_lines(ink), self.model), turn, to_turned)
            if not attempts or attempt.merit > BETTER * max(attempts[-1].merit, 0):
                attempts.append(attempt)
            if attempts[-1].sure and (attempts[-1].share > 0.5 or len(attempts[-1].confidences) > 2):
                break
        return attempts[-1]

    def _best_turn(self, page: Pixels, upright: _Attempt) -> _Attempt:
        """Many digits pass for others when turned, so a turn must read several, and read clearly more."""
        longest = max((len(number.digits) for number in upright.numbers), default=0)
        if upright.sure and upright.legibility > -1 and len(upright.numbers) == 1:
            return upright
        turned = [
            self._best_cleaning(page, turn, CLEANINGS[:1])
            for turn in ((180,) if longest > 2 else (90, 180, 270))
        ]
        clear = [
            attempt
            for attempt in turned
            if any(
                len(number.digits) > 2 and np.mean(number.confidences) > SURE for number in attempt.numbers
            )
            and attempt.legibility > upright.legibility + CLEARLY_BETTER
            and attempt.merit > upright.merit
        ]
        return max(clear, key=lambda attempt: attempt.legibility, default=upright)


def _attempt(lattices: list[Lattice], turn: float, to_turned: Matrix) -> _Attempt:
    """Letters count towards the merit: a word is better read as letters than made into digits."""
    numbers, words = find_numbers(lattices)
    merit, read = 0.7 * words, 0.0
    for number in numbers:
        lengths = number.lattice.lengths([step.run for step in number.digits])
        merit += float(lengths @ (number.confidences - 0.2))
        read += lengths.sum()
    written = sum(lattice.slivers.lengths.sum() for lattice in lattices)
    return _Attempt(numbers, merit, read / max(written, 1), sum(map(legibility, lattices)), turn, to_turned)


def grey_of(image: Any, name: str) -> Pixels:
    """A path, a file's bytes, or rows of grey, RGB or RGBA values, as grey bytes."""
    if isinstance(image, str | PathLike):
        return open_picture(Path(image).expanduser(), name)
    if isinstance(image, bytes):
        return open_picture(io.BytesIO(image), name)
    picture = (
        ImageOps.exif_transpose(image)
        if isinstance(image, Image.Image)
        else _from_array(np.asarray(image), name)
    )
    picture.save(
        file := io.BytesIO(), "TIFF", compression="raw"
    )  # so that it is flattened exactly as a file is
    return open_picture(file, name)


def _from_array(values: Pixels, name: str) -> Image.Image:
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if (
        values.dtype.kind not in "buif"
        or values.ndim < 2
        or values.shape[2:] not in ((), (3,), (4,))
        or not values.size
    ):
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


def _digits(number: Number, line: int, to_picture: Matrix, shape: tuple[int, ...]) -> list[Digit]:
    lattice = number.lattice
    matrix = to_picture @ lattice.slivers.line.to_page
    digits = []
    for (run, symbol), confidence in zip(number.digits, number.confidences, strict=True):
        y, x = np.nonzero(lattice.slivers.ink(*lattice.runs[run]) > SOLID)
        left, top, _, _ = lattice.slivers.box(*lattice.runs[run])
        box = _bounds((matrix @ [x + left, y + top, np.ones_like(x)])[:2], np.hypot(*matrix[:2, 0]), shape)
        runner_up = next(
            other
            for other in np.argsort(-lattice.probabilities[run, :DIGITS], kind="stable")
            if other != symbol
        )
        picture = lattice.pictures[run].reshape(SIDE, SIDE).copy()
        digits.append(Digit(str(symbol), box, round(float(confidence), 4), str(runner_up), line, picture))
    return digits


def _bounds(points: Matrix, pixel: float, shape: tuple[int, ...]) -> Box:
    """The box around points that each stand for a square of side `pixel`."""
    left, top = np.clip(np.floor(points.min(axis=1) + 0.5 - pixel / 2), 0, np.subtract(shape[::-1], 1))
    right, bottom = np.minimum(np.ceil(points.max(axis=1) + 0.5 + pixel / 2), shape[::-1])
    return int(left), int(top), max(int(right - left), 1), max(int(bottom - top), 1)
