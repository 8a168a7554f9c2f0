"""Scores from held-out answers, and whether two candidates' scores really differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.comparison import Candidate, Evaluation
from nearwise.kernels.arrays import Floats
from nearwise.models.scoring import auc
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split, held_rows
from nearwise.options.validation import Score

LEVEL = 0.05  # the customary level of significance


class HeldOutRows:
    """The held-out rows of all the splits, end to end."""

    def __init__(self, labels: NDArray[np.int32], splits: Sequence[Split]) -> None:
        parts = held_rows(splits)
        self.rows = np.concatenate(parts)
        self.truth = labels[self.rows]
        stops = np.cumsum([len(part) for part in parts])
        self.spans = [slice(stop - len(part), stop) for part, stop in zip(parts, stops, strict=True)]
        one_by_one = isinstance(splits, LeaveOneOut)
        self.starts = self.rows if one_by_one else np.array([span.start for span in self.spans])
        self.sizes = np.diff(self.starts, append=len(self.rows))
        trained = len(labels) - 1 if one_by_one else np.mean([len(split.train) for split in splits])
        self.learned_from, self.overlap = float(trained / len(labels)), float(self.sizes.mean() / trained)
        counts = np.bincount(self.truth)
        self.balance = len(self.truth) / (np.count_nonzero(counts) * counts[self.truth])
        # Where some split holds out a single class, AUC exists only over all the splits together.
        self.pooled = one_by_one or not all(np.ptp(self.truth[span]) for span in self.spans)

    def by_split(self, values: NDArray[np.bool_] | Floats) -> Floats:
        return np.divide(np.add.reduceat(values, self.starts, dtype=np.float64), self.sizes)


@dataclass(eq=False)
class Scores:
    """One candidate's scores, filled in split by split in any order."""

    held: HeldOutRows
    wrong: NDArray[np.bool_] = field(init=False)
    areas: dict[int, float] = field(default_factory=dict)
    class_scores: dict[int, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.wrong = np.zeros(len(self.held.rows), np.bool_)

    def add(self, split: int, answers: NDArray[np.int32], class_scores: Floats) -> None:
        span = self.held.spans[split]
        truth = self.held.truth[span]
        self.wrong[span] = answers != truth
        if self.held.pooled:
            self.class_scores[split] = class_scores
        else:
            self.areas[split] = auc(truth, class_scores)

    @property
    def error(self) -> float:
        return float(self.wrong.mean())

    @property
    def variance(self) -> float | None:
        errors = self.held.by_split(self.wrong)
        return float(errors.var(ddof=1)) if len(errors) > 1 else None

    @property
    def balanced_accuracy(self) -> float:
        return float(np.average(~self.wrong, weights=self.held.balance))

    @property
    def auc(self) -> float | None:
        if self.areas:
            return float(np.mean([self.areas[split] for split in sorted(self.areas)]))
        area = auc(
            self.held.truth, np.concatenate([self.class_scores[split] for split in sorted(self.class_scores)])
        )
        return None if np.isnan(area) else area

    def evaluation(
        self,
        candidate: Candidate,
        settings: Settings | None,
        train_error: float,
        test_error: float | None,
        seconds: float,
    ) -> Evaluation:
        return Evaluation(
            **vars(candidate),
            settings=replace(settings, k=candidate.k) if settings and candidate.k else settings,
            error=self.error,
            variance=self.variance,
            balanced_accuracy=self.balanced_accuracy,
            auc=self.auc,
            train_error=train_error,
            test_error=test_error,
            seconds=seconds,
        )

    def loss(self, score: Score) -> tuple[float, float]:
        """Lower is better, and equal scores fall to the error. Rounded, so that equals are equal."""
        if score == "error":
            return self.error, self.error
        return round(1 - (self.balanced_accuracy if score == "balanced" else self.auc or 0), 12), self.error

    def losses(self, score: Score) -> Floats:
        """The loss on each split."""
        if score == "auc":
            return np.array([1 - self.areas[split] for split in sorted(self.areas)])
        return self.held.by_split(self.wrong * self.held.balance if score == "balanced" else self.wrong)

    def differs_from(self, other: "Scores", score: Score) -> bool | None:
        """Nadeau and Bengio's paired t-test, which allows for splits that share training rows."""
        from scipy.special import stdtr

        if len(self.held.starts) < 2 or (score == "auc" and self.held.pooled):
            return None
        differences = self.losses(score) - other.losses(score)
        spread = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + self.held.overlap))
        gap = abs(differences.mean())
        return bool(2 * stdtr(len(differences) - 1, -gap / spread) < LEVEL if spread else gap > 0)
