"""Checking the arrays of a model file, which may be mapped, read-only and wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError

Arrays = Mapping[str, NDArray[Any]]
Shape = tuple[int | None, ...]


def shaped(arrays: Arrays, name: str, dtype: type, shape: Shape) -> NDArray[Any]:
    """An array of this type and shape (None: any length). It is not read, so it may be larger than memory."""
    array = arrays.get(name)
    if (
        array is None
        or not (np.issubdtype(array.dtype, dtype) and array.dtype.kind in "buif" and array.dtype.isnative)
        or array.ndim != len(shape)
        or any(wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    ):
        raise InputError(f'the array "{name}" is missing or has the wrong type or shape')
    return array


def checked(
    arrays: Arrays,
    name: str,
    dtype: type[np.generic],
    shape: Shape,
    low: float = -np.inf,
    high: float = np.inf,
) -> NDArray[Any]:
    """An array of this type and shape, whose values are finite and in range."""
    array = shaped(arrays, name, dtype, shape)
    ends = (float(array.min()), float(array.max())) if array.size else ()
    if not all(np.isfinite(end) and low <= end <= high for end in ends):
        raise InputError(f'the array "{name}" has a value out of range')
    return np.ascontiguousarray(array)


def optional(arrays: Arrays, name: str, dtype: type[np.generic], shape: Shape, *ends: float) -> Any:
    """The `checked` array, or None if the file has none of this name."""
    return checked(arrays, name, dtype, shape, *ends) if name in arrays else None
