"""Score each piece of a line. A score is a log of odds, and a reading adds up its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise

import numpy as np

from nearwise.models.shape.model import ShapeModel
from nearwise.photos.lines import HEIGHT, Line
from nearwise.photos.pixels import SOLID, Floats, Pixels
from nearwise.photos.segments import LOWEST_DIGIT, Segments, as_digit, jittered, runs, segment_line
from nearwise.photos.training_set import CLASSES, MISCUT, as_features

Spans = list[tuple[int, int]]

DIGITS = 10
"""The first classes are the digits, in order."""
SYMBOLS = CLASSES.index(MISCUT)
"""The classes before this one are things that a piece may be read as."""

NARROWEST_PAIR = 0.42
"""A mark narrower than this, in heights of the writing, is never cut."""
PLAIN, PLAINLY_NEAR = 0.99, 0.42
"""Nor is one that is this likely one character, and this near a training picture."""
MOST_CUT = 400
"""Only this many heights of marks are cut on one page, which bounds the time spent on texture."""
ORDINARY = 0.3
"""About half of all digits are within this distance of a training picture."""
TORN, UNLIKE = 0.05, 0.45
"""A piece is looked at again if its second symbol has these odds, unless it is this far from any picture."""
LEAST_BOW = 0.06
"""How far the middle of a bracket lies off the line between its ends, as a share of its height."""

# Fitted by maximum likelihood on the pictures kept for tuning and on strings made from them, then rounded.
# Each weighs the term of its name below. Lengths are in heights of the writing.
PIECE_WEIGHTS = {
    "piece": 2.4,
    "log probability": 1.2,
    "novelty": -33.9,
    "low": -14.0,
    "wide": -4.2,
    "adrift": -20.0,
    "cut": -1.9,
    "cut apart": -8.0,
    "cut one": -0.6,
    "short": -0.8,
    "tangled": -2.0,
    "scattered": -2.0,
    "bracket": 1.5,
    "paired bracket": 8.0,
    "thin": -10.0,
    "not digit": -3.6,
}
SKIP_WEIGHTS = {"winding": -3.5, "skip": -1.2, "ink": -2.8, "height": -4.8}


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

    def lengths(self, runs: Sequence[int]) -> Floats:
        lengths = self.segments.lengths
        return np.array([lengths[slice(*self.runs[run])].sum() for run in runs])


def logistic(score: Floats | float) -> Floats:
    """From a log of odds to a probability."""
    return np.asarray((1 + np.tanh(score / 2)) / 2)


def build_lattices(lines: Sequence[Line], model: ShapeModel) -> list[Lattice]:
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
            scores = _weighed(piece_terms(segments, spans, *seen[1:]), PIECE_WEIGHTS)
            skips = _weighed(skip_terms(segments), SKIP_WEIGHTS)
            lattices.append(Lattice(segments, spans, *seen, scores, skips))
    return lattices


def _wide_marks(segments: Segments) -> Spans:
    widths, heights = segments.sizes
    wide = np.flatnonzero((widths > NARROWEST_PAIR) & (heights > LOWEST_DIGIT))
    return [(mark, mark + 1) for mark in wide.tolist()]


def _classify(
    lines: list[Segments], pieces: list[Spans], model: ShapeModel, *, twice: bool = False
) -> list[tuple[Pixels, Floats, Floats]]:
    """For each line: its pieces' pictures, probabilities and novelty."""
    features = as_features(
        as_digit(segments.ink(*span), segments.line.stroke)
        for segments, spans in zip(lines, pieces, strict=True)
        for span in spans
    )
    seen = model.predict(features, confidence=True)
    assert seen.novelty is not None
    probabilities = seen.probabilities
    if twice:
        _reconsider(features.values, probabilities, seen.novelty, model)
    ends = pairwise(accumulate(map(len, pieces), initial=0))
    return [(features.values[a:b], probabilities[a:b], seen.novelty[a:b]) for a, b in ends]


def _reconsider(pictures: Pixels, probabilities: Floats, novelty: Floats, model: ShapeModel) -> None:
    """A piece torn between two symbols gets the geometric mean of its answers in several poses."""
    second, first = np.sort(probabilities[:, :SYMBOLS])[:, -2:].T
    torn = np.flatnonzero((second > TORN * first) & (first > 0.1) & (novelty < UNLIKE))
    if len(torn):
        again = model.predict(as_features(pose for picture in pictures[torn] for pose in jittered(picture)))
        others = again.probabilities.reshape(len(torn), -1, len(CLASSES))
        agreed = (probabilities[torn] * others.prod(axis=1)) ** (1 / (1 + others.shape[1]))
        probabilities[torn] = agreed / agreed.sum(axis=1, keepdims=True)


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
    middle = np.average(segments.boxes[:, 1] + segments.boxes[:, 3], weights=segments.areas) / 2 / HEIGHT
    pen = (inside @ segments.areas)[:, None] / segments.line.stroke / HEIGHT
    symbols = np.arange(SYMBOLS)
    low = _beyond(top - bottom, -0.8)
    return {
        "piece": np.ones(1),
        "log probability": np.log(probabilities[:, :SYMBOLS] + 1e-6),
        "novelty": _beyond(novelty[:, None], ORDINARY),
        "low": low * (symbols != 0),
        "wide": _beyond((right - left) / np.maximum(bottom - top, 0.8), 1.0),
        "adrift": _beyond(np.abs((top + bottom) / 2 - middle), 0.2),
        "cut": cut,
        "cut apart": cut * _beyond(_usual_gap(segments), 0.2),
        "cut one": cut * (symbols == 1),
        "short": _beyond(-pen, -1.8) * (symbols != 1),
        "tangled": _beyond(pen / (bottom - top) - np.where(symbols == 1, 2.2, 4.2), 0),
        "scattered": _beyond(fresh.sum(axis=1, keepdims=True) - np.where(symbols == 1, 1, 3), 0),
        "bracket": np.asarray(symbols == DIGITS, np.float64),
        "paired bracket": np.isin(start, _paired_brackets(segments))
        * (stop == start + 1)
        * (symbols == DIGITS),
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
