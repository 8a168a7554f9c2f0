"""Part a line at its gaps, and tell words from groups of digits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from nearwise.photos.decoding import Step, best_scores
from nearwise.photos.lattice import Lattice
from nearwise.photos.lines import HEIGHT
from nearwise.photos.model import DIGITS, LETTER
from nearwise.photos.pixels import Floats

WORD_GAP = 0.35
"""In heights of the writing. A gap between words is also twice the line's usual gap."""
AMONG_LETTERS = 6.0
"""What a letter's score gains when it is in a word, not in a number."""
STRAINED = 0.25
"""The weight, as evidence for a word, of how badly the characters score as digits."""
UNLIKE_LETTERS, CLEAR_DIGIT, TELLING = (2, 3, 4, 7, 8), -0.5, 3.5
"""Each of these digits that scores this well is this much evidence against a word."""
WORDY, WORDY_AMONG_WORDS = 4.0, 2.2
"""The evidence that makes a word: alone, and on a page that has another."""
LONG_ROW, GOOD_DIGIT = 5, -2.5
"""This many digits in a row that each score this well are a number, even with letters right beside them."""


@dataclass(frozen=True)
class Group:
    """Characters with no wide gap between them."""

    span: range
    wordiness: float
    """The evidence that it is a word."""


def find_groups(lattice: Lattice, steps: Sequence[Step]) -> list[Group]:
    """Part a line at its wide gaps, given the steps of the best path through all of it."""
    gaps = lattice.segments.gaps
    starts = [lattice.runs[step.run][0] for step in steps[1:]]
    usual = np.median([gaps[start - 1] for start in starts]) if len(starts) > 1 else 0
    wide = max(WORD_GAP * HEIGHT, 2 * usual)
    breaks = {0, len(lattice.segments), *(start for start in starts if gaps[start - 1] > wide)}
    groups = [_group(lattice, range(*ends), steps) for ends in pairwise(sorted(breaks))]
    for group in groups:
        if group.wordiness > WORDY_AMONG_WORDS:
            breaks.update(_ends_of_long_rows(lattice, _within(lattice, group.span, steps)))
    if len(breaks) == len(groups) + 1:
        return groups
    return [_group(lattice, range(*ends), steps) for ends in pairwise(sorted(breaks))]


def legibility(lattice: Lattice, least: float) -> float:
    """How far a line scores above `least`, as letters or as digits, times its area on the page."""
    segments = lattice.segments
    areas = segments.areas * (segments.line.area / segments.areas.sum())
    totals = np.cumsum([0, *areas])
    starts, stops = np.array(lattice.runs).T
    gains = (_gains(lattice, AMONG_LETTERS / 2) - least) * (totals[stops] - totals[starts])
    punctuation = (lattice.punctuation - 2 - least) * areas[:, None]
    free = replace(lattice, skips=np.zeros_like(areas), punctuation=punctuation)
    return best_scores(free, range(len(segments)), gains)[0]


def _gains(lattice: Lattice, bonus: float) -> Floats:
    """The best score of each run, where reading it as a letter earns a bonus."""
    return np.asarray(np.maximum(lattice.scores[:, :LETTER].max(axis=1), lattice.scores[:, LETTER] + bonus))


def _group(lattice: Lattice, span: range, steps: Sequence[Step]) -> Group:
    """A span with the evidence that it is a word: what its score gains once letters are favoured."""
    own = _within(lattice, span, steps)
    count = max(len(own), 2)  # one character alone is seldom a word
    telling = sum(step.symbol in UNLIKE_LETTERS and lattice.scores[step] > CLEAR_DIGIT for step in own)
    as_number = best_scores(lattice, span, _gains(lattice, -np.inf))[span.start]
    as_word = best_scores(lattice, span, _gains(lattice, AMONG_LETTERS))[span.start]
    return Group(span, (as_word - as_number - TELLING * telling) / count**0.5 - STRAINED * as_number / count)


def _within(lattice: Lattice, span: range, steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if lattice.runs[step.run][0] in span]


def _ends_of_long_rows(lattice: Lattice, steps: Sequence[Step]) -> list[int]:
    rows = groupby(steps, key=lambda step: step.symbol < DIGITS and lattice.scores[step] > GOOD_DIGIT)
    long = [row for good, found in rows if good and len(row := list(found)) >= LONG_ROW]
    return [end for row in long for end in (lattice.runs[row[0].run][0], lattice.runs[row[-1].run][1])]
