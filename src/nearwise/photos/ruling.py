"""Tell the straight lines that were printed or ruled from those that are strokes of the writing."""

import cv2
import numpy as np

from nearwise.photos.pixels import Pixels, square, typical
from nearwise.photos.tracing import Chain

OVERLONG, SUSPECT = 2.8, 1.3
"""A line this many times the size of the writing near it is a rule; or this, if others resemble it."""
PALE = 0.65
"""A line with less than this share of the ink's darkness was not made by the pen."""
SLENDER = 25
"""Few strokes of a digit are straight for this many times their width."""
OTHER_HUE = 22
"""Degrees between the colours of two pens. Blue and black differ by about 27, and blue and red by 50."""
CLEAR = 0.05
"""Writing that is this share of the picture from all its sides was not cropped tight."""


def covered_by(dark: Pixels, chains: list[Chain]) -> Pixels:
    """Which pixels lie on one of the lines, or next to it."""
    lines = np.zeros_like(dark)
    for chain in chains:
        (lines.T if chain.upright else lines)[chain.window][chain.pixels] = 1
    return cv2.dilate(lines, square(3)).view(np.bool_)


def other_hues(chains: list[Chain], strokes: Pixels, colours: Pixels, step: int, pen: float) -> list[Chain]:
    """The lines at the frame that differ in colour from the curved `strokes`, a mask shrunk by `step`."""
    strong = [chain for chain in chains if chain.at_side and chain.shade > PALE**2 * pen]
    if colours.ndim == 2 or not strong or strokes.sum() < 30:
        return []
    small = cv2.erode(colours, square(step), anchor=(0, 0))[::step, ::step]
    paper = np.median(small[::8, ::8].reshape(-1, 3), axis=0)

    def hue(pixels: Pixels) -> Pixels:
        """How the light that the ink takes is shared among the channels."""
        taken = np.maximum(np.log((paper + 10) / (np.median(pixels, axis=0) + 10)), 0.01)
        return np.asarray(taken / np.linalg.norm(taken))

    def own(chain: Chain) -> Pixels:
        return hue((small.swapaxes(0, 1) if chain.upright else small)[chain.window][chain.pixels])

    writing = hue(small[strokes])
    return [chain for chain in strong if own(chain) @ writing < np.cos(np.radians(OTHER_HUE))]


def rules_among(
    chains: list[Chain], dark: Pixels, lined: Pixels, foreign: list[Chain], solid: float, pen: float
) -> list[Chain]:
    """The straight lines that are not strokes. The `foreign` ones are of another colour than the writing.

    All the lines together cover `lined`. Ink is darker than `solid`, and at most about `pen`.
    """
    if not chains:
        return []
    inner = _marks(dark > solid, covered_by(dark, [chain for chain in chains if chain.spanning]))
    loose = _is_loose(inner, dark.shape)
    curved = _marks(dark > solid, lined)
    slender = [chain for chain in chains if chain.length > SLENDER * chain.thickness]
    pale = pen * (PALE if loose else PALE**2)
    squared = sum(chain.spanning for chain in slender) > 3

    def in_family(chain: Chain) -> bool:
        return chain in slender and sum(map(chain.resembles, slender)) > 2

    def is_rule(chain: Chain) -> bool:
        size, written = _writing_near(chain, curved)
        if chain in foreign and (chain.spanning or chain in slender or chain.length > SUSPECT * size):
            return True
        if chain.spanning and loose and size > 5 * chain.thickness:
            return True
        if chain.spanning and (chain.shade < pale or in_family(chain) or (squared and chain in slender)):
            return True
        strip = chain.length > (2.2 if chain.upright else 1.3) * dark.shape[chain.upright]
        if strip and chain.thin and (chain.spanning and written > 1 if chain.upright else written > 0.6):
            return True  # no digit is that much longer than the picture is broad
        if in_family(chain):
            return chain.length > SUSPECT * size if size else sum(map(chain.resembles, slender)) > 4
        if chain.at_side and chain.shade < PALE**2 * pen:
            return True
        # The stem of a 1, a 7 or a 9 is longer than all the rest of its digit.
        suspect = chain.shade < pale or (loose and chain.at_side)
        return chain.thin and written > (0.4 if suspect else 1.2) and chain.length > OVERLONG * size

    rules = [chain for chain in chains if is_rule(chain)]
    # Where there are rules, so are the like of them: broken pieces, or the lines of a table's empty part.
    shades = [
        np.median([rule.shade for rule in rules if rule.upright == way] or [0]) for way in (False, True)
    ]
    table = sum(rule in slender and not rule.at_side for rule in rules) > 3
    return [
        chain
        for chain in chains
        if chain in rules
        or (chain.spanning and chain in slender and 0.7 * chain.shade < shades[not chain.upright])
        or chain.shade < min(1.2 * shades[chain.upright], pen * (PALE if chain.at_side else PALE**2))
        or (table and chain in slender and chain.length > OVERLONG * _writing_near(chain, curved)[0])
    ]


def _is_loose(marks: Pixels, shape: tuple[int, ...]) -> bool:
    """Whether the large marks stand clear of the frame, and one is more than a straight stroke."""
    sizes = marks[:, 2:4]
    large = marks[:, 4] > marks[:, 4].max(initial=0) / 2
    curved = (3 * sizes.min(axis=1) > sizes.max(axis=1)) & (marks[:, 4] < 0.7 * sizes.prod(axis=1))
    clearances = np.minimum(marks[:, :2], shape[::-1] - marks[:, :2] - sizes).min(axis=1)
    return bool(curved[large].any() and np.mean(clearances[large] > 3 + CLEAR * min(shape)) > 0.7)


def _writing_near(chain: Chain, marks: Pixels) -> tuple[float, float]:
    """The size of the largest mark near a line, and the extent of them all as a share of its length."""
    order = [0, 1, 2, 3] if chain.upright else [1, 0, 3, 2]
    across, along, deep, long = marks[:, order].T
    rows, columns = chain.window
    near = np.abs(across + deep / 2 - (rows.start + rows.stop) / 2) < chain.length / 2
    near &= np.abs(along + long / 2 - (columns.start + columns.stop) / 2) < chain.length
    sizes = np.clip(long, deep, 2 * deep)
    # Among many marks, the largest is a flourish or a heading.
    size = sizes[near].max(initial=0) if near.sum() < 10 else typical(sizes[near], sizes[near], 0.8)
    usual = typical(sizes, marks[:, 4], 0.5) if len(marks) else 0
    return float(max(size, usual)), float(np.hypot(deep, long)[near].sum() / chain.length)


def _marks(solid: Pixels, covered: Pixels) -> Pixels:
    """The left, top, width, height and area of each mark that is left when lines are lifted from under it."""
    rest = cv2.morphologyEx((solid & ~covered).view(np.uint8), cv2.MORPH_CLOSE, square(7)) & solid
    stats = cv2.connectedComponentsWithStats(rest)[2][1:]
    return np.asarray(stats[stats[:, 2:4].min(axis=1) > 1])
