"""The table of answers: row names, the label, and the further columns that were asked for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.predict.options import AnswerOptions
from nearwise.commands.rows import named_apart
from nearwise.errors import InputError
from nearwise.models.base import model_class
from nearwise.models.decision import REASONS, Verdict, scores
from nearwise.models.predictor import Predictor
from nearwise.models.streaming import PredictedBatch
from nearwise.progress import option

_DECIMALS = 12  # drops the rounding noise of sums, and keeps the lead that marks the winner of a tied vote


def check_votes(model: str) -> None:
    if model != "auto" and not model_class(model).has_neighbours:
        raise InputError(
            f"{option('votes')} counts neighbours, and the {model} model has none. "
            f"Use {option('proba', True)}."
        )


@dataclass(frozen=True)
class Answers:
    """Makes the table of answers for each batch, with the further columns that were `asked` for."""

    predictor: Predictor
    asked: AnswerOptions

    def __post_init__(self) -> None:
        model = self.predictor.model
        if self.asked.votes:
            check_votes(model.settings.model)
        if self.asked.interval:
            self.predictor.known_intervals.reach(self.asked.interval)  # refuses too high a level at once
        if self.asked.why and model.schema.image:
            progress.note('No single pixel explains an answer, so "why" is blank for pictures.')
        if self.asked.why and not (model.has_neighbours or self.predictor.training.examples):
            progress.note(f'A saved {model.settings.model} model holds no training rows, so "like" is blank.')

    @cached_property
    def _labels(self) -> pl.Series:
        """The classes: as integers if that changes the spelling of none, and otherwise as text."""
        recipe = self.predictor.recipe
        words = pl.Series(recipe.label_title, recipe.classes, pl.String)
        numbers = words.cast(pl.Int64, strict=False)
        return numbers if numbers.cast(pl.String).equals(words) else words

    def _numbers(self, name: str, values: NDArray[np.float64]) -> pl.Series:
        return pl.Series(name, self.predictor.model.schema.numbers.rounded(values))

    def _truth(self, rows: PredictedBatch, count: int) -> pl.Series:
        """The input's own labels, null where it has none. Classes are text, since some may be new."""
        if not rows.classes:
            return pl.Series(
                "truth", np.full(count, np.nan) if rows.labels is None else rows.labels, nan_to_null=True
            )
        places = np.full(count, -1) if rows.labels is None else rows.labels
        return pl.Series("truth", [*rows.classes, None], pl.String).gather(places)

    def frame(self, names: pl.DataFrame, rows: PredictedBatch, verdict: Verdict) -> pl.DataFrame:
        """The label comes second, after the column that names the rows."""
        decision, classes = self.predictor.decision, self.predictor.recipe.classes
        output = rows.output
        assert output is not None
        if classes:
            columns = [self._labels.gather(verdict.labels).set(pl.Series(~verdict.answered), None)]
        else:
            columns = [self._numbers(self.predictor.recipe.label_title, verdict.labels)]
        if self.asked.interval:
            low, high = self.predictor.known_intervals.bounds(output, self.asked.interval)
            columns += [self._numbers("low", low), self._numbers("high", high)]
        if decision.band or decision.max_error:
            columns.append(
                pl.Series("reason", [reason or None for reason in REASONS]).gather(verdict.reasons)
            )
        if self.asked.truth:
            columns.append(self._truth(rows, len(names)))
        if self.asked.votes:
            assert output.votes is not None
            columns.append(_tallies(output.votes, output.probabilities, classes))
        if self.asked.proba:
            columns += _each_class("proba", output.probabilities, classes)
        if self.asked.scores:
            columns += _each_class("score", scores(output), classes)
        if rows.explained is not None:
            columns += rows.explained.get_columns()
        columns = named_apart(columns, "_")
        first, *kept = named_apart(names.get_columns(), "_input", (column.name for column in columns))
        return pl.DataFrame([first, *columns, *kept])


def _each_class(title: str, values: NDArray[np.float64], classes: tuple[str, ...]) -> list[pl.Series]:
    names = [f"{title}_{name}" for name in classes] if values.shape[1] == len(classes) else [title]
    return [pl.Series(name, column) for name, column in zip(names, values.T.round(_DECIMALS), strict=True)]


def _tallies(votes: NDArray[Any], probabilities: NDArray[np.float64], classes: tuple[str, ...]) -> pl.Series:
    """`2:7 0:2 6:1` for each row: most votes first, and of equals the more probable."""
    rows, labels = votes.nonzero()
    order = np.lexsort((-probabilities[rows, labels], -votes[rows, labels], rows))
    rows, labels = rows[order], labels[order]
    counts, which = np.unique(votes[rows, labels], return_inverse=True)
    spelt = [f":{count:.4g}" if count < 1000 else f":{count:.0f}" for count in counts.tolist()]
    entries = (np.array(classes, object)[labels] + np.array(spelt, object)[which]).tolist()
    starts = np.searchsorted(rows, np.arange(len(votes) + 1)).tolist()
    return pl.Series("votes", [" ".join(entries[start:stop]) for start, stop in pairwise(starts)])
