"""A file's text, as runs of whole lines of UTF-8."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import limits, source
from nearwise.formats.container import Container, undecodable
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.source import Part
from nearwise.formats.table import Table

ENCODING_SAMPLE = 4 << 20
_HEAD_BYTES = 1 << 18
"""Holds over a hundred rows of MNIST's pixels."""
_QUOTED_BYTES = 1 << 20
"""How far a block grows to close a quote: eight times the longest cell of a spreadsheet."""

# These settings take the first encoding that decodes. Judged as prose, a table in UTF-8 can lose.
_decode = partial(
    charset_normalizer.from_bytes,
    cp_isolation=["utf_8", "utf_16", "cp1252"],
    chunk_size=1,
    threshold=100,
    language_threshold=2,
    preemptive_behaviour=False,
)


class Block(NamedTuple):
    """Whole lines, with the first one's number and offset, and their share of the file."""

    data: bytes
    line: int
    offset: int
    share: float


@dataclass(frozen=True)
class Text:
    """UTF-8 whose lines end in LF or CRLF. Any other text is first copied into that form."""

    container: Container

    @staticmethod
    def of(container: Container, encoding: str | None) -> "Text":
        name = container.name
        with container.open() as (stream, _):
            start, rest = stream.read(ENCODING_SAMPLE), stream.readline(limits.LINE_BYTES)
        sample = start + (rest + bytes(len(rest) % 2))  # whole lines, also in UTF-16
        if encoding is None:
            if (found := _decode(sample).best()) is None:
                raise undecodable(name, "UTF-8, UTF-16 or Windows-1252")
            encoding = found.encoding
            if encoding == "cp1252":  # nearly any bytes are that, so only a person can tell if it is right
                word = next(word for word in re.split(r"[\n\r\t ,;|]", str(found)) if not word.isascii())[:40]
                progress.warn(
                    f'{name} is not UTF-8, and is read as Windows-1252, as in "{word}". If that is garbled, '
                    f"name its encoding with {progress.option('encoding')}."
                )
        is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
        if not is_utf8 or has_lone_return(sample[:_HEAD_BYTES]):
            return Text(container.unpacked(encoding=encoding))
        return Text(container)

    def blocks(
        self, size: int, skip: int = 0, is_open: Callable[[bytes], bool] = lambda _: False
    ) -> Iterator[Block]:
        """Runs of whole lines after the first `skip`. `is_open` tells a run that ends within a cell."""
        name, total = self.container.name, self.container.path.stat().st_size
        with self.container.open() as (stream, file):
            read_line = partial(stream.readline, limits.LINE_BYTES)

            def to_line_end() -> int:
                """Measuring first, where seeking is free, saves copying each block to finish its line."""
                if stream is not file:
                    return size
                start = file.tell()
                file.seek(size, io.SEEK_CUR)
                rest = len(file.readline(1 << 16))
                file.seek(start)
                return min(size + rest, total - start)

            if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                stream.seek(0)
            for _ in range(skip):
                read_line()
            line, done, before = skip + 1, 0, b""
            while data := stream.read(to_line_end()):
                line += count(before, b"\n")
                if not data.endswith(b"\n"):
                    data += read_line()
                limits.check_unpacked(name, stream.tell(), file.tell())
                if len(data) - data.rfind(b"\n", 0, -1) > limits.LINE_BYTES:
                    where = f"{name}, line {line + data.count(10, 0, -1)}"
                    raise InputError(f"{where} is over the limit of {limits.LINE_BYTES >> 20} MB a line.")
                if is_open(data):
                    data += _rest_of_cell(read_line)
                yield Block(_ended(data), line, stream.tell() - len(data), (file.tell() - done) / total)
                before, done = data, file.tell()

    def head(self, skip: int = 0) -> str:
        """Enough whole lines to recognise the format and its dialect by."""
        head, lines = "", 0
        for block in self.blocks(_HEAD_BYTES // 16, skip):
            head += block.data.decode(errors="replace")
            lines += 0 if head.isspace() else block.data.count(b"\n")
            if lines > (20 if len(head) > _HEAD_BYTES else 2 * SAMPLE_ROWS) or len(head) > limits.LINE_BYTES:
                break
        if 20 * len(re.findall(r"[\0-\x08\x0e-\x1a]", head[:4096])) > len(head[:4096]):
            raise InputError(
                f"{self.container.name} is not a table of text, or else needs its encoding named, as in "
                f"{progress.option('encoding', 'utf-16-le')}. "
                "Other formats that can be read: xlsx, Parquet, ARFF, LIBSVM, idx, npy and npz."
            )
        return head

    def parts(
        self,
        read: Callable[[bytes, int], Table],
        skip: int,
        is_open: Callable[[bytes], bool],
        by_reference: bool,
    ) -> Iterator[Part]:
        """The blocks, each to be parsed by `read`, which takes its bytes and its first line's number."""
        file = self.container
        for data, line, offset, share in self.blocks(source.PART_BYTES, skip, is_open):
            if by_reference and not file.packed and not file.temporary:
                yield Part(partial(_read_range, read, file.name, file.path, offset, len(data), line), share)
            elif not data.isspace():
                yield Part(partial(read, data, line), share)


def count(data: bytes, byte: bytes) -> int:
    """Count one byte's occurrences, several times quicker than `bytes.count`."""
    text = np.frombuffer(data, np.uint8)
    step = 1 << 18  # the comparison's result stays in the cache
    return sum(int(np.count_nonzero(text[at : at + step] == byte[0])) for at in range(0, len(text), step))


def has_lone_return(data: bytes) -> bool:
    """Whether some line ends in CR alone."""
    text = np.frombuffer(data, np.uint8)
    return b"\r" in data and bool((text[np.flatnonzero(text[:-1] == 13) + 1] != 10).any())


def _rest_of_cell(read_line: Callable[[], bytes]) -> bytes:
    rest = bytearray()
    quotes = 1
    while quotes % 2 and len(rest) < _QUOTED_BYTES and (line := read_line()):
        rest += line
        quotes += line.count(b'"')
    return bytes(rest)


def _ended(data: bytes) -> bytes:
    """The same lines with exactly one line break at the end."""
    if data.endswith(b"\n") and not data.endswith((b"\n\n", b"\n\r\n")):
        return data
    return data.rstrip(b"\r\n\x1a") + b"\n"


def _read_range(
    read: Callable[[bytes, int], Table], name: str, path: Path, offset: int, size: int, line: int
) -> Table:
    with Container(name, path).open() as (_, file):
        file.seek(offset)
        return read(_ended(file.read(size)), line)
