"""Columns of many categories as a few numbers each: how a row's category shifts the odds of the classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import Schema
from nearwise.models.blend.encoding import INDICATORS
from nearwise.models.blend.targets import Singles, class_codes
from nearwise.models.splits import Split
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime import pool
from nearwise.tables.features import Column, Examples, Features

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PRIOR_ROWS = 8.0  # a category with this many rows is trusted by half
_SCALE = 2.0  # makes a telling column about as wide as an encoded number


@dataclass(frozen=True, eq=False)
class Rates:
    tables: tuple[Floats, ...]
    """For each such column, categories by class codes, and last how common each category is."""

    def matrix(self, features: Features) -> Singles:
        parts = [tokens @ table for tokens, table in zip(_tokens(features), self.tables, strict=True)]
        return np.hstack([np.empty((len(features), 0)), *parts], dtype=np.float32)

    def sources(self, columns: Sequence[Column]) -> Int64s:
        """For each column of the matrix, the table's column that it comes from."""
        return np.repeat(np.array(_crowded(columns), np.int64), [table.shape[1] for table in self.tables])

    def arrays(self) -> Arrays:
        return {f"rates{at}": table for at, table in enumerate(self.tables)}

    @classmethod
    def restore(cls, schema: Schema, arrays: Arrays) -> Self:
        width = class_codes(len(schema.classes)).shape[1] + 1
        sizes = [len(schema.columns[at].categories) for at in _crowded(schema.columns)]
        return cls(
            tuple(
                checked(arrays, f"rates{at}", np.float64, (size, width), -1e6, 1e6)
                for at, size in enumerate(sizes)
            )
        )


class RateLearner:
    """A training row gets its rates from other folds. Its own label would make them look too telling."""

    def __init__(self, examples: Examples, splits: Sequence[Split]) -> None:
        self.tokens, self.splits = _tokens(examples.features), splits
        self.codes = class_codes(len(examples.classes))[examples.labels]

    def rates(self) -> Rates:
        everyone = np.arange(len(self.codes))
        return Rates(tuple(pool.run(lambda tokens: self._fit(tokens, everyone), self.tokens)))

    def cross_fitted(self, allowed: Int64s) -> Singles:
        """The rates of all the rows, learned from the `allowed` ones alone."""
        width = self.codes.shape[1] + 1
        matrix = np.zeros((len(self.codes), len(self.tokens) * width), np.float32)
        for split in self.splits if self.tokens else ():
            teachers = split.train[np.isin(split.train, allowed)]
            for at, tokens in enumerate(self.tokens if len(teachers) else ()):
                pool.checkpoint()
                matrix[split.test, at * width : (at + 1) * width] = tokens[split.test] @ self._fit(
                    tokens, teachers
                )
        return matrix

    def _fit(self, tokens: "csr_array", rows: Int64s) -> Floats:
        tokens, codes = tokens[rows], self.codes[rows].astype(np.float64)
        targets = np.column_stack([_SCALE * (codes - codes.mean(axis=0)), np.ones(len(rows))])
        return np.asarray((tokens.T @ targets) / (tokens.sum(axis=0) + _PRIOR_ROWS)[:, None])


def _crowded(columns: Sequence[Column]) -> list[int]:
    return [at for at, column in enumerate(columns) if len(column.categories) > INDICATORS]


def _tokens(features: Features) -> list["csr_array"]:
    """For each such column, rows by categories."""
    matrices = []
    for at in _crowded(features.columns):
        from scipy.sparse import csr_array

        codes = features.values[:, at].astype(np.intp)
        rows, shape = np.flatnonzero(codes >= 0), (len(codes), len(features.columns[at].categories))
        matrices.append(csr_array((np.ones(len(rows)), (rows, codes[rows])), shape))
    return matrices
