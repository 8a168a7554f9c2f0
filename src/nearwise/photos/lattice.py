"""Score each piece of a line. A score is a log of odds, and a reading adds up its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise

import numpy as np

from nearwise.photos.lines import HEIGHT, Line
from nearwise.photos.model import BRACKET, DIGITS, MISCUT, DigitModel, stacked
from nearwise.photos.pixels import SOLID, Floats, Pixels
from nearwise.photos.punctuation import mark_scores
from nearwise.photos.redrawing import as_digit, jittered
from nearwise.photos.segments import Segments, runs, segment_line

Spans = list[tuple[int, int]]

SYMBOLS = MISCUT
"""The classes before this one are things that a piece may be read as."""

NARROWEST_PAIR = 0.42
"""A mark narrower or lower than this, in heights of the writing, is never cut."""
PLAIN, PLAINLY_NEAR = 0.99, 0.47
"""Nor is one that is this likely one character, and this near a training picture."""
MOST_CUT = 2000
"""Only this many heights of marks are cut on one page, which bounds the time spent on texture."""
ORDINARY = 0.38
"""About half of all digits are within this distance of a training picture."""
TORN, UNLIKE = 0.05, 0.5
"""A piece is looked at again if its second symbol has these odds, unless it is this far from any example."""
BARE = 1.5
"""A piece no wider than this many pens, with their soft edges, is one upright stroke."""
LEAST_BOW = 0.06
"""How far the middle of a bracket lies off the line between its ends, as a share of its height."""

# Fitted by maximum likelihood on the pictures kept for tuning and on strings made from them, then rounded.
# Those for brackets, letters, and wide, tangled or scattered pieces, which are rare there, were not fitted.
# Each weighs the term of its name below. Lengths are in heights of the writing.
PIECE_WEIGHTS = {
    "piece": 2.9,
    "log probability": 1.6,
    "novelty": -26.0,
    "low": -18.0,
    "wide": -1.5,
    "adrift": -24.6,
    "one": 1.7,
    "crowded one": -2.0,
    "cut": -1.3,
    "cut apart": -3.9,
    "cut one": -1.3,
    "short": -2.3,
    "tangled": -1.0,
    "tangled one": -6.0,
    "scattered": -0.3,
    "bracket": 1.5,
    "paired bracket": 10.0,
    "thin": -5.4,
    "not digit": -3.6,
}
SKIP_WEIGHTS = {"skip": -1.1, "ink": -2.9, "height": -11.5, "winding": -4.0}


@dataclass(frozen=True, eq=False)
class Lattice:
    """A path reads runs of segments as symbols, and skips the segments between them."""

    segments: Segments
    runs: Spans
    pictures: Pixels
    probabilities: Floats
    """Runs by classes, from the model alone."""
    novelty: Floats
    scores: Floats
    """Runs by symbols."""
    skips: Floats
    """For each segment, the score of leaving it out."""
    marks: Floats
    """Segments by punctuation marks."""

    def ends_in_cut(self, run: int) -> bool:
        marks, stop = self.segments.marks, self.runs[run][1]
        return bool(stop < len(marks) and marks[stop - 1] == marks[stop])


def logistic(score: Floats | float) -> Floats:
    """From a log of odds to a probability."""
    return np.asarray((1 + np.tanh(score / 2)) / 2)


def build_lattices(lines: Sequence[Line], model: DigitModel) -> list[Lattice]:
    """The model sees two batches: the marks wide enough to be pairs, then all pieces, once those are cut."""
    whole = [segment_line(line) for line in lines]
    wide = [_wide_marks(segments) for segments in whole]
    cut_lines, allowance = [], MOST_CUT * HEIGHT
    for segments, spans, (_, probabilities, novelty) in zip(
        whole, wide, _classify(whole, wide, model), strict=True
    ):
        plain = (probabilities[:, :SYMBOLS].max(axis=1) > PLAIN) & (novelty < PLAINLY_NEAR)
        doubtful = [start for (start, _), sure in zip(spans, plain, strict=True) if not sure]
        allowance -= int(np.ptp(segments.boxes[doubtful, ::2], axis=1).sum())
        to_cut = segments.marks[doubtful].tolist() if allowance > 0 else []
        cut_lines.append(segment_line(segments.line, to_cut) if to_cut else segments)
    pieces = [runs(segments) for segments in cut_lines]
    lattices = []
    for segments, spans, seen in zip(
        cut_lines, pieces, _classify(cut_lines, pieces, model, twice=True), strict=True
    ):
        if spans:
            marks = mark_scores(segments)
            # A digit that takes in a plain point forfeits what that point would have scored.
            points = np.cumsum([0, *(marks[:, 0] - SKIP_WEIGHTS["skip"]).clip(0)])
            scores = _weighed(piece_terms(segments, spans, *seen[1:]), PIECE_WEIGHTS)
            scores -= np.diff(points[np.array(spans)])
            skips = _weighed(skip_terms(segments), SKIP_WEIGHTS)
            lattices.append(Lattice(segments, spans, *seen, scores, skips, marks))
    return lattices


def _wide_marks(segments: Segments) -> Spans:
    widths, heights = segments.sizes
    wide = np.flatnonzero((widths > NARROWEST_PAIR) & (heights > NARROWEST_PAIR))
    return [(mark, mark + 1) for mark in wide.tolist()]


def _classify(
    lines: list[Segments], pieces: list[Spans], model: DigitModel, *, twice: bool = False
) -> list[tuple[Pixels, Floats, Floats]]:
    """For each line: its pieces' pictures, probabilities and novelty."""
    pictures = stacked(
        as_digit(segments.ink(*span), segments.line.stroke)
        for segments, spans in zip(lines, pieces, strict=True)
        for span in spans
    )
    probabilities, novelty = model.classify(pictures)
    second, first = np.sort(probabilities[:, :SYMBOLS])[:, -2:].T
    if twice and (torn := (second > TORN * first) & (first > 0.2) & (novelty < UNLIKE)).any():
        # A piece torn between two symbols gets the geometric mean of its answers in several poses.
        again, _ = model.classify(stacked(pose for picture in pictures[torn] for pose in jittered(picture)))
        answers = np.hstack([probabilities[torn, None], again.reshape(torn.sum(), -1, again.shape[1])])
        agreed = np.exp(np.log(answers).mean(axis=1))
        probabilities[torn] = agreed / agreed.sum(axis=1, keepdims=True)
    ends = pairwise(accumulate(map(len, pieces), initial=0))
    return [(pictures[a:b], probabilities[a:b], novelty[a:b]) for a, b in ends]


def _weighed(terms: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return np.asarray(sum(weight * terms[name] for name, weight in weights.items()))


def _beyond(values: Floats, limit: float) -> Floats:
    return np.maximum(values - limit, 0)


def piece_terms(
    segments: Segments, spans: Spans, probabilities: Floats, novelty: Floats
) -> dict[str, Floats]:
    """The terms that PIECE_WEIGHTS weighs. Each broadcasts to an array of runs by symbols."""
    start, stop = np.array(spans).T[:, :, None]
    left, top, right, bottom = np.array([segments.box(*span) for span in spans]).T[:, :, None] / HEIGHT
    positions = np.arange(len(segments))
    inside = (start <= positions) & (positions < stop)
    siblings = segments.marks[:, None] == segments.marks
    parted = (inside @ siblings) & ~inside
    cut = np.sum([(parted & side).any(axis=1) for side in (positions < start, positions >= stop)], 0)[:, None]
    fresh = np.diff(np.sort(np.where(inside, segments.marks, segments.marks[start])), axis=1) > 0
    pen = (inside @ segments.areas)[:, None] / segments.line.stroke / HEIGHT
    gaps = np.hstack([1, segments.gaps / HEIGHT, 1])
    symbols, middle = np.arange(SYMBOLS), segments.middle / HEIGHT
    low = _beyond(top - bottom, -0.8)
    # No example is as straight as a stroke drawn with a mouse, yet it can only be a 1.
    bare = (right - left < BARE * (segments.line.stroke + 2) / HEIGHT) & (low == 0) & (cut == 0)
    return {
        "piece": np.ones(1),
        "log probability": np.log(probabilities[:, :SYMBOLS] + 1e-6),
        "novelty": _beyond(novelty[:, None], ORDINARY) * ~(bare & (symbols == 1)),
        "low": low * (symbols != 0),
        "wide": _beyond((right - left) / np.maximum(bottom - top, 0.8), 1.0),
        "adrift": _beyond(np.abs((top + bottom) / 2 - middle) - _beyond(bottom - top, 1) / 2, 0.15),
        "one": np.asarray(symbols == 1, np.float64),
        "crowded one": (1 - 10 * np.minimum(gaps[start], gaps[stop]).clip(0, 0.1)) * (symbols == 1),
        "cut": cut,
        "cut apart": cut * _beyond(_usual_gap(segments), 0.2),
        "cut one": cut * (symbols == 1),
        "short": _beyond(-pen, -1.8) * (symbols != 1),
        "tangled": _beyond(pen / (bottom - top), 4.2),
        "tangled one": _beyond(pen - (bottom - top) - 2 * (right - left), 0.3) * (symbols == 1),
        "scattered": _beyond(fresh.sum(axis=1, keepdims=True) - np.where(symbols == 1, 1, 3), 0),
        "bracket": np.asarray(symbols == BRACKET, np.float64),
        "paired bracket": np.isin(start, _paired_brackets(segments))
        * (stop == start + 1)
        * (symbols == BRACKET),
        "thin": _beyond(-pen / (bottom - top), -0.9),
        "not digit": np.asarray(symbols >= DIGITS, np.float64),
    }


def _usual_gap(segments: Segments) -> Floats:
    """Where a writer leaves wide gaps, digits seldom touch."""
    gaps = segments.gaps[segments.marks[1:] != segments.marks[:-1]] / HEIGHT
    return np.asarray(min(np.median(gaps), 0.6) if len(gaps) > 2 else 0.0)


def _paired_brackets(segments: Segments) -> list[int]:
    """A shallow bracket passes for a 1, unless a few marks on there is one bowed the other way."""
    widths, heights = (segments.boxes[:, 2:] - segments.boxes[:, :2]).T
    alone = np.bincount(segments.marks)[segments.marks] == 1
    narrow = np.flatnonzero(alone & (heights > 0.9 * HEIGHT) & (widths < 0.6 * heights)).tolist()
    bows = {}
    for place in narrow if len(narrow) > 1 else ():
        y, x = np.nonzero(segments.ink(place, place + 1) > SOLID)
        curve = np.polyfit(y, x, 2)
        if np.std(x - np.polyval(curve, y)) < 0.5 * segments.line.stroke:
            bows[place] = curve[0] * heights[place] / 4
    pairs = [(a, b) for a, b in combinations(bows, 2) if b > a + 2 and min(bows[a], -bows[b]) > LEAST_BOW]
    return [place for pair in pairs for place in pair]


def skip_terms(segments: Segments) -> dict[str, Floats]:
    widths, heights = segments.sizes
    pen = segments.areas / segments.line.stroke / HEIGHT
    return {
        "skip": np.ones(len(segments)),
        "ink": np.minimum(pen, 3),
        "height": _beyond(np.minimum(heights, 1), 0.4),
        "winding": np.clip(pen - np.hypot(widths, heights), 0, 0.6),  # a dash, comma or slash is straight
    }
