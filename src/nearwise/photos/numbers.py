"""Tell numbers from words and clutter, and fit them to a pattern."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from nearwise.photos.decoding import Path, Pattern, Step, decode
from nearwise.photos.lattice import Lattice, logistic
from nearwise.photos.lines import HEIGHT, Line
from nearwise.photos.model import DIGITS
from nearwise.photos.pixels import Floats
from nearwise.photos.words import WORDY, WORDY_AMONG_WORDS, find_groups

BLOT, BLOT_WINDING = 0.6, 0.3
"""Skipped ink was a character if it is this many heights tall, or this much longer than its diagonal."""
STRANGE, STRANGE_SPREAD = -8.0, 1.6
"""A piece whose best reading has this score is as likely no digit at all."""
LEAST_DIGITNESS = 0.45
"""The mean chance of being a digit that the characters of a number must have."""
WORDLIKE, DESPITE_WORDLIKE = 1.6, 0.6
"""Writing within WORDLIKE of the evidence for a word is a number only if its text has this chance."""
MINOR = 0.45
"""A short number below this share of the main one's size is a stray mark."""
FITS = 5.0
"""A number fits a pattern that costs it less than this score."""


@dataclass(frozen=True, eq=False)
class Field:
    """A stretch of one line, read as a number."""

    lattice: Lattice
    groups: list[range]
    """The segments of each group of characters in it."""
    paths: list[Path]
    """The chosen path through the lattice, then its rivals."""
    doubt: float = 1.0
    """Below 1 where a word and a number on its line were hard to tell apart."""
    wordiness: float = 0.0
    """The evidence that it is a word, beyond what makes one."""
    kept: bool = True
    """Whether it is taken for a number."""
    agreement: float | None = None
    """Where the recogniser has also read it, the chance that its text is right."""

    @property
    def line(self) -> Line:
        return self.lattice.segments.line

    @property
    def span(self) -> range:
        return range(self.groups[0].start, self.groups[-1].stop)

    @cached_property
    def extent(self) -> range:
        """The segments from its first character to its last digit."""
        if not self.digits or self.agreement is not None:
            return self.span
        runs, signed = self.lattice.runs, not self.paths[0].text[0].isdigit()
        start = self.paths[0].punctuation[0] if signed else runs[self.digits[0].run][0]
        return range(start, runs[self.digits[-1].run][1])

    @cached_property
    def place(self) -> tuple[float, float, float, float]:
        """Its left, right, middle y and height on the page."""
        segments = self.lattice.segments
        left, _, right, _ = segments.box(self.extent.start, self.extent.stop)
        (start, stop), y, _ = self.line.to_page @ [[left, right], [segments.middle] * 2, [1, 1]]
        return start, stop, y.mean(), self.line.size

    @property
    def area(self) -> float:
        """The pixels of the page that are covered by the ink that was read."""
        areas, runs = self.lattice.segments.areas, self.lattice.runs
        read = sum(areas[slice(*runs[step.run])].sum() for step in self.paths[0].steps)
        return float((read + areas[list(self.paths[0].punctuation)].sum()) * self.line.area / areas.sum())

    @cached_property
    def digits(self) -> list[Step]:
        return [step for step in self.paths[0].steps if step.symbol < DIGITS]

    @cached_property
    def blots(self) -> list[range]:
        """The segments of each character that was skipped."""
        segments = self.lattice.segments
        read = {place for step in self.paths[0].steps for place in range(*self.lattice.runs[step.run])}
        read.update(self.paths[0].punctuation)
        blots = []
        stretches = groupby(self.span, key=lambda place: (place not in read, segments.marks[place]))
        for (skipped, _), found in stretches:
            if skipped and (places := list(found)):
                left, top, right, bottom = np.divide(segments.box(places[0], places[-1] + 1), HEIGHT)
                pen = segments.areas[places].sum() / segments.line.stroke / HEIGHT
                if bottom - top > BLOT or pen > np.hypot(right - left, bottom - top) + BLOT_WINDING:
                    blots.append(range(places[0], places[-1] + 1))
        return blots

    @cached_property
    def shares(self) -> Floats:
        """The chance of each path, given that one of them is right."""
        odds = np.exp([path.score - self.paths[0].score for path in self.paths])
        return np.asarray(odds / odds.sum())

    @cached_property
    def confidences(self) -> Floats:
        """For each digit: the share of readings that agree on it, times the chance that it is a digit."""
        runs = self.lattice.runs
        agreed = np.zeros(len(self.digits))
        for share, path in zip(self.shares, self.paths, strict=True):
            symbols = {place: step.symbol for step in path.steps for place in range(*runs[step.run])}
            agreed[[symbols.get(sum(runs[run]) // 2) == symbol for run, symbol in self.digits]] += share
        return np.asarray(agreed * _digitness(self.lattice, self.digits))

    @property
    def chance(self) -> float:
        """The chance of its text by the lattice alone, which `confidence.py` calibrates."""
        whole = self.shares[0] * _digitness(self.lattice, self.digits).prod() * self.doubt
        return float(whole * 0.5 ** len(self.blots))


def _digitness(lattice: Lattice, steps: Sequence[Step]) -> Floats:
    """The chance that each piece is a digit at all, which falls where even its best reading scores badly."""
    scores = lattice.scores[[step.run for step in steps], :DIGITS].max(axis=1)
    return logistic((scores - STRANGE) / STRANGE_SPREAD)


def find_fields(lattices: Sequence[Lattice]) -> list[Field]:
    """The numbers of a page, and the other writing, which is not `kept`."""
    decoded = [decode(lattice, range(len(lattice.segments))) for lattice in lattices]
    lines = [find_groups(lattice, paths[0].steps) for lattice, paths in zip(lattices, decoded, strict=True)]
    plain_words = sum(group.wordiness > WORDY for line in lines for group in line)
    wordy = WORDY_AMONG_WORDS if plain_words > 1 else WORDY
    fields = []
    for lattice, paths, line in zip(lattices, decoded, lines, strict=True):
        doubt = float(logistic(min(abs(group.wordiness - wordy) for group in line) + 1))
        for _, found in groupby(line, key=lambda group: group.wordiness > wordy):
            groups = list(found)
            span = range(groups[0].span.start, groups[-1].span.stop)
            own = paths if len(groups) == len(line) else decode(lattice, span)
            wordiness = min(group.wordiness for group in groups) - wordy
            field = Field(lattice, [group.span for group in groups], own, doubt, wordiness)
            word = wordiness > 0 or (wordiness > -WORDLIKE and field.chance < DESPITE_WORDLIKE)
            fields.append(replace(field, kept=False) if word or not _is_plausible(field) else field)
    return _without_strays(fields)


def _is_plausible(number: Field) -> bool:
    """Whether its characters look enough like digits to be a number."""
    line, text = number.line, number.paths[0].text
    if (line.clipped and (line.tiny or set(text) == {"1"})) or (line.tiny and text == "1"):
        return False  # the ends of rules, the edge of the page, or a scratch
    characters = len(number.digits) + len(number.blots)
    return bool(_digitness(number.lattice, number.digits).sum() > LEAST_DIGITNESS * characters)


def _without_strays(fields: list[Field]) -> list[Field]:
    """Drop the one or two "digits" made of a crease, a tick, a page edge, or a neighbour cut by the frame."""

    def prominence(field: Field) -> float:
        return float(field.confidences.sum() * field.line.size**0.5)

    main = max((field for field in fields if field.kept), key=prominence, default=None)
    if main is None:
        return fields

    def stray(field: Field) -> bool:
        odd = not MINOR < field.line.size / main.line.size < 1 / MINOR
        cut = field.line.clipped and not main.line.clipped
        return field.kept and len(field.digits) <= 2 and (odd or cut or field.chance < 0.5)

    return [replace(field, kept=False) if field is not main and stray(field) else field for field in fields]


def fit_pattern(numbers: Sequence[Field], pattern: Pattern) -> list[Field]:
    """The numbers, or groups within them, that fit; failing that, the one that it costs least."""
    tried = [(loss, number) for whole in numbers for loss, number in _fittings(whole, pattern)]
    if fitting := [number for loss, number in tried if loss <= FITS]:
        return fitting
    return [number for _, number in sorted(tried, key=lambda fitting: fitting[0])[:1]]


def _fittings(number: Field, pattern: Pattern) -> Iterator[tuple[float, Field]]:
    """The number under the pattern, with the score lost; and, unless it fits, each group that does."""
    loss = np.inf
    if paths := decode(number.lattice, number.span, pattern):
        # A clear reading that the pattern forbids stays a rival, so overridden digits are doubted.
        forbidden = [path for path in number.paths if not pattern.accepts(path.digits)]
        barred = [path._replace(score=path.score - FITS) for path in forbidden]
        fitted = replace(number, paths=paths + barred)
        marked = list(set(paths[0].punctuation) - set(number.paths[0].punctuation))
        passed = len(fitted.blots) + np.count_nonzero(number.lattice.segments.sizes[1, marked] > BLOT)
        if passed <= len(number.blots):  # never by passing over a digit
            yield (loss := number.paths[0].score - paths[0].score), fitted
    for group in number.groups if loss > FITS and len(number.groups) > 1 else ():
        part = replace(number, groups=[group], paths=decode(number.lattice, group))
        yield from (fitting for fitting in _fittings(part, pattern) if fitting[0] <= FITS)
