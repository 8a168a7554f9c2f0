"""Groups of rows that are chained together by short steps (single linkage), without a list of all pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from nearwise import progress
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.describe.profile import distinct_rows
from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.models.knn.metric import FittedMetric, mixed
from nearwise.models.settings import MetricName
from nearwise.search.index import Index
from nearwise.search.spacing import components
from nearwise.tables.features import Features

_NEAREST = 12  # neighbours listed for every row; it changes the speed, never the groups
_FEW = 500  # rows whose pairs may all be listed
_ROUNDING = 1 + 1e-12  # 0.1 and 0.4 are within 0.3 of each other, though not in binary


@dataclass(frozen=True, eq=False)
class Level:
    """The groups at one linking distance."""

    radius: float
    groups: Groups


class _Partition:
    """The connected component of each row, as links are added."""

    def __init__(self, rows: int) -> None:
        self.components = np.arange(rows)

    def join(self, ones: Int64s, others: Int64s) -> None:
        links = self.components[np.stack([ones, others])]
        if (apart := links[0] != links[1]).any():
            self.components = components(links[:, apart], len(self.components))[self.components]


class Linker:
    """Links rows at any radius. On tables the default distance is the columns' differences summed."""

    def __init__(self, features: Features, metric: MetricName | Literal["auto"], scale: bool) -> None:
        if metric == "auto" and not features.image and not mixed(features):
            metric = "manhattan"
        self.geometry, self._scale = FittedMetric.learn(features, metric, scale), scale
        self._metric = replace(self.geometry.metric, divisor=1)
        rows = self.geometry.embed(features)
        first, self._of_row = distinct_rows(rows)
        self._rows = rows if len(first) == len(rows) else rows[first]

    @property
    def counts_columns(self) -> bool:
        """Whether the distance is the number of columns that differ."""
        geometry = self.geometry
        return geometry.name == "hamming" or (
            self._metric.name == "manhattan" and bool(geometry.categorical.all())
        )

    @property
    def in_words(self) -> str:
        if self.counts_columns:
            return "the number of columns that differ"
        if self.geometry.name == "gower":
            unit = "do two standard deviations" if self._scale else "does the whole range of a number"
            return f"the columns' differences summed; a differing category counts 1, and so {unit}"
        name = "the columns' differences summed" if self.geometry.name == "manhattan" else self.geometry.name
        return f"{name}, in {'standard deviations' if self._scale else 'the units of the data'}"

    @cached_property
    def _nearest(self) -> tuple[Int64s, Floats]:
        index = Index(self._rows, self._metric, collapse=False)
        rows, keys = index.nearest(self._rows, min(_NEAREST, len(self._rows)))
        return rows, self._metric.distances(keys)

    @property
    def _gaps(self) -> Floats:
        """Each distinct row's distance from its nearest other."""
        return self._nearest[1][:, min(1, len(self._rows) - 1)]

    def around(self, radius: float) -> list[float]:
        """Radii that show how stable the groups at `radius` are."""
        if self.counts_columns:
            return sorted({radius, *range(max(math.floor(radius) - 2, 0), math.floor(radius) + 4)})
        unit = radius or float(np.median(self._gaps))
        return sorted(
            {radius, *(float(f"{unit * factor:.3g}") for factor in (0.25, 0.5, 0.75, 1.25, 1.5, 2))}
        )

    def natural_radius(self) -> float | None:
        """The least of a few radii at which the rows fall into natural groups, if they do at any."""
        if self.geometry.categorical.any():
            # Below one differing category, the groups would merely be the combinations of categories.
            levels = self.levels([1, 2, 3] if self.counts_columns else [1.1, 1.5, 2.5], None)
        else:
            # Numbers have no such unit, and chance leaves gaps in them: groups must outlast a doubling.
            unit = np.quantile(self._gaps, 0.95)
            tried = self.levels([float(f"{unit * factor:.2g}") for factor in (1.25, 2.5, 5)], None)
            levels = [
                wide
                for near, wide in pairwise(tried)
                if wide.groups.sizeable >= 0.8 * near.groups.sizeable > 0
            ]
        return next((level.radius for level in levels if level.groups.natural), None)

    def levels(self, radii: Sequence[float], labels: Int32s | None) -> list[Level]:
        """The groups at each of the ascending radii."""
        partition, levels = _Partition(len(self._rows)), []
        with progress.task("Linking", len(radii)) as advance:
            for radius in radii:
                self._widen(partition, radius * _ROUNDING)
                levels.append(Level(radius, Groups.of(partition.components[self._of_row], labels)))
                advance(1)
        return levels

    def _widen(self, partition: _Partition, radius: float) -> None:
        """Join all rows within `radius`: first by the lists of nearest rows, then by further searches."""
        neighbours, distances = self._nearest
        near = distances <= radius
        partition.join(near.nonzero()[0], neighbours[near])
        # A link can only be missing between two rows whose whole lists lie within the radius.
        pending, random = [np.flatnonzero(near[:, -1])], np.random.default_rng(0)
        while pending:
            rows = pending.pop()
            present, groups = np.unique(partition.components[rows], return_inverse=True)
            if len(present) < 2:
                continue
            if len(rows) <= _FEW:
                partition.join(*self._links(rows, rows, None, radius))
                continue
            # Half of the groups search the other half, so the many pairs inside a group are never listed.
            side = random.permutation(len(present))[groups] % 2 == 0
            fewer, more = sorted((rows[side], rows[~side]), key=len)
            ones, others = self._links(fewer, more, 1, radius)
            partition.join(ones, others)
            pending += [rows] if len(ones) else [fewer, more]

    def _links(self, queries: Int64s, among: Int64s, k: int | None, radius: float) -> tuple[Int64s, Int64s]:
        found = Index(self._rows[among], self._metric, collapse=False).search(self._rows[queries], k, radius)
        return np.repeat(queries, found.counts), among[found.rows]
