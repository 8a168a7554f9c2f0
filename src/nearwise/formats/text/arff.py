"""Weka's ARFF: the header is read here, and the rows by the readers of delimited and sparse text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.lines import Text
from nearwise.formats.source import Source, column_names
from nearwise.formats.text import sparse
from nearwise.formats.text.delimited import with_types
from nearwise.formats.text.dialect import Dialect
from nearwise.formats.text.rows import RowReader

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|numeric|real|integer|string|date)(.*)", re.I
)


def recognises(file: DataFile) -> bool:
    first = next((line for line in map(str.strip, file.head.splitlines()) if line and line[0] != "%"), "")
    return first.lower().startswith(("@relation", "@attribute"))


def open_file(file: DataFile) -> Source:
    name, text = file.container.name, file.text
    attributes, skip = _read_header(text)
    names = column_names(_unquoted(found[1]) for found in attributes)
    # What a sparse row means by leaving a cell out: for categories, the first one declared.
    defaults = {
        column: _first_category(found[3]) if found[2] == "{" else ""
        for column, found in zip(names, attributes, strict=True)
        if found[2].lower() in ("{", "string", "date")
    }
    nominal = frozenset(column for column, found in zip(names, attributes, strict=True) if found[2] == "{")
    head = "\n".join(line for line in text.head(skip).splitlines() if not line.lstrip().startswith("%"))
    if head.lstrip().startswith("{"):
        opened = _open_sparse(text, skip, names, defaults)
    else:
        quote = re.search(r"""(?:^|[,\s])(['"])""", head)
        delimiter = "," if "," in head or len(names) == 1 else " "
        dialect = Dialect(delimiter, quote[1] if quote else "'", "\\")
        reader = RowReader(name, dialect, names, len(names), arff=True)
        reader = with_types(reader, dialect.sample(head, SAMPLE_ROWS), ".")
        numeric = {column: gap for column, gap in reader.numeric.items() if column not in defaults}
        opened = Source(
            name, names, partial(replace(reader, numeric=numeric, pixels=False).parts, text, skip)
        )
    return replace(opened, categorical=nominal, remark=text.remark)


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
    inside = lines["text"].str.extract(r"^\{(.*)\}$")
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
        words[positions[position]][row] = "" if value == "?" else _unquoted(value)
    columns = {column: pl.Series(cells, dtype=pl.String) for column, cells in words.items()}
    return sparse.open_entries(name, names, lines, entries.filter(~worded), columns, None)


def _first_category(declared: str) -> str:
    found = re.match(rf"\s*({_QUOTED}|[^,}}]*)", declared)
    return _unquoted(found[1].strip()) if found else ""


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if re.fullmatch(_QUOTED, token) else token
