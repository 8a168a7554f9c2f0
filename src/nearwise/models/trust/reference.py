"""What a model remembers of its training rows, and how an input compares with that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.models.base import ModelOutput, Schema
from nearwise.models.storage.arrays import Arrays
from nearwise.models.trust.fingerprints import KnownRows
from nearwise.models.trust.shift import ColumnSummary, Counts, OutputSummary
from nearwise.tables.features import Column, Features
from nearwise.wording import counted, listed, percent


@dataclass(frozen=True, eq=False)
class Survey:
    """Counts over some rows of an input. They add up over its batches."""

    columns: Counts | None = None
    outputs: Counts | None = None

    def __add__(self, other: "Survey") -> "Survey":
        pairs = (self.columns, other.columns), (self.outputs, other.outputs)
        return Survey(*(one + two if one and two else one or two for one, two in pairs))


@dataclass(frozen=True)
class Shift:
    """The ways in which an input is unlike the training rows. It is false if there are none."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For each column that has moved, how."""
    rows: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For "doubtful" or "novel": the share of rows that are so, and the share expected."""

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
    """A model file of format 1 has none of these. Pictures have no `columns`: single pixels say little."""

    columns: ColumnSummary | None = None
    outputs: OutputSummary | None = None
    known: KnownRows | None = None

    def survey(self, features: Features, output: ModelOutput) -> Survey:
        return Survey(
            self.columns.count(features) if self.columns else None,
            self.outputs.count(output) if self.outputs else None,
        )

    def shift(self, survey: Survey, schema: Schema) -> Shift:
        moved = {}
        if self.columns and survey.columns:
            columns = [*schema.columns, *map(Column, schema.texts)]
            categorical = np.array([column.kind == "category" for column in columns])
            found = self.columns.shifted(survey.columns, categorical)
            moved = {columns[place].name: way for place, way in found.items()}
        return Shift(moved, self.outputs.excesses(survey.outputs) if self.outputs and survey.outputs else {})

    def training_rows(self, features: Features) -> NDArray[np.bool_] | None:
        """Which of these rows are identical to a training row, if that is known."""
        return self.known.among(features) if self.known else None

    def arrays(self) -> Arrays:
        parts = (self.columns, self.outputs, self.known)
        return {name: array for part in parts if part for name, array in part.arrays().items()}

    @classmethod
    def restore(cls, arrays: Arrays, schema: Schema) -> Self:
        columns = ColumnSummary.restore(arrays, len(schema.columns) + len(schema.texts))
        return cls(columns, OutputSummary.restore(arrays), KnownRows.restore(arrays))
