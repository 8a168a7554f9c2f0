"""Values of the feature matrix, written back for people to read."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.tables.features import UNSEEN, Column


def display(value: float, column: Column, digits: int = 12) -> str:
    """Write one value of a column as a person would."""
    if column.kind == "category":
        return "(unseen)" if value == UNSEEN else column.categories[int(value)] or "(gap)"
    if np.isnan(value):
        return "(gap)"
    if column.date:
        return _moment(value)
    # Through `str`, a 32-bit 0.1 stays 0.1.
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e17 else f"{float(str(value)):.{digits}g}"


def _moment(days: float) -> str:
    """Write days since 1970 as a date, with the time of day unless it is midnight."""
    moment = np.datetime64(round(float(days) * 86_400), "s")
    return str(moment).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")


def as_series(values: NDArray[np.float64], column: Column) -> pl.Series:
    """Turn a column back into numbers or words, with null for a gap."""
    if column.kind == "category":
        words = [None if code == UNSEEN else column.categories[code] or None for code in values.astype(int)]
        return pl.Series(column.name, words, pl.String)
    if column.date:
        moments = [None if np.isnan(days) else _moment(days) for days in values]
        return pl.Series(column.name, moments, pl.String)
    return pl.Series(column.name, values.astype(str).astype(np.float64), nan_to_null=True)
