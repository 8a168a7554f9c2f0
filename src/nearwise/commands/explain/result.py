"""The reasons that `explain` gives for an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from nearwise.commands.charted import Charted
from nearwise.commands.explain.charts import causes_panel, neighbourhood_panel, strength
from nearwise.commands.explain.neighbourhood import Label, Neighbourhood, difference_table, written
from nearwise.commands.rows import named_apart
from nearwise.errors import InputError
from nearwise.models.base import Model
from nearwise.models.explaining.explainer import Cause
from nearwise.models.neighbour_model import IndexedModel
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel
from nearwise.wording import counted, figure, percent

MOST_DRAWN = 8  # rows, whose charts fill about two pages


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Charted):
    """The reasons for one row's class. `NumberExplanation` changes the wording for a number."""

    row: int
    answer: Any
    """A class's name, or a number."""
    reason: str | None
    """Why the row is set aside, if it is. `answer` is then only the best guess."""
    truth: Label | None
    probabilities: dict[str, float]
    why: list[Cause]
    """The columns that weighed most, for the class `why_for` or against it. Pictures have none."""
    why_for: str | None
    """The answer, or a rare class that is far likelier than usual. None for a number."""
    model: Model
    neighbourhood: Neighbourhood | None
    """None where the training rows are not at hand, or are not to be shown."""
    votes: list[float]
    """The vote of each row of the `neighbourhood`."""

    @property
    def tally(self) -> dict[str, float]:
        """Each class's votes, the most first."""
        tally: dict[str, float] = {}
        if self.neighbourhood:
            for name, vote in zip(self.neighbourhood.written, self.votes, strict=True):
                tally[name] = tally.get(name, 0) + vote
        return dict(sorted(tally.items(), key=lambda entry: (-entry[1], entry[0] != self.answer)))

    @property
    def neighbours(self) -> pl.DataFrame:
        """The nearest training rows, with their values unless they are pictures."""
        if self.neighbourhood is None:
            raise InputError(f"{self._no_rows} Give the training data as the source.")
        near = self.neighbourhood
        columns: dict[str, object] = {
            "query": [self.row] * len(near.rows),
            "row": near.rows + 1,
            **({"id": near.ids} if near.ids else {}),
            "label": list(near.labels),
            "distance": near.distances,
            "vote": self.votes,
        }
        return pl.DataFrame(columns).hstack(named_apart(near.values(), "_", columns))

    @property
    def _no_rows(self) -> str:
        return f"A saved {self.model.settings.model} model holds no training rows to show."

    def _verdict(self) -> str:
        verdict = f"is set aside ({self.reason}); the best guess is" if self.reason else "is labelled"
        probability = percent(self.probabilities[self.answer], 1)
        truth = "" if self.truth is None else f' Its own label is "{self.truth}".'
        if self.why_for not in (None, self.answer):
            chance = percent(self.probabilities[str(self.why_for)], 1)
            truth = f' At {chance}, "{self.why_for}" is far likelier than usual.{truth}'
        return f'Row {self.row} {verdict} "{self.answer}", with a probability of {probability}.{truth}'

    def _cause_headings(self) -> tuple[str, str]:
        """The title of the table of causes, and the heading of its last column."""
        return f'What weighed most, for "{self.why_for}" (+) and against it (-)', "Weight"

    def blocks(self) -> Iterator[Block]:
        yield self._verdict()
        yield f"Model: {self.model.summary}."
        if self.why:
            rows = [[cause.column, cause.value, strength(cause)] for cause in self.why]
            title, measure = self._cause_headings()
            yield TableBlock(["Column", "Value", measure], rows, title, left=2)
        if self.neighbourhood:
            yield from self._neighbour_blocks(self.neighbourhood)
        elif not self.model.has_neighbours:
            yield self._no_rows

    def _tally_in_words(self, near: Neighbourhood, voting: bool) -> str:
        if not voting:
            tally = ", ".join(f'{count:.0f} of class "{name}"' for name, count in self.tally.items())
            return f"Its nearest training rows, which do not decide the answer by a vote: {tally}."
        tally = ", ".join(f'{figure(round(count, 3))} for "{name}"' for name, count in self.tally.items())
        return f"Votes of {counted(len(self.votes), 'neighbour')}: {tally}."

    def _neighbour_blocks(self, near: Neighbourhood) -> Iterator[Block]:
        model, voting = self.model, isinstance(self.model, IndexedModel)
        yield self._tally_in_words(near, voting)
        if voting:
            if "k" not in model.options:
                yield "The votes are the weights of a local fit. They sum to 1, and some may be negative."
            elif len(self.votes) > int(model.settings.k):
                yield "Rows tied at the last distance share the remaining votes."
        rows = [
            {
                "Training row": near.rows[place] + 1,
                "ID": near.ids and near.ids[place],
                near.noun.capitalize(): written(near.labels[place]),
                "Distance": figure(near.distances[place]),
                "Vote": figure(round(vote, 3)) if voting else None,
            }
            for place, vote in enumerate(self.votes)
        ]
        yield TableBlock.of(rows, left=0).abridged(30 if "k" in model.options else 15)
        if near.differences is not None:
            table = difference_table(near, "this row", self.truth, brief=True)
            titled = table.titled("Where the nearest differ (a dot is the same value)")
            yield titled if table.rows[1:] else "The nearest rows are identical to this one."

    def panels(self) -> list[Panel]:
        panels = [causes_panel(self.row, self.answer, self.why, self.why_for)] if self.why else []
        if self.neighbourhood:
            panels.append(neighbourhood_panel(self.row, self.neighbourhood, self.answer))
        return panels

    def _figures(self) -> dict[str, Any]:
        """The part of the JSON document that differs between classes and numbers."""
        return {
            "probability": self.probabilities[self.answer],
            "probabilities": self.probabilities,
            "why": [
                {"column": column, "value": value, "weight": weight} for column, value, weight, _ in self.why
            ],
            "why_for": self.why_for,
            "votes": self.tally,
        }

    def to_dict(self) -> dict[str, Any]:
        near = self.neighbourhood
        neighbours = (
            [near.document(at) | {"vote": vote} for at, vote in enumerate(self.votes)] if near else []
        )
        return {
            "row": self.row,
            "label": None if self.reason else self.answer,
            "reason": self.reason,
            "truth": self.truth,
            "model": self.model.settings.model,
            **self._figures(),
            "neighbours": neighbours,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Explanations(Charted):
    """The explanations of several rows, in the order in which they were asked for."""

    rows: Sequence[Explanation]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: int) -> Explanation:
        return self.rows[place]

    @property
    def neighbours(self) -> pl.DataFrame:
        """Every row's nearest training rows. The column `query` gives the row that each is near to."""
        return pl.concat(each.neighbours for each in self.rows)

    def blocks(self) -> Iterator[Block]:
        for each in self.rows:
            yield from each.blocks()

    def panels(self) -> list[Panel]:
        return [panel for each in self.rows[:MOST_DRAWN] for panel in each.panels()]

    def to_dict(self) -> dict[str, Any]:
        return {"rows": [each.to_dict() for each in self.rows]}
