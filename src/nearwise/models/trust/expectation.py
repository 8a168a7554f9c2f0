"""How often a model can be expected to be wrong, and what that is worth beside guessing."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field
from itertools import zip_longest
from typing import Any, Self

from nearwise.errors import InputError
from nearwise.progress import option
from nearwise.wording import listed, percent

HARDLY_EVER = 0.2
"""A class is hardly ever found if under this share of its rows are."""
_KEYS = (
    "expected_error",
    "error_interval",
    "baseline_error",
    "expected_balanced_accuracy",
    "rarely_found",
    "earlier_error",
)


@dataclass(frozen=True)
class Expectation:
    """Measured on held-out training rows. A model file of format 1 holds only the error."""

    error: float
    interval: tuple[float, float] | None = None
    """Holds the error with 95% confidence."""
    baseline: float | None = None
    """The error of always guessing the commonest class."""
    balanced_accuracy: float | None = None
    """The mean share of a class that is found, where that is what the model aims at."""
    rarely_found: Mapping[str, float] = field(default_factory=dict)
    """The classes that are hardly ever found, with the share of their rows that is."""
    earlier_error: float | None = None
    """Where `error` is that of later rows: the lower one of rows held out at random."""

    @property
    def highest(self) -> float:
        """The greatest error that the held-out rows allow. Without an interval, nothing is ruled out."""
        return self.interval[1] if self.interval else 1.0

    @property
    def in_words(self) -> str:
        def share(value: float) -> str:
            return percent(value, 2 if self.error < 0.1 else 1)

        sentence = f"Expect about {share(self.error)} wrong"
        if self.interval:
            sentence += f" ({share(self.interval[0])} to {share(self.interval[1])})"
        if self.earlier_error is None:
            sentence += " on rows like these."
        else:
            sentence += (
                " on later rows: the latest of the training rows, by their dates, proved harder than "
                f"rows held out at random ({share(self.earlier_error)})."
            )
        if self.baseline is not None:
            sentence += f" Always guessing the commonest class gets {share(self.baseline)} wrong."
        if self.balanced_accuracy is not None:
            sentence += f" It finds {percent(self.balanced_accuracy, 1)} of each class, on average."
        return sentence

    def warnings(self, *, weighted: bool) -> Iterator[str]:
        """`weighted` says whether class weights were given."""
        if (
            self.balanced_accuracy is None
            and self.interval
            and self.baseline
            and self.interval[1] >= self.baseline
        ):
            yield "The model is not clearly better than always guessing the commonest class."
        if self.rarely_found:
            found = [f'{percent(share, 1)} of "{name}"' for name, share in self.rarely_found.items()]
            which = "A class is" if len(found) == 1 else f"{len(found):,} classes are"
            remedy = "" if weighted else f" If that matters, give {option('class_weight', 'balanced')}."
            yield f"{which} hardly ever found: on held-out rows, the model finds {listed(found)}.{remedy}"

    @staticmethod
    def document(expectation: "Expectation | None") -> dict[str, Any]:
        """The keys that a model file and a command's JSON share. With no expectation, all are null."""
        values = astuple(expectation) if expectation else ()
        return dict(zip_longest(_KEYS, values))

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self | None:
        def share(value: Any) -> float:
            if not (math.isfinite(value) and 0 <= value <= 1):
                raise InputError("its expected error is not a fraction")
            return float(value)

        def optional(value: Any) -> float | None:
            return None if value is None else share(value)

        error, ends, baseline, balanced, missed, earlier = map(document.get, _KEYS)
        if error is None:
            return None
        interval = (share(ends[0]), share(ends[1])) if ends else None
        found = {name: share(part) for name, part in (missed or {}).items()}
        return cls(share(error), interval, optional(baseline), optional(balanced), found, optional(earlier))
