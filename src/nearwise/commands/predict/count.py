"""What `predict` adds up over the batches of an input."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput
from nearwise.models.classifier import Classifier
from nearwise.models.decision import Verdict
from nearwise.models.streaming import PredictedBatch
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.models.trust.reference import Survey
from nearwise.models.trust.shift import RISK
from nearwise.progress import option
from nearwise.tables.dataset import has_label
from nearwise.wording import percent, rough

_Z, _ROWS_FOR_A_MEAN = 2.33, 10  # a one-sided test at `RISK`, and the rows that it takes


@dataclass
class Errors:
    """Sums over the rows whose number is known."""

    level: float = USUAL_LEVEL
    """Of the intervals that `missed` is about."""
    rows: int = 0
    powers: Floats = field(default_factory=lambda: np.zeros(3))
    """Of the errors' sizes: the first, second and fourth."""
    moments: Floats = field(default_factory=lambda: np.zeros(2))
    """The labels and their squares, measured from the training rows' mean."""
    missed: int | None = None

    def add(self, labels: Floats, output: ModelOutput, classifier: Classifier) -> None:
        labels, output = labels[known := has_label(labels)], output.take(known)
        self.rows += len(labels)
        self.powers += (np.abs(labels - output.answers).clip(max=1e60)[:, None] ** [1, 2, 4]).sum(axis=0)
        self.moments += ((labels - classifier.model.schema.numbers.centres[0])[:, None] ** [1, 2]).sum(axis=0)
        if classifier.intervals and self.level <= classifier.intervals.highest_level:
            ends = classifier.intervals.bounds(output, self.level)
            labels, low, high = map(classifier.model.schema.numbers.rounded, (labels, *ends))
            self.missed = (self.missed or 0) + int(np.count_nonzero((labels < low) | (labels > high)))

    def scores(self) -> dict[str, float | None]:
        """`r2` is None if the labels are all the same."""
        mae, square, _ = (self.powers / self.rows).tolist()
        mean, moment = (self.moments / self.rows).tolist()
        variance = moment - mean**2
        return {
            "rmse": math.sqrt(square),
            "mae": mae,
            "r2": 1 - square / variance if variance > 1e-12 * moment else None,
            "covered": None if self.missed is None else 1 - self.missed / self.rows,
        }

    def contradictions(self, classifier: Classifier) -> Iterator[str]:
        """Two standard errors are allowed for the noise of the held-out rows, beside that of these."""
        if not (self.rows and classifier.expectation and classifier.intervals):
            return
        _, square, fourth = (self.powers / self.rows).tolist()
        noise = math.sqrt(max(fourth - square**2, 0) / self.rows)
        if self.rows >= _ROWS_FOR_A_MEAN and square - _Z * noise > classifier.expectation.highest**2:
            yield f"On the labelled rows, the RMSE is {rough(math.sqrt(square))}."
        allowed = (
            1 - self.level + 2 * math.sqrt(self.level * (1 - self.level) / len(classifier.intervals.ratios))
        )
        if self.missed and _exceeds(self.missed, self.rows, allowed):
            held = percent(1 - self.missed / self.rows, 0)
            yield f"The {100 * self.level:g}% intervals hold {held} of the known labels."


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
    errors: Errors = field(default_factory=Errors)
    """It takes the place of the other counts of labels, where those are numbers."""

    def add(self, rows: PredictedBatch, verdict: Verdict, classifier: Classifier) -> None:
        assert rows.output is not None
        self.reasons.update(dict(enumerate(np.bincount(verdict.reasons).tolist())))
        self.survey += rows.survey
        if rows.known is not None:
            self.training_rows = (self.training_rows or 0) + int(rows.known.sum())
        if rows.labels is None:
            return
        if not (classes := len(classifier.recipe.classes)):
            self.errors.add(rows.labels, rows.output, classifier)
            self.new_scored += int(
                np.count_nonzero(has_label(rows.labels) & (True if rows.known is None else ~rows.known))
            )
            return
        labelled = has_label(rows.labels)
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

    def contradictions(self, classifier: Classifier) -> Iterator[str]:
        """The ways in which the known labels are worse than was stated, by more than chance explains."""
        yield from self.errors.contradictions(classifier)
        if not self.matched:
            return
        decision, expectation = classifier.decision, classifier.expectation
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
