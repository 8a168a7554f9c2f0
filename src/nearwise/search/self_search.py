"""Searching rows among themselves, with each pair scored once.

The shuffled rows are cut into groups. Each group is searched within itself, and then the groups meet in
pairs, as in a round-robin tournament: no group is in two matches of a round, so the threads need no locks.
After any round a group has seen a random share of the rows, so bounds tighten in stages as for any queries.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, lcm

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Matrix, round_up
from nearwise.kernels.refine import set_limits
from nearwise.kernels.scan import Packed, scan_both_ways
from nearwise.runtime import pool
from nearwise.search.filters import TileFilter
from nearwise.search.neighbours import Positions
from nearwise.search.refinement import BlockResult, Refiner, SearchRequest, guessed_rank

_LEAST_GROUPS = 16  # pairs within a group are scored twice, which then adds a sixteenth
_MOST_BYTES = 2**30  # for the candidates and neighbours of all the rows


def _capacity(k: int) -> int:
    """Candidates that a row may hold. With fewer, MNIST's rows are checked before their bounds are tight."""
    return 296 + 4 * k


def fits(rows: int, k: int) -> bool:
    """Whether there are rows enough for the groups, and room to keep a shortlist for every row at once."""
    return rows >= _LEAST_GROUPS * 2 * k and rows * 8 * (_capacity(k) + 3 * k) <= _MOST_BYTES


def pays(tiles: TileFilter, k: int) -> bool:
    """Whether half a query's scan outweighs the cost of keeping all shortlists, which miss the cache."""
    scan = tiles.panels.members.size * tiles.packing.columns * tiles.packing.isa.nanoseconds
    return scan > 8000 + 100 * k  # nanoseconds, where the two ways broke even on clustered floats


class _Refiner(Refiner):
    def make_room(self) -> None:
        """Rows with many ties are left to the ordinary search, which holds only one block at a time."""
        self.close(self.shortlist.found == self.shortlist.keys.shape[1])


@dataclass(eq=False)
class _Group:
    """Some rows, both as panels and as queries. A score here is half the codes' key, whichever side asks."""

    rows: Positions
    packed: Packed
    queries: tuple[Matrix, Int32s, Int32s]
    refiner: Refiner
    seen: int = 0
    """The panels that it has been scored against."""


def _rounds(count: int) -> Iterator[list[tuple[int, int]]]:
    """Every pair of range(count) once, by the circle method. An odd count leaves one out of each round."""
    ring = count - 1 + count % 2
    for turn in range(ring):
        pairs = [((turn + step) % ring, (turn - step) % ring) for step in range(1, ring // 2 + 1)]
        yield pairs if count % 2 else [*pairs, (turn, ring)]


class SelfSearch:
    """The groups of one search. Call `play`, and then `finish` for each."""

    def __init__(self, tiles: TileFilter, bounds: Floats, request: SearchRequest) -> None:
        self.tiles, self.request = tiles, request
        isa, count, threads = tiles.packing.isa, tiles.pieces, pool.thread_count()
        # A group's words should stay in the second-level cache, and every thread should have a match.
        groups = round_up(max(_LEAST_GROUPS, tiles.panels.words.nbytes // 2**19), 2 * threads)
        size = round_up(ceil(count / groups), lcm(isa.panel, isa.queries) // isa.panel)  # whole tiles
        self.groups = pool.run(lambda span: self._group(span, bounds), pool.spans(count, size))
        if tiles.packing.run:  # a row's code as a query is coarser than its code in a panel
            slack = max(group.refiner.score_bound.slacks.max() for group in self.groups)
            for group in self.groups:
                group.refiner.score_bound.slacks[:] = slack
                set_limits(group.refiner.shortlist, group.refiner.score_bound)
        self.schedule = tiles.schedule(self.groups[0].queries[0])
        self.stops = self.schedule.stages(range(count), 32)[:-1]

    def _group(self, span: slice, bounds: Floats) -> _Group:
        space, (words, biases, members) = self.tiles.space, self.tiles.panels
        rows = members[span][members[span] >= 0].astype(np.int64)
        queries = space.queries(space.rows[rows])
        query_words, score_bound, screen = self.tiles.encode(queries)
        lines = max(len(query_words), members[span].size)
        slacks, numbers = np.zeros(lines), np.full(lines, -1, np.int32)
        slacks[: len(query_words)], numbers[: len(rows)] = score_bound.slacks, rows
        halves = (score_bound.offsets >> 1).astype(np.int32)
        score_bound = score_bound._replace(slacks=slacks, offsets=np.zeros(lines, np.int64))
        capacity = _capacity(self.request.k)
        refiner = _Refiner(space, queries, bounds[rows], score_bound, self.request, capacity, screen)
        packed = words[span], biases[span], members[span]
        return _Group(rows, packed, (query_words, halves, numbers), refiner)

    def _rank(self, seen: int) -> int:
        """The `guessed_rank` after `seen` panels, plus one, since each row finds itself."""
        return min(self.request.k, guessed_rank(self.request.k, seen / self.tiles.pieces) + 1)

    def _scan(self, ours: _Group, theirs: _Group, done: int, stop: int) -> None:
        """Score our rows against their panels[done:stop]. A side that ends a stage tightens its bounds."""
        packing, limits = self.tiles.packing, theirs.refiner.shortlist.limits
        sides = {theirs: theirs.seen + len(ours.packed[0]), ours: ours.seen + stop - done}
        if ours is theirs:
            limits = np.full_like(limits, -(2**30))  # each pair comes up twice, so one way is enough
        most = ours.refiner.capacity * 3 // 4
        operands = (theirs.packed, ours.queries, packing.number_words, packing.match_gain, packing.run)
        while done < stop:
            pool.checkpoint()
            done = scan_both_ways(
                ours.refiner.shortlist, theirs.refiner.shortlist, limits, most, done, stop, *operands
            )
            for group, seen in sides.items():
                if group.refiner.shortlist.waiting.max() > most:
                    group.refiner.refine(self._rank(seen), 0, most // 2)
                    group.refiner.abandon(self.request.check_budget)
        for group, seen in sides.items():
            if any(group.seen < stop <= seen for stop in self.stops):
                rank = self._rank(seen)
                group.refiner.refine(rank, rank + rank // 4 + 1, most // 2)
            group.seen = seen

    def _within(self, group: _Group) -> int:
        """Search a group within itself, and count the rows that are still open."""
        panels = len(group.packed[0])
        for stop in [*(stop for stop in self.stops if stop < panels), panels]:
            self._scan(group, group, group.seen, stop)
        return int(np.count_nonzero(group.refiner.shortlist.bounds >= 0))

    def play(self) -> bool:
        """Score all the pairs. False where the filter passes so many that most rows give up on it."""
        if 2 * sum(pool.run(self._within, self.groups)) < len(self.tiles.space.rows):
            return False
        for matches in _rounds(len(self.groups)):
            pairs = [(self.groups[first], self.groups[second]) for first, second in matches]
            pool.run(lambda pair: self._scan(*pair, 0, len(pair[1].packed[0])), pairs)
        return True

    def finish(self, group: _Group) -> BlockResult:
        group.refiner.refine(self.request.k, 0, 0)
        return group.refiner.result()
