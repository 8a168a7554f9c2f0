"""From rows to the codes that a filter scores, measuring what each row loses to rounding."""

from math import sqrt

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Matrix
from nearwise.kernels.compiler import kernel
from nearwise.kernels.distance import COSINE, MANHATTAN, magnitudes, norm_squared, squares


@kernel
def encode(
    kind: int, rows: Matrix, origin: Floats, scales: Floats, high: float, codes: Matrix, errors: Floats
) -> None:
    """codes = (row - origin) * scales, clipped and rounded; errors = the distance that rounding moves a row.

    Bytes are clipped to between 0 and `high`, and floats to within `high` of 0.
    """
    low, half = (0.0, 0.499) if codes.itemsize == 1 else (-high, 0.0)  # 127.5 must round down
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
    codes: Matrix, mean: Matrix, products: Int32s, origin: Floats, shrink: float, sketch: Floats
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
def narrow(rows: Matrix, codes: Matrix) -> bool:
    """Copy `rows` into the bytes `codes`, and say whether every value is a whole number from 0 to 255."""
    misfits = 0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            code = np.int32(value if (value >= np.float32(0)) & (value <= np.float32(255)) else np.float32(0))
            codes[row, column] = code
            misfits |= np.float32(code) != value
    return misfits == 0


@kernel
def within_range(rows: Matrix, largest: float) -> bool:
    """Whether no value is NaN or larger in magnitude than `largest`."""
    misfits = False
    for value in rows.flat:
        misfits |= not abs(value) <= largest
    return not misfits
