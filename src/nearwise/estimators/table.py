"""`TableClassifier` and `TableRegressor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import (
    _safe_indexing,
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from nearwise.commands.fit.options import FitOptions
from nearwise.commands.predict.run import Fitted
from nearwise.commands.source import learn, training_data
from nearwise.errors import InputError
from nearwise.estimators.base import jobs
from nearwise.estimators.classifier import checked_class_weights
from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput
from nearwise.models.plan import Plan
from nearwise.options.files import ReadOptions
from nearwise.runtime.process import running
from nearwise.selection.copies import find_copies
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset
from nearwise.tables.spelling import positions


@dataclass(eq=False, repr=False)
class _TableEstimator(BaseEstimator):
    model: str = "auto"
    _: KW_ONLY
    categorical: Sequence[str] | None = None
    groups: str | None = None
    time: str | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    device: str = "cpu"

    def _training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Floats]:
        """The rows, labels and weights, less any row that weighs nothing."""
        rows, y = self._rows(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(rows, y)
        assert_all_finite(y, input_name="y")
        weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        if len(kept := np.flatnonzero(weights)) == len(y):
            return rows, y, weights
        return _safe_indexing(rows, kept), y[kept], weights[kept]

    def _fit(self, rows: Any, y: Any, weights: Floats, **own: object) -> None:
        named = {name: getattr(self, name) for name in ("model", "categorical", "groups", "time", "device")}
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        fixed = {"labels": y, "image_size": "none", "footer": False, "seed": seed}
        options = FitOptions.parse(named | fixed | own)
        with jobs(self), running(None, options.device):
            self.model_ = Fitted(learn(_weighed(training_data(rows, options), weights), options))

    def _output(self, X: Any) -> ModelOutput:
        check_is_fitted(self, "model_")
        classifier = self.model_.predictor
        with jobs(self):
            rows = load_input(self._rows(X, reset=False), classifier.recipe, ReadOptions(footer=False))
            return classifier.predict(rows.features)

    def _rows(self, X: Any, *, reset: bool) -> Any:
        """A frame as it is, and anything else as an array."""
        if not hasattr(X, "columns"):
            X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X.toarray() if issparse(X) else X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepted = tags.input_tags
        accepted.allow_nan = accepted.sparse = accepted.string = True
        return tags


def _weighed(training: Dataset, weights: Floats) -> Dataset:
    """The training rows with their weights, and with plain copies of a row merged into its weight.

    scikit-learn expects that giving a row twice is the same as doubling its weight.
    """
    plan, weights = Plan.of(training.examples), weights[training.row_names.positions]
    _, firsts, kinds = np.unique(plan.keys, return_index=True, return_inverse=True)
    if len(firsts) < len(kinds) and plan.independent:
        copies = find_copies(plan)
        if copies.kinds is not None and not (copies.near or copies.mixed):
            order = np.argsort(firsts)
            training, weights = training.take(firsts[order]), np.bincount(kinds, weights)[order].astype(float)
    return replace(training, weights=weights / np.sort(weights).mean() if np.ptp(weights) else None)


@dataclass(eq=False, repr=False)
class TableClassifier(ClassifierMixin, _TableEstimator):
    """The default model for tables, on raw frames of numbers, categories, dates, text and gaps.

    `model`, `categorical`, `groups` and `time` are the options of `nearwise.fit`; the last three name columns
    of `X`. `class_weight` multiplies each class's odds: "balanced" or a dict.
    After `fit`, `model_` is what `nearwise.fit` returns, to save or to explain, less any dict of weights.
    """

    _: KW_ONLY
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, y, weights = self._training(X, y, sample_weight)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        odds = checked_class_weights(self.class_weight, self.classes_)
        balanced = isinstance(odds, str)
        self._odds = np.ones(len(self.classes_)) if balanced or odds is None else odds
        self._fit(rows, y, weights, task="classify", class_weight="balanced" if balanced else None)
        places = positions(map(str, self.classes_), self.model_.classes)
        self._places = [place for place in places if place is not None]
        if len(set(self._places)) != len(self.classes_):
            raise InputError('A label is blank or "?", or two spell the same number. Rename those classes.')
        return self

    def predict(self, X: Any) -> Any:
        """Each row's likeliest class."""
        answers = self.predict_proba(X).argmax(axis=1)
        return self.classes_[answers]

    def predict_proba(self, X: Any) -> Floats:
        """Rows by `classes_`: probabilities that are calibrated on held-out training rows."""
        odds: Floats = self._output(X).probabilities[:, self._places] * self._odds
        odds /= np.maximum(odds.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return odds


@dataclass(eq=False, repr=False)
class TableRegressor(RegressorMixin, _TableEstimator):
    """The default model for numbers, on raw frames of numbers, categories, dates, text and gaps.

    `model`, `categorical`, `groups` and `time` are the options of `nearwise.fit`; the last three name columns
    of `X`. `scoring` is its `score`: "rmse" aims at the mean, and "mae" at the median.
    After `fit`, `model_` is what `nearwise.fit` returns, to save or to explain.
    """

    _: KW_ONLY
    scoring: str = "rmse"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, y, weights = self._training(X, y, sample_weight)
        self._fit(rows, y.astype(np.float64), weights, task="regress", score=self.scoring)
        return self

    def predict(self, X: Any) -> Floats:
        return self._output(X).answers

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """For each row, the two ends of an interval that holds the label with the probability `level`."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level!r}.")
        output = self._output(X)
        return np.column_stack(self.model_.predictor.known_intervals.bounds(output, level))
