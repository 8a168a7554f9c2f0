"""The methods of finding candidates. Each may nominate too many rows, and never too few."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.distance import MANHATTAN
from nearwise.kernels.scan import ROWS_A_STEP, scan_panels, scan_rows
from nearwise.kernels.shortlist import Gauge, Screen, Shortlist
from nearwise.search.grid import Grid, encode_all
from nearwise.search.panels import Layout, Panels
from nearwise.search.projection import Projection
from nearwise.search.sift import Outcome, Pace, Request, Sifter, capacity_for, sift
from nearwise.search.space import Matrix, Space, spread

Bounds = NDArray[np.float64]


class Sieve(Protocol):
    @property
    def pieces(self) -> int:
        """Threads may share out `range(pieces)` when there are too few queries to share."""
        ...

    @property
    def nbytes(self) -> int: ...

    def find(self, queries: Matrix, bounds: Bounds, request: Request, pieces: range) -> Outcome: ...


def _float_gauge(slacks: NDArray[np.float64]) -> Gauge:
    return Gauge(1.0, slacks, np.zeros(len(slacks), np.int64), squared=False, floats=True)


@dataclass(frozen=True, eq=False)
class Direct:
    """The exact key of every row. There is nothing to build, and no data can blunt it."""

    space: Space
    nbytes: int = 0

    @property
    def pieces(self) -> int:
        return -(-len(self.space.rows) // ROWS_A_STEP)

    def find(self, queries: Matrix, bounds: Bounds, request: Request, pieces: range) -> Outcome:
        space, capacity = self.space, capacity_for(request.k, len(self.space.rows))

        def scan(shortlist: Shortlist, start: int, stop: int) -> int:
            return scan_rows(shortlist, start, stop, space.kind, space.rows, queries, space.weights)

        sifter = Sifter(space, queries, bounds, _float_gauge(np.zeros(len(queries))), request, capacity)
        stride = max(1, 2**28 // (ROWS_A_STEP * len(queries) * (queries.shape[1] + 32)))
        return sift(sifter, scan, pieces, Pace(ROWS_A_STEP, stride, 16, shuffled=False))


@dataclass(frozen=True, eq=False)
class Tiled:
    """The tile on the rows' codes, or on sketches of those, in shuffled order."""

    space: Space
    grid: Grid
    projection: Projection | None
    layout: Layout
    panels: Panels
    error: float
    unsketched: tuple[Matrix, float] | None
    """The grid's own codes and error, where they can screen candidates more cheaply than the rows can."""

    @staticmethod
    def build(space: Space, grid: Grid, projection: Projection | None = None) -> "Tiled":
        codes, error = encode_all(grid.encode, space.rows)
        unsketched = (codes, error) if projection and codes is not space.rows else None
        if projection:
            codes, error = encode_all(partial(projection.encode, errors=error), codes)
        columns, floats = codes.shape[1], codes.dtype == np.float32
        layout = Layout(columns, columns, space.kind != MANHATTAN, floats)
        if grid.categorical.any():
            layout = Layout(columns, grid.numbers, False, floats, mismatch=int(grid.step))
        panels = layout.pack(codes, spread(len(codes), len(codes)))
        return Tiled(space, grid, projection, layout, panels, 0.0 if floats else error, unsketched)

    @property
    def pieces(self) -> int:
        return len(self.panels.words)

    @property
    def nbytes(self) -> int:
        panels = self.panels.words.nbytes + self.panels.biases.nbytes + self.panels.members.nbytes
        return panels + (self.unsketched[0].nbytes if self.unsketched else 0)

    def find(self, queries: Matrix, bounds: Bounds, request: Request, pieces: range) -> Outcome:
        layout, panels, lanes = self.layout, self.panels, self.layout.form.panel
        (codes, errors), scale, screen = self.grid.encode(queries), self.grid.scale, None
        if self.unsketched:
            screen = Screen(self.unsketched[0], codes, scale, errors + self.unsketched[1])
        if self.projection:
            (codes, errors), scale = self.projection.encode(codes, errors), scale * self.projection.grid.scale
        words, offsets = layout.pack_queries(codes)
        slacks = np.zeros(len(words))
        slacks[: len(queries)] = errors + self.error
        gauge = Gauge(scale, slacks, offsets, layout.squared, layout.floats)
        margins, hits = np.empty((len(words), lanes), np.int32), np.empty((len(words), 2), np.int64)
        operands = (panels.words, panels.biases, panels.members, words, margins, hits)
        number_words, match_gain = layout.number_words, layout.match_gain

        def scan(shortlist: Shortlist, start: int, stop: int) -> int:
            return scan_panels(shortlist, start, stop, *operands, number_words, match_gain)

        capacity = capacity_for(request.k, len(self.space.rows))
        sifter = Sifter(self.space, queries, bounds, gauge, request, capacity, screen)
        stride, growth = max(1, 2**30 // (lanes * words.size)), 3 if self.projection else 8
        return sift(sifter, scan, pieces, Pace(lanes, stride, growth, shuffled=True))


def _kd_tree(points: Matrix) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


@dataclass(frozen=True, eq=False)
class Tree:
    """SciPy's KD-tree, for few columns. It guesses how many rows it takes to get past ties and rounding."""

    space: Space
    tree: Any
    pieces: int = 1

    @staticmethod
    def build(space: Space) -> "Tree":
        return Tree(space, _kd_tree(space.rows if space.weights is None else space.rows * space.weights))

    def order(self, queries: Matrix) -> NDArray[np.int64]:
        """Queries that follow their neighbours find the tree's nodes in the cache, and take half the time."""
        return np.asarray(_kd_tree(self.space.queries(queries)).indices, np.int64)

    @property
    def nbytes(self) -> int:
        return int(self.tree.data.nbytes + 16 * self.tree.n)

    def find(self, queries: Matrix, bounds: Bounds, request: Request, pieces: range) -> Outcome:
        count, squared = len(self.space.rows), self.space.metric.squared
        depth = min(count, (request.k + 1 if request.k < count else 16) * 4**request.attempt)
        points = queries.astype(np.float64) * (1.0 if self.space.weights is None else self.space.weights)
        # Weighting a coordinate before subtracting loses a rounding of its size, not of the difference's.
        slacks = np.abs(points).sum(axis=1) * 2.0**-50 + 1e-150
        reach = np.sqrt(bounds.max()) if squared else bounds.max()
        distances, rows = self.tree.query(
            points, depth, p=1 + squared, distance_upper_bound=reach * (1 + 1e-12) + slacks.max()
        )
        distances, rows = distances.reshape(-1, depth), rows.reshape(-1, depth)
        sifter = Sifter(self.space, queries, bounds, _float_gauge(slacks), request, depth)
        sifter.shortlist.candidates[:] = rows  # all with score 0, so each is checked
        sifter.shortlist.waiting[:] = (rows < count).sum(axis=1)
        sifter.refine(request.k, 0, 0)
        outcome, bounds = sifter.outcome(), sifter.shortlist.bounds
        reach = (np.sqrt(bounds) if squared else bounds) * (1 + 1e-12) + slacks
        short = (distances[:, -1] <= reach) & (rows[:, -1] < count) & (depth < count)
        hopeless = 4 * depth > request.patience
        return Outcome(outcome.neighbours, short & (not hopeless), short & hopeless, outcome.checked)
