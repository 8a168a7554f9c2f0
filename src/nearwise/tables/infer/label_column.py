"""Which column is the label, when the user has not said."""

from collections.abc import Collection, Sequence

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.source import Source
from nearwise.formats.table import Table
from nearwise.tables import imagery, labels, naming
from nearwise.tables.infer.task import is_amount
from nearwise.wording import counted

_FEW, _MANY = 30, 1000
"""A column is guessed to be the label only with at most so many values: few numbers, or many words."""


def suspects(source: Source, input: Source | None) -> list[str]:
    """The columns that may turn out to be the label, known before any row is read."""
    ends = [] if source.named else [source.names[0], source.names[-1]]
    return [*_lacking(source, input, ())[:4], *naming.label_names(source.names), *ends]


def find_label(
    source: Source, table: Table, input: Source | None, taken: Collection[str], needed: bool
) -> str | None:
    """The label among the columns not `taken`. If none is `needed`, a column of numbers seldom counts."""
    names = [name for name in table.names if name not in taken]
    called = naming.label_names(names)
    called = [name for name in called if source.declared.get(name) == "category"] or called
    if not needed:
        called = [name for name in called if name.lower() != "y" or _is_worded(table, name)]
    elif len(names) > 2 and {"x", "y"} <= {name.lower() for name in names}:  # perhaps coordinates
        called = [name for name in called if name.lower() != "y" or _could_be(table, name, _FEW)]
    lacking = _lacking(source, input, taken)
    sole = lacking[0] if len(lacking) == 1 and lacking != called and not imagery.are_pixels(lacking) else None
    if input and sole and (not called or _could_be(table, sole, _MANY)):
        choice = f'The label is "{sole}", which {input.name} lacks.'
        if called and called[0].lower() != "y":
            progress.warn(f'{choice} If it is "{called[0]}", say so with {progress.option("label")}.')
        else:
            progress.note(choice)
        return sole
    few = max(1, min(10, len(table) // 5))  # so few values are classes even as fractions, such as 3.1 and 3.2
    if len(called) == 1 and (
        needed or 0 < len(_classes(table, called[0])) <= few or _could_be(table, called[0], _MANY)
    ):
        if not needed:
            progress.note(f'"{called[0]}" is set apart as the label.')
        return called[0]
    likely = [] if source.named else _likely_ends(table, names)
    if not needed and not imagery.square(len(names) - 1):
        likely = [name for name in likely if _is_worded(table, name)]
    if len(likely) != 1 and input:
        likely = _shown_by(input, source, table) or likely
    if len(likely) == 1:
        column = f'"{likely[0]}"' if source.named else f"column {table.names.index(likely[0]) + 1}"
        progress.note(f"The label is {column} of {source.name}.")
        return likely[0]
    if needed:
        advice = _advice(source, table, called or likely, names)
        raise InputError(f"{source.name}: which column is the label? {advice}")
    return None


def _lacking(source: Source, input: Source | None, taken: Collection[str]) -> list[str]:
    if input is None or not (source.named and input.named):
        return []
    shared = set(naming.pair_by_name(input.names, source.names).values())
    return [
        name
        for name in source.names
        if name not in shared
        and name not in taken
        and not naming.says_key(name, source)
        and source.declared.get(name) != "nested"
    ]


def _could_be(table: Table, name: str, most: int) -> bool:
    """Whether the column holds a few words or whole numbers."""
    if len(table.distinct(name)[0]) > min(most, max(3, len(table) // 2, min(10, len(table) - 1))):
        return False
    classes = _classes(table, name)
    return len(classes) > 1 and (_is_worded(table, name) or not any("." in text for text in classes))


def _classes(table: Table, name: str) -> set[str]:
    return set(labels.spellings(table, name)[0]) - {""}


def _is_worded(table: Table, name: str) -> bool:
    classes = _classes(table, name)
    return len(classes) <= 2 * sum(bool(cells.is_code(text)) or not cells.is_number(text) for text in classes)


def _likely_ends(table: Table, names: Sequence[str]) -> list[str]:
    """Those of the first and the last column that may be the label."""
    if len(names) < 2 or imagery.find_size(table, names):
        return []
    ends = [name for name in (names[0], names[-1]) if _could_be(table, name, _MANY)]
    worded = [name for name in ends if _is_worded(table, name)]
    if imagery.square(len(names) - 1):  # the other end is then a corner, which is mostly background
        varied = [name for name in ends if np.bincount(table.distinct(name)[1]).max() < 0.8 * len(table)]
        if len(varied) == 1:
            return varied
    if worded and all(name in table.slots for name in names[1:-1]):  # the only words among numbers
        return worded
    return [name for name in ends if name in worded or _could_be(table, name, _FEW)]


def _shown_by(input: Source, source: Source, table: Table) -> list[str]:
    """The label as an input shows it: by its header, a column left blank, or an end that is not there."""
    by_name = source.named and input.named
    fewer = len(source.names) - len(input.names)
    if fewer not in (0, 1) or (fewer and by_name) or len(source.names) > 200:
        return []
    if not fewer and not by_name and (evident := naming.evident_label(input)) and not input.label:
        return [source.names[input.names.index(evident)]]
    sample = input.sample().take(slice(2000))
    values = {name: set(sample.distinct(name)[0]) for name in input.names}
    if not fewer:
        pairs = dict(zip(input.names, source.names, strict=True))
        if by_name:
            pairs = naming.pair_by_name(input.names, source.names)
        blank = [name for own, name in pairs.items() if values[own] <= {"", "?", "NA"}]
        return [name for name in blank if _could_be(table, name, _MANY)] or blank
    known = [set(table.distinct(name)[0]) for name in source.names]
    without_first, without_last = (
        sum(len(new & old) / len(new) for new, old in zip(values.values(), columns, strict=True))
        for columns in (known[1:], known[:-1])
    )
    if abs(without_first - without_last) < 1 or max(without_first, without_last) < 0.8 * len(values):
        return []
    return [source.names[0 if without_first > without_last else -1]]


def _advice(source: Source, table: Table, likely: Sequence[str], names: Sequence[str]) -> str:
    def count(name: str) -> int:
        return len(table.distinct(name)[0])

    if len(likely) < 2:
        outer = names if len(names) <= 200 else [*names[:20], *names[-20:]]
        likely = sorted((name for name in outer if _could_be(table, name, _FEW)), key=count)
        likely += [name for name in names[-1:] if name not in likely and is_amount(table, name, ())]
    advice = f"Name it with {progress.option('label')}"
    if not likely:
        return f"None looks like one. {advice}, or give a file of labels with {progress.option('labels')}."
    shown = {name: name if source.named else f"column {table.names.index(name) + 1}" for name in likely}
    candidates = naming.listing(
        (f"{text} ({counted(count(name), 'value')})" for name, text in shown.items()), 24
    )
    return f"{advice}. The candidates are {candidates}."
