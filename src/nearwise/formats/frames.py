"""Tables whose cells have types: the columns of frames, workbooks and Parquet, and Python's values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import compress
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.formats import cells, limits, source
from nearwise.formats.header import SAMPLE_ROWS
from nearwise.formats.source import Kind, Part, Source, column_names
from nearwise.formats.table import Table

Values = pl.Series | Sequence[object]
"""A column: typed already, or Python's values in any mix of types."""

_EXACT = 2**53
"""A float holds every whole number below this."""
_FEWEST_ROWS = 4096
"""The least rows in a part of a wide frame. With fewer, the calls for each column outweigh the copying."""
_NESTED = (list, tuple, set, dict, np.ndarray)
_LENGTHS = pl.first().cast(pl.List(pl.Float32)).list.len()
_ONE_LENGTH = pl.when(_LENGTHS.min() == _LENGTHS.max()).then(_LENGTHS.max())
_PERIODS = {"Y-DEC": "y", "Q-DEC": "q", "M": "mo", "W-SUN": "w", "D": "d", "h": "h", "min": "m", "s": "s"}
"""pandas stores a period as a count of units since 1970. A count of any other unit stays a number."""


class Schema:
    """How typed columns become a table's. A column of vectors becomes `name[0]`, `name[1]` and so on."""

    def __init__(
        self, name: str, types: dict[str, Any], column_at: Callable[[int], pl.LazyFrame], decimal: str | None
    ) -> None:
        """`column_at` gives the column at a position. Only lists of numbers are read, to measure them."""
        self.name, self.decimal = name, decimal
        self.declared: dict[str, Kind] = {}
        self._widths: dict[int, int] = {}
        for at, (heading, kind) in enumerate(types.items()):
            listed = isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric()
            if listed and (width := column_at(at).select(_ONE_LENGTH).collect().item()):
                self._widths[at] = width
            elif kind.is_nested() or kind.is_object():
                self.declared[heading] = "nested"
            elif isinstance(kind, pl.Categorical | pl.Enum):
                self.declared[heading] = "category"
        limits.check_columns(name, sum(self._widths.values()))
        self.names = column_names(
            f"{heading}[{item}]" if at in self._widths else heading
            for at, heading in enumerate(types)
            for item in range(self._widths.get(at, 1))
        )

    def table(self, columns: Sequence[pl.Series], places: NDArray[np.int64], text: frozenset[str]) -> Table:
        flat: list[pl.Series] = []
        for at, column in enumerate(column.alias("") for column in columns):
            if width := self._widths.get(at):
                vectors = column.list.to_array(width) if column.dtype == pl.List else column
                flat += vectors.arr.to_struct(list(map(str, range(width)))).struct.unnest().get_columns()
            else:
                flat.append(column)
        plain = {name: self._plain(one, name in text) for name, one in zip(self.names, flat, strict=True)}
        return Table.of(plain, f"{self.name}, row", places, self.decimal)

    def _plain(self, column: pl.Series, as_text: bool) -> pl.Series:
        """The column as text, or as numbers of a type that NumPy has."""
        kind = column.dtype
        if isinstance(kind, pl.Extension):
            values, metadata = column.ext.storage(), kind.ext_metadata() or ""
            if unit := _PERIODS.get(metadata.removeprefix('{"freq": "').removesuffix('"}')):
                start = pl.datetime(1969, 12, 22) if unit == "w" else pl.datetime(1970, 1, 1)
                values = pl.select(start.dt.offset_by(pl.lit(values.cast(str)) + unit)).to_series()
            return self._plain(values, as_text)
        if kind.is_nested() or kind == pl.Binary:
            return spelt(column.to_list())
        if kind == pl.Boolean:
            return column.cast(pl.String).str.to_titlecase()
        if kind == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        elif not kind.is_numeric():
            return column.cast(pl.String)
        elif not kind.is_float() and (as_text or _is_too_long(column)):
            return _pointed(column.cast(pl.String), self.decimal)
        elif kind.is_decimal():
            return column.cast(pl.Float64)
        return _pointed(cells.spell(column.to_numpy()), self.decimal) if as_text else column


def open_columns(
    name: str,
    headings: Iterable[str],
    values: Sequence[Values],
    decimal: str | None,
    labels: pl.Series | None = None,
    places: NDArray[np.int64] | None = None,
) -> Source:
    """Open columns in memory. `decimal` is the mark of numbers held as text; `places` number the rows."""
    columns = [_typed(column, decimal) for column in values]
    count = max(map(len, columns), default=0)
    source.check_label_count(name, count, labels)
    if labels is not None:
        headings, columns = [*headings, labels.name or "label"], [*columns, labels]
    types = dict(zip(column_names(headings), [column.dtype for column in columns], strict=True))
    schema = Schema(name, types, lambda at: columns[at].to_frame("").lazy(), decimal)
    columns = [spelt(column) if column.dtype.is_object() else column for column in columns]
    numbers = np.arange(1, count + 1) if places is None else places

    def parts(text: frozenset[str], _by_reference: bool) -> Iterator[Part]:
        for rows, share in source.runs(count, min(8 * len(schema.names), source.PART_BYTES // _FEWEST_ROWS)):
            some = [column.slice(rows.start, rows.stop - rows.start) for column in columns]
            yield Part(partial(schema.table, some, numbers[rows], text), share)

    label = None if labels is None else schema.names[-1]
    return Source(name, schema.names, parts, label=label, declared=schema.declared, decimal=decimal)


def decimal_mark(values: Iterable[Values], settled: str | None) -> str | None:
    """The decimal mark that the text in the first rows shows, or else the `settled` one."""
    texts = (one for one in values if not isinstance(one, pl.Series) or one.dtype in (pl.String, pl.Object))
    return cells.decimal_mark((column[:SAMPLE_ROWS] for column in texts), settled)


def spelt(values: Iterable[object]) -> pl.Series:
    """Python's values as text, with null for each kind of gap."""

    def spell(value: object) -> str | None:
        if isinstance(value, timedelta):
            value = value.total_seconds()
        if isinstance(value, float | np.floating):
            return None if np.isnan(value) else str(value).removesuffix(".0")
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if not isinstance(value, str) and str(value) in ("None", "<NA>", "NaT"):
            return None
        return str(value).encode(errors="replace").decode()

    return pl.Series([spell(value) for value in values], dtype=pl.String)


def _typed(values: Values, decimal: str | None) -> pl.Series:
    """Python's values as one type: numbers, lists of numbers, other nested objects, or text."""
    if isinstance(values, pl.Series):
        return _typed(values.to_list(), decimal) if values.dtype.is_object() else values
    types = set(map(type, values)) - {type(None)}
    if types == {float}:
        return pl.Series(values, dtype=pl.Float64)
    if types in ({str}, {int}):
        with suppress(UnicodeError, TypeError, OverflowError):  # half of a character, or a huge number
            return pl.Series(values, dtype=pl.String if str in types else pl.Int64).cast(pl.String)
    if any(issubclass(kind, _NESTED) for kind in types):
        filled = np.array([isinstance(one, _NESTED) for one in values])
        with suppress(ValueError):  # NumPy's answer to lists of several lengths
            vectors = np.array(list(compress(values, filled)))
            if vectors.ndim == 2 and vectors.size and vectors.dtype.kind in "iuf":
                return pl.Series(vectors).gather(pl.Series(filled.cumsum() - 1).set(~pl.Series(filled), None))
        return pl.Series(values, dtype=pl.Object)
    texts = spelt(values)
    if decimal == ",":
        return texts.zip_with(pl.Series([isinstance(one, str) for one in values]), _pointed(texts, decimal))
    return texts


def _pointed(numbers: pl.Series, decimal: str | None) -> pl.Series:
    """Spell a true 1.234 as 1.2340 among text with decimal commas, where it would mean 1234."""
    return numbers.str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}0") if decimal == "," else numbers


def _is_too_long(column: pl.Series) -> bool:
    """Whether a float could not hold one of these integers or decimals."""
    if not isinstance(column.dtype, pl.Int64 | pl.UInt64 | pl.Decimal):
        return isinstance(column.dtype, pl.Int128 | pl.UInt128)
    return any(extreme and abs(extreme) >= _EXACT for extreme in cast(Any, (column.min(), column.max())))
