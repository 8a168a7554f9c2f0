"""The columns of a ruled sheet, from its upright rules, and its rows, from where the writing is densest."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from nearwise.photos.pixels import Floats, Integers, Pixels, typical

# In heights of the writing:
SHORTEST, DOUBLE = 1.5, 0.7
"""Pieces of rule are at least this long, and those this close are one wall, as a double rule is."""
ROW_BLUR = 0.35
"""How far the middle of a character strays from that of its row."""

FULL = 0.6
"""A wall has this share of the usual one's length. Shorter rules are headings, or show through the paper."""
OVERRUN = 0.1
"""A wall is taken to go on for this share of its length beyond its ends."""


class Walls(NamedTuple):
    """The rules between a table's columns, from the left."""

    places: Floats
    """For each wall and row of pixels, the wall's x in that row, or at its nearer end."""
    ends: Floats
    """The top and the bottom of each."""

    @classmethod
    def of(cls, rules: Pixels, size: float) -> Self:
        """The walls in a picture of upright rules, beside writing of this height."""
        rows, pieces = np.arange(len(rules)), []
        for outline in cv2.findContours(rules, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
            x, y = outline[:, 0].T
            if np.ptp(y) > SHORTEST * size:
                pieces.append((np.polyval(np.polyfit(y, x, 1), len(rules) / 2), outline[:, 0]))
        pieces.sort(key=lambda piece: piece[0])
        starts = np.flatnonzero(np.diff([middle for middle, _ in pieces], prepend=-np.inf) > DOUBLE * size)
        places, ends, lengths = [], [], []
        for wall in np.split(np.arange(len(pieces)), starts)[1:]:
            x, y = np.vstack([pieces[piece][1] for piece in wall]).T
            own = np.unique(y)
            places.append(np.polyval(np.polyfit(y, x, 2), rows.clip(own[0], own[-1])))
            ends.append(own[[0, -1]] + OVERRUN * len(own) * np.array([-1, 1]))
            lengths.append(len(own))
        long = np.array(lengths)
        kept = long > FULL * typical(long, long, 0.5) if lengths else long > 0
        return cls(np.reshape(places, (-1, len(rules)))[kept], np.reshape(ends, (-1, 2))[kept])

    def offsets(self, x: Floats, y: Floats) -> Floats:
        """For each wall and point, how far the point is to the right of the wall."""
        return np.asarray(x - self.places[:, y.astype(np.intp).clip(0, self.places.shape[1] - 1)])

    def columns(self, x: Floats, y: Floats) -> Integers:
        """For each point, the number of the nearest wall on its left, 0 for none, or -1 beside no wall."""
        beside = (self.ends[:, :1] <= y) & (y <= self.ends[:, 1:])
        numbers = np.arange(1, len(self.ends) + 1)[:, None] * (self.offsets(x, y) > 0)
        return np.asarray(np.where(beside, numbers, -1).max(axis=0, initial=-1))


NO_WALLS = Walls(np.zeros((0, 1)), np.zeros((0, 2)))


def rows_at(y: Floats, weights: Floats, size: float) -> Integers:
    """For each height on the page, its row from 0: the nearest peak of their density.

    A tail that hangs into the next row weighs too little to join the two.
    """
    steps = np.rint((y - y.min()) / size * 10).astype(np.intp) + 1
    bell = cv2.getGaussianKernel(2 * (reach := round(30 * ROW_BLUR)) + 1, 10 * ROW_BLUR).ravel()
    density = np.convolve(np.bincount(steps, weights, steps.max() + 2), bell)[reach:-reach]
    peaks = 1 + np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:]))
    return np.asarray(np.searchsorted((peaks[1:] + peaks[:-1]) / 2, steps))
