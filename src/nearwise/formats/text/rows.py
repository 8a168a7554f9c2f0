"""From lines of delimited text to a table."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.container import undecodable
from nearwise.formats.lines import Text, count, has_lone_return
from nearwise.formats.source import Part
from nearwise.formats.table import Table
from nearwise.formats.text.dialect import Dialect, OpenQuote
from nearwise.wording import counted

_QUICK_FROM = 1 << 20
"""The bytes of pixels that repay loading a kernel."""


@dataclass(frozen=True)
class RowReader:
    """Parses runs of one file's lines: by Polars where they are tidy, and otherwise after tidying them."""

    name: str
    dialect: Dialect
    names: tuple[str, ...]
    fields: int
    header: tuple[str, ...] = ()
    decimal: str | None = None
    numeric: Mapping[str, str] = field(default_factory=dict)
    """The columns whose first rows are numbers, each with how it spells a gap."""
    pixels: bool = False
    """Whether the first rows are all whole numbers up to 255."""
    arff: bool = False

    def parts(self, lines: Text, skip: int, text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        return lines.parts(partial(self.read, text=text), skip, self.dialect.is_open, by_reference)

    def read(self, data: bytes, line: int, text: frozenset[str]) -> Table:
        """Whole lines of UTF-8, the first of which is `line`. The columns in `text` stay as typed."""
        origin = f"{self.name}, line"
        if self.pixels and len(data) >= _QUICK_FROM:
            from nearwise.formats.text.pixels import read_bytes

            matrix = read_bytes(data, self.dialect.delimiter, len(self.names))
            if matrix is not None:
                table = Table(self.names, matrix, {}, (origin,), np.arange(line, line + len(matrix)))
                return replace(table.arranged(self.names, text), decimal=self.decimal)
        numeric = [name for name in self.names if name in self.numeric and name not in text]
        frame = self._tidy_frame(data, numeric)
        if frame is None:
            data, lines = self._tidied(data, line)
            empty = pl.DataFrame(schema=dict.fromkeys(self.names, pl.String))
            frame = self._frame(data, numeric, len(self.names), '"') if data else empty
            if frame is None:
                raise InputError(f"{self.name}, from line {line}: this is not a table of text.")
        else:
            lines = np.arange(line, line + frame.height)
        if self.arff:
            frame = frame.with_columns(pl.col(pl.String).str.strip_chars().replace("?", None))
        table = Table.of_frame(_with_numbers(frame, numeric, self.decimal), origin, lines)
        return replace(table, decimal=self.decimal)

    def _tidy_frame(self, data: bytes, numeric: list[str]) -> pl.DataFrame | None:
        """The rows, provided that each line is one whole row. Polars pads a short one without a word."""
        delimiter, quote = self.dialect.delimiter, self.dialect.quote
        if self._needs_tidying(data):
            return None
        if delimiter == " ":
            data = data.replace(b" \n", b"\n")
        frame = self._frame(data, numeric, self.fields, quote)
        if frame is None:
            return None
        words = [name for name, kind in frame.schema.items() if kind == pl.String]
        quoted = quote.encode() in data
        if quoted and frame.height != count(data, b"\n"):
            return None
        if quoted and any(frame[name].str.contains(rf"^\s+{quote}").any() for name in words):
            return None
        if frame.to_series(-1).null_count():
            inside = sum(frame[n].str.count_matches(delimiter, literal=True).sum() for n in words if quoted)
            if count(data, delimiter.encode()) - inside != frame.height * (self.fields - 1):
                return None
        if _has_blank_row(frame):
            return None
        spare = frame.columns[len(self.names) :]
        if not all(_blank(frame[name]).all() for name in spare):
            return None
        return frame.drop(spare) if spare else frame

    def _needs_tidying(self, data: bytes) -> bool:
        delimiter = self.dialect.delimiter.encode()
        signs = [b"%", b"\\"] if self.arff else []
        if delimiter == b" ":
            signs += [b"\t", b"  ", b"\n ", b" \r"]
        if len(self.header) > 1:  # files joined end to end repeat their header
            quote = self.dialect.quote.encode()
            names = [name.encode() for name in self.header[:2]]
            signs.append(delimiter.join(names))
            if quote in data:
                signs.append((quote + delimiter + quote).join(names))
        return (
            any(sign[:1] in data and sign in data for sign in signs)
            or data.startswith((b" " if delimiter == b" " else b"\n", b"x^"))  # Polars takes x^ for zlib
            or has_lone_return(data)
        )

    def _frame(self, data: bytes, numeric: list[str], fields: int, quote: str) -> pl.DataFrame | None:
        """The `numeric` columns come as numbers if all are plainly written, and otherwise as text."""
        names = [*self.names, *(f" {spare}" for spare in range(fields - len(self.names)))]
        if self.decimal == "," and b"." in data:
            numeric = []  # Polars would take 1.500 for one and a half
        for typed in [numeric, []] if numeric else [[]]:
            try:
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.dialect.delimiter,
                    quote_char=quote,
                    schema=dict.fromkeys(names, pl.String) | dict.fromkeys(typed, pl.Float64),
                    null_values={name: self.numeric[name] for name in typed if self.numeric[name]} or None,
                    decimal_comma=self.decimal == "," != self.dialect.delimiter,
                )
            except (pl.exceptions.PolarsError, OSError):
                continue
        return None

    def _tidied(self, data: bytes, line: int) -> tuple[bytes, NDArray[np.int64]]:
        """Write the same rows cleanly and give each one's line, or refuse the first faulty line."""
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            raise undecodable(self.name, "UTF-8", line + data.count(b"\n", 0, error.start)) from None
        clean = io.StringIO()
        writer = csv.writer(clean, delimiter=self.dialect.delimiter, lineterminator="\n")
        lines: list[int] = []
        width = len(self.names)
        try:
            for before, _, record in self.dialect.records(text.rstrip() + "\n", strict=True):
                record[0] = first = record[0].strip()
                if self.arff and first.startswith("%"):
                    continue
                if not width <= len(record) <= self.fields or any(map(str.strip, record[width:])):
                    if first.startswith("# ") or (first.startswith(("#", "```")) and len(record) == 1):
                        continue
                    raise self._ragged(line + before, len(record))
                if width > 1 and self.header[:1] == (first.lstrip("\ufeff"),) and self._is_header(record):
                    continue
                if not lines and first.startswith("x^") and self.dialect.delimiter != " ":
                    clean.write(" ")  # or Polars takes the text for zlib
                writer.writerow(record[:width])
                lines.append(line + before)
        except OpenQuote as error:
            where = f"{self.name}, line {line + error.args[0]}"
            raise InputError(f"{where}: a quote is opened and never closed. Close or remove it.") from None
        return clean.getvalue().encode(), np.array(lines, np.int64)

    def _is_header(self, record: list[str]) -> bool:
        return all(cell.strip() == name for cell, name in zip(record[1:], self.header[1:], strict=False))

    def _ragged(self, line: int, found: int) -> InputError:
        mark = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space"}.get(self.dialect.delimiter)
        cause = "stray" if found > len(self.names) else "missing"
        rule = "the header has" if self.header or self.arff else "other rows have"
        return InputError(
            f"{self.name}, line {line}: {counted(found, 'field')}, but {rule} {len(self.names)}. "
            f"Look for a {cause} {mark or self.dialect.delimiter}."
        )


def _blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def _has_blank_row(frame: pl.DataFrame) -> bool:
    blank = pl.Series([True])
    for column in sorted(frame.get_columns(), key=lambda column: column.dtype == pl.String):  # cheapest first
        blank &= _blank(column)
        if not blank.any():
            return False
    return True


def _with_numbers(frame: pl.DataFrame, numeric: list[str], decimal: str | None) -> pl.DataFrame:
    """Turn those of the `numeric` columns that came as text into numbers, where every cell allows."""
    schema = frame.schema
    names = [name for name in numeric if schema[name] == pl.String]
    if not names or not frame.height:
        return frame
    every = pl.concat([frame[name] for name in names], rechunk=True).str.strip_chars().fill_null("")
    values, unread = (array.reshape(len(names), -1) for array in cells.to_numbers(every, decimal))
    return frame.with_columns(
        pl.Series(name, values[at]) for at, name in enumerate(names) if not unread[at].any()
    )
