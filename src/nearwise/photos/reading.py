"""What a reader is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

from nearwise.photos.decoding import ANYTHING, Pattern
from nearwise.photos.pixels import Pixels

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the whole picture as a viewer shows it."""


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
    confidence: float
    runner_up: str
    line: int
    """Which line of the text it is on, from 1."""
    picture: Pixels = field(repr=False, compare=False)
    """What the model saw: 28 x 28, where 0 is paper."""


@dataclass(frozen=True)
class Reading:
    """One picture's digits. `text` has a line for each number, and is empty where none was found."""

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

    def to_dict(self) -> dict[str, Any]:
        digits = [{key: value for key, value in vars(one).items() if key != "picture"} for one in self.digits]
        return vars(self) | {"digits": digits}
