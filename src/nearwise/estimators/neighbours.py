"""The estimators and functions that need no labels: searches, graphs and outliers."""

from collections.abc import Callable
from typing import Any, Self

from sklearn import neighbors
from sklearn.base import BaseEstimator

from nearwise.estimators.base import KNeighborsMixin, RadiusNeighborsMixin, signature_with, with_device


@with_device
class NearestNeighbors(KNeighborsMixin, RadiusNeighborsMixin, neighbors.NearestNeighbors):
    """scikit-learn's `NearestNeighbors`, with the same parameters, on an exact and faster search.

    Euclidean, Manhattan, cosine and Hamming distance use it, and then ignore `algorithm` and `leaf_size`.
    Any other metric is searched by scikit-learn.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`. They are not copied, so leave them unchanged."""
        self._validate_params()
        return self._fit(X)


@with_device
class KNeighborsTransformer(KNeighborsMixin, neighbors.KNeighborsTransformer):
    """scikit-learn's `KNeighborsTransformer`, with the same parameters, on an exact and faster search."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The graph of the rows of `X` among themselves."""
        return self.fit(X).transform(self._fit_X)  # the index knows its own rows, and searches them faster


@with_device
class RadiusNeighborsTransformer(RadiusNeighborsMixin, neighbors.RadiusNeighborsTransformer):
    """scikit-learn's `RadiusNeighborsTransformer`, with the same parameters, on our exact search."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The graph of the rows of `X` among themselves."""
        return self.fit(X).transform(self._fit_X)


@with_device
class LocalOutlierFactor(KNeighborsMixin, neighbors.LocalOutlierFactor):
    """scikit-learn's `LocalOutlierFactor`, with the same parameters, on an exact and faster search."""


def kneighbors_graph(X: Any, n_neighbors: int, **options: Any) -> Any:
    """scikit-learn's `kneighbors_graph`, with the same parameters, on an exact and faster search."""
    return _graph(neighbors.kneighbors_graph, X, n_neighbors, **options)


def radius_neighbors_graph(X: Any, radius: float, **options: Any) -> Any:
    """scikit-learn's `radius_neighbors_graph`, with the same parameters, on an exact and faster search."""
    return _graph(neighbors.radius_neighbors_graph, X, radius, **options)


vars(kneighbors_graph)["__signature__"] = signature_with(neighbors.kneighbors_graph, device="cpu")
vars(radius_neighbors_graph)["__signature__"] = signature_with(neighbors.radius_neighbors_graph, device="cpu")


def _graph(theirs: Callable[..., Any], X: Any, size: float, device: str = "cpu", **options: Any) -> Any:
    """Call scikit-learn's graph function on our search: it takes a fitted estimator in place of the rows."""
    if not isinstance(X, BaseEstimator):
        search = {name: value for name, value in options.items() if name not in ("mode", "include_self")}
        X = NearestNeighbors(device=device, **search).fit(X)
    return theirs(X, size, **options)
