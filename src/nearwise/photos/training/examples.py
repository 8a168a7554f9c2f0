"""The training set: digits in many styles and states, and the things that are mistaken for digits."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from nearwise.models.sample import sample_digits
from nearwise.photos.cuts import find_cuts
from nearwise.photos.model import BRACKET, DIGITS, LETTER, MISCUT, SIDE, TURNED
from nearwise.photos.pixels import SOLID, Pixels, stroke_width
from nearwise.photos.redrawing import CANVAS, Labelled, as_examples, distort, framed, trimmed
from nearwise.photos.training.glyphs import FAMILIES, PATHS, draw

COPIES, DRAWINGS, PRINTINGS = 14, 100, 4
"""Distorted copies of each real digit, drawings of each pen path, and copies of each printed letter."""
WELL_CUT, BADLY_CUT = 0.75, 0.62
"""The intersection over union of a piece and a digit, above which it is that digit and below which none."""
FONTS = (
    "DejaVuSans DejaVuSans-Bold DejaVuSansMono DejaVuSerif DejaVuSerif-Italic "
    "STIXGeneral STIXGeneralBol STIXGeneralItalic cmr10 cmss10 cmti10 cmtt10"
)
"""Matplotlib ships these."""
LETTERS = "ACEFGHKLMNPRTUVWXYacdefhkmnprtuvwxy#%&+=@$"
"""Those that look like a digit are left out: only their word tells."""


def standard_examples(share: float = 1) -> tuple[Pixels, NDArray[np.int32]]:
    """The pictures and labels, shuffled. A `share` below 1 makes a smaller set of the same mix."""
    rng = np.random.default_rng(0)
    glyphs = [(distort(ink, rng), label) for ink, label in _glyphs(share, rng)]
    pictures, labels = as_examples(_with_accidents(glyphs, rng))
    order = rng.permutation(len(labels))
    return pictures[order], labels[order]


def _glyphs(share: float, rng: np.random.Generator) -> Iterator[Labelled]:
    sample = sample_digits()
    real = list(zip(sample.features.values.reshape(-1, SIDE, SIDE), sample.labels, strict=True))
    yield from real[:: round(1 / share)] * COPIES
    for label, paths in (*PATHS.items(), *FAMILIES.items()):
        for path in paths.split(","):
            for _ in range(round(share * DRAWINGS * (1 + 2 * min(path.count("("), 9)))):
                yield draw(path, rng), label
    for name in FONTS.split():
        font = ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{name}.ttf"), 56)
        for label, characters in (*enumerate("0123456789"), (BRACKET, "()[]"), (LETTER, LETTERS)):
            for character in characters:
                paper = Image.new("L", (2 * CANVAS, 2 * CANVAS))
                ImageDraw.Draw(paper).text((20, 20), character, 255, font)
                ink = framed(trimmed(np.asarray(paper)))
                yield from [(ink, label)] * round(share * PRINTINGS * (1 if label == LETTER else 6))


def _with_accidents(glyphs: list[Labelled], rng: np.random.Generator) -> Iterator[Labelled]:
    """The glyphs, and shares of them as they come out of crowded, ruled or turned pages."""
    digits = [glyph for glyph in glyphs if glyph[1] < DIGITS]
    letters = [glyph for glyph in glyphs if glyph[1] == LETTER]

    def some(pool: list[Labelled], share: float) -> Iterator[tuple[Pixels, int, Pixels]]:
        for own, other in rng.integers(len(pool), size=(round(share * len(pool)), 2)):
            yield *pool[own], pool[other][0]

    yield from glyphs
    yield from ((_pushed(ink, other, rng), LETTER) for ink, _, other in some(letters, 0.25))
    for own, other in rng.integers(len(digits), size=(round(0.3 * len(digits)), 2)):
        yield from _cut_apart(digits[own], digits[other], rng)
    yield from ((_ruled(ink, rng), label) for ink, label, _ in some(digits, 0.1) if label != 1)
    for ink, _, other in some(digits, 0.02):  # a whole number on end passes for a 1 or an 8
        row = np.hstack(
            [_pushed(ink, other, rng)[:, 12:-12], _pushed(other, ink, rng)[:, 12 : rng.choice([50, -12])]]
        )
        yield np.ascontiguousarray(np.rot90(row, rng.choice([1, 3]))), TURNED
    for ink, label, _ in some(digits, 0.25):
        quarters = int(rng.integers(1, 4))
        flagged = label == 1 and np.ptp(np.nonzero(ink > SOLID)[1]) > 0.4 * CANVAS
        if flagged or label in ((2, 3, 4, 5, 7) if quarters == 2 else range(1, DIGITS)):
            yield np.ascontiguousarray(np.rot90(ink, quarters)), TURNED


def _side_by_side(first: Pixels, second: Pixels, rng: np.random.Generator) -> Pixels:
    """Two characters, each on a layer of its own, pushed together until they touch."""
    second = np.roll(second, rng.integers(-4, 5), axis=0)
    side = len(first)
    ends = np.where(first > SOLID, np.arange(side), -side).max(axis=1)
    starts = np.where(second > SOLID, np.arange(side), 2 * side).min(axis=1)
    offset = int(np.clip((ends - starts).max() + rng.integers(-4, 2), 4, side))
    layers = np.zeros((2, side, side + offset), np.uint8)
    layers[0, :, :side], layers[1, :, offset:] = first, second
    return layers


def _pushed(first: Pixels, second: Pixels, rng: np.random.Generator) -> Pixels:
    return np.asarray(_side_by_side(first, second, rng).max(axis=0))


def _cut_apart(first: Labelled, second: Labelled, rng: np.random.Generator) -> Iterator[Labelled]:
    """What the reader's own cuts make of two touching digits: its best try at one, and a bad piece."""
    layers = _side_by_side(first[0], second[0], rng)
    pair = layers.max(axis=0)
    solid, inks = pair > SOLID, layers > SOLID
    if not inks.any(axis=(1, 2)).all():
        return
    sides = find_cuts(pair, stroke_width(pair))
    parts = int(sides.max()) + 1
    totals = [np.cumsum([0, *np.bincount(sides[mask], minlength=parts)]) for mask in (solid, *inks)]
    starts, stops = np.triu_indices(parts + 1, 1)
    areas, *shared = (total[stops] - total[starts] for total in totals)
    overlaps = np.array(
        [own / (areas + total[-1] - own) for own, total in zip(shared, totals[1:], strict=True)]
    )

    def piece(run: int) -> Pixels:
        return trimmed(pair * ((starts[run] <= sides) & (sides < stops[run])))

    which = int(rng.integers(2))
    if overlaps[which].max() > WELL_CUT:
        yield piece(overlaps[which].argmax()), (first, second)[which][1]
    if len(bad := np.flatnonzero(overlaps.max(axis=0) < BADLY_CUT)):
        wrong = piece(rng.choice(bad))
        if wrong.shape[1] > 0.45 * len(wrong) > 9:  # most digits have a part that is a 1
            yield wrong, MISCUT


def _ruled(digit: Pixels, rng: np.random.Generator) -> Pixels:
    """A digit with a gap where a rule was erased, with what is left of one, or underlined."""
    x, y, width, height = cv2.boundingRect((digit > SOLID).view(np.uint8))
    kind, (down, left, right) = rng.integers(3), rng.random(3)
    level = y + height * (1 + 0.12 * down if kind == 2 else down)
    ends = np.array([[x - 8 * left, level], [x + width + 8 * right, level + rng.normal(0, 2)]])
    if kind == 1:
        ends[int(left < right)] = ends.mean(axis=0)
    shade = 0 if kind == 0 else int(rng.integers(150, 256))
    return cv2.polylines(digit.copy(), [ends.astype(np.int32)], False, shade, 2 if kind != 1 else 1)
