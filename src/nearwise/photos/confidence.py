"""The chance that a number was read right, from doubt about its shapes, its cuts, its ink and its turn."""

import numpy as np

from nearwise.photos.lattice import logistic
from nearwise.photos.model import LETTER
from nearwise.photos.numbers import Field
from nearwise.photos.pixels import SOLID, Floats
from nearwise.photos.turns import View

WEIGHTS = {
    "start": -1.1,
    "rivals": 0.85,
    "weakest": 0.3,
    "unread": -4.0,
    "letters": -1.0,
    "one": -1.0,
    "marks": 0.4,
    "turned": -1.0,
}
"""From a logistic regression on the tuning pictures. New pictures are harder and more cluttered than those,
so `start` is about 1 lower than it found, `unread` weighs three times as much, and `letters` is added."""


def confidence(field: Field, view: View, upright: float) -> float:
    """`upright` is the chance that the right way up reads as this view does."""
    measured = terms(field, view, upright)
    return float(logistic(sum(weight * measured[name] for name, weight in WEIGHTS.items())))


def digit_confidences(field: Field, whole: float) -> Floats:
    """A number's confidence, shared among its digits by the lattice's doubt about each."""
    doubts = -np.log(field.confidences.clip(1e-9, 0.999))
    return np.asarray(np.minimum(whole ** (doubts / doubts.sum()), field.confidences))


def terms(field: Field, view: View, upright: float) -> dict[str, float]:
    lattice = field.lattice
    chance = np.clip(field.share * upright, 1e-3, 1 - 1e-4)
    least = min(lattice.probabilities[step] for step in field.digits)
    return {
        "start": 1.0,
        "rivals": float(np.log(chance / (1 - chance))),
        "weakest": float(np.log(least / (1.001 - least))),
        "unread": _unread(field, view),
        "letters": sum(step.symbol == LETTER for step in field.paths[0].steps),
        "one": float(field.paths[0].text == "1"),
        "marks": float(not field.paths[0].text.isdigit()),
        "turned": float(view.quarters > 0),
    }


def _unread(field: Field, view: View) -> float:
    """The share of the ink in and around a field that was not read as part of it."""
    left, right, y, height = field.place
    rows = slice(max(round(y - 0.7 * height), 0), round(y + 0.7 * height))
    columns = slice(max(round(left - 0.6 * height), 0), round(right + 0.6 * height))
    around = int(np.count_nonzero(view.ink.pixels[rows, columns] > SOLID))
    segments = field.lattice.segments
    own = field.line.area * segments.areas[field.span].sum() / segments.areas.sum()
    return float(max(1 - field.area / max(around, own), 0))
