"""The reasons for an answer that is a number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwise.commands.explain.neighbourhood import Neighbourhood, written
from nearwise.commands.explain.result import Explanation
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.wording import counted, figure


@dataclass(frozen=True, eq=False, repr=False)
class NumberExplanation(Explanation):
    """The reasons for one row's number, which has no `probabilities` and is never set aside."""

    interval: tuple[float, float] | None
    """The answer's 90% interval. None where too few training rows were held out to tell."""

    def _verdict(self) -> str:
        text = f"The answer for row {self.row} is {written(self.answer)}"
        if self.interval:
            text += ", with a {:.0%} interval of {} to {}.".format(USUAL_LEVEL, *map(figure, self.interval))
        else:
            text += f". The training rows are too few for a {USUAL_LEVEL:.0%} interval."
        return text if self.truth is None else f"{text} Its own label is {written(self.truth)}."

    def _cause_headings(self) -> tuple[str, str]:
        return "What raised (+) and lowered (-) it most, against a typical row", "Effect"

    def _tally_in_words(self, near: Neighbourhood, voting: bool) -> str:
        low, median, high = map(figure, np.quantile(np.array(near.labels, float), [0, 0.5, 1]))
        labels = (
            f"the label {low}" if low == high else f"labels from {low} to {high}, with a median of {median}"
        )
        if voting:
            return f"It comes from {counted(len(self.votes), 'neighbour')} with {labels}."
        return f"Its nearest training rows, which are not averaged for the answer, have {labels}."

    def _figures(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        return {"low": low, "high": high, "why": [cause._asdict() for cause in self.why]}
