"""What a comparison of models found."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearwise.models.decision import Decision
from nearwise.models.scoring import Confusion
from nearwise.models.settings import Settings
from nearwise.options.shared import Top
from nearwise.options.validation import Score

Failure = tuple[str, str]
"""A candidate's name, and why it has no result."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model, with one k, on the `top` best-ranked columns."""

    model: str
    k: int | None = None
    top: Top = "all"

    @property
    def name(self) -> str:
        details = [] if self.k is None else [f"k = {self.k}"]
        if self.top != "all":
            details.append(f"top {self.top}")
        return f"{self.model} ({', '.join(details)})" if details else self.model


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(Candidate):
    """How a candidate did. Errors are fractions of all rows, whatever a band would set aside."""

    settings: Settings | None
    """None for the baseline and for a user's estimator."""
    error: float
    """The error on the held-out rows of all the splits."""
    variance: float | None
    """The error's variance from split to split; None with one split."""
    balanced_accuracy: float
    auc: float | None
    train_error: float | None
    """The error, on the training rows, of the model fitted to them all."""
    test_error: float | None
    seconds: float
    """Values of k that share one search share its time."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers. Classes are positions. Under random splits a row can appear several times."""

    rows: NDArray[np.int64]
    truth: NDArray[np.int32]
    answers: NDArray[np.int32]
    confidence: NDArray[np.float64]
    answered: NDArray[np.bool_]
    """False where a band or `max_error` sets the row aside."""

    def coverage(self, points: int = 400) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Shares of rows answered, the surest first, and the error among those answers."""
        order = np.argsort(-self.confidence, kind="stable")
        ranked, wrong = self.confidence[order], np.cumsum((self.truth != self.answers)[order])
        cuts = np.flatnonzero(np.append(ranked[1:] < ranked[:-1], True))  # no threshold parts equals
        cuts = np.unique(cuts[np.searchsorted(cuts, np.linspace(0, cuts[-1], points + 1)[1:])])
        return (cuts + 1) / len(order), wrong[cuts] / (cuts + 1)


@dataclass(frozen=True, eq=False)
class Comparison:
    classes: tuple[str, ...]
    rows: int
    splits: str
    """The splits in words, such as "5 stratified folds"."""
    score: Score
    results: tuple[Evaluation, ...]
    baseline: Evaluation
    """The result of always guessing the commonest class."""
    chosen: Evaluation
    indistinguishable: tuple[Evaluation, ...] | None
    """The other results that are not significantly worse; None where the splits cannot tell."""
    columns: tuple[str, ...] | None
    """The chosen model's top columns, ranked on all the training rows; None for all columns."""
    decision: Decision
    """What turned the chosen model's outputs into answers."""
    held_out: Predictions
    """The chosen model's answers on the held-out rows. `test` holds those on the test rows."""
    test: Predictions | None
    failures: tuple[Failure, ...]
    warnings: tuple[str, ...]

    @property
    def confusion(self) -> Confusion:
        return Confusion.of(self.held_out.truth, self.held_out.answers, self.classes)
