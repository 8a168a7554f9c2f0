"""What a format's module is given: a file, with its first bytes, and its text as runs of whole lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import charset_normalizer
import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.container import Container, undecodable
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.source import Expected
from nearwise.options.files import ReadOptions

ENCODING_SAMPLE = 4 << 20
_HEAD_BYTES = 1 << 18
"""About how much text a format is recognised by: over a hundred rows of MNIST's pixels."""
_QUOTED_BYTES = 1 << 20
"""How far a block grows to close a quote: eight times the longest cell of a spreadsheet."""

# These settings take the first encoding that decodes. The defaults expect prose, and misjudge some tables.
_decode = partial(
    charset_normalizer.from_bytes,
    cp_isolation=["utf_8", "utf_16", "cp1252"],
    chunk_size=1,
    threshold=100,
    language_threshold=2,
    preemptive_behaviour=False,
)


@dataclass(frozen=True)
class DataFile:
    container: Container
    options: ReadOptions
    expected: Expected

    @property
    def name(self) -> str:
        return self.container.name

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, unpacked. An archive of several files has none."""
        return self.container.start(32) if len(self.container.members) < 2 else b""

    @cached_property
    def text(self) -> Container:
        """The file as UTF-8 whose lines end in LF or CRLF. Any other text is first copied into that form."""
        name, encoding = self.name, self.options.encoding
        with self.container.open() as (stream, _):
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
            return self.container.unpacked(encoding=encoding)
        return self.container

    def blocks(
        self, size: int, skip: int = 0, is_open: Callable[[bytes], bool] = lambda _: False
    ) -> Iterator[tuple[bytes, int, int, float]]:
        """The lines after the first `skip`, in runs of about `size` bytes. One that `is_open` grows.

        With each run come its first line's number, its offset in the file, and its share of the file.
        """
        name, total = self.name, self.text.path.stat().st_size
        with self.text.open() as (stream, file):
            read_line = partial(stream.readline, limits.LINE_BYTES)

            def to_line_end() -> int:
                """How much to read. A plain file is measured first, which saves a copy to finish the line."""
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
                line += count_byte(before, b"\n")
                if not data.endswith(b"\n"):
                    data += read_line()
                limits.check_unpacked(name, stream.tell(), file.tell())
                if len(data) - data.rfind(b"\n", 0, -1) > limits.LINE_BYTES:
                    where = f"{name}, line {line + data.count(10, 0, -1)}"
                    raise InputError(f"{where} is over the limit of {limits.LINE_BYTES >> 20} MB a line.")
                if is_open(data):
                    data += _rest_of_cell(read_line)
                yield ended(data), line, stream.tell() - len(data), (file.tell() - done) / total
                before, done = data, file.tell()

    @cached_property
    def head(self) -> str:
        return self.first_lines(0)

    def first_lines(self, skip: int) -> str:
        """Enough of the lines after the first `skip` to recognise the format and its dialect by."""
        head, lines = "", 0
        for data, *_ in self.blocks(_HEAD_BYTES // 16, skip):
            head += data.decode(errors="replace")
            lines += 0 if head.isspace() else data.count(b"\n")
            if lines > (20 if len(head) > _HEAD_BYTES else 2 * SAMPLE_ROWS) or len(head) > limits.LINE_BYTES:
                break
        if 20 * len(re.findall(r"[\0-\x08\x0e-\x1a]", head[:4096])) > len(head[:4096]):
            raise InputError(
                f"{self.name} is not a table of text, or else needs its encoding named, as in "
                f"{progress.option('encoding', 'utf-16-le')}. "
                "Other formats that can be read: xlsx, Parquet, ARFF, LIBSVM, idx, npy and npz."
            )
        return head


def count_byte(data: bytes, byte: bytes) -> int:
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


def ended(data: bytes) -> bytes:
    """The same lines with exactly one line break at the end."""
    if data.endswith(b"\n") and not data.endswith((b"\n\n", b"\n\r\n")):
        return data
    return data.rstrip(b"\r\n\x1a") + b"\n"
