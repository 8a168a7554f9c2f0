"""What `predict` adds up over the batches of an input."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nearwise.models.decision import Decision, Verdict
from nearwise.models.streaming import PredictedBatch
from nearwise.models.trust.expectation import Expectation
from nearwise.models.trust.reference import Survey
from nearwise.models.trust.shift import RISK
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
    labelled: int = 0
    """Like `guessed_wrong`, it also counts the rows that are set aside, as the expected error does."""
    guessed_wrong: int = 0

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
        self.labelled += int(labelled.sum())
        self.guessed_wrong += int((rows.labels != verdict.labels)[labelled].sum())
        scored = labelled & verdict.answered
        new = scored if rows.known is None else scored & ~rows.known
        self.new_scored += int(new.sum())
        self.new_wrong += int((rows.labels != verdict.labels)[new].sum())
        cells, counts = np.unique(
            rows.labels[scored] * np.int64(classes) + verdict.labels[scored], return_counts=True
        )
        for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
            self.pairs[rows.classes[cell // classes], rows.classes[cell % classes]] += count

    def contradictions(self, decision: Decision, expectation: Expectation | None) -> Iterator[str]:
        """The ways in which the known labels are worse than was stated, by more than chance explains."""
        if not self.matched:
            return
        if expectation and _exceeds(self.guessed_wrong, self.labelled, expectation.highest):
            yield f"Of the labelled rows, {percent(self.guessed_wrong / self.labelled)} are wrong."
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
            if _exceeds(wrong, rows, rate):
                answers = f"answers {name}" if name else "answers"
                yield (
                    f"{percent(wrong / rows)} of the {answers} are wrong, where {option('max_error')} allows "
                    f"{percent(rate)}."
                )


def _exceeds(wrong: int, rows: int, rate: float) -> bool:
    """Whether so many mistakes would be a rare accident at this rate, by the binomial test."""
    if wrong <= rows * rate:
        return False
    from scipy.special import bdtrc

    return bool(bdtrc(wrong - 1, rows, rate) < RISK)
