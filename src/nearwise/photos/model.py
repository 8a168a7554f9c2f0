"""The digit model: each of a few thousand example pictures votes, more strongly the nearer it is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.images.shapes import LENGTH, shapes_of
from nearwise.photos.pixels import Floats, Pixels
from nearwise.runtime.blas import one_blas_thread
from nearwise.runtime.pool import run, spans

Singles = NDArray[np.float32]

DIGITS = 10
BRACKET, LETTER, MISCUT, TURNED = range(DIGITS, CLASSES := DIGITS + 4)
"""The classes after the digits. A miscut is two digits taken as one, or part of one."""

SIDE = 28
"""The model's pictures are this many pixels square, as MNIST's are."""
GAMMA = 2.0
"""An example's vote is weighed by exp(-GAMMA * distance ** 2)."""
SHARPNESS = 10.0
"""Probabilities are the softmax of this times the votes."""
RIDGE = 0.03
BLOCK = 2048
"""Pictures are compared with the examples this many at a time, which bounds the memory."""
STANDARD = Path(__file__).with_name("standard.npz")


def stacked(pictures: Iterable[Pixels]) -> Pixels:
    return np.array(list(pictures), np.uint8).reshape(-1, SIDE, SIDE)


@dataclass(frozen=True, eq=False)
class DigitModel:
    """Kernel ridge regression on shape features, with the examples as its centres (Nystrom's method)."""

    basis: Singles
    """Projects shape features on the directions that vary most once variation within a class is damped."""
    pictures: Pixels
    labels: NDArray[np.int32]
    weights: Singles
    """Each example's vote for each class."""

    @classmethod
    def empty(cls, basis: Singles) -> Self:
        return cls(basis, stacked([]), np.zeros(0, np.int32), np.zeros((0, CLASSES), np.float32))

    @cached_property
    def centres(self) -> Singles:
        return self.features(self.pictures)

    @cached_property
    def _terms(self) -> Singles:
        """Times a row's features, its squared length and 1, these give each example's exponent."""
        lengths = np.square(self.centres).sum(axis=1)
        return np.asarray(GAMMA * np.column_stack([2 * self.centres, -np.ones_like(lengths), -lengths]).T)

    def features(self, pictures: Pixels) -> Singles:
        shapes = shapes_of(pictures)
        features = np.empty((len(shapes), self.basis.shape[1]), np.float32)
        with one_blas_thread():
            for block in spans(len(shapes), BLOCK):
                features[block] = shapes[block] @ self.basis / LENGTH
        return features

    def similarities(self, features: Singles) -> Singles:
        """From 0 to 1, for each row of features and each example."""
        lengths = np.square(features).sum(axis=1)
        exponents = np.column_stack([features, lengths, np.ones_like(lengths)]) @ self._terms
        return np.asarray(np.exp(exponents, out=exponents))

    def votes(self, features: Singles) -> tuple[Floats, Floats]:
        """Each row's votes for the classes, and its novelty: the distance to the nearest example."""
        votes, nearest = np.zeros((len(features), CLASSES)), np.zeros(len(features))

        def vote(block: slice) -> None:
            similar = self.similarities(features[block])
            votes[block], nearest[block] = similar @ self.weights, similar.max(axis=1, initial=1e-30)

        with one_blas_thread():
            run(vote, spans(len(features), BLOCK // 8))
        return votes, np.sqrt(np.maximum(-np.log(nearest), 0) / GAMMA)

    def classify(self, pictures: Pixels) -> tuple[Floats, Floats]:
        """Each picture's probabilities for the classes, and its novelty."""
        votes, novelty = self.votes(self.features(pictures))
        odds = np.exp(SHARPNESS * votes)
        return odds / odds.sum(axis=1, keepdims=True), novelty

    def extended(self, pictures: Pixels, labels: NDArray[np.int32], rows: Singles, wanted: Floats) -> Self:
        """The model with more examples, weighted so that the features `rows` get the `wanted` votes."""
        added = replace(self, pictures=pictures, labels=labels)
        # The similarities are nearly collinear, so their mean is taken out before the float32 products.
        mean = added.similarities(rows[:: 1 + len(rows) // BLOCK]).mean(axis=0)
        gram = RIDGE * (added.similarities(added.centres) + 0.1 * np.eye(len(labels)))
        total, targets = np.zeros(len(labels)), np.zeros((len(labels), CLASSES))
        for block in spans(len(rows), 2 * BLOCK):
            similar = added.similarities(rows[block])
            targets += similar.T @ (wanted[block] - self.votes(rows[block])[0])
            similar -= mean
            gram += similar.T @ similar
            total += similar.sum(axis=0, dtype=np.float64)
        gram += np.outer(total + len(rows) * mean.astype(np.float64), mean) + np.outer(mean, total)
        weights = np.linalg.solve(gram, targets).astype(np.float32)
        own, new = (self.pictures, self.labels, self.weights), (pictures, labels, weights)
        return type(self)(self.basis, *map(np.concatenate, zip(own, new, strict=True)))


@cache
def standard_model() -> DigitModel:
    with np.load(STANDARD) as arrays:
        basis = arrays["basis"].astype(np.float32)
        return DigitModel(basis, arrays["pictures"], arrays["labels"], arrays["weights"])
