"""The methods of finding candidates. Each may pass too many rows, and never too few."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Protocol

import numpy as np

from nearwise.kernels.arrays import Floats, Matrix, round_up
from nearwise.kernels.brute_force import scan_rows
from nearwise.kernels.distance import MANHATTAN
from nearwise.kernels.machine import NARROW
from nearwise.kernels.scan import ROWS_A_STEP, scan_panels, scan_unpacked
from nearwise.kernels.shortlist import ScoreBound, Screen, Shortlist
from nearwise.runtime import pool
from nearwise.search.neighbours import from_lines, in_order
from nearwise.search.panels import Packing, Panels, run_for
from nearwise.search.projection import Projection
from nearwise.search.quantiser import Quantiser, encode_all
from nearwise.search.refinement import (
    BlockResult,
    Refiner,
    Schedule,
    SearchRequest,
    capacity_for,
    filter_and_refine,
    require_room,
)
from nearwise.search.space import Space, spread


class Filter(Protocol):
    @property
    def pieces(self) -> int:
        """Threads may share out `range(pieces)` when there are too few queries to share."""

    @property
    def nbytes(self) -> int: ...

    def find(self, queries: Matrix, bounds: Floats, request: SearchRequest, pieces: range) -> BlockResult: ...


@dataclass(frozen=True, eq=False)
class BruteForce:
    """The exact key of every row. There is nothing to build, and no data can slow it."""

    space: Space
    nbytes: int = 0

    @property
    def pieces(self) -> int:
        return len(self.space.rows)

    def find(self, queries: Matrix, bounds: Floats, request: SearchRequest, pieces: range) -> BlockResult:
        space, count, k = self.space, len(queries), request.k
        room = (k + k // 4 if k <= len(space.rows) else 0) + 48
        stride = max(64, 2**28 // (count * (queries.shape[1] + 32)))  # rows for some tens of milliseconds
        while True:
            keys, rows = np.empty(count * room), np.empty(count * room, np.int64)
            found = np.zeros(count, np.int64)
            operands = (k, request.ties, bounds.copy(), keys, rows, found)
            for start in range(pieces.start, pieces.stop, stride):
                pool.checkpoint()
                stop = min(start + stride, pieces.stop)
                if not scan_rows(space.kind, space.rows, queries, space.weights, start, stop, *operands):
                    break
            else:
                neighbours = from_lines(rows.reshape(count, room), keys.reshape(count, room), found)
                if k > len(space.rows):
                    neighbours = in_order(neighbours, k, ties=False)
                none = np.zeros(count, np.bool_)
                return BlockResult(neighbours, none, none, 0)
            require_room(count, 2 * keys.size)
            room *= 4


@dataclass(frozen=True, eq=False)
class TileFilter:
    """Scans the rows' codes, or sketches of those, in shuffled order with the loop of `kernels.tile`."""

    space: Space
    quantiser: Quantiser
    projection: Projection | None
    packing: Packing
    panels: Panels
    error: float
    unsketched: tuple[Matrix, float] | None
    """The codes before sketching, and their error, where they can screen candidates for float rows."""

    @staticmethod
    def build(
        space: Space, quantiser: Quantiser, projection: Projection | None = None, coarse: bool = False
    ) -> "TileFilter":
        codes, error = encode_all(quantiser.encode, space.rows)
        unsketched = (codes, error) if projection and codes is not space.rows else None
        if projection:
            codes, error = encode_all(partial(projection.encode, errors=error), codes)
        columns, floats, order = codes.shape[1], codes.dtype == np.float32, spread(len(codes), len(codes))
        run = run_for(codes[order[: 16 + 2**15 // columns]]) if coarse else None
        packing = Packing(columns, columns, space.kind != MANHATTAN, floats, run=run)
        if quantiser.categorical.any():
            packing = Packing(columns, quantiser.numbers, False, floats, mismatch=int(quantiser.step))
        panels = packing.pack(codes, order)
        return TileFilter(space, quantiser, projection, packing, panels, 0.0 if floats else error, unsketched)

    @property
    def pieces(self) -> int:
        return len(self.panels.words)

    @property
    def nbytes(self) -> int:
        panels = sum(array.nbytes for array in self.panels)
        return panels + (self.unsketched[0].nbytes if self.unsketched else 0)

    def encode(self, queries: Matrix) -> tuple[Matrix, ScoreBound, Screen | None]:
        """The queries' words, padded to whole tiles, and the bounds that go with them."""
        packing, quantiser, screen = self.packing, self.quantiser, None
        encode = quantiser.encode_halved if packing.run and not self.projection else quantiser.encode
        (codes, errors), scale = encode(queries), quantiser.scale
        if self.unsketched:
            screen = Screen(self.unsketched[0], codes, scale, errors + self.unsketched[1])
        if self.projection:
            codes, errors = self.projection.encode(codes, errors, halved=bool(packing.run))
            scale *= self.projection.quantiser.scale
        words, offsets = packing.pack_queries(codes)
        slacks = np.zeros(len(words))
        slacks[: len(queries)] = errors + self.error
        return words, ScoreBound(scale, slacks, offsets, packing.squared, packing.floats), screen

    def schedule(self, words: Matrix) -> Schedule:
        lanes = self.packing.isa.panel
        # Sketches pass more rows for the same bound, so they gain more from tightening it often.
        return Schedule(
            lanes, max(1, 2**30 // (lanes * words.size)), 3 if self.projection else 8, shuffled=True
        )

    def find(self, queries: Matrix, bounds: Floats, request: SearchRequest, pieces: range) -> BlockResult:
        packing, (words, score_bound, screen) = self.packing, self.encode(queries)
        operands = ((*self.panels,), words, packing.number_words, packing.match_gain, packing.run)

        def scan(shortlist: Shortlist, start: int, stop: int) -> int:
            return scan_panels(shortlist, start, stop, *operands)

        capacity = capacity_for(request.k, len(self.space.rows))
        refiner = Refiner(self.space, queries, bounds, score_bound, request, capacity, screen)
        return filter_and_refine(refiner, scan, pieces, self.schedule(words))


@dataclass(frozen=True, eq=False)
class UnpackedFilter:
    """Scans float32 rows in place, for too few queries to repay packing them. It needs a plain metric."""

    space: Space
    nbytes: int = 0

    @property
    def pieces(self) -> int:
        return ceil(len(self.space.rows) / ROWS_A_STEP)

    def find(self, queries: Matrix, bounds: Floats, request: SearchRequest, pieces: range) -> BlockResult:
        rows, squared, (count, columns) = self.space.rows, self.space.metric.squared, queries.shape
        singles = np.zeros((round_up(count, NARROW.lanes), columns), np.float32)
        singles[:count] = queries.clip(-1e38, 1e38)
        panels = np.ascontiguousarray(singles.reshape(-1, NARROW.lanes, columns).transpose(0, 2, 1))
        # A float32 sum loses a rounding a column, and under 2^-149 for each square that underflows.
        scale, slacks = 1 + (columns + 16) * 2.0**-23, np.full(len(singles), 1e-18)
        slacks[:count] += scale * np.abs(np.subtract(queries, singles[:count], dtype=np.float64)).sum(axis=1)
        score_bound = ScoreBound(scale, slacks, np.zeros(len(slacks), np.int64), squared, floats=True)

        def scan(shortlist: Shortlist, start: int, stop: int) -> int:
            return scan_unpacked(shortlist, start, stop, rows, panels, None if squared else columns)

        refiner = Refiner(
            self.space, queries, bounds, score_bound, request, capacity_for(request.k, len(rows))
        )
        stride = max(1, 2**30 // (ROWS_A_STEP * singles.size))
        return filter_and_refine(refiner, scan, pieces, Schedule(ROWS_A_STEP, stride, 16, shuffled=False))
