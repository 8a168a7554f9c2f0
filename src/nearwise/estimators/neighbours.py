"""`NearestNeighbors`, and the searching that it shares with the classifier."""

from contextlib import AbstractContextManager
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn import neighbors
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from nearwise.estimators.indexes import effective_metric, index_for
from nearwise.kernels.arrays import Int64s
from nearwise.runtime.pool import threads
from nearwise.search.space import searchable


def jobs(estimator: Any) -> AbstractContextManager[None]:
    """`n_jobs=None` uses every core, as scikit-learn's own brute-force search does."""
    return threads(estimator.n_jobs and effective_n_jobs(estimator.n_jobs))


def rows_of(X: Any) -> Any:
    """scikit-learn's `fit` also takes a tree or a fitted neighbours estimator for its rows."""
    is_tree = isinstance(X, neighbors.KDTree | neighbors.BallTree)
    return np.asarray(X.data) if is_tree else getattr(X, "_fit_X", X)


class NeighborsMixin(BaseEstimator):
    """Goes in front of a scikit-learn class, which supplies the parameters, tags and graph methods."""

    def _validated(self, *data: Any, **options: Any) -> Any:
        """Numbers keep their type, because bytes are searched fastest."""
        finite, rows = "allow-nan" if self.metric == "nan_euclidean" else True, data[0]
        if type(rows) is np.ndarray and rows.dtype in ("f4", "f8") and rows.ndim == 2 and rows.size > 1 << 20:
            with jobs(self):  # scikit-learn's look at every value outlasts a search for a few queries
                finite = not searchable(rows) and finite
        return validate_data(self, *data, accept_sparse="csr", order="C", ensure_all_finite=finite, **options)

    def _hold(self, rows: Any) -> None:
        self._index = index_for(self, rows)
        self._fit_X, self.n_samples_fit_ = rows, rows.shape[0]
        self.effective_metric_, self.effective_metric_params_ = effective_metric(self)

    def _queries(self, X: Any) -> Any:
        if not hasattr(self, "n_samples_fit_"):
            check_is_fitted(self, "n_samples_fit_")
        # scikit-learn's checks take longer than a small search, so pass what they would plainly pass.
        plain = type(X) is np.ndarray and X.dtype.kind in "uif" and 0 < X.size < 1 << 16
        fits = plain and X.shape[1:] == (self.n_features_in_,) and not hasattr(self, "feature_names_in_")
        if fits and np.isfinite(X).all():
            return X
        return self._fit_X if X is None else self._validated(X, reset=False)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Distances and positions of each query's nearest training rows, by distance and then by position.

        Without `X`, the queries are the training rows, and none is its own neighbour.
        """
        queries, own = self._queries(X), X is None
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if not isinstance(k, Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if int(k) <= 0:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        if int(k) + own > self.n_samples_fit_:
            raise ValueError(
                f"Expected n_neighbors {'<' if own else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self.n_samples_fit_}, n_samples = {queries.shape[0]}"
            )
        with jobs(self):
            rows, keys = self._index.nearest(queries, int(k) + own)
        if own:
            others = rows != np.arange(len(rows))[:, None]
            others[others.all(axis=1), -1] = False  # earlier duplicates crowded the row itself out
            rows, keys = rows[others].reshape(len(rows), -1), keys[others].reshape(len(rows), -1)
        return (self._index.metric.distances(keys), rows) if return_distance else rows


class NearestNeighbors(NeighborsMixin, neighbors.NearestNeighbors):
    """scikit-learn's `NearestNeighbors`, with the same parameters, on an exact and faster search.

    Euclidean, Manhattan, cosine and Hamming distance use it, and then ignore `algorithm` and `leaf_size`.
    Any other metric is searched by scikit-learn.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`. They are not copied, so leave them unchanged."""
        self._validate_params()
        self._hold(self._validated(rows_of(X)))
        return self

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Distances and positions of the training rows within `radius` of each query, always sorted.

        `radius` is one number, or one for each query.
        """
        queries = self._queries(X)
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        radii = np.broadcast_to(
            np.asarray(self.radius if radius is None else radius, float), queries.shape[0]
        )
        with jobs(self):
            found = self._index.within(queries, float(radii.max()))
        if radii.min() < radii.max():
            found = found.only(self._index.metric.distances(found.keys) <= radii[found.query_indices])
        found = found.only(found.rows != found.query_indices) if X is None else found
        offsets, rows, keys = found.offsets, found.rows, found.keys
        if not return_distance:
            return _ragged(rows, offsets)
        return _ragged(self._index.metric.distances(keys), offsets), _ragged(rows, offsets)


def _ragged(values: NDArray[Any], offsets: Int64s) -> NDArray[np.object_]:
    parts = (values[start:end] for start, end in pairwise(offsets.tolist()))
    return np.fromiter(parts, object, len(offsets) - 1)
