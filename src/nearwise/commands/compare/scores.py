"""Scores from held-out answers, and whether two candidates' scores really differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nearwise.commands.compare.comparison import Candidate, Evaluation
from nearwise.kernels.arrays import Bools, Floats
from nearwise.models.base import ModelOutput
from nearwise.models.scoring import auc, f1_of, log_losses, rounded
from nearwise.models.splits import LeaveOneOut, Split, held_rows
from nearwise.models.target import Labels, Target
from nearwise.options.validation import Score
from nearwise.tables.features import Examples

LEVEL = 0.05  # the customary level of significance
_CLEAR_LEAD = 2  # a ratio of mean losses that is no chance, if every split goes the same way


class HeldOutRows:
    """The held-out rows of all the splits, end to end."""

    def __init__(self, examples: Examples, splits: Sequence[Split]) -> None:
        parts, self.target = held_rows(splits), Target.of(examples)
        self.rows = np.concatenate(parts)
        self.truth = examples.labels[self.rows]
        stops = np.cumsum([len(part) for part in parts])
        self.spans = [slice(stop - len(part), stop) for part, stop in zip(parts, stops, strict=True)]
        self.one_by_one = isinstance(splits, LeaveOneOut)
        self.starts = self.rows if self.one_by_one else np.array([span.start for span in self.spans])
        self.sizes = np.diff(self.starts, append=len(self.rows))
        trained = len(examples) - 1 if self.one_by_one else np.mean([len(split.train) for split in splits])
        self.learned_from, self.overlap = float(trained / len(examples)), float(self.sizes.mean() / trained)
        counts = np.bincount(strata := self.target.strata(self.truth))
        # Weights that give every class the same total.
        self.balance = len(self.truth) / (np.count_nonzero(counts) * counts[strata])

    def by_split(self, values: Floats) -> Floats:
        """The mean of the rows' values in each split."""
        return np.divide(np.add.reduceat(values, self.starts, dtype=np.float64), self.sizes)


@dataclass(eq=False)
class Scores:
    """One candidate's scores, filled in split by split in any order."""

    held: HeldOutRows
    sought: int | None = None
    row_losses: Floats = field(init=False)
    """1 for a wrong class, or the square of a number's error."""
    log_losses: Floats = field(init=False)
    called: Bools = field(init=False)
    """Whether the answer is the `sought` class."""
    areas: dict[int, float] = field(default_factory=dict)
    class_scores: dict[int, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.row_losses, self.log_losses = np.zeros((2, len(self.held.rows)))
        self.called = np.zeros(len(self.held.rows), np.bool_)

    def add(self, split: int, answers: Labels, output: ModelOutput, raw: ModelOutput) -> None:
        """`raw` is the output before any calibration."""
        span = self.held.spans[split]
        truth = self.held.truth[span]
        self.row_losses[span] = self.held.target.losses(answers, truth)
        if not self.held.target.names:
            return
        self.log_losses[span] = log_losses(truth, output.probabilities)
        self.called[span] = answers == self.sought
        if self._pooled:
            self.class_scores[split] = raw.class_scores
        else:
            self.areas[split] = auc(truth, raw.class_scores, self.sought)

    @cached_property
    def _pooled(self) -> bool:
        """Whether the AUC exists only over all the splits together, since some split lacks a class for it."""
        parts = [self.held.truth[span] for span in self.held.spans]
        if self.sought is not None:
            parts = [(part == self.sought).astype(np.int32) for part in parts]
        return self.held.one_by_one or not all(map(np.ptp, parts))

    @property
    def error(self) -> float:
        return float(self.held.target.error(self.row_losses.mean()))

    @property
    def variance(self) -> float | None:
        errors = self.held.target.error(self.held.by_split(self.row_losses))
        return float(errors.var(ddof=1)) if len(errors) > 1 else None

    @property
    def auc(self) -> float | None:
        if self.areas:
            return float(np.mean([self.areas[split] for split in sorted(self.areas)]))
        scores = np.concatenate([self.class_scores[split] for split in sorted(self.class_scores)])
        area = auc(self.held.truth, scores, self.sought)
        return None if np.isnan(area) else area

    def evaluation(
        self, candidate: Candidate, score: Score, train_error: float, test_error: float | None
    ) -> Evaluation:
        common = Evaluation(
            **vars(candidate),
            error=self.error,
            variance=self.variance,
            train_error=train_error,
            test_error=test_error,
            score=score,
        )
        if not self.held.target.names:
            return replace(common, mae=float(self._by_row("mae").mean()))
        balanced = float(np.average(1 - self.row_losses, weights=self.held.balance))
        return replace(
            common,
            balanced_accuracy=balanced,
            auc=self.auc,
            log_loss=float(self.log_losses.mean()),
            f1=None if self.sought is None else f1_of(self.held.truth == self.sought, self.called),
        )

    def _by_row(self, score: Score) -> Floats:
        """Each held-out row's loss. The AUC has none."""
        if score == "logloss":
            return self.log_losses
        if score == "f1":  # the mean of these is 1 - F1
            own = self.held.truth == self.sought
            return np.asarray((own != self.called) / np.mean(own + 0.0 + self.called))
        if score == "balanced":
            return np.asarray(self.row_losses * self.held.balance)
        return np.sqrt(self.row_losses) if score == "mae" else self.row_losses

    def loss(self, score: Score) -> tuple[float, float]:
        """A key to choose by: lower is better, and the error breaks a tie."""
        return rounded(1 - (self.auc or 0) if score == "auc" else self._by_row(score).mean()), self.error

    def losses(self, score: Score) -> Floats:
        """The loss on each split."""
        if score == "auc":
            return np.array([1 - self.areas[split] for split in sorted(self.areas)])
        return self.held.by_split(self._by_row(score))

    def differs_from(self, other: "Scores", score: Score) -> bool | None:
        """Nadeau and Bengio's paired t-test, which allows for splits that share training rows."""
        from scipy.special import stdtr

        if len(self.held.starts) < 2 or (score == "auc" and self._pooled):
            return None
        own, others = self.losses(score), other.losses(score)
        # A few huge errors in one split swell the spread, which would hide even a tenfold lead for a number.
        lopsided = (own > others).all() or (own < others).all()
        low, high = sorted((own.mean(), others.mean()))
        if lopsided and high > _CLEAR_LEAD * low and not self.held.target.names:
            return True
        differences = own - others
        spread = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + self.held.overlap))
        gap = abs(differences.mean())
        return bool(2 * stdtr(len(differences) - 1, -gap / spread) < LEVEL if spread else gap > 0)
