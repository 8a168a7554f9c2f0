"""The `knn` model: the training rows, a distance, and the vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import ModelOutput, Schema, balanced
from nearwise.models.knn.contrast import contrasts
from nearwise.models.knn.metric import FittedMetric
from nearwise.models.knn.sweep import sweep
from nearwise.models.knn.vote import ClassCounts, Tally, VotingRule, vote
from nearwise.models.neighbour_model import IndexedModel, Search, example_arrays, restored_examples
from nearwise.models.plan import Draw
from nearwise.models.settings import Settings
from nearwise.models.splits import Split, fewest_training_rows
from nearwise.models.storage.arrays import Arrays, shaped
from nearwise.models.target import Labels
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.tables.features import Examples, Features

HORIZON = 64
"""Confidence looks this many rows beyond the voters for another class. Saved thresholds assume it."""


@dataclass(frozen=True, eq=False)
class KnnModel(IndexedModel):
    title = "nearest neighbours"
    options = ("k", "metric", "scale", "weights")

    training: Examples
    fitted_metric: FittedMetric
    rows: NDArray[Any]
    """What is searched: the examples' own matrix unless the metric changes it."""

    @classmethod
    def for_task(cls, task: str) -> type["KnnModel"]:
        kind: type[KnnModel] = resolve_name("nearwise.models.knn.mean:KnnMean") if task == "regress" else cls
        return kind

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        k = min(5, len(examples)) if settings.k == "auto" else settings.k
        if not 1 <= k <= len(examples):
            raise InputError(
                f"k = {k} does not suit {len(examples)} training rows. Use 1 to {len(examples)}."
            )
        fitted_metric = FittedMetric.learn(examples.features, settings.metric, settings.scale)
        settled = replace(settings, model="knn", k=k, metric=fitted_metric.name)
        return cls(
            settled, Schema.of(examples), examples, fitted_metric, fitted_metric.embed(examples.features)
        )

    @property
    def examples(self) -> Examples:
        return self.training

    @property
    def searched(self) -> tuple[NDArray[Any], Metric]:
        return self.rows, self.fitted_metric.metric

    def queries(self, features: Features) -> NDArray[Any]:
        return self.fitted_metric.embed(features)

    def differences(self, rows: Int64s, query: Features) -> Floats | None:
        if self.schema.image:
            return None
        return self.fitted_metric.differences(self.examples.features.take(rows), query)

    def contributions(self, features: Features, answers: Labels) -> Floats:
        return contrasts(self.examples, self.fitted_metric, features, answers)

    @cached_property
    def _uncollapsed_index(self) -> Index:
        return Index(*self.searched, collapse=False)

    @cached_property
    def index(self) -> Index:
        return Index(*self.searched)

    @cached_property
    def _counts(self) -> ClassCounts:
        examples = self.examples
        return ClassCounts.of(examples.labels, len(examples.classes), self.index.duplicates, examples.weights)

    @cached_property
    def _uncollapsed_counts(self) -> ClassCounts:
        return ClassCounts.of(self.examples.labels, len(self.examples.classes), None, self.examples.weights)

    def with_k(self, k: int) -> Self:
        """The same model with another k. It keeps the index, which may have been costly to build."""
        model = replace(self, settings=replace(self.settings, k=k))
        vars(model)["index"] = self.index
        return model

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        return self.output(self.tally(features, self.ks(confidence, len(self.rows))), confidence)

    def predict_left_out(self, rows: Int64s, *, confidence: bool = False) -> ModelOutput:
        """The scaling, which owes nothing to the labels, stays that of all the rows."""
        return self.output(self.tally(rows, self.ks(confidence, len(self.rows) - 1)), confidence)

    def predict_each_k(self, features: Features, ks: Sequence[int]) -> Iterator[ModelOutput]:
        return _each_k(self.tally(features, ks))

    @classmethod
    def cross_predict(
        cls, examples: Examples, settings: Settings, splits: Sequence[Split]
    ) -> Iterator[ModelOutput]:
        model = cls.fit(examples, settings)
        ks = model.ks(True, fewest_training_rows(splits))
        for _, tally in sweep(examples, model.settings, ks, splits, votes=True):
            yield model.output(tally, True)

    @classmethod
    def cross_predict_each_k(
        cls, examples: Examples, settings: Settings, ks: Sequence[int], splits: Sequence[Split]
    ) -> Iterator[Iterator[ModelOutput]]:
        return (_each_k(tally) for _, tally in sweep(examples, settings, ks, splits, votes=True))

    def held_out_each_k(self, ks: Sequence[int], draw: Draw) -> list[ModelOutput]:
        """The answers for the drawn rows at each k, with their novelty."""
        if draw.splits:
            tallies = [tally for _, tally in sweep(self.examples, self.settings, ks, draw.splits, votes=True)]
        else:
            tallies = [self.tally(draw.rows, ks)]
        novelty = np.concatenate([self.novelty(tally) for tally in tallies])
        shares = (np.concatenate([tally.probabilities(step) for tally in tallies]) for step in range(len(ks)))
        return [ModelOutput(each, novelty=novelty) for each in shares]

    def tally(self, queries: Features | Int64s, ks: Sequence[int], *, votes: bool = True) -> Tally:
        """Vote at several values of k on new rows or, given their positions, on training rows left out."""
        index, rule = self.index, self._rule(ks)
        if isinstance(queries, Features):
            return vote(index, self.queries(queries), self._counts, rule, votes=votes)
        return vote(index, self._own_queries(queries), self._counts, rule, queries, votes=votes)

    def predict_with(self, search: Search, features: Features, *, confidence: bool = False) -> ModelOutput:
        ks = self.ks(confidence, len(self.rows))
        tally = Tally(len(features), self._uncollapsed_counts, self._rule(ks))
        tally.count(np.arange(len(features)), search(self.queries(features), ks[-1]))
        if tally.undecided.any():
            raise ValueError(f"Each query needs {ks[-1]} neighbours.")
        return self.output(tally, confidence)

    def voters(self, query: Features) -> tuple[Int64s, Floats, Floats]:
        k = int(self.settings.k)
        found = self._uncollapsed_index.search(self.queries(query), k)
        # With each voter as a class of its own, the one vote says what each of them casts.
        each = np.arange(len(found.rows))
        rule = replace(self._rule([k]), class_weight=None)
        tally = Tally(1, ClassCounts.of(each, len(each)), rule)
        tally.count(np.zeros(1, np.int64), replace(found, rows=each))
        votes = tally.votes[0, 0]
        if self.settings.class_weight:
            votes = votes * balanced(self._uncollapsed_counts.totals)[self.examples.labels[found.rows]]
        return found.rows, self.distances(found.keys), votes

    def ks(self, confidence: bool, voters: int) -> list[int]:
        """The values of k that `output` needs in its tally, where this many rows can vote."""
        k = int(self.settings.k)
        return [k, max(k, min(k + HORIZON, voters))] if confidence else [k]

    def _rule(self, ks: Sequence[int]) -> VotingRule:
        settings = self.settings
        return VotingRule(ks, settings.weights, settings.class_weight, self.fitted_metric.metric.squared)

    def novelty(self, tally: Tally) -> Floats:
        """The distance to the nearest training row."""
        return self.distances(tally.closest.min(axis=1))

    def output(self, tally: Tally, confidence: bool) -> ModelOutput:
        """Confidence adds the winner's share of the vote, its share out to the horizon, and the margin.

        The margin compares the distances to the winner's nearest row and to the nearest of any other class.
        Where no other class lies within the horizon, the distance to the horizon stands in as a lower bound.
        """
        output = ModelOutput(tally.probabilities(), tally.votes[:, 0], novelty=self.novelty(tally))
        if not confidence:
            return output
        winners = np.arange(len(tally.winners)), tally.winners[:, 0]
        distances = self.distances(tally.closest)
        own, farthest = distances[winners], distances.max(axis=1)
        distances[winners] = farthest
        other = distances.min(axis=1)
        margin = (other - own) / np.maximum(other + own, np.finfo(float).tiny)
        shares = output.probabilities[winners] + tally.probabilities(1)[winners]
        return replace(output, confidence=(shares + (1 + margin)) / 4)

    def arrays(self) -> Arrays:
        values = self.examples.features.values
        searched = {} if self.rows is values else {"searched": self.rows}
        return {**example_arrays(self.examples), **self.fitted_metric.arrays(), **searched}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        examples = restored_examples(schema, arrays)
        values = examples.features.values
        if settings.metric == "auto" or settings.k == "auto" or not 1 <= settings.k <= len(values):
            raise InputError("its k or its metric does not suit its rows")
        fitted_metric = FittedMetric.restore(settings.metric, schema.columns, arrays)
        if "searched" in arrays or not fitted_metric.plain:
            values = shaped(arrays, "searched", np.number, (len(values), fitted_metric.width))
        return cls(settings, schema, examples, fitted_metric, values)


def _each_k(tally: Tally) -> Iterator[ModelOutput]:
    return (ModelOutput(tally.probabilities(step)) for step in range(len(tally.rule.ks)))
