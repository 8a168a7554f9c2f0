"""The index for SciPy's sparse matrices, where dense rows would be huge or nearly all zeros."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, sparray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats
from nearwise.kernels.compiler import read_only
from nearwise.kernels.sparse import Sparse, measure, search_sparse
from nearwise.runtime import pool
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours, Visitor
from nearwise.search.refinement import SearchRequest
from nearwise.search.space import KINDS, LARGEST


def _canonical(matrix: sparray) -> csr_array:
    matrix = csr_array(matrix, dtype=np.float64, copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    if not (np.abs(matrix.data) <= LARGEST).all():
        raise InputError(f"Distances need finite numbers no larger than {LARGEST:g}.")
    return matrix


def _arrays(matrix: csr_array) -> Sparse:
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return read_only(starts), read_only(columns), read_only(matrix.data)


class SparseIndex(Index):
    """An inverted index. Its metric may have no weights or categories. Values are compared as float64."""

    def __init__(self, rows: sparray, metric: Metric) -> None:
        super().__init__(_canonical(rows), metric, collapse=False)

    def _sizes(self, matrix: Sparse) -> Floats:
        sizes = np.empty(len(matrix[0]) - 1)
        measure(KINDS[self.metric.name], matrix, self.rows.shape[1], sizes)
        return sizes

    @cached_property
    def _inverted(self) -> tuple[Sparse, Sparse, Floats]:
        rows: csr_array = self.rows
        by_row = _arrays(rows)
        return by_row, _arrays(rows.tocsc()), self._sizes(by_row)

    def _visit_partitions(
        self, queries: sparray, bounds: Floats, request: SearchRequest, visitor: Visitor
    ) -> None:
        inverted, count = self._inverted, self.rows.shape[0]
        starts, columns, values = asked = _arrays(_canonical(queries))
        sizes = self._sizes(asked)

        def answer(block: slice) -> None:
            first, room = block.start, count + max(count, 2**16)
            while first < block.stop:
                offsets = np.zeros(block.stop - first + 1, np.int64)
                keys, rows = np.empty(room), np.empty(room, np.int64)
                part = ((starts[first:], columns, values), sizes[first:], bounds[first : block.stop])
                kind = KINDS[self.metric.name]
                done = search_sparse(kind, *inverted, *part, request.k, request.ties, offsets, keys, rows)
                offsets, end = offsets[: done + 1], offsets[done]
                visitor(first + np.arange(done), Neighbours(offsets, rows[:end].copy(), keys[:end].copy()))
                first += done

        pool.run(answer, pool.spans(len(bounds), min(256, 2**25 // (count + len(inverted[0][2])))))
