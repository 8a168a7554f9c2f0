"""What a comparison of models found."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.trained import unused
from nearwise.errors import InputError
from nearwise.models.decision import Decision
from nearwise.models.scoring import Confusion
from nearwise.models.settings import Settings
from nearwise.models.target import Labels
from nearwise.models.trust.expectation import Expectation
from nearwise.options.shared import Top
from nearwise.options.validation import Score, score_for
from nearwise.wording import figure, percent

_MOST_BINS, _LEAST_BIN = 10, 40  # in forty answers, the share right is known to within 8 points
SCORE_NAMES = {"error": "error", "balanced": "balanced accuracy", "auc": "AUC", "rmse": "RMSE", "mae": "MAE"}
_FIELDS = {"balanced": "balanced_accuracy", "rmse": "error"}
_HIGHER_IS_BETTER = ("balanced", "auc")
_NUMBER_KEYS = {"error": "rmse", "train_error": "train_rmse", "test_error": "test_rmse"}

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
    """How a candidate did. An error is the RMSE, or the share wrong of all rows, set aside or not."""

    settings: Settings | None
    """None for the baseline and for a user's estimator."""
    error: float
    """The error on the held-out rows of all the splits."""
    variance: float | None
    """The error's variance from split to split; None with one split."""
    balanced_accuracy: float | None = None
    auc: float | None = None
    mae: float | None = None
    """Only numbers have this, and they lack the two above."""
    train_error: float | None
    """The error, on the training rows, of the model fitted to them all."""
    test_error: float | None
    seconds: float
    """Values of k that share one search share its time."""
    columns: tuple[str, ...] | None = None
    """Its top columns, ranked on all the training rows; None for all columns."""
    score: Score = "error"
    """What the comparison chose by. The balanced score also moves a model's cut."""

    @property
    def task(self) -> str:
        return "classify" if self.mae is None else "regress"

    def document(self) -> dict[str, Any]:
        """For JSON, with the figures of its task alone."""
        if self.mae is None:
            return {key: value for key, value in asdict(self).items() if key != "mae"}
        own = (key for key in asdict(self) if key not in ("balanced_accuracy", "auc"))
        return {_NUMBER_KEYS.get(key, key): asdict(self)[key] for key in own}

    def fit_options(self) -> dict[str, object]:
        """The options with which `fit` builds this model. `fit(data, model=result.chosen)` uses them."""
        if (settings := self.settings) is None:
            raise InputError(f"{self.name} is not one of nearwise's models, so nearwise cannot fit it.")
        defaults = {name: declared.default for name, declared in settings.declared().items()}
        skipped = unused(settings)
        options = {
            name: value
            for name, value in settings.values().items()
            if value != defaults[name] and name not in skipped
        }
        if self.k is None and self.score != score_for(None, settings.class_weight, self.task):
            options["score"] = self.score
        return {"columns": self.columns, **options} if self.columns else options

    def scored(self, score: Score) -> float:
        """The figure that a choice by `score` goes by."""
        return getattr(self, _FIELDS.get(score, score)) or 0.0

    def written(self, score: Score) -> str:
        return f"{self.scored(score):.3f}" if score == "auc" else self.shown(self.scored(score))

    def shown(self, error: float | None) -> str:
        """One of its errors, as people read it."""
        return percent(error) if self.mae is None or error is None else figure(error)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers. Classes are positions. Under random splits a row can appear several times."""

    rows: NDArray[np.int64]
    truth: Labels
    answers: Labels
    confidence: NDArray[np.float64]
    probability: NDArray[np.float64]
    """The probability that the model gives its answer. This and `confidence` are NaN for numbers."""
    answered: NDArray[np.bool_]
    """False where a band or `max_error` sets the row aside."""

    def once(self) -> "Predictions":
        """Keep only the first answer for each row."""
        first = np.unique(self.rows, return_index=True)[1]
        return Predictions(**{name: values[first] for name, values in vars(self).items()})

    def confusion(self, classes: tuple[str, ...]) -> Confusion:
        return Confusion.of(self.truth, self.answers, classes)

    def reliability(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
        """Bin the answers by probability. Give each bin's mean probability, share right and size."""
        count = min(_MOST_BINS, max(1, len(self.rows) // _LEAST_BIN))
        edges = np.quantile(self.probability, np.arange(1, count) / count)
        _, bins, sizes = np.unique(
            edges.searchsorted(self.probability), return_inverse=True, return_counts=True
        )
        return (
            np.bincount(bins, self.probability) / sizes,
            np.bincount(bins, self.truth == self.answers) / sizes,
            sizes,
        )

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
    expectation: Expectation
    """The chosen model's, as `fit` would state it."""
    baseline: Evaluation
    """The result of always guessing the commonest class, or the mean."""
    chosen: Evaluation
    indistinguishable: tuple[Evaluation, ...] | None
    """The other results that are not significantly worse; None where the splits cannot tell."""
    copies_together: bool
    """Whether identical rows were found to be copies, and so were held out together."""
    decision: Decision
    """What turned the chosen model's outputs into answers."""
    held_out: Predictions
    """The chosen model's answers on the held-out rows. `test` holds those on the test rows."""
    test: Predictions | None
    failures: tuple[Failure, ...]
    warnings: tuple[str, ...]

    @property
    def task(self) -> str:
        return self.chosen.task

    @property
    def confusion(self) -> Confusion:
        return self.held_out.confusion(self.classes)

    @property
    def criterion(self) -> str:
        """What the chosen model has, as in "lowest error"."""
        return f"{'highest' if self.score in _HIGHER_IS_BETTER else 'lowest'} {SCORE_NAMES[self.score]}"

    def best_first(self, results: Iterable[Evaluation]) -> list[Evaluation]:
        sign = -1 if self.score in _HIGHER_IS_BETTER else 1
        return sorted(
            results, key=lambda result: (result is not self.chosen, sign * result.scored(self.score))
        )

    @property
    def leaders(self) -> list[Evaluation]:
        """Each model on each subset of columns, at its best k, from best to worst."""
        best: dict[tuple[str, Top], Evaluation] = {}
        for result in self.best_first(self.results):
            best.setdefault((result.model, result.top), result)
        return list(best.values())
