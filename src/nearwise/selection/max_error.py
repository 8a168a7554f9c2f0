"""Find what `max_error` must set aside, from held-out answers on the training rows."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Bools
from nearwise.models.base import HeldOut
from nearwise.models.decision import Decision, confidence_in
from nearwise.selection.bound import RISK, ErrorBound
from nearwise.tables.features import Examples
from nearwise.wording import percent

TYPICAL = 0.999
"""A row is unlike any training row if it is more novel than this share of the held-out rows."""

_Z = 1.64  # chance exceeds a count by so many deviations one time in twenty
_ENOUGH_ERRORS = 300  # more rows than would hold this many at the rate hardly move the threshold


def rows_wanted(decision: Decision) -> float:
    """How many held-out answers are worth having. A rate for one class can use all that there are."""
    (name, rate), *others = decision.max_error
    return math.inf if others or name is not None else max(100_000, _ENOUGH_ERRORS / rate)


def outcome(decision: Decision, held: HeldOut, truth: NDArray[np.int32]) -> str:
    """What the limits do to the held-out rows, in words."""
    verdict = decision.decide(held.output)
    wrong = np.count_nonzero((verdict.labels != truth)[verdict.answered])
    return (
        f"{progress.option('max_error')} answers {percent(verdict.answered.mean(), 1)} of {len(truth):,} "
        f"held-out training rows, {wrong:,} of them wrongly. "
        "The limit holds for new rows that are like the training rows."
    )


def with_limits(decision: Decision, examples: Examples, held: HeldOut, later: HeldOut | None) -> Decision:
    """Add the thresholds that keep each rate. A rate gets an equal part of the risk, so all hold together.

    Where the `later` rows of a dated table break a rate under its threshold, they must prove it as well.
    """
    assert held.output.novelty is not None
    most_novelty = float(np.quantile(held.output.novelty, TYPICAL, method="higher"))
    decision = replace(decision, thresholds=(), most_novelty=most_novelty)
    classes, rates = examples.classes, dict(decision.max_error)
    floors = np.full(len(classes), -np.inf)
    for name, rate in rates.items():
        covered = np.array([label not in rates if name is None else label == name for label in classes])
        if not covered.any():
            continue
        usual = _bound(decision, examples, held, covered)
        floor = _threshold(usual, name, rate, "held-out answers")
        if later and _breaks(latest := _bound(decision, examples, later, covered), usual, floor, rate):
            floor = max(floor, _threshold(latest, name, rate, "answers for the latest rows"))
        floors[covered] = floor
    thresholds = tuple(None if floor == -np.inf else floor for floor in floors.tolist())
    return replace(decision, thresholds=thresholds)


def _bound(decision: Decision, examples: Examples, held: HeldOut, covered: Bools) -> ErrorBound:
    """The evidence on a rate: the held-out answers that are given, and are of a `covered` class."""
    verdict = decision.decide(held.output)
    confidence = confidence_in(verdict.labels, held.output)
    wrong = verdict.labels != examples.labels[held.rows]
    rows, risk = verdict.answered & covered[verdict.labels], RISK / len(decision.max_error)
    return ErrorBound(confidence[rows], wrong[rows], held.units(examples)[rows], risk)


def _breaks(latest: ErrorBound, usual: ErrorBound, floor: float, rate: float) -> bool:
    """Whether the latest answers above the floor exceed the rate, and err more than the usual ones do."""
    wrong, before = (each.wrong[each.confidence > floor] for each in (latest, usual))
    expected = len(wrong) * before.mean()
    return bool(wrong.sum() > max(rate * len(wrong), expected + _Z * math.sqrt(expected)))


def _threshold(bound: ErrorBound, name: str | None, rate: float, answers: str) -> float:
    """The threshold for the rate of the class `name`, or an error that says why these `answers` give none."""
    if (floor := bound.threshold(rate)) is not None:
        return floor
    prefix, answers = ("", answers) if name is None else (f"{name}=", f'{answers} "{name}"')
    given, needed, lowest = len(bound.wrong), bound.rows_needed(rate), bound.lowest_rate()
    because = ", since a group's rows tend to be wrong together" if bound.redundancy > 2 else ""
    cause = (
        f"that takes at least {needed:,} {answers}{because}, and these training rows give {given:,}"
        if given < needed
        else f"even the surest of {given:,} {answers} are too few or too often wrong"
    )
    asked = progress.option("max_error", rate if name is None else f"{name}={rate:g}")
    remedy = "" if lowest is None else f"The lowest rate that they support is {prefix}{lowest:g}. "
    raise InputError(
        f"{asked} cannot be promised with {1 - RISK:.0%} confidence: {cause}. "
        f"{remedy}Allow more error, or give more training rows."
    )
