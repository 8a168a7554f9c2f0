"""Data held in Python: frames, arrays, dictionaries and lists of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from nearwise.errors import InputError
from nearwise.formats import arrays, frames, limits
from nearwise.formats.frames import Values
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Expected, Kind, Source, column_names
from nearwise.options.files import ReadOptions


def open_values(
    values: Any, labels: pl.Series | None, options: ReadOptions, expected: Expected, name: str = "the array"
) -> Source:
    """Open rows, with their labels if those are given apart. `name` is what messages call an array."""
    if hasattr(values, "iloc") and values.ndim == 1:  # one row of a pandas frame, or else one column
        is_row = labels is None and all(isinstance(key, str) for key in values.index)
        values = values.to_dict() if is_row else values.to_frame()
    elif isinstance(values, pl.LazyFrame):
        values = values.collect()
    elif hasattr(values, "column_names") and hasattr(values, "__arrow_c_stream__"):
        values = pl.DataFrame(values)
    named, levels = True, []
    columns: Sequence[Values]
    if isinstance(values, pl.DataFrame):
        name, headings, columns = "the frame", values.columns, values.get_columns()
    elif hasattr(values, "iloc"):
        name, named = "the frame", list(values.columns) != list(range(values.shape[1]))
        levels = [level for level in values.index.names if level is not None and level not in values.columns]
        values = values.reset_index(levels) if levels else values
        headings = [str(heading) if named else "" for heading in values.columns]
        columns = [_of_series(column) for _, column in values.items()]
    elif isinstance(values, Mapping):
        name, headings, columns = "the frame", list(map(str, values)), _of_mapping(values)
    elif is_records(values):
        name = "the input" if expected.is_input else "the frame"
        keys = list(dict.fromkeys(key for row in values for key in row))
        limits.check_cells(name, len(values), len(keys))
        headings, columns = list(map(str, keys)), [[row.get(key) for row in values] for key in keys]
    elif (array := _as_array(values)).dtype.kind in arrays.NUMBERS:
        return arrays.open_array(name, lambda: array, labels)
    elif fields := array.dtype.names:
        headings, columns = list(fields), [array[field].tolist() for field in fields]
    else:
        named, headings = False, list(arrays.numbered_columns(name, array))
        columns = array.reshape(len(array), len(headings)).T.tolist()
    decimal = options.decimal or frames.decimal_mark(columns, expected.decimal)
    source = frames.open_columns(name, headings, columns, decimal, labels)
    index: dict[str, Kind] = dict.fromkeys(column_names(headings[: len(levels)]), "index")
    return replace(source, named=named, declared={**source.declared, **index})


def is_records(values: object) -> bool:
    """Whether these are rows that name their cells, as JSON's do."""
    rows = values if isinstance(values, list | tuple) else ()
    return bool(rows) and all(isinstance(row, Mapping) for row in rows)


def _of_series(column: Any) -> Values:
    """A pandas column as a Polars one, or as Python's values. Polars' own conversion would need PyArrow."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.name.startswith("period"):
        column = column.dt.start_time
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    try:
        codes, values = column.factorize()
    except (TypeError, NotImplementedError):  # lists and dictionaries
        return list(column)
    if column.dtype.name != "category" and not all(isinstance(value, str | date) for value in values):
        return list(column)
    texts = frames.spelt([*values, None]).gather(codes)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts


def _of_mapping(values: Mapping[str, Any]) -> list[Values]:
    """A dictionary's columns. If any value is a single cell, it is one row, in which a list is a vector."""
    single = [
        cell is None or isinstance(cell, str | bytes | Mapping) or not hasattr(cell, "__len__")
        for cell in values.values()
    ]
    if any(single):
        return [[cell] for cell in values.values()]
    if len(set(map(len, values.values()))) != 1:
        raise InputError("A dictionary must map column names to lists of one length, or to one row's values.")
    return [list(column) for column in values.values()]


def _as_array(values: Any) -> Matrix:
    if hasattr(values, "toarray"):
        return np.asarray(values.toarray())
    if np.ma.is_masked(values):
        values = np.where(values.mask, np.nan if values.dtype.kind in "biuf" else None, values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows are not all of one length. Give every row the same columns.") from None
    if not array.ndim:
        raise InputError(
            f"Data must be a path, a frame, an array or a list of rows, not {type(values).__name__}."
        )
    return np.asarray(values, object) if isinstance(values, list) and array.dtype.kind == "U" else array
