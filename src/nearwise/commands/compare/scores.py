"""Scores from held-out answers, and whether two candidates' scores really differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nearwise.commands.compare.comparison import Candidate, Evaluation
from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput
from nearwise.models.scoring import auc, rounded
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split, held_rows
from nearwise.models.target import Labels, Target
from nearwise.options.validation import Score
from nearwise.tables.features import Examples

LEVEL = 0.05  # the customary level of significance


class HeldOutRows:
    """The held-out rows of all the splits, end to end."""

    def __init__(self, examples: Examples, splits: Sequence[Split]) -> None:
        parts, self.target = held_rows(splits), Target.of(examples)
        self.rows = np.concatenate(parts)
        self.truth = examples.labels[self.rows]
        stops = np.cumsum([len(part) for part in parts])
        self.spans = [slice(stop - len(part), stop) for part, stop in zip(parts, stops, strict=True)]
        one_by_one = isinstance(splits, LeaveOneOut)
        self.starts = self.rows if one_by_one else np.array([span.start for span in self.spans])
        self.sizes = np.diff(self.starts, append=len(self.rows))
        trained = len(examples) - 1 if one_by_one else np.mean([len(split.train) for split in splits])
        self.learned_from, self.overlap = float(trained / len(examples)), float(self.sizes.mean() / trained)
        counts = np.bincount(strata := self.target.strata(self.truth))
        self.balance = len(self.truth) / (np.count_nonzero(counts) * counts[strata])
        # Where some split holds out a single class, AUC exists only over all the splits together.
        self.pooled = one_by_one or not all(np.ptp(self.truth[span]) for span in self.spans)

    def by_split(self, values: Floats) -> Floats:
        return np.divide(np.add.reduceat(values, self.starts, dtype=np.float64), self.sizes)


@dataclass(eq=False)
class Scores:
    """One candidate's scores, filled in split by split in any order."""

    held: HeldOutRows
    row_losses: Floats = field(init=False)
    """1 for a wrong class, or the square of a number's error."""
    areas: dict[int, float] = field(default_factory=dict)
    class_scores: dict[int, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.row_losses = np.zeros(len(self.held.rows))

    def add(self, split: int, answers: Labels, raw: ModelOutput) -> None:
        """`raw` is the output before any calibration."""
        span = self.held.spans[split]
        truth = self.held.truth[span]
        self.row_losses[span] = self.held.target.losses(answers, truth)
        if not self.held.target.names:
            return
        if self.held.pooled:
            self.class_scores[split] = _class_scores(raw)
        else:
            self.areas[split] = auc(truth, _class_scores(raw))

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
        common = Evaluation(
            **vars(candidate),
            settings=replace(settings, k=candidate.k) if settings and candidate.k else settings,
            error=self.error,
            variance=self.variance,
            train_error=train_error,
            test_error=test_error,
            seconds=seconds,
        )
        if not self.held.target.names:
            return replace(common, mae=float(self._by_row("mae").mean()))
        balanced = float(np.average(1 - self.row_losses, weights=self.held.balance))
        return replace(common, balanced_accuracy=balanced, auc=self.auc)

    def _by_row(self, score: Score) -> Floats:
        if score == "balanced":
            return np.asarray(self.row_losses * self.held.balance)
        return np.sqrt(self.row_losses) if score == "mae" else self.row_losses

    def loss(self, score: Score) -> tuple[float, float]:
        """Lower is better, and equal scores fall to the error."""
        return rounded(1 - (self.auc or 0) if score == "auc" else self._by_row(score).mean()), self.error

    def losses(self, score: Score) -> Floats:
        """The loss on each split."""
        if score == "auc":
            return np.array([1 - self.areas[split] for split in sorted(self.areas)])
        return self.held.by_split(self._by_row(score))

    def differs_from(self, other: "Scores", score: Score) -> bool | None:
        """Nadeau and Bengio's paired t-test, which allows for splits that share training rows."""
        from scipy.special import stdtr

        if len(self.held.starts) < 2 or (score == "auc" and self.held.pooled):
            return None
        differences = self.losses(score) - other.losses(score)
        spread = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + self.held.overlap))
        gap = abs(differences.mean())
        return bool(2 * stdtr(len(differences) - 1, -gap / spread) < LEVEL if spread else gap > 0)


def _class_scores(output: ModelOutput) -> Floats:
    """Give a score for each row and class. Raw scores keep their order where probabilities are clipped."""
    scores = output.scores
    if scores is None:
        return output.probabilities
    return scores if scores.shape == output.probabilities.shape else np.hstack([-scores, scores])
