"""Find what `max_error` must set aside, from held-out answers on the training rows."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Int64s
from nearwise.models.base import HeldOut
from nearwise.models.decision import Decision, confidence_in
from nearwise.selection.bound import RISK, ErrorBound
from nearwise.tables.features import Examples
from nearwise.wording import percent

TYPICAL = 0.999
"""A row is unlike any training row if it is more novel than this share of the held-out rows."""

_ENOUGH_ERRORS = 300  # more rows than would hold this many at the rate hardly move the threshold


def rows_wanted(decision: Decision) -> float:
    """How many held-out answers are worth having. A rate for one class can use all that there are."""
    (name, rate), *others = decision.max_error
    return math.inf if others or name is not None else max(100_000, _ENOUGH_ERRORS / rate)


def outcome(decision: Decision, held: HeldOut, truth: NDArray[np.int32]) -> str:
    verdict = decision.decide(held.output)
    wrong = np.count_nonzero((verdict.labels != truth)[verdict.answered])
    return (
        f"{progress.option('max_error')} answers {percent(verdict.answered.mean(), 1)} of {len(truth):,} "
        f"held-out training rows, {wrong:,} of them wrongly. "
        "The limit holds for new rows that are like the training rows."
    )


def with_limits(decision: Decision, held: HeldOut, examples: Examples, groups: Int64s) -> Decision:
    """Each rate covers its own answers and gets an equal part of the risk, so that all hold together."""
    output, truth, classes = held.output, examples.labels[held.rows], examples.classes
    assert output.novelty is not None
    most_novelty = float(np.quantile(output.novelty, TYPICAL, method="higher"))
    decision = replace(decision, thresholds=(), most_novelty=most_novelty)
    verdict = decision.decide(output)
    confidence, wrong = confidence_in(verdict.labels, output), verdict.labels != truth
    rates = dict(decision.max_error)
    floors = np.full(len(classes), -np.inf)
    for name, rate in rates.items():
        covered = np.array([label not in rates if name is None else label == name for label in classes])
        if not covered.any():
            continue
        rows = verdict.answered & covered[verdict.labels]
        bound = ErrorBound(confidence[rows], wrong[rows], groups[rows], RISK / len(rates))
        floor = bound.threshold(rate)
        if floor is None:
            raise _unattainable(name, rate, bound)
        floors[covered] = floor
    return replace(
        decision, thresholds=tuple(None if floor == -np.inf else floor for floor in floors.tolist())
    )


def _unattainable(name: str | None, rate: float, bound: ErrorBound) -> InputError:
    prefix, answers = ("", "held-out answers") if name is None else (f"{name}=", f'held-out answers "{name}"')
    given, needed, lowest = len(bound.wrong), bound.rows_needed(rate), bound.lowest_rate()
    because = ", since a group's rows tend to be wrong together" if bound.redundancy > 2 else ""
    cause = (
        f"that takes at least {needed:,} {answers}{because}, and these training rows give {given:,}"
        if given < needed
        else f"even the surest of {given:,} {answers} are too few or too often wrong"
    )
    asked = progress.option("max_error", rate if name is None else f"{name}={rate:g}")
    remedy = "" if lowest is None else f"The lowest rate that they support is {prefix}{lowest:g}. "
    return InputError(
        f"{asked} cannot be promised with {1 - RISK:.0%} confidence: {cause}. "
        f"{remedy}Allow more error, or give more training rows."
    )
