"""Tables whose columns have types: pandas and Polars frames, and Python's values."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from nearwise.formats import cells, source
from nearwise.formats.matrices import slabs
from nearwise.formats.source import Part, Source, column_names
from nearwise.formats.table import Table

if TYPE_CHECKING:
    import pandas as pd

_EXACT = 2**53


def from_pandas(frame: "pd.DataFrame") -> tuple[pl.DataFrame, bool]:
    """The frame, and whether its columns have names. Polars' own conversion would need PyArrow."""
    named = list(frame.columns) != list(range(frame.shape[1]))
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = column_names(str(name) if named else "" for name in frame.columns)
    columns = [_from_series(column) for _, column in frame.items()]
    return pl.DataFrame(dict(zip(names, columns, strict=True))), named


def _from_series(column: "pd.Series") -> pl.Series:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    codes, values = column.factorize()
    texts = spelt([*values, None]).gather(codes)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts


def of_columns(names: Sequence[str], columns: Iterable[Iterable[object]]) -> pl.DataFrame:
    """Make a frame of text from Python values of any mix of types."""
    return pl.DataFrame(dict(zip(column_names(map(str, names)), map(spelt, columns), strict=True)))


def spelt(values: Iterable[object]) -> pl.Series:
    def spell(value: object) -> str | None:
        if isinstance(value, float | np.floating):
            return None if np.isnan(value) else str(value).removesuffix(".0")
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if not isinstance(value, str) and str(value) in ("None", "<NA>", "NaT"):
            return None
        return str(value).encode(errors="replace").decode()

    return pl.Series([spell(value) for value in values], dtype=pl.String)


def open_frame(name: str, frame: pl.DataFrame, labels: pl.Series | None = None) -> Source:
    label = None
    if labels is not None:
        label = column_names([*frame.columns, labels.name or "label"])[-1]
        frame = frame.with_columns(labels.alias(label))
    names = column_names(frame.columns)

    def parts(text: frozenset[str], _by_reference: bool) -> Iterator[Part]:
        for rows in slabs(frame.height, 8 * frame.width, source.PART_BYTES):
            run = frame[rows]
            yield Part(partial(to_table, f"{name}, row", run, names, rows.start, text), len(run) / len(frame))

    return Source(name, names, parts, label=label, categorical=categorical(names, frame.schema))


def to_table(
    origin: str, frame: pl.DataFrame, names: Sequence[str], start: int, text: frozenset[str]
) -> Table:
    columns = [column.alias(name) for name, column in zip(names, frame.get_columns(), strict=True)]
    plain = pl.DataFrame({c.name: _plain(c, c.name in text or _is_too_long(c)) for c in columns})
    return Table.of_frame(plain, origin, np.arange(start + 1, start + 1 + frame.height))


def _is_too_long(column: pl.Series) -> bool:
    """Whether a float could not hold one of these whole numbers."""
    if column.dtype not in (pl.Int64, pl.UInt64):
        return column.dtype in (pl.Int128, pl.UInt128)
    return bool((np.abs(column.to_numpy()) >= _EXACT).any())


def _plain(column: pl.Series, as_text: bool) -> pl.Series:
    """The column as text, or as numbers of a type that NumPy has."""
    kind = column.dtype
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        return spelt(column.to_list())
    if kind == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    if kind == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    elif kind.is_decimal():
        column = column.cast(pl.Float64)
    elif not kind.is_numeric():
        return column.cast(pl.String)
    if as_text:
        return column.cast(pl.String) if kind.is_integer() else cells.spell(column.to_numpy())
    return column


def categorical(names: Sequence[str], schema: pl.Schema) -> frozenset[str]:
    kinds = zip(names, schema.dtypes(), strict=True)
    return frozenset(name for name, kind in kinds if kind in (pl.Categorical, pl.Enum))
