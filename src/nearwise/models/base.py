"""What every model offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.models.settings import Settings
from nearwise.tables.features import Column, Examples, Features, Rows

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
class ModelOutput:
    """A model's view of some rows. Each row's view is the same whatever other rows came with it."""

    probabilities: NDArray[np.float64]
    """Rows by classes. The argmax is the model's answer."""
    votes: NDArray[np.float64] | None = None
    """Rows by classes, from the neighbour models."""
    scores: NDArray[np.float64] | None = None
    """Raw outputs where they are not probabilities; a single column for `linear` on two classes."""
    confidence: NDArray[np.float64] | None = None
    """Only when asked for. Continuous, and higher where the answer is safer."""
    novelty: NDArray[np.float64] | None = None
    """Only with `confidence`. Higher for a row that is less like any training row."""

    @staticmethod
    def joined(parts: Sequence["ModelOutput"]) -> "ModelOutput":
        """The rows of one model's assessments, end to end."""
        named = (name for name, value in vars(parts[0]).items() if value is not None)
        return ModelOutput(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in named})

    def take(self, rows: Rows) -> "ModelOutput":
        return ModelOutput(**{name: value[rows] for name, value in vars(self).items() if value is not None})


class Model(Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def schema(self) -> Schema: ...

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self: ...

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput: ...

    def arrays(self) -> Arrays:
        """Everything learned, as plain numeric arrays that are the same on every processor."""
        ...

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        """Rebuild from a file's arrays, which may be mapped, read-only and wrong: check them first."""
        ...


def checked(
    arrays: Arrays,
    name: str,
    dtype: type[np.generic],
    shape: tuple[int | None, ...],
    low: float = -np.inf,
    high: float = np.inf,
) -> NDArray[Any]:
    """One of a file's arrays, if it has this type and shape (None: any length) and finite values in range."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    ):
        raise InputError(f'the array "{name}" is missing or has the wrong type or shape')
    ends = (float(array.min()), float(array.max())) if array.size else ()
    if not all(np.isfinite(end) and low <= end <= high for end in ends):
        raise InputError(f'the array "{name}" has a value out of range')
    return np.ascontiguousarray(array)


def class_weights(examples: Examples, settings: Settings) -> NDArray[np.float64] | None:
    """Each class's weight, if any were asked for. Balanced ones give every class the same total."""
    if settings.class_weight is None:
        return None
    counts = np.bincount(examples.labels, minlength=len(examples.classes))
    return len(examples) / (np.count_nonzero(counts) * np.maximum(counts, 1).astype(np.float64))


def lead(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each row's largest value is above its second largest."""
    if values.shape[1] < 2:
        return values[:, 0]
    top = np.partition(values, -2, axis=1)
    return np.subtract(top[:, -1], top[:, -2])
