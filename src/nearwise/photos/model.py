"""The shape model as the reader uses it: on shorter features, and with one search for each small batch."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.images.shapes import VIEWS, Shapes, shapes_of
from nearwise.models.base import ModelOutput, Schema
from nearwise.models.local_fit import LocalFit
from nearwise.models.settings import Settings
from nearwise.models.shape.model import ShapeModel, pictures_of
from nearwise.models.storage.arrays import Arrays
from nearwise.photos.segments import SIDE
from nearwise.photos.training_set import CLASSES, COLUMNS
from nearwise.runtime.blas import one_blas_thread
from nearwise.tables.features import Examples, Features

Singles = NDArray[np.float32]

WIDTH = 256
"""The features kept. Reading a small picture is bound by the bytes that each search passes over."""
STRETCH = 1.85
"""Brings the distances between neighbours back to about what they are in the whole features."""
_SETTINGS = Settings("shape", k=64)  # most pieces are no digit, and a larger fit on each would only cost time
_SCHEMA = Schema(COLUMNS, (SIDE, SIDE), CLASSES)
_FIT = LocalFit(doubt=0.7, gamma=1.5, ridge=0.15, sharpness=10.0)  # the lattice's weights assume these


@dataclass(frozen=True, eq=False, kw_only=True)
class DigitModel(ShapeModel):
    basis: Singles
    """From shape features to the directions that vary most once variation within a class is damped."""
    centre: Singles

    @classmethod
    def learned(cls, examples: Examples) -> Self:
        shapes = shapes_of(pictures_of(examples.features))
        basis = _whitening_basis(shapes[::3].astype(np.float32), examples.labels[::3])
        centre = shapes.mean(axis=0, dtype=np.float32) @ basis
        rows = {"labels": examples.labels, "pixels": examples.features.values}
        return cls.of(
            {
                "shapes": _projected(shapes, basis, centre),
                "basis": basis,
                "centre": centre,
                **rows,
            }
        )

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        shapes, labels, pixels, basis, centre = (
            arrays[name] for name in ("shapes", "labels", "pixels", "basis", "centre")
        )
        return cls(_SETTINGS, _SCHEMA, shapes, labels, pixels, VIEWS, _FIT, basis=basis, centre=centre)

    def arrays(self) -> Arrays:
        return {**super().arrays(), "basis": self.basis, "centre": self.centre}

    def holding(self, examples: Examples) -> Self:
        """The model of other examples, seen through the same basis."""
        features = examples.features
        return replace(self, shapes=self.queries(features), labels=examples.labels, pixels=features.values)

    def queries(self, features: Features) -> Shapes:
        with one_blas_thread():
            return _projected(super().queries(features), self.basis, self.centre)

    def predict_shapes(self, queries: Shapes, *, confidence: bool = False) -> ModelOutput:
        return self.predict_neighbours(self.index.search(queries, self.k), confidence=confidence)


def _projected(shapes: Shapes, basis: Singles, centre: Singles) -> Shapes:
    blocks = np.split(shapes, range(4096, len(shapes), 4096))
    return np.vstack([np.clip(block @ basis - centre + 128.5, 0, 255).astype(np.uint8) for block in blocks])


def _whitening_basis(shapes: Singles, labels: NDArray[np.int32]) -> Singles:
    means = np.array([shapes[labels == label].sum(axis=0) for label in range(len(CLASSES))])
    means /= np.bincount(labels, minlength=len(CLASSES)).clip(1)[:, None]
    spreads, axes = np.linalg.eigh(np.cov((shapes - means[labels]).T, dtype=np.float32))
    damping = axes / np.sqrt(1 + spreads / (1.5 * spreads.mean() + 1e-6))
    widest = np.linalg.eigh(damping.T @ np.cov(shapes.T, dtype=np.float32) @ damping)[1][:, -WIDTH:]
    # Any rotation keeps distances, and one that shares the spread out evenly lets each feature fit a byte.
    mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0]
    return np.asarray(STRETCH * damping @ widest @ mixing, np.float32)
