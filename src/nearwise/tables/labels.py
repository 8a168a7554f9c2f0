"""From a label column to classes or numbers."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.table import Table
from nearwise.kernels.arrays import Floats
from nearwise.tables import spelling
from nearwise.tables.dataset import NO_LABEL, Dataset
from nearwise.tables.encoding import not_a_number
from nearwise.tables.naming import listing
from nearwise.wording import counted

Labels = NDArray[np.int32]

_UNKNOWN = cells.ERRORS | {"", "?"}
_LARGEST = 1e30  # of a number, so that sums of its fourth powers stay finite


def spellings(table: Table, name: str) -> tuple[list[str], NDArray[np.intp]]:
    """A column's different labels, blank for none, and each row's position among them."""
    distinct, rows = table.distinct(name)
    texts: list[str] = distinct.to_list()
    typed = [_pointed(text, table) for text in texts]
    values = list(map(spelling.by_value, typed))
    if any(values) and all(value or _is_gap(text) for value, text in zip(values, texts, strict=True)):
        # In 3.1 and 3.10, which are sections or versions, the zero is no padding.
        fractions = {text for text in typed if re.fullmatch(r"[0-9]+\.[0-9]*[1-9][0-9]*", text)}
        padded = len({len(text.partition(".")[2]) for text in fractions}) < 2
        kept = set() if padded else fractions
        return [one if one in kept else value or "" for one, value in zip(typed, values, strict=True)], rows
    return ["" if text.lower() in _UNKNOWN else text for text in texts], rows


def learn_classes(
    table: Table, name: str, only: Sequence[str], *, declared: bool
) -> tuple[tuple[str, ...], Labels]:
    """The classes, and each row's position among them. If `only` names some, other rows get `NO_LABEL`.

    Classes that the format has `declared` stay apart however alike they are spelt.
    """
    texts, rows = spellings(table, name)
    variants = {} if declared else spelling.case_variants(name, texts, rows)
    texts = [variants.get(text, text) for text in texts]
    classes = spelling.in_order(filter(None, texts))
    _report_unlabelled(name, np.array([not text for text in texts])[rows])
    if only:
        classes = spelling.in_order(classes[class_position(classes, one)] for one in only)
    elif len(classes) > 20 and 2 * len(classes) > len(table):
        progress.warn(
            f'The label "{name}" has {len(classes):,} different values in {len(table):,} rows, like a '
            f"measurement or an ID. Each value is taken as a class; "
            f"{progress.option('label')} names another column. An amount must be written "
            f"without units, and may need {progress.option('task', 'regress')}."
        )
    places = {label: position for position, label in enumerate(classes)}
    labels = np.array([places.get(text, NO_LABEL) for text in texts], np.int32)[rows]
    _warn_of_slip(table, name, classes, labels)
    return classes, labels


def match_classes(table: Table, name: str, known: tuple[str, ...]) -> tuple[tuple[str, ...], Labels]:
    """An input's classes, which are `known` and then the new ones, and each row's position among them."""
    distinct, rows = table.distinct(name)
    numeric = all(map(spelling.by_value, known))
    texts = [_pointed(text, table) if numeric else text for text in distinct]
    classes = list(known)
    places = []
    for text, position in zip(texts, spelling.positions(texts, known), strict=True):
        blank = position is None and text.lower() in cells.BLANKS  # R writes NA
        if text.lower() in _UNKNOWN or blank or (numeric and _is_gap(text)):
            position = NO_LABEL
        elif position is None:
            position = len(classes)
            classes.append(text)
        places.append(position)
    return tuple(classes), np.array(places, np.int32)[rows]


def learn_numbers(table: Table, name: str) -> Floats:
    """Each row's number, or NaN if it has none."""
    labels, unread = _numbers(table, name)
    if (huge := np.abs(labels) > _LARGEST).any():
        where = table.where(int(huge.argmax()), name)
        raise InputError(f"{where}: a label may be up to {_LARGEST:g}. Correct it.")
    if unread.any():
        raise not_a_number(table, name, unread)
    _report_unlabelled(name, np.isnan(labels))
    return labels


def match_numbers(table: Table, name: str) -> Floats:
    """An input's own labels. They only score its answers, so one that cannot be read stops nothing."""
    labels, unread = _numbers(table, name)
    if unread.any():
        where = table.where(int(unread.argmax()), name)
        progress.warn(f"{where}: the label is no usable number, so the row is not scored.")
    return np.where(unread, np.nan, labels)


def _numbers(table: Table, name: str) -> tuple[Floats, NDArray[np.bool_]]:
    """The values, and which cells are neither a usable number nor a gap."""
    values, unread = cells.to_numbers(table.text(name), table.decimal)
    return values + 0.0, unread | (np.abs(values) > _LARGEST)


def _report_unlabelled(name: str, unlabelled: NDArray[np.bool_]) -> None:
    if unlabelled.all():
        way_out = f"Fill it, or name another with {progress.option('label')}."
        raise InputError(f'The label column "{name}" is empty. {way_out}')
    if unlabelled.any():
        progress.note(f"Left out {counted(int(unlabelled.sum()), 'row')} with no label.")


def class_position(classes: Sequence[str], label: str | float) -> int:
    """The class that a user means, by value or in any letter case."""
    position = spelling.positions([str(label).strip()], classes)[0]
    if position is None:
        raise InputError(f'There is no class "{label}". The classes are {listing(classes, 12)}.')
    return position


def unmatched(dataset: Dataset) -> str | None:
    """Why the rows cannot be scored, if none of their labels is a class of the training file."""
    known = dataset.recipe.classes
    if dataset.labels is None or len(dataset.classes) == len(known):
        return None
    if ((dataset.labels != NO_LABEL) & (dataset.labels < len(known))).any():
        return None
    return (
        f"The labels in {dataset.name} ({listing(dataset.classes[len(known) :], 4)}) match none of the "
        f"training file's ({listing(known, 4)}), so they cannot be scored."
    )


def _warn_of_slip(table: Table, name: str, classes: Sequence[str], labels: Labels) -> None:
    """Warn of a rare word among numbers, such as "l" for 1, which is seldom meant as a class."""
    words = [position for position, label in enumerate(classes) if not cells.is_plain(label)]
    if 0 < 2 * len(words) < len(classes):
        rows = np.flatnonzero(np.isin(labels, words))
        if len(rows) <= max(1, len(labels) // 200):
            progress.warn(
                f'{table.where(rows[0])}: the label "{classes[labels[rows[0]]]}" is no number, unlike most '
                f'of "{name}". It is taken as a class; correct it if it is a slip.'
            )


def _pointed(text: str, table: Table) -> str:
    return text.replace(",", ".") if table.decimal == "," else text


def _is_gap(label: str) -> bool:
    """Whether a label among numbers is a gap. None and unknown may be classes beside 1 and 2."""
    return cells.is_gap(label) and label.lower() not in ("none", "unknown")
