"""What a label is, and all that fitting and validating need to know about its kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Bools, Floats, Int32s, Int64s, Singles
from nearwise.tables.features import Examples

Labels = NDArray[Any]
Real = TypeVar("Real", Singles, Floats)

MOST_CODES = 6
"""A step that costs time for each class works on at most this many mixtures of the classes."""

_GAP = 3.0  # by which one number must be further out than all others to be wild
_WILD_VALUES, _WILD_SHARE = 10, 0.05  # the most that may be wild


class Target(ABC):
    """The kind of label that a model predicts: `Classes` or `Numbers`."""

    task: ClassVar[str]
    softmax: ClassVar[bool]
    """Whether a model's scores are logits, fitted by the log loss, or else fitted by the squared error."""

    names: tuple[str, ...]
    """The classes. Numbers have none."""

    @staticmethod
    def of(examples: Examples) -> "Target":
        return Classes(examples.classes) if examples.classes else Numbers.learn(examples.labels)

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns in `matrix`."""

    @property
    def outputs(self) -> int:
        """How many scores a model needs."""
        return self.width

    def widened(self, scores: Real) -> Real:
        """Turn a model's `outputs` scores into one for each column of `matrix`."""
        return scores

    def fitted(self, scores: Real) -> Real:
        """Turn `widened` scores into the rows of `matrix` that they predict."""
        return scores

    def clipped(self, fitted: Real) -> Real:
        """Bring predicted rows of `matrix` within the range that its values can take."""
        return fitted

    @abstractmethod
    def matrix(self, labels: Labels) -> Singles:
        """The labels as the numbers that a regression is fitted to."""

    @cached_property
    def codes(self) -> Singles:
        """Takes the rows of a `matrix` to at most `MOST_CODES` columns, and about keeps their distances."""
        if self.outputs < self.width:
            return np.array([[0], [2**0.5]], np.float32)
        if self.width <= MOST_CODES:
            return np.eye(self.width, dtype=np.float32)
        codes = np.random.default_rng(0).normal(size=(self.width, MOST_CODES))
        return np.asarray(codes / np.linalg.norm(codes, axis=1, keepdims=True), np.float32)

    @abstractmethod
    def encoded(self, labels: Labels) -> Singles:
        """The labels in few columns: their `matrix` times the `codes`."""

    @abstractmethod
    def strata(self, labels: Labels) -> Int32s:
        """Each label's stratum. A fold or a sample should hold the strata in due proportion."""

    @abstractmethod
    def learnable(self, labels: Labels, taught: Labels) -> Bools:
        """Which of the labels a model could give at all, if it had learned from the `taught` ones."""

    @abstractmethod
    def prior(self, labels: Labels, weights: Floats | None) -> Singles:
        """The `outputs` scores of a model that knows only these labels."""

    @abstractmethod
    def fit_losses(self, scores: Singles, labels: Labels) -> Singles:
        """Each row's part in the loss by which a fit is stopped. `scores` is `outputs` by rows."""

    @abstractmethod
    def baseline(self, labels: Labels) -> Any:
        """The best answer for a row of which nothing is known."""

    @abstractmethod
    def losses(self, answers: Labels, labels: Labels) -> Floats:
        """What each answer costs."""

    def error(self, mean_loss: Any) -> Any:
        """The figure that users are given for a mean of `losses`."""
        return mean_loss


@dataclass(frozen=True)
class Classes(Target):
    """A label is a position among the `names`."""

    task, softmax = "classify", True

    names: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def outputs(self) -> int:
        """Of two classes, the first's score stays at 0."""
        return 1 if self.width == 2 else self.width

    def widened(self, scores: Real) -> Real:
        return np.hstack([np.zeros_like(scores), scores]) if self.width == 2 else scores

    def fitted(self, scores: Real) -> Real:
        return softmax(scores)

    def clipped(self, fitted: Real) -> Real:
        return fitted.clip(0, 1)

    def counts(self, labels: Labels, weights: Floats | None = None) -> NDArray[Any]:
        return np.bincount(labels, weights, self.width)

    def matrix(self, labels: Labels) -> Singles:
        return np.equal(labels[:, None], np.arange(self.width)).astype(np.float32)

    def encoded(self, labels: Labels) -> Singles:
        return np.take(self.codes, labels, axis=0)

    def strata(self, labels: Labels) -> Int32s:
        return labels

    def learnable(self, labels: Labels, taught: Labels) -> Bools:
        return self.counts(taught)[labels] > 0

    def prior(self, labels: Labels, weights: Floats | None) -> Singles:
        logs = np.log(self.counts(labels, weights) + 0.5)
        return np.asarray((logs - logs[0])[-self.outputs :], np.float32)

    def fit_losses(self, scores: Singles, labels: Labels) -> Singles:
        """Log loss plus squared error. The floor keeps a few wrong labels from ending a fit early."""
        odds = np.exp(scores.clip(-40, 40))
        odds = np.vstack([np.ones_like(odds), odds]) if self.width == 2 else odds
        odds /= odds.sum(axis=0)
        right = odds[labels, np.arange(len(labels))]
        return np.asarray((odds * odds).sum(axis=0) - 2 * right + 1 - np.log(right + 0.001))

    def baseline(self, labels: Labels) -> int:
        return int(self.counts(labels).argmax())

    def losses(self, answers: Labels, labels: Labels) -> Floats:
        return np.not_equal(answers, labels).astype(np.float64)


@dataclass(frozen=True)
class Standardised(Target):
    """A label is a value that is already standardised, and is fitted as it is."""

    task, softmax, names = "regress", False, ()

    @property
    def width(self) -> int:
        return 1

    def matrix(self, labels: Labels) -> Singles:
        return labels[:, None].astype(np.float32)

    def encoded(self, labels: Labels) -> Singles:
        return self.matrix(labels)

    def strata(self, labels: Labels) -> Int32s:
        return quantile_bins(labels, min(10, len(labels) // 10))

    def learnable(self, labels: Labels, taught: Labels) -> Bools:
        return np.ones(len(labels), np.bool_)

    def prior(self, labels: Labels, weights: Floats | None) -> Singles:
        return np.asarray(np.average(self.matrix(labels), axis=0, weights=weights), np.float32)

    def fit_losses(self, scores: Singles, labels: Labels) -> Singles:
        return np.asarray(((scores.T - self.matrix(labels)) ** 2).sum(axis=1))

    def baseline(self, labels: Labels) -> float:
        return float(np.sort(labels).mean())

    def losses(self, answers: Labels, labels: Labels) -> Floats:
        return np.asarray(np.square(answers - labels), np.float64)

    def error(self, mean_loss: Any) -> Any:
        return np.sqrt(mean_loss)


@dataclass(frozen=True)
class Numbers(Standardised):
    """A label is a value. Models are fitted to it and to its logarithm at once, each standardised.

    The logarithm is the inverse hyperbolic sine of (value - `pivot`) / `knee`, which takes any sign.
    """

    low: float
    high: float
    """`low` and `high` bound the labels but for wild outliers, which are fitted as if they lay at an end."""
    pivot: float
    knee: float
    centres: tuple[float, float] = (0.0, 0.0)
    scales: tuple[float, float] = (1.0, 1.0)
    signed: bool = True
    """Whether any of that range is negative."""

    @classmethod
    def learn(cls, labels: Floats) -> Self:
        values, counts = np.unique(labels, return_counts=True)
        tame = _tame(values, counts)
        # Each different value counts once, so that a common 0 does not set the scale.
        signed = bool(tame[0] < 0)
        pivot = float(np.median(tame)) if signed else 0.0
        sizes = np.abs(tame - pivot)[tame != pivot]
        knee = float(np.quantile(sizes, 0.75 if signed else 0.02, method="lower")) if len(sizes) else 1.0
        blank = cls(float(tame[0]), float(tame[-1]), pivot, knee, signed=signed)
        both = blank._both(values)
        centres = np.average(both, axis=0, weights=counts)
        sizes = np.abs(both - centres).max(axis=0) + 1e-300  # so that no square overflows
        scales = sizes * np.sqrt(np.average(((both - centres) / sizes) ** 2, axis=0, weights=counts))
        scales = np.where(scales > 0, scales, 1)
        return replace(blank, centres=tuple(centres.tolist()), scales=tuple(scales.tolist()))

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError unless the document holds possible fields."""
        low, high, pivot, knee = (float(document[name]) for name in ("low", "high", "pivot", "knee"))
        centre, log_centre = map(float, document["centres"])
        scale, log_scale = map(float, document["scales"])
        if not (np.abs([low, high, pivot, centre, log_centre]).max() < 1e50 and low <= high):
            raise ValueError("the range of its labels is impossible")
        if not all(0 < each < 1e50 for each in (knee, scale, log_scale)):
            raise ValueError("the scale of its labels is impossible")
        return cls(low, high, pivot, knee, (centre, log_centre), (scale, log_scale), bool(document["signed"]))

    @property
    def width(self) -> int:
        return 2

    def tamed(self, labels: Floats) -> Floats:
        return labels.clip(self.low, self.high)

    def bounded(self, values: Floats) -> Floats:
        """A label that is never negative gets no negative answer."""
        return values if self.signed else np.maximum(values, 0.0)

    def rounded(self, values: Floats) -> Floats:
        """Round to about a millionth of a small label or of their spread. Further digits are noise."""
        return values.round(6 - math.floor(math.log10(min(self.knee, self.scales[0])))) + 0.0

    def _both(self, labels: Floats) -> Floats:
        values = self.tamed(labels)
        return np.column_stack([values, np.arcsinh((values - self.pivot) / self.knee)])

    def matrix(self, labels: Labels) -> Singles:
        return np.asarray((self._both(labels) - self.centres) / self.scales, np.float32)

    def values(self, fitted: Floats) -> Floats:
        """Undo `matrix`, for each of its columns. The logarithm stays within the labels' range."""
        both = fitted * self.scales + self.centres
        logs = both[:, 1].clip(*self._both(np.array([self.low, self.high]))[:, 1])
        return np.column_stack([both[:, 0], self.pivot + self.knee * np.sinh(logs)])


def _tame(values: Floats, counts: Int64s) -> Floats:
    """Drop from the distinct values any few that a wide gap parts from the rest: slips and sentinels.

    The more rows lie beyond a gap, the wider it must be: they may be a dearer kind, which can be learned.
    """
    median = values[counts.cumsum().searchsorted(counts.sum() / 2)]
    distances = np.abs(values - median)
    order = np.argsort(-distances, kind="stable")[: min(_WILD_VALUES + 1, (len(values) + 1) // 2)]
    beyond, apart = counts[order].cumsum()[:-1], distances[order]
    usual = np.maximum(apart[1:], abs(median) * (beyond > 1))
    gaps = (apart[:-1] > _GAP * np.sqrt(beyond) * usual) & (beyond <= _WILD_SHARE * counts.sum())
    return np.delete(values, order[: np.flatnonzero(gaps).max(initial=-1) + 1])


def quantile_bins(values: Floats, count: int) -> Int32s:
    """Give each value its bin, lowest first, among at most `count` bins that are about equally full.

    A value is placed by its middle row, so a very common one shares with few others.
    """
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    bins = (2 * counts.cumsum() - counts) * max(count, 1) // (2 * len(values))
    return np.cumsum(np.diff(bins, prepend=bins[:1]) > 0, dtype=np.int32)[places]


def softmax(logits: Real) -> Real:
    """Probabilities from rows of logits."""
    odds: Real = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
