"""The training rows behind an answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.trials import Predictions
from nearwise.commands.describe.profile import spelt
from nearwise.errors import InputError
from nearwise.models.base import Model
from nearwise.models.knn.model import KnnModel
from nearwise.models.shape.model import ShapeModel
from nearwise.tables.features import Examples, Features

NeighbourModel = KnnModel | ShapeModel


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
        schema, differences = model.schema, None
        if isinstance(model, ShapeModel):
            features, labels = Features(model.pixels[rows], schema.columns, schema.image), model.labels[rows]
        else:
            features, labels = model.examples.features.take(rows), model.examples.labels[rows]
            differences = None if schema.image else model.fitted_metric.differences(features, query)
        classes = tuple(schema.classes[label] for label in labels)
        return Neighbourhood(query, rows, features, classes, distances, differences)

    def renumbered(self, positions: NDArray[Any]) -> "Neighbourhood":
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
            [spelt(value, self.features.columns[column], each) for value in values]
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


@dataclass(frozen=True, eq=False)
class Mistake:
    row: int
    truth: str
    answer: str
    neighbourhood: Neighbourhood


def worst_mistakes(
    model: NeighbourModel,
    examples: Examples,
    predictions: Predictions,
    groups: NDArray[Any] | None,
    count: int,
) -> list[Mistake]:
    """The surest wrong answers, beside their nearest training rows.

    Where `examples` are the training rows themselves, `groups` says which were held out together: those are
    not shown as each other's neighbours, and each group gives at most one mistake.
    """
    wrong = np.flatnonzero(predictions.truth != predictions.answers)
    wrong = wrong[np.argsort(-predictions.confidence[wrong], kind="stable")]
    units = predictions.rows[wrong] if groups is None else groups[predictions.rows[wrong]]
    classes, mistakes = examples.classes, []
    for position in wrong[np.sort(np.unique(units, return_index=True)[1])[:count]]:
        row = int(predictions.rows[position])
        barred = np.empty(0, np.int64) if groups is None else np.flatnonzero(groups == groups[row])
        neighbourhood = _nearest(model, examples.features.take(slice(row, row + 1)), barred)
        truth, answer = predictions.truth[position], predictions.answers[position]
        mistakes.append(Mistake(row, classes[truth], classes[answer], neighbourhood))
    return mistakes


def _nearest(
    model: NeighbourModel, query: Features, barred: NDArray[np.int64], count: int = 5
) -> Neighbourhood:
    if isinstance(model, ShapeModel):
        rows, distances = model.nearest(query, count + len(barred))
    else:
        rows, keys = model.index.nearest(
            model.fitted_metric.embed(query), min(count + len(barred), len(model.rows))
        )
        distances = model.fitted_metric.metric.distances(keys)
    kept = np.flatnonzero(~np.isin(rows[0], barred))[:count]
    return Neighbourhood.of(model, query, rows[0, kept], distances[0, kept])
