"""From whatever the user gives to the reader for it. Files are told apart by content, not by name."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import arrays, frames, idx, npy, parquet, workbook
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import ANYTHING, Expected, Source
from nearwise.formats.text import arff, delimited, libsvm
from nearwise.options.files import ReadOptions

FORMATS = (npy, workbook, idx, parquet, arff, libsvm, delimited)
"""A file goes to the `open_file` of the first module that `recognises` it. Binary formats precede text."""

_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|BM.{4}\0{4}|P[1-6]\r?\n(#|\d+ \d+\r?\n)",
    re.DOTALL,
)


def listed(sources: Any) -> list[Any]:
    """One source or several, as a list. A list of rows is one source, and so is a pair (X, y)."""
    several = isinstance(sources, list | tuple) and not _is_pair(sources) and all(map(_is_whole, sources))
    if several and not sources:
        raise InputError("No data was given. Give a file, an array or a frame.")
    return list(sources) if several else [sources]


def open_source(
    given: Any, options: ReadOptions, expected: Expected = ANYTHING, *, again: bool = False
) -> Source:
    """Open a file, a folder or Python values. `again` keeps a pipe's bytes for a second opening."""
    if not _is_file(given):
        return _open_values(*given) if _is_pair(given) else _open_values(given)
    if _is_folder(given) or (expected.is_input and options.size and holds_pictures(given)):
        return _open_pictures(Path(given), options)
    return _open_file(DataFile(Container.of(given, again=again), options, expected))


def holds_pictures(given: object) -> bool:
    """Whether this is a folder or a picture file. A pipe is not read from."""
    if isinstance(given, str | os.PathLike) and os.path.isfile(Path(given).expanduser()):  # noqa: PTH113
        container = Container.of(given)
        return not container.packed and bool(_PICTURE.match(container.start(32)))
    return _is_folder(given)


def _is_folder(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and os.path.isdir(Path(given).expanduser())  # noqa: PTH112


def read_labels(given: Any, options: ReadOptions, rows: int) -> pl.Series:
    """The labels for `rows` rows, from an array or a file: its last column, or all if they are one-hot."""
    if not _is_file(given):
        return arrays.label_column("labels", given)
    for header in (False, True):
        reading = ReadOptions(header, encoding=options.encoding)
        opened = open_source(given, reading, Expected(phrases=True), again=not header)
        table = opened.read(frozenset(opened.names))
        if len(table) != rows + 1:
            break
    marks = table.frame().cast(pl.Float64, strict=False).to_numpy()
    if len(table.names) > 1 and arrays.is_one_hot(marks).all():
        return pl.Series(table.names if header else range(len(table.names))).gather(marks.argmax(1)).cast(str)
    return table.text(table.names[-1])


def _open_file(file: DataFile) -> Source:
    name = file.container.name
    if "manifest.json" in file.container.members:
        raise InputError(
            f"{name} is a saved model, not data. Give a file of rows here. "
            "Where a model is wanted, give its own file: not packed, and not through a pipe."
        )
    if _PICTURE.match(file.magic):
        raise InputError(f"{name} is a picture. Give its folder, or use `nearwise read` on it.")
    if file.magic.startswith(b"PK\3\4") and not file.container.temporary:  # a packed archive
        return _open_file(replace(file, container=file.container.unpacked()))
    source: Source = next(module for module in FORMATS if module.recognises(file)).open_file(file)
    return source


def _open_pictures(path: Path, options: ReadOptions) -> Source:
    from nearwise.formats.pictures import read_folder

    pixels, labels, files = read_folder(path.expanduser(), options.size)
    known = None if labels is None else pl.Series(labels, dtype=pl.String)
    source = arrays.open_array(str(path), lambda: pixels, known, pl.Series(files))
    remark = f"{path} is labelled as a whole. `nearwise read` finds the digits in a photo."
    return source if _is_folder(path) else replace(source, remark=remark)


def _open_values(values: Any, known: Any = None) -> Source:
    labels = None
    if known is not None:
        name = getattr(known, "name", None)
        labels = arrays.label_column("y", known).alias(name if isinstance(name, str) else "")
    if hasattr(values, "iloc") and values.ndim == 1:  # one row of a pandas frame, or else one column
        is_row = labels is None and all(isinstance(key, str) for key in values.index)
        values = values.to_dict() if is_row else values.to_frame()
    named = True
    if isinstance(values, Mapping):
        values = _of_mapping(values)
    elif isinstance(values, list | tuple) and values and all(isinstance(row, Mapping) for row in values):
        names = list(dict.fromkeys(name for row in values for name in row))
        values = frames.of_columns(names, ([row.get(name) for row in values] for name in names))
    elif hasattr(values, "iloc"):
        values, named = frames.from_pandas(values)
    elif isinstance(values, pl.LazyFrame):
        values = values.collect()
    elif hasattr(values, "column_names") and hasattr(values, "__arrow_c_stream__"):
        values = pl.DataFrame(values)
    if not isinstance(values, pl.DataFrame):
        array = _as_array(values)
        return arrays.open_array("the array", lambda: array, labels)
    if labels is not None:
        arrays.check_label_count("the frame", values.height, labels)
    return replace(frames.open_frame("the frame", values, labels), named=named)


def _of_mapping(values: Mapping[str, Any]) -> pl.DataFrame:
    columns: list[Any] = [[cell] if cell is None or np.isscalar(cell) else cell for cell in values.values()]
    lengths = {len(column) if np.ndim(column) == 1 else None for column in columns}
    if len(lengths) != 1 or None in lengths:
        raise InputError("A dictionary must map column names to lists of one length, or to one row's values.")
    return frames.of_columns(list(values), columns)


def _as_array(values: Any) -> Matrix:
    if hasattr(values, "toarray"):
        return np.asarray(values.toarray())
    if np.ma.is_masked(values):
        values = np.where(values.mask, np.nan if values.dtype.kind in "biuf" else None, values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows are not all of one length. Give every row the same columns.") from None
    if not array.ndim:
        raise InputError(
            f"Data must be a path, a frame, an array or a list of rows, not {type(values).__name__}."
        )
    return np.asarray(values, object) if isinstance(values, list) and array.dtype.kind == "U" else array


def _is_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike) or callable(getattr(type(given), "read", None))


def _is_whole(given: object) -> bool:
    """Whether an item of a list is a source in itself."""
    return _is_file(given) or hasattr(given, "columns") or _is_pair(given) or getattr(given, "ndim", 0) > 1


def _is_pair(given: object) -> bool:
    if not isinstance(given, tuple) or len(given) != 2 or _is_file(given[0]) or _is_file(given[1]):
        return False
    rows, labels = given
    nested = isinstance(rows, list) and isinstance(next(iter(rows), 0), list | tuple | Mapping)
    has_rows = _is_whole(rows) or nested or hasattr(rows, "iloc") or isinstance(rows, Mapping)
    shape = getattr(labels, "shape", (0,))
    return has_rows and not _is_pair(labels) and (len(shape) == 1 or shape[1:] == (1,))
