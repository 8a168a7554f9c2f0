"""A sheet of an Excel workbook."""

import re
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import frames, limits
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS, find_header
from nearwise.formats.source import Source

_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SHEET, _SHARED_TEXTS = "xl/worksheets/sheet", "xl/sharedStrings.xml"
_FIRST_DAY = date(1899, 12, 31)
"""To a workbook, a time with no date is on this day."""


def recognises(file: DataFile) -> bool:
    return bool(_MEMBERS.intersection(file.container.members)) or file.magic.startswith(b"\xd0\xcf\x11\xe0")


def open_file(file: DataFile) -> Source:
    name, options = file.container.name, file.options
    _check_extent(file.container)
    limits.check_budget(name, lambda: _shared_text_size(file.container))
    try:
        with file.container.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(name, book, options.sheet)
        cells = sheet.to_python(empty_as_none=True)
    except (CalamineError, OSError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a workbook: {cause}. Save it again.") from error
    filled = [at for at, row in enumerate(cells) if any(c is not None and str(c).strip() for c in row)]
    head = [frames.spelt(cells[at]).fill_null("").str.strip_chars().to_list() for at in filled[:SAMPLE_ROWS]]
    if not head:
        raise InputError(f"{name} is empty. Check that it is the right file and sheet.")
    left = min(next(at for at, cell in enumerate(record) if cell) for record in head)
    header = find_header(name, [record[left:] for record in head], options.header, file.expected)
    rows = filled[header.start :]
    columns = [[_dated(cells[row][left + at]) for row in rows] for at in range(len(header.names))]
    decimal = options.decimal or frames.decimal_mark(columns, file.expected.decimal)
    places = np.array(rows, np.int64) + 1 + (sheet.start or (0, 0))[0]
    remark = header.remark(name)
    if len(book.sheet_names) > 1 and options.sheet is None:
        remark = f"{name}: read the sheet {sheet.name}; {progress.option('sheet')} names another. {remark}"
    opened = frames.open_columns(name, header.names, columns, decimal, places=places)
    return replace(opened, named=header.named, remark=remark.strip())


def _dated(cell: object) -> object:
    return datetime.combine(_FIRST_DAY, cell) if isinstance(cell, time) else cell


def _check_extent(container: Container) -> None:
    """The library lays out every cell up to a sheet's last, so one stray cell can exhaust memory."""
    for member in container.members:
        if not member.startswith(_SHEET):
            continue
        filled = re.findall(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^/>]*>', container.start(-1, member))
        if not filled:
            continue
        last, widest = filled[-1], max(filled, key=lambda cell: (len(cell[0]), cell[0]))
        rows = int(last[1])
        columns = sum((letter - 64) * 26**power for power, letter in enumerate(widest[0][::-1]))
        if rows * columns > min(limits.SHEET_CELLS, max(limits.SPARE_SHEET_CELLS, 20 * len(filled))):
            corners = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (last, widest)))
            raise InputError(
                f"{container.name} has a sheet that reaches to {corners}: {rows:,} rows by {columns:,} "
                f"columns for {len(filled):,} values. Delete any stray cell far from the table, or use CSV."
            )
        limits.check_sparse(container.name, rows, columns)


def _shared_text_size(container: Container) -> int:
    """A text that many cells repeat is stored once, and the library makes a copy for each of them."""
    if "xl/workbook.xml" not in container.members:  # the other kinds of workbook cannot be measured unread
        raise InputError(
            f"{container.name} is not an Excel workbook of today's kind. Save it as xlsx or CSV."
        )
    if _SHARED_TEXTS not in container.members:
        return 0
    sizes = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", container.start(-1, _SHARED_TEXTS))[1:]]
    sheets = (container.start(-1, member) for member in container.members if member.startswith(_SHEET))
    uses = (
        int(place)
        for sheet in sheets
        for place in re.findall(rb't="s"[^<>]{0,99}><(?:\w+:)?v>(\d{1,9})', sheet)
    )
    return sum(sizes[place] for place in uses if place < len(sizes))


def _choose_sheet(name: str, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet asked for, or else the first visible one that holds a table, or else anything."""
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        key, titles = str(wanted).casefold(), book.sheet_names
        chosen = [title for title in titles if title.casefold() == key]
        chosen += [title for position, title in enumerate(titles, 1) if str(position) == key]
        if not chosen:
            raise InputError(f"{name} has no sheet {wanted}. Its sheets are: {', '.join(titles)}.")
        return load(chosen[0])
    found = []
    for listed in book.sheets_metadata:
        if listed.visible == SheetVisibleEnum.Visible and (sheet := load(listed.name)).height:
            if sum(len(row) - row.count("") > 1 for row in sheet.to_python(nrows=SAMPLE_ROWS)) > 2:
                return sheet
            found.append(sheet)
    return found[0] if found else book.get_sheet_by_index(0, load_merged_cells=False)
