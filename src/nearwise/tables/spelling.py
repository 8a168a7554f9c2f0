"""When two spellings are the same label or category."""

import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.formats import cells
from nearwise.wording import listed


def by_value(text: str) -> str | None:
    """A number's one spelling: 6 for 6.0000 and +6. None for words, and for digits with leading zeros."""
    if not cells.is_plain(text) or (text[0] == "0" and text[1:2].isdecimal()):
        return None
    long = len(text) > 40 or len(text.lower().partition("e")[2]) > 4
    if long or not 1e-30 < (abs(float(text)) or 1) < 1e30:
        return None
    value = Decimal(text)
    return str(int(value)) if value == int(value) else format(value, "f").rstrip("0")


def in_order(texts: Iterable[str]) -> tuple[str, ...]:
    """The different texts, sorted: numbers by value, then words."""
    return tuple(sorted(set(texts), key=lambda text: (float(text) if by_value(text) else np.inf, text)))


def positions(texts: Iterable[str], known: Sequence[str]) -> list[int | None]:
    """Where each text is in `known`: as it is spelt, or else where just one of them differs only in form."""
    exact = {text: position for position, text in enumerate(known)}
    texts = list(texts)
    loose: dict[str, int | None] = {}
    if not all(text in exact for text in texts):
        for position, key in enumerate(map(_loosely, known)):
            loose[key] = None if key in loose else position
    return [exact[text] if text in exact else loose.get(_loosely(text)) for text in texts]


def case_variants(name: str, texts: Sequence[str], rows: NDArray[np.intp]) -> dict[str, str]:
    """Map each word that differs from a commoner one only in case to that one, and say so.

    `rows` are positions in `texts`. A single letter, even repeated as in the genotypes AA and Aa, is no word.
    """
    if len(set(map(str.casefold, texts))) == len(set(texts)):
        return {}
    counts = np.bincount(rows, minlength=len(texts))
    groups: dict[str, list[str]] = {}
    for _, text in sorted(zip(counts, texts, strict=True), reverse=True):  # in a tie, lower case leads
        groups.setdefault(_loosely(text), []).append(text)
    # `positions` must find each variant again, so its group may hold nothing else.
    words = [group for group in groups.values() if len(set(map(str.casefold, group))) == 1]
    variants = {text: g[0] for g in words if len(set(g[0].casefold())) > 1 for text in g if text != g[0]}
    if variants:
        pairs = listed([f'"{text}" as "{usual}"' for text, usual in variants.items()], 5)
        progress.note(f'In "{name}", words that differ only in case are one: read {pairs}.')
    return variants


def near_duplicates(texts: Sequence[str]) -> tuple[str, str] | None:
    """Two spellings that are probably one, mistyped."""
    seen: dict[str, str] = {}
    for text in filter(None, texts):
        if (first := seen.setdefault(_loosely(text.rstrip(".")) or text, text)) != text:
            return first, text
    return None


def _loosely(text: str) -> str:
    """A text less what programs change: pandas turns NA into a gap and True into 1, Excel 02134 into 2134."""
    if text.lower() in cells.BLANKS:
        return ""
    if text.isdecimal():
        return text.lstrip("0") or "0"
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return by_value(text) or cells.TRUTHS.get(words, words)
