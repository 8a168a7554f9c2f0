"""Answers for rows. Nothing here knows of HTTP."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearwise import progress
from nearwise.commands.explain.result import Explanation
from nearwise.commands.explain.run import explained
from nearwise.commands.predict.answers import Answers, check_votes
from nearwise.commands.predict.options import PredictOptions
from nearwise.commands.predict.result import Prediction
from nearwise.commands.predict.run import Fitted, write_answers
from nearwise.commands.suitability import check_task
from nearwise.errors import InputError
from nearwise.formats.source import column_names
from nearwise.models.decision import Verdict
from nearwise.models.streaming import PredictedBatch, predict_batches
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.server.access import Access
from nearwise.server.confinement import Confinement
from nearwise.server.fields import far_out, has_form
from nearwise.server.reading import UploadReader
from nearwise.server.replies import Document
from nearwise.server.uploads import Upload
from nearwise.tables.dataset import Dataset
from nearwise.tables.display import display
from nearwise.wording import listed

_ROWS_SHOWN, _NEAREST_SHOWN, _CHARACTERS_SHOWN = 100, 5, 1000

Labelled = tuple[Document, pl.DataFrame]
"""The document of `predict --json` less its rows, and the rows."""


@dataclass(frozen=True)
class Tables:
    fitted: Fitted
    access: Access
    confinement: Confinement

    def predict(self, upload: Upload, options: PredictOptions) -> Labelled:
        check_task(options, self.fitted.predictor.recipe)
        if options.answers.votes:
            check_votes(self.fitted.settings.model)
        return self._labelled(self._read(upload, options), Answers(self.fitted.predictor, options.answers))

    def predict_for_page(self, upload: Upload, options: PredictOptions) -> Labelled:
        """The answers with their confidence or interval, and the input's values. The first few are shown."""
        legible = has_form(self.fitted.predictor.recipe)
        rows = self._read(upload, options, with_values=legible)
        asked = replace(options.answers, truth=any(batch.labels is not None for batch in rows))
        predictor = self.fitted.predictor
        if predictor.intervals and predictor.intervals.highest_level >= USUAL_LEVEL:
            asked = replace(asked, interval=USUAL_LEVEL)
        kind = _WithConfidence if self.fitted.classes else Answers
        summary, frame = self._labelled(rows, kind(predictor, asked))
        first = frame.head(_ROWS_SHOWN).with_columns(pl.col(pl.String).str.head(_CHARACTERS_SHOWN))
        shown = {"bounded": asked.interval is not None, "columns": frame.columns, "first": first.rows()}
        return summary | shown, frame

    def explain(self, upload: Upload, options: PredictOptions) -> Document:
        return self._explained(self._one_row(upload, options)).to_dict()

    def explain_for_page(self, upload: Upload, options: PredictOptions) -> Document:
        """The explanation, with every value of the nearest rows."""
        row = self._one_row(upload, options)
        if names := [f"“{name}”" for name in far_out(self.fitted.predictor, row.features)]:
            progress.warn(
                f"Far outside the training rows' range: {listed(names)}. The answer may well be wrong."
            )
        explanation = self._explained(row)
        document: Document = explanation.to_dict() | {"answer": explanation.answer, "values": []}
        if near := explanation.neighbourhood:
            document["neighbours"] = document["neighbours"][:_NEAREST_SHOWN]
            document["values"] = [
                [near.name(column), *near.cells(column, slice(_NEAREST_SHOWN), 6)]
                for column in range(len(near.features.columns))
            ]
        return document

    def _explained(self, row: Dataset) -> Explanation:
        found = explained(self.fitted.predictor, row, neighbours=self.access.neighbours)[0]
        if self.access.neighbours:
            return found
        typed = {name: text for name, (_, text) in next(_categories(row)).items()}
        return replace(found, why=[one._replace(value=typed.get(one.column, one.value)) for one in found.why])

    def _one_row(self, upload: Upload, options: PredictOptions) -> Dataset:
        rows = self._read(upload, options, alone=True)
        if (count := sum(map(len, rows))) > 1:
            raise InputError(f"{upload.name} holds {count:,} rows, and one is explained at a time.")
        return rows[0]

    def _read(self, upload: Upload, options: PredictOptions, **how: bool) -> list[Dataset]:
        access, recipe = self.access, self.fitted.predictor.recipe
        bounds = access.most_bytes, access.most_rows, not access.neighbours
        read = UploadReader(upload, recipe, options.reading, options.table, *bounds, **how)
        return self.confinement.run(upload.name, upload.size, read) if upload.large else read()

    def _labelled(self, rows: list[Dataset], answers: Answers) -> Labelled:
        asked = answers.asked
        predicted = predict_batches(self.fitted.predictor, rows, votes=asked.votes, why=asked.why)
        if not self.access.neighbours:
            predicted = _without_training_rows(predicted, rows)
        frames: list[pl.DataFrame] = []
        prediction = Prediction(None, self.fitted, write_answers(predicted, answers, frames.append))
        for warning in prediction.warnings():
            progress.warn(warning)
        return prediction.to_dict(), pl.concat(frames)


class _WithConfidence(Answers):
    """Puts the probability of each answer third, after the row's name and its label."""

    def frame(self, names: pl.DataFrame, rows: PredictedBatch, verdict: Verdict) -> pl.DataFrame:
        assert rows.output is not None
        frame = super().frame(names, rows, verdict)
        own = np.take_along_axis(rows.output.probabilities, verdict.labels[:, None], axis=1)
        title = column_names([*frame.columns, "confidence"])[-1]
        return frame.insert_column(2, pl.Series(title, own.ravel().round(4)))


def _without_training_rows(
    predicted: Iterator[PredictedBatch], rows: list[Dataset]
) -> Iterator[PredictedBatch]:
    """Hide which training rows an input is like, and whether it or its categories are among them."""
    typed = (cells for batch in rows for cells in _categories(batch))
    for batch in predicted:
        if (explained := batch.explained) is not None:
            whys = [_as_typed(why, cells) for why, cells in zip(explained["why"], typed, strict=False)]
            explained = explained.drop("like").with_columns(why=pl.Series(whys, dtype=pl.String))
        yield replace(batch, known=None, explained=explained)


def _categories(rows: Dataset) -> Iterator[dict[str, tuple[str, str]]]:
    """For each row, its categories by column: as a reason would show them, and as they were typed."""
    features = rows.features
    places = np.flatnonzero(features.categorical)
    columns = [(features.columns[at], rows.table.text(features.columns[at].name)) for at in places]
    for row, codes in enumerate(features.values[:, places]):
        yield {
            column.name: (display(code, column), texts[row][:_CHARACTERS_SHOWN] or "(gap)")
            for (column, texts), code in zip(columns, codes, strict=True)
        }


def _as_typed(why: str | None, categories: dict[str, tuple[str, str]]) -> str | None:
    for name, (shown, typed) in categories.items():
        why = why and why.replace(f"{name}={shown}", f"{name}={typed}")
    return why
