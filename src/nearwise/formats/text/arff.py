"""Weka's ARFF: the header is read here, and the rows by the readers of delimited and sparse text."""

import re
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.source import Kind, Source, column_names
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
    attributes, skip = _read_header(file)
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
    head = _as_csv(file.first_lines(skip).encode()).decode()
    if head.lstrip().startswith("{"):
        opened = _open_sparse(file, skip, names, defaults)
    else:
        dialect = _ArffDialect("," if "," in head or len(names) == 1 else " ")
        sample = sampled_columns(dialect.sample(head, SAMPLE_ROWS).values(), len(names))
        reader = with_types(RowReader(file.name, dialect, names, len(names), names, "."), sample)
        parts = partial(reader.parts, file, skip)
        opened = Source(file.name, names, lambda text, by_path: parts(text.union(defaults), by_path))
    decode = partial(_decoded, dates={column: form for column, form in dates.items() if form})
    return replace(opened.mapped(decode), declared=declared)


class _ArffDialect(Dialect):
    def as_standard_csv(self, data: bytes) -> bytes:
        return super().as_standard_csv(_as_csv(data))

    def is_open(self, data: bytes) -> bool:
        return False  # no cell spans lines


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
                row = words[name].index_of(cell) or 0
                raise table.bad_cell(row, name, f"is not a date in the declared form {form}.") from None
            respelt[cell] = moment.strftime(spelling).removesuffix(" 00:00:00.000000")
        words[name] = words[name].replace(respelt)
    return replace(table, words=words)


def _date_field(found: re.Match[str]) -> str:
    return _DATE_FIELDS.get(found[0], _DATE_FIELDS.get(found[2], found[0])) if found[2] else found[1]


def _read_header(file: DataFile) -> tuple[list[re.Match[str]], int]:
    """The attributes, and how many lines stand before the rows."""
    attributes: list[re.Match[str]] = []
    for data, first, *_ in file.blocks(1 << 16):
        for number, line in enumerate(map(str.strip, data.decode(errors="replace").split("\n")), first):
            if line.lower().startswith("@data") and attributes:
                return attributes, number
            if found := _ATTRIBUTE.match(line):
                attributes.append(found)
                limits.check_columns(file.name, len(attributes))
            elif line and not line.lower().startswith(("%", "@relation")):
                raise InputError(
                    f"{file.name}, line {number}: expected @data, or @attribute with a name and a type "
                    "(numeric, string, date, or categories in braces)."
                )
    raise InputError(f"{file.name} has no @data line. Get a whole copy of it.")


def _open_sparse(file: DataFile, skip: int, names: tuple[str, ...], defaults: dict[str, str]) -> Source:
    name, lines = file.name, sparse.read_lines(file, skip, "%")
    inside = pl.col("text").str.extract(r"^\{(.*?)\}(\s*%.*)?$")
    sparse.refuse(name, lines.filter(inside.is_null()), "is not a row in braces, as the first is")
    split = inside.str.extract_all(rf"(?:{_QUOTED}|[^,])+")
    entries = sparse.split_entries(name, lines, split, r"^([0-9]+)\s+(.+)$", "index value")
    sparse.refuse(name, entries.filter(pl.col("index") >= len(names)), "is past the last attribute")
    positions = {position: column for position, column in enumerate(names) if column in defaults}
    worded = pl.col("index").is_in(list(positions))
    words = {column: [default] * lines.height for column, default in defaults.items()}
    for row, position, value in entries.filter(worded).select("row", "index", "value").iter_rows():
        words[positions[position]][row] = _unquoted(value)
    columns = {column: pl.Series(cells, dtype=pl.String) for column, cells in words.items()}
    return sparse.open_entries(name, names, lines["line"], entries.filter(~worded), columns)


def _first_value(declaration: str) -> str:
    """The first category, or a date's format."""
    found = re.match(rf"\s*({_QUOTED}|[^,}}%]*)", declaration)
    return _unquoted(found[1].strip()) if found else ""


def _unquoted(token: str) -> str:
    return token[1:-1] if re.fullmatch(_QUOTED, token) else token
