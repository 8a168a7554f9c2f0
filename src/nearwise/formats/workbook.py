"""A sheet of an Excel workbook."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import frames, limits
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.header import SAMPLE_ROWS, find_header
from nearwise.formats.source import Source, warn_of_empty

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_MEMBERS = {_BOOK, "xl/workbook.bin", "content.xml"}
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^/>]*>')
_UNCOMPUTED = rb'c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
"""A formula with no stored result. One whose result is an empty text is marked as "str"."""


def recognises(file: DataFile) -> bool:
    return bool(_MEMBERS.intersection(file.container.members)) or file.magic.startswith(b"\xd0\xcf\x11\xe0")


def open_file(file: DataFile) -> Source:
    name, options = file.name, file.options
    try:
        with file.container.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(file.container, book, options.sheet)
        cells = sheet.to_python(empty_as_none=True)
    except (CalamineError, OSError, OverflowError, ElementTree.ParseError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a workbook: {cause}. Save it again.") from error
    filled = [at for at, row in enumerate(cells) if any(c is not None and str(c).strip() for c in row)]
    head = [frames.spelt(cells[at]).fill_null("").str.strip_chars().to_list() for at in filled[:SAMPLE_ROWS]]
    if not head:
        raise InputError(f"{name} is empty. Check that it is the right file and sheet.")
    left = min(next(at for at, cell in enumerate(record) if cell) for record in head)
    header = find_header(name, [record[left:] for record in head], options.header, file.expected)
    rows = filled[header.start :]
    top, margin = sheet.start or (0, 0)
    with suppress(CalamineError):  # raised where no merged cells were loaded
        for (first, at), (last, _) in sheet.merged_cell_ranges:
            if rows and rows[0] <= first - top < len(cells) and 0 <= at - margin < len(cells[0]):
                for row in cells[first - top + 1 : last - top + 1]:  # a value that spans rows is in each
                    row[at - margin] = cells[first - top][at - margin]
    # A time with no date is on the calendar's first day. Workbooks from older Macs count from 1904.
    settings = file.container.start(-1, _BOOK) if _BOOK in file.container.members else b""
    day = date(1904, 1, 1) if re.search(rb'date1904="(1|true)"', settings) else date(1899, 12, 31)
    columns = [[_dated(cells[row][left + at], day) for row in rows] for at in range(len(header.names))]
    decimal = options.decimal or frames.decimal_mark(columns, file.expected.decimal)
    places = np.array(rows, np.int64) + 1 + top
    if file.expected.is_input and rows:
        warn_of_empty(f"{name}, row", sorted(set(range(places[0], places[-1])) - set(places.tolist())))
    remark = header.remark(name)
    if len(book.sheet_names) > 1 and options.sheet is None:
        remark = f"{name}: read the sheet {sheet.name}; {progress.option('sheet')} names another. {remark}"
    opened = frames.open_columns(name, header.names, columns, decimal, places=places)
    return replace(opened, named=header.named, remark=remark.strip())


def _dated(cell: object, day: date) -> object:
    return datetime.combine(day, cell) if isinstance(cell, time) else cell


def _sheet_xml(container: Container, title: str) -> bytes:
    book, links = (ElementTree.fromstring(container.start(-1, member)) for member in (_BOOK, _LINKS))
    sheets = {one.get("name"): one.attrib for one in book.iterfind("{*}sheets/*")}
    link = next(value for key, value in sheets[title].items() if key.endswith("}id"))
    target = {one.get("Id"): one.get("Target", "") for one in links}[link]
    return container.start(-1, target[1:] if target.startswith("/") else f"xl/{target}")


def _check_sheet(container: Container, sheet: bytes) -> None:
    """Refuse formulas without results, and a stray cell: the library lays out every cell up to the last."""
    if b"<f" in sheet and (formula := re.search(_UNCOMPUTED, sheet)):
        raise InputError(
            f"{container.name}, cell {formula[1].decode()}: the formula has never been computed. "
            "Open the workbook in a spreadsheet program, and save it again."
        )
    if not (filled := _FILLED.findall(sheet)):
        return
    last, widest = filled[-1], max(filled, key=lambda cell: (len(cell[0]), cell[0]))
    rows = int(last[1])
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(widest[0][::-1]))
    if rows * columns > min(limits.SHEET_CELLS, max(limits.SPARE_SHEET_CELLS, 20 * len(filled))):
        corners = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (last, widest)))
        raise InputError(
            f"{container.name} has a sheet that reaches to {corners}: {rows:,} rows by {columns:,} "
            f"columns for {len(filled):,} values. Delete any stray cell far from the table, or use CSV."
        )
    limits.check_cells(container.name, rows, columns)


def _choose_sheet(container: Container, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet asked for, or else the first visible one that holds a table, or else one with any cell."""

    def load(title: str) -> CalamineSheet:
        xml = _sheet_xml(container, title) if _BOOK in container.members else b""
        _check_sheet(container, xml)
        return book.get_sheet_by_name(title, load_merged_cells=b"mergeCell" in xml)  # it takes a second pass

    if wanted is not None:
        key, titles = str(wanted).casefold(), book.sheet_names
        chosen = [title for title in titles if title.casefold() == key]
        chosen += [title for position, title in enumerate(titles, 1) if str(position) == key]
        if not chosen:
            raise InputError(f"{container.name} has no sheet {wanted}. Its sheets are: {', '.join(titles)}.")
        return load(chosen[0])
    found = []
    for listed in book.sheets_metadata:
        if listed.visible == SheetVisibleEnum.Visible and (sheet := load(listed.name)).height:
            if sum(len(row) - row.count("") > 1 for row in sheet.to_python(nrows=SAMPLE_ROWS)) > 2:
                return sheet
            found.append(sheet)
    return found[0] if found else load(book.sheet_names[0])
