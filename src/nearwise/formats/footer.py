"""Rows of totals or averages, and notes, below a table. One rule serves every format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from nearwise import progress
from nearwise.formats import cells
from nearwise.formats.source import Part, Source
from nearwise.formats.table import Table, stacked

MOST_ROWS = 20
"""Room for a few totals and a long list of footnotes."""

_SUMMARY = re.compile(
    r"(?i)(grand |sub-?|overall )?(totale?|totaal|sum(me)?|gesamt\w*|合[计計]|average|avg|mean"
    r"|mittelwert|durchschnitt|moyenne|promedio|median|count|min(imum)?|max(imum)?|st\.?d(ev)?)s?"
    r"(\.| \w+)?( ?[:(].*)?"
)
_ALSO_A_NAME = re.compile(r"(?i)(max|min|count)\b")  # a gap alone does not make a person a footer
_NOTE = re.compile(
    r"(?i)[*†©]+\s*\w|\(?\d+ (rows|records)|[^:]{2,30}: |(source|note|quelle)s?:"
    r"|(generated|exported|printed|created|end of|copyright) "
)


def without_footer(source: Source, known: frozenset[str]) -> Source:
    """The source less its footer. `known` are the training file's categories, which are never one."""

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        held: list[Part] = []
        for part in source.parts(text, by_reference):
            # A very short part may be only the footer's end, so it joins the part before.
            if held and (len(held) > 1 or 20 * part.share >= held[0].share):
                yield from held
                held = []
            held.append(part)
        if held:
            yield Part(partial(_read_last, held, known), sum(part.share for part in held))

    return replace(source, parts=parts)


def trimmed(table: Table, known: frozenset[str] = frozenset()) -> Table:
    """The table less its footer, with a note of what was left out."""
    start = len(table)
    while start > max(1, len(table) - MOST_ROWS) and _may_be_footer(table, start - 1, known):
        start -= 1
    if start == len(table):
        return table
    # Rows with gaps may be data or footer, so each is compared with the plain rows above them all.
    body = table.head(start)
    first = next((row for row in range(start, len(table)) if _is_footer(table, row, body)), None)
    if first is None:
        return table
    opening = next(iter(_words(table, first).values()), "")[:40] or "totals or averages"
    way_out = progress.option("footer", False)
    progress.note(
        f"{table.where(first)}: left out the footer that starts here ({opening}). {way_out} keeps it."
    )
    while first > start and len(_blanks(table, first - 1)) == len(table.names):
        first -= 1
    return table.head(first)


def _read_last(parts: list[Part], known: frozenset[str]) -> Table:
    tables = [part.read() for part in parts]
    text = {name for table in tables for name in table.words}
    joined = stacked(table.arranged(table.names, text) for table in tables) if tables[1:] else tables[0]
    return trimmed(joined, known)


def _blanks(table: Table, row: int) -> set[str]:
    """The columns in which a row has a gap."""
    worded = {name for name, column in table.words.items() if cells.is_gap((column[row] or "").strip())}
    return worded.union(compress(table.slots, np.isnan(table.numbers[row]).tolist()))


def _words(table: Table, row: int) -> dict[str, str]:
    """A row's cells that are neither gaps nor numbers."""
    found = {name: (table.words[name][row] or "").strip() for name in table.names if name in table.words}
    return {
        name: cell for name, cell in found.items() if not cells.is_gap(cell) and not cells.is_number(cell)
    }


def _may_be_footer(table: Table, row: int, known: frozenset[str]) -> bool:
    """Whether the row is numbers with gaps, opens with a summary's name, or is a note among gaps."""
    blanks, words = _blanks(table, row), _words(table, row)
    if not words:
        return bool(blanks)
    opening = next(iter(words.values()))
    filled = len(table.names) - len(blanks)
    is_note = filled <= max(1, len(table.names) // 2) and (" " in opening or ":" in opening)
    return known.isdisjoint(words.values()) and (is_note or bool(_SUMMARY.fullmatch(opening)))


def _is_footer(table: Table, row: int, body: Table) -> bool:
    """Whether such a row is also unlike the `body`: in its gaps, in its words, or by summing it up."""
    blanks, words = _blanks(table, row), _words(table, row)
    if any((body.text(name) == word).any() for name, word in words.items()):
        return False
    numbers = [name for name in table.names if name not in blanks and name not in words]

    def has_new_gap() -> bool:
        return any(not body.text(name).str.to_lowercase().is_in(cells.GAPS).any() for name in blanks)

    if not words:
        enough = len(numbers) > 1 and len(body) > 2
        return enough and all(_sums_up(table, row, body, name, 0.001) for name in numbers) and has_new_gap()
    name, opening = next(iter(words.items()))
    above = body.text(name)
    among_numbers = cells.are_numbers(set(above.tail(100)))
    if _SUMMARY.fullmatch(opening):
        # A tenth of a deviation allows for rounding, and for a body that is only the file's last part.
        # One number alone comes that close by chance.
        summed = sum(_sums_up(table, row, body, name, 0.1 if numbers[1:] else 0.001) for name in numbers)
        gappy = not _ALSO_A_NAME.match(opening) and has_new_gap()
        return gappy or among_numbers or 2 * summed > len(numbers)
    longest = above.str.count_matches(" ", literal=True).to_numpy().max()
    marked = bool(_NOTE.match(opening)) and not any(map(_NOTE.match, above.tail(100)))
    return among_numbers or ((marked or opening.count(" ") > max(2, longest)) and has_new_gap())


def _sums_up(table: Table, row: int, body: Table, name: str, deviations: float) -> bool:
    """Whether the row's number is the sum or the mean of its column, to within so many `deviations`."""
    if name in table.slots:
        values = table.numbers[:, table.slots[name]].astype(np.float64)
    else:
        values = cells.to_numbers(table.text(name), table.decimal)[0]
    above = values[: len(body)][np.isfinite(values[: len(body)])]
    if len(above) < 2 or values[row] in above:
        return False
    miss = min(abs(values[row] - above.sum()), abs(values[row] - above.mean()))
    return bool(miss <= deviations * above.std())
