"""What a label is, and all that fitting and validating need to know about its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Bools, Floats, Int32s, Singles
from nearwise.tables.features import Examples

Labels = NDArray[Any]
Real = TypeVar("Real", Singles, Floats)

MOST_CODES = 6
"""A step that costs time for each class works on at most this many mixtures of the classes."""


class Target(ABC):
    softmax: ClassVar[bool]
    """Whether a model's scores are logits, fitted by the log loss, or else fitted by the squared error."""

    @staticmethod
    def of(examples: Examples) -> "Target":
        return Classes(examples.classes)

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns in `matrix`."""

    @property
    def outputs(self) -> int:
        """How many scores a model needs. Of two columns the first follows from the second."""
        return 1 if self.width == 2 else self.width

    @abstractmethod
    def matrix(self, labels: Labels) -> Singles:
        """The labels as the numbers that a regression is fitted to."""

    @cached_property
    def codes(self) -> Singles:
        """Takes the rows of a `matrix` to at most `MOST_CODES` columns, and about keeps their distances."""
        if self.width == 2:
            return np.array([[0], [2**0.5]], np.float32)
        if self.width <= MOST_CODES:
            return np.eye(self.width, dtype=np.float32)
        codes = np.random.default_rng(0).normal(size=(self.width, MOST_CODES))
        return np.asarray(codes / np.linalg.norm(codes, axis=1, keepdims=True), np.float32)

    @abstractmethod
    def encoded(self, labels: Labels) -> Singles:
        """`matrix` times `codes`."""

    @abstractmethod
    def strata(self, labels: Labels) -> Int32s:
        """Numbers the kinds of label that each fold and each sample should hold in due proportion."""

    @abstractmethod
    def learnable(self, labels: Labels, taught: Labels) -> Bools:
        """Which of the labels a model could give at all, if it had learned from the `taught` ones."""

    @abstractmethod
    def prior(self, labels: Labels) -> Singles:
        """The `outputs` scores of a model that knows only these labels."""

    @abstractmethod
    def fit_loss(self, scores: Singles, labels: Labels) -> float:
        """The summed loss by which a fit is stopped. `scores` is `outputs` by rows."""

    @abstractmethod
    def baseline(self, labels: Labels) -> Any:
        """The best answer for a row of which nothing is known."""

    @abstractmethod
    def losses(self, answers: Labels, labels: Labels) -> Floats:
        """What each answer costs."""


@dataclass(frozen=True)
class Classes(Target):
    """A label is a position among the `names`."""

    softmax = True

    names: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.names)

    def counts(self, labels: Labels) -> NDArray[np.intp]:
        return np.bincount(labels, minlength=self.width)

    def matrix(self, labels: Labels) -> Singles:
        return np.equal(labels[:, None], np.arange(self.width)).astype(np.float32)

    def encoded(self, labels: Labels) -> Singles:
        return np.take(self.codes, labels, axis=0)

    def strata(self, labels: Labels) -> Int32s:
        return labels

    def learnable(self, labels: Labels, taught: Labels) -> Bools:
        return self.counts(taught)[labels] > 0

    def prior(self, labels: Labels) -> Singles:
        logs = np.log(self.counts(labels) + 0.5)
        return np.asarray((logs - logs[0])[-self.outputs :], np.float32)

    def fit_loss(self, scores: Singles, labels: Labels) -> float:
        """Log loss plus squared error. The floor keeps a few wrong labels from ending a fit early."""
        odds = np.exp(scores.clip(-40, 40))
        odds = np.vstack([np.ones_like(odds), odds]) if self.width == 2 else odds
        odds /= odds.sum(axis=0)
        right = odds[labels, np.arange(len(labels))]
        return float(
            ((odds * odds).sum(axis=0) - 2 * right + 1 - np.log(right + 0.001)).sum(dtype=np.float64)
        )

    def baseline(self, labels: Labels) -> int:
        return int(self.counts(labels).argmax())

    def losses(self, answers: Labels, labels: Labels) -> Floats:
        return np.not_equal(answers, labels).astype(np.float64)


def widened(scores: Real, target: Target) -> Real:
    """From a model's `outputs` scores to one for each column. Of two, the first stays at 0."""
    return np.hstack([np.zeros_like(scores), scores]) if target.width == 2 else scores


def softmax(logits: Real) -> Real:
    """Probabilities from rows of logits."""
    odds: Real = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
