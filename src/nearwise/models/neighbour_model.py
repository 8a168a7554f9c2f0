"""What the models that search their training rows have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import Effort, HeldOut, Model, ModelOutput, Schema, cross_validated, fit_model
from nearwise.models.plan import Plan
from nearwise.models.settings import Settings
from nearwise.models.splits import Split
from nearwise.models.storage.arrays import Arrays, checked, optional, shaped
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours
from nearwise.tables.features import Examples, Features

Search = Callable[[NDArray[Any], int], Neighbours]
"""Gives each query its k nearest rows and all tied with the k-th, with no duplicates collapsed."""


class NeighbourModel(Model):
    """A model that keeps its training rows, counts votes, and can name the rows behind an answer."""

    has_neighbours = True

    @classmethod
    def is_calibrated(cls, asked: Settings) -> bool:
        """If the user gave k, the probabilities stay the plain shares of the vote."""
        return asked.k == "auto"

    @property
    @abstractmethod
    def examples(self) -> Examples:
        """The training rows as they were given, in that order."""

    @property
    @abstractmethod
    def searched(self) -> tuple[NDArray[Any], Metric]:
        """The matrix that stands for the training rows, and the metric in which it is searched."""

    @property
    @abstractmethod
    def index(self) -> Index:
        """An index of what is `searched`, built once."""

    @abstractmethod
    def queries(self, features: Features) -> NDArray[Any]:
        """What to search the index for, to find these rows' neighbours."""

    @abstractmethod
    def voters(self, query: Features) -> tuple[Int64s, Floats, Floats]:
        """The training rows behind one row's answer, nearest first, with their distances and votes."""

    def distances(self, keys: Floats) -> Floats:
        """The distances that users are shown for the keys of a search."""
        return self.searched[1].distances(keys)

    def nearest(self, features: Features, count: int) -> tuple[Int64s, Floats]:
        """Each row's nearest training rows and their distances."""
        rows, keys = self.index.nearest(self.queries(features), min(count, len(self.examples)))
        return rows, self.distances(keys)

    def votes(self, features: Features) -> Floats:
        """Rows by classes: the neighbours' votes. `predict` omits them if they cost another search."""
        votes = self.predict(features).votes
        assert votes is not None
        return votes

    def differences(self, rows: Int64s, query: Features) -> Floats | None:
        """Training rows by columns: how far each is from one row, as the distance weighs it, or None."""
        return None


class IndexedModel(NeighbourModel):
    """A model whose answers come from one search of its training rows, which can be shared out or reused."""

    @classmethod
    def fit_validated(
        cls, plan: Plan, settings: Settings, *, confidence: bool = False
    ) -> tuple[Self, HeldOut]:
        model = cls.fit(plan.examples, settings)
        return model, model.held_out(plan, confidence=confidence)

    @classmethod
    def effort(cls, examples: Examples, settings: Settings) -> Effort:
        return Effort.LITTLE

    def held_out(self, plan: Plan, *, confidence: bool = False) -> HeldOut:
        """Held-out answers. Independent rows are left out one at a time, which needs no other fit."""
        if not plan.independent:
            return cross_validated(type(self), plan, self.settings, plan.folds())
        draw = plan.draw()
        return HeldOut.of(draw, (self.predict_left_out(rows, confidence=confidence) for rows in [draw.rows]))

    @abstractmethod
    def predict_left_out(self, rows: Int64s, *, confidence: bool = False) -> ModelOutput:
        """Answer some training rows, each from all the others."""

    @abstractmethod
    def predict_with(self, search: Search, features: Features, *, confidence: bool = False) -> ModelOutput:
        """`predict`, with a search that stands in for the index, such as one across a cluster."""

    def _own_queries(self, rows: Int64s) -> NDArray[Any]:
        """Training rows as queries. All of them are the very matrix, which the index searches faster."""
        matrix = self.searched[0]
        return matrix if np.array_equal(rows, np.arange(len(matrix))) else matrix[rows]

    def predict_each_k(self, features: Features, ks: Sequence[int]) -> Iterator[ModelOutput]:
        """The probabilities at each k, from one search. Only a model with the option `k` has this."""
        raise NotImplementedError

    @classmethod
    def cross_predict_each_k(
        cls, examples: Examples, settings: Settings, ks: Sequence[int], splits: Sequence[Split]
    ) -> Iterator[Iterator[ModelOutput]]:
        """`predict_each_k` for the `held_rows` of the splits."""
        raise NotImplementedError


def stand_in(examples: Examples) -> NeighbourModel:
    """A model to find nearest rows for one without neighbours. It takes gaps and ignores units."""
    table = not examples.features.image
    model = fit_model(examples, Settings("knn", metric="gower" if table else "auto", scale=table))
    assert isinstance(model, NeighbourModel)
    return model


def example_arrays(examples: Examples) -> Arrays:
    weights = {} if examples.weights is None else {"row_weights": examples.weights}
    return {"rows": examples.features.values, "labels": examples.labels, **weights}


def restored_examples(schema: Schema, arrays: Arrays) -> Examples:
    """The training rows of a model file."""
    kind, ends = (np.int32, (0, len(schema.classes) - 1)) if schema.classes else (np.float64, ())
    labels = checked(arrays, "labels", kind, (None,), *ends)
    weights = optional(arrays, "row_weights", np.float64, (len(labels),), 5e-324)
    values = shaped(arrays, "rows", np.number, (len(labels), len(schema.columns)))
    return Examples(Features(values, schema.columns, schema.image), labels, schema.classes, weights=weights)
