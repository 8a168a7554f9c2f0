"""Searching rows that fit in memory: blocks of queries on the threads, passed from sieve to sieve."""

from dataclasses import dataclass, replace

import numpy as np

from nearwise.kernels.machine import FORM
from nearwise.runtime import pool
from nearwise.search.neighbours import Positions, Visitor, merge
from nearwise.search.plan import Choice, Planner
from nearwise.search.sieves import Bounds, Tree
from nearwise.search.sift import Crowded, Outcome, Request
from nearwise.search.space import Matrix

_WORTH_A_THREAD = 3e5  # nanoseconds


def _blocks(count: int, query_cost: float, largest: int) -> list[slice]:
    """Small ones first, to learn cheaply whether the sieve bites, and last, so that threads end together."""
    blocks: list[slice] = []
    threads, start = pool.thread_count(), 0
    smallest = min(largest, max(8 * FORM.queries, int(_WORTH_A_THREAD / query_cost)))
    while start < count:
        size = (count - start) // (2 * threads - 1) if len(blocks) >= threads else 0
        size = -(-max(smallest, min(size, largest)) // FORM.queries) * FORM.queries
        blocks.append(slice(start, start + size))
        start += size
    return blocks


def _find(choice: Choice, queries: Matrix, bounds: Bounds, request: Request) -> Outcome:
    """With threads to spare, as for a single block, each takes some of the rows."""
    sieve = choice.sieve
    shares = min(sieve.pieces, int(choice.query * len(queries) / _WORTH_A_THREAD))
    if shares <= 1 or (shares := min(shares, pool.thread_count())) == 1:
        return sieve.find(queries, bounds, request, range(sieve.pieces))
    outcomes = pool.run(
        lambda span: sieve.find(queries, bounds, request, range(span.start, span.stop)),
        pool.spans(sieve.pieces, -(-sieve.pieces // shares)),
    )
    abandoned = np.logical_or.reduce([outcome.abandoned for outcome in outcomes])
    return Outcome(
        merge([outcome.neighbours for outcome in outcomes], request.k, ties=request.ties),
        np.logical_or.reduce([outcome.missed for outcome in outcomes]) & ~abandoned,
        abandoned,
        sum(outcome.checked for outcome in outcomes),
    )


@dataclass(eq=False)
class _Round:
    """One sieve's try at some queries."""

    planner: Planner
    choice: Choice
    queries: Matrix
    bounds: Bounds
    request: Request
    visitor: Visitor
    tried: int = 0
    wasted: float = 0.0

    def answer(self, positions: Positions) -> tuple[Positions, Positions]:
        """Visit the queries that can be answered; return those missed and those abandoned."""
        if self.wasted > self.tried * self.choice.patience:
            return positions[:0], positions
        block = self.planner.space.queries(self.queries[positions])
        try:
            outcome = _find(self.choice, block, self.bounds[positions], self.request)
        except Crowded:
            missed, abandoned = zip(*map(self.answer, np.array_split(positions, 2)), strict=True)
            return np.concatenate(missed), np.concatenate(abandoned)
        self.tried += len(positions)
        self.wasted += outcome.checked - 2 * len(outcome.neighbours.rows)
        unfinished = outcome.missed | outcome.abandoned
        if not unfinished.any():
            self.visitor(positions, outcome.neighbours)
            return positions[:0], positions[:0]
        if outcome.abandoned.any():
            self.wasted += np.count_nonzero(outcome.abandoned) * self.choice.patience
        if len(done := np.flatnonzero(~unfinished)):
            self.visitor(positions[done], outcome.neighbours.take(done))
        return positions[outcome.missed], positions[outcome.abandoned]


def search_part(
    planner: Planner, queries: Matrix, bounds: Bounds, request: Request, visitor: Visitor
) -> None:
    """Visit every query once, in any order."""
    rows, columns = planner.space.rows.shape
    listed = request.k if request.k < rows else 256
    waiting = [(np.arange(len(queries)), 0, frozenset[str]())]
    while waiting:
        positions, attempt, without = waiting.pop()
        if not len(positions):
            continue
        choice = planner.choose(len(positions), request.k, without, fresh=not attempt and not without)
        if isinstance(choice.sieve, Tree) and len(positions) > 256:
            positions = positions[choice.sieve.order(queries[positions])]
        asked = replace(request, attempt=attempt, patience=choice.patience)
        # A block's queries and shortlists should stay in the processor's second-level cache.
        largest = max(1, min(2**19 // (columns + 16), 2**17 // (listed * 4**attempt + 64)))
        blocks = [positions[block] for block in _blocks(len(positions), choice.query, largest)]
        left = pool.run(_Round(planner, choice, queries, bounds, asked, visitor).answer, blocks)
        missed, abandoned = (np.concatenate(arrays) for arrays in zip(*left, strict=True))
        waiting += [(abandoned, 0, without | {choice.name}), (missed, attempt + 1, without)]
