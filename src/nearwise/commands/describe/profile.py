"""What a data set holds, and what in it could mislead a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.rank.ranking import contingency
from nearwise.formats.cells import BLANKS
from nearwise.formats.table import Table
from nearwise.kernels.arrays import Int64s
from nearwise.models.fingerprints import fingerprints
from nearwise.tables.features import Column, Features


@dataclass(frozen=True)
class Profile:
    """The values of one column. Gaps, which among categories are blanks and `?`, are not `distinct`."""

    gaps: int
    distinct: int
    spread: tuple[float, float, float] | None = None
    """For a column of numbers: the least, the median and the greatest."""
    commonest: tuple[tuple[str, int], ...] = ()
    """A few categories, with their counts."""


@dataclass(frozen=True)
class Duplicates:
    """Rows that are identical in every column in use."""

    duplicates: int
    """Rows that repeat an earlier one."""
    conflicting: int = 0
    """Rows with an identical row of another label."""
    unavoidable: int = 0
    """How many of the conflicting rows any model must get wrong."""
    example: tuple[int, int] | None = None
    """Two identical rows of different labels."""
    least_rmse: float | None = None
    """For numbers, in place of `unavoidable`: the least RMSE that a model can have on those rows."""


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


def distinct_rows(values: NDArray[Any]) -> tuple[Int64s, Int64s]:
    """Where each distinct row first occurs, in order; and for every row, which of those it equals."""
    _, firsts, of_row = np.unique(fingerprints(Features(values, ())), return_index=True, return_inverse=True)
    return np.unique(firsts[of_row], return_inverse=True)


def find_duplicates(features: Features, labels: NDArray[Any] | None) -> Duplicates:
    firsts, of_row = distinct_rows(features.values)
    first, copies = firsts[of_row], len(of_row) - len(firsts)
    if labels is None or not len(odd := np.flatnonzero(labels != labels[first])):
        return Duplicates(copies)
    conflicting, example = np.isin(first, first[odd]), (int(first[odd[0]]), int(odd[0]))
    sets, own = np.unique(first[conflicting], return_inverse=True)[1], labels[conflicting]
    if labels.dtype.kind == "f":
        residuals = own - (np.bincount(sets, own) / np.bincount(sets))[sets]
        return Duplicates(copies, len(own), 0, example, float(residuals.std()))
    right = int(contingency(sets, own, labels.max() + 1).max(axis=1).sum())
    return Duplicates(copies, len(own), len(own) - right, example)
