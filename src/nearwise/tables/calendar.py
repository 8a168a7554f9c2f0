"""The hour, weekday and month of each date, as further columns of numbers."""

from collections.abc import Sequence

import numpy as np

from nearwise.tables.features import Column, Features

_PARTS = ("hour", "weekday", "month")
_FARTHEST = 1e9  # days from 1970; its count of seconds still fits an integer


def calendar_sources(columns: Sequence[Column]) -> list[int]:
    """For each of the `calendar_columns`, the position of the column that it comes from."""
    return [*range(len(columns)), *(at for at, column in enumerate(columns) if column.date for _ in _PARTS)]


def calendar_columns(columns: Sequence[Column]) -> tuple[Column, ...]:
    """The columns, followed by the parts of those that are dates."""
    parts = (Column(f"{column.name} ({part})") for column in columns if column.date for part in _PARTS)
    return (*columns, *parts)


def with_calendar(features: Features) -> Features:
    """The rows in `calendar_columns`. Hours have fractions, Monday is 0, and January is 1."""
    parts = []
    for at in np.flatnonzero([column.date for column in features.columns]):
        days = features.values[:, at].astype(np.float64)
        seconds = np.rint(np.nan_to_num(days).clip(-_FARTHEST, _FARTHEST) * 86_400).astype(np.int64)
        months = seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        weekdays = (seconds // 86_400 + 3) % 7  # 1970 began on a Thursday
        parts.append(np.where(np.isnan(days), np.nan, [seconds % 86_400 / 3600, weekdays, months % 12 + 1]).T)
    if not parts:
        return features
    return Features(np.hstack([features.values, *parts]), calendar_columns(features.columns))
