"""Giving answers back under the index of the frame that was asked about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nearwise.tables.dataset import RowNames

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False)
class PandasInput:
    """The answered rows of a pandas frame, with the columns that the answers repeat as text."""

    copied: "pandas.DataFrame"
    named: bool
    """Whether the first copied column holds the rows' IDs."""

    @classmethod
    def of(cls, frame: "pandas.DataFrame", batches: Sequence[RowNames]) -> Self:
        starts = np.cumsum([0, *(names.span for names in batches)])
        rows = np.concatenate(
            [names.positions + start for names, start in zip(batches, starts, strict=False)]
        )
        places: dict[Any, int] = {str(name).strip(): place for place, name in enumerate(frame.columns)}
        names = batches[0]
        named = names.ids is not None and names.title in places
        kept = list(names.kept) if names.kept.keys() <= places.keys() else []
        columns = [places[name] for name in ([names.title, *kept] if named else kept)]
        return cls(frame.iloc[rows, columns], named)

    def restored(self, answers: "pandas.DataFrame") -> "pandas.DataFrame":
        """Give the answers this index, and put back the IDs (first) and kept columns (last) as they were."""
        answers.index = self.copied.index
        kept = range(answers.shape[1] - self.copied.shape[1] + self.named, answers.shape[1])
        for source, target in enumerate([0, *kept] if self.named else kept):
            answers.isetitem(target, self.copied.iloc[:, source].array)
        return answers
