"""Stage 5: score every way of reading a line, piece by piece. A score is a log of odds, and a path adds them up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearwise.models.shape import ShapeModel
from nearwise.photos.lessons import CLASSES, MISCUT, as_features
from nearwise.photos.lines import HEIGHT, Line
from nearwise.photos.pieces import Slivers, as_digit, runs, slice_line
from nearwise.photos.pixels import Pixels

Floats = NDArray[np.float64]

DIGITS = 10
"""The first classes are the digits, in order."""
SYMBOLS = CLASSES.index(MISCUT)
"""The classes before this one are things that a piece may be read as."""

# Fitted by maximum likelihood on the strings kept for tuning, then rounded. Lengths are in heights of the writing.
PIECE_WEIGHTS = {
    "piece": -1.4,
    "likeness": 1.4,
    "remote": -15.8,
    "low": -17.4,
    "low one": 14.6,
    "low zero": 19.7,
    "tall": 1.4,
    "wide": -8.4,
    "adrift": -19.9,
    "cut": -0.4,
    "cut one": -1.1,
    "severed": 0.3,
    "joined": -1.6,
    "gap": -8.3,
    "not digit": -3.4,
}
SKIP_WEIGHTS = {"skip": -1.3, "ink": -5.1, "height": -1.4, "attached": -1.3}

ORDINARY = 0.3
"""Most digits are within this distance of a training picture."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """A path reads runs of slivers as symbols, and skips the slivers between them."""

    slivers: Slivers
    runs: list[tuple[int, int]]
    pictures: Pixels
    probabilities: Floats
    """Runs by classes, from the model alone."""
    remoteness: Floats
    scores: Floats
    """Runs by symbols."""
    skips: Floats
    """For each sliver, the score of leaving it out."""

    def lengths(self, runs: Sequence[int]) -> Floats:
        lengths = self.slivers.lengths
        return np.array([lengths[slice(*self.runs[run])].sum() for run in runs])


def build_lattices(lines: Sequence[Line], model: ShapeModel) -> list[Lattice]:
    """The model sees the pieces of all the lines in one batch."""
    sliced = [(slivers, spans) for slivers in map(slice_line, lines) if (spans := runs(slivers))]
    if not sliced:
        return []
    features = as_features(
        as_digit(slivers.ink(*span), slivers.line.stroke) for slivers, spans in sliced for span in spans
    )
    seen = model.assess(features, confidence=True)
    assert seen.remoteness is not None
    ends = np.cumsum([len(spans) for _, spans in sliced])[:-1]
    parts = (np.split(whole, ends) for whole in (features.values, seen.probabilities, seen.remoteness))
    lattices = []
    for (slivers, spans), pictures, probabilities, remoteness in zip(sliced, *parts, strict=True):
        scores = _weighed(piece_traits(slivers, spans, probabilities, remoteness), PIECE_WEIGHTS)
        skips = _weighed(skip_traits(slivers), SKIP_WEIGHTS)
        lattices.append(Lattice(slivers, spans, pictures, probabilities, remoteness, scores, skips))
    return lattices


def _weighed(traits: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return np.asarray(sum(weight * traits[name] for name, weight in weights.items()))


def _beyond(values: Floats, limit: float) -> Floats:
    return np.maximum(values - limit, 0)


def piece_traits(
    slivers: Slivers, spans: list[tuple[int, int]], probabilities: Floats, remoteness: Floats
) -> dict[str, Floats]:
    """Each broadcasts to runs by symbols."""
    start, stop = np.array(spans).T[:, :, None]
    left, top, right, bottom = np.array([slivers.box(*span) for span in spans]).T[:, :, None] / HEIGHT
    positions = np.arange(len(slivers))
    inside = (start <= positions) & (positions < stop)
    first, second, contact = slivers.contacts.T
    severed = inside[:, first] != inside[:, second]
    cut = np.minimum(severed.sum(axis=1, keepdims=True), 1.0)
    fresh = np.diff(np.sort(np.where(inside, slivers.marks, slivers.marks[start])), axis=1) > 0
    reach = np.maximum.accumulate(np.where(inside, slivers.boxes[:, 2], 0), axis=1)
    gaps = (slivers.boxes[1:, 0] - reach[:, :-1]) * (inside[:, 1:] & inside[:, :-1]) / HEIGHT
    middle = np.average(slivers.boxes[:, 1] + slivers.boxes[:, 3], weights=slivers.areas) / 2 / HEIGHT
    symbols = np.arange(SYMBOLS)
    low = _beyond(top - bottom, -0.8)
    return {
        "piece": np.ones(1),
        "likeness": np.log(probabilities[:, :SYMBOLS] + 1e-5),
        "remote": _beyond(remoteness[:, None], ORDINARY),
        "low": low,
        "low one": low * (symbols == 1),
        "low zero": low * (symbols == 0),
        "tall": _beyond(bottom - top, 1.25),
        "wide": _beyond((right - left) / np.maximum(bottom - top, 0.8), 1.0),
        "adrift": _beyond(np.abs((top + bottom) / 2 - middle), 0.2),
        "cut": cut,
        "cut one": cut * (symbols == 1),
        "severed": (severed @ contact)[:, None] / slivers.line.stroke / 3,
        "joined": fresh.sum(axis=1, keepdims=True),
        "gap": gaps.max(axis=1, keepdims=True, initial=0),
        "not digit": np.asarray(symbols >= DIGITS, np.float64),
    }


def skip_traits(slivers: Slivers) -> dict[str, Floats]:
    heights = (slivers.boxes[:, 3] - slivers.boxes[:, 1]) / HEIGHT
    return {
        "skip": np.ones(len(slivers)),
        "ink": np.minimum(slivers.areas / slivers.line.stroke / HEIGHT, 3),
        "height": _beyond(np.minimum(heights, 1), 0.4),
        "attached": np.asarray(np.bincount(slivers.marks)[slivers.marks] > 1, np.float64),
    }
