"""Read each field again with the recogniser, and weigh the two readers' texts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nearwise.photos.confidence import agreement, confidence
from nearwise.photos.decoding import ANYTHING, Path, Pattern, Step, decode, digits_of
from nearwise.photos.lines import HEIGHT
from nearwise.photos.model import DIGITS
from nearwise.photos.numbers import Field, fit_pattern
from nearwise.photos.photo import Photo
from nearwise.photos.pixels import Matrix, Pixels, shift
from nearwise.photos.punctuation import as_written
from nearwise.photos.recogniser import ROWS, Recogniser
from nearwise.photos.turns import View
from nearwise.runtime.pool import checkpoint

CROPS = ((0.1, 1.3, True), (0.25, 1.0, False))
"""Each crop's margin in heights of the writing, its stretch, and whether its slant is taken out."""
PRIOR = 0.3
"""The weight of the log odds of a text's form, beside those that each reader gives the text."""
UNSEEN, OTHER_SIGNS, MORE_SIGNS = 0.003, 0.03, 0.2
"""The chance that a reader leaves to any text, to its own with other signs, and with signs that it missed."""
DISPUTED = 0.79
"""The most confidence that a text gets unless it is the first choice of both readers."""
WORD, NUMBER = 0.1, 0.6
"""Under the first share of digits and marks, doubtful writing is a word; over the second, a number."""


@dataclass(frozen=True, eq=False)
class Rereading:
    """One view of a photo, read by both readers."""

    recogniser: Recogniser
    photo: Photo
    view: View

    def fields(self, pattern: Pattern) -> list[Field]:
        """The view's fields, or under a pattern the numbers that fit it, each with the likelier text."""
        fitted = fit_pattern(self.view.numbers, pattern) if pattern else []
        fields = [self._reread(field, pattern) for field in fitted]
        others = (part for part in self.view.fields if not any(_overlap(part, field) for field in fitted))
        fields += [self._reread(part, pattern) for part in others]
        if not pattern:
            return fields
        return [field for field in fields if field.kept and pattern.accepts(field.paths[0].text)]

    def _reread(self, field: Field, pattern: Pattern) -> Field:
        checkpoint()
        answers = [self.recogniser.read(crop) for crop in self._crops(field)]
        numeric = sum(share for _, share in answers) / len(answers)
        theirs = [(text, chance / len(answers)) for texts, _ in answers for text, chance in texts.items()]
        own = [(path.text, share) for path, share in zip(field.paths, field.shares, strict=True)]
        if pattern:
            theirs, own = ([(digits_of(text), chance) for text, chance in each] for each in (theirs, own))
        bound = pattern if pattern.accepts(own[0][0]) else ANYTHING
        scores = {
            text: np.log(_chance(text, theirs) * _chance(text, own)) + PRIOR * as_written(text)[1]
            for text, _ in own + theirs
            if digits_of(text) and bound.accepts(text)
        }
        text = max(scores, key=scores.__getitem__, default="")
        agreed = confidence(field, self.view) if text == own[0][0] and field.digits else 0.0
        if field.kept:
            kept = numeric > WORD or agreed > 0.5
        else:  # any scratch passes for one digit, so it takes a table or an empty page to make it a number
            enough = len(text) > 1 or len(self.view.walls.ends) > 0 or len(self.view.fields) == 1
            kept = enough and numeric > (WORD if agreed else NUMBER)
        if not (text and kept):
            return replace(field, kept=False)
        chance = agreement(agreed, _chance(text, theirs) * numeric)  # both may have passed over a sign
        if not agreed or any(_chance(other, theirs) > _chance(text, theirs) for other, _ in theirs):
            chance = min(chance, DISPUTED)
        chance = min(chance, self.view.chance)  # both readers saw it the same way up
        return replace(field, paths=[_spelt(field, text), *field.paths], kept=True, agreement=chance)

    def _crops(self, field: Field) -> Iterator[Pixels]:
        """The photo's own pixels around a field, which the recogniser reads better than the cleaned ink."""
        segments = field.lattice.segments
        to_photo = np.linalg.inv(self.view.ink.from_photo) @ field.line.to_page
        colours, from_photo = self.photo.view(min(np.hypot(*self.view.ink.from_photo[:2, 0]), 1))
        upright = from_photo @ to_photo
        (across, down), (left, top, _, _) = upright[:2, 0], segments.box(field.span.start, field.span.stop)
        slanted = np.column_stack([upright[:, 0], (-down, across, 0), upright[:, 2]])
        y, x = np.nonzero(segments.ink(field.span.start, field.span.stop))
        ink = upright @ [x + left, y + top, np.ones_like(x)]
        for margin, stretch, unslanted in CROPS:
            yield _crop(colours, upright if unslanted else slanted, ink, margin * HEIGHT, stretch)


def _crop(colours: Pixels, axes: Matrix, ink: Matrix, margin: float, stretch: float) -> Pixels:
    """The box along these axes that holds the points of `ink`, scaled to the recogniser's height."""
    points = np.linalg.solve(axes, ink)[:2]
    (width, height), start = np.ptp(points, axis=1) + 2 * margin + 1, points.min(axis=1) - margin
    size = np.array([max(round(ROWS * stretch * width / height), 1), ROWS])
    fine = size * int(np.ceil(np.hypot(*axes[:2, 0]) * height / ROWS))  # so that no thin stroke is skipped
    matrix = axes @ shift(*start) @ np.diag([width / fine[0], height / fine[1], 1])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(colours, matrix[:2], fine.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA)


def _overlap(one: Field, other: Field) -> bool:
    return one.line is other.line and one.span.start < other.span.stop and other.span.start < one.span.stop


def _chance(text: str, readings: list[tuple[str, float]]) -> float:
    """The chance of a text by one reader's readings. A missed slash is seen as a 1."""
    total = UNSEEN
    for other, chance in readings:
        if digits_of(other.replace("/", "1")) == digits_of(text.replace("/", "1")):
            missed = len(other) - len(digits_of(other)) < len(text) - len(digits_of(text))
            total += chance * (1 if other == text else MORE_SIGNS if missed else OTHER_SIGNS)
    return total


def _spelt(field: Field, text: str) -> Path:
    """A path with this text, cut as the built-in reader would cut as many digits, or else evenly."""
    digits, lattice = digits_of(text), field.lattice
    paths = [path for path in field.paths if len(path.digits) == len(digits)]
    if paths := paths or decode(lattice, field.span, Pattern(len(digits))):
        runs = [step.run for step in paths[0].steps if step.symbol < DIGITS]
    else:
        within = [run for run, (start, _) in enumerate(lattice.runs) if start in field.span] or [0]
        runs = [within[at * len(within) // len(digits)] for at in range(len(digits))]
    return Path(field.paths[0].score, text, tuple(map(Step, runs, map(int, digits))))
