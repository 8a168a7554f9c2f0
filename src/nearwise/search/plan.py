"""Choosing a filter: the cheapest for the queries seen so far, counting what it costs to build.

Costs are rough nanoseconds on one core. They were fitted to timings of benchmarks/bench_grid.py, and decide
only how long a search takes.
"""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from math import log2
from typing import ClassVar

import numpy as np

from nearwise.kernels.arrays import Matrix, round_up
from nearwise.kernels.distance import COSINE, MANHATTAN, WIDEST_BYTES
from nearwise.kernels.machine import ISA
from nearwise.kernels.scan import ROWS_A_STEP
from nearwise.runtime import pool
from nearwise.search.filters import BruteForce, Filter, TileFilter, UnpackedFilter
from nearwise.search.projection import Projection
from nearwise.search.quantiser import Quantiser
from nearwise.search.space import Space, spread
from nearwise.search.tree import TREE_COLUMNS, KdTree

_LOADING = 1e8
"""What any method but brute force is charged while the process has used no other. Its kernels take some tens
of milliseconds to load and seconds to compile, which a command on a small file would never earn back."""

_FROM_BYTES = ("pruned", "coarse")  # these pass every row that bytes pass, and more
_COARSE_SAVING = 0.45  # the share of the tile's time that coarse codes save
_STUDIED_ROWS = 2048  # about ten for each of the most directions that a sketch takes


@dataclass(frozen=True)
class Costs:
    """The costs of searching one set of rows for k neighbours."""

    check: float
    """One exact key of a row that has to come from memory."""
    screening: float
    """The same for a row of bytes."""
    column: float
    """One column of bytes, for all rows."""
    besides: float
    """What a tile's query costs besides its columns."""
    methods: dict[str, tuple[float, float]]
    """What each method costs to build, and then for a query."""


def _widest_sketch(columns: int) -> int:
    return min(192, columns // 48 * 16)


@lru_cache(256)
def _costs(
    rows: int,
    columns: int,
    itemsize: int,
    kind: int,
    whole: bool,
    tree: bool,
    unpacked: bool,
    k: int,
    threads: int,
    cold: bool,
) -> Costs:
    k = k if k < rows else min(32, rows)
    check = 20 + columns * itemsize / 16
    listing = 100 + k * (check + 10)
    column = rows * ISA.nanoseconds * (2 if kind == MANHATTAN else 1)
    besides = rows * 0.3 / ISA.lanes + listing * (1 + log2(rows + 1) / 3 * rows / (rows + 500))
    packing = 3e5 + rows * (50 + columns * (0.3 if whole else 1.0))
    exact = 1.2 + columns * (0.015 if whole else 0.1 if kind == COSINE else 0.05)
    unbounded = 2 * min(max(rows - 128, 0), 900)  # many of the first rows are sorted, for want of a bound
    methods = {
        "direct": (0.0, rows * exact + unbounded + listing * (0.5 if k <= 32 else 3)),
        "floats": (packing + rows * columns * 1.5, rows * columns * 0.24 / ISA.lanes + besides),
    }
    if columns <= WIDEST_BYTES:
        blur = rows * 0.04 ** min(columns, 8) * check  # in few columns, many rows share a query's bytes
        scan = columns * column + besides + blur
        methods["bytes"] = (packing, scan)
        if ISA.pairs and kind != MANHATTAN and columns >= 24:
            methods["coarse"] = (packing * 1.2, scan - _COARSE_SAVING * columns * column + 3 * listing)
        if kind != MANHATTAN and columns >= 96 and rows >= _STUDIED_ROWS:
            widest = _widest_sketch(columns)
            study = 3e6 * threads + _STUDIED_ROWS * columns * (widest * 0.1 + 2)
            sketching = rows * (100 + columns * widest * ISA.nanoseconds)
            # A study that finds no structure is lost, so it must be small beside the plain scan.
            methods["pruned"] = (packing + max(sketching + study, 5 * study), scan / 4 + 6 * listing)
    if unpacked:
        methods["unpacked"] = (5e4, rows * (columns + 8) * 0.16 / ISA.lanes + 2 * besides)
    if tree:
        nodes = (20 + 8 * k**0.7) * columns**2.1 * (rows / 50_000) ** 0.37
        nodes *= 1.15**columns if kind == MANHATTAN else 1
        ordering = 9e4 + rows * log2(rows + 1) * (1.1 + columns / 4)
        ordering *= (4 + threads) / 5  # the first cuts take one thread
        methods["tree"] = (ordering, 150 + 12 * k + nodes)
    if cold:
        methods = {name: (setup and setup + _LOADING, query) for name, (setup, query) in methods.items()}
    return Costs(check, 20 + columns / 16, column, besides, methods)


@dataclass(frozen=True)
class ChosenFilter:
    """A filter, with its name in `Costs.methods` and its cost for one query."""

    name: str
    filter: Filter
    query: float
    check_budget: float
    """The exact checks that a query may cost before another method is the better one."""


@dataclass(eq=False)
class Planner:
    """Chooses the filters for one partition of the rows, and keeps those that it builds."""

    spent: ClassVar[float] = 0.0
    """The cost of this process's searches so far, or infinity once one has built something."""

    space: Space
    served: int = 0
    built: dict[str, Filter | None] = field(default_factory=dict)
    """None for a method that was studied and turned down."""
    studied: dict[str, float] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def nbytes(self) -> int:
        return sum(built.nbytes for built in list(self.built.values()) if built)

    def costs(self, k: int) -> Costs:
        space, rows = self.space, self.space.rows
        tree = rows.shape[1] <= TREE_COLUMNS and space.kind != COSINE and space.metric.categorical is None
        unpacked = rows.dtype == np.float32 and space.metric.plain and len(rows) >= ROWS_A_STEP
        threads, cold = pool.thread_count(), Planner.spent < _LOADING
        return _costs(*rows.shape, rows.itemsize, space.kind, space.whole, tree, unpacked, k, threads, cold)

    def choose(self, queries: int, k: int, without: frozenset[str], fresh: bool) -> ChosenFilter:
        """The cheapest filter for this many queries, but for the methods in `without`.

        All `fresh` queries so far share the cost of building it, as they are a sign of more to come. Those
        that another filter left over must repay it by themselves.
        """
        costs = self.costs(k)
        with self.lock:
            if fresh:
                self.served += queries
            repaying = self.served if fresh else queries
            # A tile costs the same however few queries fill it.
            idle = {"direct": 1.0, "tree": 1.0, "unpacked": round_up(queries, ISA.lanes) / queries}
            idle_tile = max(1, ISA.queries / queries)
            while True:
                each = {
                    name: self.studied.get(name, query) * idle.get(name, idle_tile)
                    for name, (_, query) in costs.methods.items()
                }
                totals = {
                    name: each[name] + (0 if name in self.built else setup / repaying)
                    for name, (setup, _) in costs.methods.items()
                    if name not in without and self.built.get(name, True)
                }
                if "bytes" in without:
                    totals = {name: total for name, total in totals.items() if name not in _FROM_BYTES}
                name = min(totals, key=totals.__getitem__)
                if name not in self.built:
                    self.built[name] = self._build(name, k)
                if built := self.built[name]:
                    Planner.spent += each[name] * queries if name == "direct" else np.inf
                    others = [total for other, total in totals.items() if other not in (name, *_FROM_BYTES)]
                    check = costs.screening if name == "pruned" else costs.check
                    fixed = 0 if name == "tree" else each[name]  # the tree counts all its work as checks
                    check_budget = np.inf if name == "direct" else 64 + (min(others) - fixed) / check
                    return ChosenFilter(name, built, each[name], check_budget)

    def _build(self, name: str, k: int) -> Filter | None:
        if name == "direct":
            return BruteForce(self.space)
        if name == "tree":
            return KdTree.build(self.space)
        if name == "unpacked":
            return UnpackedFilter(self.space)
        if name == "coarse":
            return TileFilter.build(self.space, self._quantiser(stretch=True), coarse=True)
        if name == "pruned":
            return self._prune(k)
        return TileFilter.build(self.space, self._quantiser(floats=name == "floats"))

    def _sample(self, count: int) -> Matrix:
        return self.space.rows[spread(count, len(self.space.rows))]

    def _quantiser(self, **kind: bool) -> Quantiser:
        rows, columns = self.space.rows.shape
        # The widest column sets the step, so the more columns there are, the fewer rows it takes to find it.
        count = min(512, 64 + rows // 32, max(48, 2**16 // columns))
        return Quantiser.learn(self.space, self._sample(count), **kind)

    def _prune(self, k: int) -> Filter | None:
        """A filter on sketches, or None if a study of some rows finds that it would save too little."""
        costs, (rows, columns) = self.costs(k), self.space.rows.shape
        column = costs.column * (1 - _COARSE_SAVING if ISA.pairs else 1)

        def cost(width: int, share: float, excess: float) -> float:
            # Nearer neighbours than the sample's have more excess, but never to a larger share of the rows.
            survivors = min(share * rows, (k if k < rows else 32) * excess**1.3)
            return float(width * column + survivors * (costs.screening + 60) + costs.besides)

        quantiser, sample = self._quantiser(), self._sample(_STUDIED_ROWS)
        wanted, ceiling = min(k / rows, 0.01), 0.7 * costs.methods.get("coarse", costs.methods["bytes"])[1]
        studied = Projection.learn(quantiser, sample, _widest_sketch(columns), wanted, cost, ceiling)
        if studied is None:
            return None
        projection, self.studied["pruned"] = studied
        return TileFilter.build(self.space, quantiser, projection, coarse=bool(ISA.pairs))
