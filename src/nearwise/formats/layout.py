"""Where a table starts among the first rows of a file, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nearwise.formats import cells, limits
from nearwise.formats.source import LABEL_NAMES, Expected, column_names

Record = Sequence[str]

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    titles: int
    """The records above the table."""
    named: bool
    names: tuple[str, ...]
    fields: int
    """In a row. Those past the names are blank: some programs end each row with a delimiter."""

    @property
    def start(self) -> int:
        return self.titles + self.named

    def remark(self, name: str) -> str:
        lines = "line" if self.titles == 1 else f"{self.titles} lines"
        return f"{name}: skipped the {lines} above the table." if self.titles else ""


def find_layout(
    name: str, records: Sequence[Record], header: bool | None, expected: Expected | None
) -> Layout:
    """From records of trimmed cells, none of them wholly blank."""
    width = usual_width(records)
    limits.check_columns(name, max(map(len, records)))
    titles = _count_titles(records, width, expected)
    first, body = list(records[titles]), records[titles + 1 :]
    full = [record for record in body if len(record) == width]
    if full and len(first) == width - 1 and header is not False and _has_row_names(first, full, expected):
        first.insert(0, "")
    named = _is_header(first, body, expected) if header is None else header
    if named:
        first[0] = first[0].removeprefix("# ")  # as NumPy writes it
    used = max(position for record in (first, *full) for position in [_filled_width(record)])
    if not named and any(map(_filled_width, full)) and len(first) != width:
        used = width
    elif len(first) < used or any(first[width:]):
        used = width = len(first)  # the rows that disagree with it will be named
    names = column_names(first[:used] if named else [""] * used)
    return Layout(titles, named, names, width)


def usual_width(records: Sequence[Record]) -> int:
    """The commonest number of fields. Titles, which have one, do not count."""
    widths = Counter(len(record) for record in records if len(record) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _filled_width(record: Record) -> int:
    return next((len(record) - back for back, cell in enumerate(reversed(record)) if cell), 0)


def _count_titles(records: Sequence[Record], width: int, expected: Expected | None) -> int:
    """A title is words, and either fills few cells or stands above the header."""
    usual = max(_filled_width(record) for record in records if len(record) == width)

    def is_thin(record: Record) -> bool:
        return usual > 1 and _filled_width(record) <= max(1, usual // 2)

    start = next(row for row, record in enumerate(records) if len(record) == width and not is_thin(record))
    if start and len(records) > start + 1 and _is_header(records[start], records[start + 1 :], expected):
        return start
    openings = {record[0] for record in records[start:]}
    for row, record in enumerate(records[:start]):
        wordy = not cells.is_number(record[0]) and record[0] not in openings
        if not (wordy and (is_thin(record) or (record[0].startswith("#") and row + 1 < start))):
            return row
    return start


def _has_row_names(first: Record, body: Sequence[Record], expected: Expected | None) -> bool:
    """R leaves the column of row names out of the header."""
    if not any(record[-1] for record in body) or len({record[0] for record in body}) < max(3, len(body)):
        return False
    counted = all(record[0].isdecimal() for record in body)
    worded = not any(cells.is_number(record[0]) for record in body)
    return (counted or worded) and _is_header(first, [record[1:] for record in body], expected)


def _is_header(first: Record, body: Sequence[Record], expected: Expected | None) -> bool:
    """The first row is data when its values look like the rest of their columns."""
    known = expected or Expected()
    if 2 * sum(cell.casefold() in known.names for cell in first) > len(first):
        return True
    rows = [record for record in body if len(record) >= len(first)]
    columns = [set(column) for column in zip(*rows, strict=False)] or [set() for _ in first]
    if _is_counting(first, columns):
        return True
    numbers = misfits = recurring = strangers = 0
    for cell, column in zip(first, columns, strict=False):
        if cells.is_gap(cell):
            continue
        if cells.is_number(cell):
            numbers += 1
        elif cell in column or cell in known.words:
            recurring += 1
        elif cell.lower() in LABEL_NAMES[:3]:
            return True
        elif any(map(cells.is_number, column)) and all(cells.is_number(c) or cells.is_gap(c) for c in column):
            misfits += 1
        elif 2 * len(column) <= len(rows):
            strangers += 1
    if numbers or misfits:
        return misfits >= numbers + recurring or (misfits > 0 and misfits + strangers > numbers + recurring)
    return recurring <= strangers and 2 * recurring < len(first)


def _is_counting(first: Record, columns: Sequence[set[str]]) -> bool:
    """Whether the row is names such as 0, 1, 2, which pandas gives, or a run of years."""
    run = [(int(cell), column) for cell, column in zip(first, columns, strict=False) if _is_count(cell)]
    steps = {b - a for (a, _), (b, _) in pairwise(run)}
    if len(run) < max(3, len(first) - 2) or len(steps) > 1 or steps.pop() <= 0:
        return False
    return len(run) >= 8 or (
        run[0][0] == 0
        and not any(str(count) in column for count, column in run[1:])
        and any("." in cell for _, column in run for cell in column)
    )


def _is_count(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10
