"""Arrays of rows or of pictures, in memory or mapped from a file."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearwise.errors import InputError
from nearwise.formats import cells, frames, matrices, source
from nearwise.formats.container import Container
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table
from nearwise.wording import counted


def label_column(name: str, values: ArrayLike) -> pl.Series:
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] > 1 and is_one_hot(array).all():
        array = array.argmax(axis=1)
    if array.ndim == 0 or math.prod(array.shape[1:]) != 1:
        raise InputError(f"{name}: the labels must be one column, not an array of shape {array.shape}.")
    array = array.reshape(-1)
    if array.dtype.kind in "iuf":
        return cells.spell(_native(array))
    return frames.spelt(array.tolist())


def is_one_hot(marks: Matrix) -> Matrix:
    """For each row, whether it is one 1 among 0s."""
    return np.asarray(((marks == 1).sum(axis=1) == 1) & ((marks != 0).sum(axis=1) == 1))


def check_label_count(name: str, rows: int, labels: pl.Series) -> None:
    if len(labels) != rows:
        raise InputError(
            f"{name} has {counted(rows, 'row')} but {counted(len(labels), 'label')}. Give one a row."
        )


def open_array(
    name: str,
    load: Callable[[], Matrix],
    labels: pl.Series | None,
    ids: pl.Series | None = None,
    *,
    shared: bool = False,
) -> Source:
    """Rows by columns, or pictures by height by width. Another process may call `load` if `shared`."""
    array = load()
    sides = _sides(name, array)
    if labels is not None:
        check_label_count(name, len(array), labels)
    image = (sides[0], sides[1]) if len(sides) == 2 else None
    width = math.prod(sides)
    names = source.numbered(name, width)
    if array.dtype.kind not in "biuf":
        opened = frames.open_columns(name, *columns_of(name, array), None, labels)
        return replace(opened, named=bool(array.dtype.names))
    beside = {key: column for key, column in (("label", labels), ("File", ids)) if column is not None}
    count, row_bytes = len(array), width * array.itemsize

    def parts(_text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for rows in matrices.slabs(count, row_bytes, source.PART_BYTES):
            words = {key: column[rows] for key, column in beside.items()}
            # Each part maps the file anew, so that the pages of earlier parts are let go.
            read = partial(_table, name, names, partial(_copy, load, rows), words, rows.start)
            part = Part(read, (rows.stop - rows.start) / count)
            yield part if by_reference and shared else Part.of(read(), part.share)

    def whole(_text: frozenset[str]) -> Table:
        small = count * row_bytes <= matrices.IN_MEMORY
        return _table(name, names, partial(_copy, load, slice(None)) if small else load, beside, 0)

    label, key = (column if column in beside else None for column in ("label", "File"))
    return Source(name, (*names, *beside), parts, False, label, key, image=image, whole=whole)


def columns_of(name: str, array: Matrix) -> tuple[list[str], list[frames.Values]]:
    """The headings and columns of an array of records, text or objects."""
    if fields := array.dtype.names:
        return list(fields), [array[field].tolist() for field in fields]
    width = math.prod(_sides(name, array))
    return list(source.numbered(name, width)), [*array.reshape(len(array), width).T.tolist()]


def _sides(name: str, array: Matrix) -> list[int]:
    """The shape of one row."""
    if array.ndim == 0 or not math.prod(array.shape[1:]) or array.dtype.kind == "c":
        raise InputError(f"{name} is not rows of real values: its shape is {array.shape} of {array.dtype}.")
    return [side for side in array.shape[1:] if side > 1]


def _copy(load: Callable[[], Matrix], rows: slice) -> Matrix:
    return np.array(load()[rows], order="C")


def _table(
    name: str, names: tuple[str, ...], load: Callable[[], Matrix], words: dict[str, pl.Series], start: int
) -> Table:
    values = _native(load())
    places = np.arange(start + 1, start + 1 + len(values))
    return Table((*names, *words), values.reshape(len(values), len(names)), words, (f"{name}, row",), places)


def _native(array: Matrix) -> Matrix:
    if array.dtype.kind == "b":
        return array.astype(np.uint8)
    if array.dtype.kind == "f":
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def open_mapped(
    container: Container, mapper: Callable[[Container], Matrix], labels: pl.Series | None
) -> Source:
    return open_array(container.name, partial(mapper, container), labels, shared=not container.temporary)


def unsound(container: Container, cause: object) -> InputError:
    return InputError(
        f"{container.name} is not a sound array: {cause}. Get a whole copy, or save it without objects."
    )
