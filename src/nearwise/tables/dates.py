"""Dates and times, as days since 1970."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

FORMATS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}{year}" for year in ("%y", "%Y") for mark in "/.-"),
    *(f"%m{mark}%d{mark}{year}" for year in ("%y", "%Y") for mark in "/-"),
    *(f"%d{mark}%B{mark}{year}" for year in ("%y", "%Y") for mark in " -"),
    "%B %d, %Y",
    "%B %d %Y",
)
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")

_LOOKS = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}\b|\d{4}-\d\d-\d\dT|[A-Za-z]{3,9} \d{1,2},? \d{4}"
)


def looks_like_date(text: str) -> bool:
    return bool(_LOOKS.match(text))


def to_days(texts: pl.Series, day_format: str) -> NDArray[np.float64]:
    """NaN where a text is no such date. A time of day may follow the date."""
    texts = texts.str.replace(r"(\d)T(\d)", "${1} ${2}")
    if "%Y" in day_format:  # or 1/2/24 would be in the year 1 or 24
        texts = texts.set(~texts.str.contains(r"\d{4}"), None)
    days = np.full(len(texts), np.nan)
    for time in _TIMES if texts.str.contains(":", literal=True).any() else _TIMES[:1]:
        moments = texts.str.to_datetime(day_format + time, time_unit="us", strict=False)
        days = np.where(np.isnan(days), (moments.dt.epoch("us") / 86_400e6).to_numpy(), days)
    return days


def are_rivals(first: str, second: str) -> bool:
    """Whether a date such as 01/02/2024 could be read by both."""
    return first != second and first == second.translate(str.maketrans("dm", "md"))


def formats_of(texts: pl.Series, slips: int = 0) -> list[str]:
    """The formats that read all but `slips` of `texts`, one for each different result. Two leave a doubt."""
    readings: dict[bytes, str] = {}
    for day_format in FORMATS:
        if not np.isnan(to_days(texts[: slips + 1], day_format)).all():
            days = to_days(texts, day_format)
            if np.isnan(days).sum() <= slips:
                readings.setdefault(days.tobytes(), day_format)
    return list(readings.values())
