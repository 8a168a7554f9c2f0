"""Noticing input that is unlike the training rows (data set shift).

A model keeps the share of its rows that pass each of a few tests, such as "at most the median" or "more novel
than 98% of held-out rows". An input has shifted where its own share differs both by more than chance explains
and by enough to matter. Counts add up over batches, so the input may be streamed or split among workers.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import ModelOutput
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.tables.features import UNSEEN, Features

RISK = 0.01
"""The most that the chance of a false alarm can be, for the columns and again for the rows."""
LEAST_EFFECT = 0.25
"""Cohen's h, by which a share must move: from 50% to 62%, or from none to 1.6%. Cohen calls 0.2 small."""
LEAST_EXCESS = 2.0
"""How many times the expected share of rows must be doubtful or novel."""

_QUANTILES = np.array([0, 0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98, 1])
_TAILS = np.array([0.1, 0.02])
_LEAST_DOUBT = 0.02  # an answer surer than this is not doubtful, however sure the held-out ones were
_MARGIN = 1.25  # many rows may share one doubt, which differs a little from fit to fit
_TESTS = len(_QUANTILES) + 1  # the last is for a gap or a new category
# Rows are sampled: this many tell a share to within a point or two.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 4000, 400, 400_000


def sample_size(columns: int) -> int:
    return min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // max(1, columns)))


def thinned(features: Features) -> Features:
    step = -(-len(features) // sample_size(len(features.columns) + len(features.texts)))
    return features.take(slice(None, None, step | 1))  # an odd step, as rows may come in pairs


@dataclass(frozen=True, eq=False)
class Counts:
    """How many of some rows were looked at, and how many of those passed each test."""

    rows: Int64s
    passed: Int64s

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.rows + other.rows, self.passed + other.passed)

    @property
    def shares(self) -> Floats:
        return self.passed / np.maximum(self.rows, 1)

    def effect(self, other: "Counts") -> Floats:
        """Cohen's h of each test: positive where the other's share is the larger."""
        effect: Floats = 2 * (np.arcsin(np.sqrt(other.shares)) - np.arcsin(np.sqrt(self.shares)))
        return effect

    def differs(self, other: "Counts") -> NDArray[np.bool_]:
        """Where the G-test tells the shares apart, with `RISK` split among all the tests."""
        gain = self._likelihood() + other._likelihood() - (self + other)._likelihood()
        differs: NDArray[np.bool_] = gain > math.log(gain.size / RISK)
        return differs

    def _likelihood(self) -> Floats:
        logs = np.log(np.maximum([self.shares, 1 - self.shares], 1e-300))
        likelihood: Floats = self.passed * logs[0] + (self.rows - self.passed) * logs[1]
        return likelihood

    def arrays(self, name: str) -> Arrays:
        return {f"{name}_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, arrays: Arrays, name: str, shape: tuple[int, int]) -> Self:
        rows = checked(arrays, f"{name}_rows", np.int64, (shape[0], 1), 0, 2**40)
        return cls(rows, np.minimum(rows, checked(arrays, f"{name}_passed", np.int64, shape, 0)))


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """Each column's spread in the training rows. Arrays are columns by tests.

    A column of free text comes after the others, and counts by its length.
    """

    cuts: Floats
    """Quantiles of a number, or the codes of the commonest categories."""
    counts: Counts
    drift: Floats
    """For each column, how far it moved between the training periods. That much more is no surprise."""

    @classmethod
    def of(cls, sample: Features) -> Self:
        ordered = np.sort(_by_column(sample)[0], axis=1)  # gaps go last
        known = np.maximum(np.count_nonzero(ordered == ordered, axis=1), 1)
        places = (np.outer(known - 1, _QUANTILES)).round().astype(np.int64)
        cuts = np.nan_to_num(np.take_along_axis(ordered, places, axis=1))
        cuts[:, 0] = np.nextafter(cuts[:, 0], np.finfo(float).min)  # so that it tests for "below all of them"
        singles = np.zeros(len(cuts), np.int64)
        for column in np.flatnonzero(sample.categorical):
            sizes = np.bincount(ordered[column].astype(np.int64).clip(0), minlength=len(_QUANTILES))
            cuts[column] = np.argsort(-sizes, kind="stable")[: len(_QUANTILES)]
            singles[column] = np.count_nonzero(sizes == 1)
        counts = _count_columns(sample, cuts)
        counts.passed[:, -1] += singles  # Good and Turing's estimate of how often a category is new
        return cls(cuts, counts, np.zeros(len(cuts)))

    def count(self, features: Features) -> Counts:
        return _count_columns(thinned(features), self.cuts)

    def restored(self, features: Features, columns: list[int]) -> Features:
        """The same rows, but with these columns drawn from their spread in the training rows."""
        values, random = features.values.astype(np.float64), np.random.default_rng(0)
        for column in columns:
            cuts, passed = self.cuts[column], self.counts.passed[column]
            if features.categorical[column]:  # the rarer categories share the rest of the rows
                choices = np.arange(len(features.columns[column].categories), dtype=np.float64)
                counted = np.equal.outer(choices, cuts)
                rest = (self.counts.rows[column] - passed[:-1].sum()) / max(len(choices) - len(cuts), 1)
                counts = np.where(counted.any(axis=1), counted @ passed[:-1], rest)
            else:  # each count includes those before it, and the last is of gaps
                choices = np.append(cuts, np.nan)
                counts = np.append(np.diff(passed[:-1], prepend=0), passed[-1])
            if (counts := counts.clip(0)).any():
                values[:, column] = random.choice(choices, len(values), p=counts / counts.sum())
        return replace(features, values=values)

    def shifted(self, found: Counts, categorical: NDArray[np.bool_]) -> dict[int, str]:
        """The columns that have moved, each with the way in which it has. Texts come after `categorical`."""
        effect = self.counts.effect(found)
        size = np.column_stack([np.abs(effect[:, :-1]) - self.drift[:, None], effect[:, -1]])
        moved = self.counts.differs(found) & (size > LEAST_EFFECT)

        def way(column: int) -> str:
            text = column >= len(categorical)
            if moved[column, -1]:
                return "blank or new categories" if not text and categorical[column] else "more gaps"
            if not text and categorical[column]:
                return "other categories"
            signs = set(np.sign(effect[column, :-1][moved[column, :-1]]).tolist())
            if len(signs) > 1:
                return "other lengths" if text else "spread otherwise"
            down, up = ("shorter", "longer") if text else ("smaller", "larger")
            return down if signs == {1} else up

        return {column: way(column) for column in np.flatnonzero(moved.any(axis=1)).tolist()}

    def arrays(self) -> Arrays:
        return {"column_cuts": self.cuts, "column_drift": self.drift, **self.counts.arrays("column")}

    @classmethod
    def restore(cls, arrays: Arrays, columns: int) -> Self | None:
        if "column_cuts" not in arrays:
            return None
        cuts = checked(arrays, "column_cuts", np.float64, (columns, len(_QUANTILES)))
        drift = checked(arrays, "column_drift", np.float64, (columns,), 0)
        return cls(cuts, Counts.restore(arrays, "column", (columns, _TESTS)), drift)


def _by_column(features: Features) -> tuple[Floats, NDArray[np.bool_]]:
    """The values as columns by rows, and which columns are categories."""
    lengths = [[len(text) or np.nan for text in strings] for strings in features.texts.values()]
    values = np.vstack([features.values.T, *lengths], dtype=np.float64)
    return values, np.pad(features.categorical, (0, len(lengths)))


def _count_columns(features: Features, cuts: Floats) -> Counts:
    values, categorical = _by_column(features)
    passed = np.empty((len(cuts), _TESTS), np.int64)
    passed[~categorical, :-1] = (values[~categorical, None] <= cuts[~categorical, :, None]).sum(axis=2)
    passed[categorical, :-1] = (values[categorical, None] == cuts[categorical, :, None]).sum(axis=2)
    passed[:, -1] = np.where(categorical[:, None], values == UNSEEN, values != values).sum(axis=1)
    return Counts(np.full((len(cuts), 1), len(features)), passed)


@dataclass(frozen=True, eq=False)
class OutputSummary:
    """How doubtful and how novel the held-out rows were. Arrays have a row for each of the two."""

    cuts: Floats
    counts: Counts

    @classmethod
    def of(cls, held_out: ModelOutput) -> Self:
        cuts = np.zeros((2, len(_TAILS)))
        for kind, values in enumerate(_signs(held_out)):
            if len(values):
                cuts[kind] = np.nan_to_num(np.quantile(values, 1 - _TAILS, method="higher"))
        cuts[0] *= _MARGIN
        if held_out.values is None:
            cuts[0] = np.maximum(cuts[0], _LEAST_DOUBT)
        return cls(cuts, _count_outputs(held_out, cuts))

    def count(self, output: ModelOutput) -> Counts:
        return _count_outputs(output, self.cuts)

    def excesses(self, found: Counts) -> dict[str, tuple[float, float]]:
        """For "doubtful" and "novel", if far more rows are so than expected: the share, and that expected."""
        expected, shares = self.counts.shares, found.shares
        excess = self.counts.differs(found) & (shares > LEAST_EXCESS * np.maximum(expected, _TAILS))
        return {
            word: (float(shares[kind, test]), float(expected[kind, test]))
            for kind, word in enumerate(("doubtful", "novel"))
            for test in np.flatnonzero(excess[kind])[:1]
        }

    def arrays(self) -> Arrays:
        return {"output_cuts": self.cuts, **self.counts.arrays("output")}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self | None:
        if "output_cuts" not in arrays:
            return None
        cuts = checked(arrays, "output_cuts", np.float64, (2, len(_TAILS)))
        return cls(cuts, Counts.restore(arrays, "output", (2, len(_TAILS))))


def _signs(output: ModelOutput) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each row's doubt and novelty. Either is empty where it is not known, or would have cost more work."""
    doubt = output.spreads
    if output.values is None:
        doubt = (1 - output.probabilities.max(axis=1)).round(6)  # so that equal votes are equally doubtful
    return np.empty(0) if doubt is None else doubt, np.empty(0) if output.novelty is None else output.novelty


def _count_outputs(output: ModelOutput, cuts: Floats) -> Counts:
    signs = _signs(output)
    passed = [(values > limits[:, None]).sum(axis=1) for values, limits in zip(signs, cuts, strict=True)]
    return Counts(np.array([[len(values)] for values in signs]), np.array(passed))
