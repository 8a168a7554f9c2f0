"""A small kernel ridge regression on each query's neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int32s, Matrix
from nearwise.kernels.compiler import kernel, read_only
from nearwise.kernels.distance import squares
from nearwise.runtime.pool import run, spans
from nearwise.search.neighbours import Neighbours


class LocalFit(NamedTuple):
    """How neighbours become an answer. A model file holds these numbers.

    docs/shape.md says how the defaults were chosen.
    """

    first: float = 32
    """The neighbours that every query is fitted on."""
    doubt: float = 0.4
    """Where the best class then leads by less than this, the fit is repeated on all k."""
    gamma: float = 2.0
    """The kernel is exp(-gamma * distance ** 2), for features of length 1."""
    ridge: float = 0.05
    sharpness: float = 9.0
    """Probabilities are the softmax of this times the class scores."""


def local_weights(
    points: Matrix,
    labels: Int32s,
    found: Neighbours,
    k: int,
    gamma: float,
    ridge: float | Floats,
    *,
    laplace: bool,
) -> Floats:
    """Each neighbour's vote, given each query's k nearest rows and all tied with the k-th.

    The kernel is exp(-gamma * distance ** 2), or with `laplace` exp(-gamma * distance). Each listed row
    may have its own `ridge`.
    """
    weights, ridges = np.zeros(len(found.rows)), np.full(len(found.rows), ridge, np.float64)
    training = read_only(points), read_only(labels[found.rows]), read_only(found.rows), read_only(found.keys)

    def solve(block: slice) -> None:
        offsets = read_only(found.offsets[block.start : block.stop + 1])
        _solve(*training, offsets, k, gamma, ridges, laplace, weights)

    run(solve, spans(len(found), 1 + 2**18 // k**2))
    return weights


def class_sums(found: Neighbours, labels: Int32s, classes: int, weights: Floats | None) -> Floats:
    """Queries by classes: the sum of the neighbours' weights, or their count."""
    cells = found.query_indices * classes + labels[found.rows]
    return np.bincount(cells, weights, len(found) * classes).reshape(-1, classes).astype(np.float64)


@kernel
def _solve(
    points: Matrix,
    classes: NDArray[np.int32],
    rows: NDArray[np.int64],
    keys: NDArray[np.float64],
    offsets: NDArray[np.int64],
    k: int,
    gamma: float,
    ridges: NDArray[np.float64],
    laplace: bool,
    weights: NDArray[np.float64],
) -> None:
    """`system` holds the kernel matrix's upper triangle, and the query's kernel as one more column."""
    system = np.zeros((k, k + 1))
    for query in range(len(offsets) - 1):
        start, listed = offsets[query], offsets[query + 1] - offsets[query]
        size = k if k < listed else listed
        while 0 < size < listed and keys[start + size - 1] == keys[start + size]:
            size -= 1  # rows tied across the k-th place all stay out, so that row order cannot matter
        agree = True
        for i in range(size):
            agree &= classes[start + i] == classes[start]
        if agree:
            size = size or listed  # where every row is tied, they all vote
            for i in range(size):
                weights[start + i] = 1 / size
            continue
        for i in range(size):
            for j in range(i + 1, size):
                system[i, j] = squares(points, rows[start + i], points, rows[start + j], None)
            system[i, size] = keys[start + i]
            for j in range(i + 1, size + 1):
                system[i, j] = np.exp(-gamma * (np.sqrt(system[i, j]) if laplace else system[i, j]))
            system[i, i] = 1 + ridges[start + i]
        for i in range(size):  # the matrix is positive definite, so elimination needs no pivoting
            for j in range(i + 1, size):
                factor = system[i, j] / system[i, i]
                source, target = system[i, j : size + 1], system[j, j : size + 1]
                for column in range(len(source)):
                    target[column] -= factor * source[column]
        total = 0.0
        for i in range(size - 1, -1, -1):
            rest = system[i, size]
            for j in range(i + 1, size):
                rest -= system[i, j] * weights[start + j]
            weights[start + i] = rest / system[i, i]
            total += weights[start + i]
        for i in range(size):  # what the fit leaves unexplained goes by a plain vote
            weights[start + i] += (1 - total) / size
