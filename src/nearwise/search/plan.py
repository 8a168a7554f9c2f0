"""Choosing a sieve: the cheapest for the queries seen so far, counting what it costs to build.

Costs are rough nanoseconds on one core. They decide only how long a search takes.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from math import log2

import numpy as np

from nearwise.kernels.distance import COSINE, MANHATTAN, WIDEST_BYTES
from nearwise.kernels.machine import FORM
from nearwise.search.grid import Grid
from nearwise.search.projection import Projection
from nearwise.search.sieves import Direct, Sieve, Tiled, Tree
from nearwise.search.space import Matrix, Space, spread


@dataclass(frozen=True)
class Offer:
    name: str
    setup: float
    query: float
    build: Callable[[], Sieve | None]


@dataclass(frozen=True)
class Choice:
    name: str
    sieve: Sieve
    query: float
    patience: float
    """The exact checks a query may cost before the next offer is the better one."""


@dataclass(eq=False)
class Planner:
    space: Space
    served: int = 0
    built: dict[str, Sieve | None] = field(default_factory=dict)
    pruned_cost: float | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def nbytes(self) -> int:
        return sum(sieve.nbytes for sieve in list(self.built.values()) if sieve)

    @property
    def check(self) -> float:
        """One exact key of a row that has to come from memory."""
        return 20 + self.space.rows[0].nbytes / 25

    def choose(self, queries: int, k: int, without: frozenset[str], fresh: bool) -> Choice:
        """Fresh queries are taken as a sign of more to come; leftovers must repay a new sieve themselves."""
        with self.lock:
            self.served += queries * fresh
            repaying = self.served if fresh else queries

            def cost(offer: Offer) -> float:
                return offer.query + (0 if offer.name in self.built else offer.setup / repaying)

            while True:
                offers = [
                    o for o in self._offers(k) if o.name not in without and self.built.get(o.name, True)
                ]
                best, *others = sorted(offers, key=cost)
                if best.name not in self.built:
                    self.built[best.name] = best.build()
                if sieve := self.built[best.name]:
                    # Of the others, only these are sure to do better where this one fails.
                    safer = [cost(o) for o in others if best.name == "pruned" or o.name != "pruned"]
                    patience = (
                        np.inf if best.name == "direct" else 32 + (min(safer) - best.query) / self.check
                    )
                    return Choice(best.name, sieve, best.query, patience)

    def _sample(self, count: int) -> Matrix:
        return self.space.rows[spread(count, len(self.space.rows))]

    def _grid(self, floats: bool = False) -> Grid:
        return Grid.learn(self.space, self._sample(min(512, 64 + len(self.space.rows) // 32)), floats=floats)

    def _offers(self, k: int) -> list[Offer]:
        space, (rows, columns) = self.space, self.space.rows.shape
        k = k if k < rows else 32
        slower = 2.0 if space.kind == MANHATTAN else 1.0
        listing = 400 + k * (self.check + 60)
        per_column = rows * FORM.nanoseconds * slower
        per_row = rows * 0.3 / FORM.lanes + listing
        packing = 1e5 + rows * (15 + columns * (0.2 if space.whole else 0.6))
        exact = 2 + columns * (0.015 if space.whole else 0.16 if space.kind == COSINE else 0.08)
        as_floats = 2e5 + rows * (20 + columns * 1.5), rows * columns * 0.25 / FORM.lanes + per_row
        offers = [
            Offer("direct", 0, rows * exact + listing, lambda: Direct(space)),
            Offer("floats", *as_floats, lambda: Tiled.build(space, self._grid(floats=True))),
        ]
        if columns <= WIDEST_BYTES:
            scan = columns * per_column + per_row
            offers.append(Offer("bytes", packing, scan, lambda: Tiled.build(space, self._grid())))
            if space.kind != MANHATTAN and columns >= 64 and rows >= 2048:
                most = min(192, columns // 48 * 16)
                sample = min(2048, rows)
                study = 4e6 + sample * columns * (most * 0.06 + 2)
                setup = packing + rows * (100 + columns * most * FORM.nanoseconds)
                # A study that finds no structure is lost, so it must be small beside the plain scan.
                setup = max(setup + study, study * 5)

                def prune() -> Sieve | None:
                    costs = (per_column, self.check + 30)
                    projection, cost = Projection.learn(
                        self._grid(), self._sample(sample), most, k, rows, costs
                    )
                    self.pruned_cost = cost + per_row
                    return Tiled.build(space, projection) if self.pruned_cost < 0.7 * scan else None

                offers.append(Offer("pruned", setup, self.pruned_cost or scan / 3 + 3 * listing, prune))
        if columns <= 8 and space.kind != COSINE and space.metric.categorical is None:
            descent = (250 + 60 * k**0.9) * 1.6 ** max(0, columns - 2) + listing
            offers.append(Offer("tree", 1e5 + rows * log2(rows + 1) * 16, descent, lambda: Tree.build(space)))
        return offers
