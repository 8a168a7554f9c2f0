"""A sheet of an Excel workbook."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import fastexcel
import numpy as np
import polars as pl

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells, frames, limits
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS, find_header
from nearwise.formats.source import Expected, Part, Source
from nearwise.options.files import ReadOptions

_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # or it reports each empty column


def recognises(file: DataFile) -> bool:
    return bool(_MEMBERS.intersection(file.container.members)) or file.magic.startswith(b"\xd0\xcf\x11\xe0")


def open_file(file: DataFile) -> Source:
    container, options, expected = file.container, file.options, file.expected
    _check_extent(container)
    try:
        return _open(container.name, fastexcel.read_excel(container.path.read_bytes()), options, expected)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{container.name} cannot be read as a workbook: {cause}. Save it again.") from error


def _check_extent(container: Container) -> None:
    """The library lays out every cell up to a sheet's last, so one stray cell can exhaust memory."""
    for member in container.members:
        if member.startswith("xl/worksheets/sheet"):
            xml = container.start(-1, member)
            letters = {*re.findall(rb'<c r="([A-Z]{2,3})[0-9][^/>]*>', xml)} or {b"Z"}
            columns = max(
                sum((letter - 64) * 26**power for power, letter in enumerate(one[::-1])) for one in letters
            )
            rows = max(map(int, re.findall(rb'<row r="([0-9]{1,9})"[^/>]*>', xml)), default=0)
            if rows * columns > limits.SHEET_CELLS:
                raise InputError(
                    f"{container.name} has a sheet of {rows:,} rows by {columns:,} columns; the limit is "
                    f"{limits.SHEET_CELLS:,} cells. Delete any stray cell far from the table, or use CSV."
                )


def _open(name: str, book: fastexcel.ExcelReader, options: ReadOptions, expected: Expected) -> Source:
    sheet, head = _choose_sheet(name, book, options.sheet)
    filled = [(row, record) for row, record in enumerate(head) if any(record)]
    left = min(next(at for at, cell in enumerate(record) if cell) for _, record in filled)
    header = find_header(name, [record[left:] for _, record in filled], options.header, expected)
    start = filled[header.start - 1][0] + 1 if header.named else filled[header.start][0]
    names = header.names
    frame = pl.DataFrame()
    if start < len(head):
        frame = _load(book, sheet, start)[:, left : left + len(names)]
    decimal = options.decimal or cells.decimal_mark([{c for _, row in filled for c in row if "," in c}])

    def parts(text: frozenset[str], _by_reference: bool) -> Iterator[Part]:
        if frame.width:
            rows = np.flatnonzero(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
            table = frames.to_table(f"{name}, row", frame[rows], names, 0, text)
            yield Part.of(replace(table, places=start + 1 + rows, decimal=decimal))

    remark = header.remark(name)
    if len(book.sheet_names) > 1 and options.sheet is None:
        remark = f"{name}: read the sheet {sheet}; {progress.option('sheet')} names another. {remark}"
    return Source(name, names, parts, header.named, remark=remark.strip())


def _load(book: fastexcel.ExcelReader, sheet: str, start: int) -> pl.DataFrame:
    """In a column that also holds text, the library rounds numbers to nine decimals: restore those."""
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=start, schema_sample_rows=None)
    frame = load().to_polars()
    rounded = r"^-?0$|\.[0-9]{5,9}$"
    if mixed := [c for c in frame.select(pl.col(pl.String)) if c.str.contains(rounded).any()]:
        exact = load(dtypes="float").to_polars()
        for column in mixed:
            differs = (column.cast(pl.Float64, strict=False) != exact[column.name]).fill_null(False)
            frame = frame.with_columns(column.zip_with(~differs, exact[column.name].cast(pl.String)))
    return frame


def _choose_sheet(
    name: str, book: fastexcel.ExcelReader, wanted: str | int | None
) -> tuple[str, list[list[str]]]:
    """The sheet asked for, or else the first visible one that holds a table; and its first rows."""
    sheets = book.sheet_names
    if wanted is not None:
        key = str(wanted).casefold()
        by_position = [sheet for position, sheet in enumerate(sheets, 1) if str(position) == key]
        sheets = ([sheet for sheet in sheets if sheet.casefold() == key] or by_position)[:1]
        if not sheets:
            raise InputError(f"{name} has no sheet {wanted}. Its sheets are: {', '.join(book.sheet_names)}.")
    found = []
    for sheet in sheets:
        loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
        head = [[(cell or "").strip() for cell in row] for row in loaded.to_polars().rows()]
        if any(map(any, head)) and (loaded.visible == "visible" or wanted is not None):
            found.append((sheet, head))
            if sum(sum(map(bool, record)) > 1 for record in head) > 2:
                return sheet, head
    if not found:
        raise InputError(f"{name} is empty. Check that it is the right file and sheet.")
    return found[0]
