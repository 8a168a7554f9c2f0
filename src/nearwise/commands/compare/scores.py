"""Scores from held-out answers, and whether two candidates' scores really differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.trials import Candidate, Trial
from nearwise.models.scoring import auc
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split, held_rows
from nearwise.options.validation import Score

Floats = NDArray[np.float64]

LEVEL = 0.05


class Examination:
    """The held-out rows of all the splits, end to end, and how answers to them are marked."""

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
        self.overlap = float(self.sizes.mean() / trained)
        counts = np.bincount(self.truth)
        self.balance = len(self.truth) / (np.count_nonzero(counts) * counts[self.truth])
        # Where some split holds out a single class, AUC exists only over all the splits together.
        self.pooled = one_by_one or not all(np.ptp(self.truth[span]) for span in self.spans)

    def by_split(self, values: NDArray[np.bool_] | Floats) -> Floats:
        return np.divide(np.add.reduceat(values, self.starts, dtype=np.float64), self.sizes)


@dataclass(eq=False)
class Marks:
    """One candidate's, filled in split by split in any order."""

    examination: Examination
    wrong: NDArray[np.bool_] = field(init=False)
    areas: dict[int, float] = field(default_factory=dict)
    evidence: dict[int, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.wrong = np.zeros(len(self.examination.rows), np.bool_)

    def add(self, split: int, answers: NDArray[np.int32], evidence: Floats) -> None:
        span = self.examination.spans[split]
        truth = self.examination.truth[span]
        self.wrong[span] = answers != truth
        if self.examination.pooled:
            self.evidence[split] = evidence
        else:
            self.areas[split] = auc(truth, evidence)

    @property
    def error(self) -> float:
        return float(self.wrong.mean())

    @property
    def variance(self) -> float | None:
        errors = self.examination.by_split(self.wrong)
        return float(errors.var(ddof=1)) if len(errors) > 1 else None

    @property
    def balanced_accuracy(self) -> float:
        return float(np.average(~self.wrong, weights=self.examination.balance))

    @property
    def auc(self) -> float | None:
        if self.areas:
            return float(np.mean([self.areas[split] for split in sorted(self.areas)]))
        area = auc(
            self.examination.truth, np.concatenate([self.evidence[split] for split in sorted(self.evidence)])
        )
        return None if np.isnan(area) else area

    def trial(
        self,
        candidate: Candidate,
        settings: Settings | None,
        train_error: float,
        test_error: float | None,
        seconds: float,
    ) -> Trial:
        return Trial(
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
        """Split by split."""
        if score == "auc":
            return np.array([1 - self.areas[split] for split in sorted(self.areas)])
        return self.examination.by_split(
            self.wrong * self.examination.balance if score == "balanced" else self.wrong
        )

    def differs_from(self, other: "Marks", score: Score) -> bool | None:
        """Nadeau and Bengio's paired t-test, which allows for splits that share training rows."""
        from scipy.special import stdtr

        if len(self.examination.starts) < 2 or (score == "auc" and self.examination.pooled):
            return None
        differences = self.losses(score) - other.losses(score)
        spread = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + self.examination.overlap))
        gap = abs(differences.mean())
        return bool(2 * stdtr(len(differences) - 1, -gap / spread) < LEVEL if spread else gap > 0)
