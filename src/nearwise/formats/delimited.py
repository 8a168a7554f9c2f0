"""Delimited text: finding its dialect from the first lines, and cutting the rest into parts."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer

from nearwise.errors import InputError
from nearwise.formats import cells, limits, source
from nearwise.formats.container import Container
from nearwise.formats.dialect import Dialect, Punctuation, count, undecodable
from nearwise.formats.layout import SAMPLE_ROWS, Record, find_layout, usual_width
from nearwise.formats.source import Expected, Part, Source
from nearwise.formats.table import Table
from nearwise.options.files import ReadOptions

ENCODING_SAMPLE = 4 << 20
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_NOT_PROSE: dict[str, Any] = {
    "steps": 1,
    "chunk_size": 1,
    "threshold": 100,
    "language_threshold": 2,
    "preemptive_behaviour": False,
}
"""Take the first encoding that decodes. Judged as prose, a table in UTF-8 can lose to Windows-1252."""
_UTF_8 = ("utf-8", "utf-8-sig")
_HEAD_BYTES = 1 << 18
_TYPED_CELLS = 4000
_QUOTED_BYTES = 1 << 20


class Block(NamedTuple):
    """Whole lines of UTF-8."""

    data: bytes
    line: int
    offset: int
    share: float


@dataclass(frozen=True)
class Text:
    """A container's lines, as UTF-8."""

    container: Container
    encoding: str
    plain: bool
    """Whether the bytes are that already, and lines end in LF or CRLF."""

    @staticmethod
    def of(container: Container, encoding: str | None) -> "Text":
        with container.open() as stream:
            sample = stream.read(ENCODING_SAMPLE)
            if rest := stream.readline(limits.LINE_BYTES):  # end on a whole character, also in UTF-16
                sample += rest + bytes(len(rest) % 2)
        if encoding is None:
            found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, **_NOT_PROSE).best()
            if found is None:
                raise undecodable(container.name, "UTF-8, UTF-16 or Windows-1252")
            encoding = found.encoding
        encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
        lone_return = re.search(rb"\r[^\n]", sample[:_HEAD_BYTES])
        return Text(container, encoding, encoding in _UTF_8 and not lone_return)

    def blocks(
        self, size: int, skip: int = 0, is_open: Callable[[bytes], bool] = lambda _: False
    ) -> Iterator[Block]:
        """Runs of whole lines after the first `skip`. `is_open` tells a run that ends within a cell."""
        name = self.container.name
        with self.container.open_watched() as (raw, file):
            stream = raw if self.plain else io.TextIOWrapper(raw, self.encoding)

            def read(method: Callable[[int], str | bytes], amount: int) -> bytes:
                try:
                    data = method(amount)
                    return data.encode() if isinstance(data, str) else data
                except UnicodeError:
                    raise undecodable(name, self.encoding) from None

            def to_line_end() -> int:
                """Measuring first, where seeking is free, saves copying each block to finish its line."""
                if stream is not file:
                    return size
                start = file.tell()
                file.seek(size, io.SEEK_CUR)
                rest = len(file.readline(1 << 16))
                file.seek(start)
                return min(size + rest, total - start)

            offset = sum(len(read(stream.readline, limits.LINE_BYTES)) for _ in range(skip))
            line, done, total = skip + 1, 0, self.container.path.stat().st_size
            while data := read(stream.read, to_line_end()):
                if not data.endswith(b"\n"):
                    data += read(stream.readline, limits.LINE_BYTES)
                if len(data) - data.rfind(b"\n", 0, -1) > limits.LINE_BYTES:
                    where = f"{name}, line {line + data.count(10, 0, -1)}"
                    raise InputError(f"{where} is over the limit of {limits.LINE_BYTES >> 20} MB a line.")
                if is_open(data):
                    data += _rest_of_cell(partial(read, stream.readline, limits.LINE_BYTES))
                mark = len(codecs.BOM_UTF8) if offset == 0 and data.startswith(codecs.BOM_UTF8) else 0
                yield Block(_ended(data[mark:]), line, offset + mark, (file.tell() - done) / total)
                done = file.tell()
                line += count(data, b"\n")
                offset += len(data)

    def head(self, skip: int = 0) -> str:
        """Enough lines to judge the file by."""
        head = ""
        for block in self.blocks(_HEAD_BYTES, skip):
            head += block.data.decode(errors="replace")
            if (head.count("\n") > 20 and not head.isspace()) or len(head) > limits.LINE_BYTES:
                break
        if 20 * len(re.findall(r"[\0-\x08\x0e-\x1a]", head[:4096])) > len(head[:4096]):
            raise InputError(
                f"{self.container.name} is not a table of text, or else needs --encoding, as in --encoding "
                "utf-16-le. Other formats that can be read: xlsx, Parquet, ARFF, LIBSVM, idx, npy and npz."
            )
        return head

    @property
    def remark(self) -> str:
        usual = self.encoding in _UTF_8
        return "" if usual else f"{self.container.name}: read as {self.encoding}; --encoding names another."

    def parts(self, dialect: Dialect, skip: int, text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        container = self.container
        by_reference &= self.plain and not container.packed and not container.temporary
        for data, line, offset, share in self.blocks(source.PART_BYTES, skip, dialect.punctuation.is_open):
            if by_reference:
                read = partial(_read_range, dialect, container.path, offset, len(data), line, text)
                yield Part(read, share)
            elif not data.isspace():
                yield Part(partial(dialect.read, data, line, text), share)


def open_delimited(text: Text, head: str, options: ReadOptions, expected: Expected) -> Source:
    name = text.container.name
    hint = re.match(r'"?sep=([^\w"\r\n])"?\r?\n', head)  # as Excel writes it
    if hint:
        head = "\n" + head[hint.end() :]
    punctuation = Punctuation(options.delimiter or (hint[1] if hint else _find_delimiter(head, expected)))
    found = list(islice(punctuation.records(head), SAMPLE_ROWS))
    if not found:
        raise InputError(f"{name} is empty. Check that it is the right file.")
    records = [list(map(str.strip, record)) for _, _, record in found]
    layout = find_layout(name, records, options.header, expected)
    skip = found[layout.start - 1][1] if layout.named else found[layout.start][0]
    header = tuple(records[layout.titles]) if layout.named else ()
    dialect = Dialect(name, punctuation, layout.names, layout.fields, header)
    rows = [record for record in records[layout.start :] if tuple(record) != header]
    dialect = with_types(dialect, rows, options.decimal)
    parts = partial(text.parts, dialect, skip)
    remarks = [text.remark, layout.remark(name)]
    if dialect.decimal == "," and not options.decimal:
        remarks.append(f"{name}: numbers are read with a decimal comma; --decimal . says otherwise.")
    return Source(name, layout.names, parts, layout.named, remark=" ".join(filter(None, remarks)))


def with_types(dialect: Dialect, records: Sequence[Record], decimal: str | None) -> Dialect:
    """Add what the first rows say of the columns. It makes reading quick; later rows may overrule it."""
    rows = [record for record in records if len(record) >= len(dialect.names)]
    rows = rows[: max(40, _TYPED_CELLS // len(dialect.names))]
    columns = [set(column) for column in zip(*rows, strict=False)]
    spellings = set().union(*columns)
    gaps = set(filter(cells.is_gap, spellings))
    numbers = {cell for cell in spellings if cells.is_number(cell) and not cells.is_code(cell)}
    numeric = {
        name: (column - gaps, max(column & gaps, default=""))
        for name, column in zip(dialect.names, columns, strict=False)
        if column - gaps <= numbers and not column <= gaps and not _may_be_codes(column - gaps)
    }
    decimal = decimal or cells.decimal_mark([column for column, _ in numeric.values()])
    decimal = decimal or ("." if dialect.punctuation.delimiter == "," else None)
    pixels = len(dialect.names) >= 16 and all(
        c.isdecimal() and len(c) < 4 and int(c) < 256 for c in spellings
    )
    return replace(
        dialect, decimal=decimal, numeric={n: gap for n, (_, gap) in numeric.items()}, pixels=pixels
    )


def _may_be_codes(column: set[str]) -> bool:
    """Long digits of one length, such as ZIP codes, may have a leading zero further down."""
    length = len(next(iter(column)))
    return (
        length >= 5 and len(column) > 5 and all(len(cell) == length and cell.isdecimal() for cell in column)
    )


def _find_delimiter(head: str, expected: Expected) -> str:
    """The mark that cuts most lines into equally many fields. In a tie, the one least used inside cells."""
    first_line = head.lstrip().partition("\n")[0].strip('"\r ')
    if len(expected.names) <= 3 and first_line.casefold() in expected.names:
        return "\t"  # a single column, whose cells may hold any of the marks
    if head.count("\n", 0, 1 << 15) > 10:  # enough to go by
        head = head[: head.find("\n", 1 << 15) + 1 or None]
    shares, samples = {}, {}
    for mark in "\t;|," if expected.phrases else "\t;|, ":
        samples[mark] = records = Punctuation(mark).sample(head, 40) if mark in head else []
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


def _rest_of_cell(read_line: Callable[[], bytes]) -> bytes:
    rest = bytearray()
    quotes = 1
    while quotes % 2 and len(rest) < _QUOTED_BYTES and (line := read_line()):
        rest += line
        quotes += line.count(b'"')
    return bytes(rest)


def _ended(data: bytes) -> bytes:
    """With exactly one line break at the end."""
    if data.endswith(b"\n") and not data.endswith((b"\n\n", b"\n\r\n")):
        return data
    return data.rstrip(b"\r\n\x1a") + b"\n"


def _read_range(
    dialect: Dialect, path: Path, offset: int, size: int, line: int, text: frozenset[str]
) -> Table:
    with Container(dialect.name, path).open() as file:
        file.seek(offset)
        return dialect.read(_ended(file.read(size)), line, text)
