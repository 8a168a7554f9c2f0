"""Matrices that move to a temporary file when they grow large, so that data need not fit in memory."""

import errno
import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nearwise.errors import InputError
from nearwise.runtime.pool import spans

Matrix = NDArray[Any]
Rows = NDArray[np.integer[Any]] | NDArray[np.bool_] | slice

IN_MEMORY = 256 << 20
"""The bytes above which a matrix is mapped from disk."""
SLAB_BYTES = 4 << 20
"""How much of a matrix is worked on at a time, so that it stays in the processor's cache."""


def narrowed(values: Matrix) -> Matrix:
    """The same values as bytes if every one fits, or else as they are. The first row is tried first."""
    if values.dtype == np.uint8 or not values.size:
        return values.astype(np.uint8, copy=False)
    with np.errstate(invalid="ignore"):
        for rows in (slice(1), slice(None)):
            small = values[rows].astype(np.uint8)
            if not np.array_equal(small, values[rows]):
                return values
    return small


def allocate(shape: tuple[int, ...], kind: DTypeLike) -> Matrix:
    """Like `np.empty`. Disk room is reserved first: writing to a map on a full disk kills the process."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    if size <= IN_MEMORY:
        return np.empty(shape, kind)
    with temporary_space(), tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, kind, "r+", shape=shape))


class Stack:
    """Gathers runs of rows into one C-ordered matrix, of a type that holds them all."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._start(np.dtype(np.uint8))

    def _start(self, kind: np.dtype[Any]) -> None:
        self._rows, self._type, self._memory = 0, kind, np.empty(0, np.uint8)
        self._file: BinaryIO | None = None

    def add(self, rows: Matrix) -> None:
        if (wider := np.promote_types(self._type, rows.dtype)) != self._type:
            earlier = self.finish()
            self._start(wider)
            self.add(earlier)
        start, end = self._bytes(self._rows), self._bytes(self._rows + len(rows))
        if end <= IN_MEMORY:
            if end > len(self._memory):  # pages cost nothing until they are written
                room = IN_MEMORY if start or end > SLAB_BYTES else end
                held, self._memory = self._memory, np.empty(room, np.uint8)
                self._memory[:start] = held
            self._memory[start:end].view(self._type).reshape(rows.shape)[:] = rows
        else:
            self._write(rows)
        self._rows += len(rows)

    def finish(self) -> Matrix:
        shape = (self._rows, self._width)
        if self._file is None:
            self._memory.resize(self._bytes(self._rows), refcheck=False)
            return self._memory.view(self._type).reshape(shape)
        with self._file:
            return np.asarray(np.memmap(self._file, self._type, "r+", shape=shape))

    def _bytes(self, rows: int) -> int:
        return rows * self._width * self._type.itemsize

    def _write(self, rows: Matrix) -> None:
        with temporary_space():
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (`finish` closes it)
                self._file.write(self._memory[: self._bytes(self._rows)].data)
                self._memory = np.empty(0, np.uint8)
            for slab in spans(len(rows), SLAB_BYTES, self._bytes(1)):
                self._file.write(np.ascontiguousarray(rows[slab], self._type).data)
            self._file.flush()


@contextmanager
def temporary_space() -> Iterator[None]:
    """Explain a failure to write to the temporary folder."""
    try:
        yield
    except OSError as error:
        cause = "has no room left" if error.errno == errno.ENOSPC else f"cannot be used ({error.strerror})"
        raise InputError(
            f"The temporary folder {cause}. Set TMPDIR to one with room for the data."
        ) from error
