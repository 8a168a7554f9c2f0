"""From an option's value, as typed in a shell or in its natural Python form, to one checked, typed value."""

import csv
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

Parser = Callable[[Any], object]

MOST_IN_A_RANGE = 10_000

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class Wanted(Exception):
    """A value was refused. The message completes the sentence "This option takes ..."."""


def whole(least: int = 1, most: int = 2**31 - 1, words: Sequence[str] = ()) -> Callable[[object], Any]:
    """A parser for a whole number, or one of `words`."""

    def parse(value: object) -> int | str:
        if isinstance(value, str) and value.strip().lower() in words:
            return value.strip().lower()
        wanted = Wanted(" or ".join([f"a whole number from {least}", *words]))
        if isinstance(value, bool) or not isinstance(value, str | Integral):
            raise wanted
        try:
            count = int(value)
        except ValueError:
            raise wanted from None
        if not least <= count <= most:
            raise wanted if count < least else Wanted(f"at most {most:,}")
        return count

    return parse


def wholes(words: Sequence[str] = ()) -> Callable[[object], tuple[int | str, ...]]:
    """A parser for `3`, `1,3,5`, an inclusive range `1:15` or `1:15:2`, or an iterable. Drops repeats."""

    def parse(value: object) -> tuple[int | str, ...]:
        found: list[int | str] = []
        for part in _parts(value, ","):
            if isinstance(part, str) and ":" in part:
                bounds = list(map(whole(), part.split(":")))
                if len(bounds) > 3 or bounds[0] > bounds[1]:
                    raise Wanted("a range such as 1:15, or 1:15:2 for every second value")
                found += range(bounds[0], bounds[1] + 1, *bounds[2:])[: MOST_IN_A_RANGE + 1]
            else:
                found.append(whole(words=words)(part))
            if len(found) > MOST_IN_A_RANGE:
                raise Wanted(f"at most {MOST_IN_A_RANGE:,} values")
        if not found:
            raise Wanted("at least one value")
        return tuple(dict.fromkeys(found))

    return parse


def as_range(values: Sequence[int]) -> str:
    """The shortest text that `wholes` reads as these values."""
    steps = {later - earlier for earlier, later in pairwise(values)}
    if len(values) < 4 or len(steps) > 1 or min(steps) < 0:
        return joined(values) or "auto"
    return f"{values[0]}:{values[-1]}" if steps == {1} else f"{values[0]}:{values[-1]}:{min(steps)}"


def choice(*choices: str) -> Callable[[object], str]:
    """A parser for one of these words, in any case."""

    def parse(value: object) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise Wanted(" or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]])))
        return value.strip().lower()

    return parse


def number(value: Any) -> float:
    try:
        if math.isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise Wanted("a number such as 4.5")


def distance(value: object) -> float:
    if number(value) < 0:
        raise Wanted("a distance of 0 or more")
    return number(value)


def share(value: object) -> float:
    """A number from 0 to 1, or a percentage: `5%` is 0.05."""
    found = number(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else number(value)
    if not 0 <= found <= 1:
        raise Wanted("a fraction from 0 to 1, such as 0.05 or 5%")
    return found


def fraction(value: object) -> float:
    """A share that is neither none nor all."""
    if share(value) in (0, 1):
        raise Wanted("a fraction between 0 and 1, such as 0.05 or 5%")
    return share(value)


def names(value: object) -> tuple[str, ...]:
    """An iterable, or text with commas between the names. A name that holds a comma goes in double quotes."""
    if isinstance(value, str):
        lines = csv.reader(value.splitlines(), skipinitialspace=True)
        parts = [part.strip() for line in lines for part in line]
    else:
        parts = list(map(str, _parts(value, ",")))
    if not any(parts):
        raise Wanted("one or more names, such as a,b")
    return tuple(dict.fromkeys(filter(None, parts)))


def joined(values: Iterable[object]) -> str:
    """The text that `names` reads as these values."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()


def name(value: object) -> str:
    if not isinstance(value, str | Integral) or value == "":
        raise Wanted("one name")
    return str(value)


def label(value: object) -> str:
    return str(value).strip()


def switch(value: object) -> bool:
    if value not in (True, False):
        raise Wanted("True or False")
    return bool(value)


def path(value: object) -> str | os.PathLike[str]:
    if not isinstance(value, str | os.PathLike):
        raise Wanted("the path of a file")
    return value


def anything(value: object) -> object:
    """For data, which the readers check."""
    return value


def band(value: object) -> tuple[float, float]:
    ends = list(map(number, _parts(value, ":")))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise Wanted("a lower and a higher end, such as 4:5")
    return ends[0], ends[1]


def rates(value: object) -> tuple[tuple[str | None, float], ...]:
    """Pairs of class and rate, from `0.01`, `e=0.001`, several of those, or a mapping."""
    if not isinstance(value, Mapping):
        parts = [part.rpartition("=") for part in names(value)]
        value = {label.strip() or None: rate for label, _, rate in parts}
    return tuple((label if label is None else str(label), fraction(rate)) for label, rate in value.items())


def delimiter(value: object) -> str:
    mark = _DELIMITERS.get(name(value).lower(), name(value))
    if len(mark.encode()) != 1 or mark in '"\r\n':
        raise Wanted("one character, tab or space")
    return mark


def decimal_mark(value: object) -> object:
    if value not in (".", ","):
        raise Wanted('"." or ","')
    return value


def encoding(value: object) -> str:
    try:
        "".encode(name(value))
    except (LookupError, ValueError):
        raise Wanted("a known encoding, such as utf-8 or cp1252") from None
    return name(value)


def image_size(value: object) -> tuple[int, int] | str:
    text = "x".join(map(str, _parts(value, ","))).lower()
    if match := re.fullmatch(r"\s*([1-9]\d{0,5})\s*x\s*([1-9]\d{0,5})\s*", text):
        return int(match[1]), int(match[2])
    if text != "none":
        raise Wanted("height and width, as in 28x28, or none")
    return text


def box(value: object) -> tuple[int, int, int, int]:
    parts = list(_parts(value, ","))
    if len(parts) != 4:
        raise Wanted("LEFT,TOP,WIDTH,HEIGHT in pixels, such as 900,600,500,200")
    return whole(0)(parts[0]), whole(0)(parts[1]), whole()(parts[2]), whole()(parts[3])


def _parts(value: object, separator: str) -> Iterable[object]:
    if isinstance(value, str):
        return value.split(separator)
    return value if isinstance(value, Iterable) else [value]
