"""Searching rows that fit in memory: blocks of queries on the threads, passed from one filter to the next."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Matrix, round_up
from nearwise.kernels.machine import ISA
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread
from nearwise.search import self_search
from nearwise.search.filters import BruteForce, TileFilter
from nearwise.search.neighbours import Neighbours, Positions, Visitor, merge
from nearwise.search.plan import ChosenFilter, Planner
from nearwise.search.refinement import BlockResult, SearchRequest, TooManyNeighbours
from nearwise.search.space import chunks, spread
from nearwise.search.tree import KdTree

_WORTH_A_THREAD = 3e5  # nanoseconds: several times what it takes to hand a job to another thread
_FEW_QUERIES = 256  # with more, cutting the queries into blocks is a small share of the time
_TINY = 4e5
"""Brute force compares this many values in some 20 microseconds, or twice what choosing a method takes."""

Leftovers = tuple[Positions, Positions]
"""The queries that a filter missed, and those that it abandoned. See `BlockResult`."""


def _blocks(count: int, query_cost: float, largest: int) -> list[slice]:
    """Cut the queries into blocks: small at first, to test the filter, and last, so threads end together."""
    blocks: list[slice] = []
    threads, start = pool.thread_count(), 0
    # A block's steps in Python take turns with the other threads', so a short job gets one block a thread.
    cost = min(max(count * query_cost / threads, _WORTH_A_THREAD), 4 * _WORTH_A_THREAD)
    smallest = min(largest, max(8 * ISA.queries, ceil(cost / query_cost)))
    while start < count:
        size = (count - start) // (2 * threads - 1) if len(blocks) >= threads else 0
        size = round_up(max(smallest, min(size, largest)), ISA.queries)
        blocks.append(slice(start, start + size))
        start += size
    return blocks


def _alike_together(queries: Matrix) -> Positions:
    """An order in which queries follow others with the same candidates, which they then find in the cache.

    It goes by the nearest of 32 of the queries, in about 64 of the columns. More of either gained nothing.
    """
    some = queries[:, :: queries.shape[1] // 64 | 1]

    @np.errstate(all="ignore")  # a value that is no number only spoils the order
    def nearest_pivots(part: slice) -> NDArray[np.uint8]:
        pivots = some[spread(32, len(some))].astype(np.float32)
        keys = np.square(pivots).sum(axis=1) / 2 - some[part].astype(np.float32) @ pivots.T
        return np.asarray(keys.argmin(axis=1), np.uint8)

    with one_blas_thread():
        return np.argsort(np.concatenate(pool.run(nearest_pivots, chunks(some))), kind="stable")


def _find(chosen: ChosenFilter, queries: Matrix, bounds: Floats, request: SearchRequest) -> BlockResult:
    """Search one block. If there are threads to spare, each takes some of the rows."""
    find, pieces = chosen.filter.find, chosen.filter.pieces
    shares = min(pieces, int(chosen.query * len(queries) / _WORTH_A_THREAD))
    if shares <= 1 or (shares := min(shares, pool.thread_count())) == 1:
        return find(queries, bounds, request, range(pieces))
    results = pool.run(
        lambda span: find(queries, bounds, request, range(span.start, span.stop)),
        pool.spans(pieces, ceil(pieces / shares)),
    )
    abandoned = np.logical_or.reduce([result.abandoned for result in results])
    return BlockResult(
        merge([result.neighbours for result in results], request.k, ties=request.ties),
        np.logical_or.reduce([result.missed for result in results]) & ~abandoned,
        abandoned,
        sum(result.checked for result in results),
    )


def _deliver(positions: Positions, result: BlockResult, visitor: Visitor) -> Leftovers:
    """Visit the queries that were answered, and return the others."""
    unfinished = result.missed | result.abandoned
    if not unfinished.any():
        visitor(positions, result.neighbours)
    elif len(done := np.flatnonzero(~unfinished)):
        visitor(positions[done], result.neighbours.take(done))
    return positions[result.missed], positions[result.abandoned]


def _joined(parts: Iterable[Leftovers]) -> Leftovers:
    missed, abandoned = zip(*parts, strict=True)
    return np.concatenate(missed), np.concatenate(abandoned)


@dataclass(eq=False)
class _Pass:
    """One filter's pass over some queries. Once it has wasted too many checks, it abandons the rest."""

    planner: Planner
    chosen: ChosenFilter
    queries: Matrix
    bounds: Floats
    request: SearchRequest
    visitor: Visitor
    tried: int = 0
    wasted: float = 0.0

    def answer(self, positions: Positions) -> Leftovers:
        if self.wasted > self.tried * self.chosen.check_budget:
            return positions[:0], positions
        block = self.planner.space.queries(self.queries[positions])
        try:
            result = _find(self.chosen, block, self.bounds[positions], self.request)
        except TooManyNeighbours:
            return _joined(map(self.answer, np.array_split(positions, 2)))
        self.tried += len(positions)
        self.wasted += result.checked - 2 * len(result.neighbours.rows)
        if result.abandoned.any():
            self.wasted += np.count_nonzero(result.abandoned) * self.chosen.check_budget
        return _deliver(positions, result, self.visitor)


def _search_themselves(
    planner: Planner, bounds: Floats, request: SearchRequest, visitor: Visitor
) -> Leftovers | None:
    """Visit the rows as their own queries, scoring each pair once. None where that would not pay."""
    count = len(planner.space.rows)
    if not self_search.fits(count, request.k):
        return None
    chosen = planner.choose(count, request.k, frozenset(), fresh=False)
    if not isinstance(chosen.filter, TileFilter) or not self_search.pays(chosen.filter, request.k):
        return None
    search = self_search.SelfSearch(chosen.filter, bounds, replace(request, check_budget=chosen.check_budget))
    if not search.play():
        return None
    return _joined(pool.run(lambda group: _deliver(group.rows, search.finish(group), visitor), search.groups))


def search_at_once(planner: Planner, queries: Matrix, request: SearchRequest) -> Neighbours | None:
    """Search a job too small to share among threads in one step. None if it needs `search_partition`."""
    if not 0 < len(queries) <= _FEW_QUERIES:
        return None
    space, bounds = planner.space, np.empty(len(queries))
    bounds.fill(np.inf)
    if len(queries) * (space.rows.size + 24 * len(space.rows)) < _TINY:  # listing a row costs 24 values
        everything = range(len(space.rows))
        return BruteForce(space).find(space.queries(queries), bounds, request, everything).neighbours
    chosen = planner.choose(len(queries), request.k, frozenset(), fresh=True)
    if chosen.query * len(queries) < 2 * _WORTH_A_THREAD:
        request = SearchRequest(request.k, request.ties, 0, chosen.check_budget)
        with suppress(TooManyNeighbours):
            result = chosen.filter.find(space.queries(queries), bounds, request, range(chosen.filter.pieces))
            if not np.count_nonzero(result.missed) and not np.count_nonzero(result.abandoned):
                return result.neighbours
    planner.served -= len(queries)  # `search_partition` counts them again
    return None


def search_partition(
    planner: Planner, queries: Matrix, bounds: Floats, request: SearchRequest, visitor: Visitor, own: bool
) -> None:
    """Visit every query once, in any order. `own` says that the queries are the rows themselves."""
    rows, columns = planner.space.rows.shape
    listed = request.k if request.k < rows else 256
    waiting = [(np.arange(len(queries)), 0, frozenset[str]())]
    if own and (left := _search_themselves(planner, bounds, request, visitor)):
        missed, abandoned = left
        waiting = [(abandoned, 0, frozenset()), (missed, 1, frozenset())]
    while waiting:
        positions, attempt, without = waiting.pop()
        if not len(positions):
            continue
        chosen = planner.choose(len(positions), request.k, without, fresh=not attempt and not without)
        if isinstance(chosen.filter, KdTree) and len(positions) > 256:
            positions = positions[chosen.filter.order(queries[positions])]
        elif chosen.name == "pruned" and len(positions) == len(queries) > 2048:
            positions = _alike_together(queries)
        asked = replace(request, attempt=attempt, check_budget=chosen.check_budget)
        # A block's queries and shortlists should stay in the processor's second-level cache.
        largest = max(1, min(2**19 // (columns + 16), 2**17 // (listed * 4**attempt + 64)))
        blocks = [positions[block] for block in _blocks(len(positions), chosen.query, largest)]
        answer = _Pass(planner, chosen, queries, bounds, asked, visitor).answer
        missed, abandoned = _joined(pool.run(answer, blocks))
        waiting += [(abandoned, 0, without | {chosen.name}), (missed, attempt + 1, without)]
