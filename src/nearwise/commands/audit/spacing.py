"""Rows that lie too close together or too far apart: duplicates, leaks and outliers, from one search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearwise.commands.describe.profile import distinct_rows
from nearwise.kernels.arrays import Bools, Floats, Int64s, Matrix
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
    """Each distinct row's nearest other distinct rows. Only those are in the `index`."""

    index: Index
    firsts: Int64s
    """For each distinct row, where it first occurs among all rows."""
    of_row: Int64s
    """For each of all rows, which distinct row it is."""
    nearest: Int64s
    distances: Floats

    @classmethod
    def of(cls, rows: Matrix, metric: Metric) -> Self:
        firsts, of_row = distinct_rows(rows)
        index = Index(rows if len(firsts) == len(rows) else rows[firsts], metric, collapse=False)
        others = NEIGHBOURS if len(firsts) >= _FEWEST_ROWS else 0
        nearest, keys = index.nearest(index.rows, others + 1)  # each is its own nearest
        return cls(index, firsts, of_row, nearest[:, 1:], metric.distances(keys[:, 1:]))

    @cached_property
    def _copy_radii(self) -> Floats:
        """For each distinct row, the distance within which another is too near for chance."""
        return copy_radii(self.distances, _FALSE_ALARMS / len(self.firsts), self.index.rows.shape[1])

    def links(self) -> Int64s:
        """The pairs of rows that are copies or near-copies, as a matrix with a column for each pair."""
        copies = np.arange(len(self.of_row)), self.firsts[self.of_row]
        return np.hstack([copies, self.firsts[near_copies(self.nearest, self.distances, self._copy_radii)]])

    def leaks(self, queries: Matrix) -> tuple[Int64s, Int64s, Floats]:
        """The queries that are copies or near-copies of a row, those rows, and the distances between them."""
        nearest, keys = self.index.nearest(queries, 1)
        nearest, distances = nearest[:, 0], self.index.metric.distances(keys[:, 0])
        leaked = np.flatnonzero(distances <= self._copy_radii[nearest])
        return leaked, self.firsts[nearest[leaked]], distances[leaked]

    def remoteness(self) -> Floats:
        """For an outlier, its spacing as a multiple of the usual one. For every other row, 0.

        The spacing must be far out among all the rows', and also beside that of the row's own neighbours:
        the rows of a long, thin tail are far apart, but all alike in that.
        """
        spacings = self.distances.max(axis=1, initial=0)
        if not spacings.all():
            return np.zeros(len(self.of_row))
        far = _far_out(spacings) & _far_out(spacings / np.median(spacings[self.nearest], axis=1))
        return np.where(far, spacings / np.median(spacings), 0)[self.of_row]


def linked_groups(links: Int64s, rows: int) -> list[Int64s]:
    """The groups of two or more rows that the links join, in order of their first rows."""
    groups = components(links, rows)
    members = np.flatnonzero(np.bincount(groups)[groups] > 1)
    members = members[np.argsort(groups[members], kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(groups[members])) + 1) if len(members) else []


def _far_out(values: Floats) -> Bools:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return values > float(upper + _FENCE * (upper - lower))
