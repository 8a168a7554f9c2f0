"""From a model's output to labels, and to reasons for setting rows aside."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.models.base import ModelOutput, model_class
from nearwise.models.settings import Settings
from nearwise.models.target import Labels
from nearwise.options.validation import DecisionOptions, Score
from nearwise.tables.features import Examples

REASONS = ("", "score inside the band", "not confident enough", "unlike any training row")
ANSWERED, IN_BAND, DOUBTFUL, NOVEL = range(len(REASONS))

_RARE = 2  # of two classes, one is rare if the other has over so many times its rows
_LIKELIER = 1.5  # times the usual probability


@dataclass(frozen=True, eq=False)
class Verdict:
    labels: Labels
    """The best guess, as a number or a position among the classes, also for a row that is set aside."""
    reasons: NDArray[np.int8]
    """Positions in `REASONS`."""

    @property
    def answered(self) -> NDArray[np.bool_]:
        return np.equal(self.reasons, ANSWERED)


def scores(output: ModelOutput) -> NDArray[np.float64]:
    """The raw values, rows by outputs. On two classes, the one column that a cutoff or band applies to."""
    if output.scores is not None:
        return output.scores
    probabilities = output.probabilities
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


@dataclass(frozen=True)
class Decision(DecisionOptions):
    """The user's options, and the limits that `selection.max_error` found for them."""

    thresholds: tuple[float | None, ...] = ()
    """For each class, the confidence that an answer must exceed, if any."""
    most_novelty: float | None = None
    """The greatest novelty that is answered."""
    sought: int | None = None
    """The place of the class that is looked for: the `positive` one, or a rare one of two."""
    cut: float | None = None
    """For the F1 score: the probability from which a row is answered with that class."""
    usual: float | None = None
    """The mean probability of that class among held-out rows."""

    def settled(self, examples: Examples, score: Score | None) -> Self:
        """Find the class that is looked for, and refuse options that do not go with the F1 score."""
        classes = examples.classes
        counts = np.bincount(examples.labels, minlength=2).tolist() if len(classes) == 2 else []
        sought = None if self.positive is None else classes.index(self.positive)
        if sought is None and counts and (score == "f1" or _RARE * min(counts) < max(counts)):
            sought = int(counts[1] <= counts[0])
        f1 = progress.option("score", "f1")
        if score == "f1" and sought is None:
            raise InputError(f"{f1} is that of one class. Name it with {progress.option('positive')}.")
        for name, value in self.values().items() if score == "f1" else ():
            if name != "positive" and value not in (None, ()):
                raise InputError(f"{f1} finds its own cut, for all rows. Leave out {progress.option(name)}.")
        return replace(self, sought=sought)

    def default_score(self, examples: Examples, class_weight: str | None) -> Score:
        """The score by which to choose a model. With class weights, it is the balanced one.

        Where a rare class is looked for, models err about as often as guessing does, so AUC is used.
        """
        if not examples.classes:
            return "rmse"
        ranks = self.sought is not None and self.cutoff is None and not self.max_error
        return "balanced" if class_weight else "auc" if ranks else "error"

    def explained(self, output: ModelOutput) -> Labels:
        """What each row's reasons are for: its answer, or the sought class if far likelier than usual."""
        answers = self.answers(output)
        if self.sought is not None and self.usual is not None:
            likelier = output.probabilities[:, self.sought] > _LIKELIER * self.usual
            answers = np.where(likelier, np.int32(self.sought), answers)
        return answers

    @property
    def needs_confidence(self) -> bool:
        return bool(self.max_error)

    def check(self, settings: Settings, classes: tuple[str, ...]) -> None:
        """Refuse options that make no sense for this model and these classes."""
        self.check_classes(classes)
        if settings.model != "auto" and model_class(settings.model).label_units:
            return
        for name, values in self._cuts.items():
            if not all(0 <= value <= 1 for value in values):
                raise InputError(
                    f"{progress.option(name)} is the probability of class {classes[1]}, so it must be from "
                    f"0 to 1. Only with {progress.option('model', 'linear')} is it in the label's units."
                )

    @property
    def _cuts(self) -> dict[str, tuple[float, ...]]:
        return {"cutoff": () if self.cutoff is None else (self.cutoff,), "band": self.band or ()}

    def check_classes(self, classes: tuple[str, ...]) -> None:
        """Refuse options that make no sense for these classes, whatever the model."""
        for name, values in self._cuts.items():
            if values and len(classes) != 2:
                raise InputError(
                    f"{progress.option(name)} needs two classes, but there are {len(classes)}. "
                    f"Choose two with {progress.option('classes')}, "
                    f"or set doubtful rows aside with {progress.option('max_error')}."
                )
        for label, _ in self.max_error:
            if label is not None and label not in classes:
                raise InputError(
                    f"{progress.option('max_error')} names the class {label}, "
                    f"but the classes are {', '.join(classes[:20])}."
                )

    def answers(self, output: ModelOutput) -> Labels:
        if self.cutoff is not None:
            return np.asarray(scores(output)[:, -1] >= self.cutoff, np.int32)
        if self.cut is None:
            return output.answers
        ranks = output.probabilities.copy()
        ranks[:, self.sought] = np.where(ranks[:, self.sought] >= self.cut, 2, -1)
        return np.asarray(ranks.argmax(axis=1), np.int32)

    def decide(self, output: ModelOutput) -> Verdict:
        labels = self.answers(output)
        reasons = np.zeros(len(labels), np.int8)
        if self.thresholds:
            floors = np.array([-np.inf if floor is None else floor for floor in self.thresholds])
            reasons[confidence_in(labels, output) <= floors[labels]] = DOUBTFUL
        if self.band:
            score = scores(output)[:, -1]
            reasons[(self.band[0] < score) & (score < self.band[1])] = IN_BAND
        if self.most_novelty is not None:
            assert output.novelty is not None
            reasons[output.novelty > self.most_novelty] = NOVEL
        return Verdict(labels, reasons)

    def to_json(self) -> dict[str, Any]:
        document = asdict(self)
        document["reach"] = document.pop("most_novelty")
        return document

    @classmethod
    def from_json(cls, document: Mapping[str, Any], classes: tuple[str, ...]) -> Self:
        """Raises KeyError, TypeError or ValueError unless `to_json` could have written the document."""

        def number(value: Any) -> float:
            if not math.isfinite(value):
                raise ValueError(f"{value} is not a finite number")
            return float(value)

        def optional(value: Any) -> float | None:
            return None if value is None else number(value)

        band = None
        if document["band"] is not None:
            low, high = map(number, document["band"])
            band = (low, high)
        rates = tuple((name, number(rate)) for name, rate in document["max_error"])
        if not all(0 < rate < 1 for _, rate in rates):
            raise ValueError("an error rate is not a fraction")
        thresholds = tuple(map(optional, document["thresholds"]))
        positive, sought = document.get("positive"), document.get("sought")
        known = sought is None or (type(sought) is int and 0 <= sought < len(classes))
        if positive not in (None, *classes) or not known:
            raise ValueError("the class that is looked for is none of its classes")
        cut, usual = (None if sought is None else optional(document[name]) for name in ("cut", "usual"))
        found = thresholds, optional(document["reach"]), sought, cut, usual
        decision = cls(optional(document["cutoff"]), band, rates, positive, *found)
        limited = decision.most_novelty is not None
        if limited != bool(rates) or len(thresholds) != (len(classes) if limited else 0):
            raise ValueError("the confidence thresholds do not match the classes")
        decision.check_classes(classes)
        return decision


def confidence_in(labels: NDArray[np.int32], output: ModelOutput) -> NDArray[np.float64]:
    """The confidence in these answers. Where a cutoff overrules the model, its confidence counts against."""
    assert output.confidence is not None
    own = labels == output.probabilities.argmax(axis=1)
    return np.where(own, output.confidence, -np.abs(output.confidence))
