"""The shape model: neighbours by shape features, and a local fit where they disagree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.images.shapes import LENGTH, VIEWS, Shapes, View, shapes_of, width_of
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import ModelOutput, Schema, class_weights, lead
from nearwise.models.local_fit import LocalFit, class_sums, local_weights
from nearwise.models.neighbour_model import IndexedModel, Search
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split
from nearwise.models.storage.arrays import Arrays, checked, shaped
from nearwise.models.target import softmax
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours
from nearwise.tables.features import Examples, Features, Rows

NEIGHBOURS = 256
"""The default k. docs/shape.md says how it was chosen."""
MOST_NEIGHBOURS = 1000
"""A fit takes time as the cube of its size."""

_BY_ROW = ("shapes", "labels", "pixels")


def pictures_of(features: Features) -> NDArray[Any]:
    if features.image is None:
        raise InputError(
            "The shape model needs pictures, and these rows do not look like any. "
            f"If they are, give their height and width with {progress.option('image_size', 'HxW')}."
        )
    return features.values.reshape(len(features), *features.image)


@dataclass(frozen=True, eq=False)
class ShapeModel(IndexedModel):
    title = "the shape model"
    predicts_numbers = False
    reads_pictures = True

    shapes: Shapes
    labels: NDArray[np.int32]
    pixels: NDArray[Any]
    """The training rows as given. They are only ever shown."""
    views: tuple[View, ...]
    local: LocalFit
    class_weights: Floats | None = None
    """An estimator's own, in place of those that the settings name. A model file does not hold them."""

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        k = NEIGHBOURS if settings.k == "auto" else settings.k
        if not 1 <= k <= MOST_NEIGHBOURS:
            raise InputError(f"The shape model fits on 1 to {MOST_NEIGHBOURS:,} neighbours, but k is {k:,}.")
        settings, features = replace(settings, model="shape", k=k), examples.features
        shapes = shapes_of(pictures_of(features))
        return cls(settings, Schema.of(examples), shapes, examples.labels, features.values, VIEWS, LocalFit())

    def arrays(self) -> Arrays:
        views, fit = np.array(self.views, np.int32), np.array(self.local, np.float64)
        return {name: getattr(self, name) for name in _BY_ROW} | {"views": views, "fit": fit}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        views = tuple(View(*row) for row in checked(arrays, "views", np.int32, (None, 6), 0, 100).tolist())
        if not 0 < len(views) <= 8 or any(min(view.side, view.span, view.directions) < 3 for view in views):
            raise InputError('the array "views" describes no features')
        if not 0 < width_of(views) <= 4096 or not all(view.lattice for view in views):
            raise InputError('the array "views" describes too few or too many features')
        local = LocalFit(*checked(arrays, "fit", np.float64, (len(LocalFit._fields),), 1e-6, 1000).tolist())
        labels = checked(arrays, "labels", np.int32, (None,), 0, len(schema.classes) - 1)
        # The two large arrays may be mapped, and any value is valid in them, so they are not read.
        shapes = shaped(arrays, "shapes", np.uint8, (len(labels), width_of(views)))
        pixels = shaped(arrays, "pixels", np.generic, (len(labels), len(schema.columns)))
        if not schema.image or not len(labels):
            raise InputError("it holds no pictures")
        if settings.k == "auto" or not 1 <= settings.k <= MOST_NEIGHBOURS or local.first < 1:
            raise InputError("its k is out of range")
        return cls(settings, schema, shapes, labels, pixels, views, local)

    def take(self, rows: Rows) -> Self:
        """The model that fitting on some of the training rows would give."""
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def joined(self, other: Self) -> Self:
        """The model that fitting on both models' rows would give. They must have one schema."""
        both = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _BY_ROW}
        return replace(self, **both)  # type: ignore[arg-type]

    @property
    def k(self) -> int:
        return int(self.settings.k)

    @property
    def examples(self) -> Examples:
        schema = self.schema
        return Examples(Features(self.pixels, schema.columns, schema.image), self.labels, schema.classes)

    @property
    def searched(self) -> tuple[Shapes, Metric]:
        """Distances run from 0 for the same shape up to 1.4."""
        return self.shapes, Metric(divisor=LENGTH)

    @cached_property
    def index(self) -> Index:
        return Index(*self.searched, collapse=False)

    def queries(self, features: Features) -> Shapes:
        """What to search for. The pictures may be of another size than the training pictures."""
        return shapes_of(pictures_of(features), self.views)

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        return self.predict_shapes(self.queries(features), confidence=confidence)

    def predict_shapes(self, queries: Shapes, *, confidence: bool = False) -> ModelOutput:
        """`predict` for the shapes of `queries`. Only doubtful ones are searched as deep as k."""
        return self._predict(queries, None, confidence)

    def predict_left_out(self, rows: Int64s, *, confidence: bool = False) -> ModelOutput:
        return self._predict(self._own_queries(rows), rows, confidence)

    @classmethod
    def cross_predict(
        cls, examples: Examples, settings: Settings, splits: Sequence[Split]
    ) -> Iterator[ModelOutput]:
        model = cls.fit(examples, settings)
        if isinstance(splits, LeaveOneOut):
            yield model.predict_left_out(np.arange(len(examples)), confidence=True)
        else:
            for split in splits:
                yield model.take(split.train).predict_shapes(model.shapes[split.test], confidence=True)

    def predict_with(self, search: Search, features: Features, *, confidence: bool = False) -> ModelOutput:
        return self.predict_neighbours(search(self.queries(features), self.k), confidence=confidence)

    def predict_neighbours(self, found: Neighbours, *, confidence: bool = False) -> ModelOutput:
        """Answer queries from their k nearest training rows and all tied with the k-th."""
        scores, votes, gaps, novelty = self._first_look(_nearest(found, self._first))
        doubtful = np.flatnonzero(self._doubtful(scores))
        scores[doubtful] = self._scores(found.take(doubtful), self.k)
        return self._output(scores, votes, gaps, novelty, confidence)

    def voters(self, query: Features) -> tuple[Int64s, Floats, Floats]:
        """The rows behind one picture's answer, their distances, and their votes, which may be negative."""
        found, k = self.index.search(self.queries(query), self.k), self.k
        near = _nearest(found, self._first)
        if not self._doubtful(self._scores(near, self._first))[0]:
            found, k = near, self._first
        weights = self._weights(found, k)
        voting = weights != 0
        return found.rows[voting], self.distances(found.keys[voting]), weights[voting]

    @property
    def _first(self) -> int:
        return min(self.k, int(self.local.first))

    def _predict(self, queries: Shapes, own: Int64s | None, confidence: bool) -> ModelOutput:
        scores, votes = np.zeros((2, len(queries), len(self.schema.classes)))
        gaps, novelty = np.zeros((2, len(queries)))

        def look(at: Int64s, found: Neighbours) -> None:
            scores[at], votes[at], gaps[at], novelty[at] = self._first_look(found)

        def look_again(at: Int64s, found: Neighbours) -> None:
            scores[doubtful[at]] = self._scores(found, self.k)

        self._visit(queries, own, self._first, look)
        if len(doubtful := np.flatnonzero(self._doubtful(scores))):
            self._visit(queries[doubtful], None if own is None else own[doubtful], self.k, look_again)
        return self._output(scores, votes, gaps, novelty, confidence)

    def _visit(
        self, queries: Shapes, own: Int64s | None, k: int, visitor: Callable[[Int64s, Neighbours], None]
    ) -> None:
        if own is None:
            return self.index.visit(queries, k, visitor)
        if len(self.labels) < 2:
            raise InputError("One training picture is too few to hold any out.")

        def without_own(at: Int64s, found: Neighbours) -> None:
            visitor(at, found.only(found.rows != own[at][found.query_indices]))

        return self.index.visit(queries, k + 1, without_own)

    def _first_look(self, found: Neighbours) -> tuple[Floats, Floats, Floats, Floats]:
        """Class scores, votes, how much farther the second nearest class is, and the nearest distance."""
        distances = self.distances(found.keys)
        starts, queries, labels = found.offsets[:-1], found.query_indices, self.labels[found.rows]
        # Where only one class is listed, any other is at least as far as the last row.
        farthest = distances[found.offsets[1:] - 1]
        rivals = np.where(labels != labels[starts][queries], distances, farthest[queries])
        gaps = 1 - (distances[starts] + 1e-9) / (np.minimum.reduceat(rivals, starts) + 1e-9)
        return self._scores(found, self._first), self._sums(found, None), gaps, distances[starts]

    def _scores(self, found: Neighbours, k: int) -> Floats:
        weights = self._weights(found, k)
        return self._sums(found, weights).round(10)  # the order of equally distant rows reaches the last bits

    def _sums(self, found: Neighbours, weights: Floats | None) -> Floats:
        return class_sums(found, self.labels, len(self.schema.classes), weights)

    def _weights(self, found: Neighbours, k: int) -> Floats:
        gamma = self.local.gamma / LENGTH**2
        return local_weights(self.shapes, self.labels, found, k, gamma, self.local.ridge, laplace=False)

    def _doubtful(self, scores: Floats) -> NDArray[np.bool_]:
        return (lead(scores) < self.local.doubt) & (self.k > self._first)

    def _output(
        self, scores: Floats, votes: Floats, gaps: Floats, novelty: Floats, confidence: bool
    ) -> ModelOutput:
        if self._bonus is not None:
            scores = scores + np.where(scores != 0, self._bonus, self._bonus.min())
        probabilities = softmax(self.local.sharpness * scores)
        if not confidence:
            return ModelOutput(probabilities, votes, novelty=novelty)
        return ModelOutput(probabilities, votes, None, lead(scores) + gaps / 2, novelty)

    @cached_property
    def _bonus(self) -> Floats | None:
        """What to add to the score of a class with neighbours, to multiply its odds by its class weight."""
        weights = self.class_weights
        if weights is None:
            weights = class_weights(self.examples, self.settings)
        return None if weights is None else np.log(np.maximum(weights, 1e-300)) / self.local.sharpness


def _nearest(found: Neighbours, k: int) -> Neighbours:
    """Each query's first k rows and all tied with the k-th."""
    return found.only(found.keys <= found.bounds(k, np.full(len(found), np.inf))[found.query_indices])
