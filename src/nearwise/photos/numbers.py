"""Tell numbers from words and clutter, and say how far each digit can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from nearwise.photos.decoding import Path, Pattern, Step, decode
from nearwise.photos.lattice import DIGITS, Lattice, logistic
from nearwise.photos.lines import HEIGHT
from nearwise.photos.pixels import Floats
from nearwise.photos.training_set import LETTER_CLASS
from nearwise.photos.words import WORDY, WORDY_AMONG_WORDS, find_groups, recognised

BLOT, BLOT_WINDING = 0.6, 0.3
"""Skipped ink was a character if it is this many heights tall, or this much longer than its diagonal."""
STRANGE, STRANGE_SPREAD = -8.0, 1.6
"""A piece whose best reading has this score is as likely no digit at all."""
LEAST_DIGITNESS = 0.45
"""The mean chance of being a digit that the characters of a number must have."""
WORDLIKE, DESPITE_WORDLIKE = 1.6, 0.6
"""This little short of the evidence for a word, a number must be this confident."""
HOLE = 20.0
"""The further cost of passing over a letter or a blot in the middle of a number."""
MINOR = 0.45
"""A short number below this share of the main one's size is a stray mark."""
FITS = 5.0
"""A number fits a pattern that costs it less than this score."""


@dataclass(frozen=True, eq=False)
class Number:
    """A stretch of one line that was read as a number."""

    lattice: Lattice
    groups: list[range]
    """The segments of each group of characters in it."""
    paths: list[Path]
    """The chosen path through the lattice, then its rivals."""
    doubt: float = 1.0
    """Below 1 where a word and a number on its line were hard to tell apart."""

    @property
    def span(self) -> range:
        return range(self.groups[0].start, self.groups[-1].stop)

    @cached_property
    def digits(self) -> list[Step]:
        return [step for step in self.paths[0].steps if step.symbol < DIGITS]

    @cached_property
    def blots(self) -> list[range]:
        """The segments of each character that was skipped."""
        segments = self.lattice.segments
        read = {place for step in self.paths[0].steps for place in range(*self.lattice.runs[step.run])}
        blots = []
        for (skipped, _), found in groupby(
            self.span, key=lambda place: (place not in read, segments.marks[place])
        ):
            if skipped and (places := list(found)):
                left, top, right, bottom = np.divide(segments.box(places[0], places[-1] + 1), HEIGHT)
                pen = segments.areas[places].sum() / segments.line.stroke / HEIGHT
                if bottom - top > BLOT or pen > np.hypot(right - left, bottom - top) + BLOT_WINDING:
                    blots.append(range(places[0], places[-1] + 1))
        return blots

    @cached_property
    def _shares(self) -> Floats:
        odds = np.exp([path.score - self.paths[0].score for path in self.paths])
        return np.asarray(odds / odds.sum())

    @cached_property
    def confidences(self) -> Floats:
        """For each digit: the share of readings that agree on it, times the chance that it is a digit."""
        runs = self.lattice.runs
        agreed = np.zeros(len(self.digits))
        for share, path in zip(self._shares, self.paths, strict=True):
            symbols = {place: step.symbol for step in path.steps for place in range(*runs[step.run])}
            agreed[[symbols.get(sum(runs[run]) // 2) == symbol for run, symbol in self.digits]] += share
        return np.asarray(agreed * _digitness(self.lattice, self.digits))

    @property
    def confidence(self) -> float:
        whole = self._shares[0] * _digitness(self.lattice, self.digits).prod() * self.doubt
        return float(whole * 0.5 ** len(self.blots))


def _digitness(lattice: Lattice, steps: Sequence[Step]) -> Floats:
    """The chance that each piece is a digit at all, which falls where even its best reading scores badly."""
    scores = lattice.scores[[step.run for step in steps], :DIGITS].max(axis=1)
    return logistic((scores - STRANGE) / STRANGE_SPREAD)


def find_numbers(lattices: Sequence[Lattice]) -> tuple[list[Number], float]:
    """The numbers of a page in reading order, and the length of stroke recognised in words."""
    decoded = [decode(lattice, range(len(lattice.segments))) for lattice in lattices]
    lines = [find_groups(lattice, paths[0].steps) for lattice, paths in zip(lattices, decoded, strict=True)]
    plain_words = sum(group.wordiness > WORDY for line in lines for group in line)
    wordy = WORDY_AMONG_WORDS if plain_words > 1 else WORDY
    numbers, words = [], 0.0
    for lattice, paths, line in zip(lattices, decoded, lines, strict=True):
        doubt = float(logistic(min(abs(group.wordiness - wordy) for group in line) + 1))
        for lettered, found in groupby(line, key=lambda group: group.wordiness > wordy):
            groups = list(found)
            span = range(groups[0].span.start, groups[-1].span.stop)
            if not lettered:
                own = paths if len(groups) == len(line) else decode(lattice, span)
                number = Number(lattice, [group.span for group in groups], own, doubt)
                lettered = (
                    min(group.wordiness for group in groups) > wordy - WORDLIKE
                    and number.confidence < DESPITE_WORDLIKE
                )
            if lettered:
                words += recognised(lattice, span)
            else:
                numbers.append(number)
    return _without_strays([_without_holes(number) for number in numbers if _is_plausible(number)]), words


def _without_holes(number: Number) -> Number:
    """A scribble between two digits is read as a doubtful digit: without it, they are another number."""
    lattice, steps = number.lattice, number.paths[0].steps
    inner = range(lattice.runs[number.digits[0].run][1], lattice.runs[number.digits[-1].run][0])
    blots = [place for blot in number.blots for place in blot if place in inner]
    if not blots and not any(
        step.symbol == LETTER_CLASS and lattice.runs[step.run][0] in inner for step in steps
    ):
        return number
    scores, skips = lattice.scores.copy(), lattice.skips.copy()
    scores[[start in inner for start, _ in lattice.runs], LETTER_CLASS] -= HOLE
    skips[blots] -= HOLE
    lattice = replace(lattice, scores=scores, skips=skips)
    mended = replace(number, lattice=lattice, paths=decode(lattice, number.span))
    return mended if mended.digits else number


def _is_plausible(number: Number) -> bool:
    line, text = number.lattice.segments.line, number.paths[0].text
    if (line.clipped and (line.tiny or set(text) == {"1"})) or (line.tiny and text == "1"):
        return False  # the ends of rules, the edge of the page, or a scratch
    characters = len(number.digits) + len(number.blots)
    return bool(_digitness(number.lattice, number.digits).sum() > LEAST_DIGITNESS * characters)


def _without_strays(numbers: list[Number]) -> list[Number]:
    """Drop the one or two "digits" made of a crease, a page edge, or a neighbour cut by the frame."""
    if not numbers:
        return []
    main = max(numbers, key=_prominence)
    usual = main.lattice.segments.line

    def stray(number: Number) -> bool:
        line = number.lattice.segments.line
        odd = not MINOR < line.size / usual.size < 1 / MINOR or (line.clipped and not usual.clipped)
        return len(number.digits) <= 2 and (odd or number.confidence < 0.5)

    return [number for number in numbers if number is main or not stray(number)]


def _prominence(number: Number) -> float:
    """Any straight mark passes for a 1, so a 1 counts for less."""
    line = number.lattice.segments.line
    weights = [0.4 if step.symbol == 1 else 1 for step in number.digits]
    return float(number.confidences @ weights * line.size**0.5 * (0.5 if line.clipped else 1))


def fit_pattern(numbers: Sequence[Number], pattern: Pattern) -> list[Number]:
    """The numbers, or groups within them, that fit; failing that, the one that it costs least."""
    tried = [(loss, number) for whole in numbers for loss, number in _fittings(whole, pattern)]
    if fitting := [number for loss, number in tried if loss <= FITS]:
        return fitting
    return [number for _, number in sorted(tried, key=lambda fitting: fitting[0])[:1]]


def _fittings(number: Number, pattern: Pattern) -> Iterator[tuple[float, Number]]:
    """The number under the pattern, with the score lost; and, unless it fits, each group that does."""
    loss = np.inf
    if paths := decode(number.lattice, number.span, pattern):
        # A clear reading that the pattern forbids stays a rival, so overridden digits are doubted.
        barred = [
            path._replace(score=path.score - FITS) for path in number.paths if not pattern.accepts(path.text)
        ]
        fitted = replace(number, paths=paths + barred)
        if len(fitted.blots) <= len(number.blots):  # never by passing over a digit
            yield (loss := number.paths[0].score - paths[0].score), fitted
    for group in number.groups if loss > FITS and len(number.groups) > 1 else ():
        part = replace(number, groups=[group], paths=decode(number.lattice, group))
        yield from (fitting for fitting in _fittings(part, pattern) if fitting[0] <= FITS)
