"""A distance between table rows: what it learns from the training rows, and the matrix that it searches.

Scaling goes into the metric's weights and not into the matrix, so equal differences stay exactly tied.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError, RowError
from nearwise.formats.matrices import allocate
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.settings import MetricName
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime.pool import spans
from nearwise.search.metric import Metric
from nearwise.search.space import LARGEST
from nearwise.tables.features import Column, Features, Rows

GAP = 0.1
"""What a gap against a number adds to Gower's sum, beyond that number's distance from the median."""
DEVIATIONS = 2.0
"""Where Gower's distance is scaled, this many standard deviations count as much as a differing category.

This and `GAP` were chosen by validation on public tables.
"""

_ONE_HOT = ("euclidean", "cosine")
_NO_NUMBER = -(2.0**100)  # stands for a gap where values are only tested for equality
_MANY_INDICATORS, _MOST_INDICATOR_CELLS = 1000, 1 << 28  # a table past both is refused
_BLOCK = 1 << 22  # cells held at once: the rows may be mapped and larger than memory


def mixed(features: Features) -> bool:
    """Whether there are categories or gaps, beside which numbers can only be compared once scaled."""
    return bool(features.categorical.any() or gaps(features.values).any())


def default_metric(features: Features) -> MetricName:
    return "gower" if mixed(features) else "euclidean"


def gaps(values: NDArray[Any]) -> NDArray[np.bool_]:
    """The columns that hold a gap, or a number too large for a distance."""
    whole = np.ones(values.shape[1], np.bool_)
    if values.dtype.kind == "f":
        for block in _blocks(*values.shape):
            whole &= ~(_too_large(values[block]) | np.isnan(values[block])).any(axis=0)
    return ~whole


def _too_large(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.abs(values) > LARGEST if values.dtype == np.float64 else np.isinf(values))


def _blocks(count: int, cells: int) -> list[slice]:
    return spans(count, _BLOCK, cells)


@dataclass(frozen=True, eq=False)
class FittedMetric:
    name: MetricName
    categorical: NDArray[np.bool_]
    weights: Floats
    centres: Floats
    """For Gower and Hamming, the value that stands for a gap. For cosine, the origin."""
    marked: NDArray[np.bool_]
    """The columns whose gaps are marked in a further column."""
    indicators: Int64s
    """Pairs of column and code, each of which becomes a column of 0 and 1."""

    @staticmethod
    def learn(
        features: Features,
        metric: MetricName | Literal["auto"],
        scale: bool = False,
        rows: Rows = slice(None),
    ) -> "FittedMetric":
        """Learn from `rows` of the features. Their order makes no difference, even to the last bit."""
        name = default_metric(features) if metric == "auto" else metric
        values, categorical = features.values, features.categorical
        width = len(categorical)
        weights, marked = np.ones(width), np.zeros(width, np.bool_)
        centres = np.full(width, _NO_NUMBER if name == "hamming" else 0.0)
        if name == "gower" or (scale and name != "hamming"):
            numbers = np.flatnonzero(~categorical)
            for block in _blocks(len(numbers), len(values)):
                columns = numbers[block]
                span, deviation, median, mean, gappy = _summarise(values[:, columns][rows])
                spread = deviation
                if name == "gower":
                    spread = DEVIATIONS * deviation if scale else span
                    centres[columns], marked[columns] = median, gappy
                elif name == "cosine":
                    centres[columns] = mean
                weights[columns] = 1 / np.where((span > 0) & (spread > 1 / LARGEST), spread, 1)
        return FittedMetric(name, categorical, weights, centres, marked, _indicators(features, name, rows))

    @cached_property
    def metric(self) -> Metric:
        """The metric over what `embed` gives."""
        width = len(self.weights)
        if self.name == "hamming":
            return Metric.hamming(width)
        if self.name == "cosine":
            return Metric("cosine")
        added = np.r_[np.full(self.marked.sum(), GAP), np.ones(len(self.indicators))]
        weights = np.r_[self.weights[self._kept], added]
        categorical = np.r_[self.categorical[self._kept], np.zeros(len(added), np.bool_)]
        return Metric(
            "euclidean" if self.name == "euclidean" else "manhattan",
            weights if (weights != 1).any() else None,
            categorical if categorical.any() else None,
            width if self.name == "gower" else 1,
        )

    @cached_property
    def _kept(self) -> NDArray[np.bool_]:
        return ~(self.categorical & (self.name in _ONE_HOT))

    @cached_property
    def _moved(self) -> bool:
        """Cosine takes no weights, so it alone is scaled by rewriting the rows."""
        return self.name == "cosine" and bool((self.weights != 1).any() or self.centres.any())

    @cached_property
    def width(self) -> int:
        return int(self._kept.sum() + self.marked.sum()) + len(self.indicators)

    @cached_property
    def plain(self) -> bool:
        """Whether rows without gaps are searched just as they are."""
        return bool(self._kept.all()) and not (self.marked.any() or self._moved)

    def embed(self, features: Features) -> NDArray[Any]:
        """The matrix to search, or to search for: the features' own where nothing needs changing."""
        values = features.values
        gappy = gaps(values).any()
        if gappy:
            self._check(features)
        elif self.plain:
            return values
        shape = len(values), self.width
        matrix = allocate(shape, np.dtype(np.float64) if gappy or self._moved else values.dtype)
        for block in _blocks(*shape):
            part = values[block]
            missing = np.isnan(part)
            whole = np.where(missing, self.centres, part) if gappy else part
            if self._moved:
                whole = (whole - self.centres) * self.weights
            flags = part[:, self.indicators[:, 0]] == self.indicators[:, 1]
            np.concatenate([whole[:, self._kept], missing[:, self.marked], flags], axis=1, out=matrix[block])
        return matrix

    def _check(self, features: Features) -> None:
        takes_gaps = self.name in ("gower", "hamming")
        for block in _blocks(*features.values.shape):
            part = features.values[block]
            bad = _too_large(part) | (np.isnan(part) & (not takes_gaps))
            if bad.any():
                row, column = np.unravel_index(bad.argmax(), bad.shape)
                gower = progress.option("metric", "gower")
                cause = f"a gap, which {self.name} distance cannot take. Fill it, or use {gower}."
                if not np.isnan(value := part[row, column]):
                    size = "infinity" if np.isinf(value) else f"{value:g} is too large, and"
                    cause = f"{size} has no distance. Correct it, or drop the column."
                raise RowError(block.start + int(row), f'column "{features.columns[column].name}": {cause}')

    def differences(self, one: Features, other: Features) -> Floats:
        """How far apart rows are in each column, as the metric weighs it. `other` may be a single row."""
        a, b = one.values.astype(np.float64), other.values.astype(np.float64)
        apart = np.abs(np.where(np.isnan(a), self.centres, a) - np.where(np.isnan(b), self.centres, b))
        marks = GAP * self.marked * (np.isnan(a) != np.isnan(b))
        compared = self.categorical | (self.name == "hamming")
        parts: Floats = np.where(compared, apart > 0, apart * self.weights + marks)
        return parts

    def signature(self, gappy: NDArray[np.bool_]) -> bytes:
        """Equal for metrics that agree on all rows whose gaps lie in the `gappy` columns."""
        used = replace(self, centres=np.where(gappy | (self.name != "gower"), self.centres, 0) + 0.0)
        return b"".join(array.tobytes() for array in used.arrays().values())

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    @staticmethod
    def restore(name: MetricName, columns: tuple[Column, ...], arrays: Arrays) -> "FittedMetric":
        shape = (len(columns),)
        weights = checked(arrays, "weights", np.float64, shape, low=np.finfo(float).tiny)
        centres = checked(arrays, "centres", np.float64, shape)
        marked = checked(arrays, "marked", np.bool_, shape, high=name == "gower")
        indicators = checked(arrays, "indicators", np.int64, (None if name in _ONE_HOT else 0, 2), low=0)
        if (indicators[:, 0] >= len(columns)).any():
            raise InputError("its distance names a column that it lacks")
        categorical = np.array([column.kind == "category" for column in columns], np.bool_)
        return FittedMetric(name, categorical, weights, centres, marked, indicators)


def influence(features: Features, metric: MetricName, scale: bool) -> Int64s:
    """Number the rows from 0, so that leaving out any one row of a number leaves the same fitted metric."""
    categorical = features.categorical
    if scale and metric != "hamming" and not categorical.all():
        return np.arange(len(features))
    roles = [np.zeros(len(features))]
    for column in np.flatnonzero(~categorical if metric == "gower" else categorical & (metric in _ONE_HOT)):
        values = features.values[:, column].astype(np.float64)
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        if categorical[column]:
            roles.append(np.where(counts[places] == 1, places, -1))
        elif len(known := np.sort(values[~np.isnan(values)])):
            roles.append(np.where((counts[places] == 1) & np.isin(values, known[[0, -1]]), places, -1))
            if len(known) < len(values):  # the median counts only where there are gaps
                roles.append(np.nan_to_num(np.sign(values - known[(len(known) - 1) // 2]), nan=2))
    return np.unique(np.column_stack(roles), axis=0, return_inverse=True)[1].ravel()


def _summarise(values: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Each column's range, standard deviation, lower median and mean, and whether it has gaps."""
    ordered = np.array(values.T, np.float64, order="C")
    ordered[np.abs(ordered) > LARGEST] = np.nan  # searching refuses such a value, and names it
    ordered.sort(axis=1)  # so that sums run in one order; gaps go last
    known = ~np.isnan(ordered)
    count = np.maximum(known.sum(axis=1), 1)
    ordered[~known] = 0
    each = np.arange(len(ordered))
    mean = ordered.sum(axis=1) / count
    deviation = np.sqrt((((ordered - mean[:, None]) * known) ** 2).sum(axis=1) / count)
    span = ordered[each, count - 1] - ordered[:, 0]
    return span, deviation, ordered[each, (count - 1) // 2], mean, ~known[:, -1]


def _indicators(features: Features, name: MetricName, rows: Rows) -> Int64s:
    columns = np.flatnonzero(features.categorical & (name in _ONE_HOT))
    pairs = [(column, code) for column in columns for code in np.unique(features.values[rows, column])]
    indicators = np.array(pairs, np.int64).reshape(-1, 2)
    if len(pairs) > max(_MANY_INDICATORS, _MOST_INDICATOR_CELLS // max(len(features), 1)):
        counts = np.bincount(indicators[:, 0])
        raise InputError(
            f'Column "{features.columns[counts.argmax()].name}" has {counts.max():,} categories. {name} '
            f"distance needs a column for each, which is too many for {len(features):,} rows. "
            f"Use {progress.option('metric', 'gower')}, which needs none, "
            f"or {progress.option('drop')} the column."
        )
    return indicators
