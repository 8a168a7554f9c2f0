"""How a file separates and quotes its cells."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import cast

from nearwise.formats import limits
from nearwise.formats.lines import count

# The limit on a cell's length belongs to the module, so a private instance leaves the caller's limit alone.
_spec = cast(ModuleSpec, find_spec("_csv"))
_csv = module_from_spec(_spec)
cast(Loader, _spec.loader).exec_module(_csv)
_csv.field_size_limit(limits.LINE_BYTES)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    """A space stands for any run of spaces and tabs."""

    def records(self, text: str, *, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
        """The lines before each record and up to its end, and its cells. Only `strict` gives empty ones."""
        lines: Iterator[str] = io.StringIO(text, newline=None)
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        ended = False

        def watched() -> Iterator[str]:
            nonlocal ended
            yield from lines
            ended = True

        reader = _csv.reader(watched(), delimiter=self.delimiter, skipinitialspace=True)
        before = 0
        for record in reader:
            if strict and ended:  # only an open quote makes the reader look past the last line
                raise OpenQuote(before)
            if strict or any(map(str.strip, record)):
                yield before, reader.line_num, record or [""]
            before = reader.line_num

    def sample(self, text: str, count: int) -> list[list[str]]:
        """The first records, trimmed."""
        return [list(map(str.strip, record)) for _, _, record in islice(self.records(text), count)]

    def with_doubled_quotes(self, data: bytes) -> bytes:
        """Respell the cells that make sense only with a backslash before each quote, as Spark writes them."""
        if b"\\" not in data or b'\\"' not in data:  # one byte is found far sooner than two
            return data
        cell = rb'(?s)(?<![^\n %s])(?:"(?:[^"]++|"")*+"|("(?:[^"\\]++|\\.)*+"))(?= *[%s\r\n])'
        respelt = partial(re.compile(rb'\\(?:(")|(\\))').sub, rb"\1\1\2")
        mark = re.escape(self.delimiter.encode())
        return re.sub(cell % (mark, mark), lambda one: respelt(one[1]) if one[1] else one[0], data)

    def is_open(self, data: bytes) -> bool:
        """Whether `data` ends inside a quoted cell."""
        if b'"' not in data or count(data, b'"') % 2 == 0:
            return False
        cell = rb'(?<![^\n %s])"(?:[^"]++|"")*+("?)' % re.escape(self.delimiter.encode())
        return b"" in re.findall(cell, data)[-1:]


class OpenQuote(Exception):
    """A quote is never closed. The argument is the number of lines before its record."""
