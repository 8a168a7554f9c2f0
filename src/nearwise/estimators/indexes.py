"""The index behind an estimator: ours wherever it has the metric, otherwise scikit-learn's."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.neighbors import NearestNeighbors

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.runtime.device import uses_gpu
from nearwise.runtime.pool import spans
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import ALL, Neighbours, Visitor, in_order, offsets_of
from nearwise.search.sparse import SparseIndex

_CELLS = 1 << 22  # float64 values in one block of work: 32 MB
_SPELLINGS: dict[str, Any] = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}
_SEARCH_PARAMETERS = ("algorithm", "leaf_size", "metric", "p", "metric_params", "n_jobs")


def effective_metric(estimator: Any) -> tuple[Any, dict[str, Any]]:
    """The metric and its parameters as scikit-learn reports them: Minkowski's special cases by name."""
    metric, parameters = estimator.metric, dict(estimator.metric_params or {})
    if metric != "minkowski":
        return metric, parameters
    p, w = parameters.pop("p", estimator.p), parameters.pop("w", None)
    special = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
    return (special[p], parameters) if w is None and p in special else (metric, parameters | {"p": p, "w": w})


def index_for(estimator: Any, rows: Any, checked: bool = False) -> "Index | SklearnIndex":
    name, parameters = effective_metric(estimator)
    name = _SPELLINGS.get(name, name)
    sparse = _better_sparse(rows)
    if sparse and not parameters and name in ("euclidean", "manhattan", "cosine"):
        return SparseIndex(rows, Metric(name))
    if parameters or sparse or name not in ("euclidean", "manhattan", "cosine", "hamming"):
        return SklearnIndex(rows, {name: getattr(estimator, name) for name in _SEARCH_PARAMETERS})
    return DenseIndex(rows, Metric.hamming(rows.shape[1]) if name == "hamming" else Metric(name), checked)


def _better_sparse(rows: Any) -> bool:
    """Whether a dense copy would be huge, or so wide and empty that an inverted index beats a dense scan."""
    if isinstance(rows, np.ndarray):
        return False
    cells, width = rows.shape[0] * rows.shape[1], rows.shape[1]
    return bool(cells > 1 << 28 or (width > 256 and cells > max(1 << 18, 10 * rows.nnz)))


def _dense(rows: Any) -> NDArray[Any]:
    dense: NDArray[Any] = rows if isinstance(rows, np.ndarray) else rows.toarray()
    return dense.view(np.uint8) if dense.dtype == np.bool_ else dense


class DenseIndex(Index):
    """Our index, for rows and queries that may come sparse. Queries are made dense a block at a time."""

    def __init__(self, rows: Any, metric: Metric, checked: bool = False) -> None:
        super().__init__(_dense(rows), metric, checked=checked)
        self._given = rows
        if uses_gpu():
            self.prepare()

    def __reduce__(self) -> tuple[Any, ...]:
        return DenseIndex, (self._given, self.metric)

    def nearest(self, queries: Any, k: int) -> tuple[Int64s, Floats]:
        parts = [Index.nearest(self, block, k) for _, block in self._blocks(queries)]
        rows, keys = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return rows, keys

    def visit(self, queries: Any, k: int | None, visitor: Visitor, radius: float = np.inf) -> None:
        def shifted(start: int) -> Visitor:
            return lambda positions, neighbours: visitor(positions + start, neighbours)

        for start, block in self._blocks(queries):
            super().visit(block, k, shifted(start), radius)

    def _blocks(self, queries: Any) -> Iterable[tuple[int, NDArray[Any]]]:
        """Dense queries, each block with its first position. The index searches its own rows fastest."""
        if queries is self._given:
            return [(0, self.rows)]
        if isinstance(queries, np.ndarray):
            return [(0, _dense(queries))]
        count, width = queries.shape
        return ((span.start, _dense(queries[span])) for span in spans(count, 8 * _CELLS, width))


class SklearnIndex:
    """scikit-learn's search. Its keys are the distances themselves."""

    metric = Metric("manhattan")

    def __init__(self, rows: Any, parameters: dict[str, Any]) -> None:
        self._search = NearestNeighbors(**parameters).fit(rows)
        self.duplicates = np.arange(rows.shape[0])

    def nearest(self, queries: Any, k: int) -> tuple[Int64s, Floats]:
        nearest = np.empty((queries.shape[0], k), np.int64), np.empty((queries.shape[0], k))
        for positions, rows, keys in self._past_ties(queries, k):
            order = np.lexsort((rows, keys))[:, :k]
            for kept, found in zip(nearest, (rows, keys), strict=True):
                kept[positions] = np.take_along_axis(found, order, 1)
        return nearest

    def within(self, queries: Any, radius: float) -> Neighbours:
        keys, rows = self._search.radius_neighbors(queries, radius)
        offsets = offsets_of(np.array([len(each) for each in rows]))
        found = Neighbours(offsets, np.concatenate(rows, dtype=np.int64), np.concatenate(keys, dtype=float))
        return in_order(found, ALL, ties=False)

    def visit(self, queries: Any, k: int, visitor: Visitor) -> None:
        for positions, rows, keys in self._past_ties(queries, k):
            offsets = np.arange(len(rows) + 1) * rows.shape[1]
            visitor(positions, Neighbours(offsets, rows.ravel(), keys.ravel()))

    def _past_ties(self, queries: Any, k: int) -> Iterator[tuple[Int64s, Int64s, Floats]]:
        """The positions of some queries at a time, with a line of nearest rows and one of keys for each.

        scikit-learn cuts ties, so it is asked for more until the last row found is farther than the k-th.
        """
        most = len(self.duplicates)
        if self._search.metric == "precomputed" and issparse(queries):
            most = max(k, np.diff(queries.indptr).min())  # a graph knows no other distances
        pending, depth = np.arange(queries.shape[0]), k + 1
        if len(pending) > 500:  # learn from a few how deep the ties go, rather than search all twice
            keys = self._search.kneighbors(queries[:: len(pending) // 20], min(most, 16 * k + 64))[0]
            depth = int(np.quantile((keys <= keys[:, [k - 1]]).sum(axis=1), 0.9)) + 1
        while len(pending):
            depth, tied = min(depth, most), []
            for block in spans(len(pending), _CELLS, depth):
                positions = pending[block]
                keys, rows = self._search.kneighbors(queries[positions], depth)
                whole = (keys[:, -1] != keys[:, k - 1]) | (depth == most)
                yield positions[whole], rows[whole], keys[whole].astype(np.float64, copy=False)
                tied.append(positions[~whole])
            pending, depth = np.concatenate(tied), 8 * depth
