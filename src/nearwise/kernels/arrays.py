"""The kinds of array that kernels take, and the padding of their lengths."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Bools = NDArray[np.bool_]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Matrix = NDArray[Any]
"""Bytes, float32 or float64: a kernel is compiled for each type that it meets."""


def round_up(count: int, unit: int) -> int:
    """The least multiple of `unit` that holds `count`."""
    return count + -count % unit
