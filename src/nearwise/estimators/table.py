"""`TableClassifier`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nearwise.commands.fit.run import fit
from nearwise.errors import InputError
from nearwise.estimators.base import jobs
from nearwise.estimators.classifier import checked_class_weights
from nearwise.kernels.arrays import Floats
from nearwise.options.files import ReadOptions
from nearwise.tables.apply.input import load_input
from nearwise.tables.spelling import positions


@dataclass(eq=False, repr=False)
class TableClassifier(ClassifierMixin, BaseEstimator):
    """The default model for tables, on raw frames of numbers, categories, dates, text and gaps.

    `model`, `categorical`, `groups` and `time` are the options of `nearwise.fit`; the last three name columns
    of `X`. `class_weight` multiplies each class's odds: "balanced" or a dict.
    After `fit`, `model_` is what `nearwise.fit` returns, to save or to explain. It knows nothing of a dict.
    """

    model: str = "auto"
    _: KW_ONLY
    class_weight: Any = None
    categorical: Sequence[str] | None = None
    groups: str | None = None
    time: str | None = None
    random_state: Any = 0
    n_jobs: int | None = None
    device: str = "cpu"

    def fit(self, X: Any, y: Any) -> Self:
        rows, y = self._rows(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(rows, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        weights = checked_class_weights(self.class_weight, self.classes_)
        balanced = isinstance(weights, str)
        self._odds = np.ones(len(self.classes_)) if balanced or weights is None else weights
        options = {name: getattr(self, name) for name in ("model", "categorical", "groups", "time", "device")}
        options["class_weight"] = "balanced" if balanced else None
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        with jobs(self):
            self.model_ = fit(rows, y, image_size="none", footer=False, seed=seed, **options)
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
        check_is_fitted(self, "model_")
        classifier = self.model_.classifier
        with jobs(self):
            features = load_input(
                self._rows(X, reset=False), classifier.recipe, ReadOptions(footer=False)
            ).features
            odds: Floats = classifier.predict(features).probabilities[:, self._places] * self._odds
        odds /= np.maximum(odds.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return odds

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
