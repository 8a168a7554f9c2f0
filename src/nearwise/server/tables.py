"""Answers for rows. Nothing here knows of HTTP."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearwise import progress
from nearwise.commands.explain.result import Explanation
from nearwise.commands.explain.run import explained
from nearwise.commands.predict.answers import Answers, check_votes
from nearwise.commands.predict.options import PredictOptions
from nearwise.commands.predict.result import Prediction
from nearwise.commands.predict.run import Fitted, write_answers
from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.source import column_names
from nearwise.formats.writing import as_csv
from nearwise.models.decision import Verdict
from nearwise.models.streaming import PredictedBatch, predict_batches
from nearwise.server.access import Access
from nearwise.server.fields import far_out, has_form
from nearwise.server.uploads import Upload
from nearwise.tables.apply.input import batches
from nearwise.tables.dataset import Dataset
from nearwise.wording import listed

_ROWS_SHOWN, _NEAREST_SHOWN = 100, 5


class Labelled(NamedTuple):
    summary: dict[str, Any]
    """The document of `predict --json`, less the rows."""
    frame: pl.DataFrame


@dataclass(frozen=True)
class Tables:
    fitted: Fitted
    access: Access

    def predict(self, upload: Upload, options: PredictOptions) -> Labelled:
        if options.answers.votes:
            check_votes(self.fitted.settings.model)
        return self._labelled(self._read(upload, options), Answers(self.fitted.classifier, options.answers))

    def predict_for_page(self, upload: Upload, options: PredictOptions) -> dict[str, Any]:
        """The answers with their confidence and the input's values: the first few, and all as CSV."""
        legible = has_form(self.fitted.classifier.recipe)
        rows = self._read(upload, options, as_typed=legible)
        asked = replace(options.answers, truth=any(batch.labels is not None for batch in rows))
        rows = list(map(_with_values, rows)) if legible else rows
        summary, frame = self._labelled(rows, _WithConfidence(self.fitted.classifier, asked))
        return summary | {
            "columns": frame.columns,
            "first": frame.head(_ROWS_SHOWN).rows(),
            "csv": as_csv(frame),
        }

    def explain(self, upload: Upload, options: PredictOptions) -> dict[str, Any]:
        return self._explained(self._one_row(upload, options)).to_dict()

    def explain_for_page(self, upload: Upload, options: PredictOptions) -> dict[str, Any]:
        """The explanation, with every value of the nearest rows."""
        row = self._one_row(upload, options)
        if names := [f"“{name}”" for name in far_out(self.fitted.classifier, row.features)]:
            progress.warn(
                f"Far outside the training rows' range: {listed(names)}. The answer may well be wrong."
            )
        explanation = self._explained(row)
        document = explanation.to_dict() | {"answer": explanation.answer, "values": []}
        if near := explanation.neighbourhood:
            document["neighbours"] = document["neighbours"][:_NEAREST_SHOWN]
            document["values"] = [
                [near.name(column), *near.cells(column, slice(_NEAREST_SHOWN), 6)]
                for column in range(len(near.features.columns))
            ]
        return document

    def _explained(self, row: Dataset) -> Explanation:
        return explained(self.fitted.classifier, row, neighbours=self.access.neighbours)[0]

    def _one_row(self, upload: Upload, options: PredictOptions) -> Dataset:
        rows = self._read(upload, options, alone=True)
        if (count := sum(map(len, rows))) > 1:
            raise InputError(f"{upload.name} holds {count:,} rows, and one is explained at a time.")
        return rows[0]

    def _read(
        self, upload: Upload, options: PredictOptions, *, alone: bool = False, as_typed: bool = False
    ) -> list[Dataset]:
        """Read every row before any is labelled, so that too many are refused without that work."""
        rows, found = upload.rows(options.reading.encoding, alone=alone), []
        self._check_length(upload, len(rows) if isinstance(rows, list) else 0)
        recipe = self.fitted.classifier.recipe
        with limits.budget(self.access.most_bytes):
            for batch in batches(rows, recipe, options.reading, options.table, as_typed=as_typed):
                found.append(batch)
                self._check_length(upload, sum(map(len, found)))
        return found

    def _check_length(self, upload: Upload, rows: int) -> None:
        if rows > (most := self.access.most_rows):
            raise limits.TooLarge(f"{upload.name} is too long. Split it into parts of at most {most:,} rows.")

    def _labelled(self, rows: list[Dataset], answers: Answers) -> Labelled:
        asked = answers.asked
        predicted = predict_batches(self.fitted.classifier, rows, votes=asked.votes, why=asked.why)
        frames: list[pl.DataFrame] = []
        count = write_answers(
            predicted if self.access.neighbours else _without_training_rows(predicted), answers, frames.append
        )
        prediction = Prediction(None, self.fitted, count)
        for warning in prediction.warnings():
            progress.warn(warning)
        return Labelled(prediction.to_dict(), pl.concat(frames))


class _WithConfidence(Answers):
    """Puts the probability of each answer third, after the row's name and its label."""

    def frame(self, names: pl.DataFrame, rows: PredictedBatch, verdict: Verdict) -> pl.DataFrame:
        assert rows.output is not None
        frame = super().frame(names, rows, verdict)
        own = np.take_along_axis(rows.output.probabilities, verdict.labels[:, None], axis=1)
        title = column_names([*frame.columns, "confidence"])[-1]
        return frame.insert_column(2, pl.Series(title, own.ravel().round(4)))


def _with_values(rows: Dataset) -> Dataset:
    """Keep the input's cells. They go by the training file's names, which shows how they were matched."""
    names = rows.row_names
    shown = (rows.recipe.label, None if names.ids is None else names.title)
    kept = {name: rows.table.text(name).replace("", None) for name in rows.table.names if name not in shown}
    return replace(rows, row_names=replace(names, title=column_names([*kept, names.title])[-1], kept=kept))


def _without_training_rows(predicted: Iterator[PredictedBatch]) -> Iterator[PredictedBatch]:
    """Tell neither which training rows an input is like, nor whether it is among them."""
    for batch in predicted:
        yield replace(
            batch, known=None, explained=None if batch.explained is None else batch.explained.drop("like")
        )
