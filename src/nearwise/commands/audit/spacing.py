"""Rows that lie too close together or too far apart: duplicates, leaks and outliers, from one search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.describe.profile import first_equal_rows
from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.spacing import components, copy_radii, near_copies

NEIGHBOURS = 10
"""The distance to this neighbour is a row's *spacing*. Fewer near-copies than this do not shrink it."""

_FALSE_ALARMS = 0.1  # the near-duplicates that chance may give in a whole data set
_FENCE = 3.0  # Tukey's "far out", in interquartile ranges above the upper quartile
_FEWEST_ROWS = 2 * NEIGHBOURS  # fewer show no usual spacing


@dataclass(frozen=True, eq=False)
class Spacing:
    """The nearest others of each distinct row. Rows are counted among all, and `index` holds the distinct."""

    index: Index
    distinct: Int64s
    """The first row of each kind."""
    kinds: Int64s
    """For each row, its kind's place in `distinct`."""
    nearest: Int64s
    """Kinds by neighbours: other kinds."""
    distances: Floats

    @classmethod
    def of(cls, rows: Matrix, metric: Metric) -> Self:
        distinct, kinds = np.unique(first_equal_rows(rows), return_inverse=True)
        index = Index(rows if len(distinct) == len(rows) else rows[distinct], metric, collapse=False)
        if len(distinct) < _FEWEST_ROWS:
            return cls(
                index, distinct, kinds, np.empty((len(distinct), 0), np.int64), np.empty((len(distinct), 0))
            )
        nearest, keys = index.nearest(index.rows, NEIGHBOURS + 1)  # each is its own nearest
        return cls(index, distinct, kinds, nearest[:, 1:], metric.distances(keys[:, 1:]))

    @cached_property
    def _spacings(self) -> Floats:
        spacings: Floats = self.distances.max(axis=1, initial=0)
        return spacings

    @cached_property
    def _copy_radii(self) -> Floats:
        """For each kind, the distance within which another row is too near to have been drawn apart."""
        return copy_radii(self.distances, _FALSE_ALARMS / len(self.distinct), self.index.rows.shape[1])

    def links(self) -> Int64s:
        """Pairs of rows that are copies or near-copies, as two lines. Copies link to the first."""
        copies = np.arange(len(self.kinds)), self.distinct[self.kinds]
        return np.hstack([copies, self.distinct[near_copies(self.nearest, self.distances, self._copy_radii)]])

    def leaks(self, queries: Matrix) -> tuple[Int64s, Int64s, Floats]:
        """The queries that are copies or near-copies of a row, those rows, and the distances between them."""
        nearest, keys = self.index.nearest(queries, 1)
        kinds, distances = nearest[:, 0], self.index.metric.distances(keys[:, 0])
        leaked = np.flatnonzero(distances <= self._copy_radii[kinds])
        return leaked, self.distinct[kinds[leaked]], distances[leaked]

    def outliers(self) -> tuple[Int64s, Floats]:
        """Rows that are far from all others, and how many times the usual spacing they have.

        The spacing must be far out among all the rows', and also beside that of the row's own neighbours:
        the rows of a long, thin tail are far apart, but all alike in that.
        """
        spacings = self._spacings
        if not spacings.all():
            return np.empty(0, np.int64), np.empty(0)
        far = _far_out(spacings) & _far_out(spacings / np.median(spacings[self.nearest], axis=1))
        rows = np.flatnonzero(far[self.kinds])
        return rows, spacings[self.kinds[rows]] / np.median(spacings)


def linked_groups(links: Int64s, rows: int) -> list[Int64s]:
    """The groups of two or more rows that the links join, in order of their first rows."""
    groups = components(links, rows)
    members = np.flatnonzero(np.bincount(groups)[groups] > 1)
    members = members[np.argsort(groups[members], kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(groups[members])) + 1) if len(members) else []


def _far_out(values: Floats) -> NDArray[np.bool_]:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return values > float(upper + _FENCE * (upper - lower))
