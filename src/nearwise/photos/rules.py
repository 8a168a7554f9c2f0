"""Erase ruled lines, grids and underlines, and mend the strokes that crossed them."""

from typing import NamedTuple

import cv2
import numpy as np

from nearwise.photos.boxes import erase_boxes
from nearwise.photos.pixels import Pixels, square, stroke_width
from nearwise.photos.ruling import covered_by, other_hues, rules_among
from nearwise.photos.tracing import line_element, straight, trace

SEARCH_SIDE, LEAST_SIDE, COARSEST = 500, 60, 4
"""Rules are traced on a copy this long, but no narrower than this, and at most this many times smaller."""
UNEVEN, OVERWRITTEN = 1.2, 0.2
"""A rule may be this many times its usual darkness. With this share of the ink's more, there is ink on it."""
THICKENED = 2.0
"""Where a rule is this many times its usual width, a stroke lies against it."""
SHORTEST_WALL = 21
"""In pixels. The upright sides of boxes are kept as rules, since they may part a table's columns."""
CROSSINGS = (90, 60, 120, 35, 145)
"""The angles to a rule at which a stroke is mended across it."""


class Rules(NamedTuple):
    """The darkness that was erased as rules."""

    level: Pixels
    upright: Pixels


def erase_rules(dark: Pixels, colours: Pixels, floor: float, *, ruled: bool) -> tuple[Pixels, Rules]:
    """`dark` without its rules. Above `floor` is ink. On `ruled` paper, any line that spans it is a rule."""
    step = max(min(-(-max(dark.shape) // SEARCH_SIDE), min(dark.shape) // LEAST_SIDE, COARSEST), 1)
    small = np.ascontiguousarray(cv2.dilate(dark, square(step), anchor=(0, 0))[::step, ::step])
    floor = max(floor, 2 * float(np.median(small[::4, ::4])))  # the darkest of each block is grainier
    found = [np.zeros_like(dark)] * 2
    if not (small > floor).any():
        return dark, Rules(*found)
    slopes, traced = zip(*(trace(small, floor, upright=upright) for upright in (False, True)), strict=True)
    chains = traced[0] + traced[1]
    lined = covered_by(small, chains)
    curved = small[(small > floor) & ~lined]
    pen = float(np.percentile(small[small > floor], 97))
    if len(curved) > 30:  # the rules may be darker than the writing
        pen = max(float(np.percentile(curved, 97)), 0.6 * pen)
    foreign = other_hues(chains, (small > 0.6 * pen) & ~lined, colours, step, pen)
    rules = rules_among(chains, small, lined, foreign, max(pen / 2, floor), pen)
    rules += [chain for chain in chains if ruled and chain.spanning and chain not in rules]
    layers = []
    for upright, slope in enumerate(slopes):
        shades = np.zeros_like(small.T if upright else small, order="C")
        for chain in rules:
            if chain.upright == upright:  # the fine lines of a table vary more than ruled paper does
                shade = chain.shade if chain.at_side else min(1.5 * chain.shade, 255)
                shades[chain.window][chain.pixels] = round(shade)
        if shades.any():
            layer = _at_full_size(shades, step, cv2.transpose(dark) if upright else dark, slope)
            found[upright] = cv2.transpose(layer) if upright else layer
            layers.append((found[upright], np.pi / 2 - np.arctan(slope) if upright else np.arctan(slope)))
    if sum(chain.upright for chain in rules) < 2 and sum(chain.spanning for chain in rules) < 3:
        unboxed = erase_boxes(dark, max(floor, pen / 4))
        if unboxed is not dark:
            walls = straight(cv2.transpose((dark - unboxed) * (dark > pen / 4)), SHORTEST_WALL, [slopes[1]])
            found[1] = cv2.max(found[1], cv2.transpose(walls))
            dark, layers = unboxed, [(cv2.min(layer, unboxed), angle) for layer, angle in layers]
    return _lifted(dark, layers, floor, pen) if layers else dark, Rules(*found)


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
        across = line_element(min(round(THICKENED * width) + 1, 41), angle + np.pi / 2)
        thick = cv2.morphologyEx(own, cv2.MORPH_OPEN, across)
        cleared = cv2.max(cleared, thick * (thick > max(pen / 2, floor)))
    mended = cleared
    for angle in [*(layers[0][1] + np.radians(CROSSINGS)), *(angle for _, angle in layers[:-1])]:
        bridge = line_element(min(round(2.2 * max(widths)) + 6, 41), angle)
        mended = cv2.max(mended, cv2.morphologyEx(cleared, cv2.MORPH_CLOSE, bridge))
    return cv2.min(mended, dark)


def _at_full_size(shades: Pixels, step: int, dark: Pixels, slope: float) -> Pixels:
    """The rules' darkness, narrowed to the pixels that lie along one, so that writing beside it stays."""
    shades = cv2.dilate(shades, np.ones((5 if step < 3 else 3, 3), np.uint8))
    coarse = cv2.resize(shades, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    along = straight(cv2.dilate(dark, np.ones((3, 1), np.uint8)), 13 + 5 * step, [slope])
    return cv2.min(coarse[: len(dark), : dark.shape[1]], along)
