"""The reasons for a model's answers, as `explain`, `predict --why` and the server give them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwise.models.base import Model
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import NeighbourModel, stand_in
from nearwise.models.target import Labels
from nearwise.runtime.pool import spans
from nearwise.tables.display import display
from nearwise.tables.features import Features
from nearwise.wording import signed

SHOWN = 3
"""Columns in `why` and rows in `like`: as many as can be read at a glance in a spreadsheet's cell."""

_TEXT = 40  # the characters shown of a free text
_LEAST_WEIGHT = 0.02  # a smaller share is within the noise of the estimates
_CELLS_AT_ONCE = 1 << 20


class Cause(NamedTuple):
    column: str
    value: str
    weight: float
    """Its share of all the columns' effects on the answer. It is negative if it speaks for another class,
    or lowers a number."""
    effect: float | None = None
    """What it adds to a number, in the label's units."""

    def __str__(self) -> str:
        return f"{self.column}={self.value}" + ("" if self.effect is None else f" ({signed(self.effect)})")


@dataclass(frozen=True, eq=False)
class Explainer:
    model: Model
    training: TrainingRows

    @cached_property
    def neighbour_model(self) -> NeighbourModel | None:
        """What finds the nearest training rows: the model, or a stand-in. None if there are no rows."""
        if isinstance(self.model, NeighbourModel):
            return self.model
        return None if self.training.examples is None else stand_in(self.training.examples)

    def causes(self, features: Features, answers: Labels, most: int, *, against: bool) -> list[list[Cause]]:
        """List each row's weightiest columns, and last, if asked, those that speak `against` its class.

        A number is explained by the columns that raise it and by those that lower it alike.
        """
        numeric = not self.model.schema.classes
        found: list[list[Cause]] = []
        for span in spans(len(features), _CELLS_AT_ONCE, len(features.columns)):
            part = features.take(span)
            effects = None if part.image else self.model.contributions(part, answers[span])
            if effects is None:
                return [[] for _ in answers]
            # Rounded, so that the last bits, which a batch's size can reach, do not order equal columns.
            weights = (effects / np.maximum(np.abs(effects).sum(axis=1, keepdims=True), 1e-300)).round(4)
            sizes = np.abs(weights) if against or numeric else weights
            texts = part.texts.items() if self.model.reads_text else ()
            words = [
                self.model.telling_words(name, strings, answers[span], np.sign(effects[:, at]))
                for at, (name, strings) in enumerate(texts, len(part.columns))
            ]
            best = np.argsort(-sizes, axis=1, kind="stable")[:, :most]
            for row, columns in enumerate(best.tolist()):
                weighty = [at for at in columns if sizes[row, at] >= _LEAST_WEIGHT] or columns[:1]
                if not numeric:
                    weighty.sort(key=(-weights[row]).__getitem__)
                causes = []
                for at in (at for at in weighty if sizes[row, at] > 0):
                    effect = float(f"{effects[row, at]:.4g}") if numeric else None
                    causes.append(Cause(*_cell(part, words, row, at), float(weights[row, at]), effect))
                found.append(causes)
        return found

    def frame(self, features: Features, answers: Labels, *, named: bool) -> pl.DataFrame:
        """Make the columns `why` and `like`. If `named`, reasons end in the class that they are for."""
        causes = self.causes(features, answers, SHOWN, against=False)
        why = ["; ".join(map(str, row)) or None for row in causes]
        if named:
            classes = self.model.schema.classes
            why = [text and f"{text} (for {classes[at]})" for text, at in zip(why, answers, strict=True)]
        like: list[str | None] = [None] * len(features)
        if self.neighbour_model is not None:
            rows = self.neighbour_model.nearest(features, SHOWN)[0]
            flat = rows.ravel()
            names = self.training.ids_of(flat) or self.training.numbers(flat).astype(str).tolist()
            like = ["; ".join(names[span]) for span in spans(len(names), rows.shape[1])]
        return pl.DataFrame({"why": why, "like": like}, {"why": pl.String, "like": pl.String})


def _cell(features: Features, words: list[list[str]], row: int, place: int) -> tuple[str, str]:
    """The name of a column and the row's value, or that of a text and its `words` that mattered."""
    if place < len(features.columns):
        column = features.columns[place]
        return column.name, display(features.values[row, place], column, 6)
    name, texts = list(features.texts.items())[place := place - len(features.columns)]
    cited = words[place][row] or ("(no telling word)" if texts[row].strip() else "(gap)")
    return name, cited if len(cited) <= _TEXT else f"{cited[: _TEXT - 3]}..."
