"""The `knn` model for numbers: the mean label of the nearest rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import ModelOutput
from nearwise.models.knn.model import KnnModel
from nearwise.models.neighbour_model import Search
from nearwise.models.plan import Draw
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split
from nearwise.models.target import Labels
from nearwise.search.neighbours import Neighbours
from nearwise.tables.features import Examples, Features


@dataclass(frozen=True, eq=False)
class KnnMean(KnnModel):
    """As in the vote, rows that are tied at the k-th place share what is left of k."""

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        return next(self.predict_each_k(features, [int(self.settings.k)]))

    def predict_each_k(self, features: Features, ks: Sequence[int]) -> Iterator[ModelOutput]:
        return self._each_k(self.queries(features), ks, None)

    def predict_left_out(self, rows: Int64s, *, confidence: bool = False) -> ModelOutput:
        return next(self._each_k(self._own_queries(rows), [int(self.settings.k)], rows))

    def predict_with(self, search: Search, features: Features, *, confidence: bool = False) -> ModelOutput:
        found = search(self.queries(features), int(self.settings.k))
        sizes, sums = self._weights[found.rows], (self._weights * self.examples.labels)[found.rows]
        means, nearest = self._means(found, sizes, sums, [int(self.settings.k)])
        return ModelOutput.of_numbers(means[0], novelty=nearest)

    def held_out_each_k(self, ks: Sequence[int], draw: Draw) -> list[ModelOutput]:
        if not draw.splits:
            return list(self._each_k(self._own_queries(draw.rows), ks, draw.rows))
        by_split = self.cross_predict_each_k(self.examples, self.settings, ks, draw.splits)
        return list(map(ModelOutput.joined, zip(*by_split, strict=True)))

    @classmethod
    def cross_predict(
        cls, examples: Examples, settings: Settings, splits: Sequence[Split]
    ) -> Iterator[ModelOutput]:
        return map(next, cls.cross_predict_each_k(examples, settings, [int(settings.k)], splits))

    @classmethod
    def cross_predict_each_k(
        cls, examples: Examples, settings: Settings, ks: Sequence[int], splits: Sequence[Split]
    ) -> Iterator[Iterator[ModelOutput]]:
        settings = replace(settings, k=ks[-1])
        if isinstance(splits, LeaveOneOut):
            model = cls.fit(examples, settings)
            yield model._each_k(model.rows, ks, np.arange(len(examples)))
            return
        for split in splits:
            model = cls.fit(examples.take(split.train), settings)
            yield model.predict_each_k(examples.features.take(split.test), ks)

    def voters(self, query: Features) -> tuple[Int64s, Floats, Floats]:
        k = int(self.settings.k)
        found = self._uncollapsed_index.search(self.queries(query), k)
        sizes = self._weights[found.rows]
        return found.rows, self.distances(found.keys), sizes * next(self._shares(found, sizes, [k]))

    def contributions(self, features: Features, answers: Labels) -> Floats:
        """How much each answer exceeds the one that it would get with a usual value in the column."""
        known, effects = self.examples.features, np.empty(features.values.shape)
        for at, column in enumerate(known.columns):
            values = features.values.astype(np.float64)
            if column.kind == "category":
                values[:, at] = np.bincount(known.values[:, at].astype(np.intp)).argmax()
            else:
                values[:, at] = np.nanmedian(known.values[:, at])
            effects[:, at] = answers - self.predict(replace(features, values=values)).answers
        return effects

    @cached_property
    def _weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.examples.weights is None else self.examples.weights

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        """For each row that stands for its duplicates: their weight, and the weighted sum of their labels."""
        order = np.argsort(self.examples.labels)  # so that the order of the file reaches no sum
        kinds, weights = self.index.duplicates[order], self._weights[order]
        sums = np.bincount(kinds, weights * self.examples.labels[order], len(order))
        return np.bincount(kinds, weights, len(order)).astype(np.float64), sums.astype(np.float64)

    def _each_k(self, queries: NDArray[Any], ks: Sequence[int], own: Int64s | None) -> Iterator[ModelOutput]:
        """`own` gives each query's training row, which is then left out."""
        if own is not None and len(self.rows) < 2:
            raise InputError("These rows are too few to hold any out.")
        means, nearest = np.empty((len(ks), len(queries))), np.empty(len(queries))
        totals, duplicates = self._totals, self.index.duplicates

        def average(positions: Int64s, found: Neighbours) -> None:
            sizes, sums = (each[found.rows] for each in totals)
            if own is not None:
                rows = own[positions][found.query_indices]
                itself = self._weights[rows] * (duplicates[rows] == found.rows)
                others = sizes > itself
                sizes, sums = (sizes - itself)[others], (sums - itself * self.examples.labels[rows])[others]
                found = found.only(others)
            means[:, positions], nearest[positions] = self._means(found, sizes, sums, ks)

        self.index.visit(queries, min(ks[-1] + (own is not None), len(self.rows)), average)
        return (ModelOutput.of_numbers(each, novelty=nearest) for each in means)

    def _means(
        self, found: Neighbours, sizes: Floats, sums: Floats, ks: Sequence[int]
    ) -> tuple[Floats, Floats]:
        """The answers, as values of k by queries, and each query's distance to its nearest row."""
        starts = found.offsets[:-1]
        means = [
            np.add.reduceat(shares * sums, starts) / np.add.reduceat(shares * sizes, starts)
            for shares in self._shares(found, sizes, ks)
        ]
        return self.schema.numbers.bounded(np.array(means)), self.distances(found.keys[starts])

    def _shares(self, found: Neighbours, sizes: Floats, ks: Sequence[int]) -> Iterator[Floats]:
        """For each k, what a unit of each listed row's weight counts."""
        firsts = found.offsets[:-1][found.query_indices]
        new = (np.diff(found.keys, prepend=-1) != 0) | (firsts == np.arange(len(firsts)))
        levels, before = np.cumsum(new) - 1, np.cumsum(sizes) - sizes
        tied, nearer = np.bincount(levels, sizes)[levels], before[new][levels] - before[firsts]
        worth = np.ones(len(sizes))
        if self.settings.weights == "distance":  # the nearest counts 1, and alone if it is identical
            distances = self.distances(found.keys)
            np.divide(distances[firsts], distances, out=worth, where=distances > 0)
        return (worth * np.clip((k - nearer) / tied, 0, 1) for k in ks)
