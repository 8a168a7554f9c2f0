"""Arrays of rows or of pictures, in memory or mapped from a file."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearwise.errors import InputError
from nearwise.formats import cells, frames, limits, matrices, source
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table

NUMBERS = "biufc"
"""The kinds of NumPy's types that `open_array` is for. Text, records and objects are read as columns."""


def label_column(name: str, values: ArrayLike) -> pl.Series:
    """The labels in an array as text, under its name if it has one. One-hot rows give the classes from 0."""
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] > 1 and is_one_hot(array).all():
        array = array.argmax(axis=1)
    if array.ndim == 0 or math.prod(array.shape[1:]) != 1:
        raise InputError(f"{name}: the labels must be one column, not an array of shape {array.shape}.")
    array = array.reshape(-1)
    texts = cells.spell(_native(array)) if array.dtype.kind in "iuf" else frames.spelt(array.tolist())
    title = getattr(values, "name", None)
    return texts.alias(title) if isinstance(title, str) else texts


def is_one_hot(marks: Matrix) -> Matrix:
    """For each row, whether it is one 1 among 0s."""
    return np.asarray(((marks == 1).sum(axis=1) == 1) & ((marks != 0).sum(axis=1) == 1))


def open_array(
    name: str,
    load: Callable[[], Matrix],
    labels: pl.Series | None,
    ids: pl.Series | None = None,
    *,
    shared: bool = False,
) -> Source:
    """Open rows by columns, or pictures by height by width. Another process may call `load` if `shared`."""
    array = load()
    names, count = numbered_columns(name, array), len(array)
    source.check_label_count(name, count, labels)
    beside = {key: one.alias("") for key, one in (("label", labels), ("File", ids)) if one is not None}
    read, row_bytes = partial(_table, name, names, load), array[:1].nbytes

    def parts(_text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for rows, share in source.runs(count, row_bytes):
            # Each part maps the file anew, so that the pages of earlier parts are let go.
            part = partial(read, rows, {key: column[rows] for key, column in beside.items()})
            yield Part(part, share) if by_reference and shared else Part.of(part(), share)

    sides = [side for side in array.shape[1:] if side > 1]
    image = (sides[0], sides[1]) if len(sides) == 2 else None
    label, key = (column if column in beside else None for column in ("label", "File"))
    opened = Source(name, (*names, *beside), parts, named=False, label=label, id=key, image=image)
    return replace(opened, whole=lambda _text: read(slice(0, count), beside))


def numbered_columns(name: str, array: Matrix) -> tuple[str, ...]:
    """The names column1, column2 and so on, one for each value in a row of the array."""
    width = math.prod(array.shape[1:])
    if array.ndim == 0 or not width or array.dtype.kind == "c":
        raise InputError(f"{name} is not rows of real values: its shape is {array.shape} of {array.dtype}.")
    limits.check_columns(name, width)
    return tuple([f"column{position}" for position in range(1, width + 1)])


def _table(
    name: str, names: tuple[str, ...], load: Callable[[], Matrix], rows: slice, words: dict[str, pl.Series]
) -> Table:
    values = load()[rows]
    if values.nbytes <= matrices.IN_MEMORY:  # a copy is safe from later changes to the array or its file
        values = np.array(values, order="C")
    numbers, places = _native(values).reshape(len(values), len(names)), np.arange(rows.start, rows.stop) + 1
    return Table((*names, *words), numbers, words, (f"{name}, row",), places)


def _native(array: Matrix) -> Matrix:
    """The same numbers, in a type and a byte order that Polars and the kernels take."""
    if array.dtype.kind == "b":
        return array.astype(np.uint8)
    if array.dtype.kind == "f":
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
