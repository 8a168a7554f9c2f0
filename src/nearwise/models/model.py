"""What every model offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.models.settings import Settings
from nearwise.tables.features import Column, Examples, Features

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Schema:
    """The rows that a model takes and the classes that it gives."""

    columns: tuple[Column, ...]
    image: tuple[int, int] | None
    classes: tuple[str, ...]

    @staticmethod
    def of(examples: Examples) -> "Schema":
        return Schema(examples.features.columns, examples.features.image, examples.classes)


@dataclass(frozen=True, eq=False)
class Assessment:
    """A model's view of some rows. Each row's view is the same whatever other rows came with it."""

    probabilities: NDArray[np.float64]
    """Rows by classes. The argmax is the model's answer."""
    votes: NDArray[np.float64] | None = None
    """Rows by classes, from the neighbour models."""
    scores: NDArray[np.float64] | None = None
    """Raw outputs where they are not probabilities; a single column for `linear` on two classes."""
    confidence: NDArray[np.float64] | None = None
    """Only when asked for. Continuous, and higher where the answer is safer."""
    remoteness: NDArray[np.float64] | None = None
    """Only with `confidence`. Higher for a row that is less like any training row."""


class Model(Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def schema(self) -> Schema: ...

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self: ...

    def assess(self, features: Features, *, confidence: bool = False) -> Assessment: ...

    def arrays(self) -> Arrays:
        """Everything learned, as plain numeric arrays that are the same on every processor."""
        ...

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        """Rebuild from a file's arrays, which may be mapped, read-only and wrong: check them first."""
        ...
