"""The chance that a number was read right, from doubt about its shapes, its cuts, its ink and its turn."""

import re
from collections import Counter

import cv2
import numpy as np

from nearwise.photos.lattice import logistic
from nearwise.photos.lines import HEIGHT
from nearwise.photos.model import LETTER
from nearwise.photos.numbers import Field
from nearwise.photos.pixels import SOLID, Floats, disc
from nearwise.photos.punctuation import firmness
from nearwise.photos.turns import View

OVERLONG = 1.7
"""A 1 that is this many times as tall as the writing may be a rule."""
LOST_POINT = 0.7
"""The factor for the confidence of a number that may have lost its point."""
HABIT = 3
"""A number's decimals are odd where others outnumber them in its column by this many."""
TRACE = (0.17, 0.3)
"""Shares of a stroke's darkness by which a trace exceeds the paper's own: as grain, and as a pale point."""


def confidence(field: Field, view: View) -> float:
    """The chance that a field's text is right.

    The weights are from a logistic regression on the tuning pictures. New pictures are harder, so the
    constant is about 1 lower than was found, unread ink weighs three times as much, and letters are added.
    A sign with less ink than a touch of the pen may be a speck and counts against the text.
    A fat one counts for it.
    """
    if field.agreement is not None:
        return field.agreement
    weakest = min(field.lattice.probabilities[step] for step in field.digits)
    ones = (field.lattice.segments.box(*field.lattice.runs[run]) for run, digit in field.digits if digit == 1)
    signs = [place for place in field.paths[0].punctuation if place in field.extent]
    terms = {
        "rivals": 0.85 * _log_odds(field.chance * view.chance, 1e-3, 0.9999),
        "weakest": 0.3 * np.log(weakest / (1.001 - weakest)),
        "unread": -4 * _unread(field, view),
        "letters": -sum(step.symbol == LETTER for step in field.paths[0].steps),
        "one": -1 if field.paths[0].text == "1" else 0,
        "overlong": -3 if any(bottom - top > OVERLONG * HEIGHT for _, top, _, bottom in ones) else 0,
        "specks": 0.7 * firmness(field.lattice.segments)[signs].sum(),
        "turned": -1 if view.quarters else 0,
    }
    return float(logistic(sum(terms.values()) - 1.3))


def agreement(own: float, theirs: float) -> float:
    """The chance of a text, from each reader's chance of it.

    The weights were fitted as those of `confidence` were, and the constant then lowered by 0.5.
    """
    return float(logistic(1.3 + 0.36 * _log_odds(own, 0.01, 0.999) + 0.24 * _log_odds(theirs, 0.01, 0.999)))


def _log_odds(chance: float, least: float, most: float) -> float:
    chance = min(max(chance, least), most)
    return float(np.log(chance / (1 - chance)))


def conformity(numbers: list[tuple[str, int]]) -> list[float]:
    """A factor for the confidence of each text and column: one with odd decimals may have lost a point."""
    forms = [(column, len(re.sub(r"^[^.,]*$|^.*[.,]", "", text))) for text, column in numbers]
    # Points are lost more often than they are made up, so a number with decimals counts thrice.
    alike = Counter(forms + 2 * [form for form in forms if form[1]])
    usual = {column: count for (column, _), count in reversed(alike.most_common())}
    return [LOST_POINT if usual[form[0]] > alike[form] + HABIT else 1.0 for form in forms]


def no_lost_point(field: Field, view: View) -> float:
    """A factor for the confidence of a whole number: a dot that was erased as dust may be its point.

    It must be darker than any above or below the writing, which are the paper's own.
    """
    if not field.paths[0].text.lstrip("-").isdigit() or len(field.digits) < 2:
        return 1.0
    left, right, y, height = field.place
    window = _window(left - 0.4 * height, right - 0.3 * height, y - height, y + 1.2 * height)
    pen, solid = field.line.stroke * height / HEIGHT, view.ink.pixels[window] > SOLID
    if not solid.any():
        return 1.0
    dark = cv2.GaussianBlur(view.ink.dark[window].astype(np.float32), (0, 0), pen / 2)
    paper = dark * (cv2.dilate(solid.view(np.uint8), disc(2 * round(pen) + 1)) == 0)
    paper[np.maximum(*(rules[window] for rules in view.ink.rules)) > 0] = 0
    away = np.abs(window[0].start + np.arange(len(paper)) - y - 0.25 * height) / height
    trace = (paper[away < 0.4].max(initial=0) - paper[away > 0.6].max(initial=0)) / np.median(dark[solid])
    return float(np.interp(trace, TRACE, (1, LOST_POINT)))


def _window(left: float, right: float, top: float, bottom: float) -> tuple[slice, slice]:
    return np.s_[max(round(top), 0) : round(bottom), max(round(left), 0) : round(right)]


def digit_confidences(field: Field, whole: float) -> Floats:
    """A number's confidence, shared among its digits by the lattice's doubt about each."""
    doubts = -np.log(field.confidences.clip(1e-9, 0.999))
    return np.asarray(np.minimum(whole ** (doubts / doubts.sum()), field.confidences))


def _unread(field: Field, view: View) -> float:
    """The share of the ink in and around a field that was not read as part of it."""
    left, right, y, height = field.place
    window = _window(left - 0.6 * height, right + 0.6 * height, y - 0.7 * height, y + 0.7 * height)
    around = int(np.count_nonzero(view.ink.pixels[window] > SOLID))
    segments = field.lattice.segments
    own = field.line.area * segments.areas[field.span].sum() / segments.areas.sum()
    return float(max(1 - field.area / max(around, own), 0))
