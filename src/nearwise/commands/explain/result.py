"""The reasons that `explain` gives for an answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.charted import Charted
from nearwise.commands.explain.charts import neighbourhood_panel
from nearwise.commands.explain.neighbourhood import Neighbourhood
from nearwise.models.base import model_class
from nearwise.models.settings import Settings
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel
from nearwise.wording import counted, figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Charted):
    row: int
    answer: str
    reason: str | None
    """Why the row is set aside, if it is. `answer` is then only the best guess."""
    truth: str | None
    settings: Settings
    neighbours: Neighbourhood
    votes: NDArray[np.float64]

    @property
    def tally(self) -> dict[str, float]:
        """Each class's votes, the most first."""
        tally: dict[str, float] = {}
        for name, vote in zip(self.neighbours.classes, self.votes.tolist(), strict=True):
            tally[name] = tally.get(name, 0) + vote
        return dict(sorted(tally.items(), key=lambda entry: (-entry[1], entry[0] != self.answer)))

    def blocks(self) -> Iterator[Block]:
        near, local_fit = self.neighbours, "k" not in model_class(self.settings.model).options
        verdict = f"is set aside ({self.reason}); the best guess is" if self.reason else "is labelled"
        truth = "" if self.truth is None else f' Its own label is "{self.truth}".'
        yield f'Row {self.row} {verdict} "{self.answer}".{truth}'
        yield f"Model: {self.settings.in_words}."
        tally = ", ".join(f'{figure(round(votes, 3))} for "{name}"' for name, votes in self.tally.items())
        yield f"Votes of {counted(len(self.votes), 'neighbour')}: {tally}."
        if local_fit:
            yield "The votes are the weights of a local fit. They sum to 1, and some may be negative."
        elif len(self.votes) > int(self.settings.k):
            yield "Rows tied at the last distance share the remaining votes."
        rows = [
            [row + 1, name, figure(distance), figure(round(vote, 3))]
            for row, name, distance, vote in zip(
                near.rows, near.classes, near.distances, self.votes, strict=True
            )
        ]
        yield TableBlock(["Training row", "Class", "Distance", "Vote"], rows, left=0).abridged(
            15 if local_fit else 30
        )
        if near.differences is not None:
            table = difference_table(near, "this row", self.truth, brief=True)
            titled = table.titled("Where the nearest differ (a dot is the same value)")
            yield titled if table.rows[1:] else "The nearest rows are identical to this one."

    def panels(self) -> list[Panel]:
        return [neighbourhood_panel(self.neighbours, self.answer)]

    def to_dict(self) -> dict[str, Any]:
        near = self.neighbours

        def neighbour(place: int) -> dict[str, Any]:
            known = {
                "row": near.rows[place] + 1,
                "label": near.classes[place],
                "distance": near.distances[place],
            }
            if near.differences is not None:
                one = slice(place, place + 1)
                known["differences"] = [
                    dict(
                        zip(
                            ("column", "value", "neighbour"),
                            [near.name(column), *near.cells(column, one, 12)],
                            strict=True,
                        )
                    )
                    for column in near.differing(one)
                ]
            return known | {"vote": self.votes[place]}

        return {
            "row": self.row,
            "label": None if self.reason else self.answer,
            "reason": self.reason,
            "truth": self.truth,
            "model": self.settings.model,
            "votes": self.tally,
            "neighbours": list(map(neighbour, range(len(self.votes)))),
        }


def difference_table(near: Neighbourhood, title: str, truth: str | None, *, brief: bool) -> TableBlock:
    """The row beside its nearest few. Unless `brief`, some columns in which they agree are shown too."""
    most = 5 if brief else 3
    columns = near.differing(slice(most))
    if not brief:
        columns = list(dict.fromkeys([*columns, *range(len(near.features.columns))]))[: max(len(columns), 8)]
    shown = range(min(most, len(near.rows)))
    rows = [["(class)", truth, *near.classes[:most]]]
    for column in columns:
        own, *others = near.cells(column, slice(most))
        rows.append([near.name(column), own, *("." if brief and other == own else other for other in others)])
    header = ["Column", title, *(f"row {near.rows[place] + 1}" for place in shown)]
    return TableBlock(header, rows, left=len(header), contrast=not brief).abridged(15)
