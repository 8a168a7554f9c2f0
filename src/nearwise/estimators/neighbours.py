"""The estimators and functions that need no labels: searches, graphs and outliers."""

from typing import Any, Self

from sklearn import neighbors
from sklearn.base import BaseEstimator

from nearwise.estimators.base import KNeighborsMixin, RadiusNeighborsMixin, with_device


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


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: str = "cpu",
) -> Any:
    """scikit-learn's `kneighbors_graph`, with the same parameters, on an exact and faster search."""
    distance = {"metric": metric, "p": p, "metric_params": metric_params}
    fitted = _fitted(X, n_jobs=n_jobs, device=device, **distance)
    return neighbors.kneighbors_graph(fitted, n_neighbors, mode=mode, include_self=include_self, **distance)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: str = "cpu",
) -> Any:
    """scikit-learn's `radius_neighbors_graph`, with the same parameters, on an exact and faster search."""
    distance = {"metric": metric, "p": p, "metric_params": metric_params}
    fitted = _fitted(X, n_jobs=n_jobs, device=device, **distance)
    return neighbors.radius_neighbors_graph(fitted, radius, mode=mode, include_self=include_self, **distance)


def _fitted(X: Any, **parameters: Any) -> Any:
    """The graph functions also take a fitted estimator in place of its rows."""
    return X if isinstance(X, BaseEstimator) else NearestNeighbors(**parameters).fit(X)
