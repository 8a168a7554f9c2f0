"""The best paths through a lattice, with or without a known length or list of codes."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise.photos.lattice import Lattice
from nearwise.photos.model import DIGITS
from nearwise.photos.pixels import Floats
from nearwise.photos.punctuation import PUNCTUATION, as_written

BEAM = 8
"""The number of texts that are kept at each segment."""
CODE_BEAM = 40
"""The number kept under a list of codes, where a likely start may have no good ending."""
HOPELESS, FORCED = 7.0, 10.0
"""A path that scores this much below the best is given up: when any text will do, and under a pattern."""


class Step(NamedTuple):
    run: int
    symbol: int


class Path(NamedTuple):
    score: float
    text: str
    steps: tuple[Step, ...]
    """The runs that are read, brackets and letters among them, which add nothing to the text."""
    punctuation: tuple[int, ...] = ()
    """The segments that are read as points, commas and the like."""

    @property
    def digits(self) -> str:
        return digits_of(self.text)


def digits_of(text: str) -> str:
    return "".join(filter(str.isdigit, text))


@dataclass(frozen=True)
class Pattern:
    """What a text must look like."""

    length: int | None = None
    codes: Sequence[str] | None = None
    """The only texts allowed, in sorted order."""

    def __bool__(self) -> bool:
        return self.length is not None or self.codes is not None

    def may_start(self, text: str) -> bool:
        if self.codes is None:
            return self.length is None or len(text) <= self.length
        return self._next_code(text).startswith(text)

    def accepts(self, text: str) -> bool:
        if self.codes is not None and (not text or self._next_code(text) != text):
            return False
        return self.length in (None, len(text))

    def _next_code(self, text: str) -> str:
        assert self.codes is not None
        place = bisect_left(self.codes, text)
        return self.codes[place] if place < len(self.codes) else ""


ANYTHING = Pattern()


def best_scores(lattice: Lattice, span: range, gains: Floats) -> dict[int, float]:
    """The score of the best path to the end of a span from each place in it, given a score for each run."""
    passes = np.maximum(lattice.skips, lattice.punctuation.max(axis=1))[span].tolist()
    moves = [(start, start + 1, score) for start, score in zip(span, passes, strict=True)]
    moves += [(*run, gain) for run, gain in zip(lattice.runs, gains.tolist(), strict=True) if run[0] in span]
    ahead = {span.stop: 0.0}
    for start, stop, gain in sorted(moves, reverse=True):
        if stop <= span.stop:
            ahead[start] = max(ahead.get(start, -np.inf), gain + ahead[stop])
    return ahead


def decode(lattice: Lattice, span: range, pattern: Pattern = ANYTHING) -> list[Path]:
    """The best path for each of the likeliest texts of a span of segments, best first."""
    ahead = best_scores(lattice, span, lattice.scores.max(axis=1))
    margin = FORCED if pattern else HOPELESS
    moves = _moves(lattice, span, pattern, ahead, margin)
    least = ahead[span.start] - margin
    arrived: dict[int, dict[str, Path]] = {place: {} for place in ahead}
    arrived[span.start][""] = Path(0.0, "", ())
    for start in span:
        for score, text, steps, marks in _best(arrived.pop(start), pattern):
            for stop, (gain, symbol, step, mark) in moves[start]:
                if score + gain + ahead[stop] > least:
                    rival = arrived[stop].get(longer := text + symbol)
                    if rival.score < score + gain if rival else pattern.may_start(longer):
                        arrived[stop][longer] = Path(score + gain, longer, steps + step, marks + mark)
    texts: dict[str, Path] = {}
    for path in arrived[span.stop].values():
        text, prior = as_written(path.text)
        if pattern.accepts(text) and (text not in texts or texts[text].score < path.score + prior):
            texts[text] = path._replace(score=path.score + prior, text=text)
    return sorted(texts.values(), reverse=True)


def _moves(
    lattice: Lattice, span: range, pattern: Pattern, ahead: dict[int, float], margin: float
) -> dict[int, list[tuple[int, Path]]]:
    """For each segment, the useful paths of one step from it, and their ends. A code has no punctuation."""
    moves = {start: [(start + 1, Path(float(lattice.skips[start]), "", ()))] for start in span}
    for start, mark in np.argwhere(lattice.punctuation > lattice.skips[:, None] - HOPELESS).tolist():
        if start in span:
            move = Path(
                float(lattice.punctuation[start, mark]), "" if pattern else PUNCTUATION[mark], (), (start,)
            )
            moves[start].append((start + 1, move))
    for run, (start, stop) in enumerate(lattice.runs):
        if start in span and stop <= span.stop:
            gains = lattice.scores[run].tolist()
            least = max(max(gains) - FORCED, ahead[start] - ahead[stop] - margin)
            moves[start] += [
                (stop, Path(gain, str(symbol) if symbol < DIGITS else "", (Step(run, symbol),)))
                for symbol, gain in enumerate(gains)
                if gain > least
            ]
    return moves


def _best(paths: dict[str, Path], pattern: Pattern) -> list[Path]:
    """The paths that stay in the beam. Under a pattern, texts of each length have a beam of their own."""
    by_length: dict[int, list[Path]] = {}
    for path in sorted(paths.values(), reverse=True):
        by_length.setdefault(len(path.text) if pattern else 0, []).append(path)
    return [path for alike in by_length.values() for path in alike[: CODE_BEAM if pattern.codes else BEAM]]
