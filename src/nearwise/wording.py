"""Counts, shares and lists as people read them."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, which names the known word closest to a misspelt one, if any is."""
    return "".join(f" Did you mean {near!r}?" for near in get_close_matches(typed, known, 1))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(value: float) -> str:
    """Four or more significant digits, and an exponent only at the extremes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def rough(value: float) -> str:
    """An estimate, to three significant digits."""
    return figure(float(f"{value:.3g}"))


def signed(value: float) -> str:
    return f"+{rough(abs(value))}" if value >= 0 else rough(value)


def percent(share: float | None, digits: int = 2) -> str:
    """Blank for None and NaN. Only exactly none and exactly all show as 0% and 100%."""
    if share is None or math.isnan(share):
        return ""
    step = 10.0 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"
