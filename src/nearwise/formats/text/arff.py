"""Weka's ARFF: the header is read here, and the rows by the readers of delimited and sparse text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.lines import Text
from nearwise.formats.source import Kind, Part, Source, column_names
from nearwise.formats.table import Table
from nearwise.formats.text import sparse
from nearwise.formats.text.delimited import sampled_columns, with_types
from nearwise.formats.text.dialect import Dialect
from nearwise.formats.text.rows import RowReader

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|numeric|real|integer|string|date)(.*)", re.I
)
_NOT_CSV = re.compile(rf"(?<![^\s,{{])(?:({_QUOTED})(?:%.*)?|%.*)".encode())
"""A quoted value or a comment, where a value might start."""
_ESCAPES = {"\\t": "\t", "\\n": "\n", "\\r": "\r", **{f"\\{mark}": mark for mark in "\\'\"%"}}
_DATE_FIELDS = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | dict(
    zip("yMdHhmsSaEZX", ["%Y", "%m", "%d", "%H", "%I", "%M", "%S", "%f", "%p", "%a", "%z", "%z"], strict=True)
)
"""From Java's patterns to Python's: by the whole run of a letter, or else by the letter."""
_KINDS: dict[str, Kind] = {"{": "category", "numeric": "number", "real": "number", "integer": "number"}


def recognises(file: DataFile) -> bool:
    return bool(re.match(r"(?i)(\s|%.*+)*+@(relation|attribute)", file.head))


def open_file(file: DataFile) -> Source:
    name, text = file.container.name, file.text
    attributes, skip = _read_header(text)
    names = column_names(pl.Series([_unquoted(one[1]) for one in attributes]).str.replace_many(_ESCAPES))
    types = {column: (found[2].lower(), found[3]) for column, found in zip(names, attributes, strict=True)}
    declared = {column: _KINDS[kind] for column, (kind, _) in types.items() if kind in _KINDS}
    # What a sparse row means by leaving out a cell that is no number: for categories, the first one declared.
    defaults = {
        column: _first_value(rest) if kind == "{" else ""
        for column, (kind, rest) in types.items()
        if declared.get(column) != "number"
    }
    dates = {column: _first_value(rest) for column, (kind, rest) in types.items() if kind == "date"}
    decode = partial(_decoded, dates={column: form for column, form in dates.items() if form})
    head = _as_csv(text.head(skip).encode()).decode()
    if head.lstrip().startswith("{"):
        opened = _open_sparse(text, skip, names, defaults)
    else:
        dialect = Dialect("," if "," in head or len(names) == 1 else " ")
        reader = RowReader(name, dialect, names, len(names), names, ".")
        reader = with_types(reader, sampled_columns(dialect.sample(head, SAMPLE_ROWS), len(names)))

        def dense(as_typed: frozenset[str], by_reference: bool) -> Iterator[Part]:
            read = partial(_read_dense, reader, as_typed.union(defaults))
            return text.parts(read, skip, lambda _: False, by_reference)

        opened = Source(name, names, dense)
    return replace(opened.mapped(decode), declared=declared)


def _read_dense(reader: RowReader, text: frozenset[str], data: bytes, line: int) -> Table:
    return reader.read(_as_csv(data), line, text)


def _as_csv(data: bytes) -> bytes:
    """The same lines with no comments, and with values quoted as in CSV. Their escapes stay."""
    if not any(sign in data for sign in b"'\"%"):
        return data
    quoted = cache(lambda value: b'"%s"' % value[1:-1].replace(b'"', b'""') if value else b"")
    return re.sub(rb'(?<![^,\n])[ \t]+"', b'"', _NOT_CSV.sub(lambda found: quoted(found[1]), data))


def _decoded(table: Table, dates: dict[str, str]) -> Table:
    """Resolve the gaps and escapes of a table's text, and respell its dates from their declared formats."""
    words = {name: table.text(name).replace("?", None).str.replace_many(_ESCAPES) for name in table.words}
    for name, form in dates.items():
        pattern = re.sub(r"'([^']*)'|([A-Za-z])\2*", _date_field, form.replace("\\", ""))
        # Dots put the day first, and leave a two-digit year's century to be settled with the other rows.
        spelling = "%d.%m.%y %H:%M:%S.%f%z" if "%y" in pattern else "%Y-%m-%d %H:%M:%S.%f%z"
        respelt = {}
        for cell in filter(None, words[name].unique(maintain_order=True)):
            try:
                moment = datetime.strptime(cell, pattern)
            except (ValueError, re.error):
                where = f'{table.where(words[name].index_of(cell) or 0)}, column "{name}"'
                raise InputError(
                    f'{where}: "{cell[:60]}" is not a date in the declared form {form}.'
                ) from None
            respelt[cell] = moment.strftime(spelling).removesuffix(" 00:00:00.000000")
        words[name] = words[name].replace(respelt)
    return replace(table, words=words)


def _date_field(found: re.Match[str]) -> str:
    return _DATE_FIELDS.get(found[0], _DATE_FIELDS.get(found[2], found[0])) if found[2] else found[1]


def _read_header(text: Text) -> tuple[list[re.Match[str]], int]:
    """The attributes, and the lines before the rows."""
    name = text.container.name
    attributes: list[re.Match[str]] = []
    for number, line in _lines(text):
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        if line.lower().startswith("@data") and attributes:
            return attributes, number
        if not (found := _ATTRIBUTE.match(line)):
            raise InputError(
                f"{name}, line {number}: expected @data, or @attribute with a name and a type "
                "(numeric, string, date, or categories in braces)."
            )
        attributes.append(found)
        limits.check_columns(name, len(attributes))
    raise InputError(f"{name} has no @data line. Get a whole copy of it.")


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    for data, line, *_ in text.blocks(1 << 16):
        yield from enumerate(map(str.strip, data.decode(errors="replace").split("\n")), line)


def _open_sparse(text: Text, skip: int, names: tuple[str, ...], defaults: dict[str, str]) -> Source:
    name = text.container.name
    lines = sparse.read_lines(text, skip, "%")
    inside = lines["text"].str.extract(r"^\{(.*?)\}(\s*%.*)?$")
    unbraced = lines.rename({"text": "entry"}).filter(inside.is_null())
    sparse.refuse(name, lines, unbraced, "is not a row in braces, as the first is")
    entries = lines.select("row", entry=inside.str.extract_all(rf"(?:{_QUOTED}|[^,])+")).explode("entry")
    entries = entries.with_columns(pl.col("entry").str.strip_chars()).filter(pl.col("entry") != "")
    entries = sparse.split_entries(name, lines, entries, r"^([0-9]+)\s+(.+)$", "index value")
    sparse.refuse(name, lines, entries.filter(pl.col("index") >= len(names)), "is past the last attribute")
    positions = {position: column for position, column in enumerate(names) if column in defaults}
    worded = pl.col("index").is_in(list(positions))
    words = {column: [default] * lines.height for column, default in defaults.items()}
    for row, position, value in entries.filter(worded).select("row", "index", "value").iter_rows():
        words[positions[position]][row] = _unquoted(value)
    columns = {column: pl.Series(cells, dtype=pl.String) for column, cells in words.items()}
    return sparse.open_entries(name, names, lines, entries.filter(~worded), columns, None)


def _first_value(declaration: str) -> str:
    """The first category, or a date's format."""
    found = re.match(rf"\s*({_QUOTED}|[^,}}%]*)", declaration)
    return _unquoted(found[1].strip()) if found else ""


def _unquoted(token: str) -> str:
    return token[1:-1] if re.fullmatch(_QUOTED, token) else token
