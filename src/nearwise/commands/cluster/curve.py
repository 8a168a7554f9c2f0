"""The k-means curve of a data set, and whether it has an elbow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearwise import progress
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.cluster.kmeans import sweep
from nearwise.commands.cluster.rows import Rows, SparseRows, squares
from nearwise.commands.describe.profile import distinct_rows
from nearwise.errors import InputError
from nearwise.kernels.arrays import Bools, Floats, Int32s, Int64s, Matrix
from nearwise.models.design import Design
from nearwise.models.knn.metric import mixed
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread
from nearwise.tables.features import Features

SILHOUETTE_ROWS = 2000  # their distances take 32 MB
SHARPNESS = 3.0
"""At an elbow, the SSE was falling at least this many times faster than it falls afterwards."""
LEAST_DROP = 0.05
"""A step that removes a smaller share of the SSE makes no elbow, however flat the curve is after it."""

# Skipping the zeros pays from 100,000 cells, if fewer than one in 4 of them is not 0.
_SPARSE_CELLS, _SPARSITY = 100_000, 4


@dataclass(frozen=True, eq=False)
class Step:
    """The clusters for one value of k."""

    k: int
    sse: float
    silhouette: float | None
    groups: Groups


@dataclass(frozen=True, eq=False)
class Curve:
    """k-means at each k. There is no step for a k beyond `distinct`, the number of distinct rows."""

    steps: tuple[Step, ...]
    total: float
    """The SSE of a single cluster."""
    distinct: int

    def share(self, step: Step) -> float:
        """A step's SSE as a share of the total, which can be compared between subsets of columns."""
        return step.sse / self.total if self.total else 0.0

    @property
    def elbow(self) -> int | None:
        """The k at a sharp bend on logarithmic axes, on which rows without structure give a line."""
        ks, sse = np.array([(step.k, step.sse) for step in self.steps if step.sse > 0]).reshape(-1, 2).T
        slopes = -np.diff(np.log(sse)) / np.diff(np.log(ks))
        dropped = sse[1:-1] <= (1 - LEAST_DROP) * sse[:-2]
        bends = np.where(dropped, slopes[:-1] / np.maximum(slopes[1:], 1e-9), 0)
        return int(ks[1 + bends.argmax()]) if bends.max(initial=0) >= SHARPNESS else None


def dominant_column(features: Features) -> str | None:
    """The column of plain numbers, if any, whose spread drowns out three or more others."""
    if len(features.columns) < 4 or features.image or mixed(features):
        return None
    variances = features.values[:: len(features) // 10_000 + 1].var(axis=0, dtype=np.float64)
    return features.columns[variances.argmax()].name if variances.max() > 0.9 * variances.sum() else None


def kmeans_curve(
    features: Features, labels: Int32s | None, ks: Sequence[int], *, scale: bool, seed: int
) -> Curve:
    """Run k-means for each k. Numbers are standardised if `scale` is set, or beside categories or gaps."""
    firsts, of_row = distinct_rows(features.values)
    rows, counts = _coordinates(features, firsts, scale), np.bincount(of_row)
    # Products lose digits far from 0, and one wild value would carry a mean far from all the other rows.
    rows -= np.median(rows[:: len(rows) // 1000 + 1], axis=0)
    if not np.isfinite(squares(rows) @ counts):
        raise InputError(f"The numbers are too large to square. Give {progress.option('scale', True)}.")
    # Past the distinct rows nothing is left to split, so the curve ends with a step there.
    wanted = {min(k, len(rows)) for k in ks}
    large = features.categorical.any() and rows.size > _SPARSE_CELLS
    sparse = large and rows.size > _SPARSITY * np.count_nonzero(rows)
    found = sweep(SparseRows(rows) if sparse else Rows(rows), counts, sorted({1, *wanted}), seed)
    total, found = found[0].sse, found[-len(wanted) :]
    sample = of_row[np.random.default_rng(seed).permutation(len(of_row))[:SILHOUETTE_ROWS]]
    sample, times = np.unique(sample, return_counts=True)
    silhouettes = _silhouettes(rows[sample], times, [clustering.groups[sample] for clustering in found])
    steps = (
        Step(len(each.centres), each.sse, silhouette, Groups.of(each.groups[of_row], labels))
        for each, silhouette in zip(found, silhouettes, strict=True)
    )
    return Curve(tuple(steps), total, len(rows))


def _coordinates(features: Features, rows: Int64s, scale: bool) -> Matrix:
    # Single precision is twice as fast, and enough for pixels and indicators, whose range is narrow.
    dtype = np.float32 if features.image or features.categorical.all() else np.float64
    if scale or mixed(features):
        return Design.learn(features).matrix(features.take(rows), dtype)
    return features.values[rows].astype(dtype, copy=False)


def _silhouettes(rows: Matrix, counts: Int64s, groupings: Sequence[Int32s]) -> list[float | None]:
    """The mean silhouette of each grouping of distinct rows, which occur `counts` times.

    One product gives every row's summed distance to every cluster of several groupings: scikit-learn loops
    over the rows.
    """
    rows = rows.astype(np.float64)
    distances = Rows(rows).distances(rows)
    np.fill_diagonal(distances, 0)
    np.sqrt(distances, out=distances)

    def silhouette(members: Bools, sums: Floats) -> float | None:
        if not 1 < len(members) < counts.sum():
            return None
        sizes = members @ counts
        fellows = sizes @ members - 1
        inside = sums.T[members.T] / np.maximum(fellows, 1)
        outside = np.where(members, np.inf, sums / sizes[:, None]).min(axis=0)
        widths = (outside - inside) / np.maximum(np.maximum(outside, inside), np.finfo(float).tiny)
        return float(np.average(np.where(fellows > 0, widths, 0), weights=counts))

    def several(span: slice) -> list[float | None]:
        members = [np.unique(groups)[:, None] == groups for groups in groupings[span]]
        sums = np.multiply(np.vstack(members), counts, dtype=np.float64) @ distances
        return list(map(silhouette, members, np.split(sums, np.cumsum(list(map(len, members))))))

    with one_blas_thread():
        return [each for part in pool.run(several, pool.spans(len(groupings), 8)) for each in part]
