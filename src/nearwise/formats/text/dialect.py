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
from nearwise.formats.data_file import count_byte

# The limit on a cell's length belongs to the module, so a private instance leaves the caller's limit alone.
_spec = cast(ModuleSpec, find_spec("_csv"))
_csv = module_from_spec(_spec)
cast(Loader, _spec.loader).exec_module(_csv)
_csv.field_size_limit(limits.LINE_BYTES)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    """A space stands for any run of spaces and tabs."""

    def records(self, text: str) -> Iterator[tuple[int, int, list[str], bool]]:
        """For each record: the lines before it and up to its end, its cells, and whether its quotes close."""
        lines = io.StringIO(text, newline=None).readlines()
        if self.delimiter == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        # Only an open quote draws the added line into a record that began before it.
        reader = _csv.reader([*lines, ""], delimiter=self.delimiter, skipinitialspace=True)
        while (before := reader.line_num) < len(lines):
            record = next(reader) or [""]
            yield before, reader.line_num, record, reader.line_num <= len(lines)

    def sample(self, text: str, count: int) -> dict[range, list[str]]:
        """The trimmed cells of the first records that are not blank, by the lines that each one spans."""
        found = islice((one for one in self.records(text) if any(map(str.strip, one[2]))), count)
        return {range(before, end): list(map(str.strip, cells)) for before, end, cells, _ in found}

    def as_standard_csv(self, data: bytes) -> bytes:
        """The same lines with a quote in a cell doubled, where Spark has put a backslash before it."""
        if b"\\" not in data or b'\\"' not in data:  # one byte is found far sooner than two
            return data
        cell = rb'(?s)(?<![^\n %s])(?:"(?:[^"]++|"")*+"|("(?:[^"\\]++|\\.)*+"))(?= *[%s\r\n])'
        respelt = partial(re.compile(rb'\\(?:(")|(\\))').sub, rb"\1\1\2")
        mark = re.escape(self.delimiter.encode())
        return re.sub(cell % (mark, mark), lambda one: respelt(one[1]) if one[1] else one[0], data)

    def is_open(self, data: bytes) -> bool:
        """Whether `data` ends inside a quoted cell."""
        if b'"' not in data or count_byte(data, b'"') % 2 == 0:
            return False
        cell = rb'(?<![^\n %s])"(?:[^"]++|"")*+("?)' % re.escape(self.delimiter.encode())
        return b"" in re.findall(cell, data)[-1:]
