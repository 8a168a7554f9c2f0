"""Labels as the numbers that a regression is fitted to."""

from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int32s

Singles = NDArray[np.float32]
Real = TypeVar("Real", Singles, Floats)

MOST_CODES = 6
"""A step that costs time for each class works on at most this many mixtures of the classes."""


def indicators(labels: Int32s, classes: int) -> Singles:
    """Rows by classes: 1 in the column of the row's class."""
    return np.equal(labels[:, None], np.arange(classes)).astype(np.float32)


@lru_cache(4)
def class_codes(classes: int) -> Singles:
    """A short vector for each class, such that two classes are about as far apart as their indicators."""
    if classes == 2:
        return np.array([[0], [2**0.5]], np.float32)
    if classes <= MOST_CODES:
        return np.eye(classes, dtype=np.float32)
    codes = np.random.default_rng(0).normal(size=(classes, MOST_CODES))
    return np.asarray(codes / np.linalg.norm(codes, axis=1, keepdims=True), np.float32)


def softmax(logits: Real) -> Real:
    """Probabilities from rows of logits."""
    odds: Real = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
