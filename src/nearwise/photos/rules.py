"""Stage 2: erase ruled lines, grids and underlines, and mend the strokes that crossed them."""

from functools import cache

import cv2
import numpy as np

from nearwise.photos.pixels import Pixels

SLOPES = np.linspace(-0.45, 0.45, 91)
"""Rules are looked for up to 24 degrees from level or upright."""
SEARCH_SIDE = 400
"""Rules are traced on a copy no larger than this."""
SPAN = 0.93
"""A line that crosses this share of the picture may be a rule."""
OVERLONG = 2.2
"""So may a level one this many times as long as the writing that it touches is tall."""
HAIRLINE = 90
"""No stroke of a digit is straight for this many times its width."""
PALE = 0.7
"""A line with less than this share of the ink's darkness was not made by the pen."""


def erase_rules(dark: Pixels, floor: float, *, bold: bool) -> Pixels:
    """`dark` without its rules. Anything above `floor` is a mark.

    A line that could be the bar of a 7 or the stem of a 1 in a tight crop goes only if `bold` is set.
    """
    step = -(-max(dark.shape) // SEARCH_SIDE)
    small = cv2.dilate(dark, np.ones((step, step), np.uint8))[step // 2 :: step, step // 2 :: step]
    if not (small > floor).any():
        return dark
    pen = float(np.percentile(small[small > floor], 97))
    level = _trace(small, floor, pen, bold=bold, upright=False)
    upright = _trace(cv2.transpose(small), floor, pen, bold=bold, upright=True).T
    rules = np.maximum(level, upright)
    if not rules.any():
        return dark

    # Rules darken each other where they cross, and ink darkens them further.
    rules = np.maximum(rules, cv2.addWeighted(level, 0.8, upright, 0.8, 0))
    rules = cv2.resize(cv2.dilate(rules, np.ones((3, 3), np.uint8)), None, fx=step, fy=step, interpolation=0)
    rules = np.pad(rules, (0, step), mode="edge")[: dark.shape[0], : dark.shape[1]]
    cleared = np.where(dark > cv2.convertScaleAbs(rules, alpha=1.35, beta=floor), dark, 0)
    cleared = np.where(rules > 0, cleared, dark)

    width = (
        2
        * np.count_nonzero(rules)
        / max(np.count_nonzero(np.diff(rules > 0, axis=0)) + np.count_nonzero(np.diff(rules > 0, axis=1)), 1)
    )
    mended = cleared
    for degrees in (90, 60, 120, 35, 145, *((0,) if upright.any() else ())):
        bridge = _segment(round(1.6 * width) + 3 | 1, np.radians(degrees))
        mended = np.maximum(mended, cv2.morphologyEx(cleared, cv2.MORPH_CLOSE, bridge))
    return np.asarray(np.minimum(mended, dark))


@cache
def _segment(length: int, angle: float) -> Pixels:
    """A straight structuring element that is symmetric about its centre."""
    along = np.arange(length) - length // 2
    x, y = (np.rint(along * part).astype(int) for part in (np.cos(angle), np.sin(angle)))
    element = np.zeros((2 * y.max() + 1, 2 * x.max() + 1), np.uint8)
    element[y + y.max(), x + x.max()] = 1
    return element


def _trace(dark: Pixels, floor: float, pen: float, *, bold: bool, upright: bool) -> Pixels:
    """The darkness of the rules that run from left to right."""
    height, width = dark.shape
    rules = np.zeros_like(dark)
    marked = dark > floor
    slope, longest = _main_slope(marked)
    # A rule may bend with the page, so it is a chain of straight pieces, each too long to fit in small writing.
    piece = max(round(min(width * 0.6, max(width / 5, 60, min(1.5 * height, 100)))), 9) | 1
    if longest < 0.7 * piece:
        return rules
    thick = cv2.dilate(dark, np.ones((2, 1), np.uint8))
    straight = np.zeros_like(dark)
    for turn in (-2, -1, 0, 1, 2):
        element = _segment(piece, round(float(np.arctan(slope + 2 * turn / piece)), 3))
        core = cv2.erode(thick, element, borderType=cv2.BORDER_REPLICATE)
        straight = np.maximum(straight, cv2.dilate(core, element))
    # Measuring each line against its own ridge keeps its blurred flanks, and the paper's texture, apart from it.
    ridge = cv2.dilate(straight, np.ones((5, 1), np.uint8))
    count, chains, stats, _ = cv2.connectedComponentsWithStats(
        ((straight > floor) & (straight > ridge // 2)).view(np.uint8)
    )
    lengths = stats[:, cv2.CC_STAT_WIDTH]
    edge = (stats[:, 1] == 0) | (stats[:, 1] + stats[:, 3] == height)
    side = (stats[:, 0] == 0) | (stats[:, 0] + lengths == width)
    spanning = (lengths >= SPAN * width) | (edge & side & (lengths > width / 2))
    spanning[0] = False
    for chain in range(1, count):
        x, y, length, rise, area = stats[chain]
        if not spanning[chain] and upright and spanning.sum() < 2:
            continue
        window = np.s_[y : y + rise, x : x + length]
        own = chains[window] == chain
        shade = float(np.median(thick[window][own]))
        thickness = area / length
        pale = shade < PALE * pen
        if spanning[chain]:
            sure = pale or length > HAIRLINE * thickness or spanning.sum() > 2
            sure |= length > 2 * height and length > 20 * thickness
        else:
            _, _, boxes, _ = cv2.connectedComponentsWithStats((dark > max(pen / 3, floor)).view(np.uint8))
            near = (boxes[1:, 1] < y + rise + length / 4) & (boxes[1:, 1] + boxes[1:, 3] > y - length / 4)
            sure = length > OVERLONG * boxes[1:, 3][near].max(initial=0)
            sure |= (pale and side[chain]) or (length > 1.2 * height and length > 20 * thickness)
            if not sure and not (bold and length > 0.6 * width):
                continue
        if (sure or bold) and length > 8 * thickness:
            rules[window][own] = np.maximum(straight[window][own], round(shade))
    return rules


def _main_slope(marked: Pixels) -> tuple[float, float]:
    """The slope along which the marks line up best, and the most of them on one such line."""
    edges = marked[1:] & ~marked[:-1] if len(marked) > 1 else marked
    y, x = np.nonzero(edges)
    if not len(x):
        return 0.0, float(marked.shape[1])
    every = len(x) // 1500 + 1
    span = 2 * marked.shape[1] + len(marked)
    rows = (y[::every] - SLOPES[:, None] * x[::every] + marked.shape[1]).astype(np.intp)
    counts = np.bincount(
        (rows + span * np.arange(len(SLOPES))[:, None]).ravel(), minlength=span * len(SLOPES)
    )
    counts = counts.reshape(len(SLOPES), span)
    best = int((counts**2).sum(axis=1).argmax())
    return float(SLOPES[best]), float(np.convolve(counts[best], np.ones(3)).max() * every)
