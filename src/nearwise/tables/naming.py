"""Column names: what users mean by one, what one says of its column, and lists of them in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.source import LABEL_NAMES, Source, column_names
from nearwise.formats.values import is_records

ID, REPEATED_ID, INDEX = "an ID", "an ID whose values repeat", "a row index"

_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]"
    r"|^(sample|patient|subject|serial|case|record|customer|user|account|order|invoice|passenger|image|student)"
    r"[\W_]?(id|no|nr|num|number|code)\.?$"
    r"|^(cust|client|member|person|emp|employee|prod|product|item|obj|object|subj|doc|txn|session|seq|p|u)id$)|"
    r"[a-z](Id|ID)$"
)
_INDEX = re.compile(
    r"(?i)unnamed: ?0(\.\d)?|index|idx|row[\W_]?(id|names?|num|number)?|#|\.\.\.1|__index_level_\d+__"
)
_COUNTER = re.compile(r"(?i)(.*[\W_]|s[lr]?)?(no|nr|num|number|key|code|obs|ref|serial)\.?")


@lru_cache(1 << 12)  # a server asks about the same hundreds of pixel columns for each request
def _kind_of_key(name: str) -> str:
    return INDEX if _INDEX.fullmatch(name) else ID if _ID.search(name) else ""


def says_key(name: str, source: Source) -> str:
    """`ID` or `INDEX` if the column's name or the format says that it is one, and otherwise nothing."""
    # pandas and R write a row index under a blank name.
    blank = name == "column1" and source.named and not source.sparse and "column2" not in source.names[:2]
    return _kind_of_key(name) or (INDEX if blank or source.declared.get(name) == "index" else "")


def may_be_key(name: str, source: Source) -> bool:
    """Whether the column stands first, with no name or one that a key and a quantity might both have."""
    return name == source.names[0] and (not source.named or bool(_COUNTER.fullmatch(name)))


def label_names(names: Iterable[str]) -> list[str]:
    """The columns with a name such as label or class. y counts only if there is no other."""
    found = [name for name in names if name.lower() in LABEL_NAMES]
    return [name for name in found if name.lower() != "y"] or found


def evident_label(source: Source) -> str | None:
    """The label, where a file's format or header shows it."""
    called = label_names(source.names) if source.named else []
    return source.label or (called[0] if len(called) == 1 else None)


def find(reference: str | int, names: Sequence[str]) -> str | None:
    """The column with that name, in any letter case, or else at that position from 1."""
    text = str(reference).strip()
    if text in names and isinstance(reference, str):
        return text
    alike = [name for name in names if name.casefold() == text.casefold() and isinstance(reference, str)]
    if len(alike) == 1:
        return alike[0]
    if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    return None


def with_vectors(references: Iterable[str], names: Sequence[str]) -> list[str]:
    """The references, with the name of a column of vectors replaced by those of its items."""
    found = []
    for reference in references:
        first = None if find(reference, names) else find(f"{reference}[0]", names)
        found += [name for name in names if name.startswith(first[:-2])] if first else [reference]
    return found


def require(option: str, reference: str | int, source: Source) -> str:
    name = find(reference, source.names)
    if name is None:
        close = get_close_matches(str(reference), source.names, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"It has {listing(source.names, 12)}."
        if not source.named and not str(reference).isdecimal():
            hint = f"Give a position from 1, or use {progress.option('header')} if its first row holds names."
        raise InputError(f'{progress.option(option)}: {source.name} has no column "{reference}". {hint}')
    return name


def pair_by_name(given: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """Map the `given` names to the `wanted` ones that they equal, but for letter case or punctuation."""
    pairs = {name: name for name in set(given) & set(wanted)}
    spellings: dict[str, list[str]] = {}
    for name in wanted:
        if name not in pairs:
            spellings.setdefault(_bare(name), []).append(name)
    for name in given:
        if name not in pairs and len(spellings.get(_bare(name), ())) == 1:
            pairs[name] = spellings.pop(_bare(name))[0]
    return pairs


def aligned(given: Any, names: Sequence[str], wanted: Sequence[str] = ()) -> Any:
    """Pair the keys of each of JSON's rows with `names`, as if it came alone. Other data stays as it is.

    A key that is not `wanted` and that under one row in a hundred has is dropped, or time would be quadratic.
    """
    if not is_records(given) or len(layouts := Counter(map(tuple, given))) == 1:
        return given
    names = [name.removesuffix("[0]") for name in names]
    uses: Counter[object] = Counter()
    for keys, count in layouts.items():
        uses.update(dict.fromkeys(keys, count))
    column_names(map(str, uses))  # refuses a key that is not text
    spare = {key for key in uses if 100 * uses[key] >= len(given) or find(str(key), wanted)}
    renamed = {}
    for keys in layouts:
        pairs = pair_by_name(list(map(str, keys)), names)
        renamed[keys] = {key: pairs.get(str(key), key) for key in keys if str(key) in pairs or key in spare}
    return [{name: row[key] for key, name in renamed[tuple(row)].items()} for row in given]


def listing(names: Iterable[str], most: int = 8) -> str:
    items = [name if len(name) <= 80 else f"{name[:77]}..." for name in names]
    if len(items) <= most + 1:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most:,} more"


@lru_cache(1 << 12)
def _bare(name: str) -> str:
    """A name less what programs change: R writes "2nd/day" as "X2nd.day", pandas a blank as "Unnamed: 2"."""
    if blank := re.fullmatch(r"Unnamed: ([0-9]{1,6})", name):
        return f"column{int(blank[1]) + 1}"
    return re.sub(r"^X(?=[\d.])|[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold() or name
