"""Score each piece of a line. A score is a log of odds, and a reading adds up its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise

import numpy as np

from nearwise.photos.lines import HEIGHT, Line
from nearwise.photos.model import BRACKET, DIGITS, MISCUT, DigitModel, stacked
from nearwise.photos.pixels import SOLID, Floats, Pixels
from nearwise.photos.punctuation import punctuation_scores
from nearwise.photos.redrawing import as_digit, jittered
from nearwise.photos.segments import Segments, runs, segment_line

Spans = list[tuple[int, int]]

SYMBOLS = MISCUT
"""The classes before this one are things that a piece may be read as."""

NARROWEST_PAIR = 0.42
"""A mark narrower or lower than this, in heights of the writing, is never cut."""
PLAIN, PLAINLY_NEAR = 0.99, 0.47
"""A mark that is this likely one character, and this near a training picture, is not cut either."""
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
SKIP = -1.1
"""The score of leaving out a segment, however small it is."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """A path reads runs of segments as symbols, and skips the segments between them."""

    segments: Segments
    runs: Spans
    pictures: Pixels
    probabilities: Floats
    """For each run, the model's probability of each class."""
    scores: Floats
    """For each run, the score of reading it as each symbol."""
    skips: Floats
    """For each segment, the score of leaving it out."""
    punctuation: Floats
    """For each segment, the score of reading it as each sign in PUNCTUATION."""

    def ends_in_cut(self, run: int) -> bool:
        marks, stop = self.segments.marks, self.runs[run][1]
        return bool(stop < len(marks) and marks[stop - 1] == marks[stop])


def logistic(score: Floats | float) -> Floats:
    """From a log of odds to a probability."""
    return np.asarray((1 + np.tanh(score / 2)) / 2)


def build_lattices(lines: Sequence[Line], model: DigitModel) -> list[Lattice]:
    """A lattice for each line. The model first sees whole marks, and those that it doubts are cut."""
    whole = [segment_line(line) for line in lines]
    wide = [_wide_marks(segments) for segments in whole]
    cut_lines, allowance = [], MOST_CUT * HEIGHT
    seen = _classify(whole, wide, model)
    for segments, spans, (_, probabilities, novelty) in zip(whole, wide, seen, strict=True):
        plain = (probabilities[:, :SYMBOLS].max(axis=1) > PLAIN) & (novelty < PLAINLY_NEAR)
        doubtful = [start for (start, _), sure in zip(spans, plain, strict=True) if not sure]
        allowance -= int(np.ptp(segments.boxes[doubtful, ::2], axis=1).sum())
        to_cut = segments.marks[doubtful].tolist() if allowance > 0 else []
        cut_lines.append(segment_line(segments.line, to_cut) if to_cut else segments)
    pieces = [runs(segments) for segments in cut_lines]
    lattices = []
    seen = _classify(cut_lines, pieces, model, twice=True)
    for segments, spans, (pictures, probabilities, novelty) in zip(cut_lines, pieces, seen, strict=True):
        if spans:
            punctuation = punctuation_scores(segments)
            # A digit that takes in a plain point forfeits what that point would have scored.
            points = np.cumsum([0, *(punctuation[:, 0] - SKIP).clip(0)])
            scores = _piece_scores(segments, spans, probabilities, novelty) - np.diff(points[np.array(spans)])
            skips = _skip_scores(segments)
            lattices.append(Lattice(segments, spans, pictures, probabilities, scores, skips, punctuation))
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


def _beyond(values: Floats | float, limit: Floats | float) -> Floats:
    return np.asarray(np.maximum(values - limit, 0))


def _piece_scores(segments: Segments, spans: Spans, probabilities: Floats, novelty: Floats) -> Floats:
    """Runs by symbols: how well each run's shape, size and place suit each symbol.

    The weights were fitted by maximum likelihood on the tuning pictures, but for those of brackets, letters,
    and wide, tangled or scattered pieces, which are rare there. Lengths are in heights of the writing.
    """
    start, stop = np.array(spans).T[:, :, None]
    left, top, right, bottom = np.array([segments.box(*span) for span in spans]).T[:, :, None] / HEIGHT
    _, first, owners = np.unique(segments.marks, return_index=True, return_inverse=True)
    end = len(segments) - np.unique(segments.marks[::-1], return_index=True)[1]  # where each mark ends
    marks = owners[np.minimum(start + np.arange((stop - start).max()), stop - 1)]  # a run's last is repeated
    cut = np.sum([(first[marks] < start).any(axis=1), (end[marks] > stop).any(axis=1)], 0)[:, None]
    fresh = np.diff(np.sort(marks), axis=1) > 0
    areas = np.cumsum([0, *segments.areas])
    pen = (areas[stop] - areas[start]) / segments.line.stroke / HEIGHT
    gaps = np.hstack([1, segments.gaps / HEIGHT, 1])
    width, height = right - left, bottom - top
    symbols = np.arange(SYMBOLS)
    one, bracket = symbols == 1, symbols == BRACKET
    # No example is as straight as a stroke drawn with a mouse, yet it can only be a 1.
    bare = (width < BARE * (segments.line.stroke + 2) / HEIGHT) & (height >= 0.8) & (cut == 0)
    off_line = np.abs((top + bottom) / 2 - segments.middle / HEIGHT) - _beyond(height, 1) / 2
    paired = np.isin(start, _paired_brackets(segments)) & (stop == start + 1)
    terms = {
        "shape": 2.9 + 1.6 * np.log(probabilities[:, :SYMBOLS] + 1e-6),
        "novelty": -26 * _beyond(novelty[:, None], ORDINARY) * ~(bare & one),
        "low": -18 * _beyond(0.8, height) * (symbols != 0),
        "wide": -1.5 * _beyond(width / np.maximum(height, 0.8), 1),
        "adrift": -24.6 * _beyond(off_line, 0.15),
        "cut": -(1.3 + 1.3 * one + 3.9 * _beyond(_usual_gap(segments), 0.2)) * cut,
        "short": -2.3 * _beyond(1.8, pen) * ~one,
        "thin": -5.4 * _beyond(0.9, pen / height),
        "tangled": -_beyond(pen / height, 4.2),
        "scattered": -0.3 * _beyond(fresh.sum(axis=1, keepdims=True), np.where(one, 1, 3)),
        "one": (1.7 - 20 * _beyond(0.1, np.minimum(gaps[start], gaps[stop]).clip(0))) * one,
        "tangled one": -6 * _beyond(pen - height - 2 * width, 0.3) * one,
        "not digit": -3.6 * (symbols >= DIGITS),
        "bracket": (1.5 + 10 * paired) * bracket,
    }
    return np.asarray(sum(terms.values()))


def _usual_gap(segments: Segments) -> Floats:
    """The median gap between marks. Where a writer leaves wide gaps, digits seldom touch."""
    gaps = segments.gaps[segments.marks[1:] != segments.marks[:-1]] / HEIGHT
    return np.asarray(min(np.median(gaps), 0.6) if len(gaps) > 2 else 0.0)


def _paired_brackets(segments: Segments) -> list[int]:
    """The segments that bow towards each other around a few others. Alone, each would pass for a 1."""
    widths, heights = segments.sizes
    narrow = np.flatnonzero(segments.uncut & (heights > 0.9) & (widths < 0.6 * heights)).tolist()
    bows = {}
    for place in narrow if len(narrow) > 1 else ():
        y, x = np.nonzero(segments.ink(place, place + 1) > SOLID)
        curve = np.polyfit(y, x, 2)
        if np.std(x - np.polyval(curve, y)) < 0.5 * segments.line.stroke:
            bows[place] = curve[0] * heights[place] * HEIGHT / 4
    pairs = [(a, b) for a, b in combinations(bows, 2) if b > a + 2 and min(bows[a], -bows[b]) > LEAST_BOW]
    return [place for pair in pairs for place in pair]


def _skip_scores(segments: Segments) -> Floats:
    """The score of leaving each segment out, which falls the more it is like a character."""
    widths, heights = segments.sizes
    pen = segments.areas / segments.line.stroke / HEIGHT
    winding = np.clip(pen - np.hypot(widths, heights), 0, 0.6)  # a dash, comma or slash is straight
    tall = _beyond(np.minimum(heights, 1), 0.4)
    return np.asarray(SKIP - 2.9 * np.minimum(pen, 3) - 11.5 * tall - 4 * winding)
