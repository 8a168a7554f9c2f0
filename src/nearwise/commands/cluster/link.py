"""Groups of rows that are chained together by short steps (single linkage), without a list of all pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.describe.profile import first_equal_rows
from nearwise.models.knn.metric import FittedMetric, mixed
from nearwise.models.settings import MetricName
from nearwise.search.index import Index
from nearwise.tables.features import Features

_NEAREST = 12  # neighbours listed for every row; it changes the speed, never the groups
_FEW = 500  # rows whose pairs may all be listed
_ROUNDING = 1 + 1e-12  # 0.1 and 0.4 are within 0.3 of each other, though not in binary

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Level:
    radius: float
    groups: Groups


class _Partition:
    """The connected component of each row, as links are added."""

    def __init__(self, rows: int) -> None:
        self.components = np.arange(rows)

    def join(self, ones: Integers, others: Integers) -> None:
        from scipy.sparse import coo_array, csgraph

        ends = self.components[ones], self.components[others]
        if (apart := ends[0] != ends[1]).any():
            size = (len(self.components), len(self.components))
            links = coo_array((apart[apart], (ends[0][apart], ends[1][apart])), size)
            self.components = csgraph.connected_components(links, directed=False)[1][self.components]


class Linker:
    """Links rows at any radius. On tables the default distance is the columns' differences summed."""

    def __init__(self, features: Features, metric: MetricName | Literal["auto"], scale: bool) -> None:
        if metric == "auto" and not features.image and not mixed(features):
            metric = "manhattan"
        self.geometry, self._scale = FittedMetric.learn(features, metric, scale), scale
        self._metric = replace(self.geometry.metric, divisor=1)
        rows = self.geometry.embed(features)
        first, self._of_row = np.unique(first_equal_rows(rows), return_inverse=True)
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
    def _nearest(self) -> tuple[Integers, NDArray[np.float64]]:
        index = Index(self._rows, self._metric, collapse=False)
        rows, keys = index.nearest(self._rows, min(_NEAREST, len(self._rows)))
        return rows, self._metric.distances(keys)

    @property
    def spacing(self) -> NDArray[np.float64]:
        """Each distinct row's distance from the next."""
        return self._nearest[1][:, min(1, len(self._rows) - 1)]

    def around(self, radius: float) -> list[float]:
        """Radii that show how stable the groups at `radius` are."""
        if self.counts_columns:
            return sorted({radius, *range(max(math.floor(radius) - 2, 0), math.floor(radius) + 4)})
        unit = radius or float(np.median(self.spacing))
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
            unit = np.quantile(self.spacing, 0.95)
            tried = self.levels([float(f"{unit * factor:.2g}") for factor in (1.25, 2.5, 5)], None)
            levels = [
                wide
                for near, wide in pairwise(tried)
                if wide.groups.sizeable >= 0.8 * near.groups.sizeable > 0
            ]
        return next((level.radius for level in levels if level.groups.natural), None)

    def levels(self, radii: Sequence[float], labels: NDArray[np.int32] | None) -> list[Level]:
        """The groups at each of the ascending radii."""
        partition, levels = _Partition(len(self._rows)), []
        with progress.task("Linking", len(radii)) as advance:
            for radius in radii:
                self._widen(partition, radius * _ROUNDING)
                levels.append(Level(radius, Groups.of(partition.components[self._of_row], labels)))
                advance(1)
        return levels

    def _widen(self, partition: _Partition, radius: float) -> None:
        neighbours, distances = self._nearest
        near = distances <= radius
        partition.join(near.nonzero()[0], neighbours[near])
        # A link that is still missing has a full list at both ends.
        pending, random = [np.flatnonzero(near[:, -1])], np.random.default_rng(0)
        while pending:
            rows = pending.pop()
            components, groups = np.unique(partition.components[rows], return_inverse=True)
            if len(components) < 2:
                continue
            if len(rows) <= _FEW:
                partition.join(*self._links(rows, rows, None, radius))
                continue
            # Half of the groups search the other half, so the many pairs inside a group are never listed.
            side = random.permutation(len(components))[groups] % 2 == 0
            fewer, more = sorted((rows[side], rows[~side]), key=len)
            ones, others = self._links(fewer, more, 1, radius)
            partition.join(ones, others)
            pending += [rows] if len(ones) else [fewer, more]

    def _links(
        self, queries: Integers, among: Integers, k: int | None, radius: float
    ) -> tuple[Integers, Integers]:
        found = Index(self._rows[among], self._metric, collapse=False).search(self._rows[queries], k, radius)
        return np.repeat(queries, found.counts), among[found.rows]
