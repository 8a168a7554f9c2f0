"""A reader's model from the user's own digits."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.pictures import picture_files
from nearwise.images.ink import ink_of
from nearwise.models.base import Model
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.shape.model import pictures_of
from nearwise.photos.model import CLASSES, DIGITS, MISCUT, DigitModel, standard_model
from nearwise.photos.photo import Photo
from nearwise.photos.pixels import Pixels
from nearwise.photos.redrawing import Labelled, as_examples, distort, framed
from nearwise.photos.turns import best_view
from nearwise.runtime.pool import run, spans
from nearwise.tables.features import Examples

ENOUGH, MOST_COPIES = 10_000, 40
"""A smaller set is filled out with distorted copies, up to this many of each digit."""
MOST_ROWS, MOST_EXAMPLES = 30_000, 1500
"""The digits learned from, and those kept as examples that vote. Both bound the time."""
FAMILIAR = 0.6
"""A set is in another script if the standard model agrees with less than this share of its labels."""


def adapted_model(digits: list[Labelled]) -> DigitModel:
    """The standard model, corrected to give the user's labels. For another script, a new one."""
    rng, standard = np.random.default_rng(0), standard_model()
    copies = min(ENOUGH // len(digits), MOST_COPIES)
    inks = digits + [(distort(ink, rng), label) for ink, label in digits * copies]
    pictures, labels = as_examples(inks[at] for at in rng.permutation(len(inks))[:MOST_ROWS])
    if not len(labels):
        raise InputError(f"The pictures given to {progress.option('source')} are all blank.")
    if _agrees(pictures, labels):
        progress.note(f"Learned {len(digits):,} digits, beside the embedded ones.")
        model, kept = standard, np.arange(len(standard.labels))
    else:
        progress.note(f"Learned {len(digits):,} digits, unlike the embedded ones, which are left out.")
        model, kept = DigitModel.empty(standard.basis), np.flatnonzero(standard.labels == MISCUT)
    # Fitting the standard examples to the votes that they have keeps the correction away from other shapes.
    rows = np.vstack([standard.features(pictures), standard.centres[kept]])
    wanted = np.vstack([np.eye(CLASSES)[labels], standard.votes(standard.centres[kept])[0]])
    anchors = kept[:: 1 + len(kept) // 500]
    return model.extended(
        np.vstack([pictures[:MOST_EXAMPLES], standard.pictures[anchors]]),
        np.hstack([labels[:MOST_EXAMPLES], standard.labels[anchors]]),
        rows,
        wanted,
    )


def is_familiar(examples: Examples) -> bool:
    """Whether pictures of the classes 0 to 9 are the digits that the standard model knows."""
    return _agrees(pictures_of(examples.features), examples.labels)


def _agrees(pictures: Pixels, labels: NDArray[np.int32]) -> bool:
    sample = np.random.default_rng(0).permutation(len(labels))[:300]
    probabilities, _ = standard_model().classify(pictures[sample])
    return bool(np.mean(probabilities[:, :DIGITS].argmax(axis=1) == labels[sample]) >= FAMILIAR)


def folder_digits(folder: Path) -> list[Labelled]:
    """One digit a picture, named by its subfolder (7/a.jpg) or else by the start of its name (7_a.jpg)."""

    def digit_in(path: Path) -> list[Labelled]:
        names = [part for part in path.relative_to(folder).parts[:-1] if part.isdigit()]
        named = re.match(r"[0-9](?![0-9])", names[-1] if names else path.name)
        if not named:
            raise InputError(
                f"{path} does not say which digit it shows. Name it like 7_a.jpg, or put it in 7/."
            )
        view = best_view(Photo.open(path, str(path)), standard_model(), may_turn=False)
        if not view.lattices:
            progress.warn(f"{path} shows no writing, and is left out.")
            return []
        main = max((lattice.segments.line for lattice in view.lattices), key=lambda line: line.area)
        return [(framed(main.ink), int(named[0]))]

    digits = [found for part in run(digit_in, picture_files(folder)) for found in part]
    if not digits:
        raise InputError(f"{folder} holds no pictures of digits to learn from.")
    return digits


def dataset_digits(examples: Examples) -> list[Labelled]:
    pictures = pictures_of(examples.features)
    for label in sorted(set(examples.classes) - set("0123456789")):
        raise InputError(
            f"{progress.option('source')} needs the classes 0 to 9, and this has {label!r}. "
            f"{progress.option('classes')} keeps some of them."
        )
    if not np.isfinite(pictures).all():
        raise InputError(f"The pictures given to {progress.option('source')} have gaps. Fill each pixel.")
    blocks = (ink_of(pictures[block].astype(np.float64)) for block in spans(len(pictures), 1000))
    inks = (ink for block in blocks for ink in (block.clip(0, 1) * 255).astype(np.uint8))
    return [
        (framed(ink), int(examples.classes[label])) for ink, label in zip(inks, examples.labels, strict=True)
    ]


def examples_of(model: Model) -> Examples:
    """The training rows that a neighbour model holds."""
    if isinstance(model, NeighbourModel):
        return model.examples
    raise InputError(
        f"Reading photos needs a model's training pictures, and a {model.settings.model} model keeps none. "
        f"Give the labelled data, or fit with {progress.option('model', 'shape')}."
    )
