"""From rows to the codes that a sieve scores, measuring what each row loses to rounding."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.compiler import kernel
from nearwise.kernels.distance import COSINE, MANHATTAN, magnitudes, norm_squared, squares

Array = NDArray[Any]


@kernel
def encode(
    kind: int,
    rows: Array,
    origin: Array,
    scales: Array,
    low: float,
    high: float,
    half: float,
    codes: Array,
    errors: Array,
) -> None:
    """codes = clip((row - origin) * scales) + half, cast; errors = the distance that the cast moves a row."""
    columns = rows.shape[1]
    exact = np.empty((1, columns), np.float64)
    for row in range(len(rows)):
        factor = 1.0
        if kind == COSINE:
            norm = norm_squared(rows, row, exact, 0, None)
            factor = 1.0 / sqrt(norm) if norm >= 1e-290 else 0.0
        for column in range(columns):
            value = (rows[row, column] * factor - origin[column]) * scales[column]
            value = value if value > low else low
            exact[0, column] = value if value < high else high
        for column in range(columns):
            codes[row, column] = exact[0, column] + half
        if kind == MANHATTAN:
            errors[row] = magnitudes(codes, row, exact, 0, None)
        else:
            errors[row] = sqrt(squares(codes, row, exact, 0, None))


@kernel
def finish_projection(
    codes: Array, mean: Array, products: Array, origin: Array, shrink: float, sketch: Array
) -> None:
    """Turn `multiply`'s products into coordinates, and put the norm of what they leave out last.

    The last direction is all zeros, so its product is what the unsigned bytes added to each of the others.
    """
    lanes, last = products.shape[2], sketch.shape[1] - 1
    for row in range(len(codes)):
        common = products[last // lanes, row, last % lanes]
        for panel in range(len(products)):
            line, start = sketch[row, panel * lanes :], origin[panel * lanes :]
            for lane in range(min(lanes, len(line))):
                line[lane] = (
                    np.float64(np.int32(products[panel, row, lane] - common)) - start[lane]
                ) * shrink
        left = squares(codes, row, mean, 0, None) - norm_squared(sketch, row, sketch, row, None)
        sketch[row, last] = sqrt(max(0.0, left))


@kernel
def narrow(rows: Array, codes: Array) -> bool:
    """Copy into bytes, and say whether every value is one."""
    misfits = 0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            code = np.int32(value if (value >= np.float32(0)) & (value <= np.float32(255)) else np.float32(0))
            codes[row, column] = code
            misfits |= np.float32(code) != value
    return misfits == 0


@kernel
def within_range(rows: Array, largest: float) -> bool:
    misfits = 0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            misfits |= not abs(rows[row, column]) <= largest
    return misfits == 0
