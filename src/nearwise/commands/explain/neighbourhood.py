"""The training rows behind an answer."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.models.base import Model
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.tables.display import display
from nearwise.tables.features import Features


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """One row and some training rows, nearest first."""

    query: Features
    rows: NDArray[np.int64]
    features: Features
    classes: tuple[str, ...]
    """The class of each neighbour."""
    distances: NDArray[np.float64]
    differences: NDArray[np.float64] | None
    """Neighbours by columns, as the distance weighs them; None for pictures."""

    @staticmethod
    def of(
        model: NeighbourModel, query: Features, rows: NDArray[np.int64], distances: NDArray[np.float64]
    ) -> "Neighbourhood":
        near = model.examples.take(rows)
        classes = tuple(near.classes[label] for label in near.labels)
        return Neighbourhood(query, rows, near.features, classes, distances, model.differences(rows, query))

    def renumbered(self, positions: NDArray[np.int64]) -> "Neighbourhood":
        """With rows counted as in their file, given each training row's position there."""
        return replace(self, rows=positions[self.rows])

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


def voters(model: Model, query: Features) -> tuple[Neighbourhood, NDArray[np.float64]]:
    """Every training row that has a say in the answer for one row, and its say."""
    if not isinstance(model, NeighbourModel):
        raise InputError(
            f"A {model.settings.model} model has no neighbours to show. "
            "Explain a knn or shape model, or give the training data as the source."
        )
    rows, distances, votes = model.voters(query)
    return Neighbourhood.of(model, query, rows, distances), votes
