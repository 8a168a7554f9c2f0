"""What a data set holds, and what in it could mislead a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.rank.ranking import contingency, rank_columns
from nearwise.formats.cells import BLANKS
from nearwise.formats.table import Table
from nearwise.models.fingerprints import fingerprints
from nearwise.tables.features import Column, Examples, Features

LEAK = 0.98
"""A column leaks the label if it alone avoids this share of blind guessing's mistakes.

A copy of the label with a few slips passes it. The mushrooms' odour, a fair predictor, reaches 0.97.
"""

# Leaks are looked for among the best-ranked columns, on evenly spaced rows, so that the time is bounded.
_LEAK_COLUMNS, _LEAK_ROWS = 20, 100_000


@dataclass(frozen=True)
class Profile:
    """The values of one column. Gaps, which among categories are blanks and `?`, are not `distinct`."""

    gaps: int
    distinct: int
    spread: tuple[float, float, float] | None = None
    """Least, median and greatest of numbers."""
    commonest: tuple[tuple[str, int], ...] = ()
    """A few categories, with their counts."""


@dataclass(frozen=True)
class Duplicates:
    """Rows that are identical in every column in use."""

    duplicates: int
    """Rows that repeat an earlier one."""
    conflicting: int = 0
    """Rows with an identical row of another class."""
    unavoidable: int = 0
    """How many of the conflicting rows any model must get wrong."""
    example: tuple[int, int] | None = None
    """Two identical rows of different classes."""


def profile(values: NDArray[Any], column: Column) -> Profile:
    if column.kind == "category":
        counts = np.bincount(values.astype(np.intp), minlength=len(column.categories))
        missing = np.isin(column.categories, ("", "?"))
        gaps = int(counts[missing].sum())
        codes = [code for code in np.argsort(-counts, kind="stable") if counts[code] and not missing[code]]
        commonest = tuple((column.categories[code], int(counts[code])) for code in codes[:3])
        return Profile(gaps, len(codes), commonest=commonest)
    known = values[~np.isnan(values)]
    spread = (float(known.min()), float(np.median(known)), float(known.max())) if len(known) else None
    return Profile(len(values) - len(known), len(np.unique(known)), spread)


def count_gaps(table: Table, name: str) -> int:
    """Count the gaps of a column that is not among the features, from its cells."""
    if name in table.slots:
        return int(np.isnan(table.matrix([name])).sum())
    return int(table.text(name).alias("").str.to_lowercase().is_in(BLANKS).sum())


def first_equal_rows(values: NDArray[Any]) -> NDArray[np.int64]:
    """For each row, find the first with the same values."""
    _, firsts, kinds = np.unique(fingerprints(Features(values, ())), return_index=True, return_inverse=True)
    return firsts[kinds]


def find_duplicates(features: Features, labels: NDArray[np.int32] | None) -> Duplicates:
    first = first_equal_rows(features.values)
    copies = np.count_nonzero(first != np.arange(len(first)))
    if labels is None or not len(odd := np.flatnonzero(labels != labels[first])):
        return Duplicates(int(copies))
    conflicting = np.isin(first, first[odd])
    table = contingency(
        np.unique(first[conflicting], return_inverse=True)[1], labels[conflicting], labels.max() + 1
    )
    rows, right = int(table.sum()), int(table.max(axis=1).sum())
    return Duplicates(int(copies), rows, rows - right, (int(first[odd[0]]), int(odd[0])))


def leaking_columns(examples: Examples) -> dict[str, float]:
    """The columns that all but determine the label, each with its accuracy."""
    examples = examples.take(slice(None, None, -(-len(examples) // _LEAK_ROWS)))
    blind = np.bincount(examples.labels).max() / len(examples)
    if blind == 1:
        return {}
    width = len(examples.features.columns)
    return {
        examples.features.columns[position].name: accuracy
        for position in (
            rank_columns(examples).order[:_LEAK_COLUMNS] if width > _LEAK_COLUMNS else range(width)
        )
        if (accuracy := accuracy_alone(examples, position)) >= blind + LEAK * (1 - blind)
    }


def accuracy_alone(examples: Examples, position: int) -> float:
    """The share of rows labelled rightly by the other rows of the same value in one column.

    A number that occurs once takes the class of the nearest other number.
    No row votes for itself, so an ID scores nothing.
    """
    values, codes = np.unique(examples.features.values[:, position], return_inverse=True)
    table = contingency(codes, examples.labels, len(examples.classes) + 1)  # the spare class is a runner-up
    second, top = np.sort(table, axis=1)[:, -2:].T
    right = top[top - 1 > second].sum()
    if examples.features.columns[position].kind == "number" and len(values) > 1:
        steps = np.nan_to_num(np.diff(values.astype(np.float64), prepend=np.nan, append=np.nan), nan=np.inf)
        nearest = np.arange(len(values)) + np.where(steps[1:] < steps[:-1], 1, -1)
        classes = table.argmax(axis=1)
        right += np.count_nonzero((top + second == 1) & (classes == classes[nearest]))
    return float(right / len(examples))
