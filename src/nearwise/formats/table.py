"""The cells of a file, whatever its format."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.matrices import IN_MEMORY, SLAB_BYTES, Matrix, Rows, Stack, narrowed
from nearwise.runtime.pool import spans

_LINE_BITS = 44
"""The bits of a row's place that hold its line. The rest leave room for half a million files."""
_PLAIN_CELLS = IN_MEMORY // 16
"""Past so many cells of text, a column that repeats itself is held as codes: slower, but far smaller."""
_TRIMMED = pl.first().str.strip_chars().str.strip_chars_end("\0").str.normalize("NFC").fill_null("")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text are in `words`. All others are in `numbers`, in order, with NaN for a gap.

    No series bears its column's name, because Polars takes names such as `*` and `^a$` for patterns.
    """

    names: tuple[str, ...]
    numbers: Matrix
    words: Mapping[str, pl.Series]
    origins: tuple[str, ...]
    """For each file, the words that go before a row's number in a message, as in "train.csv, line"."""
    places: NDArray[np.int64]
    """For each row, its number in its file. The bits above `_LINE_BITS` give the file, among `origins`."""
    decimal: str | None = None
    _distinct: dict[str, tuple[pl.Series, NDArray[Any]]] = field(default_factory=dict, init=False)

    @staticmethod
    def of(
        columns: Mapping[str, pl.Series], origin: str, places: NDArray[np.int64], decimal: str | None
    ) -> "Table":
        """Gather columns that are each text or of a plain number type. The numbers are copied."""
        words = {name: column for name, column in columns.items() if column.dtype == pl.String}
        plain = {str(at): columns[name] for at, name in enumerate(columns) if name not in words}
        none = np.empty((len(places), 0), np.uint8)
        numbers = pl.DataFrame(plain).to_numpy(order="c", writable=True) if plain else none
        return Table(tuple(columns), narrowed(numbers), words, (origin,), places, decimal)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def slots(self) -> dict[str, int]:
        """Where each column of numbers is in `numbers`."""
        return {name: slot for slot, name in enumerate(n for n in self.names if n not in self.words)}

    def where(self, row: int, name: str = "") -> str:
        """The place of a row, or of its cell in the column `name`, for a message."""
        origin, line = divmod(int(self.places[row]), 1 << _LINE_BITS)
        return f'{self.origins[origin]} {line}, column "{name}"' if name else f"{self.origins[origin]} {line}"

    def bad_cell(self, row: int, name: str, fault: str) -> InputError:
        """An error that gives a cell's place and its text, and then the `fault`."""
        return InputError(f'{self.where(row, name)}: "{self.text(name)[row][:60]}" {fault}')

    def text(self, name: str) -> pl.Series:
        """A column as trimmed text; a gap is blank."""
        if name in self.words:
            return _trimmed(self.words[name].cast(pl.String))
        return cells.spell(self.numbers[:, self.slots[name]])

    def distinct(self, name: str) -> tuple[pl.Series, NDArray[Any]]:
        """A column's different texts, and each row's position among them."""
        if name not in self._distinct:
            if name in self.words:
                self._distinct[name] = _factorised(self.words[name].cast(pl.String))
            else:
                values, positions = np.unique(self.numbers[:, self.slots[name]], return_inverse=True)
                self._distinct[name] = cells.spell(values), positions
        return self._distinct[name]

    def matrix(self, names: Sequence[str], rows: slice = slice(None)) -> Matrix:
        """Some columns of numbers: a view where they lie side by side."""
        slots = [self.slots[name] for name in names]
        first = slots[0] if slots else 0
        if slots == list(range(first, first + len(slots))):
            return self.numbers[rows, first : first + len(slots)]
        return self.numbers[rows].take(slots, axis=1)

    def values(self, names: Sequence[str]) -> Matrix:
        """Some columns as floats, with NaN for a cell that is no number."""
        values = np.empty((len(self), len(names)))
        plain = np.array([name in self.slots for name in names], np.bool_)
        values[:, plain] = self.matrix([name for name in names if name in self.slots])
        for at in np.flatnonzero(~plain).tolist():
            values[:, at] = cells.to_numbers(self.text(names[at]), self.decimal)[0]
        return values

    def frame(self) -> pl.DataFrame:
        """The cells, with null for a gap and whole numbers as integers."""
        columns = {name: self.text(name).replace("", None) for name in self.words}
        for name, slot in self.slots.items():
            series = pl.Series(self.numbers[:, slot], nan_to_null=True)
            whole = series.dtype.is_float() and ((series == series.round()) & (series.abs() < 2**53)).all()
            columns[name] = series.cast(pl.Int64) if whole else series
        return pl.DataFrame({name: columns[name] for name in self.names})

    def rows(self, start: int, stop: int) -> "Table":
        """A run of rows, with no copy."""
        words = {name: column[start:stop] for name, column in self.words.items()}
        return replace(self, numbers=self.numbers[start:stop], words=words, places=self.places[start:stop])

    def take(self, rows: Rows) -> "Table":
        chosen = np.arange(len(self))[rows]
        numbers = Stack(self.numbers.shape[1])
        for slab in spans(len(chosen), SLAB_BYTES, self.numbers[:1].nbytes):
            numbers.add(self.numbers[chosen[slab]])
        words = {name: column.gather(chosen) for name, column in self.words.items()}
        return replace(self, numbers=numbers.finish(), words=words, places=self.places[chosen])

    def arranged(self, names: Sequence[str], text: Collection[str] = ()) -> "Table":
        """The columns `names`, with those in `text` as text. One that is not here is all zeros."""
        if tuple(names) == self.names and not any(name in self.slots for name in text):
            return self
        words = {name: self.words[name] for name in names if name in self.words}
        words |= {name: self.text(name) for name in names if name in text and name in self.slots}
        numeric = [name for name in names if name not in words]
        present = [name for name in numeric if name in self.slots]
        numbers = self.matrix(present)
        if present != numeric:
            numbers = np.zeros((len(self), len(numeric)), numbers.dtype)
            numbers[:, [name in self.slots for name in numeric]] = self.matrix(present)
        return replace(self, names=tuple(names), numbers=numbers, words=words)

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """Only the columns in `names`, each under its new name."""
        if names.keys() == set(self.names) and list(names) == list(names.values()):
            return self
        table = self.arranged([name for name in self.names if name in names])
        words = {names[name]: column for name, column in table.words.items()}
        return replace(table, names=tuple(names[name] for name in table.names), words=words)

    def with_text(self, name: str, column: pl.Series) -> "Table":
        return replace(self, names=(*self.names, name), words={**self.words, name: column})


class Ragged(InputError):
    """Lines with too few or too many fields. In `table` each keeps its first cell, for it may be a footer."""

    def __init__(self, table: Table, faults: dict[int, str]) -> None:
        super().__init__(faults[min(faults)])
        self.table, self.faults = table, faults


class MixedColumns(Exception):
    """These columns hold numbers in some tables and text in others."""

    def __init__(self, names: set[str]) -> None:
        self.names = names


def stacked(tables: Iterable[Table]) -> Table:
    """Tables with the same columns, end to end. Only one of them is held at a time."""
    origins: dict[str, int] = {}
    places, decimals = [], set()
    words: dict[str, list[pl.Series]] = {}
    types: dict[str, type[pl.DataType]] = {}
    numbers, rows = None, 0
    for table in tables:
        if numbers is None:
            numbers, words = Stack(len(table.slots)), {name: [] for name in table.words}
        if mixed := words.keys() ^ table.words.keys():
            raise MixedColumns(mixed)
        numbers.add(table.numbers)
        rows += len(table)
        if not types and rows * len(words) > _PLAIN_CELLS:
            repeats = {name: 16 * column.n_unique() < len(column) for name, column in table.words.items()}
            types = {name: pl.Categorical if repeats[name] else pl.String for name in words}
            words = {name: [piece.cast(types[name]) for piece in pieces] for name, pieces in words.items()}
        for name, column in table.words.items():
            words[name].append(column.cast(types.get(name, pl.String)))
        places.append(table.places + (origins.setdefault(table.origins[0], len(origins)) << _LINE_BITS))
        decimals.add(table.decimal)
    assert numbers is not None
    decimals.discard(None)
    columns = {name: pl.concat(pieces) for name, pieces in words.items()}
    decimal = decimals.pop() if len(decimals) == 1 else None
    return Table(table.names, numbers.finish(), columns, tuple(origins), np.concatenate(places), decimal)


def _trimmed(column: pl.Series) -> pl.Series:
    """Strip padding, and join accents to their letters, which macOS stores apart."""
    return column.to_frame().select(_TRIMMED).to_series()


def _factorised(column: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    if len(column) == 1:  # as most of a server's requests are
        return _trimmed(column), np.zeros(1, np.uint8)
    column = column.fill_null("") if column.null_count() else column
    spellings = column.unique().sort()
    codes, trimmed = column.cast(pl.Enum(spellings)).to_physical().to_numpy(), _trimmed(spellings)
    if trimmed.equals(spellings):
        return trimmed, codes
    texts = trimmed.unique().sort()
    return texts, trimmed.cast(pl.Enum(texts)).to_physical().to_numpy().take(codes)
