"""From held-out answers to the error that a model can be expected to make."""

import math

import numpy as np

from nearwise.models.base import HeldOut
from nearwise.models.decision import Decision
from nearwise.models.trust.expectation import HARDLY_EVER, Expectation
from nearwise.selection.bound import design_effect
from nearwise.tables.features import Examples

_Z = 1.96  # for 95% confidence
_ROWS_OF_A_CLASS = 10  # with fewer held out, missing nearly all of them may be bad luck


def error_of(held: HeldOut, examples: Examples, decision: Decision) -> tuple[float, float]:
    """The share of wrong answers, and how many independent rows the held-out ones are worth."""
    wrong, weights = decision.answers(held.output) != examples.labels[held.rows], held.row_weights
    groups = None if examples.groups is None else examples.groups[held.rows]
    worth = weights.sum() ** 2 / (weights**2).sum() / design_effect(wrong, groups)
    return round(float(np.average(wrong, weights=weights)), 12), float(worth)


def harder(later: tuple[float, float], usual: tuple[float, float]) -> bool:
    """Whether the first of two results of `error_of` is the worse by more than chance explains."""
    variance = sum(error * (1 - error) / worth for error, worth in (later, usual))
    return later[0] - usual[0] > _Z * math.sqrt(variance)


def expectation(held: HeldOut, examples: Examples, decision: Decision, *, balanced: bool) -> Expectation:
    error, worth = error_of(held, examples, decision)
    slack = _Z**2 / worth  # Wilson's interval
    middle, half = error + slack / 2, math.sqrt(slack * error * (1 - error) + slack**2 / 4)
    low, high = (round(end / (1 + slack), 12) + 0.0 for end in (middle - half, middle + half))
    # The final model has more rows than the folds had, and errors may fall as 1 / sqrt(rows).
    low *= math.sqrt(held.learned_from)

    truth, classes = examples.labels[held.rows], len(examples.classes)
    sizes = np.bincount(truth, minlength=classes)
    recall = np.bincount(truth, decision.answers(held.output) == truth, classes) / np.maximum(sizes, 1)
    missed = np.flatnonzero((sizes >= _ROWS_OF_A_CLASS) & (recall < HARDLY_EVER))
    guessed = np.average(truth != np.bincount(examples.labels).argmax(), weights=held.row_weights)
    return Expectation(
        error,
        (low, high),
        round(float(guessed), 12),
        float(recall[sizes > 0].mean()) if balanced else None,
        {
            examples.classes[label]: float(recall[label])
            for label in missed[np.argsort(recall[missed], kind="stable")]
        },
    )
