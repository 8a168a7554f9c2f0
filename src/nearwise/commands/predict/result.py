"""What `predict` returns."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise.commands.predict.count import Count
from nearwise.commands.predict.pandas_frames import PandasInput
from nearwise.commands.rows import TableResult
from nearwise.commands.trained import Trained
from nearwise.models.decision import REASONS
from nearwise.models.scoring import Confusion
from nearwise.models.trust.expectation import Expectation
from nearwise.models.trust.reference import Shift
from nearwise.progress import option
from nearwise.report.blocks import Block, confusion_tables
from nearwise.wording import counted, listed, percent

if TYPE_CHECKING:
    import pandas

FittedModel = TypeVar("FittedModel", bound=Trained)  # `Fitted`, whose module imports this one

_MOST_CLASSES = 2000  # in a confusion matrix, which grows as their square
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(TableResult, Generic[FittedModel]):
    """The answers and, where the input has labels too, how right they are. A row set aside has no answer."""

    model: FittedModel
    _count: Count
    _pandas_input: PandasInput | None = None
    _has_probabilities: bool = False

    @property
    def labels(self) -> NDArray[Any]:
        """Each row's answer: a number or a boolean where all classes spell one, and None if set aside."""
        if not self.model.classes:
            return self.frame.to_series(1).to_numpy(writable=True)
        labels, classes = self.frame.to_series(1).to_list(), self.model.classes
        if sorted(map(str.lower, classes)) == ["false", "true"]:
            labels = [label and label.lower() == "true" for label in labels]
        elif self.frame.dtypes[1] == pl.String and all(map(_DECIMAL.fullmatch, classes)):
            labels = [label and float(label) for label in labels]
        return np.array(labels, object if self.set_aside or isinstance(labels[0], str) else None)

    def to_pandas(self) -> "pandas.DataFrame":
        """The answers under the input frame's index, with its own types in the columns copied from it."""
        answers = super().to_pandas()
        return self._pandas_input.restored(answers) if self._pandas_input else answers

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
        return self._count.pairs.total() if self._count.matched else self._count.errors.rows

    @property
    def wrong(self) -> int | None:
        if not self._count.matched:
            return None
        return sum(count for (truth, answer), count in self._count.pairs.items() if truth != answer)

    @property
    def accuracy(self) -> float | None:
        return (self.scored - (self.wrong or 0)) / self.scored if self.scored and self.model.classes else None

    @cached_property
    def auc(self) -> float | None:
        """The area under the ROC curve, over all rows whose class is known, even those set aside."""
        return self._count.chances.auc(self.model.predictor.decision.sought) if self._count.matched else None

    @property
    def log_loss(self) -> float | None:
        chances = self._count.chances
        return chances.summed_log_loss / chances.rows if self._count.matched else None

    @property
    def errors(self) -> dict[str, float | None]:
        """For numbers whose labels are known: `rmse`, `mae`, `r2`, and the share `covered`."""
        return self._count.errors.scores() if self._count.errors.rows else {}

    @cached_property
    def shift(self) -> Shift:
        """How the input is unlike the training rows."""
        predictor = self.model.predictor
        return predictor.reference.shift(
            self._count.survey, predictor.model.schema, predictor.predict, predictor.importances
        )

    @cached_property
    def _contradictions(self) -> list[str]:
        return list(self._count.contradictions(self.model.predictor))

    @property
    def withdrawn(self) -> bool:
        """Whether the stated errors are in doubt for this input.

        They stand despite a shifted column if its likely cost is less than their own margin.
        """
        expected, rates = self.model.predictor.expectation, self.model.predictor.decision.max_error
        room = min([expected.room if expected else 0, *(rate / 2 for _, rate in rates)])
        return bool(self._contradictions or self.shift.rows or self.shift.cost > room)

    @property
    def shifted(self) -> list[str]:
        return list(self.shift.columns)

    @property
    def training_rows(self) -> int | None:
        """How many rows of the input are identical to a training row. An older model file cannot tell."""
        return self._count.training_rows

    @property
    def _new_rows(self) -> dict[str, Any]:
        """The score of the rows that are not training rows."""
        scored, wrong = self._count.new_scored, self._count.new_wrong
        return {"scored": scored, "wrong": wrong, "accuracy": 1 - wrong / scored if scored else None}

    @property
    def _mostly_training_rows(self) -> bool:
        """Whether far more of the scored rows are training rows than chance repeats would explain."""
        if (known := self.model.predictor.reference.known) is None:
            return False
        expected = self.scored * (1 - known.repeated)
        return 2 * self._count.new_scored < expected - 3 * math.sqrt(expected * known.repeated)

    def warnings(self) -> Iterator[str]:
        if self._count.unmatched and not self._count.matched:
            yield self._count.unmatched
        if self._mostly_training_rows:
            yield (
                f"{self.training_rows:,} of the {self.rows:,} rows are training rows. "
                "The accuracy on those says little about rows that the model has not seen."
            )
        if self.withdrawn:
            yield self._withdrawal()
        elif self.shift:
            yield f"{' '.join(self.shift.sentences())} The answers hardly depend on that."

    def _withdrawal(self) -> str:
        """The warning that says why the stated errors do not hold for this input, and which they are."""
        predictor, promises = self.model.predictor, []
        if predictor.expectation:
            promises.append(f"the expected error of {predictor.expectation.briefly}")
        if predictor.intervals:
            promises.append("the promise of the intervals")
        if predictor.decision.max_error:
            promises.append(f"the promise of {option('max_error')}")
        ending = f", so {listed(promises)} {'are' if promises[1:] else 'is'} withdrawn" if promises else ""
        harder = "More answers may be wrong" if self.model.classes else "Answers may be further off"
        harder = "These rows are harder" if self._contradictions else harder
        return " ".join([*self.shift.sentences(), *self._contradictions, f"{harder} than usual{ending}."])

    @cached_property
    def confusion(self) -> Confusion | None:
        """The confusion matrix of the model's classes, then any new ones. None beyond 2,000 classes."""
        pairs = self._count.pairs
        classes = tuple(dict.fromkeys([*self.model.classes, *sorted(truth for truth, _ in pairs)]))
        if not (self.scored and classes) or len(classes) > _MOST_CLASSES:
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
        decision, answered = self.model.predictor.decision, self.rows - self.set_aside
        yield f"Labelled {counted(answered, 'row')} ({self.model.settings.in_words})."
        if (expectation := self.model.predictor.expectation) and not self.withdrawn:
            yield expectation.in_words
            if expectation.advice and not self._has_probabilities:
                yield expectation.advice
        if self.rows and (decision.band or decision.max_error):
            why = "; ".join(f"{count:,} {reason}" for reason, count in self._reasons.items())
            share = percent(answered / self.rows)
            yield f"Answered {share} of {self.rows:,} and set aside {self.set_aside:,}{why and f' ({why})'}."
        if self.errors:
            yield self._count.errors.in_words()
        elif self.scored:
            among = "answered" if self.scored == answered else "answered whose label is known"
            among = "rows" if self.scored == self.rows else among
            yield f"Accuracy {percent(self.accuracy)}: {self.wrong:,} wrong of {self.scored:,} {among}."
            if decision.sought is not None and self.auc is not None:
                yield f'AUC {self.auc:.3f} for "{self.model.classes[decision.sought]}".'
        if self.training_rows:
            verb = "is" if self.training_rows == 1 else "are"
            yield f"{counted(self.training_rows, 'row')} {verb} identical to a training row."
            scored, wrong, accuracy = self._new_rows.values()
            if self.accuracy is not None and scored:
                yield f"Accuracy on the rest {percent(accuracy)}: {wrong:,} wrong of {scored:,}."
        if self.confusion:
            yield from confusion_tables(self.confusion.classes, self.confusion.counts)
        yield from self._first_rows(left=2)

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            "rows": self.rows,
            **self.model.summary(),
            **(Expectation.document(None, self.model.task) if self.withdrawn else {}),
            "shifted": self.shifted,
            "unusual": {
                word: {"share": found, "expected": usual} for word, (found, usual) in self.shift.rows.items()
            },
            "withdrawn": self.withdrawn,
            "training_rows": self.training_rows,
            "set_aside": self.set_aside,
            "reasons": self._reasons,
        }
        if errors := self.errors:
            document |= {"scored": self.scored, **errors}
        if self.wrong is not None:
            document |= {"scored": self.scored, "wrong": self.wrong, "accuracy": self.accuracy}
            document |= {"auc": self.auc, "log_loss": self.log_loss}
            document["new_rows"] = self._new_rows
        if confusion := self.confusion:
            document |= {
                "classes": confusion.classes,
                "precision": dict(zip(confusion.classes, confusion.precision, strict=True)),
                "recall": dict(zip(confusion.classes, confusion.recall, strict=True)),
                "confusion": confusion.counts,
            }
        return document | {"predictions": self.frame.to_dicts()} if self._batches else document
