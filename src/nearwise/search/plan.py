"""Choosing a sieve: the cheapest for the queries seen so far, counting what it costs to build.

Costs are rough nanoseconds on one core. They decide only how long a search takes.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from math import log2

import numpy as np

from nearwise.kernels.distance import COSINE, MANHATTAN, WIDEST_BYTES
from nearwise.kernels.machine import FORM
from nearwise.runtime import pool
from nearwise.search.grid import Grid
from nearwise.search.projection import Projection
from nearwise.search.sieves import Direct, Sieve, Tiled, Tree
from nearwise.search.space import Matrix, Space, spread

_STUDIED_ROWS = 2048


@dataclass(frozen=True)
class Costs:
    """What each method costs to build, and then for a query."""

    check: float
    """One exact key of a row that has to come from memory."""
    screening: float
    """The same for a row of bytes."""
    column: float
    """One column of bytes, for all rows."""
    besides: float
    """What a tile's query costs besides its columns."""
    methods: dict[str, tuple[float, float]]


def _widest_sketch(columns: int) -> int:
    return min(192, columns // 48 * 16)


@lru_cache(256)
def _costs(
    rows: int, columns: int, itemsize: int, kind: int, whole: bool, tree: bool, k: int, threads: int
) -> Costs:
    k = k if k < rows else min(32, rows)
    check = 20 + columns * itemsize / 16
    listing = 100 + k * (check + 10)
    column = rows * FORM.nanoseconds * (2 if kind == MANHATTAN else 1)
    besides = rows * 0.3 / FORM.lanes + listing * (1 + log2(rows + 1) / 3)
    packing = 3e5 + rows * (50 + columns * (0.3 if whole else 1.0))
    exact = 1.5 + columns * (0.015 if whole else 0.13 if kind == COSINE else 0.06)
    methods = {
        "direct": (0.0, rows * exact + 3 * listing),
        "floats": (packing + rows * columns * 1.5, rows * columns * 0.24 / FORM.lanes + besides),
    }
    if columns <= WIDEST_BYTES:
        blur = rows * 0.04 ** min(columns, 8) * check  # in few columns, many rows share a query's bytes
        scan = columns * column + besides + blur
        methods["bytes"] = (packing, scan)
        if kind != MANHATTAN and columns >= 96 and rows >= _STUDIED_ROWS:
            widest = _widest_sketch(columns)
            study = 3e6 * threads + _STUDIED_ROWS * columns * (widest * 0.1 + 2)
            sketching = rows * (100 + columns * widest * FORM.nanoseconds)
            # A study that finds no structure is lost, so it must be small beside the plain scan.
            methods["pruned"] = (packing + max(sketching + study, 5 * study), scan / 4 + 6 * listing)
    if tree:
        descent = (900 + 50 * k) * 1.6 ** max(0, columns - 2) * (log2(rows + 1) / 16) + 2 * listing
        methods["tree"] = ((1e5 + rows * log2(rows + 1) * 9) * threads, descent)
    return Costs(check, 20 + columns / 16, column, besides, methods)


@dataclass(frozen=True)
class Choice:
    name: str
    sieve: Sieve
    query: float
    patience: float
    """The exact checks that a query may cost before another method is the better one."""


@dataclass(eq=False)
class Planner:
    space: Space
    served: int = 0
    built: dict[str, Sieve | None] = field(default_factory=dict)
    """None for a method that was studied and turned down."""
    studied: dict[str, float] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def nbytes(self) -> int:
        return sum(sieve.nbytes for sieve in list(self.built.values()) if sieve)

    def costs(self, k: int) -> Costs:
        space, rows = self.space, self.space.rows
        tree = rows.shape[1] <= 8 and space.kind != COSINE and space.metric.categorical is None
        return _costs(*rows.shape, rows.itemsize, space.kind, space.whole, tree, k, pool.thread_count())

    def choose(self, queries: int, k: int, without: frozenset[str], fresh: bool) -> Choice:
        """Fresh queries are taken as a sign of more to come; leftovers must repay a new sieve themselves."""
        costs = self.costs(k)
        with self.lock:
            self.served += queries * fresh
            repaying = self.served if fresh else queries
            idle = max(1, FORM.queries / queries)  # a tile costs the same however few queries fill it
            while True:
                each = {
                    name: self.studied.get(name, query) * (1 if name in ("direct", "tree") else idle)
                    for name, (_, query) in costs.methods.items()
                }
                totals = {
                    name: each[name] + (0 if name in self.built else setup / repaying)
                    for name, (setup, _) in costs.methods.items()
                    if name not in without and self.built.get(name, True)
                }
                if "bytes" in without:
                    totals.pop("pruned", None)  # sketches are made from the bytes
                name = min(totals, key=totals.__getitem__)
                if name not in self.built:
                    self.built[name] = self._build(name, k)
                if sieve := self.built[name]:
                    others = [total for other, total in totals.items() if other not in (name, "pruned")]
                    check = costs.screening if name == "pruned" else costs.check
                    patience = np.inf if name == "direct" else 64 + (min(others) - each[name]) / check
                    return Choice(name, sieve, each[name], patience)

    def _build(self, name: str, k: int) -> Sieve | None:
        builders: dict[str, Callable[[], Sieve | None]] = {
            "direct": lambda: Direct(self.space),
            "floats": lambda: Tiled.build(self.space, self._grid(floats=True)),
            "bytes": lambda: Tiled.build(self.space, self._grid()),
            "pruned": lambda: self._prune(k),
            "tree": lambda: Tree.build(self.space),
        }
        return builders[name]()

    def _sample(self, count: int) -> Matrix:
        return self.space.rows[spread(count, len(self.space.rows))]

    def _grid(self, floats: bool = False) -> Grid:
        return Grid.learn(self.space, self._sample(min(512, 64 + len(self.space.rows) // 32)), floats=floats)

    def _prune(self, k: int) -> Sieve | None:
        costs, (rows, columns) = self.costs(k), self.space.rows.shape

        def cost(width: int, share: float, swelling: float) -> float:
            # Nearer neighbours than the sample's swell more, but never to a larger share of the rows.
            survivors = min(share * rows, (k if k < rows else 32) * swelling**1.3)
            return float(width * costs.column + survivors * (costs.screening + 60) + costs.besides)

        grid = self._grid()
        sample, ceiling = self._sample(_STUDIED_ROWS), 0.7 * costs.methods["bytes"][1]
        studied = Projection.learn(grid, sample, _widest_sketch(columns), min(k / rows, 0.01), cost, ceiling)
        if studied is None:
            return None
        projection, self.studied["pruned"] = studied
        return Tiled.build(self.space, grid, projection)
