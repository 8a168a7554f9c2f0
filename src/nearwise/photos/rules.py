"""Erase ruled lines, grids and underlines, and mend the strokes that crossed them."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from nearwise.photos.boxes import erase_boxes
from nearwise.photos.pixels import Pixels, square, stroke_width

SLOPES = np.linspace(-0.5, 0.5, 101)
"""Rules are looked for up to 26 degrees from level or upright."""
SEARCH_SIDE, LEAST_SIDE = 400, 60
"""Rules are traced on a copy this long, unless it would then be narrower than this."""
SPAN = 0.93
"""A line that crosses this share of the picture may be a rule."""
OVERLONG = 2.2
"""So may one this many times as long as the writing near it is tall."""
HAIRLINE = 90
"""No stroke of a digit is straight for this many times its width."""
PALE = 0.7
"""A line with less than this share of the ink's darkness was not made by the pen."""
MARGIN = 0.04
"""A tight crop leaves under this share of the height above or below the writing, and little opposite."""
UNEVEN, OVERWRITTEN = 1.2, 0.2
"""A rule may be this many times its usual darkness. With this share of the ink's more, there is ink on it."""
THICKENED = 2.0
"""So there is where it is this many times its usual width."""
CROSSINGS = (90, 60, 120, 35, 145)
"""The angles to a rule at which a stroke is mended across it."""


@dataclass(frozen=True, eq=False)
class _Chain:
    """A long, nearly straight line from left to right. It may bend, as a rule does with the page."""

    window: tuple[slice, slice]
    pixels: Pixels
    shade: float
    thickness: float
    spanning: bool
    at_side: bool

    @property
    def length(self) -> int:
        return int(self.pixels.shape[1])


def erase_rules(dark: Pixels, floor: float, *, bold: bool) -> Pixels:
    """`dark` without its rules. Anything above `floor` is a mark.

    A line that could be the bar of a 7 or the stem of a 1 in a tight crop goes only if `bold` is set.
    """
    step = max(min(-(-max(dark.shape) // SEARCH_SIDE), min(dark.shape) // LEAST_SIDE), 1)
    small = cv2.dilate(dark, square(step))[::step, ::step]
    if not (small > floor).any():
        return dark
    pen = float(np.percentile(small[small > floor], 97))
    views = [np.ascontiguousarray(view) for view in (small, small.T)]
    traced = [_trace(view, floor) for view in views]
    level, standing = ([chain for chain in chains if chain.spanning] for _, chains in traced)
    strip = small.shape[1] > 1.5 * len(small)  # cut close around one line, so a 1 may span it
    ruled = len(level + standing) > 2 and (bool(level) or not strip)
    if not ruled and (unboxed := erase_boxes(dark, max(floor, pen / 4))) is not dark:
        return unboxed
    margins = _margins(small, pen, level, standing)
    # The stem and bar of a 4 both span a tight crop, and hide its ends.
    crossed = level and standing and min(chain.shade for chain in level + standing) > PALE * pen
    tight = min(margins) < 3 * MARGIN if crossed else min(margins) < MARGIN and max(margins) < 3 * MARGIN
    if tight and small.shape[1] < 2 * len(small) and not (ruled or bold):
        return dark  # cut close around one digit

    layers = []
    for upright, (view, (slope, chains)) in enumerate(zip(views, traced, strict=True)):
        shades = np.zeros_like(view)
        for chain in chains:
            if upright and strip and not (ruled and (len(level) > 1 or chain.shade < PALE * pen)):
                continue
            expected = bold or ruled or (chain.spanning and min(margins) > MARGIN)
            if _is_rule(chain, view, floor, pen, expected=expected, upright=bool(upright)):
                shades[chain.window][chain.pixels] = round(chain.shade)
        if shades.any():
            layer = _at_full_size(shades, step, cv2.transpose(dark) if upright else dark, slope)
            angle = np.arctan(slope)
            layers.append((cv2.transpose(layer), np.pi / 2 - angle) if upright else (layer, angle))
    return _lifted(dark, layers, floor, pen) if layers else dark


def _margins(dark: Pixels, pen: float, level: list[_Chain], standing: list[_Chain]) -> tuple[float, float]:
    """The shares of the height above and below the writing, not counting lines that span the picture."""
    lines = np.zeros_like(dark)
    for view, chains in ((lines, level), (lines.T, standing)):
        for chain in chains:
            view[chain.window][chain.pixels] = 1
    lines = cv2.dilate(lines, square(3))
    rest = (dark >= pen / 2) & (lines == 0)
    if np.count_nonzero(rest) < len(dark):
        return 0, 0 if standing and not level else 1  # a lone 1, or no writing at all
    rows = np.flatnonzero(rest.any(axis=1))
    return rows[0] / len(dark), 1 - (rows[-1] + 1) / len(dark)


def _lifted(dark: Pixels, layers: list[tuple[Pixels, float]], floor: float, pen: float) -> Pixels:
    """Take each layer of rules, which runs at an angle, out from under the writing."""
    # Ink and rules each take a share of the light that the others leave.
    first, last = layers[0][0], layers[-1][0]
    rules = first if first is last else 255 - cv2.multiply(~first, ~last, scale=1 / 255)
    added = max(floor, OVERWRITTEN * pen)
    inked = dark > cv2.convertScaleAbs(rules, alpha=UNEVEN - added / 255, beta=added)
    cleared = dark * (inked | (rules <= floor / 2))
    widths = [
        stroke_width(cv2.convertScaleAbs(cv2.min(layer, dark), alpha=255 / max(layer.max(), 1)))
        for layer, _ in layers
    ]
    for (layer, angle), (other, _), width in zip(layers, layers[::-1], widths, strict=True):
        # Where a stroke lies against a rule, the two are thicker than the rule alone.
        own = dark if other is layer else dark * (inked | (other <= floor / 2))
        across = _line_element(min(round(THICKENED * width) + 1, 41), angle + np.pi / 2)
        thick = cv2.morphologyEx(own, cv2.MORPH_OPEN, across)
        cleared = cv2.max(cleared, thick * (thick > max(pen / 2, floor)))
    mended = cleared
    for angle in [*(layers[0][1] + np.radians(CROSSINGS)), *(angle for _, angle in layers[:-1])]:
        bridge = _line_element(min(round(2.2 * max(widths)) + 6, 41), angle)
        mended = cv2.max(mended, cv2.morphologyEx(cleared, cv2.MORPH_CLOSE, bridge))
    return cv2.min(mended, dark)


@lru_cache(256)
def _line_element(length: int, angle: float) -> Pixels:
    """A straight structuring element that is symmetric about its centre."""
    along = np.arange(-(length // 2), length // 2 + 1)
    x, y = (np.rint(along * part).astype(int) for part in (np.cos(angle), np.sin(angle)))
    element = np.zeros((2 * y.max() + 1, 2 * x.max() + 1), np.uint8)
    element[y + y.max(), x + x.max()] = 1
    return element


def _straight(dark: Pixels, length: int, slopes: list[float]) -> Pixels:
    """The darkness that holds along some segment of this length and one of these slopes."""
    elements = [_line_element(length, np.arctan(slope)) for slope in slopes]
    opened = [cv2.dilate(cv2.erode(dark, element), element) for element in elements]
    return np.asarray(np.max(opened, axis=0))


def _trace(dark: Pixels, floor: float) -> tuple[float, list[_Chain]]:
    height, width = dark.shape
    # Each link of a chain is too long to fit in a digit, unless the digit fills the picture.
    link = round(max(min(width * 0.6, max(min(width / 5, 80), 60, min(1.5 * height, 100))), 9))
    slope, longest = _main_slope(dark > floor)
    if longest < 0.6 * link:
        return slope, []
    thick = cv2.dilate(dark, np.ones((2, 1), np.uint8))
    straight = _straight(thick, link, [slope + 2 * turn / link for turn in range(-2, 3)])
    # Measuring each line against its own ridge parts it from its blurred flanks and from the paper's texture.
    ridges = (straight > floor) & (straight > cv2.dilate(straight, np.ones((5, 1), np.uint8)) // 2)
    _, owners, stats, _ = cv2.connectedComponentsWithStats(ridges.view(np.uint8))
    chains = []
    for label, (x, y, length, rise, _) in enumerate(stats[1:].tolist(), 1):
        window = slice(y, y + rise), slice(x, x + length)
        pixels = owners[window] == label
        # Writing only ever adds to a rule, so its shade and thickness are those of its lighter columns.
        columns = (thick[window] * pixels).max(axis=0), pixels.sum(axis=0)
        shade, thickness = (float(np.sort(values)[length // 3]) for values in columns)
        at_side = x == 0 or x + length == width
        corner = at_side and (y == 0 or y + rise == height) and rise > 2 * thickness and length > width / 2
        if length > 8 * thickness:
            chains.append(_Chain(window, pixels, shade, thickness, corner or length >= SPAN * width, at_side))
    return slope, chains


def _main_slope(marked: Pixels) -> tuple[float, float]:
    """The slope along which the marks' upper edges line up best, and the most of them on one such line."""
    y, x = np.nonzero(np.diff(marked.view(np.int8), axis=0, prepend=np.int8(0)) > 0)
    every = len(x) // 1500 + 1
    span = 2 * marked.shape[1] + len(marked)
    rows = (y[::every] - SLOPES[:, None] * x[::every] + marked.shape[1]).astype(np.intp)
    rows += span * np.arange(len(SLOPES))[:, None]
    counts = np.bincount(rows.ravel(), minlength=span * len(SLOPES)).reshape(len(SLOPES), span)
    best = int(np.einsum("ij,ij->i", counts, counts).argmax())
    return float(SLOPES[best]), float(np.convolve(counts[best], np.ones(3)).max() * every)


def _is_rule(chain: _Chain, dark: Pixels, floor: float, pen: float, *, expected: bool, upright: bool) -> bool:
    pale, slender = chain.shade < PALE * pen, chain.length > 20 * chain.thickness
    if chain.length > 1.2 * len(dark) and slender and not upright:
        return True
    if chain.spanning:
        return expected or pale or (slender and not upright) or chain.length > HAIRLINE * chain.thickness
    if chain.at_side and ((pale and not upright) or (expected and (pale or slender))):
        return True
    if upright:
        return False  # it is as likely a 1
    stats = cv2.connectedComponentsWithStats((dark > max(pen / 3, floor)).view(np.uint8))[2][1:]
    tops, heights, rows = stats[:, 1], stats[:, 3], chain.window[0]
    near = (tops < rows.stop + chain.length / 4) & (tops + heights > rows.start - chain.length / 4)
    return bool(chain.length > OVERLONG * heights[near].max(initial=0))


def _at_full_size(shades: Pixels, step: int, dark: Pixels, slope: float) -> Pixels:
    """The rules' darkness, narrowed to the pixels that lie along one, so that writing beside it stays."""
    shades = cv2.dilate(shades, square(3))
    coarse = cv2.resize(shades, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    along = _straight(cv2.dilate(dark, np.ones((3, 1), np.uint8)), 13 + 5 * step, [slope])
    return cv2.min(coarse[: len(dark), : dark.shape[1]], along)
