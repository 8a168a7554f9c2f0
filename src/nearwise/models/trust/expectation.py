"""How often a model can be expected to be wrong, and what that is worth beside guessing."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from nearwise.errors import InputError
from nearwise.progress import option
from nearwise.wording import listed, percent, rough

TOP = 0.05
"""The share of the rows that someone who ranks them is taken to act on."""
_CLEAR_LEAD = 0.85
HARDLY_EVER = 0.2
"""A class is hardly ever found if under this share of its rows are."""


@dataclass(frozen=True)
class Expectation:
    """A model's figures on held-out training rows. A model file of format 1 holds only the error."""

    KEYS: ClassVar[Mapping[str, str]] = {
        "expected_error": "error",
        "error_interval": "interval",
        "baseline_error": "baseline",
        "expected_balanced_accuracy": "balanced_accuracy",
        "rarely_found": "rarely_found",
        "earlier_error": "earlier_error",
        "expected_auc": "auc",
        "auc_interval": "auc_interval",
        "expected_log_loss": "log_loss",
        "positive": "positive",
        "positive_share": "positive_share",
        "top_precision": "top_precision",
        "expected_f1": "f1",
    }
    """The field under each key of a model file, and of a command's JSON."""
    LARGEST: ClassVar[float] = 1.0
    GUESS: ClassVar[str] = "the commonest class"

    error: float
    interval: tuple[float, float] | None = None
    """Holds the error with 95% confidence."""
    baseline: float | None = None
    """The error of always giving the `GUESS`."""
    balanced_accuracy: float | None = None
    """The mean share of a class that is found, where that is what the model aims at."""
    rarely_found: Mapping[str, float] = field(default_factory=dict)
    """The classes that are hardly ever found, with the share of their rows that is."""
    earlier_error: float | None = None
    """The error of rows held out at random. Given only where `error` is the higher one of later rows."""
    auc: float | None = None
    """The AUC of the `positive` class against the rest or, without one, the mean over the classes."""
    auc_interval: tuple[float, float] | None = None
    log_loss: float | None = None
    positive: str | None = None
    """The class that is looked for, if any. The figures below are about it."""
    positive_share: float | None = None
    top_precision: float | None = None
    """Its share among the `TOP` of the rows, ranked by their chance of it."""
    f1: float | None = None

    @property
    def highest(self) -> float:
        """The greatest error that the held-out rows allow. Without an interval, nothing is ruled out."""
        return self.interval[1] if self.interval else self.LARGEST

    @property
    def room(self) -> float:
        """How much the mean loss may rise before the interval fails."""
        return self.highest - self.error

    def written(self, error: float) -> str:
        return percent(error, 2 if self.error < 0.1 else 1)

    @property
    def briefly(self) -> str:
        return percent(self.error)

    @property
    def _expected(self) -> str:
        return f"Expect about {self.written(self.error)} wrong"

    @property
    def in_words(self) -> str:
        sentence = self._expected
        if self.interval:
            sentence += " ({} to {})".format(*map(self.written, self.interval))
        if self.earlier_error is None:
            sentence += " on rows like these."
        else:
            sentence += " on later rows: the latest of the training rows, by their dates, proved harder"
            if self.earlier_error < self.error:
                sentence += f" than rows held out at random ({self.written(self.earlier_error)})."
            else:
                sentence += " to rank than rows held out at random."
        return " ".join([self.ranking, sentence, *self._remarks()]).lstrip()

    @property
    def ranking(self) -> str:
        """How well the class that is looked for is ranked, in words. Blank if there is none."""
        if self.positive is None or self.auc is None:
            return ""
        return (
            f'Of the twentieth of rows that are likeliest "{self.positive}", '
            f"{percent(self.top_precision, 0)} are, against {percent(self.positive_share, 1)} of all rows "
            f"(AUC {self.auc:.3f})."
        )

    def _remarks(self) -> Iterator[str]:
        if self.baseline is not None:
            yield f"Always guessing {self.GUESS} gets {self.written(self.baseline)} wrong."
        if self.f1 is not None:
            yield f"The cut is set for F1, which is about {self.f1:.3f}."
        if self.balanced_accuracy is not None:
            yield f"It finds {percent(self.balanced_accuracy, 1)} of each class, on average."

    @property
    def advice(self) -> str | None:
        """What to do where the class that is looked for is seldom the answer."""
        if self.positive not in self.rarely_found:
            return None
        return (
            f'Few rows are likelier "{self.positive}" than not. Rank them by {option("proba", True)}, '
            f"or set a cut with {option('score', 'f1')}."
        )

    @property
    def _may_only_guess(self) -> bool:
        if self.balanced_accuracy is not None or not (self.interval and self.baseline):
            return False
        return self.highest >= self.baseline

    def warnings(self, *, weighted: bool) -> Iterator[str]:
        """What should worry the user. `weighted` says whether class weights were given."""
        if self.positive is not None and self.auc_interval:
            if self.auc_interval[0] <= 0.5:
                yield f'The model does not rank the rows of "{self.positive}" clearly better than chance.'
            return
        if self._may_only_guess:
            yield f"The model is not clearly better than always guessing {self.GUESS}."
        if self.rarely_found:
            found = [f'{percent(share, 1)} of "{name}"' for name, share in self.rarely_found.items()]
            which = "A class is" if len(found) == 1 else f"{len(found):,} classes are"
            remedy = "" if weighted else f" If that matters, give {option('class_weight', 'balanced')}."
            yield f"{which} hardly ever found: on held-out rows, the model finds {listed(found)}.{remedy}"

    @staticmethod
    def kind(task: str) -> type["Expectation"]:
        return NumberExpectation if task == "regress" else Expectation

    @staticmethod
    def document(expectation: "Expectation | None", task: str) -> dict[str, Any]:
        """The figures as JSON. With no expectation, all the keys are null."""
        keys = Expectation.kind(task).KEYS
        return {key: expectation and getattr(expectation, name) for key, name in keys.items()}

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self | None:
        def checked(value: Any, largest: float = cls.LARGEST) -> float:
            if not (math.isfinite(value) and 0 <= value <= largest):
                raise InputError("its expected error is out of range")
            return float(value)

        def read(name: str, value: Any) -> Any:
            if name == "rarely_found":
                return {label: checked(share) for label, share in value.items()}
            if name.endswith("interval"):
                return checked(value[0]), checked(value[1])
            if name == "positive":
                return value.encode().decode()
            return checked(value, math.inf if name == "log_loss" else cls.LARGEST)

        given = {name: document[key] for key, name in cls.KEYS.items() if document.get(key) is not None}
        return cls(**{name: read(name, value) for name, value in given.items()}) if "error" in given else None


@dataclass(frozen=True)
class NumberExpectation(Expectation):
    """The figures of a model of numbers. `error` is the RMSE, in the label's units."""

    KEYS: ClassVar[Mapping[str, str]] = {
        "expected_rmse": "error",
        "rmse_interval": "interval",
        "expected_mae": "mae",
        "baseline_rmse": "baseline",
        "baseline_mae": "baseline_mae",
        "earlier_rmse": "earlier_error",
    }
    LARGEST = 1e150
    GUESS = "the mean"

    mae: float = 0.0
    baseline_mae: float = 0.0
    """The MAE of always guessing the median."""

    @property
    def _may_only_guess(self) -> bool:
        """One large error swells every RMSE, and hides a lead that the MAE still shows."""
        return super()._may_only_guess and self.mae > _CLEAR_LEAD * self.baseline_mae

    @property
    def room(self) -> float:
        return self.highest**2 - self.error**2

    def written(self, error: float) -> str:
        return rough(error)

    @property
    def briefly(self) -> str:
        return f"{rough(self.error)} (RMSE)"

    @property
    def _expected(self) -> str:
        return f"Expect answers to be off by {rough(self.mae)} on average, and an RMSE of {rough(self.error)}"

    def _remarks(self) -> Iterator[str]:
        if self.baseline is not None:
            yield f"Always guessing {self.GUESS} gives an RMSE of {self.written(self.baseline)}."
