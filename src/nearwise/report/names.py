"""Names of columns and classes, shortened to fit a chart and still told apart."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, takewhile

_LEAST = 6  # letters that still hint at a word
_MARKS = r"(?:(?!\w)[\u0300-\u1dff])*"  # accents and vowel signs, which are never parted from their letter
_LETTER = re.compile(f".{_MARKS}", re.DOTALL)
_WORD = re.compile(f"(?:[A-Za-z]+|[0-9]+|.){_MARKS}", re.DOTALL)  # in other scripts, each letter is a word


def width(text: str) -> int:
    """The room that a text takes, in Latin letters. A Chinese character takes two, and an accent none."""
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in spacing)


def shortened(text: str, most: int = 24) -> str:
    """Cut the middle out of a text that is wider than `most`."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if width(text) <= most:
        return text
    letters = _LETTER.findall(text)
    start, end = _fitting(letters, most - most // 3 - 1), _fitting(letters[::-1], most // 3)
    return "".join([*start, "…", *reversed(end)])


def short_names(names: Iterable[str], most: int = 24) -> dict[str, str]:
    """Map each name to a short one of its own. Long names that start alike show the part that differs."""
    found = _shortened_together(list(dict.fromkeys(names)), most)
    if len(set(found.values())) == len(found):
        return found
    numbered = enumerate(found.items(), 1)
    return {name: f"{place}: {shortened(short, most - 3)}" for place, (name, short) in numbered}


def _shortened_together(names: list[str], most: int) -> dict[str, str]:
    """Long names with the same first word lose the words that they all start with and end with."""
    found = {name: shortened(name, most) for name in names}
    alike = defaultdict(list)
    for name in names:
        if width(name) > most:
            words = _WORD.findall(name)
            alike[words[0]].append(words)
    for group in alike.values():
        fewest = min(map(len, group))
        first = min(_shared(group), fewest - 1)
        last = min(_shared([words[::-1] for words in group]), fewest - 1 - first)
        if group[1:] and first:
            own = {"".join(words): "".join(words[first : len(words) - last]) for words in group}
            short = _shortened_together(list(own.values()), max(most - 2, _LEAST))
            end = "…" if last else ""
            found |= {name: f"…{short[part]}{end}".replace("……", "…") for name, part in own.items()}
    return found


def _shared(words: list[list[str]]) -> int:
    """Count the words that all the lists start with."""
    return len(list(takewhile(lambda each: len(set(each)) == 1, zip(*words, strict=False))))


def _fitting(letters: list[str], most: int) -> list[str]:
    """The first letters, up to a width of `most`."""
    return letters[: bisect_right(list(accumulate(map(width, letters[:most]))), most)]
