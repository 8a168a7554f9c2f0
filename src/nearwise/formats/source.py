"""What every reader gives: the columns now, and the rows on demand."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Literal

import polars as pl

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.table import MixedColumns, Table, stacked
from nearwise.runtime import pool
from nearwise.wording import counted

PART_BYTES = 8 << 20
"""The size of a part: thousands of rows of pixels, so that the set-up of a parse counts for little."""
LABEL_NAMES = ("label", "class", "target", "y")

Kind = Literal["number", "category", "index", "nested"]


@dataclass(frozen=True)
class Part:
    """A run of rows, still to be read. It can be pickled, and read in another process."""

    read: Callable[[], Table]
    share: float = 1.0
    """How much of the whole source it is."""

    @staticmethod
    def of(table: Table, share: float = 1.0) -> "Part":
        """A part that carries its rows. Unlike a lambda, this can be pickled."""
        return Part(partial(replace, table), share)


@dataclass(frozen=True)
class Expected:
    """What the training file held. It settles what an input leaves in doubt, such as its header."""

    names: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    decimal: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    """For each column that a model uses, by its folded name: "number", "category" or "text"."""
    is_input: bool = False
    """Whether this is the input to be labelled."""
    phrases: bool = False
    """Whether a line may be one value with spaces in it, as in a file of labels."""


ANYTHING = Expected()


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    names: tuple[str, ...]
    parts: Callable[[frozenset[str], bool], Iterator[Part]]
    """Gives the parts. It takes the columns to keep as text, and whether a part may hold only a path."""
    named: bool = True
    """Whether the names are the file's own. If not, only a column's position says what it is."""
    label: str | None = None
    """The column that the format itself marks as the label."""
    id: str | None = None
    declared: Mapping[str, Kind] = field(default_factory=dict)
    """What the format says that a column is. It outranks any guess from the cells."""
    decimal: str | None = None
    """The decimal mark, where an option, the cells or the training file settled one."""
    image: tuple[int, int] | None = None
    sparse: bool = False
    """Whether a column that is not mentioned is all zeros."""
    whole: Callable[[frozenset[str]], Table] | None = None
    """A quicker way to all rows than joining the parts."""
    remark: str = ""

    def __post_init__(self) -> None:
        limits.check_columns(self.name, len(self.names))
        if not self.names:
            raise self.empty()

    def read(self, text: frozenset[str] = frozenset()) -> Table:
        """All rows, with the columns in `text` as they were typed."""
        try:
            table = self.whole(text) if self.whole else self._joined(self.parts(text, False))
        except MixedColumns as mixed:  # a word turned up in a column that earlier parts read as numbers
            return self.read(text | mixed.names)
        if not len(table):
            raise self.empty()
        return table

    def mapped(self, change: Callable[[Table], Table]) -> "Source":
        """The same source, with `change` applied to each part once it is read."""

        def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
            for part in self.parts(text, by_reference):
                yield Part(partial(_changed, change, part.read), part.share)

        return replace(self, parts=parts, whole=None)

    def empty(self) -> InputError:
        return InputError(f"{self.name} has no rows of data. Check that it is the right file.")

    def sample(self, text: frozenset[str] = frozenset()) -> Table:
        """The first part that has rows."""
        for table in filter(len, (part.read() for part in self.parts(text, False))):
            return table
        raise self.empty()

    def _joined(self, parts: Iterator[Part]) -> Table:
        if len(first := list(islice(parts, 2))) == 1:
            return first[0].read()
        # Parts are parsed while this thread fetches the next and stacks the last.
        with ThreadPoolExecutor(at_once := min(4, pool.thread_count())) as readers:
            started = (readers.submit(copy_context().run, part.read) for part in chain(first, parts))
            tables = filter(len, (one.result() for one in pool.ahead(started, at_once)))
            for table in tables:
                return stacked(chain([table], tables))
        raise self.empty()


def _changed(change: Callable[[Table], Table], read: Callable[[], Table]) -> Table:
    return change(read())


def runs(count: int, row_bytes: int) -> list[tuple[slice, float]]:
    """Cut `count` rows into parts, and give each one's rows and its share of them all."""
    return [(rows, (rows.stop - rows.start) / count) for rows in pool.spans(count, PART_BYTES, row_bytes)]


def check_label_count(name: str, rows: int, labels: pl.Series | None) -> None:
    if labels is not None and len(labels) != rows:
        counts = f"{counted(rows, 'row')} but {counted(len(labels), 'label')}"
        raise InputError(f"{name} has {counts}. Give one a row.")


def warn_of_empty(origin: str, places: Sequence[int]) -> None:
    if places:
        rows = counted(len(places), "row")
        progress.warn(f"{origin} {places[0]}: left out {rows} of empty cells, with no answer or number.")


def column_names(header: Iterable[str]) -> tuple[str, ...]:
    """Names that are trimmed, present and all different. Repeats are numbered as by pandas and R."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header, 1):
        if not cell.isascii() and re.search(r"[\ud800-\udfff]", cell):
            raise InputError(f"The column name {cell!r} holds half of a character. Correct it.")
        name = stem = unicodedata.normalize("NFC", cell.strip()) or f"column{position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return tuple(names)
