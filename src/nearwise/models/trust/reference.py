"""What a model remembers of its training rows, and how an input compares with that."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput, Schema
from nearwise.models.fingerprints import KnownRows, fingerprints
from nearwise.models.storage.arrays import Arrays
from nearwise.models.trust.shift import ColumnSummary, Counts, OutputSummary, thinned
from nearwise.tables.features import Features
from nearwise.wording import counted, listed, percent

_TRIED_ROWS, _TRIED_CELLS = 500, 100_000
_NOISE = 0.03  # the importance that columns of noise get by chance


@dataclass(frozen=True, eq=False)
class Survey:
    """Counts over some rows of an input. They add up over its batches."""

    columns: Counts | None = None
    outputs: Counts | None = None
    rows: Features | None = None
    """A sample, on which to try what a shift does to the answers."""

    def __add__(self, other: "Survey") -> "Survey":
        pairs = (self.columns, other.columns), (self.outputs, other.outputs)
        columns, outputs = (one + two if one and two else one or two for one, two in pairs)
        parts = [rows for rows in (self.rows, other.rows) if rows is not None]
        return Survey(columns, outputs, _sample(Features.joined(parts)) if parts else None)


def _sample(features: Features) -> Features:
    """The rows with the lowest hashes, which are the same however an input is ordered or cut into batches."""
    hashes = fingerprints(replace(features, values=features.values.astype(np.float64)))
    return features.take(np.argsort(hashes)[: min(_TRIED_ROWS, 1 + _TRIED_CELLS // len(features.columns))])


@dataclass(frozen=True)
class Shift:
    """The ways in which an input is unlike the training rows. It is false if there are none."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For each column that has moved, how."""
    rows: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For "doubtful" or "novel": the share of rows that are so, and the share expected."""
    cost: float = 0.0
    """How much the columns that have moved are likely to add to the mean loss."""

    def __bool__(self) -> bool:
        return bool(self.columns or self.rows)

    def sentences(self) -> Iterator[str]:
        if self.columns:
            moved = listed([f'"{name}" ({way})' for name, way in self.columns.items()], 10)
            yield f"The input is unlike the training rows in {counted(len(self.columns), 'column')}: {moved}."
        for word, (found, expected) in self.rows.items():
            shares = f"{percent(found, 1)}, against {percent(expected, 1)}"
            yield f"Far more rows are {word} than among the held-out training rows: {shares}."


@dataclass(frozen=True, eq=False)
class Reference:
    """Summaries of the training rows and of their held-out answers.

    A model file of format 1 has none. Pictures have no `columns`, since single pixels say little.
    """

    columns: ColumnSummary | None = None
    outputs: OutputSummary | None = None
    known: KnownRows | None = None

    def survey(self, features: Features, output: ModelOutput) -> Survey:
        return Survey(
            self.columns.count(features) if self.columns else None,
            self.outputs.count(output) if self.outputs else None,
            _sample(thinned(features)) if self.columns else None,
        )

    def shift(
        self,
        survey: Survey,
        schema: Schema,
        predict: Callable[[Features], ModelOutput],
        importances: Floats | None,
    ) -> Shift:
        unusual = self.outputs.excesses(survey.outputs) if self.outputs and survey.outputs else {}
        if not (self.columns and survey.columns and survey.rows):
            return Shift({}, unusual)
        found = self.columns.shifted(survey.columns, survey.rows.categorical)
        cost = math.inf if found else 0.0
        if found and max(found) < len(schema.columns):  # free text cannot be made up
            # Judge the answers by what the model would believe if those columns held usual values.
            answers = predict(survey.rows).answers
            usual = predict(self.columns.restored(survey.rows, list(found)))
            if usual.values is None:
                beliefs = usual.probabilities
                cost = float(np.mean(beliefs.max(axis=1) - beliefs[np.arange(len(answers)), answers]))
            else:
                cost = float(np.mean(schema.target.losses(answers, usual.values)))
            # A model heeds noise a little, and then a usual value misleads it as much as a moved one.
            if importances is not None and importances[list(found)].sum() < _NOISE:
                cost /= 2
        return Shift({schema.names[place]: way for place, way in found.items()}, unusual, cost)

    def training_rows(self, features: Features) -> NDArray[np.bool_] | None:
        """Which of these rows are identical to a training row, if that is known."""
        return self.known.among(features) if self.known else None

    def arrays(self) -> Arrays:
        parts = (self.columns, self.outputs, self.known)
        return {name: array for part in parts if part for name, array in part.arrays().items()}

    @classmethod
    def restore(cls, arrays: Arrays, schema: Schema) -> Self:
        columns = ColumnSummary.restore(arrays, len(schema.names))
        return cls(columns, OutputSummary.restore(arrays), KnownRows.restore(arrays))
