"""What a comparison of models found."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.trained import unused
from nearwise.errors import InputError
from nearwise.models.base import Model, model_class
from nearwise.models.decision import Decision
from nearwise.models.scoring import Confusion
from nearwise.models.settings import Settings
from nearwise.models.target import Labels
from nearwise.models.trust.expectation import Expectation
from nearwise.options.shared import Top
from nearwise.options.validation import Score
from nearwise.wording import counted, figure, percent

_MOST_BINS, _LEAST_BIN = 10, 40  # in forty answers, the share right is known to within 8 points
SCORE_NAMES = {
    "error": "error",
    "balanced": "balanced accuracy",
    "auc": "AUC",
    "logloss": "log loss",
    "f1": "F1",
    "rmse": "RMSE",
    "mae": "MAE",
}
# The field of an `Evaluation` that holds a score, where it has another name.
_FIELDS = {"balanced": "balanced_accuracy", "logloss": "log_loss", "rmse": "error"}
_HIGHER_IS_BETTER = ("balanced", "auc", "f1")
_CLASS_KEYS = ("balanced_accuracy", "auc", "log_loss", "f1")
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

    settings: Settings | None = None
    """None for the baseline and for a user's estimator."""
    error: float
    """The error on the held-out rows of all the splits."""
    variance: float | None
    """The error's variance from split to split; None with one split."""
    balanced_accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    f1: float | None = None
    """Of the class that is looked for, if any."""
    mae: float | None = None
    """Only for a label that is a number. The four figures above are only for classes."""
    train_error: float | None
    """The error, on the training rows, of the model fitted to them all."""
    test_error: float | None
    seconds: float = 0.0
    """The time that validation took. Values of k that share one search share its time."""
    columns: tuple[str, ...] | None = None
    """Its top columns, ranked on all the training rows; None for all columns."""
    score: Score = "error"
    """What the comparison chose by. The balanced score also moves a model's cut."""

    @property
    def task(self) -> str:
        return "classify" if self.mae is None else "regress"

    @property
    def title(self) -> str:
        """The kind of model, as it stands in a sentence."""
        return model_class(self.settings.model).title if self.settings else self.model

    @property
    def in_words(self) -> str:
        """The title, with its k and its columns."""
        model = f"{self.title} with k = {self.k}" if self.k else self.title
        return model if self.top == "all" else f"{model} on the top {counted(self.top, 'column')}"

    def document(self) -> dict[str, Any]:
        """For JSON, with the figures of its task alone."""
        fields = asdict(self)
        if self.task == "classify":
            return {key: value for key, value in fields.items() if key != "mae"}
        return {_NUMBER_KEYS.get(key, key): value for key, value in fields.items() if key not in _CLASS_KEYS}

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
        # F1 sets a cut, and a model without a k makes choices of its own by the score.
        defaults_to = ("balanced",) if settings.class_weight else ("error", "auc", "rmse")
        if self.score == "f1" or (self.k is None and self.score not in defaults_to):
            options["score"] = self.score
        return {"columns": self.columns, **options} if self.columns else options

    def scored(self, score: Score | None = None) -> float:
        """Its figure by a score, or by its own."""
        score = score or self.score
        return getattr(self, _FIELDS.get(score, score)) or 0.0

    @property
    def loss(self) -> float:
        """Its figure by its own score, turned so that lower is better and 0 is perfect."""
        return 1 - self.scored() if self.score in _HIGHER_IS_BETTER else self.scored()

    def written(self, score: Score | None = None, value: float | None = None) -> str:
        """What `scored` gives, or another `value` of that score, as people read it."""
        value = self.scored(score) if value is None else value
        return f"{value:.3f}" if (score or self.score) in ("auc", "logloss", "f1") else self.shown(value)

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
    chances: NDArray[np.float64] | None = None
    """The scores for the class that is looked for, if any."""

    def once(self) -> "Predictions":
        """Keep only the first answer for each row."""
        first = np.unique(self.rows, return_index=True)[1]
        return Predictions(
            **{name: values[first] for name, values in vars(self).items() if values is not None}
        )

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
    """Several candidates' results on one set of rows and splits."""

    classes: tuple[str, ...]
    rows: int
    splits: str
    """The splits in words, such as "5 stratified folds"."""
    results: tuple[Evaluation, ...]
    expectation: Expectation
    """The chosen model's, as `fit` would state it."""
    baseline: Evaluation
    """The result of always answering the `guess`."""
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
    fitted: Model | None
    """The chosen model on all the rows, kept only if it is slow to fit."""

    @property
    def predictions(self) -> dict[str, Predictions]:
        """The chosen model's, on the held-out rows and on any test rows, by their names in a chart."""
        return {"validation": self.held_out} | ({"test": self.test} if self.test else {})

    @property
    def score(self) -> Score:
        return self.chosen.score

    @property
    def confusion(self) -> Confusion:
        return self.held_out.confusion(self.classes)

    @property
    def criterion(self) -> str:
        """What the chosen model has, as in "lowest error"."""
        return f"{'highest' if self.score in _HIGHER_IS_BETTER else 'lowest'} {SCORE_NAMES[self.score]}"

    @property
    def guess(self) -> str:
        """What the baseline always answers: the best guess by the score."""
        guesses = {"mae": "the median", "f1": "the class that is looked for", "logloss": "each class's share"}
        return guesses.get(self.score, self.expectation.GUESS)

    def best_first(self, results: Iterable[Evaluation]) -> list[Evaluation]:
        return sorted(results, key=lambda result: (result is not self.chosen, result.loss))

    @property
    def leaders(self) -> list[Evaluation]:
        """Each model on each subset of columns, at its best k, from best to worst."""
        best: dict[tuple[str, Top], Evaluation] = {}
        for result in self.best_first(self.results):
            best.setdefault((result.model, result.top), result)
        return list(best.values())
