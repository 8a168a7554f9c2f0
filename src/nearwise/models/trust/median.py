"""Turning answers that aim at the mean into ones that aim at the median."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Numbers

_STEPS = 30
_FIRMNESS = 5.0  # against moving a slope, in rows' absolute errors


@dataclass(frozen=True, eq=False)
class MedianFit:
    """A regression of the held-out errors on the answer and the model's scores, by least absolute error."""

    target: Numbers
    slopes: Floats
    intercept: float

    @classmethod
    def fit(cls, output: ModelOutput, truth: Floats, weights: Floats, target: Numbers) -> Self:
        """By iteratively reweighted least squares, in standard units."""
        (centre, _), (scale, _) = target.centres, target.scales
        terms, errors = _terms(output), (truth - output.answers) / scale
        terms[:, 0] -= centre
        terms = np.column_stack([terms / scale, np.ones(len(terms))])
        usual, fitted = float(np.median(np.abs(errors))) + 1e-12, np.zeros(terms.shape[1])
        ridge = np.diag(np.append(np.full(len(fitted) - 1, _FIRMNESS), 0))
        for _ in range(_STEPS):
            weighed = terms.T * (weights / weights.mean() / np.abs(errors - terms @ fitted).clip(usual / 100))
            fitted = np.linalg.solve(weighed @ terms + ridge, weighed @ errors)
        fitted = fitted.round(6)  # the order of the rows reaches the last bits
        return cls(target, fitted[:-1], fitted[-1] * scale - fitted[0] * centre)

    def apply(self, output: ModelOutput) -> ModelOutput:
        if (terms := _terms(output)).shape[1] != len(self.slopes):
            raise InputError("The model is damaged: its median does not suit it. Fit it again.")
        moves = (terms * self.slopes).sum(axis=1) + self.intercept
        return replace(output, values=self.target.bounded(output.answers + moves))

    def arrays(self) -> Arrays:
        return {"median_slopes": self.slopes, "median_intercept": np.array([self.intercept])}

    @classmethod
    def restore(cls, arrays: Arrays, target: Numbers) -> Self | None:
        if "median_slopes" not in arrays:
            return None
        slopes = checked(arrays, "median_slopes", np.float64, (None,), -1e9, 1e9)
        return cls(target, slopes, checked(arrays, "median_intercept", np.float64, (1,), -1e50, 1e50).item())


def _terms(output: ModelOutput) -> Floats:
    """The answer, and how far each score is from it."""
    answers = output.answers[:, None]
    return np.hstack([answers] if output.scores is None else [answers, output.scores - answers])
