"""What `predict` returns, and the running count behind it."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.commands.rows import Rows
from nearwise.commands.trained import Trained
from nearwise.models.decision import REASONS, Decision, Verdict
from nearwise.models.scoring import Confusion
from nearwise.models.streaming import PredictedBatch
from nearwise.progress import option
from nearwise.report.blocks import Block, confusion_tables
from nearwise.wording import counted, percent

Source = TypeVar("Source", bound=Trained)

_MOST_CLASSES = 2000  # in a confusion matrix, which grows as their square
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


@dataclass
class Count:
    """Sums over the batches of one input."""

    reasons: Counter[int] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The true and the given label of the answered rows whose label is known."""
    matched: bool = False
    """Whether any known label is one that the model can give."""
    unmatched: str | None = None

    def add(self, rows: PredictedBatch, verdict: Verdict, classes: int) -> None:
        self.reasons.update(dict(enumerate(np.bincount(verdict.reasons).tolist())))
        if rows.labels is None:
            return
        known = rows.labels >= 0
        self.matched |= bool((rows.labels[known] < classes).any())
        self.unmatched = self.unmatched or rows.unmatched
        scored = known & verdict.answered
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


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Rows, Generic[Source]):
    """The answers and, where the input has labels too, how right they are. A row set aside has none."""

    model: Source
    _count: Count

    @property
    def labels(self) -> NDArray[Any]:
        """Each row's answer, as a number or a truth where all classes spell one; None if it is set aside."""
        labels, classes = self.frame.to_series(1).to_list(), self.model.classes
        if sorted(map(str.lower, classes)) == ["false", "true"]:
            labels = [label and label.lower() == "true" for label in labels]
        elif self.frame.dtypes[1] == pl.String and all(map(_DECIMAL.fullmatch, classes)):
            labels = [label and float(label) for label in labels]
        return np.array(labels, object if self.set_aside or isinstance(labels[0], str) else None)

    def __len__(self) -> int:
        return self.rows

    @property
    def rows(self) -> int:
        return self._count.reasons.total()

    @property
    def set_aside(self) -> int:
        return self.rows - self._count.reasons[0]

    @property
    def scored(self) -> int:
        """The answered rows whose label is known."""
        return self._count.pairs.total() if self._count.matched else 0

    @property
    def wrong(self) -> int | None:
        if not self._count.matched:
            return None
        return sum(count for (truth, answer), count in self._count.pairs.items() if truth != answer)

    @property
    def accuracy(self) -> float | None:
        return (self.scored - (self.wrong or 0)) / self.scored if self.scored else None

    @cached_property
    def confusion(self) -> Confusion | None:
        """Over the model's classes, then any that only the input has. None beyond 2,000 classes."""
        pairs = self._count.pairs
        classes = tuple(dict.fromkeys([*self.model.classes, *sorted(truth for truth, _ in pairs)]))
        if not self.scored or len(classes) > _MOST_CLASSES:
            return None
        position = {name: place for place, name in enumerate(classes)}
        counts = np.zeros((len(classes), len(classes)), np.int64)
        for (truth, answer), count in pairs.items():
            counts[position[truth], position[answer]] = count
        return Confusion(classes, counts)

    @property
    def _reasons(self) -> dict[str, int]:
        return {REASONS[code]: count for code, count in sorted(self._count.reasons.items()) if code and count}

    def blocks(self) -> Iterator[Block]:
        decision, answered = self.model.classifier.decision, self.rows - self.set_aside
        yield f"Labelled {counted(answered, 'row')} ({self.model.settings.in_words})."
        if self.rows and (decision.band or decision.max_error):
            why = "; ".join(f"{count:,} {reason}" for reason, count in self._reasons.items())
            share = percent(answered / self.rows)
            yield f"Answered {share} of {self.rows:,} and set aside {self.set_aside:,}{why and f' ({why})'}."
        if self.scored:
            among = "answered" if self.scored == answered else "answered whose label is known"
            among = "rows" if self.scored == self.rows else among
            yield f"Accuracy {percent(self.accuracy)}: {self.wrong:,} wrong of {self.scored:,} {among}."
        if self.confusion:
            yield from confusion_tables(self.confusion.classes, self.confusion.counts)
        yield from self._first_rows(left=2)

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            "rows": self.rows,
            **self.model.summary(),
            "set_aside": self.set_aside,
            "reasons": self._reasons,
        }
        if self.wrong is not None:
            document |= {"scored": self.scored, "wrong": self.wrong, "accuracy": self.accuracy}
        if confusion := self.confusion:
            document |= {
                "classes": confusion.classes,
                "precision": dict(zip(confusion.classes, confusion.precision, strict=True)),
                "recall": dict(zip(confusion.classes, confusion.recall, strict=True)),
                "confusion": confusion.counts,
            }
        return document if self._frame is None else document | {"predictions": self._frame.to_dicts()}
