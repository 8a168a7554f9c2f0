"""How right some answers are."""

from dataclasses import dataclass
from typing import Self, SupportsFloat

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Int64s
from nearwise.models.base import ModelOutput
from nearwise.models.target import Labels
from nearwise.options.validation import Score

_LEAST_PROBABILITY = 1e-15  # as in competitions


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
    """How bad these answers are by a score. Rounded, so that the order of the rows cannot part equals.

    F1 is left to a cut that comes later, and so is judged by the ranking.
    """
    if score in ("auc", "f1"):
        return rounded(1 - np.nan_to_num(auc(truth, output.class_scores)))
    if score == "balanced":
        weights = 1 / np.bincount(truth)[truth]
    if score == "logloss":
        return rounded(np.average(log_losses(truth, output.probabilities), weights=weights))
    if output.values is None:
        return rounded(np.average(output.answers != truth, weights=weights))
    power = 2 if score == "rmse" else 1
    return rounded(np.average(np.abs(output.values - truth) ** power, weights=weights))


def log_losses(truth: Labels, probabilities: Floats) -> Floats:
    """Each row's log loss. A class that the model lacks has the least probability."""
    known = truth < probabilities.shape[1]
    own = probabilities[np.arange(len(truth)), truth * known] * known
    return np.asarray(-np.log(np.maximum(own, _LEAST_PROBABILITY)))


def found_by_rank(sought: Bools, chances: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct chances, highest first, and the weight at or above each: of all rows, and of `sought`."""
    order = np.argsort(-chances, kind="stable")
    ends = np.flatnonzero(np.diff(chances[order], append=-np.inf))
    return chances[order][ends], np.cumsum(weights[order])[ends], np.cumsum((weights * sought)[order])[ends]


def f1_cut(sought: Bools, chances: Floats, weights: Floats) -> float:
    """The chance from which to call a row one of the sought, for the highest F1.

    The curve of F1 is jagged, so each cut is judged with those that take up to a quarter more or fewer rows.
    """
    levels, taken, found = found_by_rank(sought, chances, weights)
    f1 = 2 * found / (taken + found[-1])
    first, last = taken.searchsorted(taken / 1.25), taken.searchsorted(taken * 1.25, "right")
    sums = np.append(0, np.cumsum(f1))
    smooth = (sums[last] - sums[first]) / (last - first)
    # Where the classes hardly overlap the peak is sharp, and no accident.
    noise = np.sqrt(f1.max() * (1 - f1.max()) / max(np.count_nonzero(sought), 1))
    best = int(np.where(f1 >= f1.max() - noise, smooth, 0).round(12).argmax())
    return rounded(levels[best : best + 2].mean())


def f1_of(sought: Bools, called: Bools, weights: Floats | None = None) -> float:
    both, either = (np.average(each, weights=weights) for each in (sought & called, sought + 0.0 + called))
    return float(2 * both / either) if either else 0.0


def rounded(value: SupportsFloat) -> float:
    """Drop the last digits, which depend on the order of a sum."""
    return float(f"{float(value):.12g}")


def auc(truth: Labels, scores: Floats, sought: int | None = None) -> float:
    """The chance that a row of a class scores higher for it than another row does, ties counting half.

    `scores` are rows by classes. Unless one is `sought`, the mean is over the classes that have rows. It is
    NaN if only one has.
    """
    present = np.flatnonzero(np.bincount(truth))
    if len(present) < 2 or sought not in (None, *present):
        return np.nan
    present = present[present < scores.shape[1]]  # an input may have classes that the model lacks
    areas = []
    for label in present if sought is None else [sought]:
        own, others = np.sort(scores[truth == label, label]), np.sort(scores[truth != label, label])
        beaten = np.searchsorted(others, own, "left").sum() + np.searchsorted(others, own, "right").sum()
        areas.append(beaten / (2 * len(own) * len(others)))
    return float(np.mean(areas)) if areas else np.nan
