"""Which column is the label, when the user has not said."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.source import Source
from nearwise.formats.table import Table
from nearwise.tables import imagery, labels, naming, spelling

_SAMPLE = slice(2000)


def suspects(source: Source, later: Source | None) -> list[str]:
    """The columns that may turn out to be the label, known before any row is read."""
    ends = [] if source.named else [source.names[0], source.names[-1]]
    return [*_lacking(source, later, ())[:4], *naming.label_names(source.names), *ends]


def find_label(
    source: Source, table: Table, later: Source | None, taken: Collection[str], needed: bool
) -> str | None:
    """`taken` are the columns that have another role."""
    names = [name for name in table.names if name not in taken]
    called = naming.label_names(names)
    lacking = _lacking(source, later, taken)
    if later and len(lacking) == 1 and lacking != called:
        pictures = imagery.square(len(names) - 1) and imagery.are_pixels(lacking)
        if not called or (_could_be(table, lacking[0], 1000) and not pictures):
            progress.note(f'The label is "{lacking[0]}", which {later.name} lacks.')
            return lacking[0]
    if len(called) == 1 and (needed or _could_be(table, called[0], 1000)):
        return called[0]
    ends = [] if source.named else _likely_ends(table, names)
    if len(ends) != 1 and later:
        ends = _shown_by(later, source, table) or ends
    if len(ends) == 1:
        progress.note(f"The label is column {table.names.index(ends[0]) + 1} of {source.name}.")
        return ends[0]
    if not needed:
        return None
    raise InputError(
        f"{source.name}: which column is the label? {_advice(source, table, called or ends, names)}"
    )


def _lacking(source: Source, later: Source | None, taken: Collection[str]) -> list[str]:
    if later is None or not (source.named and later.named):
        return []
    shared = set(naming.pair_by_name(later.names, source.names).values())
    absent = [name for name in source.names if name not in shared and name not in taken]
    return [n for n in absent if not naming.says_id(n) and not naming.says_index(n, source)] or absent


def _could_be(table: Table, name: str, most: int) -> bool:
    """Whether the column holds a few words or whole numbers."""
    if not 2 <= len(table.distinct(name)[0]) <= min(most, max(3, len(table) // 2)):
        return False
    classes = set(filter(None, labels.spellings(table, name)[0]))
    return (len(classes) > 1 and not all(map(spelling.by_value, classes))) or (
        not any("." in c for c in classes) and len(classes) > 1
    )


def _likely_ends(table: Table, names: Sequence[str]) -> list[str]:
    """The first and last column, as far as they can be a label."""
    if len(names) < 2 or imagery.find_size(table, names):
        return []
    ends = [names[0], names[-1]]
    worded = [
        name
        for name in ends
        if not all(map(spelling.by_value, filter(None, labels.spellings(table, name)[0])))
    ]
    tests: list[Callable[[str], bool]] = [lambda name: _could_be(table, name, 1000 if name in worded else 30)]
    if all(name in table.slots for name in names[1:-1]) and len(names) > 2:
        tests.append(lambda name: name in worded)  # the only words in a table of numbers
    if imagery.square(len(names) - 1):  # the other end is a corner, which is mostly background
        tests.append(lambda name: np.bincount(table.distinct(name)[1]).max() < 0.8 * len(table))
    ends = [name for name in ends if _could_be(table, name, 1000)]
    if not imagery.square(len(names) - 1):
        ends = list(filter(tests[0], ends))
    for test in reversed(tests):
        ends = list(filter(test, ends)) or ends
    return ends


def _shown_by(later: Source, source: Source, table: Table) -> list[str]:
    """The label as a later file's values show it: a column left blank, or an end that is not there."""
    if len(source.names) - len(later.names) not in (0, 1) or len(source.names) > 200:
        return []
    parts = later.parts(frozenset(), False)
    sample = next((part().take(_SAMPLE) for part in parts), None)
    if not sample:
        return []
    values = {name: set(sample.distinct(name)[0]) for name in sample.names}
    if len(sample.names) == len(source.names):
        pairs = (
            naming.pair_by_name(sample.names, source.names)
            if source.named and later.named
            else dict(zip(sample.names, source.names, strict=True))
        )
        return [pairs[n] for n in pairs if values[n] <= {"", "?"} and _could_be(table, pairs[n], 1000)]
    if source.named and later.named:
        return []
    known = [set(table.distinct(name)[0]) for name in source.names]

    def overlap(columns: list[set[str]]) -> float:
        return sum(len(new & old) / len(new) for new, old in zip(values.values(), columns, strict=True))

    lead = overlap(known[1:]) - overlap(known[:-1])
    return (
        [source.names[0 if lead > 0 else -1]]
        if abs(lead) >= 1 and max(overlap(known[1:]), overlap(known[:-1])) > 0.8 * len(values)
        else []
    )


def _advice(source: Source, table: Table, likely: Sequence[str], names: Sequence[str]) -> str:
    if len(likely) < 2:
        outer = names if len(names) <= 200 else [*names[:20], *names[-20:]]
        likely = sorted(
            (n for n in outer if _could_be(table, n, 30)), key=lambda n: len(table.distinct(n)[0])
        )
    if not likely:
        return "None looks like one. Name it with --label, or give a file of labels with --labels."
    shown = [name if source.named else str(table.names.index(name) + 1) for name in likely]
    items = [
        f"{text} ({len(table.distinct(name)[0])} values)" for text, name in zip(shown, likely, strict=True)
    ]
    return f"Name it with --label. The candidates are{'' if source.named else ' the columns'} {naming.listing(items, 24)}."
