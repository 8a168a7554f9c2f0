"""The reader's training set: digits in many styles, and the things that are mistaken for digits."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from nearwise.photos.glyphs import BRACKET, FAMILIES, LETTER, PATHS, distort, draw
from nearwise.photos.pixels import SOLID, Pixels, resized, stroke_width
from nearwise.photos.segments import BOX, SIDE, as_digit
from nearwise.tables.features import Column, Examples, Features

MISCUT = "miscut"
"""Two digits taken as one, or a digit with part of its neighbour."""
CLASSES = (*"0123456789", BRACKET, LETTER, MISCUT)
LETTER_CLASS = CLASSES.index(LETTER)
COLUMNS = tuple(Column(f"pixel{i}") for i in range(SIDE * SIDE))

COPIES = 5
"""Distorted copies of each real digit."""
DRAWINGS = 45
"""Of each pen path. Letters have few paths and get twice as many; a family gets more for its choices."""
MISCUTS, GRAZED = 5000, 6000
"""Pairs of digits to be cut badly, and well. A 1 with a stub is another digit, so none is grazed."""


def as_features(pictures: Iterable[Pixels]) -> Features:
    return Features(np.array(list(pictures), np.uint8).reshape(-1, SIDE * SIDE), COLUMNS, (SIDE, SIDE))


def as_examples(inks: Iterable[tuple[Pixels, str]]) -> Examples:
    """Ink of any size with its class, redrawn as the pieces of a line are."""
    pictures, labels = [], []
    for ink, label in inks:
        if (ink := _trimmed(ink)).size:
            ink = resized(ink, 2 * BOX / max(ink.shape))
            pictures.append(as_digit(ink, stroke_width(ink)))
            labels.append(CLASSES.index(label))
    return Examples(as_features(pictures), np.array(labels, np.int32), CLASSES)


def with_copies(digits: Iterable[tuple[Pixels, str]], copies: int) -> Iterator[tuple[Pixels, str]]:
    rng = np.random.default_rng(0)
    for picture, label in digits:
        yield picture, label
        for _ in range(copies):
            yield distort(picture, rng), label


def standard_examples(sample: Examples) -> Examples:
    rng = np.random.default_rng(0)
    pictures = sample.features.values.reshape(-1, SIDE, SIDE)
    real = list(with_copies(zip(pictures, (sample.classes[i] for i in sample.labels), strict=True), COPIES))
    drawn = [
        (distort(draw(path, rng), rng), label)
        for label, paths in (*PATHS.items(), *FAMILIES.items())
        for path in paths.split(",")
        for _ in range(DRAWINGS * ((2 if label == LETTER else 1) + 2 * min(path.count("("), 9)))
    ]
    digits = [(ink, label) for ink, label in real + drawn if label.isdigit() and len(ink) > SIDE]
    pairs = [(digits[a], digits[b][0]) for a, b in rng.integers(len(digits), size=(MISCUTS + GRAZED, 2))]
    miscut = [(_miscut(ink, other, rng), MISCUT) for (ink, _), other in pairs[:MISCUTS]]
    grazed = [(_grazed(ink, other, rng), label) for (ink, label), other in pairs[MISCUTS:] if label != "1"]
    return as_examples(real + drawn + miscut + grazed)


def _trimmed(ink: Pixels) -> Pixels:
    x, y, width, height = cv2.boundingRect((ink > SOLID // 2).view(np.uint8))
    return ink[y : y + height, x : x + width]


def _pushed(first: Pixels, second: Pixels, rng: np.random.Generator) -> Pixels:
    """Two digits pushed together until they touch, or nearly."""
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
    end = (digit[way] > SOLID).any(axis=0).cumsum().argmax() + rng.integers(-2, 6)
    return np.ascontiguousarray(_pushed(digit[way], neighbour[way], rng)[:, :end][way])


def _miscut(first: Pixels, second: Pixels, rng: np.random.Generator) -> Pixels:
    """Two digits as one; a wide pair may lose a side."""
    pair = _trimmed(_pushed(first, second, rng))
    lost = round(pair.shape[1] * rng.uniform(0.1, 0.25)) if pair.shape[1] > 1.2 * len(pair) else 0
    return (pair, pair[:, lost:], pair[:, : pair.shape[1] - lost])[rng.integers(3)]
