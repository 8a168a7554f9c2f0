"""`KNeighborsClassifierCV`."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import LeaveOneOut, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from nearwise.estimators.base import jobs
from nearwise.estimators.classifier import KNeighborsClassifier
from nearwise.estimators.indexes import index_for
from nearwise.kernels.arrays import Floats
from nearwise.models.knn.sweep import LabelledRows, batches
from nearwise.models.knn.vote import Tally, VotingRule
from nearwise.models.splits import Split
from nearwise.selection.auto import KS


@dataclass(eq=False, repr=False)
class KNeighborsClassifierCV(ClassifierMixin, BaseEstimator):
    """`GridSearchCV` over the `n_neighbors` of `KNeighborsClassifier`, without searching again for each.

    `cv`, `scoring` (one score) and `return_train_score` are as in `GridSearchCV`, and so are `cv_results_`,
    `best_params_`, `best_score_`, `best_index_`, `best_estimator_` and `n_splits_`. `n_neighbors_` is the
    best k. The other parameters are `KNeighborsClassifier`'s.
    """

    n_neighbors: Sequence[int] = KS
    _: KW_ONLY
    cv: Any = None
    scoring: Any = None
    return_train_score: bool = False
    weights: str = "uniform"
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float = 2
    metric: Any = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    __metadata_request__fit: ClassVar = {"groups": True}  # for the splitter, as `GridSearchCV` routes them

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Score every k on every split, and keep the best. A k too large for a split scores NaN there."""
        ks = np.atleast_1d(self.n_neighbors).tolist()
        if not ks or not all(isinstance(k, Integral) and int(k) > 0 for k in ks):
            raise ValueError(f"n_neighbors must list whole numbers from 1 up, but is {self.n_neighbors!r}.")
        several_scores = isinstance(self.scoring, list | tuple | set | dict)
        if callable(self.weights) or self.metric == "precomputed" or several_scores:
            raise ValueError("A weights function, precomputed distances or several scores need GridSearchCV.")
        own = ("n_neighbors", "cv", "scoring", "return_train_score")
        shared = {name: value for name, value in self.get_params(deep=False).items() if name not in own}
        start = time.perf_counter()
        best = KNeighborsClassifier(**shared).fit(X, y, sample_weight)
        self.refit_time_ = time.perf_counter() - start
        if best.outputs_2d_:
            raise ValueError("y must have one column. Several outputs need GridSearchCV.")
        self.scorer_ = check_scoring(best, self.scoring)
        ascending, places = np.unique(ks, return_inverse=True)

        with jobs(self):
            parts = self._scores(best, ascending.tolist(), groups)
        self.n_splits_ = len(parts["test"])
        self.cv_results_ = _results(ks, {part: scores[:, places] for part, scores in parts.items()}, start)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.n_neighbors_ = ks[self.best_index_]
        self.best_estimator_ = best.set_params(**self.best_params_)
        self.classes_, self.n_features_in_ = best.classes_, best.n_features_in_
        return self

    def _scores(self, model: KNeighborsClassifier, ks: list[int], groups: Any) -> dict[str, Floats]:
        """The scores as [split, k], under "test" and, if they are wanted, under "train"."""
        rows, labels, weights = model._fit_X, model._y, model._sample_weight
        labelled = LabelledRows(rows, labels, len(model.classes_), partial(index_for, model), weights)
        y = model.classes_[labels]
        cv = check_cv(self.cv, y, classifier=True)
        routing = get_config()["enable_metadata_routing"]
        if routing and not get_routing_for_object(cv).consumes("split", ["groups"]):
            groups = None
        accuracy = self.scoring in (None, "accuracy")
        one_by_one = isinstance(cv, LeaveOneOut) and accuracy and not self.return_train_score
        positions = np.arange(len(y))  # a splitter may give masks
        pairs = [] if one_by_one else cv.split(rows, y, groups)
        splits = [Split(positions[train], positions[test]) for train, test in pairs]

        multiplicities = np.ones(len(y)) if weights is None else weights
        fewest = min(
            (multiplicities[split.train].sum() for split in splits),
            default=multiplicities.sum() - multiplicities.max(),
        )
        usable = [k for k in ks if k <= fewest]
        if len(usable) < len(ks):
            message = f"n_neighbors = {ks[len(usable)]} is more than the {fewest:g} training rows of a split."
            if not usable:
                raise ValueError(message)
            warnings.warn(f"{message} It and any larger value score NaN.", stacklevel=3)
        rule = VotingRule(usable, model.weights or "uniform", squared=model._index.metric.squared)

        def split_scores(split: Split, tally: Tally) -> Any:
            test = split.test
            if accuracy:
                right = multiplicities[test] @ (tally.winners == labels[test, None])
                return right / multiplicities[test].sum()
            queries, weighed = rows[test], {} if weights is None else {"sample_weight": weights[test]}
            answers = (_Answers(model, split, queries, tally, step) for step in range(len(usable)))
            return [self.scorer_(each, queries, y[test], **weighed) for each in answers]

        def scores(some: list[Split]) -> list[Any]:
            found: list[Any] = []
            for batch in batches(some, len(y), len(usable), 0 if accuracy else labelled.classes):
                found += map(split_scores, batch, labelled.tallies(batch, rule, votes=not accuracy))
            return found

        parts: dict[str, Any] = {"test": scores(splits)}
        if one_by_one:
            parts["test"] = labelled.leave_one_out(positions, rule, votes=False).winners == labels[:, None]
        if self.return_train_score:
            parts["train"] = scores([Split(split.train, split.train) for split in splits])
        unusable = np.full((len(parts["test"]), len(ks) - len(usable)), np.nan)
        return {part: np.hstack([each, unusable]) for part, each in parts.items()}

    @property
    def feature_names_in_(self) -> Any:
        return self.best_estimator_.feature_names_in_

    @property
    def _best(self) -> KNeighborsClassifier:
        check_is_fitted(self, "best_estimator_")
        best: KNeighborsClassifier = self.best_estimator_
        return best

    def predict(self, X: Any) -> Any:
        """Each row's class, with the best k."""
        return self._best.predict(X)

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, with the best k."""
        return self._best.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score that chose k, on other rows."""
        best, weighed = self._best, {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(self.scorer_(best, X, y, **weighed))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


class _Answers:
    """Stands in for the classifier of one split and one k, so that any scorer can score a tally.

    The classifier itself is fitted only if a scorer wants more than its answers for the held-out rows.
    """

    def __init__(
        self, whole: KNeighborsClassifier, split: Split, queries: Any, tally: Tally, step: int
    ) -> None:
        self._whole, self._train, self._queries = whole, split.train, queries
        self._tally, self._step, self._seen = tally, step, np.flatnonzero(np.bincount(whole._y[split.train]))
        self.classes_, self.n_neighbors = whole.classes_[self._seen], tally.rule.ks[step]
        self.__sklearn_tags__ = whole.__sklearn_tags__

    def predict(self, X: Any) -> Any:
        if X is not self._queries:
            return self._fitted.predict(X)
        return self._whole.classes_[self._tally.winners[:, self._step]]

    def predict_proba(self, X: Any) -> Any:
        if X is not self._queries:
            return self._fitted.predict_proba(X)
        return self._tally.probabilities(self._step)[:, self._seen]

    score = ClassifierMixin.score

    @cached_property
    def _fitted(self) -> KNeighborsClassifier:
        whole, train = self._whole, self._train
        weights = None if whole._sample_weight is None else whole._sample_weight[train]
        model: KNeighborsClassifier = clone(whole).set_params(n_neighbors=self.n_neighbors)
        return model.fit(whole._fit_X[train], whole.classes_[whole._y[train]], weights)

    def __getattr__(self, name: str) -> Any:
        getattr(self._whole, name)  # scorers look for methods that the classifier lacks
        return getattr(self._fitted, name)


def _results(ks: list[int], parts: dict[str, Floats], start: float) -> dict[str, Any]:
    """`GridSearchCV.cv_results_`. One search serves many cells, so they share its time equally."""
    each = (time.perf_counter() - start) / parts["test"].size
    results: dict[str, Any] = {
        "mean_fit_time": np.zeros(len(ks)),
        "std_fit_time": np.zeros(len(ks)),
        "mean_score_time": np.full(len(ks), each),
        "std_score_time": np.zeros(len(ks)),
        "param_n_neighbors": np.ma.masked_array(ks, False),
        "params": [{"n_neighbors": k} for k in ks],
    }
    for part, scores in parts.items():
        results |= {f"split{split}_{part}_score": row for split, row in enumerate(scores)}
        # Summed in GridSearchCV's order, so that rounding ranks equal scores as it does there.
        by_k = np.ascontiguousarray(scores.T)
        results |= {f"mean_{part}_score": by_k.mean(axis=1), f"std_{part}_score": by_k.std(axis=1)}
        if part == "test":
            means = np.nan_to_num(results["mean_test_score"], nan=-np.inf)
            results["rank_test_score"] = rankdata(-means, method="min").astype(np.int32)
    return results
