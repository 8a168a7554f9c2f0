"""Typed tables: pandas and Polars frames, and Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import cells, limits, source
from nearwise.formats.container import Container
from nearwise.formats.matrices import slabs
from nearwise.formats.source import Part, Source, column_names
from nearwise.formats.table import Table

_EXACT = 2**53


def from_pandas(frame: Any) -> tuple[pl.DataFrame, bool]:
    """The frame, and whether its columns have names. Polars' own conversion would need PyArrow."""
    named = list(frame.columns) != list(range(frame.shape[1]))
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = column_names(str(name) if named else "" for name in frame.columns)
    columns = [_from_series(column) for _, column in frame.items()]
    return pl.DataFrame(dict(zip(names, columns, strict=True))), named


def _from_series(column: Any) -> pl.Series:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    codes, values = column.factorize()
    texts = spelt([*values, None]).gather(codes)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts


def of_columns(names: Sequence[str], columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    """From Python values of any mix of types."""
    return pl.DataFrame(dict(zip(column_names(map(str, names)), map(spelt, columns), strict=True)))


def spelt(values: Iterable[Any]) -> pl.Series:
    def spell(value: Any) -> str | None:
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

    return Source(name, names, parts, label=label, categorical=_categorical(names, frame.schema))


def open_parquet(container: Container) -> Source:
    name = container.name
    with _explained(name):
        scan = pl.scan_parquet(container.path, glob=False)
        schema, count = scan.collect_schema(), scan.select(pl.len()).collect().item()
    names = column_names(schema)
    limits.check_unpacked(name, count * len(names) // 64, container.path.stat().st_size)

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        for rows in slabs(count, 2 * len(names), source.PART_BYTES):
            read = partial(_read_rows, name, container.path, names, rows, text)
            part = Part(read, (rows.stop - rows.start) / count)
            yield part if by_reference and not container.temporary else Part.of(read(), part.share)

    return Source(name, names, parts, categorical=_categorical(names, schema))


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
    """As text, or as numbers of a type that NumPy has."""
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


def _categorical(names: Sequence[str], schema: pl.Schema) -> frozenset[str]:
    kinds = zip(names, schema.dtypes(), strict=True)
    return frozenset(name for name, kind in kinds if kind in (pl.Categorical, pl.Enum))


def _read_rows(name: str, path: Path, names: Sequence[str], rows: slice, text: frozenset[str]) -> Table:
    with _explained(name):
        frame = pl.scan_parquet(path, glob=False).slice(rows.start, rows.stop - rows.start).collect()
    return to_table(f"{name}, row", frame, names, rows.start, text)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PanicException as error:
        raise InputError(f"{name} is a damaged Parquet file. Get a whole copy of it.") from error
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as Parquet: {cause}. Get a whole copy of it.") from error
