"""A small kernel ridge regression on each query's neighbours."""

import numpy as np
from numpy.typing import NDArray

from nearwise.images.shapes import LENGTH, Shapes
from nearwise.kernels.compiler import kernel

_GAMMA = 1.5 / LENGTH**2
_RIDGE = 0.01


@kernel
def local_weights(
    shapes: Shapes,
    labels: NDArray[np.int32],
    offsets: NDArray[np.int64],
    rows: NDArray[np.int64],
    keys: NDArray[np.float64],
    k: int,
    weights: NDArray[np.float64],
) -> None:
    """Each neighbour's say in its query's answer. A query's weights sum to 1, and some may be negative.

    `rows`, `keys` and `labels` hold one entry a neighbour, as in `Neighbours`.
    """
    system = np.zeros((k, k + 2))
    for query in range(len(offsets) - 1):
        start, stop = offsets[query], offsets[query + 1]
        size = min(k, stop - start)
        while 0 < size < stop - start and keys[start + size - 1] == keys[start + size]:
            size -= 1  # rows tied across the k-th place all stay out, so that row order cannot matter
        agree = True
        for i in range(size):
            agree &= labels[start + i] == labels[start]
        if agree:
            size = size or stop - start
            for i in range(size):
                weights[start + i] = 1 / size
            continue
        for i in range(size):
            one = shapes[rows[start + i]]
            for j in range(i + 1, size):
                other = shapes[rows[start + j]]
                key = np.int32(0)
                for column in range(len(one)):
                    step = np.int32(np.int16(one[column]) - np.int16(other[column]))
                    key = np.int32(key + step * step)
                system[i, j] = np.exp(-_GAMMA * key)
            system[i, i] = 1 + _RIDGE
            system[i, size] = np.exp(-_GAMMA * keys[start + i])
        for i in range(size):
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
        for i in range(size):
            weights[start + i] += (1 - total) / size
