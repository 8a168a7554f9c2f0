"""Fit the standard model to the training set, and write it into the package."""

import numpy as np
from numpy.typing import NDArray

from nearwise.images.shapes import shapes_of
from nearwise.models.base import lead
from nearwise.photos.model import CLASSES, STANDARD, DigitModel, Singles
from nearwise.photos.pixels import Pixels
from nearwise.photos.training.examples import standard_examples

WIDTH = 192
"""The number of features that are kept."""
STRETCH = 1.85
"""Brings the distances between neighbours back to about what they are in the whole features."""
USUAL, HARD = 2500, 3000
"""The examples kept: some at random, and some that a model of those alone finds hard."""


def whitening_basis(shapes: Singles, labels: NDArray[np.int32]) -> Singles:
    means = np.array([shapes[labels == label].mean(axis=0) for label in range(CLASSES)])
    spreads, axes = np.linalg.eigh(np.cov((shapes - means[labels]).T))
    damping = axes / np.sqrt(1 + spreads / (1.5 * spreads.mean()))
    widest = np.linalg.eigh(damping.T @ np.cov(shapes.T) @ damping)[1][:, -WIDTH:]
    return np.asarray((STRETCH * damping @ widest).astype(np.float16), np.float32)  # as the file holds it


def fitted(pictures: Pixels, labels: NDArray[np.int32], usual: int = USUAL, hard: int = HARD) -> DigitModel:
    """The model of a shuffled training set."""
    sample = slice(16 * usual)
    empty = DigitModel.empty(whitening_basis(shapes_of(pictures[sample]).astype(np.float32), labels[sample]))
    rows, wanted = empty.features(pictures), np.eye(CLASSES)[labels]
    coarse = pictures // 32 * 36  # eight greys make the file a third of the size
    first = empty.extended(coarse[:usual], labels[:usual], rows[sample], wanted[sample])
    votes, _ = first.votes(rows[sample])
    chosen = np.r_[:usual, usual + np.flatnonzero(lead(votes[usual:]) < 0.5)[:hard]]
    return empty.extended(coarse[chosen], labels[chosen], rows, wanted)


if __name__ == "__main__":
    model = fitted(*standard_examples())
    half = model.basis.astype(np.float16)
    np.savez_compressed(
        STANDARD, basis=half, pictures=model.pictures, labels=model.labels, weights=model.weights
    )
