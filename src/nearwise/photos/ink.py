"""Find the writing in a photo, at the scale that suits it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from nearwise.photos.clutter import MOST_MARKS, without_clutter
from nearwise.photos.paper import darkness, grey_of
from nearwise.photos.photo import Photo
from nearwise.photos.pixels import SOLID, Matrix, Pixels, marks_of, shift, square, stroke_width, typical
from nearwise.photos.rules import Rules, erase_rules

FIRST_PIXELS, MOST_PIXELS, LONGEST_SIDE = 400 * 400, 12_500_000, 12_000
"""The size of the first view of a photo, and the limits of any other."""
BEST_PEN, SMALL, LARGE = 3.0, 32, 160
"""Writing is looked at with strokes this many pixels wide, but with characters between these sizes."""
NEAR_ENOUGH = 1.5
"""A view within this factor of that scale is kept."""
WIDEST_PENS = 6
"""Once the pen has been measured, anything this many times wider is shadow."""
FAINTEST = 8
"""Marks that take less than this, of 255, from the paper's brightness are never writing."""
STRENGTH = 0.33
"""A mark must somewhere be this share as dark as the darkest ink."""
SAMPLE = 300
"""The way up of a page is settled on about this many of its marks."""
WINDOW = 15
"""A stroke is measured against the darkest pixel within a square of this side."""


class Look(NamedTuple):
    """What is assumed of a photo: that its ink is light, that it lacks a margin, or that it is ruled."""

    light: bool = False
    margin: bool = False
    ruled: bool = False


@dataclass(frozen=True, eq=False)
class Ink:
    pixels: Pixels
    """Each pixel's share of a full stroke, of 255. It is 0 away from the writing."""
    dark: Pixels
    """The share of the paper's brightness that each pixel lacks, of 255."""
    rules: Rules
    from_photo: Matrix

    @cached_property
    def area(self) -> int:
        return max(int(np.count_nonzero(self.pixels > SOLID)), 1)

    @cached_property
    def crowded(self) -> bool:
        """Whether it has more marks than are looked at."""
        return len(marks_of(self.pixels)[1]) > MOST_MARKS

    def sample(self) -> Self:
        """The square in the middle of the writing that holds SAMPLE marks, or all of it if it has fewer."""
        centres = marks_of(self.pixels)[2][1:]
        if len(centres) <= SAMPLE:
            return self
        middle = np.median(centres, axis=0)
        reach = np.sort(np.abs(centres - middle).max(axis=1))[SAMPLE]
        (left, top), (right, bottom) = np.add.outer([-reach, reach + 1], middle).clip(0).astype(int).tolist()
        pixels, dark, *rules = (
            each[top:bottom, left:right] for each in (self.pixels, self.dark, *self.rules)
        )
        return type(self)(pixels, dark, Rules(*rules), shift(-left, -top) @ self.from_photo)

    def turned(self, quarters: int) -> Self:
        """The ink after this many clockwise quarter turns."""
        if not quarters:
            return self
        pixels, dark, level, upright = (
            cv2.rotate(each, cv2.ROTATE_90_CLOCKWISE) for each in (self.pixels, self.dark, *self.rules)
        )
        turn = np.array([[0, -1, len(self.pixels) - 1], [1, 0, 0], [0, 0, 1]])
        return type(self)(pixels, dark, Rules(upright, level), turn @ self.from_photo).turned(quarters - 1)


def first_scale(photo: Photo) -> float:
    """The scale of the first view of a photo. Only a very small photo is enlarged."""
    _, _, width, height = photo.part
    wanted = max((FIRST_PIXELS / width / height) ** 0.5, 60 / min(width, height))
    return float(min(wanted, _largest(photo), max(64 / max(width, height), 1)))


def _largest(photo: Photo) -> float:
    _, _, width, height = photo.part
    return float(min((MOST_PIXELS / width / height) ** 0.5, LONGEST_SIDE / max(width, height)))


def find_ink(photo: Photo, look: Look) -> Ink:
    """The writing in a photo. It takes up to three tries, each at the scale that the one before suggests."""
    scale, widest = first_scale(photo), np.inf
    for tries_left in (2, 1, 0):
        view, matrix = photo.view(scale)
        if look.margin:
            room, white = min(view.shape[:2]) // 2, np.percentile(view, 95, axis=(0, 1)).ravel().tolist()
            view = cv2.copyMakeBorder(view, room, room, room, room, cv2.BORDER_CONSTANT, value=white)
            matrix = shift(room, room) @ matrix
        pixels, dark, rules = _ink_of(~view if look.light else view, widest, ruled=look.ruled)
        pen = stroke_width(pixels)
        wanted = min(_better_scale(pixels, pen, scale), _largest(photo))
        if not tries_left or 1 / NEAR_ENOUGH < wanted / scale < NEAR_ENOUGH:
            break
        scale, widest = wanted, WIDEST_PENS * max(pen * wanted / scale, BEST_PEN) if pen else np.inf
    return Ink(pixels, dark, rules, matrix)


def _better_scale(ink: Pixels, pen: float, scale: float) -> float:
    """The scale that suits the writing in `ink`, which was seen at `scale` with a pen this wide."""
    stats = marks_of(ink)[1][1:]
    if not len(stats):
        return max(scale, 0.4)  # at which the smallest legible writing shows
    areas = stats[:, 4]
    short, long = np.sort(stats[:, 2:4]).T
    # A long mark is several characters, unless it is a single stroke.
    size = typical(np.where(areas < 1.6 * pen * long, long, np.minimum(long, 1.5 * short)), areas, 0.4)
    factor = float(np.clip(BEST_PEN / pen, SMALL / size, LARGE / size))
    # Enlarging adds no detail, but it keeps the strokes of very small writing apart.
    return min(scale * factor, max(1, min(scale * SMALL / size, 3) if size > 7 * scale else 1))


def _ink_of(colours: Pixels, widest: float, *, ruled: bool) -> tuple[Pixels, Pixels, Rules]:
    dark, noise = darkness(grey_of(colours), widest)
    dark, rules = erase_rules(dark, colours, max(2 * noise, 0.75 * FAINTEST), ruled=ruled)

    # Writing has sharp edges, which shading and the inside of a dark patch have not.
    steep = np.clip(9 * noise, 1.3 * FAINTEST, 4.5 * FAINTEST)
    darkest = cv2.dilate(dark, square(WINDOW))
    sharp = darkest - cv2.erode(dark, square(WINDOW)) > steep
    marked = dark[sharp & (dark > max(3 * noise, FAINTEST))]
    if len(marked) < 8:
        return np.zeros_like(dark), dark, rules
    middle, _ = cv2.threshold(marked, 0, 255, cv2.THRESH_OTSU)  # leaves out what shows through the paper
    level = float(np.percentile(marked[marked >= middle], 85))

    # Each stroke is measured against its own darkness, so that a pen which fades stays one line.
    clear = min(max(5 * noise, FAINTEST), 0.7 * level)
    least = round(max(0.85 * STRENGTH * level, clear))
    ink = cv2.divide(dark, darkest.clip(least, round(level)), scale=255)

    # Faint marks stay only beside a strong one.
    count, marks = cv2.connectedComponents(cv2.dilate((ink > SOLID).view(np.uint8), square(4)))
    strong = np.zeros(count, np.uint8)
    strong[marks[sharp & (dark >= max(STRENGTH * level, clear))]] = 1
    strong[0] = 0
    return without_clutter(ink * strong.take(np.asarray(marks, np.intp)), dark, cv2.max(*rules)), dark, rules
