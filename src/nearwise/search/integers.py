"""Integers whose keys pass 2^53, beyond which float64 skips whole numbers.

The float search still finds the rows. Where its keys are too close to call, Python's integers decide.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nearwise.kernels.arrays import Floats, Matrix
from nearwise.search.metric import Metric
from nearwise.search.neighbours import ALL, Neighbours, Positions, Visitor, in_order
from nearwise.search.refinement import SearchRequest

_EXACT = 2**53


def extent(integers: Matrix) -> tuple[int, int]:
    """Bounds on the values; for short types, without reading them."""
    return (-(2**16), 2**16) if integers.itemsize <= 2 else (int(integers.min()), int(integers.max()))


@dataclass(frozen=True, eq=False)
class WideIntegers:
    """One search of such integers."""

    rows: Matrix
    queries: Matrix
    squared: bool
    rounding: float
    """The most that conversion to float64 moves a difference."""

    @staticmethod
    def of(rows: Matrix, bounds: tuple[int, int], queries: Matrix, metric: Metric) -> "WideIntegers | None":
        """The exact search of these integers, or None where float64 is exact already."""
        low, *_, high = sorted([*bounds, *extent(queries)])
        largest = max(-low, high)
        power = 2 if metric.squared else 1
        if largest <= _EXACT and (high - low) ** power * rows.shape[1] <= _EXACT:
            return None
        return WideIntegers(rows, queries, metric.squared, 0.0 if largest <= _EXACT else largest * 2.0**-52)

    def _widened(self, keys: Floats) -> Floats:
        """The largest float key of a row that may truly be as near as one with this key."""
        columns = self.rows.shape[1]
        growth = 1 + (columns + 16) * 2.0**-50
        if self.squared:
            wider = (np.sqrt(keys) * growth + 2 * self.rounding * np.sqrt(columns)) ** 2
        else:
            wider = keys * growth + 2 * self.rounding * columns
        return np.where((keys < _EXACT) & (self.rounding == 0), keys, wider)

    def _rewrite_keys(self, query: int, rows: Positions, keys: Floats) -> None:
        """Rewrite one list's keys so that they order and tie as the true ones do."""
        differences = self.rows[rows].astype(object) - self.queries[query].astype(object)
        true = (abs(differences) ** (2 if self.squared else 1)).sum(axis=1)
        previous, key = -1, -1.0
        for position in np.argsort(true):
            if true[position] != previous:
                previous, key = true[position], max(float(true[position]), np.nextafter(key, np.inf))
            keys[position] = key

    def visit(
        self,
        search: Callable[[Matrix, Floats, SearchRequest, Visitor], None],
        bounds: Floats,
        request: SearchRequest,
        visitor: Visitor,
    ) -> None:
        """Find the k-th float key with `search`, then every row that may be as near, and order those."""
        radius = self._widened(bounds)

        def narrow(positions: Positions, found: Neighbours) -> None:
            radius[positions] = np.minimum(
                radius[positions], self._widened(found.bounds(request.k, radius[positions]))
            )

        def decide(positions: Positions, found: Neighbours) -> None:
            owners, wider = found.query_indices, self._widened(found.keys)
            following = np.append(np.where(owners[1:] == owners[:-1], found.keys[1:], np.inf), np.inf)
            close = wider >= np.minimum(following[: len(wider)], bounds[positions][owners])
            for i in np.unique(owners[(wider > found.keys) & (close | (self.rounding > 0))]):
                entries = slice(found.offsets[i], found.offsets[i + 1])
                self._rewrite_keys(int(positions[i]), found.rows[entries], found.keys[entries])
            found = found.only(found.keys <= bounds[positions][owners])
            visitor(positions, in_order(found, request.k, request.ties))

        if request.k < ALL:
            search(self.queries, radius.copy(), request, narrow)
        search(self.queries, radius, replace(request, k=ALL, ties=True), decide)
