"""Stage 6: the best paths through a lattice, with or without a known length or list of codes."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise.photos.lattice import DIGITS, Floats, Lattice

BEAM = 6
"""Texts kept at each sliver; where a length is asked for, that many of each length."""
CODE_BEAM = 40
"""The same with a list of codes, where a likely start may have no good ending."""
HOPELESS = 9.0
"""Without a list of codes, a symbol that scores this much below a piece's best is not tried."""


class Step(NamedTuple):
    run: int
    symbol: int


class Path(NamedTuple):
    score: float
    text: str
    steps: tuple[Step, ...]
    """Brackets and letters too, which add nothing to the text."""


@dataclass(frozen=True)
class Pattern:
    """What a text must look like."""

    length: int | None = None
    codes: Sequence[str] | None = None
    """Sorted."""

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


def best_score(lattice: Lattice, span: range, gains: Floats) -> float:
    """The score of the best path through a span of slivers, given one score for each run."""
    totals = dict.fromkeys(range(span.start, span.stop + 1), -np.inf) | {span.start: 0.0}
    moves = [(start, start + 1, lattice.skips[start]) for start in span]
    moves += [
        (*run, gain)
        for run, gain in zip(lattice.runs, gains, strict=True)
        if run[0] in span and run[1] <= span.stop
    ]
    for start, stop, gain in sorted(moves):
        totals[stop] = max(totals[stop], totals[start] + gain)
    return float(totals[span.stop])


def spell(lattice: Lattice, span: range, pattern: Pattern = ANYTHING) -> list[Path]:
    """The best path for each of the likeliest texts of a span of slivers, best first."""
    moves: dict[int, list[tuple[int, float, str, tuple[Step, ...]]]] = {
        start: [(start + 1, float(lattice.skips[start]), "", ())] for start in span
    }
    worth = lattice.scores > lattice.scores.max(axis=1, keepdims=True) - (
        np.inf if pattern.codes else HOPELESS
    )
    worth &= (lattice.scores >= np.sort(lattice.scores)[:, -3:-2]) | (pattern.codes is not None)
    for run, symbol in np.argwhere(worth).tolist():
        start, stop = lattice.runs[run]
        if start in span and stop <= span.stop:
            digit = str(symbol) if symbol < DIGITS else ""
            moves[start].append((stop, float(lattice.scores[run, symbol]), digit, (Step(run, symbol),)))

    arrived: dict[int, dict[str, Path]] = {place: {} for place in range(span.start, span.stop + 1)}
    arrived[span.start][""] = Path(0.0, "", ())
    for start in span:
        for score, text, steps in _best(arrived.pop(start), pattern):
            for stop, gain, digit, step in moves[start]:
                longer = text + digit
                rival = arrived[stop].get(longer)
                if rival.score < score + gain if rival else pattern.may_start(longer):
                    arrived[stop][longer] = Path(score + gain, longer, steps + step)
    return sorted((path for path in arrived[span.stop].values() if pattern.accepts(path.text)), reverse=True)


def _best(paths: dict[str, Path], pattern: Pattern) -> list[Path]:
    ranked = sorted(paths.values(), reverse=True)
    if not pattern:
        return ranked[:BEAM]
    by_length: dict[int, list[Path]] = {}
    for path in ranked:
        by_length.setdefault(len(path.text), []).append(path)
    return [path for alike in by_length.values() for path in alike[: CODE_BEAM if pattern.codes else BEAM]]
