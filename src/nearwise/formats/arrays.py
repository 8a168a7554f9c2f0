"""Arrays: NumPy's in memory, .npy, .npz, and MNIST's idx."""

import math
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import cells, frames, matrices, source
from nearwise.formats.container import Container
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table
from nearwise.wording import counted

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def open_array(name: str, array: Matrix, labels: pl.Series | None, ids: pl.Series | None = None) -> Source:
    """Rows by columns, or pictures by height by width."""
    return _open(name, lambda: array, labels, ids)


def open_array_file(container: Container) -> Source:
    """A .npy or idx file. MNIST's images find their labels beside them."""
    labels = None
    sibling = re.sub(r"images([-.])idx3", r"labels\1idx1", container.path.name)
    if sibling != container.path.name:
        stem = Path(container.name).with_name(sibling.removesuffix(".gz"))
        if found := [path for path in (stem, Path(f"{stem}.gz")) if path.expanduser().is_file()]:
            labels = label_column(str(found[0]), _mapped(Container.of(found[0]).unpacked()))
    return _open_file(container.unpacked(), labels)


def open_npz(container: Container, wanted: str | int | None, role: str) -> Source:
    """The one array of rows, or the one whose name has `role` in it; and its labels, if they are there."""
    names = [member.removesuffix(".npy") for member in container.members]
    files = {name: container.unpacked(f"{name}.npy") for name in names}
    arrays = {name: _mapped(file) for name, file in files.items()}
    tables = [name for name, array in arrays.items() if math.prod(array.shape[1:]) > 1] or names
    if wanted is not None:
        tables = [name for name in names if name == str(wanted)]
    elif len(tables) > 1:
        tables = [name for name in tables if role in name.lower()]
    if len(tables) != 1:
        raise InputError(f"{container.name} holds the arrays {', '.join(names)}. Choose one with --sheet.")
    rows = arrays[tables[0]].shape[:1]
    lists = [n for n, array in arrays.items() if n != tables[0] and array.shape in (rows, (*rows, 1))]
    for sign in ("train" if "train" in tables[0] else "test", "^y|label|class|target"):
        lists = [name for name in lists if re.search(sign, name.lower())] or lists
    labels = label_column(container.name, arrays[lists[0]]) if len(lists) == 1 else None
    return _open_file(files[tables[0]], labels)


def label_column(name: str, values: Any) -> pl.Series:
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


def _open_file(container: Container, labels: pl.Series | None) -> Source:
    return _open(container.name, partial(_mapped, container), labels, shared=not container.temporary)


def _open(
    name: str,
    load: Callable[[], Matrix],
    labels: pl.Series | None,
    ids: pl.Series | None = None,
    *,
    shared: bool = False,
) -> Source:
    array = load()
    if array.ndim == 0 or not math.prod(array.shape[1:]) or array.dtype.kind == "c":
        raise InputError(f"{name} is not rows of real values: its shape is {array.shape} of {array.dtype}.")
    if labels is not None:
        check_label_count(name, len(array), labels)
    sides = [side for side in array.shape[1:] if side > 1]
    image = (sides[0], sides[1]) if len(sides) == 2 else None
    width = math.prod(sides)
    names = source.numbered(name, width)
    if array.dtype.kind not in "biuf":
        columns = array.dtype.names
        flat = [array[column] for column in columns] if columns else array.reshape(len(array), width).T
        frame = frames.of_columns(columns or names, [column.tolist() for column in flat])
        return replace(frames.open_frame(name, frame, labels), named=bool(columns))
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


def _mapped(container: Container) -> Matrix:
    head = container.start(64)
    try:
        if head.startswith(b"\x93NUMPY"):
            return np.asarray(np.load(container.path, mmap_mode="r"))
        if not is_idx(head):
            raise ValueError("it is neither .npy nor idx")
        shape, offset = struct.unpack_from(f">{head[3]}I", head, 4), 4 + 4 * head[3]
        kind = np.dtype(IDX_TYPES[head[2]])
        size, promised = container.path.stat().st_size, offset + math.prod(shape) * kind.itemsize
        if size != promised:
            raise ValueError(f"its header promises {promised:,} bytes, but it has {size:,}")
        return np.asarray(np.memmap(container.path, kind, "r", offset, shape))
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError, struct.error) as error:
        raise InputError(
            f"{container.name} is not a sound array: {error}. Get a whole copy, or save it without objects."
        ) from error


def is_idx(head: bytes) -> bool:
    return len(head) >= 8 and head[:2] == b"\0\0" and head[2] in IDX_TYPES and 1 <= head[3] <= 4
