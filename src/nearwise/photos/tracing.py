"""Trace the long, straight lines of a picture."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from nearwise.photos.pixels import Pixels

SLOPES = np.linspace(-0.5, 0.5, 101)
"""Rules are looked for up to 26 degrees from level or upright."""
SPAN = 0.93
"""A line that crosses this share of the picture spans it."""
THIN = 18
"""A line is thin if it is this many times as long as it is thick."""


@dataclass(frozen=True, eq=False)
class Chain:
    """A long, nearly straight line. It may bend, as a rule does with the page."""

    upright: bool
    """The window and pixels of an upright line are those of the transposed picture."""
    window: tuple[slice, slice]
    pixels: Pixels
    shade: float
    thickness: float
    spanning: bool
    at_side: bool

    @property
    def length(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def thin(self) -> bool:
        return self.length > THIN * self.thickness

    def resembles(self, other: "Chain") -> bool:
        """Whether another is parallel, of a like shade, and as long unless both span the picture."""
        as_long = (self.spanning and other.spanning) or 0.85 < other.length / self.length < 1.18
        return other.upright == self.upright and as_long and 0.6 < other.shade / self.shade < 1.6


@lru_cache(256)
def line_element(length: int, angle: float) -> Pixels:
    """A straight structuring element that is symmetric about its centre."""
    along = np.arange(-(length // 2), length // 2 + 1)
    x, y = (np.rint(along * part).astype(int) for part in (np.cos(angle), np.sin(angle)))
    element = np.zeros((2 * y.max() + 1, 2 * x.max() + 1), np.uint8)
    element[y + y.max(), x + x.max()] = 1
    return element


def straight(dark: Pixels, length: int, slopes: list[float]) -> Pixels:
    """The darkness that holds along some segment of this length and one of these slopes."""
    elements = [line_element(length, np.arctan(slope)) for slope in slopes]
    opened = [cv2.dilate(cv2.erode(dark, element), element) for element in elements]
    return np.asarray(np.max(opened, axis=0))


def trace(dark: Pixels, floor: float, *, upright: bool) -> tuple[float, list[Chain]]:
    """The main slope of the level lines, or of the upright ones, and the lines that follow it."""
    dark = cv2.transpose(dark) if upright else dark
    height, width = dark.shape
    # Each link of a chain is too long to fit in a digit, unless the digit fills the picture.
    link = round(max(min(width * 0.6, max(min(width / 5, 80), 60, min(1.5 * height, 100))), 9))
    slope, longest = _main_slope(dark, floor)
    if longest < 0.6 * link:
        return slope, []
    thick = cv2.dilate(dark, np.ones((2, 1), np.uint8))
    # In perspective, lines converge, and more so the further apart they can be.
    turns = int(np.clip(2 * height / link - 3, 2, 6))
    opened = straight(thick, link, [slope + 2 * turn / link for turn in range(-turns, turns + 1)])
    # Measuring each line against its own ridge parts it from its blurred flanks and from the paper's texture.
    ridges = (opened > floor) & (opened > cv2.dilate(opened, np.ones((5, 1), np.uint8)) // 2)
    _, owners, stats, _ = cv2.connectedComponentsWithStats(ridges.view(np.uint8))
    peaks = cv2.dilate(dark, np.ones((5, 1), np.uint8))  # the flank of a stroke is not a pale line
    chains = []
    for label, (x, y, length, rise, _) in enumerate(stats[1:].tolist(), 1):
        window = slice(y, y + rise), slice(x, x + length)
        pixels = owners[window] == label
        # Writing only ever adds to a rule, so its shade and thickness are those of its lighter columns.
        shades, depths = (peaks[window] * pixels).max(axis=0), pixels.sum(axis=0)
        shade, thickness = float(np.sort(shades)[length // 7]), float(np.sort(depths)[length // 3])
        at_side = x == 0 or x + length == width
        corner = at_side and (y == 0 or y + rise == height) and rise > 2 * thickness and length > width / 2
        if length > 8 * thickness:
            spanning = corner or length >= SPAN * width
            chains.append(Chain(upright, window, pixels, shade, thickness, spanning, at_side))
    return slope, chains


def _main_slope(dark: Pixels, floor: float) -> tuple[float, float]:
    """The slope along which the marks' upper edges line up best, and the most of them on one such line."""
    rise = cv2.subtract(dark, np.pad(dark, ((2, 0), (0, 0)))[:-2])
    edges = rise > max(floor, 0.12 * int(rise.max()))
    y, x = np.nonzero(np.diff(edges.view(np.int8), axis=0, prepend=np.int8(0)) > 0)
    every = len(x) // 1500 + 1
    span = 2 * dark.shape[1] + len(dark)
    rows = (y[::every] - SLOPES[:, None] * x[::every] + dark.shape[1]).astype(np.intp)
    rows += span * np.arange(len(SLOPES))[:, None]
    counts = np.bincount(rows.ravel(), minlength=span * len(SLOPES)).reshape(len(SLOPES), span)
    best = int(np.einsum("ij,ij->i", counts, counts).argmax())
    return float(SLOPES[best]), float(np.convolve(counts[best], np.ones(3)).max() * every)
