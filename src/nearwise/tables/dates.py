"""Dates and times, as days since 1970."""

from collections.abc import Sequence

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
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
CLOCKS = {"local": r"[ T]\d+:[\d:.]+( ?[AaPp][Mm])?$", "zoned": r":\d\d[\d.]* ?[+-][0:]*[1-9][\d:]*$"}
"""Times that cannot be compared: those without an offset from UTC, and those with one that is not zero."""
_SAMPLE = 32
"""A format is tried on so many texts before it is tried on them all."""
_LAST_MIDDLE = 2035
"""Two-digit years are placed in the latest century that keeps their middle before this year."""


def to_days(texts: pl.Series, formats: Sequence[str], first_year: int = 0) -> NDArray[np.float64]:
    """Read each text by the first format that suits it, or as NaN. A time of day may follow the date.

    A two-digit year falls in the hundred years from `first_year`, or with 0, in Polars' own hundred.
    """
    return _read(texts, formats, first_year)[0]


def clock_of(texts: pl.Series) -> str:
    """Which of the `CLOCKS` these times follow. Plain dates and times in UTC follow neither."""
    return next((clock for clock in ("zoned", "local") if texts.str.contains(CLOCKS[clock]).any()), "")


def are_versions(texts: pl.Series) -> bool:
    """Whether these are like 1.12.10. Dates would have a leading zero, a full year, or many days."""
    bare = texts.str.contains(r"^[1-9]?\d\.[1-9]?\d\.[1-9]?\d$").all()
    return bool(bare) and texts.str.extract(r"^(\d+)").n_unique() <= 12


def agreeing(usual: str) -> list[str]:
    """The `usual` format, and then the others that put the day and the month of 01/02 in the same order."""
    swapped = ("%d/", "%d-%m") if usual.startswith("%m") else ("%m",)
    return [usual, *(other for other in FORMATS if other != usual and not other.startswith(swapped))]


def has_order(day_format: str) -> bool:
    """Whether the format settles if the day or the month comes first, where both are numbers."""
    return "%m" in day_format and not day_format.startswith("%Y")


def are_rivals(first: str, second: str) -> bool:
    """Whether two formats differ only in the order of day and month, so that both read 01/02/2024."""
    return first != second and first == second.translate(str.maketrans("dm", "md"))


def formats_of(texts: pl.Series, slips: int = 0) -> list[str]:
    """The format that reads all but `slips` of the texts, if any, or two if day and month are in doubt."""
    readings: dict[bytes, tuple[int, str]] = {}
    for order in ("%d/%m/%Y", "%m/%d/%Y"):
        days, used = _read(texts, [one for one in FORMATS if one in agreeing(order)], 0)
        if used and (unread := int(np.isnan(days).sum())) <= slips:
            doubtful = [one for one in used if has_order(one)]
            # Dots put the day first whatever the rest do, so another mark says more.
            readings.setdefault(days.tobytes(), (unread, min(doubtful or used, key=lambda one: "." in one)))
            if not unread and not doubtful:
                break
    return [found for unread, found in readings.values() if unread == min(readings.values())[0]]


def century_start(texts: pl.Series, usual: str) -> int:
    """The start of the hundred years that lie around these dates, for two-digit years to fall in."""
    days = to_days(texts, agreeing(usual))
    read = ~np.isnan(days)
    years = np.floor(days[read]).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    if (full := _has_full_year(texts).to_numpy()[read]).any():
        return max(1, int(years[full].min() + years[full].max()) // 2 - 49)
    # Around the circle of a hundred years, the dates start after the widest gap.
    circle = np.unique(years % 100)
    gaps = np.diff(circle, prepend=circle[-1] - 100)
    middle = int(circle[gaps.argmax()] + (100 - gaps.max()) // 2)
    return middle + (_LAST_MIDDLE - 1 - middle) // 100 * 100 - 49


def _has_full_year(texts: pl.Series) -> pl.Series:
    return texts.str.contains(r"^[^:]*\d{4}")


def _read(texts: pl.Series, formats: Sequence[str], first_year: int) -> tuple[NDArray[np.float64], list[str]]:
    """The days, and the formats that read some."""
    texts = texts.str.replace(r"(\d)T(\d)", "${1} ${2}")
    days = np.full(len(texts), np.nan)
    used: list[str] = []
    while len(unread := np.flatnonzero(np.isnan(days))):
        rest = texts.gather(unread)
        sample = rest.gather_every(1 + len(rest) // _SAMPLE)
        untried = (one for one in formats if one not in used)
        if not (found := next((one for one in untried if not np.isnan(_parse(sample, one, 0)).all()), None)):
            break
        days[unread] = _parse(rest, found, first_year)
        used.append(found)
    return days, used


def _parse(texts: pl.Series, day_format: str, first_year: int) -> NDArray[np.float64]:
    if "%Y" in day_format:  # or 1/2/24 would be in the year 1 or 24
        texts = texts.set(~_has_full_year(texts), None)
    days = np.full(len(texts), np.nan)
    for time in _TIMES if texts.str.contains(":", literal=True).any() else _TIMES[:1]:
        moments = texts.str.to_datetime(day_format + time, time_unit="us", strict=False)
        if "%y" in day_format and first_year:
            moments = moments.dt.offset_by(((moments.dt.year() - first_year) // 100 * -100).cast(str) + "y")
        days = np.where(np.isnan(days), (moments.dt.epoch("us") / 86_400e6).to_numpy(), days)
    return days
