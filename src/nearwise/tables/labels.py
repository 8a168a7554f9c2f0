"""From a label column to classes."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.table import Table
from nearwise.tables import spelling
from nearwise.tables.dataset import NO_LABEL, Dataset
from nearwise.tables.naming import listing
from nearwise.wording import counted

Labels = NDArray[np.int32]

_UNKNOWN = cells.ERRORS | {"", "?"}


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
    """The classes, and each row's position among them. Rows of other classes than `only` have none.

    Classes that the format has `declared` stay apart however alike they are spelt.
    """
    texts, rows = spellings(table, name)
    variants = {} if declared else spelling.case_variants(name, texts, rows)
    texts = [variants.get(text, text) for text in texts]
    classes = spelling.in_order(filter(None, texts))
    if not classes:
        raise InputError(
            f'The label column "{name}" is empty. Fill it, or name another with {progress.option("label")}.'
        )
    if unlabelled := int(np.array([not text for text in texts])[rows].sum()):
        progress.note(f"Left out {counted(unlabelled, 'row')} with no label.")
    if only:
        classes = spelling.in_order(classes[class_position(classes, one)] for one in only)
    elif is_measurement(classes, len(table)):
        raise InputError(
            f'The label "{name}" looks like a measurement: it has {len(classes):,} different numbers in '
            f"{len(table):,} rows. Name another column with {progress.option('label')}, "
            "or put the numbers into a few classes."
        )
    elif len(classes) > 20 and (2 * len(classes) > len(table) or (len(classes) > 50 and _has_holes(classes))):
        progress.warn(
            f'The label "{name}" has {len(classes):,} different values in {len(table):,} rows, like a '
            f"measurement or an ID. Each value is taken as a class; "
            f"{progress.option('label')} names another column."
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


def is_measurement(classes: Sequence[str], rows: int) -> bool:
    values = [spelling.by_value(label) for label in classes]
    fractions = any("." in value for value in values if value)
    return all(values) and fractions and len(classes) > min(20, max(5, rows // 2))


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
    """A rare word among numbers, such as "l" for 1, is seldom meant as a class."""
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


def _has_holes(classes: Sequence[str]) -> bool:
    """Numbers that stand for many classes run without a break; amounts do not."""
    numeric = all(map(spelling.by_value, classes))
    return numeric and float(classes[-1]) - float(classes[0]) >= len(classes)
