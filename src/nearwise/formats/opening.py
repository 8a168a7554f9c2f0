"""From whatever the user gives to the reader for it. Files are told apart by content, not by name."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import array_files, arrays, footer, parquet, values, workbook
from nearwise.formats.container import Container, files_under
from nearwise.formats.data_file import DataFile
from nearwise.formats.source import ANYTHING, Expected, Source
from nearwise.formats.text import arff, delimited, libsvm
from nearwise.options.files import ReadOptions

FORMATS = (array_files, workbook, parquet, arff, libsvm)
"""The first that `recognises` a file opens it, so binary formats precede text. Any other is delimited."""

PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|BM.{4}\0{4}"
    rb"|\0{3}.ftyp(hei|mif1|avif)|P[1-6]\r?\n(#|\d+ \d+\r?\n)",
    re.DOTALL,
)


def as_list(sources: Any) -> list[Any]:
    """One source or several, as a list. A list of rows is one source, and so is a pair (X, y)."""
    several = isinstance(sources, list | tuple) and not _is_pair(sources) and all(map(_is_whole, sources))
    if several and not sources:
        raise InputError("No data was given. Give a file, an array or a frame.")
    return list(sources) if several else [sources]


def open_source(given: Any, options: ReadOptions, expected: Expected = ANYTHING) -> Source:
    """Open a file, a folder or Python's values."""
    if not _is_file(given):
        rows, known = given if _is_pair(given) else (given, None)
        labels = None if known is None else arrays.label_column("y", known)
        return values.open_values(rows, labels, options, expected)
    if parts := _parquet_parts(given):
        return parquet.open_parts(os.fspath(given), list(map(Container.of, parts)), options, expected)
    if _is_folder(given) or (expected.is_input and options.size and holds_pictures(given)):
        return _open_pictures(Path(given), options)
    return _open_file(DataFile(Container.of(given), options, expected))


def announce(source: Source, options: ReadOptions) -> None:
    """Say what was guessed in opening a source."""
    if source.remark:
        progress.note(source.remark)
    if source.decimal == "," and not options.decimal:
        way_out = progress.option("decimal", ".")
        progress.note(f"{source.name}: numbers are read with a decimal comma; {way_out} says otherwise.")


def holds_pictures(given: object) -> bool:
    """Whether this is a picture, or a folder that holds no table. A pipe is not read from."""
    if isinstance(given, str | os.PathLike) and os.path.isfile(Path(given).expanduser()):  # noqa: PTH113
        container = Container.of(given)
        return not container.packed and bool(PICTURE.match(container.start(32)))
    return _is_folder(given) and not _parquet_parts(given)


def _parquet_parts(given: Any) -> list[Path]:
    """A folder's Parquet files, or none if it also holds pictures: then they only describe the pictures."""
    if not _is_folder(given):
        return []
    from nearwise.formats.pictures import picture_files

    folder = Path(given).expanduser()
    found = files_under(folder, {".parquet", ".pq"})
    # Spark and Delta keep their own records under names that start with an underscore.
    parts = [path for path in found if "/_" not in f"/{path.relative_to(folder).as_posix()}"]
    return [] if parts and picture_files(folder) else parts


def _is_folder(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and os.path.isdir(Path(given).expanduser())  # noqa: PTH112


def read_labels(given: Any, options: ReadOptions, rows: int) -> pl.Series:
    """The labels for `rows` rows, from an array or a file: its last column, or all if they are one-hot."""
    if not _is_file(given):
        return arrays.label_column("labels", given).alias("")
    container = Container.of(given)
    for header in (False, True):
        reading = ReadOptions(header, footer=False, encoding=options.encoding)
        opened = _open_file(DataFile(container, reading, Expected(phrases=True)))
        table = opened.read(frozenset(opened.names))
        if len(table) != rows + 1:  # one row too many is a header
            break
    marks = table.values(table.names)
    if len(table.names) > 1 and arrays.is_one_hot(marks).all():
        return pl.Series(table.names if header else range(len(table.names))).gather(marks.argmax(1)).cast(str)
    return table.text(table.names[-1])


def _open_file(file: DataFile) -> Source:
    name = file.name
    if "manifest.json" in file.container.members:
        raise InputError(
            f"{name} is a saved model, not data. Give a file of rows here. "
            "Where a model is wanted, give its own file: not packed, and not through a pipe."
        )
    if "word/document.xml" in file.container.members:
        raise InputError(f"{name} is a Word document. Copy its table into a workbook, and give that.")
    if PICTURE.match(file.magic):
        raise InputError(f"{name} is a picture. Give its folder, or use `nearwise read` on it.")
    if file.magic.startswith(b"PK\3\4") and not file.container.temporary:  # a packed archive
        return _open_file(replace(file, container=file.container.unpacked()))
    reader = next((module for module in FORMATS if module.recognises(file)), delimited)
    source: Source = reader.open_file(file)
    typed_by_hand = reader in (delimited, workbook)
    return footer.without_footer(source, file.expected) if typed_by_hand and file.options.footer else source


def _open_pictures(path: Path, options: ReadOptions) -> Source:
    from nearwise.formats.pictures import read_folder

    pixels, labels, files = read_folder(path.expanduser(), options.size)
    known = None if labels is None else pl.Series(labels, dtype=pl.String)
    source = arrays.open_array(str(path), lambda: pixels, known, pl.Series(files))
    remark = f"{path} is labelled as a whole. `nearwise read` finds the digits in a photo."
    return source if _is_folder(path) else replace(source, remark=remark)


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
