"""A file's rows, ready for a model, with all that the commands need to speak about them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.table import Table
from nearwise.tables.features import Examples, Features, Rows, arrays_at
from nearwise.tables.recipe import Recipe

NO_LABEL = -1


def has_label(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows have a label. The others have `NO_LABEL` for their class, or NaN for their number."""
    return np.asarray(~np.isnan(labels) if labels.dtype.kind == "f" else labels != NO_LABEL)


@dataclass(frozen=True, eq=False)
class RowNames:
    """The columns that tell an output's rows apart: IDs or row numbers under `title`, and those `kept`."""

    title: str
    ids: pl.Series | None
    kept: dict[str, pl.Series]
    positions: NDArray[np.int64]
    """Each row's place among the rows read, from 0. Rows of other classes leave holes."""
    span: int
    """How many rows were read."""

    def frame(self, before: int = 0) -> pl.DataFrame:
        """The ID or number of each row, then the kept columns. `before` is the span of earlier batches."""
        ids = pl.Series(self.positions + before + 1) if self.ids is None else self.ids
        return pl.DataFrame({self.title: ids} | self.kept)

    def take(self, rows: Rows) -> "RowNames":
        chosen = np.arange(len(self.positions))[rows]
        ids = None if self.ids is None else self.ids.gather(chosen)
        kept = {name: column.gather(chosen) for name, column in self.kept.items()}
        return replace(self, ids=ids, kept=kept, positions=self.positions[chosen])


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    recipe: Recipe
    features: Features
    labels: NDArray[Any] | None
    """Positions in `classes`, or numbers. Only an input's rows may lack theirs."""
    classes: tuple[str, ...]
    """The training file's classes, then any that only these rows have."""
    table: Table
    """The same rows' cells, under the training file's column names."""
    row_names: RowNames
    groups: NDArray[np.int64] | None = None
    times: NDArray[np.int64] | None = None
    """Each row's rank in time. Equal times have equal ranks."""
    share: float = 1.0
    """How much of the whole input these rows are, for a progress bar."""
    weights: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.features)

    @property
    def examples(self) -> Examples:
        """The rows that have a label."""
        if self.labels is None:
            way_out = f"Name their column with {progress.option('label')}."
            raise InputError(f"{self.name} has no labels, and this needs them. {way_out}")
        examples = Examples(self.features, self.labels, self.classes, self.groups, self.times, self.weights)
        known = has_label(self.labels)
        return examples if known.all() else examples.take(known)

    def take(self, rows: Rows) -> "Dataset":
        features, table, names = self.features.take(rows), self.table.take(rows), self.row_names.take(rows)
        return replace(self, features=features, table=table, row_names=names, **arrays_at(self, rows))


def name_rows(
    table: Table, key: str | None, keep: list[str], positions: NDArray[np.int64], span: int, *, images: bool
) -> RowNames:
    kept = {name: table.text(name).replace("", None) for name in keep if name != key}
    if key is None:
        title = "ImageId" if images else "Row"
        return RowNames(f"{title}_" if title in kept else title, None, kept, positions, span)
    title = "ID" if key == "column1" else key
    return RowNames(title, table.text(key).replace("", None), kept, positions, span)
