"""What a reader is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

from nearwise.photos.decoding import ANYTHING, Pattern
from nearwise.photos.pixels import Box, Pixels

SURE = 0.9
"""A number with less confidence than this should be checked."""


@dataclass(frozen=True)
class ReadingOptions:
    """The options of one reading, already checked."""

    pattern: Pattern = ANYTHING
    crop: Box | None = None
    rotate: float | None = None
    """Degrees clockwise that set the writing upright. None finds a quarter or half turn where it is clear."""
    min_confidence: float = 0.0


@dataclass(frozen=True)
class Digit:
    label: str
    box: Box
    """Its place, in pixels of the whole picture as a viewer shows it."""
    confidence: float
    runner_up: str
    line: int
    column: int
    """The line and column are those of the number that it is part of."""
    picture: Pixels = field(repr=False, compare=False)
    """What the model saw: 28 x 28, where 0 is paper."""


@dataclass(frozen=True)
class Number:
    text: str
    """As written, with its sign, points, commas and slashes. It is "?" for writing that was not read."""
    confidence: float
    box: Box
    line: int
    column: int
    """Both count from 1. Numbers that stand above each other have the same column."""


@dataclass(frozen=True)
class Reading:
    """One picture's numbers. In `text`, tabs part the numbers of a line. It is empty where none was found."""

    file: str
    text: str = ""
    confidence: float = 0.0
    digits: tuple[Digit, ...] = ()
    rotation: float = 0
    """Degrees clockwise that the picture was turned."""
    remark: str | None = None
    """Why there is no text, where there is none."""
    error: str | None = None
    """Why the file could not be opened, where it could not."""
    numbers: tuple[Number, ...] = ()
    page: int = 1

    @property
    def doubtful(self) -> bool:
        """Whether a number should be checked, or none was found in a picture that could be opened."""
        return not self.error and min((number.confidence for number in self.numbers), default=0) < SURE

    def table(self) -> list[list[str]]:
        """The numbers by line and column, with "" where there is none."""
        cells = {(number.line, number.column): number.text for number in self.numbers}
        lines, columns = (max((place[axis] for place in cells), default=0) for axis in (0, 1))
        return [[cells.get((line + 1, column + 1), "") for column in range(columns)] for line in range(lines)]

    def to_dict(self) -> dict[str, Any]:
        digits = [{key: value for key, value in vars(one).items() if key != "picture"} for one in self.digits]
        return vars(self) | {"digits": digits, "numbers": [dict(vars(number)) for number in self.numbers]}
