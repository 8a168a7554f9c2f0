"""From a picture in any form to its `Reading`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.photos.clutter import MOST_MARKS
from nearwise.photos.confidence import confidence, conformity, digit_confidences, no_lost_point
from nearwise.photos.layout import place_fields
from nearwise.photos.model import DIGITS, DigitModel, stacked
from nearwise.photos.numbers import Field, fit_pattern
from nearwise.photos.photo import ImageSource, Photo
from nearwise.photos.pixels import SOLID, Box, Matrix, Pixels
from nearwise.photos.reading import Digit, Number, Reading, ReadingOptions
from nearwise.photos.recogniser import Recogniser
from nearwise.photos.rereading import DISPUTED, Rereading
from nearwise.photos.turns import View, best_view

_DEFAULTS = ReadingOptions()


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads pictures with one digit model. Threads may share a reader."""

    model: DigitModel
    recogniser: Recogniser | None = None
    """A second reader of the lines that are found."""

    def read(self, image: ImageSource, options: ReadingOptions = _DEFAULTS, name: str = "image") -> Reading:
        """Read a picture's first page. Raises `InputError` if `image` is no picture."""
        return next(self.read_pages(image, options, name))

    def read_pages(self, image: ImageSource, options: ReadingOptions, name: str) -> Iterator[Reading]:
        first = Photo.open(image, name)
        for page in range(first.page.pages):
            photo = Photo.open(image, name, page) if page else first
            photo.crop, photo.rotate = options.crop, options.rotate or 0
            if min(photo.part[2:]) <= 0:
                size = "{} wide and {} high".format(*photo.page.size)
                raise InputError(f"{progress.option('crop')} starts outside {name}, which is {size}.")
            yield replace(self._reading(photo, options, name), page=page + 1)

    def neighbours(self, digit: Digit, count: int) -> list[tuple[str, Pixels]]:
        """The model's digits nearest to one that was read: each one's label and 28 x 28 picture."""
        model = self.model
        rows = np.argsort(-model.similarities(model.features(stacked([digit.picture])))[0], kind="stable")
        rows = rows[model.labels[rows] < DIGITS][:count]
        return [(str(model.labels[row]), model.pictures[row]) for row in rows]

    def _reading(self, photo: Photo, options: ReadingOptions, name: str) -> Reading:
        view = best_view(photo, self.model, may_turn=options.rotate is None)
        reading = self._read_view(photo, view, options, name)
        if self.recogniser and view.quarters and len(reading.numbers) < 2:
            # A lone number is little evidence for a turn, so the recogniser also sees it as it lay.
            unturned = best_view(photo, self.model, may_turn=False)
            other = self._read_view(
                photo, replace(unturned, chance=min(unturned.chance, DISPUTED)), options, name
            )
            return max(other, reading, key=lambda each: each.confidence)
        return reading

    def _read_view(self, photo: Photo, view: View, options: ReadingOptions, name: str) -> Reading:
        pattern = options.pattern
        if self.recogniser:
            fields = Rereading(self.recogniser, photo, view).fields(pattern)
        else:
            fields = fit_pattern(view.numbers, pattern) if pattern else view.fields
        placed = place_fields(fields, view.walls, codes=bool(pattern))
        if not placed:
            unfit = place_fields(view.numbers, view.walls, codes=False)
            seen = ", ".join(field.paths[0].text for field, _, _ in unfit)
            return Reading(name, remark=f"no digits that fit (saw {seen})" if seen else "no digits")

        if view.ink.crowded:
            progress.warn(
                f"{name} has over {MOST_MARKS:,} marks, and the smallest were left out, points among them. "
                f"Read it in parts with {progress.option('crop')}."
            )
        numbers, digits = [], []
        read = [(field.paths[0].text, column) for field, _, column in placed if field.kept]
        factors = iter(conformity(read))
        for field, line, column in placed:
            box_of = partial(_box, field, np.linalg.inv(view.ink.from_photo), photo.page.size)
            if not field.kept:
                numbers.append(Number("?", 0.0, box_of(field.span), line, column))
                continue
            chance = round(confidence(field, view) * no_lost_point(field, view) * next(factors), 4)
            number = Number("", chance, box_of(field.extent), line, column)
            own = [_withheld(digit, options.min_confidence) for digit in _digits(field, number, box_of)]
            labels = (digit.label for digit in own)
            text = "".join(next(labels) if symbol.isdigit() else symbol for symbol in field.paths[0].text)
            numbers.append(replace(number, text=text))
            digits += own
        lines = groupby(numbers, key=lambda number: number.line)
        return Reading(
            name,
            "\n".join("\t".join(number.text for number in line) for _, line in lines),
            round(float(np.prod([number.confidence for number in numbers])), 4),
            tuple(digits),
            options.rotate or 90 * view.quarters,
            numbers=tuple(numbers),
        )


def _digits(field: Field, number: Number, box_of: Callable[[range], Box]) -> Iterator[Digit]:
    lattice = field.lattice
    for (run, symbol), chance in zip(field.digits, digit_confidences(field, number.confidence), strict=True):
        ranked = np.argsort(-lattice.probabilities[run, :DIGITS], kind="stable")
        yield Digit(
            label=str(symbol),
            box=box_of(range(*lattice.runs[run])),
            confidence=round(float(chance), 4),
            runner_up=str(ranked[ranked != symbol][0]),
            line=number.line,
            column=number.column,
            picture=lattice.pictures[run].copy(),
        )


def _withheld(digit: Digit, least: float) -> Digit:
    """A doubtful digit becomes "?", and the best guess its runner-up."""
    return digit if digit.confidence >= least else replace(digit, label="?", runner_up=digit.label)


def _box(field: Field, to_photo: Matrix, size: tuple[int, int], span: range) -> Box:
    """The box around some of a field's segments, in a photo of this width and height."""
    segments, matrix = field.lattice.segments, to_photo @ field.line.to_page
    y, x = np.nonzero(segments.ink(span.start, span.stop) > SOLID)
    start, roof, _, _ = segments.box(span.start, span.stop)
    points, pixel = (matrix @ [x + start, y + roof, np.ones_like(x)])[:2], np.hypot(*matrix[:2, 0])
    left, top = np.clip(np.floor(points.min(axis=1) + 0.5 - pixel / 2), 0, np.subtract(size, 1))
    right, bottom = np.minimum(np.ceil(points.max(axis=1) + 0.5 + pixel / 2), size)
    return int(left), int(top), max(int(right - left), 1), max(int(bottom - top), 1)
