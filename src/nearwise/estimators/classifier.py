"""The two classifiers that vote."""

from typing import Any, Self

import numpy as np
from sklearn import neighbors
from sklearn.utils import check_array, compute_class_weight

from nearwise.estimators.base import KNeighborsMixin, RadiusNeighborsMixin, jobs, with_device, with_keywords
from nearwise.kernels.arrays import Floats
from nearwise.models.knn.vote import ClassCounts, Tally, VotingRule, collect_votes


@with_keywords(class_weight=None, device="cpu")
class KNeighborsClassifier(KNeighborsMixin, neighbors.KNeighborsClassifier):
    """scikit-learn's `KNeighborsClassifier`, with the same parameters, on an exact and faster search.

    Answers never depend on row order or on how classes are named. Rows tied at the k-th distance share the
    remaining votes. A tied vote goes to the class with the closest voter, then the smaller summed distance,
    then the commoner class.

    `class_weight` multiplies each class's votes: "balanced", a dict, or a list of them for several outputs.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Index the rows of `X`. They are not copied, so leave them unchanged.

        A sample weight is a multiplicity: a row of weight 2 is two rows, and counts twice towards k.
        """
        self._validate_params()
        self._fit(X, y)
        self._classes = self.classes_ if self.outputs_2d_ else [self.classes_]
        outputs = list(zip(self._classes, self._y.reshape(len(self._y), -1).T, strict=True))
        self._sample_weight = None if sample_weight is None else _multiplicities(sample_weight, self._y)
        given = self.class_weight
        if not isinstance(given, list):
            given = [given] * len(outputs)
        if len(given) != len(outputs):
            raise ValueError(f"class_weight lists {len(given)} outputs, but y has {len(outputs)}.")
        self._class_weights = list(map(checked_class_weights, given, self._classes))
        with jobs(self):
            duplicates = self._index.duplicates
        self._counts = [
            ClassCounts.of(labels, len(names), duplicates, self._sample_weight) for names, labels in outputs
        ]
        return self

    def predict(self, X: Any) -> Any:
        """Each row's class. With `X=None`, each training row's, judged by all the others."""
        tallies = self._tallies(X, votes=False)
        answers = [names[tally.winners[:, 0]] for names, tally in zip(self._classes, tallies, strict=True)]
        return np.stack(answers, axis=1) if self.outputs_2d_ else answers[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote. A tie's winner gains about 1e-9, so the argmax is `predict`."""
        shares = [tally.probabilities() for tally in self._tallies(X, votes=True)]
        return shares if self.outputs_2d_ else shares[0]

    def _tallies(self, X: Any, votes: bool) -> list[Tally]:
        queries = self._queries(X)
        own = np.arange(self.n_samples_fit_) if X is None else None
        weights: Any = self._worth(X) if callable(self.weights) else self.weights or "uniform"
        tallies = []
        for counts, class_weights in zip(self._counts, self._class_weights, strict=True):
            rule = VotingRule([self.n_neighbors], weights, class_weights, self._index.metric.squared)
            tallies.append(Tally(queries.shape[0], counts, rule, own, votes=votes))
        with jobs(self):
            collect_votes(self._index, queries, tallies)
        return tallies

    def _worth(self, X: Any) -> Floats:
        """The weight of each query's k votes, by the user's function of their distances."""
        k = depth = self.n_neighbors
        if self._sample_weight is None:
            distances = self.kneighbors(X)[0]
        else:
            everyone = self.n_samples_fit_ - (X is None)
            while True:
                distances, rows = self.kneighbors(X, min(depth, everyone))
                cast = self._sample_weight[rows].cumsum(axis=1)
                if depth >= everyone or cast[:, -1].min() >= k:
                    break
                depth *= 4
            casters = [(cast[:, :-1] <= vote).sum(axis=1) for vote in range(k)]
            distances = np.take_along_axis(distances, np.column_stack(casters), axis=1)
        worth = np.asarray(self.weights(distances), np.float64)
        if worth.shape != distances.shape or not np.isfinite(worth).all():
            raise ValueError("The weights function must return one finite weight for each distance.")
        if not worth.any(axis=1).all():
            raise ValueError(
                "All neighbors of some sample is getting zero weights. Change the weights function."
            )
        return worth


@with_device
class RadiusNeighborsClassifier(RadiusNeighborsMixin, neighbors.RadiusNeighborsClassifier):
    """scikit-learn's `RadiusNeighborsClassifier`, with its parameters and vote, on our exact search."""


def _multiplicities(sample_weight: Any, y: Any) -> Floats:
    given = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights: Floats = check_array(given, ensure_2d=False, dtype=float, copy=True, input_name="sample_weight")
    if weights.shape != (len(y),) or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must be one non-negative number for each row, and not all zero.")
    return weights


def checked_class_weights(given: Any, classes: Any) -> Any:
    """A weight for each class, or None. "balanced" stays as it is: only the vote knows the held-out rows."""
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    weights = compute_class_weight(given, classes=classes, y=classes)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but is {given}.")
    return weights
