"""Stage 7: tell numbers from words and clutter, and say how far each digit can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from nearwise.photos.lattice import DIGITS, Floats, Lattice
from nearwise.photos.lessons import CLASSES
from nearwise.photos.lines import HEIGHT
from nearwise.photos.penmanship import LETTER
from nearwise.photos.spelling import Path, Pattern, Step, spell

WORD_GAP = 0.4
"""In heights of the writing. A gap between words is also twice the line's usual gap."""
BLOT = 0.6
"""Skipped ink this many heights tall was a character that could not be read."""
STRANGE, STRANGE_SPREAD = 0.5, 0.03
"""At this distance from its nearest training picture, a piece is as likely no digit at all."""
LEAST_DIGITNESS = 0.45
"""The mean chance of being a digit that the characters of a number must have."""
MINOR = 0.45
"""A short number below this share of the main one's size is a stray mark."""
FITS, FORCED = 4.0, 14.0
"""The score that a pattern may cost a number; and the most, where no number on the page fits."""

_LETTER = CLASSES.index(LETTER)


@dataclass(frozen=True, eq=False)
class Number:
    """A stretch of one line."""

    lattice: Lattice
    words: list[range]
    """Spans of slivers."""
    paths: list[Path]
    """The best, and its rivals."""
    doubt: float = 1.0
    """Below 1 where a pattern overrode a better reading."""

    @property
    def span(self) -> range:
        return range(self.words[0].start, self.words[-1].stop)

    @cached_property
    def digits(self) -> list[Step]:
        return [step for step in self.paths[0].steps if step.symbol < DIGITS]

    @cached_property
    def blots(self) -> int:
        return _blots(self.lattice, self.span, self.paths[0].steps)

    @cached_property
    def _shares(self) -> Floats:
        odds = np.exp([path.score - self.paths[0].score for path in self.paths])
        return np.asarray(odds / odds.sum())

    @cached_property
    def confidences(self) -> Floats:
        """For each digit: the share of readings that agree on it, times the chance that it is a digit at all."""
        runs = self.lattice.runs
        agreed = np.zeros(len(self.digits))
        for share, path in zip(self._shares, self.paths, strict=True):
            symbols = {place: step.symbol for step in path.steps for place in range(*runs[step.run])}
            agreed += share * np.array(
                [symbols.get(sum(runs[run]) // 2) == symbol for run, symbol in self.digits]
            )
        return np.asarray(agreed * _digitness(self.lattice, self.digits) * self.doubt)

    @property
    def confidence(self) -> float:
        whole = self._shares[0] * _digitness(self.lattice, self.digits).prod() * self.doubt
        return float(whole * 0.5**self.blots)


def _digitness(lattice: Lattice, steps: Sequence[Step], classes: slice = slice(DIGITS)) -> Floats:
    runs = [step.run for step in steps]
    usual = 1 / (1 + np.exp((lattice.remoteness[runs] - STRANGE) / STRANGE_SPREAD))
    return np.asarray(lattice.probabilities[runs, classes].sum(axis=1) * usual)


def _blots(lattice: Lattice, span: range, steps: Sequence[Step]) -> int:
    read = {place for step in steps for place in range(*lattice.runs[step.run])}
    tall = np.ptp(lattice.slivers.boxes[:, 1::2], axis=1) > BLOT * HEIGHT
    return sum(1 for place in span if tall[place] and place not in read)


def find_numbers(lattices: Sequence[Lattice]) -> tuple[list[Number], float]:
    """The numbers of a page in reading order, and the length of stroke that was recognised as letters."""
    numbers, letters = [], 0.0
    for lattice in lattices:
        whole = range(len(lattice.slivers))
        paths = spell(lattice, whole)
        steps = paths[0].steps
        letters += lattice.lengths([step.run for step in steps]) @ _digitness(
            lattice, steps, slice(_LETTER, _LETTER + 1)
        )
        within = {
            word: [step for step in steps if lattice.runs[step.run][0] in word]
            for word in _words(lattice, steps)
        }
        for lettered, group in groupby(within, key=lambda word: _is_lettered(lattice, within[word])):  # noqa: B023
            words = list(group)
            span = range(words[0].start, words[-1].stop)
            if not lettered:
                number = Number(lattice, words, paths if span == whole else spell(lattice, span))
                count = len(number.digits) + number.blots
                if number.digits and _digitness(lattice, number.digits).sum() > LEAST_DIGITNESS * count:
                    numbers.append(number)
    return _without_strays(numbers), letters


def _words(lattice: Lattice, steps: Sequence[Step]) -> list[range]:
    boxes = lattice.slivers.boxes
    gaps = np.minimum.accumulate(boxes[::-1, 0])[::-1][1:] - np.maximum.accumulate(boxes[:, 2])[:-1]
    starts = [lattice.runs[step.run][0] for step in steps[1:]]
    usual = np.median([gaps[start - 1] for start in starts]) if len(starts) > 1 else 0
    breaks = [start for start in starts if gaps[start - 1] > max(WORD_GAP * HEIGHT, 2 * usual)]
    return [range(*ends) for ends in pairwise([0, *breaks, len(boxes)])]


def _is_lettered(lattice: Lattice, steps: Sequence[Step]) -> bool:
    """Many letters pass for digits, so a few that do not make a word; a long row of digits among them is a number."""
    characters = [step for step in steps if step.symbol < DIGITS or step.symbol == _LETTER]
    rows = [len(list(row)) for digit, row in groupby(step.symbol < DIGITS for step in characters) if digit]
    letters = lattice.probabilities[[step.run for step in characters], _LETTER].sum()
    return bool(letters > 0.22 * len(characters) + 0.25 and max(rows, default=0) < 4)


def _without_strays(numbers: list[Number]) -> list[Number]:
    """Drop the one or two "digits" made of a crease, a page edge, or a neighbour that the frame cut through."""
    if not numbers:
        return []
    main = max(numbers, key=_prominence)
    usual = main.lattice.slivers.line

    def stray(number: Number) -> bool:
        line = number.lattice.slivers.line
        odd = not MINOR < line.size / usual.size < 1 / MINOR or (line.clipped and not usual.clipped)
        return len(number.digits) <= 2 and (odd or number.confidence < 0.5)

    return [number for number in numbers if number is main or not stray(number)]


def _prominence(number: Number) -> float:
    """Any straight mark passes for a 1, so a 1 counts for less."""
    line = number.lattice.slivers.line
    weights = [0.4 if step.symbol == 1 else 1 for step in number.digits]
    return float(number.confidences @ weights * line.size**0.5 * (0.5 if line.clipped else 1))


def fit_pattern(numbers: Sequence[Number], pattern: Pattern) -> list[Number]:
    """The numbers, or groups within them, that fit; failing that, the one that can be made to at least cost."""
    tried = [(loss, number) for whole in numbers for loss, number in _fittings(whole, pattern)]
    if fitting := [number for loss, number in tried if loss <= FITS]:
        return fitting
    loss, number = min(tried, key=lambda fitting: fitting[0], default=(np.inf, None))
    return [number] if number and loss <= FORCED else []


def _fittings(number: Number, pattern: Pattern) -> Iterator[tuple[float, Number]]:
    """The whole number under the pattern and, unless that fits, each of its groups."""
    paths = spell(number.lattice, number.span, pattern)
    loss = number.paths[0].score - paths[0].score if paths else np.inf
    if paths:
        yield loss, Number(number.lattice, number.words, paths, 1 / (1 + np.exp(min(loss - FITS, 50))))
    if loss > FITS and len(number.words) > 1:
        for word in number.words:
            for loss, part in _fittings(Number(number.lattice, [word], spell(number.lattice, word)), pattern):
                if loss <= FITS:
                    yield loss, part
