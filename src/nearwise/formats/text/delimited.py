"""Delimited text: finding its dialect, header and column types from the first lines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS, Record, find_header, usual_width
from nearwise.formats.source import Expected, Source, column_names
from nearwise.formats.text.dialect import Dialect
from nearwise.formats.text.rows import RowReader

_TYPED_CELLS = 4000
"""The cells that column types are guessed from. A wrong guess costs only a second parse."""
_QUOTED = re.compile(r'"(?<![^\s;|,]")(?:[^"]++|"")*+"(?![^\s;|,])')


def open_file(file: DataFile) -> Source:
    name, head, options, expected = file.name, file.head, file.options, file.expected
    if re.match(r'(?i)\s*(\[?\s*\{\s*"|\[\s*\[|<!doctype|<html|<\?xml)', head):
        raise InputError(f"{name} holds JSON, XML or a web page, not a table. Save it as CSV.")
    hint = re.match(r'"?sep=([^\w"\r\n])"?\r?\n', head)  # as Excel writes it
    if hint:
        head = "\n" + head[hint.end() :]
    dialect = Dialect(options.delimiter or (hint[1] if hint else _find_delimiter(head, expected)))
    found = dialect.sample(dialect.as_standard_csv(head.encode()).decode(), SAMPLE_ROWS)
    if not found:
        raise InputError(f"{name} is empty. Check that it is the right file.")
    lines, records = list(found), list(found.values())
    header = find_header(name, records, options.header, expected)
    skip = lines[header.start - 1].stop if header.named else lines[header.start].start
    typed = tuple(records[header.titles]) if header.named else ()
    rows = [record for record in records[header.start :] if tuple(record) != typed]
    sample = sampled_columns(rows, len(header.names))
    decimal = options.decimal or cells.decimal_mark(sample, expected.decimal)
    assumed = decimal or ("." if dialect.delimiter == "," else None)
    names = column_names(cells.unescaped(pl.Series(header.names))) if "'" in "".join(typed) else header.names
    reader = RowReader(name, dialect, names, header.fields, typed, assumed, is_input=expected.is_input)
    parts = partial(with_types(reader, sample).parts, file, skip)
    return Source(name, names, parts, header.named, decimal=decimal, remark=header.remark(name))


def sampled_columns(records: Iterable[Record], width: int) -> list[set[str]]:
    """The different cells of each column in the first whole rows."""
    rows = [record for record in records if len(record) >= width][: max(40, _TYPED_CELLS // width)]
    return [set(column) for column in zip(*rows, strict=False)]


def with_types(reader: RowReader, columns: Sequence[set[str]]) -> RowReader:
    """Tell the reader which columns start with numbers. That makes it quick; later rows may overrule it."""
    spellings = set().union(*columns)
    words = cells.not_numbers(spellings)
    gaps = set(filter(cells.is_gap, words))
    numbers = spellings - words - {cell for cell in spellings if cells.is_code(cell)}
    numeric = {
        at: max(column & gaps, default="")
        for at, column in enumerate(columns[: len(reader.names)])
        if column - gaps <= numbers and not column <= gaps and not _may_be_codes(column - gaps)
    }
    pixels = len(reader.names) >= 16 and all(c.isdecimal() and len(c) < 4 and int(c) < 256 for c in spellings)
    return replace(reader, numeric=numeric, pixels=pixels)


def _may_be_codes(column: set[str]) -> bool:
    """Long digits of one length, such as ZIP codes, may have a leading zero further down."""
    lengths = set(map(len, column))
    return len(column) > 5 and len(lengths) == 1 and min(lengths) >= 5 and all(map(str.isdecimal, column))


def _find_delimiter(head: str, expected: Expected) -> str:
    """The mark that cuts most lines into equally many fields. In a tie, the one least used inside cells."""
    first_line = head.lstrip().partition("\n")[0]
    for mark in "\t,;|":  # under the training file's header, the cells may hold any of the marks
        known = [cell.strip('"\r ').casefold() in expected.names for cell in first_line.split(mark)]
        if sum(known) > 1 or (all(known) and len(expected.names) <= 3):
            return mark
    if head.count("\n", 0, 1 << 15) > 10:  # enough to go by
        head = head[: head.find("\n", 1 << 15) + 1 or None]
    head = _QUOTED.sub("quoted", head)  # a mark within quotes separates nothing
    shares, samples = {}, {}
    for mark in "\t;|," if expected.phrases else "\t;|, ":
        samples[mark] = records = list(Dialect(mark).sample(head, 40).values()) if mark in head else []
        cut = [len(record) > 1 for record in records]
        if any(cut) and (2 * sum(cut) >= len(cut) or cut[-1]):
            width = usual_width(records)
            shares[mark] = sum(len(record) == width for record in records) / len(records)
    spaced = shares.pop(" ", 0)
    best = max(shares, key=shares.__getitem__, default=None)
    if best is None or (spaced > 2 * shares[best]):
        return " " if spaced else ","
    if best == "," and spaced and spaced >= shares[best]:  # as in: 1,5 2,5
        with_commas = [cell for record in samples[" "] for cell in record if "," in cell]
        return " " if all(map(cells.is_number, with_commas)) else ","
    return best
