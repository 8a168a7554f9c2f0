"""Rows as the models see them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwise.formats.matrices import Rows as Rows

UNSEEN = -1
"""The code of a category that the training rows lack."""


@dataclass(frozen=True)
class Column:
    """A category's code is its position in `categories`. A gap is a category too, spelt as ""."""

    name: str
    kind: Literal["number", "category"] = "number"
    categories: tuple[str, ...] = ()
    date: bool = False
    """Whether the number counts days since 1970."""


@dataclass(frozen=True, eq=False)
class Features:
    """One C-ordered matrix, of bytes where every value fits: numbers (NaN is a gap) and category codes."""

    values: NDArray[Any]
    columns: tuple[Column, ...]
    image: tuple[int, int] | None = None
    """Height and width, where each row is a picture."""
    texts: Mapping[str, NDArray[np.object_]] = field(default_factory=dict)
    """The strings of each column of free text, where a model that reads text is to see the rows."""

    @staticmethod
    def joined(parts: Sequence["Features"]) -> "Features":
        """The rows of several parts of one input, end to end."""
        texts = {name: np.concatenate([part.texts[name] for part in parts]) for name in parts[0].texts}
        return replace(parts[0], values=np.concatenate([part.values for part in parts]), texts=texts)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def categorical(self) -> NDArray[np.bool_]:
        return np.array([column.kind == "category" for column in self.columns], np.bool_)

    def take(self, rows: Rows) -> "Features":
        texts = {name: strings[rows] for name, strings in self.texts.items()}
        return replace(self, values=self.values[rows], texts=texts)

    def select(self, columns: Sequence[int]) -> "Features":
        """Only these columns. The result is a plain table: it has no picture size and no free text."""
        return Features(self.values.take(columns, axis=1), tuple(self.columns[i] for i in columns))


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows. `labels` are positions in `classes`, which is sorted (numbers by value).

    A subset keeps every class, so a class may have no rows. With no classes, the labels are numbers.
    """

    features: Features
    labels: NDArray[Any]
    classes: tuple[str, ...]
    groups: NDArray[np.int64] | None = None
    """Rows of one group are held out together."""
    times: NDArray[np.int64] | None = None
    """Ranks in time. A held-out row is answered from earlier rows only."""
    weights: NDArray[np.float64] | None = None
    """How much each row counts in a fit: above 0, and 1 on average."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def task(self) -> str:
        return "classify" if self.classes else "regress"

    def take(self, rows: Rows) -> "Examples":
        return replace(self, features=self.features.take(rows), **arrays_at(self, rows))

    def select(self, columns: Sequence[int]) -> "Examples":
        return replace(self, features=self.features.select(columns))


def arrays_at(record: object, rows: Rows) -> dict[str, Any]:
    """Some rows of each field of `record` that is an array."""
    return {name: value[rows] for name, value in vars(record).items() if isinstance(value, np.ndarray)}
