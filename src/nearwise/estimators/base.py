"""What all the neighbour estimators share: fitting, and the two searches.

Each estimator is one of scikit-learn's classes behind these mixins. It keeps that class's parameters, tags
and arithmetic, which reach the rows only through `_fit`, `kneighbors` and `radius_neighbors`.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from inspect import Parameter, Signature, signature
from itertools import pairwise
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import neighbors
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nearwise.estimators.indexes import effective_metric, index_for
from nearwise.kernels.arrays import Int64s
from nearwise.runtime.device import using
from nearwise.runtime.pool import threads
from nearwise.search.space import searchable

Estimator = TypeVar("Estimator", bound=BaseEstimator)

_FEW_VALUES = 1 << 16  # so few are checked on one thread, whatever `n_jobs` says
_KEEP_ZEROS = ("csr", "csc", "coo", "lil")  # the sparse formats that tell a distance of 0 from none
_MOST_REMEMBERED = 1000
_valid_parameters: set[tuple[object, ...]] = set()


def jobs(estimator: BaseEstimator) -> AbstractContextManager[None]:
    """Work on the estimator's threads and device. `n_jobs=None` is every core, as in scikit-learn's scan."""
    limit = threads(estimator.n_jobs and effective_n_jobs(estimator.n_jobs))
    device = getattr(estimator, "device", "cpu")
    return limit if device == "cpu" else _on_device(device, limit)


@contextmanager
def _on_device(device: str, limit: AbstractContextManager[None]) -> Iterator[None]:
    with using(device), limit:
        yield


def signature_with(function: Callable[..., Any], **defaults: object) -> Signature:
    """The signature of one of scikit-learn's functions, with more keywords at its end."""
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    return Signature([*signature(function).parameters.values(), *added])


def with_keywords(**defaults: object) -> Callable[[type[Estimator]], type[Estimator]]:
    """A decorator that adds parameters to an estimator whose others are scikit-learn's."""

    def decorate(kind: type[Estimator]) -> type[Estimator]:
        inherited = kind.__init__

        @wraps(inherited)
        def initialise(self: Estimator, *values: Any, **keywords: Any) -> None:
            for name, default in defaults.items():
                setattr(self, name, keywords.pop(name, default))
            inherited(self, *values, **keywords)

        vars(initialise)["__signature__"] = signature_with(inherited, **defaults)
        kind.__init__ = initialise
        return kind

    return decorate


with_device = with_keywords(device="cpu")


class NeighborsMixin(BaseEstimator):
    """Holds the training rows in our index. They are not copied, so they must stay unchanged."""

    _fit_method = "index"  # none of scikit-learn's, so that it takes no shortcut past our search
    device = "cpu"  # for a subclass that has no such parameter

    def _validate_params(self) -> None:
        """Check each set of plain values only once: scikit-learn's check takes longer than a small search."""
        values = [getattr(self, name) for name in self._parameter_constraints]
        kinds = tuple(map(type, values))
        plain = {str, int, float, bool, type(None)}.issuperset(kinds)
        if plain and (key := (type(self), *kinds, *values)) in _valid_parameters:
            return
        super()._validate_params()
        if plain and len(_valid_parameters) < _MOST_REMEMBERED:
            _valid_parameters.add(key)

    def _fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows. As in scikit-learn, a tree or a fitted neighbours estimator may stand for them."""
        is_tree = isinstance(X, neighbors.KDTree | neighbors.BallTree)
        rows = np.asarray(X.data) if is_tree else getattr(X, "_fit_X", X)
        supervised = isinstance(self, ClassifierMixin | RegressorMixin)
        plain = self._plain(rows)
        if plain and (not supervised or _plain_targets(y, len(rows))):
            self.n_features_in_ = rows.shape[1]
        elif supervised:
            rows, y = self._validated(rows, y, multi_output=True)
        else:
            rows = self._validated(rows)
        if supervised:
            self._y = self._encoded(y) if isinstance(self, ClassifierMixin) else y
        self.effective_metric_, self.effective_metric_params_ = effective_metric(self)
        if self.device == "cpu":
            self._index = index_for(self, rows, checked=plain)
        else:
            with jobs(self):
                self._index = index_for(self, rows)
        self._fit_X, self.n_samples_fit_ = rows, rows.shape[0]
        return self

    def _plain(self, X: Any) -> bool:
        """Whether scikit-learn's checks would pass X unchanged. They take longer than a small search."""
        if type(X) is not np.ndarray or X.ndim != 2 or not X.size or not X.flags.c_contiguous:
            return False
        if hasattr(self, "feature_names_in_"):
            return False
        if X.dtype != np.float32 and X.dtype != np.float64:
            return X.dtype.kind in "ui"
        if X.size < _FEW_VALUES:
            return searchable(X)
        if self.device == "cuda":
            return True  # the index checks the values, on the GPU where they are bound
        with jobs(self):
            return searchable(X)

    def _validated(self, *data: Any, **options: Any) -> Any:
        """The data after scikit-learn's checks. Numbers keep their type, since bytes are searched fastest."""
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        return validate_data(self, *data, accept_sparse="csr", order="C", ensure_all_finite=finite, **options)

    def _encoded(self, y: Any) -> Int64s:
        """Set `classes_` and `outputs_2d_`, and give each label's position among its output's classes."""
        y = y.toarray() if issparse(y) else y
        if y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
            y = y.ravel()
        if y.dtype.kind not in "biuU":  # these are always classes, and the check is slow
            check_classification_targets(y)
        self.outputs_2d_ = y.ndim == 2
        outputs = [np.unique(output, return_inverse=True) for output in y.reshape(len(y), -1).T]
        self.classes_ = [classes for classes, _ in outputs] if self.outputs_2d_ else outputs[0][0]
        return np.column_stack([labels for _, labels in outputs]) if self.outputs_2d_ else outputs[0][1]

    def _queries(self, X: Any) -> Any:
        if not hasattr(self, "n_samples_fit_"):
            check_is_fitted(self, "n_samples_fit_")
        if X is None or X is self._fit_X:
            return self._fit_X
        if self.metric == "precomputed" and issparse(X) and X.format not in _KEEP_ZEROS:
            raise TypeError(
                f"A graph in {X.format!r} format is not supported due to its handling of explicit zeros. "
                "Build it as CSR."
            )
        return X if self._plain(X) and X.shape[1] == self.n_features_in_ else self._validated(X, reset=False)


def _plain_targets(y: Any, rows: int) -> bool:
    return type(y) is np.ndarray and y.shape == (rows,) and y.dtype.kind in "biuU"


class KNeighborsMixin(NeighborsMixin):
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


class RadiusNeighborsMixin(NeighborsMixin):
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
        radius = self.radius if radius is None else radius
        radii = np.broadcast_to(np.asarray(radius, float), queries.shape[0])
        with jobs(self):
            found = self._index.within(queries, float(radii.max()))
        if radii.min() < radii.max():
            found = found.only(self._index.metric.distances(found.keys) <= radii[found.query_indices])
        found = found.only(found.rows != found.query_indices) if X is None else found
        rows = _ragged(found.rows, found.offsets)
        if not return_distance:
            return rows
        return _ragged(self._index.metric.distances(found.keys), found.offsets), rows


def _ragged(values: NDArray[Any], offsets: Int64s) -> NDArray[np.object_]:
    parts = (values[start:end] for start, end in pairwise(offsets.tolist()))
    return np.fromiter(parts, object, len(offsets) - 1)
