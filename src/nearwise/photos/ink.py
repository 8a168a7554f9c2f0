"""Tell ink from paper, whatever the light."""

from dataclasses import dataclass

import cv2
import numpy as np

from nearwise.photos.pixels import SOLID, Pixels, square
from nearwise.photos.rules import erase_rules

DARKEST_PAPER = 0.5
"""Noise in anything darker than this share of the brightest paper, such as a desk, is not amplified."""
FAINTEST = 12
"""Marks that take less than this, of 255, from the paper's brightness are never writing."""


@dataclass(frozen=True)
class Cleaning:
    """One guess at how the picture was written. The defaults suit most pictures."""

    reach: float = 1 / 4
    """The widest stroke, as a share of the shorter side. Anything wider is shadow."""
    strength: float = 0.33
    """A mark must somewhere be this share as dark as the darkest ink."""
    bold_rules: bool = False
    """Also erase the straight lines that a pen could have made as part of a digit."""


def find_ink(grey: Pixels, cleaning: Cleaning) -> Pixels:
    """Each pixel's share of a full stroke of dark ink, of 255. It is 0 away from the writing."""
    reach = max(round(min(grey.shape) * cleaning.reach), round(90 * cleaning.reach)) | 1
    dark, noise = _darkness(grey, reach)
    dark = erase_rules(dark, max(2 * noise, FAINTEST / 2), bold=cleaning.bold_rules)

    window = min(reach, 31) // 2 | 1
    steep = np.clip(7 * noise, 1.7 * FAINTEST, 3 * FAINTEST)
    # Writing has sharp edges, which shading and the inside of a dark patch have not.
    sharp = cv2.morphologyEx(dark, cv2.MORPH_GRADIENT, square(window)) > steep
    marked = dark[sharp & (dark > max(3 * noise, FAINTEST))]
    if len(marked) < 8:
        return np.zeros_like(dark)
    middle, _ = cv2.threshold(marked, 0, 255, cv2.THRESH_OTSU)  # leaves out what shows through the paper
    level = float(np.percentile(marked[marked >= middle], 85))

    # Each stroke is measured against its own darkness, so that a pen which fades stays one line.
    clear = min(max(5 * noise, FAINTEST), 0.7 * level)
    least = round(max(0.85 * cleaning.strength * level, clear))
    ink = cv2.divide(dark, cv2.dilate(dark, square(window)).clip(least, round(level)), scale=255)

    # Faint marks stay only beside a strong one.
    around = cv2.dilate((ink > SOLID).view(np.uint8), square(max(window // 3, 3)))
    count, marks = cv2.connectedComponents(around)
    strong = np.zeros(count, np.uint8)
    strong[marks[sharp & (dark >= max(cleaning.strength * level, clear))]] = 1
    strong[0] = 0
    return np.asarray(ink * strong.take(np.asarray(marks, np.intp)))


def _filled(grey: Pixels, reach: int) -> Pixels:
    """A closing that takes a dark area at the frame to go on outside it, if it is part of a shadow."""
    shadows = cv2.erode(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square(reach)), square(reach), iterations=4)
    padded = np.pad(np.maximum(grey, shadows), reach, mode="edge")
    padded[reach:-reach, reach:-reach] = grey
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square(reach))[reach:-reach, reach:-reach]


def _darkness(grey: Pixels, reach: int) -> tuple[Pixels, float]:
    """The share of the paper's brightness that each pixel lacks, of 255, and its spread on bare paper."""
    if min(grey.shape) > 100:
        grey = np.asarray(cv2.GaussianBlur(grey, (3, 3), 0))
    # A closing fills in whatever is thinner than `reach`, yet follows the sharp edge of a shadow or a page.
    step = max(reach // 24, 1)
    brightest = cv2.dilate(grey, square(step))[step // 2 :: step, step // 2 :: step]
    coarse = _filled(brightest, reach // step | 1)
    paper = cv2.resize(coarse, grey.shape[::-1])
    if step > 1:
        # Where the paper's brightness changes within a step, only the full-size picture places the edge.
        near = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square(4 * step + 1))
        paper = np.maximum(near, cv2.resize(cv2.erode(coarse, square(5)), grey.shape[::-1]))
    dimmest = max(round(DARKEST_PAPER * int(coarse.max())), 1)
    dark = cv2.divide(cv2.subtract(paper, grey), np.maximum(paper, dimmest), scale=255)
    sample = dark[:: max(len(dark) // 100, 1), :: max(dark.shape[1] // 100, 1)]
    low, middle = np.percentile(sample, (16, 50))  # ink may cover almost half, so only these are paper
    return np.asarray(np.maximum(dark, round(middle)) - round(middle)), float(middle - low)
