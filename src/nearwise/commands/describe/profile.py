"""What a data set holds, and what in it could mislead a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.cluster.groups import twins_of
from nearwise.commands.rank.ranking import contingency, rank_columns
from nearwise.tables.features import UNSEEN, Column, Examples, Features

GIVEAWAY = 0.98
"""A column gives the label away when, alone, it avoids this share of the mistakes of blind guessing."""

_SUSPECTS = 20
_SUSPECT_ROWS = 100_000


@dataclass(frozen=True)
class Profile:
    """One column. `distinct` does not count gaps, which among categories are blanks and question marks."""

    gaps: int
    distinct: int
    spread: tuple[float, float, float] | None = None
    """Least, median and greatest of numbers."""
    commonest: tuple[tuple[str, int], ...] = ()
    """A few categories, with their counts."""


@dataclass(frozen=True)
class Repeats:
    """Rows that are identical in every column in use."""

    duplicates: int
    """Rows that repeat an earlier one."""
    conflicting: int = 0
    """Rows with an identical row of another class."""
    unavoidable: int = 0
    """Of those, how many any model must get wrong."""
    example: tuple[int, int] | None = None
    """Two identical rows of different classes."""


def spelt(value: Any, column: Column, digits: int = 12) -> str:
    """A value of the matrix, as a person would write it."""
    if column.kind == "category":
        return "(unseen)" if value == UNSEEN else column.categories[int(value)] or "(gap)"
    if np.isnan(value):
        return "(gap)"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e17 else f"{float(str(value)):.{digits}g}"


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


def repeats(features: Features, labels: NDArray[np.int32] | None) -> Repeats:
    twins = twins_of(features.values)
    duplicates = np.count_nonzero(twins != np.arange(len(twins)))
    if labels is None or not len(odd := np.flatnonzero(labels != labels[twins])):
        return Repeats(int(duplicates))
    torn = np.isin(twins, twins[odd])
    table = contingency(np.unique(twins[torn], return_inverse=True)[1], labels[torn], labels.max() + 1)
    rows, right = int(table.sum()), int(table.max(axis=1).sum())
    return Repeats(int(duplicates), rows, rows - right, (int(twins[odd[0]]), int(odd[0])))


def giveaways(examples: Examples) -> dict[str, float]:
    """The columns that all but determine the label, each with its accuracy."""
    examples = examples.take(slice(None, None, -(-len(examples) // _SUSPECT_ROWS)))
    blind = np.bincount(examples.labels).max() / len(examples)
    if blind == 1:
        return {}
    return {
        examples.features.columns[position].name: accuracy
        for position in rank_columns(examples).order[:_SUSPECTS]
        if (accuracy := accuracy_alone(examples, position)) >= blind + GIVEAWAY * (1 - blind)
    }


def accuracy_alone(examples: Examples, position: int) -> float:
    """The share of rows labelled rightly by the other rows of the same value in one column.

    A number that occurs once asks the nearest other number. No row votes for itself, so an ID scores nothing.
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


def mean_pictures(features: Features, groups: NDArray[Any], count: int) -> NDArray[np.float64]:
    """The mean row of each of the groups 0 to `count` - 1."""
    members = [groups == group for group in range(count)]
    return np.array(
        [features.values[rows].sum(axis=0, dtype=np.float64) / max(rows.sum(), 1) for rows in members]
    )
