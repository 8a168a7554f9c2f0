"""Rows that list only their cells other than zero, as entries of an index and a value: LIBSVM and ARFF."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits, source
from nearwise.formats.container import undecodable
from nearwise.formats.data_file import DataFile
from nearwise.formats.matrices import narrowed
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table

TEXT = pl.col("text")


def read_lines(file: DataFile, skip: int, comment: str) -> pl.DataFrame:
    """The `text`, `line` and `row` of each line that is neither blank nor a comment."""
    pieces = [pl.DataFrame(schema={"text": pl.String, "line": pl.Int64})]
    for data, line, *_ in file.blocks(source.PART_BYTES, skip):
        try:
            lines = pl.Series([data.decode()]).str.split("\n").explode().str.strip_chars()
        except UnicodeDecodeError:
            raise undecodable(file.name, "UTF-8") from None
        piece = pl.DataFrame({"text": lines, "line": np.arange(line, line + len(lines))})
        pieces.append(piece.filter((lines != "") & ~lines.str.starts_with(comment)))
    return pl.concat(pieces).with_row_index("row")


def split_entries(name: str, lines: pl.DataFrame, split: pl.Expr, pattern: str, form: str) -> pl.DataFrame:
    """A row for each entry that `split` cuts from a line. `pattern` finds its `index` and its `value`."""
    entries = lines.with_columns(split).explode("text").with_columns(TEXT.str.strip_chars())
    groups = TEXT.str.extract_groups(pattern).struct
    index, value = groups[0].cast(pl.Int64, strict=False), groups[1]
    entries = entries.filter(TEXT != "").with_columns(index=index, value=value)
    refuse(name, entries.filter(pl.col("index").is_null()), f"is not of the form {form}")
    refuse(name, entries.filter(~pl.struct("row", "index").is_first_distinct()), "repeats an index")
    return entries


def refuse(name: str, faulty: pl.DataFrame, fault: str) -> None:
    """Raise an error about the first of these lines or entries, if there is one."""
    if faulty.height:
        raise InputError(f"{name}, line {faulty['line'][0]}: {faulty['text'][0][:40]!r} {fault}. Correct it.")


def open_entries(
    name: str, names: tuple[str, ...], lines: pl.Series, entries: pl.DataFrame, words: Mapping[str, pl.Series]
) -> Source:
    """Open the rows on these `lines`. `entries` hold their numbers, each for the column `names[index]`."""
    limits.check_cells(name, len(lines), len(names))
    values = entries["value"].replace("?", "nan").cast(pl.Float64, strict=False)
    refuse(name, entries.filter(values.is_null()), "has no number as its value")
    slots = np.cumsum([column not in words for column in names]) - 1
    rows, columns = entries["row"].to_numpy(), slots[entries["index"].to_numpy()]
    numbers, width = narrowed(values.to_numpy()), len(names) - len(words)

    def parts(_text: frozenset[str], _by_reference: bool) -> Iterator[Part]:
        for run, share in source.runs(len(lines), width * numbers.itemsize):
            cells = slice(*np.searchsorted(rows, [run.start, run.stop]))
            matrix = np.zeros((run.stop - run.start, width), numbers.dtype)
            matrix[rows[cells] - run.start, columns[cells]] = numbers[cells]
            texts = {column: series[run] for column, series in words.items()}
            yield Part.of(Table(names, matrix, texts, (f"{name}, line",), lines[run].to_numpy()), share)

    return Source(name, names, parts)
