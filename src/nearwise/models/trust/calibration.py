"""Turning a model's own probabilities into ones that came true on held-out rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats
from nearwise.models.base import ModelOutput, lead
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Labels, softmax

ROWS_FOR_A_BIAS = 5
"""A class with fewer rows gets no bias: it is hardly learned, and would skew the other classes."""

_FLOORS = (1e-12, 1e-3, 0.03, 0.3)  # from a model that is rightly sure, to one neighbour's vote
_POWERS = 0.02, 50.0
_LARGEST_BIAS = 30.0
_MOST_STEPS = 50
_SETTLED = 3e-3  # a step this small moves no probability by a tenth of a point


@dataclass(frozen=True, eq=False)
class Calibration:
    """Temperature scaling: a class's odds become `(probability + floor) ** power * exp(bias)`.

    The floor gives a chance to a class with no votes. Without biases, the order of the classes is kept.
    """

    power: float
    floor: float
    biases: Floats

    @classmethod
    def fit(cls, probabilities: Floats, truth: Labels, weights: Floats, *, biased: bool = False) -> Self:
        """The calibration of least weighted log loss. Only if it is `biased` can it change an answer."""
        classes, weights = probabilities.shape[1], weights / weights.sum()
        # As in Platt's method, the targets stop short of certainty, so that a perfect score stays finite.
        doubt = 1 / (len(truth) + 2)
        targets = (np.equal.outer(np.arange(classes), truth) * (1 - doubt) + doubt / classes) * weights
        movable = biased & (np.bincount(truth, minlength=classes) >= ROWS_FOR_A_BIAS)
        by_class = np.ascontiguousarray(probabilities.T)
        fits = [_descend(np.log(by_class + floor), targets, movable) for floor in _FLOORS]
        best = min(range(len(fits)), key=lambda place: round(fits[place][0], 9))
        _, power, biases = fits[best]
        # Rounded, because the order of the rows reaches the last bits of the sums.
        return cls(round(power, 6), _FLOORS[best], biases.round(6))

    def apply(self, output: ModelOutput) -> ModelOutput:
        logits = self.power * np.log(output.probabilities + self.floor) + self.biases
        output = replace(output, probabilities=softmax(logits))
        if output.confidence is None or not self.biases.any():
            return output
        # The model's confidence is in its own answer, which a bias may overrule. It is left to break ties.
        return replace(output, confidence=lead(logits) + 1e-6 * np.tanh(output.confidence))

    def arrays(self) -> Arrays:
        return {"calibration": np.array([self.power, self.floor]), "calibration_biases": self.biases}

    @classmethod
    def restore(cls, arrays: Arrays, classes: int) -> Self | None:
        if "calibration" not in arrays:
            return None
        power, floor = checked(arrays, "calibration", np.float64, (2,), _FLOORS[0], _POWERS[1]).tolist()
        biases = checked(arrays, "calibration_biases", np.float64, (classes,), -_LARGEST_BIAS, _LARGEST_BIAS)
        return cls(power, floor, biases)


def _descend(logs: Floats, targets: Floats, movable: NDArray[np.bool_]) -> tuple[float, float, Floats]:
    """The loss, power and biases at the minimum. Both matrices are classes by rows.

    The power takes Newton's steps, and the `movable` biases those of iterative scaling.
    """
    weights, wanted = targets.sum(axis=0), targets.sum(axis=1)
    aim, prior = float((targets * logs).sum()), 0.1 / len(weights)  # a tenth of a row pulls the power to 1
    power, biases, step = 1.0, np.zeros(len(logs)), np.inf
    for turn in range(_MOST_STEPS + 1):
        logits = power * logs + biases[:, None]
        logits -= logits.max(axis=0)
        shares = np.exp(logits)
        totals = shares.sum(axis=0)
        if step < _SETTLED or turn == _MOST_STEPS:
            break
        shares /= totals
        weighted = shares * logs
        means = weighted.sum(axis=0)
        slope = (weights * means).sum() - aim + prior * (power - 1)
        curvature = (weights * ((weighted * logs).sum(axis=0) - means**2)).sum() + prior
        moved = float(np.clip(np.clip(power - slope / curvature, power / 2, power * 2), *_POWERS))
        step, power = abs(moved / power - 1), moved
        if movable.any():
            change = np.log(wanted / ((shares * weights).sum(axis=1) + 1e-300)).clip(-1, 1)
            change = (change - change[movable].mean()) * movable
            step = max(step, np.abs(change).max())
            biases = (biases + change).clip(-_LARGEST_BIAS, _LARGEST_BIAS)
    return float((weights * np.log(totals)).sum() - (targets * logits).sum()), power, biases
