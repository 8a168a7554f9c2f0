"""The chance that a number was read right, from doubt about its shapes, its cuts, its ink and its turn."""

import re
from collections import Counter

import numpy as np

from nearwise.photos.lattice import logistic
from nearwise.photos.model import LETTER
from nearwise.photos.numbers import Field
from nearwise.photos.pixels import SOLID, Floats
from nearwise.photos.turns import View

WEIGHTS = {
    "start": -1.3,
    "rivals": 0.85,
    "weakest": 0.3,
    "unread": -4.0,
    "letters": -1.0,
    "one": -1.0,
    "turned": -1.0,
}
"""From a logistic regression on the tuning pictures. New pictures are harder and more cluttered than those,
so `start` is about 1 lower than it found, `unread` weighs three times as much, and `letters` is added."""
AGREEMENT = np.array([1.3, 0.36, 0.24])
"""The same for two readers: the start, 0.5 lower than was found, and the weight of each one's log odds."""
HABIT, ODD = 3, 0.7
"""Where other decimals outnumber a number's own in its column by this many, it keeps this share."""


def confidence(field: Field, view: View) -> float:
    if field.agreement is not None:
        return field.agreement
    measured = terms(field, view)
    return float(logistic(sum(weight * measured[name] for name, weight in WEIGHTS.items())))


def agreement(own: float, theirs: float) -> float:
    """The chance of a text, from each reader's chance of it. Unless both give it, this stays under 0.8."""
    chances = np.clip([own, theirs], 0.01, 0.999)
    return float(logistic(AGREEMENT @ np.append(1, np.log(chances / (1 - chances)))))


def conformity(numbers: list[tuple[str, int]]) -> list[float]:
    """A factor for the confidence of each text and column: one with odd decimals may have lost a point."""
    forms = [(column, len(re.sub(r"^[^.,]*$|^.*[.,]", "", text))) for text, column in numbers]
    # Points are lost more often than they are made up, so a number with decimals counts thrice.
    alike = Counter(forms + 2 * [form for form in forms if form[1]])
    usual = {column: count for (column, _), count in reversed(alike.most_common())}
    return [ODD if usual[form[0]] > alike[form] + HABIT else 1.0 for form in forms]


def digit_confidences(field: Field, whole: float) -> Floats:
    """A number's confidence, shared among its digits by the lattice's doubt about each."""
    doubts = -np.log(field.confidences.clip(1e-9, 0.999))
    return np.asarray(np.minimum(whole ** (doubts / doubts.sum()), field.confidences))


def terms(field: Field, view: View) -> dict[str, float]:
    lattice = field.lattice
    chance = np.clip(field.share * view.chance, 1e-3, 1 - 1e-4)
    least = min(lattice.probabilities[step] for step in field.digits)
    return {
        "start": 1.0,
        "rivals": float(np.log(chance / (1 - chance))),
        "weakest": float(np.log(least / (1.001 - least))),
        "unread": _unread(field, view),
        "letters": sum(step.symbol == LETTER for step in field.paths[0].steps),
        "one": float(field.paths[0].text == "1"),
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
