"""Each row's nearest others in a plain distance, in which every column counts."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Int64s, Matrix
from nearwise.models.design import Design
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread
from nearwise.search import spacing
from nearwise.search.index import Index
from nearwise.tables.features import Features

FEWEST_CLUSTERS = 20
"""Rows that fall into fewer tight clusters than this have that shape, and are no copies."""
MOST_TIMES = 10
"""A row is seldom copied more often."""

_LARGE, _TIGHT = 0.01, 0.1  # a share of the rows, and of the distance to the next cluster
_THIN = 0.005  # of a plane's length: rounding leaves it about this thick
_NEIGHBOURS = 32
_CHANCE = 0.01  # that a row which was drawn apart passes for a near-copy
_PATCHES, _PATCH_ROWS = 8, 128  # a thousand rows show a share to within a few points, in milliseconds
_PATCH_COLUMNS = 12  # enough to gather a patch
_MOST_CELLS = 1 << 23  # that a glance reads; thinning a larger table thins its near-copies only in proportion
_SCALING_ROWS = 2000
_FEW_ROWS = 4000  # brute force takes no longer on these than the index does, and compiles nothing


@dataclass(frozen=True, eq=False)
class Vicinity:
    """Some rows of a table, with their neighbours among themselves."""

    rows: Int64s
    points: Matrix
    nearest: Int64s
    """Rows by neighbours: places in `rows`."""
    distances: Floats

    def links(self, rows: int) -> Int64s:
        """The pairs of places that are near-copies, as a 2 x n array. `rows` counts the whole table's."""
        radii = spacing.copy_radii(self.distances, _CHANCE, self.points.shape[1])
        counts = (self.distances <= radii[:, None]).sum(axis=1)
        last, following = np.take_along_axis(self.distances, counts[:, None] - [1, 0], 1).T
        # A large cluster may well be one of the population's own, unless it is very tight.
        radii[(counts >= max(MOST_TIMES, _LARGE * rows)) & (last > _TIGHT * following)] = 0
        return spacing.near_copies(self.nearest, self.distances, radii)

    def interpolated(self, columns: Int64s, step: int = 1) -> Bools:
        """Whether the row at each `step`-th place lies between two of its neighbours, in these columns."""
        places = np.arange(0, len(self.rows), step)
        return spacing.between(self.points[:, columns], places, self.nearest[places])


@dataclass(frozen=True, eq=False)
class PlainSpace:
    """A table's rows as points, with no regard to the label."""

    features: Features
    distinct: Int64s
    """One row of each kind, in a random order that comes from their content."""

    @cached_property
    def _sample(self) -> Features:
        return self.features.take(self.distinct[:_SCALING_ROWS])

    @cached_property
    def _design(self) -> Design:
        return Design.learn(self._sample)

    @cached_property
    def fractional(self) -> Int64s:
        """The columns of `points` with fractions. Interpolating a whole number rounds it off the line."""
        numbers = self._sample.values[:, ~self._sample.categorical]
        return np.flatnonzero((np.floor(numbers) < numbers).any(axis=0) if numbers.dtype.kind == "f" else [])

    @property
    def neighbours(self) -> int:
        return min(_NEIGHBOURS, len(self.distinct) // FEWEST_CLUSTERS)

    def points(self, rows: Int64s) -> Matrix:
        """These rows' points. Numbers are standardised, and two categories or texts are 1 or more apart."""
        some = self.features.take(rows)
        if some.image and some.values.dtype == np.uint8:
            return some.values
        texts = [
            np.array([zlib.crc32(text.encode(errors="replace")) % 1024 for text in column], np.float32)
            for column in some.texts.values()
        ]
        points: Matrix = np.column_stack([self._design.ordinal(some), *texts])
        return np.nan_to_num(points, copy=False)

    def is_flat(self, rows: Int64s) -> bool:
        """Whether these rows' fractions lie in one plane, where chance lines rows up."""
        points = self.points(rows[:_SCALING_ROWS])[:, self.fractional]
        extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        return bool(len(extents) < 3 or extents[2] < _THIN * extents[0])

    def whole(self, rows: Int64s) -> Vicinity:
        """The vicinity of all these rows."""
        points = self.points(rows)
        k = min(self.neighbours + 1, len(rows))
        if len(rows) <= _FEW_ROWS:
            nearest, distances = _nearest(points, points, k)
        else:
            nearest, keys = Index(points, collapse=False).nearest(points, k)
            distances = np.sqrt(keys)
        return Vicinity(rows, points, nearest[:, 1:], distances[:, 1:])

    def glance(self) -> Vicinity:
        """A sample that keeps close rows together: a few patches, each of the rows around a random one."""
        width = len(self.features.columns)
        varied = np.argsort((self._sample.values == self._sample.values[0]).all(axis=0), kind="stable")
        columns = np.sort(varied[:: -(-width // _PATCH_COLUMNS)][:_PATCH_COLUMNS])
        rows = self.distinct[: _MOST_CELLS // _PATCH_COLUMNS]
        count = max(1, min(_PATCHES, len(rows) // _PATCH_ROWS // 2))
        patches = rows[None]
        if count > 1:
            narrow = PlainSpace(self.features.select(columns.tolist()), rows).points(rows)
            patches = rows[_nearest(narrow[:count], narrow, _PATCH_ROWS)[0]]
        points = self.points(patches.ravel())
        found = [_nearest(each, each, self.neighbours + 1) for each in np.split(points, count)]
        nearest = np.vstack([places + at * patches.shape[1] for at, (places, _) in enumerate(found)])
        distances = np.vstack([each for _, each in found])
        return Vicinity(patches.ravel(), points, nearest[:, 1:], distances[:, 1:])

    def nearest_other(self, rows: Int64s) -> Int64s:
        """For each of a few of the `distinct` rows, the nearest of the others."""
        others = self.distinct[: max(2, _MOST_CELLS // len(self.features.columns))]
        first, second = others[_nearest(self.points(rows), self.points(others), 2)[0].T]
        return np.asarray(np.where(first == rows, second, first))


def _nearest(queries: Matrix, points: Matrix, k: int) -> tuple[Int64s, Floats]:
    """The k nearest points, by brute force in NumPy: most fits would otherwise compile no search."""
    points = points.astype(np.float64)
    squares = np.einsum("ij,ij->i", points, points)

    def search(span: slice) -> tuple[Int64s, Floats]:
        some = queries[span].astype(np.float64)
        keys = (-2 * some) @ points.T + squares
        places = np.argpartition(keys, k - 1)[:, :k]
        keys = np.take_along_axis(keys, places, 1) + np.einsum("ij,ij->i", some, some)[:, None]
        return np.take_along_axis(places, keys.argsort(), 1), np.sqrt(np.maximum(np.sort(keys), 0))

    with one_blas_thread():
        found = pool.run(search, pool.spans(len(queries), 1 << 19, len(points)))
    places, distances = zip(*found, strict=True)
    return np.vstack(places), np.vstack(distances)
