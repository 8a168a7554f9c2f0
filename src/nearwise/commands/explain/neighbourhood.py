"""The training rows behind an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.report.blocks import TableBlock
from nearwise.tables.display import as_series, display
from nearwise.tables.features import Features
from nearwise.wording import figure

Label = str | float
"""A class's name, or a number."""


def label_of(value: float, classes: Sequence[str]) -> Label:
    return classes[int(value)] if classes else float(value)


def written(label: Label) -> str:
    return label if isinstance(label, str) else figure(label)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """One row and some training rows, nearest first."""

    query: Features
    rows: Int64s
    features: Features
    labels: tuple[Label, ...]
    distances: Floats
    differences: Floats | None
    """How far each neighbour is from the query in each column, by the model's distance. None for pictures."""
    ids: list[str] | None = None

    @staticmethod
    def of(model: NeighbourModel, query: Features, rows: Int64s, distances: Floats) -> "Neighbourhood":
        near = model.examples.take(rows)
        labels = tuple(label_of(each, near.classes) for each in near.labels)
        return Neighbourhood(query, rows, near.features, labels, distances, model.differences(rows, query))

    def named(self, training: TrainingRows) -> "Neighbourhood":
        """Give the rows their places and IDs in the training file, from which some may have been left out."""
        return replace(self, rows=training.numbers(self.rows) - 1, ids=training.ids_of(self.rows))

    @property
    def written(self) -> list[str]:
        return list(map(written, self.labels))

    @property
    def noun(self) -> str:
        return "class" if any(isinstance(label, str) for label in self.labels) else "label"

    def name(self, column: int) -> str:
        return self.features.columns[column].name

    def differing(self, neighbours: slice) -> list[int]:
        """The columns in which these neighbours differ from the query, the weightiest first."""
        assert self.differences is not None
        weights = self.differences[neighbours].sum(axis=0)
        return [int(column) for column in np.argsort(-weights, kind="stable") if weights[column] > 0]

    def cells(self, column: int, neighbours: slice, digits: int = 4) -> list[str]:
        """The query's value, then these neighbours', with more digits only where fewer would look equal."""
        values = [self.query.values[0, column], *self.features.values[neighbours, column]]
        forms = [
            [display(value, self.features.columns[column], each) for value in values]
            for each in range(digits, 13)
        ]
        return next(cells for cells in forms if len(set(cells)) == len(set(forms[-1])))

    def values(self) -> list[pl.Series]:
        """The neighbours' values, column by column. Pictures give none."""
        columns = () if self.features.image else self.features.columns
        return [as_series(self.features.values[:, place], column) for place, column in enumerate(columns)]

    def document(self, place: int) -> dict[str, object]:
        """Describe one neighbour for JSON."""
        known: dict[str, object] = {
            "row": self.rows[place] + 1,
            "id": self.ids and self.ids[place],
            "label": self.labels[place],
            "distance": self.distances[place],
        }
        if self.differences is not None:
            one = slice(place, place + 1)
            cells = {self.name(column): self.cells(column, one, 12) for column in self.differing(one)}
            known["differences"] = [
                {"column": name, "value": own, "neighbour": other} for name, (own, other) in cells.items()
            ]
        return known


def difference_table(near: Neighbourhood, title: str, truth: Label | None, *, brief: bool) -> TableBlock:
    """The row beside its nearest few. Unless `brief`, some columns in which they agree are shown too."""
    most = 5 if brief else 3
    columns = near.differing(slice(most))
    if not brief:
        columns = list(dict.fromkeys([*columns, *range(len(near.features.columns))]))[: max(len(columns), 8)]
    shown = range(min(most, len(near.rows)))
    rows = [[f"({near.noun})", None if truth is None else written(truth), *near.written[:most]]]
    for column in columns:
        own, *others = near.cells(column, slice(most))
        rows.append([near.name(column), own, *("." if brief and other == own else other for other in others)])
    header = ["Column", title, *(f"row {near.rows[place] + 1}" for place in shown)]
    return TableBlock(header, rows, left=len(header), contrast=not brief).abridged(15)
