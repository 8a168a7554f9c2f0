"""Totals and notes below a table in a text file or a workbook. A row is left out only on proof."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from nearwise import progress
from nearwise.formats import cells
from nearwise.formats.source import Expected, Part, Source
from nearwise.formats.table import Ragged, Table, stacked

Reread = Callable[[], Iterator[Part]]

MOST_ROWS = 20
"""The longest footer: a few totals and a long list of footnotes."""
_RECENT = 100
"""So many rows above a cell are looked at to see what its column holds."""

_SUMMARY = re.compile(
    r"(?i)(grand |sub-?|overall )?(totale?|totaal|sum(me)?|gesamt\w*|合[计計]|average|avg|mean"
    r"|mittelwert|durchschnitt|moyenne|promedio|(?P<other>median|count|min(imum)?|max(imum)?|st\.?d(ev)?))s?"
    r"(\.| \w+)?( ?[:(].*)?"
)
_NOTE = re.compile(r"[*†©(]|[^:]{2,30}: |(\S+ ){2}")


def without_footer(source: Source, expected: Expected) -> Source:
    """The same source less its footer, with a warning of what was left out."""

    def parts(text: frozenset[str], by_reference: bool) -> Iterator[Part]:
        held: list[Part] = []
        passed = 0
        for part in source.parts(text, by_reference):
            # A very short part may be only the footer's end, so it joins the part before.
            if held and (len(held) > 1 or 20 * part.share >= held[0].share):
                yield from held
                held, passed = [], passed + len(held)
            held.append(part)
        if held:
            table, end = _find_footer(held, lambda: islice(source.parts(text, False), passed), expected)
            whole = by_reference and end == len(table)  # a path is less to send than the rows
            yield from held if whole else [Part.of(table.rows(0, end), sum(part.share for part in held))]

    return replace(source, parts=parts)


def _find_footer(parts: list[Part], earlier: Reread, expected: Expected) -> tuple[Table, int]:
    """Read a file's last parts, and count their rows of data. `earlier` gives the other parts again."""
    tables = []
    ragged: dict[int, str] = {}
    for part in parts:
        try:
            tables.append(part.read())
        except Ragged as error:
            tables.append(error.table)
            ragged |= error.faults
    text = {name for table in tables for name in table.words}
    table = stacked(one.arranged(one.names, text) for one in tables) if tables[1:] else tables[0]
    end = len(table)
    for at in range(end - 1, max(0, end - 1 - MOST_ROWS), -1):
        row = _Row(table, at)
        if any(word in expected.words or word in row.recent.text(name) for name, word in row.words.items()):
            break  # a value of the training file, or of a row just above, shows that this is data
        if row.is_note(expected, ragged=table.places[at] in ragged) or row.sums_up(earlier):
            end = at
        elif not row.summary and (row.numbers or len(row.words) > 1):  # too much for a line of a footer
            break
    if ragged and min(ragged) in table.places[:end]:
        raise Ragged(table, ragged)
    if end < len(table):
        where = table.where(end)
        opening, way_out = _Row(table, end).opening[:40] or "totals", progress.option("footer", False)
        progress.warn(f"{where}: left out the footer that starts here ({opening}). {way_out} keeps it.")
    return table, end


class _Row:
    """A row near the end of a table: its cells that hold a number, and its other filled cells."""

    def __init__(self, table: Table, at: int) -> None:
        self.above, self.recent = table.rows(0, at), table.rows(max(0, at - _RECENT), at)
        texts = {name: (column[at] or "").strip() for name, column in table.words.items()}
        names = [name for name in table.names if name not in texts or cells.is_number(texts[name])]
        values = zip(names, table.rows(at, at + 1).values(names)[0].tolist(), strict=True)
        self.numbers = {name: value for name, value in values if value == value}
        self.words = {n: text for n, text in texts.items() if not (cells.is_gap(text) or n in self.numbers)}
        filled = (name for name in table.names if name in self.words or name in self.numbers)
        self.opening = self.words.get(next(filled, ""), "")
        self.summary = _SUMMARY.fullmatch(self.opening)

    def is_note(self, expected: Expected, *, ragged: bool) -> bool:
        """Whether its words stand where only numbers or dates can, or on a line that has the wrong length."""
        if not re.search(r"[^\W\d]{2}", self.opening):
            return False
        for name, word in self.words.items():
            kind = expected.kinds.get(name.casefold())
            above = [cell for cell in self.recent.text(name) if not cells.is_gap(cell)]
            remark = self.summary or (_NOTE.match(word) and not any(map(_NOTE.match, above)))
            # Where training has not said what a column holds, it may be IDs, and one of those may be a word.
            shown = not kind and remark and not self.numbers and above and all(map(cells.is_value, above))
            misplaced = (kind == "number" or shown) and not cells.is_value(word)
            if not misplaced and not (ragged and remark and kind != "text"):
                return False
        return True

    def sums_up(self, earlier: Reread) -> bool:
        """Whether its numbers are the sums of their columns or, in a row that is named for it, the means."""
        names, own = list(self.numbers), np.array(list(self.numbers.values()))
        named = self.summary and not self.summary["other"]  # Max is not proved by being the mean
        recent = np.nan_to_num(self.recent.values(names))
        # Small counts add up to each other by chance, so a row without a name must stand out in two columns.
        larger = [len(set(column)) > 3 for column in recent.T[own > recent.max(axis=0)]]
        if not names or not (named or (2 * len(larger) > len(names) and sum(larger) > 1)):
            return False
        total = count = np.zeros(len(names))
        with np.errstate(all="ignore"):
            for values in (part.read().values(names) for part in chain(earlier(), [Part.of(self.above)])):
                total, count = total + np.nansum(values, axis=0), count + (values == values).sum(axis=0)
            miss = np.abs(own - ([total, total / count] if named else [total])).min(axis=0)
            miss = np.where((own == recent).any(axis=0), np.nan, miss / (recent.std(axis=0) + 1e-9))
        # One number proves it if it is exact. Several may be rounded.
        exact, rounded = (2 * np.count_nonzero(miss <= deviations) for deviations in (0.001, 0.05))
        return bool((named and exact >= len(names)) or rounded > max(2, len(names)))
