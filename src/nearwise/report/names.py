"""Users' names, shortened to fit a chart and still told apart."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

_LEAST = 6  # letters that still hint at a word
_WORD = re.compile(r"[A-Za-z]+|[0-9]+|.", re.DOTALL)  # in other scripts, each character is a word


def width(text: str) -> int:
    """The room that a text takes, in Latin letters. A Chinese character takes that of two."""
    from rich.cells import cell_len

    return cell_len(text)


def shortened(text: str, most: int = 24) -> str:
    """Cut the middle out of a text that is wider than `most`."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if width(text) <= most:
        return text
    return f"{_start(text, most - most // 3 - 1)}…{_start(text[::-1], most // 3)[::-1]}"


def short_names(names: Iterable[str], most: int = 24) -> dict[str, str]:
    """Map each name to a short one of its own. Long names that start alike show the part that differs."""
    found = _shortened_together(list(dict.fromkeys(names)), most)
    if len(set(found.values())) == len(found):
        return found
    numbered = enumerate(found.items(), 1)
    return {name: f"{place}: {shortened(short, most - 3)}" for place, (name, short) in numbered}


def _shortened_together(names: list[str], most: int) -> dict[str, str]:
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


def _start(text: str, most: int) -> str:
    text = text[:most]
    while width(text) > most:
        text = text[:-1]
    return text
