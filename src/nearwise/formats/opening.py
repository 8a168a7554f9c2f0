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
from nearwise.formats import arff, arrays, frames, sparse
from nearwise.formats.container import Container
from nearwise.formats.delimited import Text, open_delimited
from nearwise.formats.options import ReadOptions
from nearwise.formats.source import Expected, Source

_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def listed(sources: Any) -> list[Any]:
    """One source or several, as a list. A list of rows is one source, and so is a pair (X, y)."""
    several = isinstance(sources, list | tuple) and not _is_pair(sources) and all(map(_is_whole, sources))
    if several and not sources:
        raise InputError("No data was given. Give a file, an array or a frame.")
    return list(sources) if several else [sources]


def open_source(
    given: Any, options: ReadOptions, expected: Expected | None = None, *, again: bool = False
) -> Source:
    """`expected` is for a file that follows a training file. `again` keeps a pipe for a second opening."""
    if not _is_file(given):
        return _open_values(*given) if _is_pair(given) else _open_values(given)
    if is_folder(given):
        return _open_pictures(Path(given), options)
    return _open_container(Container.of(given, again=again), options, expected)


def is_folder(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and os.path.isdir(Path(given).expanduser())  # noqa: PTH112


def read_labels(given: Any, options: ReadOptions, rows: int) -> pl.Series:
    """The labels for `rows` rows, from an array or from the last column of a file."""
    if not _is_file(given):
        return arrays.label_column("labels", given)
    for header in (False, True):
        opened = open_source(
            given, ReadOptions(header, encoding=options.encoding), Expected(phrases=True), again=not header
        )
        labels = opened.read(frozenset(opened.names)).text(opened.names[-1])
        if len(labels) != rows + 1:
            break
    return labels


def _open_container(container: Container, options: ReadOptions, expected: Expected | None) -> Source:
    members = container.members
    if members and all(member.endswith(".npy") for member in members):
        wanted = None if options.sheet is None else str(options.sheet)
        return arrays.open_npz(container, wanted, "test" if expected else "train")
    if "manifest.json" in members:
        raise InputError(f"{container.name} is a saved model, not data. Give a file of rows here.")
    magic = b""
    if not _WORKBOOK_MEMBERS.intersection(members):
        with container.open() as stream:
            magic = stream.read(8)
    if magic.startswith(_OLD_WORKBOOK) or _WORKBOOK_MEMBERS.intersection(members):
        from nearwise.formats.workbook import open_workbook

        return open_workbook(container, options, expected)
    if magic.startswith(b"\x93NUMPY") or arrays.is_idx(magic):
        return arrays.open_array_file(container)
    if magic.startswith(b"PAR1") and not magic.decode("latin-1").isprintable():
        return frames.open_parquet(container.unpacked())
    if magic.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        raise InputError(f"{container.name} is a picture. Give its folder, or use `nearwise read` on it.")
    if magic.startswith(b"PK\3\4") and not container.temporary:
        return _open_container(container.unpacked(), options, expected)
    text = Text.of(container, options.encoding)
    head = text.head()
    if re.match(r'(?i)\s*(\[?\s*\{\s*"|\[\s*\[|<!doctype|<html|<\?xml)', head):
        raise InputError(f"{container.name} holds JSON, XML or a web page, not a table. Save it as CSV.")
    if arff.is_arff(head):
        return arff.open_arff(text)
    if options.delimiter is None and sparse.is_libsvm(head):
        size = options.image
        return sparse.open_libsvm(text, size[0] * size[1] if isinstance(size, tuple) else 0)
    return open_delimited(text, head, options, expected)


def _open_pictures(folder: Path, options: ReadOptions) -> Source:
    from nearwise.formats.pictures import read_folder

    size = options.image
    pixels, labels, files = read_folder(folder.expanduser(), size if isinstance(size, tuple) else None)
    known = None if labels is None else pl.Series(labels, dtype=pl.String)
    return arrays.open_array(str(folder), pixels, known, pl.Series(files))


def _open_values(values: Any, known: Any = None) -> Source:
    labels = None
    if known is not None:
        name = getattr(known, "name", None)
        labels = arrays.label_column("y", known).alias(name if isinstance(name, str) else "")
    if isinstance(values, Mapping):
        lengths = {len(column) if np.ndim(column) == 1 else None for column in values.values()}
        if len(lengths) != 1 or None in lengths:
            raise InputError(
                "A dictionary must map column names to lists of one length. Put one row in a list."
            )
        values = frames.of_columns(list(values), values.values())
    elif isinstance(values, list | tuple) and values and all(isinstance(row, Mapping) for row in values):
        names = list(dict.fromkeys(name for row in values for name in row))
        values = frames.of_columns(names, ([row.get(name) for row in values] for name in names))
    named = True
    if hasattr(values, "iloc") and values.ndim == 2:
        values, named = frames.from_pandas(values)
    elif isinstance(values, pl.LazyFrame):
        values = values.collect()
    elif hasattr(values, "column_names") and hasattr(values, "__arrow_c_stream__"):
        values = pl.DataFrame(values)
    if not isinstance(values, pl.DataFrame):
        return arrays.open_array("the array", _as_array(values), labels)
    if labels is not None:
        arrays.check_label_count("the frame", values.height, labels)
    return replace(frames.open_frame("the frame", values, labels), named=named)


def _as_array(values: Any) -> Any:
    if hasattr(values, "toarray"):
        return values.toarray()
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows are not all of one length. Give every row the same columns.") from None
    return np.asarray(values, object) if isinstance(values, list) and array.dtype.kind == "U" else array


def _is_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) or callable(getattr(type(given), "read", None))


def _is_whole(given: Any) -> bool:
    """Whether an item of a list is a source in itself."""
    return _is_file(given) or hasattr(given, "columns") or _is_pair(given) or getattr(given, "ndim", 0) > 1


def _is_pair(given: Any) -> bool:
    if not isinstance(given, tuple) or len(given) != 2 or _is_file(given[0]) or _is_file(given[1]):
        return False
    rows, labels = given
    has_rows = _is_whole(rows) or (
        isinstance(rows, list) and isinstance(next(iter(rows), 0), list | tuple | Mapping)
    )
    shape = getattr(labels, "shape", (0,))
    return has_rows and not _is_pair(labels) and (len(shape) == 1 or shape[1:] == (1,))
