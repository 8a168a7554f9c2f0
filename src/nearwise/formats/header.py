"""Where a table starts among the first rows of a file, and whether it has a header."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse, pairwise

from nearwise.formats import cells, limits
from nearwise.formats.source import LABEL_NAMES, Expected, column_names

Record = Sequence[str]

SAMPLE_ROWS = 200
"""The rows that guesses are made from: enough for each of a few dozen categories to recur."""


@dataclass(frozen=True)
class Header:
    titles: int
    """How many records stand above the table."""
    named: bool
    names: tuple[str, ...]
    start: int
    """The position of the first record that is data."""
    fields: int
    """How many fields a row has. Those past the names are blank, after a closing delimiter."""

    def remark(self, name: str) -> str:
        lines = "line" if self.titles == 1 else f"{self.titles} lines"
        return f"{name}: skipped the {lines} above the table." if self.titles else ""


def find_header(name: str, records: Sequence[Record], header: bool | None, expected: Expected) -> Header:
    """Find the header among records of trimmed cells, none of them wholly blank."""
    width = usual_width(records)
    limits.check_columns(name, max(map(len, records)))
    titles = _count_titles(records, width, expected)
    first = list(records[titles])
    while header is not False and _is_band(first, records[titles + 1 :], expected):
        titles += 1
        # A heading that is merged downwards leaves a blank below it.
        first = [name or above for name, above in zip(records[titles], first, strict=True)]
    body = records[titles + 1 :]
    full = [record for record in body if len(record) == width]
    if full and len(first) == width - 1 and header is not False and _has_row_names(first, full, expected):
        first.insert(0, "")
    named = _is_header(first, body, expected) if header is None else header
    if named:
        first[0] = first[0].removeprefix("# ")  # as NumPy writes it
    used = max(map(_filled_width, (first, *full)))
    if named and (len(first) < used or any(first[width:])):
        used = width = len(first)  # the header rules, and a row of another width is an error
    elif not named and (len(full) < 2 or len(first) != width):
        used = width
    names = column_names(first[:used] if named else [""] * used)
    below = [cell for cell, title in zip(body[0] if body else (), first, strict=False) if cell or title]
    ruled = named and len(below) > 1 and all(re.fullmatch(r"[-=:+ ]{3,}", cell) for cell in below)
    return Header(titles, named, names, titles + named + ruled, width)


def usual_width(records: Sequence[Record]) -> int:
    """The commonest number of fields. Titles, which have one, do not count."""
    widths = Counter(len(record) for record in records if len(record) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _filled_width(record: Record) -> int:
    return next((len(record) - back for back, cell in enumerate(reversed(record)) if cell), 0)


def _count_titles(records: Sequence[Record], width: int, expected: Expected) -> int:
    """How many records are titles: those above a header or, with no header, a few words unlike the rows."""
    usual = max(_filled_width(record) for record in records if len(record) == width)

    def is_thin(record: Record) -> bool:
        return usual > 1 and _filled_width(record) <= max(1, usual // 2)

    def is_title(row: int) -> bool:
        """A few cells far apart, such as a name and a date, count too if the next record is thin."""
        record, below = records[row], records[row + 1 : row + 2]
        scattered = 2 * sum(map(bool, record)) <= usual and any(map(is_thin, below))
        return len(record) != width or is_thin(record) or scattered

    start = next(filterfalse(is_title, range(len(records))), 0)
    if start and len(records) > start + 1 and _is_header(records[start], records[start + 1 :], expected):
        return start
    openings = {record[0] for record in records[start:]} | expected.words
    for row, record in enumerate(records[:start]):
        numeric = any(map(cells.is_number, record if len(record) == width else record[:1]))
        remark = record[0].startswith("#") and row + 1 < start
        if numeric or record[0] in openings or not (is_thin(record) or remark):
            return row
    return start


def _is_band(upper: Record, below: Sequence[Record], expected: Expected) -> bool:
    """Whether a row holds headings that each span several columns, whose own names are in the next row."""
    spanned = [at for at in range(1, len(upper)) if upper[at] in ("", upper[at - 1])]
    if not spanned or len(below) < 2 or len(below[0]) != len(upper) or cells.are_numbers(set(upper)):
        return False
    lower, body = below[0], [record for record in below[1:] if len(record) == len(upper)]
    named = any(lower[at] and len(body) < 2 * sum(bool(record[at]) for record in body) for at in spanned)
    recurs = any(cell and cell == name for record in body for cell, name in zip(record, lower, strict=True))
    return named and not recurs and _is_header(lower, body, expected)


def _has_row_names(first: Record, body: Sequence[Record], expected: Expected) -> bool:
    """Whether the rows start with a name or a number of their own, which R leaves out of the header."""
    if not any(record[-1] for record in body) or len({record[0] for record in body}) < max(3, len(body)):
        return False
    numbers = [int(record[0]) for record in body if record[0].isdecimal() and len(record[0]) < 20]
    counted = len(numbers) == len(body) and (len(body) >= 50 or numbers == sorted(numbers))
    worded = not any(cells.is_number(record[0]) for record in body)
    return (counted or worded) and _is_header(first, [record[1:] for record in body], expected)


def _is_header(first: Record, body: Sequence[Record], expected: Expected) -> bool:
    """Whether the first row holds names. It is data when its values look like the rest of their columns."""
    if 2 * sum(cell.casefold() in expected.names for cell in first) > len(first):
        return True
    rows = [record for record in body if len(record) >= len(first) and record != first]
    columns = [set(column) for column in zip(*rows, strict=False)] or [set() for _ in first]
    numbers: list[int] = []
    misfits = recurring = strangers = 0
    for position, (cell, column) in enumerate(zip(first, columns, strict=False)):
        if cells.is_gap(cell):
            continue
        if cells.is_number(cell):
            numbers.append(position)
        elif cell in column or cell in expected.words:
            recurring += 1
        elif cell.lower() in LABEL_NAMES[:3]:
            return True
        elif cells.are_numbers(column):
            misfits += 1
        elif 5 * len(column) <= len(rows):
            strangers += 1
    if not numbers and not misfits:
        duplicate = recurring and first in body  # a header that repeats shares no word with the rows
        return not duplicate and recurring <= strangers and 2 * recurring < len(first)
    alike = len(numbers) + recurring
    if misfits and (misfits >= alike or misfits + strangers > alike):
        return True
    return not recurring and _is_scale(first, rows, numbers, worded=misfits + strangers > 0)


def _is_scale(first: Record, rows: Sequence[Record], positions: list[int], worded: bool) -> bool:
    """Whether numbers in the first row are names: pandas' 0, 1, 2, or years, or wavelengths."""

    def steps(record: Record) -> set[float]:
        values = [float(record[at]) if cells.is_plain(record[at]) else math.nan for at in positions]
        return {b - a for a, b in pairwise(values)}

    def rises(record: Record) -> bool:
        return all(step > 0 for step in steps(record))

    if len(positions) < 2 or not rows or not rises(first):
        return False
    if len(positions) >= 12:
        return not any(map(rises, rows))
    counting = steps(first) == {1} and all(first[at].isdecimal() for at in positions)
    recurs = sum(any(row[at] == first[at] for row in rows) for at in positions)
    unlike = len(rows) >= 10 and (2 * recurs < len(positions) or len(positions) >= 8)
    return (
        counting and unlike and (worded or first[positions[0]] == "0") and all(steps(r) != {1} for r in rows)
    )
