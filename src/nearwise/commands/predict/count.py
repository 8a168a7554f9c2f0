"""What `predict` adds up over the batches of an input."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput
from nearwise.models.decision import Verdict
from nearwise.models.predictor import Predictor
from nearwise.models.scoring import auc, log_losses
from nearwise.models.streaming import PredictedBatch
from nearwise.models.target import Labels
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.models.trust.reference import Survey
from nearwise.models.trust.shift import RISK
from nearwise.progress import option
from nearwise.tables.dataset import has_label
from nearwise.wording import counted, percent, rough

_MOST_CHANCES = 1 << 21  # the probabilities that are kept for the AUC: 16 MB
_Z, _ROWS_FOR_A_MEAN = 2.33, 10  # the z of a one-sided test at `RISK`, and the fewest rows for that test


@dataclass
class Errors:
    """Sums of the errors of numbers, over the rows whose label is known."""

    level: float = USUAL_LEVEL
    """The level of the intervals whose misses are counted."""
    rows: int = 0
    powers: Floats = field(default_factory=lambda: np.zeros(3))
    """The sums of the absolute errors, of their squares and of their fourth powers."""
    moments: Floats = field(default_factory=lambda: np.zeros(2))
    """The sums of the labels and of their squares, both measured from the training rows' mean."""
    missed: int | None = None
    """How many labels lay outside their interval. None if the model has no intervals at that level."""

    def add(self, labels: Floats, output: ModelOutput, predictor: Predictor) -> None:
        self.rows += len(labels)
        self.powers += (np.abs(labels - output.answers).clip(max=1e60)[:, None] ** [1, 2, 4]).sum(axis=0)
        self.moments += ((labels - predictor.model.schema.numbers.centres[0])[:, None] ** [1, 2]).sum(axis=0)
        if predictor.intervals and self.level <= predictor.intervals.highest_level:
            ends = predictor.intervals.bounds(output, self.level)
            labels, low, high = map(predictor.model.schema.numbers.rounded, (labels, *ends))
            self.missed = (self.missed or 0) + int(np.count_nonzero((labels < low) | (labels > high)))

    def scores(self) -> dict[str, float | None]:
        """The RMSE, the MAE, R2 (None if all labels are the same) and the share inside their interval."""
        mae, square, _ = (self.powers / self.rows).tolist()
        mean, moment = (self.moments / self.rows).tolist()
        variance = moment - mean**2
        return {
            "rmse": math.sqrt(square),
            "mae": mae,
            "r2": 1 - square / variance if variance > 1e-12 * moment else None,
            "covered": None if self.missed is None else 1 - self.missed / self.rows,
        }

    def in_words(self) -> str:
        rmse, mae, r2, covered = self.scores().values()
        text = f"On {counted(self.rows, 'row')}: off by {rough(mae or 0)} on average, RMSE {rough(rmse or 0)}"
        text += "." if r2 is None else f", R2 {r2:.3f}."
        if covered is not None:
            text += f" The {100 * self.level:g}% intervals hold {percent(covered, 1)} of the labels."
        return text

    def contradictions(self, predictor: Predictor) -> Iterator[str]:
        """Sentences on an RMSE or intervals that are worse than stated, by more than chance explains."""
        if not (self.rows and predictor.expectation and predictor.intervals):
            return
        _, square, fourth = (self.powers / self.rows).tolist()
        noise = math.sqrt(max(fourth - square**2, 0) / self.rows)
        if self.rows >= _ROWS_FOR_A_MEAN and square - _Z * noise > predictor.expectation.highest**2:
            yield f"On the labelled rows, the RMSE is {rough(math.sqrt(square))}."
        # The intervals were set on a sample of held-out rows, so they may miss two standard errors more.
        deviation = math.sqrt(self.level * (1 - self.level) / len(predictor.intervals.ratios))
        if self.missed and _exceeds(self.missed, self.rows, 1 - self.level + 2 * deviation):
            held = percent(1 - self.missed / self.rows, 0)
            yield f"The {100 * self.level:g}% intervals hold {held} of the known labels."


@dataclass
class Chances:
    """The probabilities of the rows whose class is known."""

    rows: int = 0
    summed_log_loss: float = 0.0
    _kept: list[tuple[Labels, Floats]] = field(default_factory=list)
    _step: int = 1
    """One row in this many is kept for the AUC. It doubles as the input grows, to bound the memory."""

    def add(self, labels: Labels, output: ModelOutput) -> None:
        self.summed_log_loss += float(log_losses(labels, output.probabilities).sum())
        some = slice(-self.rows % self._step, None, self._step)
        self._kept.append((labels[some].copy(), output.class_scores[some].copy()))
        self.rows += len(labels)
        if self.rows // self._step * output.probabilities.shape[1] > _MOST_CHANCES:
            truth, scores = map(np.concatenate, zip(*self._kept, strict=True))
            self._kept, self._step = [(truth[::2].copy(), scores[::2].copy())], 2 * self._step

    def auc(self, sought: int | None) -> float | None:
        truth, scores = map(np.concatenate, zip(*self._kept, strict=True))
        return None if math.isnan(area := auc(truth, scores, sought)) else area


@dataclass
class Count:
    """Sums over the batches of one input."""

    reasons: Counter[int] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The true and the given label of the answered rows whose label is known."""
    matched: bool = False
    """Whether any known label is one that the model can give."""
    unmatched: str | None = None
    """The warning about labels that are none of the model's classes."""
    survey: Survey = field(default_factory=Survey)
    training_rows: int | None = None
    new_scored: int = 0
    """The answered rows that have a label and are not training rows. `new_wrong` of them are wrong."""
    new_wrong: int = 0
    guessed_wrong: int = 0
    """The wrong best guesses. Like the expected error, it includes the rows that are set aside."""
    chances: Chances = field(default_factory=Chances)
    errors: Errors = field(default_factory=Errors)

    def add(self, rows: PredictedBatch, verdict: Verdict, predictor: Predictor) -> None:
        assert rows.output is not None
        self.reasons.update(dict(enumerate(np.bincount(verdict.reasons).tolist())))
        self.survey += rows.survey
        if rows.known is not None:
            self.training_rows = (self.training_rows or 0) + int(rows.known.sum())
        if rows.labels is None:
            return
        labelled = has_label(rows.labels)
        labels = rows.labels[labelled]
        output = rows.output.take(labelled)
        scored = labelled & verdict.answered
        new = scored if rows.known is None else scored & ~rows.known
        self.new_scored += int(new.sum())
        if not (classes := len(predictor.recipe.classes)):
            self.errors.add(labels, output, predictor)
            return
        self.matched |= bool((labels < classes).any())
        self.unmatched = self.unmatched or rows.unmatched
        self.chances.add(labels, output)
        wrong = rows.labels != verdict.labels
        self.guessed_wrong += int(wrong[labelled].sum())
        self.new_wrong += int(wrong[new].sum())
        cells = rows.labels[scored] * np.int64(classes) + verdict.labels[scored]
        for cell, count in zip(*np.unique(cells, return_counts=True), strict=True):
            self.pairs[rows.classes[cell // classes], rows.classes[cell % classes]] += int(count)

    def contradictions(self, predictor: Predictor) -> Iterator[str]:
        """The ways in which the known labels are worse than was stated, by more than chance explains."""
        yield from self.errors.contradictions(predictor)
        if not self.matched:
            return
        expectation, labelled = predictor.expectation, self.chances.rows
        if expectation and _exceeds(self.guessed_wrong, labelled, expectation.highest):
            yield f"Of the labelled rows, {percent(self.guessed_wrong / labelled)} are wrong."
        rates = dict(predictor.decision.max_error)
        answered, wrong = Counter[str | None](), Counter[str | None]()
        for (truth, answer), count in self.pairs.items():
            name = answer if answer in rates else None  # the rate of None is for all the other classes
            answered[name] += count
            wrong[name] += 0 if truth == answer else count
        for name, rate in rates.items():
            if _exceeds(wrong[name], answered[name], rate):
                answers = f"answers {name}" if name else "answers"
                yield (
                    f"{percent(wrong[name] / answered[name])} of the {answers} are wrong, "
                    f"where {option('max_error')} allows {percent(rate)}."
                )


def _exceeds(wrong: int, rows: int, rate: float) -> bool:
    """Whether so many mistakes would be a rare accident at this rate, by the binomial test."""
    if wrong <= rows * rate:
        return False
    from scipy.special import bdtrc

    return bool(bdtrc(wrong - 1, rows, rate) < RISK)
