"""The distances that the index can search by."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearwise.kernels.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Metric:
    """A distance. Rows are ordered by its *key*: the distance before any square root or division.

    euclidean  key = sum of ((x - q) * weight) ** 2
    manhattan  key = sum of |x - q| * weight; a column marked in `categorical` counts 1 where x != q
    cosine     key = 1 - x.q / (|x| |q|), and 1 where either row is all zeros; it takes no weights

    Hamming's and Gower's distances are `manhattan` with categorical columns and a `divisor`.
    """

    name: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    weights: Floats | None = None
    categorical: Bools | None = None
    divisor: float = 1.0

    @staticmethod
    def hamming(columns: int) -> "Metric":
        """The share of columns that differ."""
        return Metric("manhattan", categorical=np.ones(columns, np.bool_), divisor=columns)

    @property
    def squared(self) -> bool:
        return self.name == "euclidean"

    @property
    def plain(self) -> bool:
        """Whether the key of two rows of whole numbers is a sum of whole numbers, one for each column."""
        return self.name != "cosine" and self.weights is None and self.categorical is None

    def distances(self, keys: Floats) -> Floats:
        if self.squared and self.divisor == 1:
            return np.sqrt(keys)
        return (np.sqrt(keys) if self.squared else keys) / self.divisor

    def largest_key(self, distance: float) -> float:
        """The largest key whose distance, as `distances` rounds it, is at most the given one."""
        radius = distance * self.divisor
        if radius >= 1e154:
            return np.inf
        key = radius * radius if self.squared else radius
        nearby = np.maximum(0.0, key + np.spacing(key) * np.arange(-16, 16) / 2)
        return float(nearby[self.distances(nearby) <= distance].max())
