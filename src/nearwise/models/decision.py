"""From a model's output to labels, and to reasons for setting rows aside."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.models.base import ModelOutput, model_class
from nearwise.models.settings import Settings
from nearwise.models.target import Labels
from nearwise.options.validation import DecisionOptions

REASONS = ("", "score inside the band", "not confident enough", "unlike any training row")
ANSWERED, IN_BAND, DOUBTFUL, NOVEL = range(len(REASONS))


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
        if self.cutoff is None:
            return output.answers
        return np.asarray(scores(output)[:, -1] >= self.cutoff, np.int32)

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
        decision = cls(optional(document["cutoff"]), band, rates, thresholds, optional(document["reach"]))
        if len(thresholds) != (len(classes) if rates else 0) or (decision.most_novelty is None) == bool(
            rates
        ):
            raise ValueError("the confidence thresholds do not match the classes")
        decision.check_classes(classes)
        return decision


def confidence_in(labels: NDArray[np.int32], output: ModelOutput) -> NDArray[np.float64]:
    """The confidence in these answers. Where a cutoff overrules the model, its confidence counts against."""
    assert output.confidence is not None
    own = labels == output.probabilities.argmax(axis=1)
    return np.where(own, output.confidence, -np.abs(output.confidence))
