"""A reader's model from the user's own digits."""

import re
from pathlib import Path

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.pictures import open_picture, picture_files
from nearwise.images.ink import ink_of
from nearwise.models.base import Model
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.shape.model import ShapeModel, pictures_of
from nearwise.photos.ink import Cleaning, find_ink
from nearwise.photos.lattice import DIGITS
from nearwise.photos.lines import find_lines
from nearwise.photos.pixels import SOLID, Pixels, shrunk
from nearwise.photos.polarity import polarities
from nearwise.photos.standard import standard_model
from nearwise.photos.training_set import CLASSES, MISCUT, as_examples, with_copies
from nearwise.runtime.pool import run, spans
from nearwise.tables.features import Examples

LabelledInk = list[tuple[Pixels, str]]

ENOUGH = 10_000
"""A smaller set is filled out with distorted copies, at most MOST_COPIES of each digit."""
MOST_COPIES = 40
FAMILIAR = 0.6
"""A set is in another script if the standard model agrees with less than this share of its labels."""
ONE_WRITER, OVERRULED = 1000, 8
"""A set this small is one person's habits: of each digit's nearest standard ones, any that disagree go."""
LONGEST_SIDE = 800


def adapted_model(digits: LabelledInk) -> ShapeModel:
    """The user's digits with the standard ones; in another script, with only the standard miscuts."""
    standard = standard_model()
    examples = as_examples(with_copies(digits, min(ENOUGH // len(digits), MOST_COPIES)))
    if not len(examples):
        raise InputError(f"The pictures given to {progress.option('source')} are all blank.")
    own = standard.holding(examples)
    sample = np.random.default_rng(0).permutation(len(examples))[:500]
    answers = standard.predict_shapes(own.shapes[sample]).probabilities.argmax(axis=1)
    if np.mean(answers == own.labels[sample]) >= FAMILIAR:
        progress.note(f"Learned {len(digits):,} digits, beside the embedded ones.")
        if len(digits) <= ONE_WRITER:
            rows, _ = standard.index.nearest(own.shapes, OVERRULED)
            overruled = rows[standard.labels[rows] != own.labels[:, None]]
            standard = standard.take(np.isin(np.arange(len(standard.labels)), overruled, invert=True))
    else:
        progress.note(f"Learned {len(digits):,} digits, unlike the embedded ones, which are left out.")
        standard = standard.take(standard.labels == CLASSES.index(MISCUT))
    return standard.joined(own)


def folder_digits(folder: Path) -> LabelledInk:
    """One digit a picture, named by its subfolder (7/a.jpg) or else by the start of its name (7_a.jpg)."""

    def digit_in(path: Path) -> LabelledInk:
        names = [part for part in path.relative_to(folder).parts[:-1] if part.isdigit()]
        named = re.match(r"[0-9](?![0-9])", names[-1] if names else path.name)
        if not named:
            raise InputError(
                f"{path} does not say which digit it shows. Name it like 7_a.jpg, or put it in 7/."
            )
        page = shrunk(open_picture(path, enough=LONGEST_SIDE), LONGEST_SIDE)
        if not (lines := find_lines(find_ink(~page if polarities(page)[0] else page, Cleaning()))):
            progress.warn(f"{path} shows no writing, and is left out.")
            return []
        main = max(lines, key=lambda line: np.count_nonzero(line.ink > SOLID) * line.size)
        return [(_framed(main.ink), named[0])]

    digits = [found for part in run(digit_in, picture_files(folder)) for found in part]
    if not digits:
        raise InputError(f"{folder} holds no pictures of digits to learn from.")
    return digits


def dataset_digits(examples: Examples) -> LabelledInk:
    pictures = pictures_of(examples.features)
    for label in sorted(set(examples.classes) - set(CLASSES[:DIGITS])):
        raise InputError(
            f"{progress.option('source')} needs the classes 0 to 9, and this has {label!r}. "
            f"{progress.option('classes')} keeps some of them."
        )
    if not np.isfinite(pictures).all():
        raise InputError(f"The pictures given to {progress.option('source')} have gaps. Fill each pixel.")
    blocks = (ink_of(pictures[block].astype(np.float64)) for block in spans(len(pictures), 1000))
    inks = (ink for block in blocks for ink in (block.clip(0, 1) * 255).astype(np.uint8))
    return [(_framed(ink), examples.classes[label]) for ink, label in zip(inks, examples.labels, strict=True)]


def examples_of(model: Model) -> Examples:
    """The training rows that a neighbour model holds."""

    if isinstance(model, NeighbourModel):
        return model.examples
    raise InputError(
        f"Reading photos needs a model's training pictures, and a {model.settings.model} model keeps none. "
        f"Give the labelled data, or fit with {progress.option('model', 'shape')}."
    )


def _framed(ink: Pixels) -> Pixels:
    """The ink on a square with the room around it that distorting needs."""
    side = round(1.2 * max(ink.shape))
    return np.pad(ink, [((side - length) // 2, (side - length + 1) // 2) for length in ink.shape])
