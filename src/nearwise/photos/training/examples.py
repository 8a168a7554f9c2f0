"""The training set: digits in many styles and states, and the things that are mistaken for digits."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from nearwise.models.sample import sample_digits
from nearwise.photos.model import BRACKET, DIGITS, LETTER, MISCUT, SIDE, TURNED
from nearwise.photos.pixels import SOLID, Pixels
from nearwise.photos.redrawing import CANVAS, Labelled, as_examples, distort, framed, trimmed
from nearwise.photos.training.glyphs import FAMILIES, PATHS, draw

COPIES, DRAWINGS, PRINTINGS = 14, 100, 4
"""Distorted copies of each real digit, drawings of each pen path, and copies of each printed letter."""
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
    yield from ((_miscut(ink, other, rng), MISCUT) for ink, _, other in some(digits, 0.15))
    # A 1 with a stub is another digit, and most digits have a part that is a 1.
    yield from ((_grazed(ink, other, rng), label) for ink, label, other in some(digits, 0.15) if label != 1)
    yield from ((_ruled(ink, rng), label) for ink, label, _ in some(digits, 0.1) if label != 1)
    halves = (_halved(ink, rng) for ink, label, _ in some(digits, 0.1) if label not in (1, 7, 8))
    yield from ((half, MISCUT) for half in halves if half.shape[1] > 0.42 * len(half))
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


def _pushed(first: Pixels, second: Pixels, rng: np.random.Generator) -> Pixels:
    """Two characters pushed together until they touch, or nearly."""
    second = np.roll(second, rng.integers(-4, 5), axis=0)
    side = len(first)
    ends = np.where(first > SOLID, np.arange(side), -side).max(axis=1)
    starts = np.where(second > SOLID, np.arange(side), 2 * side).min(axis=1)
    offset = int(np.clip((ends - starts).max() + rng.integers(-2, 4), 4, side))
    pair = np.zeros((side, side + offset), np.uint8)
    pair[:, :side] = first
    pair[:, offset:] = np.maximum(pair[:, offset:], second)
    return pair


def _grazed(digit: Pixels, neighbour: Pixels, rng: np.random.Generator) -> Pixels:
    """A digit as a good cut leaves it: a little shaved, or with a stub of its neighbour."""
    way = np.s_[:, :: 1 if rng.random() < 0.5 else -1]
    end = (digit[way] > SOLID).any(axis=0).cumsum().argmax() + rng.integers(-3, 6)
    return np.ascontiguousarray(_pushed(digit[way], neighbour[way], rng)[:, :end][way])


def _miscut(first: Pixels, second: Pixels, rng: np.random.Generator) -> Pixels:
    """Two digits as one; a wide pair may lose a side."""
    pair = trimmed(_pushed(first, second, rng))
    lost = round(pair.shape[1] * rng.uniform(0.1, 0.25)) if pair.shape[1] > 1.2 * len(pair) else 0
    return (pair, pair[:, lost:], pair[:, : pair.shape[1] - lost])[rng.integers(3)]


def _halved(digit: Pixels, rng: np.random.Generator) -> Pixels:
    """One side of a digit that should not have been cut."""
    digit = trimmed(digit)
    kept = round(digit.shape[1] * rng.uniform(0.4, 0.6))
    return trimmed(np.ascontiguousarray(digit[:, :kept] if rng.random() < 0.5 else digit[:, -kept:]))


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
