"""The punctuation of a number: how much a segment looks like each sign, and what texts they may make."""

import re
from functools import lru_cache

import cv2
import numpy as np

from nearwise.photos.lines import HEIGHT
from nearwise.photos.pixels import SOLID, Flags, Floats, Integers
from nearwise.photos.segments import Segments

PUNCTUATION = ".,'-/"
NEVER = -30.0
"""The score of a sign that a segment cannot be."""
MASSES, FIRMNESS = (-2.5, -0.5, 0.0, 0.4), (-12.0, 0.0, 0.0, 0.7)
"""Logs of a sign's ink in squares of the pen, and the score of each. The least touch of the pen has -0.5."""
FADED, BLURRED = 90, 0.55
"""Ink above this, of 255, across a gap of more than this many pens, is a faded stroke and not just blur."""
TALL = 0.55
"""The least height of the segments that show where the line is, in heights of the writing."""

_SIGNED = "-?(?:{})".format
_FORMS = [
    (re.compile(form), score)
    for form, score in (
        (_SIGNED(r"\d*"), 0.0),
        (_SIGNED(r"\d+[.,]\d{1,3}"), 0.0),
        (_SIGNED(r"\d+[.,]\d+"), -1.0),
        (_SIGNED(r"\.\d\d+"), -1.0),
        (_SIGNED(r"\.\d"), -3.9),
        (_SIGNED(r"\d{1,3}([.,'])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?"), 0.0),
        (_SIGNED(r"\d{1,2}(,\d\d)+,\d{3}(\.\d+)?"), 0.0),  # lakhs and crores
        (r"([0-3]?\d/){2}(\d\d|\d{4})|\d{4}(/[0-3]?\d){2}", 3.0),
        (r"\d\d?\.\d\d?\.(\d\d|\d{4})|\d{4}\.\d\d?\.\d\d?", 0.0),
        (r"\d+/\d+", -2.5),
        (r"\d+(\.\d+)+", -2.5),
    )
]
"""The ways in which numbers are written, each with the log of its prior odds."""
UNUSUAL = -5.0
"""The log of the prior odds of a text in none of those forms."""


@lru_cache(4096)
def as_written(symbols: str) -> tuple[str, float]:
    """The text of some digits and signs, and the log of its prior odds.

    Signs after the last digit only close an amount, and dashes between digits only group them.
    No number starts with an apostrophe.
    """
    text = re.sub(r"(?<=\d)-(?=\d)", "", symbols.rstrip(PUNCTUATION).lstrip("'"))
    return text, next((score for form, score in _FORMS if form.fullmatch(text)), UNUSUAL)


def _outside(values: Floats, low: float, high: float) -> Floats:
    return np.maximum(low - values, 0) + np.maximum(values - high, 0)


def punctuation_scores(segments: Segments) -> Floats:
    """For each segment, a score as each sign, which falls as a measure leaves its usual range."""
    scores = np.full((len(segments), len(PUNCTUATION)), NEVER)
    widths, heights = np.maximum(segments.sizes - 2 / HEIGHT, 1 / HEIGHT)  # without the soft edge
    tall, whole = heights > TALL, segments.uncut
    for place in np.flatnonzero(whole & (heights > 0.85)).tolist() if tall.sum() > 2 else ():
        scores[place, PUNCTUATION.index("/")] = _slash(segments, place, heights[place])
    small = np.flatnonzero(whole & (heights < 0.8))
    if not (tall.any() and len(small)):
        return scores

    roof, base = np.median(segments.boxes[tall, 1::2], axis=0)
    top, bottom = (segments.boxes[small, 1::2].T - roof) / (base - roof)
    width, height = widths[small], heights[small]
    middle, pen = (top + bottom) / 2, segments.line.stroke / HEIGHT
    stretch, tail = np.log(height / width), height - 0.7 * pen
    straight = -3 * _outside(segments.areas[small] / pen / HEIGHT**2 / np.hypot(width, height), 0, 1.3)
    longest = pen + np.minimum(0.09 + (np.minimum(width, height) - pen) / 2, 0.16)  # a point is round
    point = -20 * _outside(np.maximum(width, height) - longest, -1, 0) - 14 * _outside(middle, -0.1, 1.25)
    point -= 6 * _outside(middle, 0.5, 9)  # print may raise it to the top of the digits
    tick = straight - 25 * _outside(tail, 0.2, 0.55) - 4 * _outside(stretch, -0.1, 9)
    comma = tick - 14 * _outside(top, 0.62, 1.1) - 8 * _outside(bottom, 1.05, 2)
    apostrophe = tick - 14 * _outside(bottom, 0, 0.35) - 6 * _outside(stretch, 0.4, 9) - 1
    flat = -20 * _outside(width, 0.3, 1.3) - 5 * _outside(stretch, -9, -0.6) - 30 * _outside(tail, -1, 0.22)
    dash = straight + flat - 10 * _outside(middle, 0.3, 0.72)
    apart = _apartness(segments, small, tall)
    scores[small, :4] = np.column_stack([point, comma, apostrophe, dash]) + apart[:, None]
    return scores.clip(NEVER)


def firmness(segments: Segments) -> Floats:
    """For each segment, the log of the odds that its amount of ink was put there by the pen."""
    masses = np.bincount(segments.owners.ravel() + 1, segments.line.mass.ravel())[1:]
    return np.asarray(np.interp(np.log(masses + 1e-6), MASSES, FIRMNESS))


def _apartness(segments: Segments, small: Integers, tall: Flags) -> Floats:
    """The log of the odds that each small segment is a sign of its own, and no speck or crumb of a digit.

    A crumb lies within its digit's width, within a pen of its strokes, and often over another.
    Dust comes as many dots that are as firm as each other.
    """
    left, _, right, _ = segments.boxes.T / HEIGHT
    x, others = (left + right)[small, None] / 2, small[:, None] != np.arange(len(segments))
    within = np.where(others & tall, np.minimum(x - left, right - x), -1).max(axis=1).clip(-0.2, 0.25)
    firm = firmness(segments)[small]
    lead = (firm[:, None] - firm).clip(0)  # a speck casts no doubt on a firmer point
    stacked = ((lead < 1.5) & (others & ~tall)[:, small] & (np.abs(x - x.T) < 0.2)).any(axis=1)
    clearance = np.array([_clearance(segments, place) for place in small.tolist()])
    touching = _outside(clearance, min(0.7 * segments.line.stroke / HEIGHT, 0.1), 1)
    near = 8 * (np.minimum(within, 0.2 - clearance) - clearance) + 25 * touching
    rivals = np.exp(-2 * lead).sum(axis=1)
    return np.asarray(firm.clip(max=0) - 0.9 - near - 4 * stacked - 1.5 * np.log(rivals))


def _clearance(segments: Segments, place: int) -> float:
    """How far a segment is from any other, up to a fifth of the height. A faded stroke is no gap."""
    reach = HEIGHT // 5
    left, top, right, bottom = segments.boxes[place]
    row = segments.owners[(top + bottom) // 2]
    if np.intersect1d(row[:left][-HEIGHT:], row[right:][:HEIGHT]).max(initial=-1) >= 0:
        return 0.0  # it is inside another, as the dot of a printed zero is
    window = np.s_[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
    ink = segments.line.ink[window]
    owners = np.where(ink > SOLID, segments.owners[window], -1)
    others = (owners >= 0) & (owners != place)
    distances = cv2.distanceTransform((owners != place).view(np.uint8), cv2.DIST_L2, 3)
    gap = float(distances[others].min(initial=reach))
    strokes = np.asarray(cv2.connectedComponents((ink > FADED).view(np.uint8))[1])
    joined = np.isin(strokes[others], strokes[owners == place]).any()
    return 0.0 if joined and gap > BLURRED * segments.line.stroke else gap / HEIGHT


def _slash(segments: Segments, place: int, height: float) -> float:
    """The score of a segment as a slash: a straight stroke that is taller than the digits, or leans more."""
    moments = cv2.moments(segments.ink(place, place + 1))
    lean = -moments["mu11"] / moments["mu02"]
    spread = np.sqrt(max(moments["mu20"] + lean * moments["mu11"], 0) / moments["m00"])
    crooked = max(spread - 0.35 * segments.line.stroke - 0.5, 0)
    return float(-2 + 8 * min(lean, 0.5) + 14 * min(height - 1, 0.3) - 4 * crooked)
