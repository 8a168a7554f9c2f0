"""Matrices that move to a temporary file when they grow large, so that data need not fit in memory."""

import errno
import io
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError

Matrix = NDArray[Any]

IN_MEMORY = 256 << 20
"""The bytes above which a matrix is mapped from disk."""


def slabs(rows: int, row_bytes: int, size: int = 4 << 20) -> Iterator[slice]:
    """Runs of rows of about `size` bytes."""
    step = max(1, size // max(1, row_bytes))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def narrowed(values: Matrix) -> Matrix:
    """The same values as bytes, where every one fits."""
    if values.dtype == np.uint8 or not values.size:
        return values.astype(np.uint8, copy=False)
    with np.errstate(invalid="ignore"):
        for rows in (slice(1), slice(None)):
            small = values[rows].astype(np.uint8)
            if not np.array_equal(small, values[rows]):
                return values
    return small


class Stack:
    """Gathers runs of rows into one C-ordered matrix, of a type that holds them all."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._rows = 0
        self._type: np.dtype[Any] = np.dtype(np.uint8)
        self._store: BinaryIO = io.BytesIO()

    def add(self, rows: Matrix) -> None:
        wider = np.promote_types(self._type, rows.dtype)
        if wider != self._type:
            earlier = self.finish()
            self._rows, self._type, self._store = 0, wider, io.BytesIO()
            for slab in slabs(len(earlier), earlier[:1].nbytes):
                self.add(earlier[slab])
        data = np.ascontiguousarray(rows, self._type).reshape(-1).view(np.uint8).data
        try:
            if isinstance(held := self._store, io.BytesIO) and held.tell() + len(data) > IN_MEMORY:
                self._store = tempfile.TemporaryFile()  # noqa: SIM115 (`finish` closes it)
                self._store.write(held.getbuffer())
            self._store.write(data)
            self._store.flush()
        except OSError as error:
            raise no_room(error) from error
        self._rows += len(rows)

    def finish(self) -> Matrix:
        shape = (self._rows, self._width)
        if isinstance(self._store, io.BytesIO):
            return np.frombuffer(self._store.getbuffer(), self._type).reshape(shape)
        with self._store:
            return np.asarray(np.memmap(self._store, self._type, "r+", shape=shape))


def no_room(error: OSError) -> InputError:
    cause = "has no room left" if error.errno == errno.ENOSPC else f"cannot be used ({error.strerror})"
    return InputError(f"The temporary folder {cause}. Set TMPDIR to a folder with room for the data.")
