"""The shape model: neighbours by shape features, and a local fit where they disagree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.images.shapes import LENGTH, WIDTH, Shapes, shapes_of
from nearwise.models.model import Arrays, Assessment, Schema
from nearwise.models.settings import Settings
from nearwise.models.shape_fit import local_weights
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours
from nearwise.tables.features import Examples, Features, Rows

NEIGHBOURS = 64
_SHARPNESS = 8.0


def pictures_of(features: Features) -> NDArray[Any]:
    if features.image is None:
        raise InputError(
            "The shape model needs pictures, and these rows do not look like any. "
            "If they are, give their height and width with --image-size HxW."
        )
    return features.values.reshape(len(features), *features.image)


@dataclass(frozen=True, eq=False)
class ShapeModel:
    settings: Settings
    schema: Schema
    shapes: Shapes
    labels: NDArray[np.int32]
    pixels: NDArray[Any]
    """The training rows as given. They are only ever shown."""

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        k = NEIGHBOURS if settings.k == "auto" else settings.k
        arrays = cls.batch_arrays(examples)
        return cls(replace(settings, model="shape", k=k), Schema.of(examples), **arrays)

    @staticmethod
    def batch_arrays(examples: Examples) -> Arrays:
        """The arrays that have a row for each example. Those of several batches can be joined end to end."""
        shapes = shapes_of(pictures_of(examples.features))
        return {"shapes": shapes, "labels": examples.labels, "pixels": examples.features.values}

    def arrays(self) -> Arrays:
        return {"shapes": self.shapes, "labels": self.labels, "pixels": self.pixels}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        shapes, labels, pixels = (arrays[name] for name in ("shapes", "labels", "pixels"))
        if shapes.shape != (len(labels), WIDTH):
            raise InputError("its shape features do not match its labels")
        return cls(settings, schema, shapes, labels, pixels)

    def take(self, rows: Rows) -> Self:
        """The model that fitting on some of the training rows would give."""
        return replace(self, shapes=self.shapes[rows], labels=self.labels[rows], pixels=self.pixels[rows])

    @property
    def k(self) -> int:
        return int(self.settings.k)

    @cached_property
    def index(self) -> Index:
        return Index(self.shapes, Metric(), collapse=False)

    def queries(self, features: Features) -> Shapes:
        """What to search for. The pictures may be of another size than the training pictures."""
        return shapes_of(pictures_of(features))

    def assess(self, features: Features, *, confidence: bool = False) -> Assessment:
        return self.assess_shapes(self.queries(features), confidence=confidence)

    def assess_shapes(self, queries: Shapes, *, confidence: bool = False) -> Assessment:
        return self.judge(self.index.search(queries, self.k), confidence=confidence)

    def leave_one_out(self, rows: NDArray[np.int64], *, confidence: bool = False) -> Assessment:
        """Assess some training rows, each by all the others."""
        found = self.index.search(self.shapes[rows], self.k + 1)
        others = found.rows != np.repeat(rows, np.diff(found.offsets))
        offsets = found.offsets - np.arange(len(found.offsets))
        return self.judge(Neighbours(offsets, found.rows[others], found.keys[others]), confidence=confidence)

    def nearest(self, features: Features, count: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Each picture's nearest training rows, and their distances: 0 for the same shape, at most about 1.4."""
        rows, keys = self.index.nearest(self.queries(features), min(count, len(self.labels)))
        return rows, np.sqrt(keys) / LENGTH

    def weights(self, found: Neighbours) -> NDArray[np.float64]:
        """Each neighbour's say in the answer. A query's weights sum to 1, and some may be negative."""
        weights = np.zeros(len(found.rows))
        local_weights(
            self.shapes, self.labels[found.rows], found.offsets, found.rows, found.keys, self.k, weights
        )
        return weights

    def judge(self, found: Neighbours, *, confidence: bool = False) -> Assessment:
        """Assess queries by their k nearest training rows and all tied with the k-th."""
        count, classes = len(found), len(self.schema.classes)
        cells = np.repeat(np.arange(count) * classes, np.diff(found.offsets)) + self.labels[found.rows]
        votes, scores = (
            np.bincount(cells, weights, count * classes).reshape(count, classes).astype(np.float64)
            for weights in (None, self.weights(found))
        )
        odds = np.exp(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True)))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        if not confidence:
            return Assessment(probabilities, votes)
        distances = np.sqrt(found.keys) / LENGTH
        nearest, farthest = distances[found.offsets[:-1]], distances[found.offsets[1:] - 1]
        margin = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
        return Assessment(probabilities, votes, None, margin + farthest - nearest, nearest)
