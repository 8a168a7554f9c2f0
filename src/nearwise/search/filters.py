"""The methods of finding candidates. Each may pass too many rows, and never too few."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from nearwise.kernels.arrays import Floats, Matrix
from nearwise.kernels.brute_force import scan_rows
from nearwise.kernels.distance import MANHATTAN
from nearwise.kernels.scan import scan_panels
from nearwise.kernels.shortlist import ScoreBound, Screen, Shortlist
from nearwise.runtime import pool
from nearwise.search.neighbours import from_lines, in_order
from nearwise.search.panels import Packing, Panels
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
    """The tile on the rows' codes, or on sketches of those, in shuffled order."""

    space: Space
    quantiser: Quantiser
    projection: Projection | None
    packing: Packing
    panels: Panels
    error: float
    unsketched: tuple[Matrix, float] | None
    """The codes before sketching, and their error, where they can screen candidates for float rows."""

    @staticmethod
    def build(space: Space, quantiser: Quantiser, projection: Projection | None = None) -> "TileFilter":
        codes, error = encode_all(quantiser.encode, space.rows)
        unsketched = (codes, error) if projection and codes is not space.rows else None
        if projection:
            codes, error = encode_all(partial(projection.encode, errors=error), codes)
        columns, floats = codes.shape[1], codes.dtype == np.float32
        packing = Packing(columns, columns, space.kind != MANHATTAN, floats)
        if quantiser.categorical.any():
            packing = Packing(columns, quantiser.numbers, False, floats, mismatch=int(quantiser.step))
        panels = packing.pack(codes, spread(len(codes), len(codes)))
        return TileFilter(space, quantiser, projection, packing, panels, 0.0 if floats else error, unsketched)

    @property
    def pieces(self) -> int:
        return len(self.panels.words)

    @property
    def nbytes(self) -> int:
        panels = sum(array.nbytes for array in self.panels)
        return panels + (self.unsketched[0].nbytes if self.unsketched else 0)

    def find(self, queries: Matrix, bounds: Floats, request: SearchRequest, pieces: range) -> BlockResult:
        packing, lanes = self.packing, self.packing.isa.panel
        (codes, errors), scale, screen = self.quantiser.encode(queries), self.quantiser.scale, None
        if self.unsketched:
            screen = Screen(self.unsketched[0], codes, scale, errors + self.unsketched[1])
        if self.projection:
            (codes, errors), scale = (
                self.projection.encode(codes, errors),
                scale * self.projection.quantiser.scale,
            )
        words, offsets = packing.pack_queries(codes)
        slacks = np.zeros(len(words))
        slacks[: len(queries)] = errors + self.error
        score_bound = ScoreBound(scale, slacks, offsets, packing.squared, packing.floats)
        operands = ((*self.panels,), words, packing.number_words, packing.match_gain)

        def scan(shortlist: Shortlist, start: int, stop: int) -> int:
            return scan_panels(shortlist, start, stop, *operands)

        capacity = capacity_for(request.k, len(self.space.rows))
        refiner = Refiner(self.space, queries, bounds, score_bound, request, capacity, screen)
        stride, growth = max(1, 2**30 // (lanes * words.size)), 3 if self.projection else 8
        return filter_and_refine(refiner, scan, pieces, Schedule(lanes, stride, growth, shuffled=True))
