"""What `predict` adds up over the batches of an input."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nearwise.models.decision import Decision, Verdict
from nearwise.models.streaming import PredictedBatch
from nearwise.models.trust.reference import Survey
from nearwise.progress import option
from nearwise.wording import percent


@dataclass
class Count:
    """Sums over the batches of one input."""

    reasons: Counter[int] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The true and the given label of the answered rows whose label is known."""
    matched: bool = False
    """Whether any known label is one that the model can give."""
    unmatched: str | None = None
    survey: Survey = field(default_factory=Survey)
    training_rows: int | None = None
    new_scored: int = 0
    """Like `new_wrong`, it counts only the rows that are not training rows."""
    new_wrong: int = 0

    def add(self, rows: PredictedBatch, verdict: Verdict, classes: int) -> None:
        self.reasons.update(dict(enumerate(np.bincount(verdict.reasons).tolist())))
        self.survey += rows.survey
        if rows.known is not None:
            self.training_rows = (self.training_rows or 0) + int(rows.known.sum())
        if rows.labels is None:
            return
        labelled = rows.labels >= 0
        self.matched |= bool((rows.labels[labelled] < classes).any())
        self.unmatched = self.unmatched or rows.unmatched
        scored = labelled & verdict.answered
        new = scored if rows.known is None else scored & ~rows.known
        self.new_scored += int(new.sum())
        self.new_wrong += int((rows.labels != verdict.labels)[new].sum())
        cells, counts = np.unique(
            rows.labels[scored] * np.int64(classes) + verdict.labels[scored], return_counts=True
        )
        for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
            self.pairs[rows.classes[cell // classes], rows.classes[cell % classes]] += count

    def warnings(self, decision: Decision) -> Iterator[str]:
        if self.unmatched and not self.matched:
            yield self.unmatched
            return
        rates = dict(decision.max_error)
        for name, rate in rates.items():
            under = {
                (truth, answer): count
                for (truth, answer), count in self.pairs.items()
                if (answer if answer in rates else None) == name
            }
            rows, wrong = (
                sum(under.values()),
                sum(count for pair, count in under.items() if pair[0] != pair[1]),
            )
            if wrong > 1 + rows * rate + 2 * math.sqrt(rows * rate):  # more than chance explains
                answers = f"answers {name}" if name else "answers"
                yield (
                    f"{percent(wrong / rows)} of the {answers} are wrong, where {option('max_error')} allows "
                    f"{percent(rate)}. These rows are harder than the training rows."
                )
