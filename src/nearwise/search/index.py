"""The one exact index."""

from functools import cached_property, partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Matrix
from nearwise.kernels.distance import WIDEST_BYTES
from nearwise.runtime import device, pool
from nearwise.search.blocks import search_at_once, search_partition
from nearwise.search.duplicates import Duplicates
from nearwise.search.integers import WideIntegers, extent
from nearwise.search.metric import Metric
from nearwise.search.neighbours import ALL, Neighbours, Positions, Visitor, collected, gather, merge
from nearwise.search.plan import Planner
from nearwise.search.refinement import SearchRequest
from nearwise.search.space import Space
from nearwise.search.tree import TREE_COLUMNS

if TYPE_CHECKING:
    from nearwise.search.gpu import GpuRows

PARTITION_VALUES = 2**27
"""Rows are searched in partitions of this many values, so that they may be larger than memory."""

KEPT_BYTES = 2**28
"""What is built for partitions is kept between searches until it reaches this size, or the size of the
rows if they are writable and so not a mapped file."""

_HELD_NEIGHBOURS = 2**21  # between one partition and the next: 32 MB
_WORTH_A_GPU = 2**25  # rows x queries x columns: about a millisecond, which any search on a GPU takes


class Index:
    """Finds the nearest rows, ordered by true distance and then by row.

    The rows are not copied, and must not change. Faster forms of them are built once searches repay that.
    Given the very array `rows` as its queries, a search scores each pair once.
    """

    def __init__(
        self, rows: Matrix, metric: Metric | None = None, *, collapse: bool = True, checked: bool = False
    ) -> None:
        """`checked` says that the rows have passed `searchable`, which saves reading them all again."""
        if rows.ndim != 2 or 0 in rows.shape:
            raise InputError(f"A search needs at least one row and one column, not the shape {rows.shape}.")
        self.rows, self.metric, self.collapse = rows, metric or Metric(), collapse
        self._checked = checked
        self._planners: dict[int, Planner] = {}
        self._on_gpu: dict[int, GpuRows] = {}
        """Like the planners, by the first row of their partition."""

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what was built, which suits this processor only."""
        return vars(Index(self.rows, self.metric, collapse=self.collapse))

    @cached_property
    def _collapsed(self) -> Duplicates | None:
        return Duplicates.worth_collapsing(self.rows) if self.collapse else None

    @cached_property
    def duplicates(self) -> Positions:
        """For each row, the row that stands for it: the first identical one, where collapsing them pays."""
        return self._collapsed.firsts if self._collapsed else np.arange(self.rows.shape[0])

    @cached_property
    def _partitions(self) -> list[slice]:
        count = len(self._collapsed.distinct) if self._collapsed else len(self.rows)
        needed = ceil(count * max(16, self.rows.shape[1]) / PARTITION_VALUES)
        return pool.spans(count, ceil(count / needed))

    @cached_property
    def _extent(self) -> tuple[int, int]:
        return extent(self.rows)

    def prepare(self) -> None:
        """Check the rows now, and raise `InputError` unless they can be searched.

        Where the GPU will search them it checks them too, which spares the processor a pass over them all.
        """
        on_gpu = self._takes_gpu(len(self.rows))
        for partition in self._partitions:
            if not on_gpu or self._gpu_rows(partition).error == np.inf:
                self._planner(partition)

    def nearest(self, queries: Matrix, k: int) -> tuple[Positions, Floats]:
        """Each query's k nearest rows, and their keys."""
        if not 1 <= k <= self.rows.shape[0]:
            raise InputError(f"k is {k}, but it must be from 1 to the {self.rows.shape[0]:,} training rows.")
        request = SearchRequest(int(k), ties=False)
        if found := self._nearest_at_once(queries, request):
            found = self._collapsed.expand(found, k) if self._collapsed else found
            return found.rows.reshape(-1, k), found.keys.reshape(-1, k)
        rows, keys = np.empty((queries.shape[0], k), np.int64), np.empty((queries.shape[0], k))

        def keep(positions: Positions, found: Neighbours) -> None:
            found = self._collapsed.expand(found, k) if self._collapsed else found
            rows[positions], keys[positions] = found.rows.reshape(-1, k), found.keys.reshape(-1, k)

        self._visit(queries, self._collapsed.request(request.k) if self._collapsed else request, np.inf, keep)
        return rows, keys

    def _nearest_at_once(self, queries: Matrix, request: SearchRequest) -> Neighbours | None:
        if not isinstance(self.rows, np.ndarray) or queries.shape[1:] != self.rows.shape[1:]:
            return None
        if len(self._partitions) > 1 or self._wide_integers(queries) or self._takes_gpu(len(queries)):
            return None
        found = search_at_once(self._planner(self._partitions[0]), queries, request)
        return found and self._renumbered(found, 0)

    def within(self, queries: Matrix, radius: float) -> Neighbours:
        """Every row at a distance of at most `radius`."""
        found = self.search(queries, None, radius)
        return self._collapsed.expand(found, ALL) if self._collapsed else found

    def search(self, queries: Matrix, k: int | None, radius: float = np.inf) -> Neighbours:
        """The k nearest rows within `radius`, and their ties. Collapsed `duplicates` count as one row."""
        return collected(lambda visitor: self.visit(queries, k, visitor, radius), queries.shape[0])

    def visit(self, queries: Matrix, k: int | None, visitor: Visitor, radius: float = np.inf) -> None:
        """`search` in bounded memory: the threads call `visitor(positions, neighbours)` for each block."""
        if k is not None and k < 1:
            raise InputError(f"k is {k}, but it must be at least 1.")
        self._visit(queries, SearchRequest(min(int(k or ALL), ALL), ties=True), radius, visitor)

    def _visit(self, queries: Matrix, request: SearchRequest, radius: float, visitor: Visitor) -> None:
        if queries.ndim != 2 or queries.shape[1] != self.rows.shape[1]:
            raise InputError(
                f"Queries of shape {queries.shape} do not have the {self.rows.shape[1]} columns."
            )
        if not radius >= 0:
            raise InputError(f"The radius is {radius}, but it must be a number from 0 up.")
        bounds = np.full(queries.shape[0], self.metric.largest_key(radius))
        if integers := self._wide_integers(queries):
            return integers.visit(self._visit_partitions, bounds, request, visitor)
        return self._visit_partitions(queries, bounds, request, visitor)

    def _wide_integers(self, queries: Matrix) -> WideIntegers | None:
        if queries.dtype.kind in "iu" and self.rows.dtype.kind in "iu" and self.metric.plain and queries.size:
            return WideIntegers.of(self.rows, self._extent, queries, self.metric)
        return None

    def _renumbered(self, found: Neighbours, start: int) -> Neighbours:
        """Turn positions in the partition at `start` into rows of the index."""
        rows = found.rows + start if start else found.rows
        if self._collapsed:
            rows = self._collapsed.distinct[rows]
        return Neighbours(found.offsets, rows, found.keys)

    def _visit_partitions(
        self, queries: Matrix, bounds: Floats, request: SearchRequest, visitor: Visitor
    ) -> None:
        partitions, on_gpu = self._partitions, self._takes_gpu(len(queries))
        own = queries is self.rows and len(partitions) == 1 and not self._collapsed
        with progress.task("Searching", len(queries) * len(partitions)) as advance:

            def search(partition: slice, queries: Matrix, bounds: Floats, then: Visitor) -> None:
                def renumber(positions: Positions, found: Neighbours) -> None:
                    then(positions, self._renumbered(found, partition.start))
                    advance(len(positions))

                if not on_gpu:
                    search_partition(self._planner(partition), queries, bounds, request, renumber, own)
                elif len(left := self._gpu_rows(partition).visit(queries, bounds, request, renumber)):
                    rest = (self._planner(partition), queries[left], bounds[left], request)
                    search_partition(*rest, lambda at, found: renumber(left[at], found), own=False)

            def search_batch(batch: slice) -> None:
                """Each partition need only look within the k-th key of those before it."""
                size, limits = batch.stop - batch.start, bounds[batch]
                so_far = gather([], size)
                for partition in partitions:
                    found = collected(partial(search, partition, queries[batch], limits), size)
                    so_far = merge([so_far, found], request.k, ties=request.ties)
                    limits = so_far.bounds(request.k, limits)
                blocks = np.array_split(np.arange(size), ceil(size / 1024))
                pool.run(lambda block: visitor(block + batch.start, so_far.take(block)), blocks)

            if len(partitions) == 1:
                search(partitions[0], queries, bounds, visitor)
            else:
                for batch in pool.spans(len(queries), _HELD_NEIGHBOURS // min(request.k, 4096)):
                    search_batch(batch)

    def _takes_gpu(self, queries: int) -> bool:
        """Whether a GPU was asked for, and a search for this many queries goes to it."""
        if not device.uses_gpu() or self.rows.size * queries < _WORTH_A_GPU:
            return False
        if self.metric.name != "manhattan" and TREE_COLUMNS < self.rows.shape[1] <= WIDEST_BYTES:
            return True
        progress.note(
            f"This search runs on the processor. The GPU takes Euclidean and cosine distance in "
            f"{TREE_COLUMNS + 1} to {WIDEST_BYTES:,} columns."
        )
        return False

    def _rows_of(self, partition: slice) -> Matrix:
        return self.rows[self._collapsed.distinct[partition]] if self._collapsed else self.rows[partition]

    def _gpu_rows(self, partition: slice) -> "GpuRows":
        from nearwise.search.gpu import GpuRows

        if partition.start in self._on_gpu:
            return self._on_gpu[partition.start]
        rows = GpuRows.of(self._rows_of(partition), self.metric)
        fits = sum(kept.share for kept in [rows, *self._on_gpu.values()]) <= 0.5
        return self._on_gpu.setdefault(partition.start, rows) if fits else rows

    def _planner(self, partition: slice) -> Planner:
        if partition.start in self._planners:
            return self._planners[partition.start]
        planner = Planner(Space.of(self._rows_of(partition), self.metric, self._checked))
        others = list(self._planners.values())
        copies = [one.space.rows for one in others if not np.may_share_memory(one.space.rows, self.rows)]
        kept = sum(one.nbytes for one in others) + sum(copy.nbytes for copy in copies)
        room = max(KEPT_BYTES, self.rows.nbytes) if self.rows.flags.writeable else KEPT_BYTES
        return self._planners.setdefault(partition.start, planner) if kept < room else planner
