"""What the distances to their nearest others say about rows: which are near-copies, and which interpolated.

`nearest` and `distances` are rows by neighbours, the nearest first. No row is among its own neighbours.
"""

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Int64s, Matrix
from nearwise.runtime import pool

# The ratio of a row's distance to the next neighbour's. Above the most, the row is no copy. Below the least
# it is one, whatever the estimate of chance says, which categories make very cautious.
# Among categories a step from one difference to two is usual, so the most is under a half.
_MOST_RATIO, _LEAST_RATIO = 0.45, 0.01
_FEW_COLUMNS = 3  # in so few, chance alone does bring rows nearer than the least ratio
_STRAIGHT = 2e-5  # the share by which a path may exceed a straight line, as it does with rounded values
_BENT = 0.01  # the most for 1 - cos(bend): next to an end of the line, even a sharp bend adds little length
_CELLS_A_JOB = 1 << 18


def copy_radii(distances: Floats, chance: float, columns: int) -> Floats:
    """For each row, the distance within which a row that was drawn apart lies only with that `chance`.

    Near-copies show as a jump from one neighbour's distance to the next one's. Among rows that fill d
    dimensions, a neighbour lies within a share r of the next one's distance with at most the chance r ** d.
    The other jumps show d (Hill's estimator, without each row's largest term).
    """
    ranks = np.arange(1, distances.shape[1])
    if len(ranks) < 2:
        return np.zeros(len(distances))
    terms = ranks * np.diff(np.log(np.maximum(distances, 1e-30)), axis=1)
    inverse_dimensions = (terms.sum(axis=1) - terms.max(axis=1)).mean() / (len(ranks) - (1 / ranks).sum())
    ratio = np.clip(chance**inverse_dimensions, _LEAST_RATIO if columns > _FEW_COLUMNS else 0, _MOST_RATIO)
    before = np.pad(distances[:, :-1], [(0, 0), (1, 0)])
    radii: Floats = ratio * np.where(before <= ratio * distances, distances, 0).max(axis=1)
    return radii


def near_copies(nearest: Int64s, distances: Floats, radii: Floats) -> Int64s:
    """The pairs of rows that lie within each other's radius, as two lines."""
    rows, places = np.nonzero(distances <= radii[:, None])
    others = nearest[rows, places]
    return np.stack([rows, others])[:, distances[rows, places] <= radii[others]]


def components(links: Int64s, rows: int) -> Int64s:
    """Each row's group, where a chain of links makes a group. Groups are numbered by their first rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], np.bool_), tuple(links)), (rows, rows))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def between(points: Matrix, rows: Int64s, nearest: Int64s) -> Bools:
    """Which of the `rows` lie on a straight line between two of their `nearest`."""

    def straight(span: slice) -> Bools:
        steps = points[nearest[span]].astype(np.float32) - points[rows[span], None]
        steps[np.count_nonzero(steps, axis=2) < _FEW_COLUMNS] = 0  # in a plane, chance lines rows up
        lengths = np.maximum(np.sqrt(np.einsum("ijk,ijk->ij", steps, steps)), 1e-15)[:, :, None]
        others = lengths.transpose(0, 2, 1)
        # Half of what the squared path through the row exceeds the squared direct one by.
        detours: Floats = lengths * others + steps @ steps.transpose(0, 2, 1)
        direct = detours < _STRAIGHT * (lengths + others) ** 2
        return np.asarray((direct & (detours < _BENT * lengths * others)).any(axis=(1, 2)))

    each = nearest.shape[1] * max(nearest.shape[1], points.shape[1])
    return np.concatenate(pool.run(straight, pool.spans(len(rows), _CELLS_A_JOB, each)))
