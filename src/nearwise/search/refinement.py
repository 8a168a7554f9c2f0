"""One block of queries against some rows: filter, check the candidates, tighten the bound, and go on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil, log, sqrt

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Matrix
from nearwise.kernels.refine import refine, set_limits
from nearwise.kernels.shortlist import CLOSED, ScoreBound, Screen, Shortlist
from nearwise.runtime import pool
from nearwise.search.neighbours import Neighbours, from_lines, in_order
from nearwise.search.space import Space

_MOST_NEIGHBOURS = 2**22  # held at once for a block; ties and a radius can make any number

Scan = Callable[[Shortlist, int, int], int]


class TooManyNeighbours(Exception):
    """The block has too many neighbours to hold, and must be halved."""


def require_room(queries: int, neighbours: int) -> None:
    """Raise `TooManyNeighbours` if a block that holds this many neighbours may not grow any more."""
    if neighbours > _MOST_NEIGHBOURS and queries > 1:
        raise TooManyNeighbours


@dataclass(frozen=True, eq=False)
class SearchRequest:
    """The k nearest rows whose keys are within each query's bound."""

    k: int
    ties: bool
    attempt: int = 0
    """How often this method has guessed wrong for these queries."""
    check_budget: float = np.inf
    """The exact checks for one query at which another method becomes cheaper."""


@dataclass(frozen=True, eq=False)
class BlockResult:
    neighbours: Neighbours
    missed: Bools
    """The queries whose guessed bound proved too tight, to be searched again."""
    abandoned: Bools
    """The queries for which this filter passes too many rows, to be given to another."""
    checked: int


@dataclass(eq=False)
class Refiner:
    """A shortlist, and what it takes to refine it."""

    space: Space
    queries: Matrix
    bounds: Floats
    score_bound: ScoreBound
    request: SearchRequest
    capacity: int
    screen: Screen | None = None
    shortlist: Shortlist = field(init=False)

    def __post_init__(self) -> None:
        count = len(self.score_bound.slacks)
        room = min(self.request.k, self.capacity) * 5 // 4 + 24
        bounds = np.full(count, CLOSED)
        bounds[: len(self.queries)] = self.bounds
        waiting, found, checked = np.zeros((3, count), np.int64)
        candidates, limits = np.empty((count, self.capacity), np.int64), np.empty(count, np.int32)
        keys, rows = np.empty((count, room)), np.empty((count, room), np.int64)
        self.shortlist = Shortlist(candidates, waiting, keys, rows, found, bounds, limits, checked)
        set_limits(self.shortlist, self.score_bound)

    def refine(self, rank: int, least: int, leave: int) -> None:
        space, ties = self.space, self.request.ties or rank < self.request.k
        exact = (self.screen, space.kind, space.rows, self.queries, space.weights)
        while not refine(self.shortlist, self.score_bound, *exact, rank, ties, least, leave):
            self.make_room()

    def make_room(self) -> None:
        """Double the room for neighbours. That for candidates keeps pace, so that merging stays linear."""
        keys, rows, candidates = self.shortlist.keys, self.shortlist.rows, self.shortlist.candidates
        require_room(len(self.queries), keys.size)
        if keys.shape[1] > 4 * self.capacity:
            candidates, self.capacity = np.hstack([candidates, candidates]), 2 * self.capacity
        keys, rows = np.hstack([keys, keys]), np.hstack([rows, rows])
        self.shortlist = self.shortlist._replace(candidates=candidates, keys=keys, rows=rows)

    def close(self, queries: Bools) -> None:
        self.shortlist.bounds[queries], self.shortlist.waiting[queries] = CLOSED, 0
        set_limits(self.shortlist, self.score_bound)

    def abandon(self, check_budget: float) -> bool:
        """Close the queries that have wasted more checks than that, and say whether any is left."""
        costly = self.shortlist.checked - 2 * self.shortlist.found > check_budget
        if costly.any():
            self.close(costly)
        return not costly[: len(self.queries)].all()

    def result(self) -> BlockResult:
        count, k = len(self.queries), self.request.k
        found, bounds = self.shortlist.found[:count], self.shortlist.bounds[:count]
        found = found if self.request.ties else np.minimum(found, k)
        abandoned = bounds == CLOSED
        missed = (found < k) & (bounds < self.bounds) & ~abandoned
        neighbours = from_lines(self.shortlist.rows[:count], self.shortlist.keys[:count], found)
        if k > len(self.space.rows):
            neighbours = in_order(neighbours, k, ties=False)
        return BlockResult(neighbours, missed, abandoned, int(self.shortlist.checked.sum()))


def capacity_for(k: int, rows: int) -> int:
    """Candidates a query may hold. Not a power of two, so that the queries' lines spread over the cache."""
    return min(rows, 1024 + (2 * k if k < rows else 0)) + 136


@dataclass(frozen=True)
class Schedule:
    """How a filter's panels are best scanned."""

    lanes: int
    """The rows in a panel."""
    stride: int
    """The panels that take some tens of milliseconds."""
    growth: float
    """Each stage takes in this many times the rows so far. A stage costs checks, and saves candidates."""
    shuffled: bool

    def stages(self, panels: range, first_rows: int) -> list[int]:
        """Where each stage stops."""
        ratio = len(panels) / ceil(first_rows / self.lanes)
        count = max(0, round(log(ratio, self.growth)))
        early = [panels.start + ceil(len(panels) / ratio ** (left / count)) for left in range(count, 0, -1)]
        return [*early, panels.stop]


def guessed_rank(k: int, share: float) -> int:
    """A rank within a random share of the rows that very likely lies beyond the k-th of them all."""
    # The count in a share is about Poisson: allow three standard deviations, and three more for small k.
    return min(k, int(k * share + 3 * sqrt(k * share)) + 3)


def filter_and_refine(refiner: Refiner, scan: Scan, panels: range, schedule: Schedule) -> BlockResult:
    """Scan in growing stages, each under the bound that the best candidates so far give.

    Where the rows are shuffled, the first share f of them holds about f * k of the k nearest, so a nearer row
    than the k-th can set the bound. That is a guess: it stands only if k rows turn up within it.
    """
    request, k, done = refiner.request, refiner.request.k, panels.start
    guessing = schedule.shuffled and request.attempt == 0 and k < len(panels) * schedule.lanes
    for stop in schedule.stages(panels, 32 if guessing else 2 * k):
        share = (stop - panels.start) / len(panels)
        rank = guessed_rank(k, share) if guessing else k
        while done < stop:
            pool.checkpoint()
            done = scan(refiner.shortlist, done, min(stop, done + schedule.stride))
            if done < stop:
                refiner.refine(rank, 0, refiner.capacity // 2)
                if not refiner.abandon(request.check_budget * (0.25 + share)):
                    return refiner.result()
        if done < panels.stop:
            refiner.refine(rank, rank + rank // 4 + 1, refiner.capacity // 2)
    refiner.refine(k, 0, 0)
    return refiner.result()
