"""From lines of delimited text to a table."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.formats import cells, source
from nearwise.formats.container import Container, undecodable
from nearwise.formats.data_file import DataFile, count_byte, ended, has_lone_return
from nearwise.formats.footer import MOST_ROWS
from nearwise.formats.source import Part, warn_of_empty
from nearwise.formats.table import Ragged, Table
from nearwise.formats.text.dialect import Dialect
from nearwise.wording import counted

_LIKE_ZLIB = "x^"  # Polars would try to unpack a text that starts so
_QUICK_FROM = 1 << 20
"""From this many bytes of pixels, the kernel saves more time than it takes to load."""


@dataclass(frozen=True)
class RowReader:
    """Parses runs of one file's lines: by Polars where they are tidy, and otherwise after tidying them."""

    name: str
    dialect: Dialect
    names: tuple[str, ...]
    fields: int
    """How many fields a line has. Any past the names are blank, after a closing delimiter."""
    header: tuple[str, ...]
    decimal: str | None
    numeric: Mapping[int, str] = field(default_factory=dict)
    """The positions of the columns whose first rows are numbers, each with how it spells a gap."""
    pixels: bool = False
    """Whether the first rows are all whole numbers up to 255."""
    is_input: bool = False

    def parts(self, file: DataFile, skip: int, text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        """The `Source.parts` of the lines after the first `skip`."""
        for data, line, offset, share in file.blocks(source.PART_BYTES, skip, self.dialect.is_open):
            if by_reference and not file.text.packed and not file.text.temporary:
                yield Part(partial(self._read_at, file.text.path, offset, len(data), line, text), share)
            elif not data.isspace():
                yield Part(partial(self._read, data, line, text), share)

    def _read_at(self, path: Path, offset: int, size: int, line: int, text: frozenset[str]) -> Table:
        with Container(self.name, path).open() as (_, file):
            file.seek(offset)
            return self._read(ended(file.read(size)), line, text)

    def _read(self, data: bytes, line: int, text: frozenset[str]) -> Table:
        """Parse whole lines of UTF-8, the first of which is `line`. The columns in `text` stay as typed."""
        origin, data = f"{self.name}, line", self.dialect.as_standard_csv(data)
        if self.pixels and len(data) >= _QUICK_FROM:
            from nearwise.formats.text.pixels import read_bytes

            matrix = read_bytes(data, self.dialect.delimiter, len(self.names))
            if matrix is not None:
                lines = np.arange(line, line + len(matrix))
                table = Table(self.names, matrix, {}, (origin,), lines, self.decimal)
                return table.arranged(self.names, text)
        numeric = [at for at in self.numeric if self.names[at] not in text]
        ragged: dict[int, str] = {}
        columns = self._tidy_columns(data, numeric)
        if columns is None:
            data, lines, ragged = self._tidied(data, line)
            empty = [pl.Series(dtype=pl.String)] * len(self.names)
            columns = self._columns(data, numeric, len(self.names)) if data else empty
            if columns is None:
                raise InputError(f"{self.name}, from line {line}: this is not a table of text.")
        else:
            lines = np.arange(line, line + len(columns[0]))
        if b"'" in data:
            columns = [cells.unescaped(one) if one.dtype == pl.String else one for one in columns]
        named = dict(zip(self.names, _with_numbers(columns, numeric, self.decimal), strict=True))
        table = Table.of(named, origin, lines, self.decimal)
        if ragged:
            raise Ragged(table, ragged)
        return table

    def _tidy_columns(self, data: bytes, numeric: list[int]) -> list[pl.Series] | None:
        """The columns, or None unless each line is one whole row. Polars would silently pad a short one."""
        delimiter = self.dialect.delimiter
        if has_lone_return(data) or data.startswith((b"\n", _LIKE_ZLIB.encode())):
            return None
        if delimiter == " ":
            if data.startswith(b" ") or any(sign in data for sign in (b"\t", b"  ", b"\n ", b" \r")):
                return None
            data = data.replace(b" \n", b"\n")
        if (columns := self._columns(data, numeric, self.fields)) is None:
            return None
        rows, quoted = len(columns[0]), b'"' in data
        words = [column for column in columns if quoted and column.dtype == pl.String]
        if quoted and (rows != count_byte(data, b"\n") or any(w.str.contains(r'^\s+"').any() for w in words)):
            return None
        if columns[-1].null_count():
            inside = sum(column.str.count_matches(delimiter, literal=True).sum() for column in words)
            if count_byte(data, delimiter.encode()) - inside != rows * (self.fields - 1):
                return None
        gapless = any(column.dtype != pl.String and not column.null_count() for column in columns)
        if not gapless and _has_row(columns, lambda _, column: _blank(column)):
            return None
        if len(self.header) > 1 and _has_row(columns[: len(self.header)], self._may_be_name):
            return None  # files joined end to end repeat their header
        if not all(_blank(spare).all() for spare in columns[len(self.names) :]):
            return None
        return columns[: len(self.names)]

    def _may_be_name(self, at: int, column: pl.Series) -> pl.Series:
        name = self.header[at]
        if column.dtype == pl.String:
            return column.fill_null("").str.contains(name, literal=True)
        return column.eq_missing(float(name)) if cells.is_plain(name) else pl.Series([cells.is_gap(name)])

    def _columns(self, data: bytes, numeric: list[int], fields: int) -> list[pl.Series] | None:
        """Parse by Polars, or give None. The `numeric` columns are numbers if all are plainly written."""
        if self.decimal == "," and b"." in data:
            numeric = []  # Polars would take 1.500 for one and a half
        for typed in [set(numeric), set()] if numeric else [set()]:
            with suppress(pl.exceptions.PolarsError, OSError):
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.dialect.delimiter,
                    schema={str(at): pl.Float64 if at in typed else pl.String for at in range(fields)},
                    null_values={str(at): self.numeric[at] for at in typed if self.numeric[at]} or None,
                    decimal_comma=self.decimal == "," != self.dialect.delimiter,
                ).get_columns()
        return None

    def _tidied(self, data: bytes, line: int) -> tuple[bytes, NDArray[np.int64], dict[int, str]]:
        """The same rows written cleanly, each one's line, and what is wrong with each ragged line."""
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            raise undecodable(self.name, "UTF-8", line + data.count(b"\n", 0, error.start)) from None
        clean = io.StringIO()
        writer = csv.writer(clean, delimiter=self.dialect.delimiter, lineterminator="\n")
        lines: list[int] = []
        empty: list[int] = []
        width, ragged = len(self.names), {}
        for before, _, record, closed in self.dialect.records(text):
            at = line + before
            if not closed:
                fault = "a quote is opened and never closed. Close or remove it."
                raise InputError(f"{self.name}, line {at}: {fault}")
            record[0] = first = record[0].strip()
            if not (first or any(map(str.strip, record))):
                if self.is_input and len(record) >= width:
                    empty.append(at)
                continue
            if not width <= len(record) <= self.fields or any(map(str.strip, record[width:])):
                if first.startswith("# ") or (first.startswith(("#", "```")) and len(record) == 1):
                    continue
                ragged[at] = self._ragged(at, len(record))
                if not first or len(ragged) > MOST_ROWS:
                    raise InputError(ragged[min(ragged)])
                record = [first, *[""] * (width - 1)]
            repeated = width > 1 and self.header[:1] == (first.lstrip("\ufeff"),)
            if repeated and all(a.strip() == b for a, b in zip(record[1:], self.header[1:], strict=False)):
                continue
            if not lines and first.startswith(_LIKE_ZLIB) and self.dialect.delimiter != " ":
                clean.write(" ")
            writer.writerow(record[:width])
            lines.append(at)
        warn_of_empty(f"{self.name}, line", empty)
        return clean.getvalue().encode(), np.array(lines, np.int64), ragged

    def _ragged(self, line: int, found: int) -> str:
        mark = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space"}.get(self.dialect.delimiter)
        cause = "stray" if found > len(self.names) else "missing"
        rule = "the header has" if self.header else "other rows have"
        return (
            f"{self.name}, line {line}: {counted(found, 'field')}, but {rule} {len(self.names)}. "
            f"Look for a {cause} {mark or self.dialect.delimiter}."
        )


def _blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def _has_row(columns: list[pl.Series], test: Callable[[int, pl.Series], pl.Series]) -> bool:
    """Whether some row passes `test` in every column. Numbers, which are cheapest, are tested first."""
    passing = pl.Series([True])
    for at in sorted(range(len(columns)), key=lambda at: columns[at].dtype == pl.String):
        passing &= test(at, columns[at])
        if not passing.any():
            return False
    return True


def _with_numbers(columns: list[pl.Series], numeric: list[int], decimal: str | None) -> list[pl.Series]:
    """Turn those of the `numeric` columns that came as text into numbers, where every cell allows."""
    worded = [at for at in numeric if columns[at].dtype == pl.String]
    if not worded or not len(columns[0]):
        return columns
    every = pl.concat([columns[at] for at in worded], rechunk=True).str.strip_chars().fill_null("")
    values, unread = (array.reshape(len(worded), -1) for array in cells.to_numbers(every, decimal))
    read = {at: pl.Series(values[slot]) for slot, at in enumerate(worded) if not unread[slot].any()}
    return [read.get(at, column) for at, column in enumerate(columns)]
