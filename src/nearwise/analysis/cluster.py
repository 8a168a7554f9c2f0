"""The k-means curve of a data set, and whether it has an elbow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.analysis.groups import Groups, twins_of
from nearwise.errors import InputError
from nearwise.models.design import Design
from nearwise.tables.features import Features

SILHOUETTE_ROWS = 2000
SHARPNESS = 3.0
"""At an elbow, the SSE was falling at least this many times faster than it falls afterwards."""
LEAST_DROP = 0.05
"""A step that removes a smaller share of the SSE makes no elbow, however flat the curve is after it."""


@dataclass(frozen=True, eq=False)
class Step:
    k: int
    sse: float
    silhouette: float | None
    groups: Groups


@dataclass(frozen=True, eq=False)
class Curve:
    """It has no step for a k beyond `distinct`, the number of distinct rows."""

    steps: tuple[Step, ...]
    total: float
    """The SSE of a single cluster."""
    distinct: int

    def share(self, step: Step) -> float:
        """SSEs on different columns are comparable only as shares of their totals."""
        return step.sse / self.total if self.total else 0.0

    @property
    def elbow(self) -> int | None:
        """Rows without structure give a power law, so an elbow is a sharp bend on logarithmic axes."""
        ks, sse = np.array([(step.k, step.sse) for step in self.steps if step.sse > 0]).reshape(-1, 2).T
        slopes = -np.diff(np.log(sse)) / np.diff(np.log(ks))
        bends = slopes[:-1] / np.maximum(slopes[1:], 1e-9) * (sse[1:-1] <= (1 - LEAST_DROP) * sse[:-2])
        return int(ks[1 + bends.argmax()]) if bends.max(initial=0) >= SHARPNESS else None


def mixed(features: Features) -> bool:
    """Whether there are categories or gaps, beside which numbers can only be compared once scaled."""
    return bool(features.categorical.any() or np.isnan(features.values.min()))


def dominant_column(features: Features) -> str | None:
    """The column of plain numbers, if any, whose spread drowns out three or more others."""
    if len(features.columns) < 4 or features.image or mixed(features):
        return None
    variances = features.values[:: len(features) // 10_000 + 1].var(axis=0, dtype=np.float64)
    return features.columns[variances.argmax()].name if variances.max() > 0.9 * variances.sum() else None


def kmeans_curve(
    features: Features, labels: NDArray[np.int32] | None, ks: Sequence[int], *, scale: bool, seed: int
) -> Curve:
    """Categories become one indicator each. Numbers are standardised if `scale` or `mixed`."""
    from nearwise.analysis.kmeans import sweep

    first, of_row, counts = np.unique(twins_of(features.values), return_inverse=True, return_counts=True)
    rows = _coordinates(features, first, scale)
    rows -= (np.einsum("i,ij->j", counts, rows) / len(features)).astype(rows.dtype)
    total = float(np.einsum("ij,ij->i", rows, rows) @ counts)
    if not np.isfinite(total):
        raise InputError("The numbers are too large to square. Give --scale.")
    # Past the distinct rows nothing is left to split, so the curve ends with a step there.
    found = sweep(rows, counts, sorted({min(k, len(rows)) for k in ks}), seed)
    sample = of_row[np.random.default_rng(seed).permutation(len(of_row))[:SILHOUETTE_ROWS]]
    silhouettes = _silhouettes(rows[sample], [clustering.groups[sample] for clustering in found])
    steps = (
        Step(
            len(clustering.centres), clustering.sse, silhouette, Groups.of(clustering.groups[of_row], labels)
        )
        for clustering, silhouette in zip(found, silhouettes, strict=True)
    )
    return Curve(tuple(steps), total, len(rows))


def _coordinates(features: Features, rows: NDArray[np.intp], scale: bool) -> NDArray[Any]:
    # Single precision is twice as fast, and enough for pixels and indicators, whose range is narrow.
    dtype = np.float32 if features.image or features.categorical.all() else np.float64
    if scale or mixed(features):
        return Design.learn(features).matrix(features.take(rows), dtype)
    return features.values[rows].astype(dtype, copy=False)


def _silhouettes(rows: NDArray[Any], groupings: Sequence[NDArray[np.int32]]) -> list[float | None]:
    from sklearn import config_context
    from sklearn.metrics import pairwise_distances, silhouette_score

    distances = pairwise_distances(rows.astype(np.float64))
    with config_context(assume_finite=True):
        return [
            silhouette_score(distances, groups, metric="precomputed")
            if 1 < len(set(groups)) < len(rows)
            else None
            for groups in groupings
        ]
