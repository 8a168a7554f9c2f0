"""Lloyd's iteration: from some centres to a k-means solution.

scikit-learn's takes a millisecond to start, sums every row in every round, and cannot be stopped on a worker
thread. A sweep makes hundreds of runs, in most rounds of which few rows move.
"""

from dataclasses import dataclass

import numpy as np

from nearwise.commands.cluster.rows import Rows, squares
from nearwise.kernels.arrays import Floats, Int32s, Matrix
from nearwise.kernels.compiler import kernel
from nearwise.runtime import pool

_MOST_ROUNDS = 300  # as in scikit-learn's KMeans
_ROWS_AT_ONCE = 2048  # their products with thirty centres stay in a 512 KiB cache
_TOLERANCE = 1e-5  # the share of the SSE that moving the centres would still remove


@dataclass(frozen=True, eq=False)
class Clustering:
    centres: Matrix
    groups: Int32s
    errors: Floats
    """Each row's squared distance from its centre."""
    sse: float


@kernel
def _regroup(
    rows: Matrix, weights: Floats, products: Matrix, halves: Matrix, groups: Int32s, sums: Floats
) -> None:
    """Move each row to its nearest centre. `products` is centres by rows; `halves` are half their squares.

    For each centre, `sums` holds its rows' weighted columns, their weight and their number. A row of group
    -1 is in none yet.
    """
    width = rows.shape[1]
    nearest, least = np.zeros(len(rows), np.int32), np.empty(len(rows), products.dtype)
    for centre in range(len(halves)):
        for row in range(len(rows)):
            key = halves[centre] - products[centre, row]
            nearer = (centre == 0) | (key < least[row])
            least[row], nearest[row] = key if nearer else least[row], centre if nearer else nearest[row]
    for row in range(len(rows)):
        if nearest[row] != groups[row]:
            for group, sign in ((groups[row], -1.0), (nearest[row], 1.0)):
                if group >= 0:
                    weight = sign * weights[row]
                    for column in range(width):
                        sums[group, column] += weight * rows[row, column]
                    sums[group, width] += weight
                    sums[group, width + 1] += sign
            groups[row] = nearest[row]


@kernel
def _recentre(sums: Floats, centres: Matrix, halves: Matrix) -> float:
    """Move each centre that has rows to their mean, and give what that takes off the SSE."""
    width, gain = centres.shape[1], 0.0
    for centre in range(len(centres)):
        mass, square = sums[centre, width], 0.0
        if sums[centre, width + 1]:
            for column in range(width):
                before = np.float64(centres[centre, column])
                centres[centre, column] = sums[centre, column] / mass
                gain += mass * (centres[centre, column] - before) ** 2
                square += np.float64(centres[centre, column]) ** 2
            halves[centre] = square / 2
    return gain


def lloyd(rows: Rows, weights: Floats, start: Matrix) -> Clustering:
    """Run k-means from `start`, on this thread. A centre that no row is nearest to stays where it is."""
    centres = start.astype(rows.values.dtype, order="C")
    halves, groups = squares(centres) / 2, np.full(len(rows), -1, np.int32)
    sums = np.zeros((len(centres), centres.shape[1] + 2))
    spans = pool.spans(len(rows), _ROWS_AT_ONCE)
    for turn in range(_MOST_ROUNDS):
        for span in spans:
            pool.checkpoint()
            _regroup(
                rows.values[span], weights[span], rows.products(centres, span), halves, groups[span], sums
            )
        gain = _recentre(sums, centres, halves)
        if not turn:
            sse = float(rows.errors(centres, groups) @ weights)
        elif gain <= _TOLERANCE * sse:
            break
    errors = rows.errors(centres, groups)
    return Clustering(centres, groups, errors, float(errors @ weights))
