"""How right some answers are."""

from dataclasses import dataclass
from typing import Self, SupportsFloat

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import ModelOutput
from nearwise.models.target import Labels
from nearwise.options.validation import Score


def _share(part: Int64s, whole: Int64s) -> Floats:
    shares = np.full(len(part), np.nan)
    np.divide(part, whole, out=shares, where=whole > 0)
    return shares


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[i, j]` rows of class i were called class j. A ratio of nothing is NaN."""

    classes: tuple[str, ...]
    counts: Int64s

    @classmethod
    def of(cls, truth: Labels, answers: Labels, classes: tuple[str, ...]) -> Self:
        size = len(classes)
        cells = np.bincount(truth.astype(np.int64) * size + answers, minlength=size * size)
        return cls(classes, cells.reshape(size, size))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def wrong(self) -> int:
        return self.rows - int(self.counts.trace())

    @property
    def error(self) -> float:
        return self.wrong / self.rows if self.rows else np.nan

    @property
    def accuracy(self) -> float:
        return 1 - self.error

    @property
    def precision(self) -> Floats:
        return _share(self.counts.diagonal(), self.counts.sum(axis=0))

    @property
    def recall(self) -> Floats:
        return _share(self.counts.diagonal(), self.counts.sum(axis=1))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have rows."""
        return float(np.nanmean(self.recall)) if self.rows else np.nan


def loss(score: Score, truth: Labels, output: ModelOutput, weights: Floats) -> float:
    """How bad these answers are by a score. Rounded, so that the order of the rows cannot part equals."""
    if score == "auc":
        return rounded(1 - np.nan_to_num(auc(truth, output.probabilities)))
    if score == "balanced":
        weights = 1 / np.bincount(truth)[truth]
    if output.values is None:
        return rounded(np.average(output.answers != truth, weights=weights))
    return rounded(
        np.average(np.abs(output.values - truth) ** (2 if score == "rmse" else 1), weights=weights)
    )


def rounded(value: SupportsFloat) -> float:
    return float(f"{float(value):.12g}")


def auc(truth: Labels, scores: Floats) -> float:
    """The chance that a row of a class scores higher for it than another row does, ties counting half.

    `scores` are rows by classes. The mean is over the classes that have rows; NaN if only one has.
    """
    present = np.flatnonzero(np.bincount(truth))
    if len(present) < 2:
        return np.nan
    areas = []
    for label in present[1:] if scores.shape[1] == 2 else present:  # two classes mirror each other
        own, others = np.sort(scores[truth == label, label]), np.sort(scores[truth != label, label])
        beaten = np.searchsorted(others, own, "left").sum() + np.searchsorted(others, own, "right").sum()
        areas.append(beaten / (2 * len(own) * len(others)))
    return float(np.mean(areas))
