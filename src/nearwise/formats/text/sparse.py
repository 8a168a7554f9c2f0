"""Rows that list only their cells other than zero: LIBSVM's and sparse ARFF's."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits, source
from nearwise.formats.container import undecodable
from nearwise.formats.lines import Text
from nearwise.formats.matrices import narrowed, slabs
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table


def read_lines(text: Text, skip: int, comment: str) -> pl.DataFrame:
    """The `text`, `line` and `row` of each line that is neither blank nor a comment."""
    pieces = [pl.DataFrame(schema={"text": pl.String, "line": pl.Int64})]
    for data, line, *_ in text.blocks(source.PART_BYTES, skip):
        try:
            lines = pl.Series([data.decode()]).str.split("\n").explode().str.strip_chars()
        except UnicodeDecodeError:
            raise undecodable(text.container.name, "UTF-8") from None
        piece = pl.DataFrame({"text": lines, "line": np.arange(line, line + len(lines))})
        pieces.append(piece.filter((lines != "") & ~lines.str.starts_with(comment)))
    return pl.concat(pieces).with_row_index("row")


def split_entries(
    name: str, lines: pl.DataFrame, entries: pl.DataFrame, pattern: str, form: str
) -> pl.DataFrame:
    """Add each entry's `index` and `value`, which are the groups of `pattern`."""
    groups = pl.col("entry").str.extract_groups(pattern).struct
    entries = entries.drop_nulls().with_columns(index=groups[0].cast(pl.Int64, strict=False), value=groups[1])
    refuse(name, lines, entries.filter(pl.col("index").is_null()), f"is not of the form {form}")
    again = entries.filter(~pl.struct("row", "index").is_first_distinct())
    refuse(name, lines, again, "repeats an index")
    return entries


def refuse(name: str, lines: pl.DataFrame, faulty: pl.DataFrame, fault: str) -> None:
    if faulty.height:
        line = lines["line"][faulty["row"][0]]
        raise InputError(f"{name}, line {line}: {faulty['entry'][0][:40]!r} {fault}. Correct it.")


def open_entries(
    name: str,
    names: tuple[str, ...],
    lines: pl.DataFrame,
    entries: pl.DataFrame,
    words: Mapping[str, pl.Series],
    label: str | None,
) -> Source:
    """`entries` are in row order and hold the numbers; an `index` is a position in `names`."""
    limits.check_sparse(name, lines.height, len(names))
    values = entries["value"].replace("?", "nan").cast(pl.Float64, strict=False)
    refuse(name, lines, entries.filter(values.is_null()), "has no number as its value")
    slots = np.cumsum([column not in words for column in names]) - 1
    rows, columns = entries["row"].to_numpy(), slots[entries["index"].to_numpy()]
    numbers, width = narrowed(values.to_numpy()), len(names) - len(words)

    def parts(_text: frozenset[str], _by_reference: bool) -> Iterator[Part]:
        for run in slabs(lines.height, width * numbers.itemsize, source.PART_BYTES):
            cells = slice(*np.searchsorted(rows, [run.start, run.stop]))
            matrix = np.zeros((run.stop - run.start, width), numbers.dtype)
            matrix[rows[cells] - run.start, columns[cells]] = numbers[cells]
            texts = {column: series[run] for column, series in words.items()}
            table = Table(names, matrix, texts, (f"{name}, line",), lines["line"][run].to_numpy())
            yield Part.of(table, len(matrix) / lines.height)

    return Source(name, names, parts, label=label, sparse=label is not None)
