"""The `knn` model: the training rows, a distance, and the vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.models.base import Arrays, ModelOutput, Schema, checked
from nearwise.models.knn.metric import FittedMetric
from nearwise.models.knn.vote import ClassCounts, Floats, Integers, Rule, Tally, vote
from nearwise.models.settings import Settings
from nearwise.search.index import Index
from nearwise.search.neighbours import Neighbours
from nearwise.tables.features import Examples, Features

HORIZON = 64
"""Confidence looks this many rows beyond the voters for another class."""


@dataclass(frozen=True, eq=False)
class KnnModel:
    settings: Settings
    examples: Examples
    geometry: FittedMetric
    rows: NDArray[Any]
    """What is searched: the examples' own matrix unless the geometry changes it."""

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        k = min(5, len(examples)) if settings.k == "auto" else settings.k
        if not 1 <= k <= len(examples):
            raise InputError(
                f"k = {k} does not suit {len(examples)} training rows. Use 1 to {len(examples)}."
            )
        geometry = FittedMetric.learn(examples.features, settings.metric, settings.scale)
        settled = replace(settings, model="knn", k=k, metric=geometry.name)
        return cls(settled, examples, geometry, geometry.embed(examples.features))

    @property
    def schema(self) -> Schema:
        return Schema.of(self.examples)

    @cached_property
    def index(self) -> Index:
        return Index(self.rows, self.geometry.metric)

    @cached_property
    def _masses(self) -> ClassCounts:
        return ClassCounts.of(self.examples.labels, len(self.examples.classes), self.index.duplicates)

    @cached_property
    def _uncollapsed(self) -> ClassCounts:
        return ClassCounts.of(self.examples.labels, len(self.examples.classes))

    def with_k(self, k: int) -> Self:
        """The same model with another k. It keeps the index, which may have been costly to build."""
        model = replace(self, settings=replace(self.settings, k=k))
        vars(model)["index"] = self.index
        return model

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        return self.output(self.tally(features, self.ks(confidence, len(self.rows))), confidence)

    def leave_one_out(self, rows: Integers, *, confidence: bool = False) -> ModelOutput:
        """Assess training rows, each without its own vote. The scaling stays that of all rows."""
        return self.output(self.tally(rows, self.ks(confidence, len(self.rows) - 1)), confidence)

    def tally(self, queries: Features | Integers, ks: Sequence[int], *, votes: bool = True) -> Tally:
        """Vote at several values of k on new rows or, given their positions, on training rows left out."""
        if isinstance(queries, Features):
            return vote(self.index, self.geometry.embed(queries), self._masses, self._rule(ks), votes=votes)
        return vote(self.index, self.rows[queries], self._masses, self._rule(ks), queries, votes=votes)

    def depth(self, confidence: bool = False) -> int:
        """The neighbours that `predict_neighbours` needs for each query."""
        return self.ks(confidence, len(self.rows))[-1]

    def predict_neighbours(self, neighbours: Neighbours, *, confidence: bool = False) -> ModelOutput:
        """`assess`, given the result of a search elsewhere: ties included, and no rows collapsed."""
        tally = Tally(len(neighbours), self._uncollapsed, self._rule(self.ks(confidence, len(self.rows))))
        tally.count(np.arange(len(neighbours)), neighbours)
        if tally.undecided.any():
            raise ValueError(f"Each query needs {self.depth(confidence)} neighbours.")
        return self.output(tally, confidence)

    def voters(self, features: Features) -> tuple[Integers, Floats, Floats]:
        """The training rows that vote on one row, nearest first, with their distances and votes."""
        index = Index(self.rows, self.geometry.metric, collapse=False)
        found = index.search(self.geometry.embed(features), self.depth())
        # With each voter as a class of its own, the one vote says what each of them casts.
        each = np.arange(len(found.rows))
        rule = replace(self._rule([self.depth()]), class_weight=None)
        tally = Tally(1, ClassCounts.of(each, len(each)), rule)
        tally.count(np.zeros(1, np.int64), replace(found, rows=each))
        votes = tally.votes[0, 0]
        if self.settings.class_weight:
            votes = votes * self._uncollapsed.balanced[self.examples.labels[found.rows]]
        return found.rows, self.geometry.metric.distances(found.keys), votes

    def ks(self, confidence: bool, voters: int) -> list[int]:
        """The values of k that `assessment` needs in its tally, where this many rows can vote."""
        k = int(self.settings.k)
        return [k, max(k, min(k + HORIZON, voters))] if confidence else [k]

    def _rule(self, ks: Sequence[int]) -> Rule:
        return Rule(ks, self.settings.weights, self.settings.class_weight, self.geometry.metric.squared)

    def output(self, tally: Tally, confidence: bool) -> ModelOutput:
        """Confidence adds the winner's share of the vote, its share out to the horizon, and the margin.

        The margin compares the distances to the winner's nearest row and to the nearest of any other class.
        Where no other class lies within the horizon, the distance to the horizon stands in as a lower bound.
        """
        assessment = ModelOutput(tally.probabilities(), tally.votes[:, 0])
        if not confidence:
            return assessment
        winners = np.arange(len(tally.winners)), tally.winners[:, 0]
        distances = self.geometry.metric.distances(tally.closest)
        novelty, own, farthest = distances.min(axis=1), distances[winners], distances.max(axis=1)
        distances[winners] = farthest
        other = distances.min(axis=1)
        margin = (other - own) / np.maximum(other + own, np.finfo(float).tiny)
        shares = assessment.probabilities[winners] + tally.probabilities(1)[winners]
        return replace(assessment, confidence=(shares + (1 + margin)) / 4, novelty=novelty)

    def arrays(self) -> Arrays:
        values = self.examples.features.values
        searched = {} if self.rows is values else {"searched": self.rows}
        return {"rows": values, "labels": self.examples.labels, **self.geometry.arrays(), **searched}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        labels = checked(arrays, "labels", np.int32, (None,), 0, len(schema.classes) - 1)
        if settings.metric == "auto" or settings.k == "auto" or not 1 <= settings.k <= len(labels):
            raise InputError("its k or its metric does not suit its rows")
        geometry = FittedMetric.restore(settings.metric, schema.columns, arrays)
        values = _matrix(arrays, "rows", (len(labels), len(schema.columns)))
        as_given = geometry.plain and "searched" not in arrays
        rows = values if as_given else _matrix(arrays, "searched", (len(labels), geometry.width))
        examples = Examples(Features(values, schema.columns, schema.image), labels, schema.classes)
        return cls(settings, examples, geometry, rows)


def _matrix(arrays: Arrays, name: str, shape: tuple[int, int]) -> NDArray[Any]:
    """The values are not read: they may be mapped and larger than memory."""
    matrix = arrays.get(name)
    if matrix is None or matrix.shape != shape or matrix.dtype.kind not in "uif" or not matrix.dtype.isnative:
        raise InputError(f'the array "{name}" is missing or has the wrong type or shape')
    return matrix
