"""Find what `max_error` must set aside, from held-out answers on the training rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Int64s
from nearwise.models.base import Model, ModelOutput, fit_model
from nearwise.models.decision import Decision, confidence_in
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation, held_rows
from nearwise.options.validation import Score
from nearwise.selection.auto import choose
from nearwise.selection.bound import RISK, ErrorBound
from nearwise.tables.features import Examples
from nearwise.wording import percent

TYPICAL = 0.999
"""A row is unlike any training row if it is more novel than this share of the held-out rows."""

_ENOUGH_ERRORS = 300  # more rows than would hold this many at the rate hardly move the threshold


def calibrated(
    examples: Examples, settings: Settings, decision: Decision, score: Score = "error"
) -> tuple[Model, Decision]:
    """Settle any "auto" on some rows, fit on all, and find the decision's thresholds on the other rows."""
    labels, groups = examples.labels, examples.groups
    choosers = Validation(splits=1, seed=settings.seed).split(replace(examples, times=None))[0].test
    choice = choose(examples, settings, score, choosers)
    model = choice.model or fit_model(examples, choice.settings)
    spare = np.delete(np.arange(len(labels)), choice.rows)
    if groups is not None:
        spare = spare[~np.isin(groups[spare], groups[choice.rows])]

    with progress.task("Finding what to set aside", None):
        if model.held_out:
            rows, output = model.held_out.rows, model.held_out.output
        elif groups is None and examples.times is None and model.holds_out:
            rows = _enough(spare, decision, settings.seed)
            output = model.predict_held_out(rows, confidence=True)
        else:
            splits = Validation(seed=settings.seed).split(examples)
            rows = np.concatenate(held_rows(splits))
            kept = np.isin(rows, spare)
            output = ModelOutput.joined(list(model.cross_predict(examples, model.settings, splits))).take(
                kept
            )
            rows = rows[kept]

    try:
        decision = _with_thresholds(
            decision, output, labels[rows], examples.classes, None if groups is None else groups[rows]
        )
    except InputError as error:
        if len(spare) == len(labels):
            raise
        spent = f"{len(labels) - len(spare):,} rows went to choosing the settings"
        raise InputError(f"{error} {spent}; settings that you give yourself cost none.") from None
    verdict = decision.decide(output)
    answered = int(verdict.answered.sum())
    wrong = np.count_nonzero((verdict.labels != labels[rows])[verdict.answered])
    progress.note(
        f"{progress.option('max_error')} answers {percent(answered / len(rows), 1)} of {len(rows):,} "
        f"held-out training rows, {wrong:,} of them wrongly. "
        "The limit holds for new rows that are like the training rows."
    )
    return model, decision


def _enough(rows: Int64s, decision: Decision, seed: int) -> Int64s:
    """All the rows or, where they are far more than one overall rate needs, a sample."""
    (name, rate), *others = decision.max_error
    size = max(100_000, round(_ENOUGH_ERRORS / rate))
    if others or name is not None or len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def _with_thresholds(
    decision: Decision,
    output: ModelOutput,
    truth: NDArray[np.int32],
    classes: tuple[str, ...],
    groups: Int64s | None,
) -> Decision:
    """Each rate covers its own answers and gets an equal part of the risk, so that all hold together."""
    assert output.novelty is not None
    most_novelty = float(np.quantile(output.novelty, TYPICAL, method="higher")) if len(truth) else 0.0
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
        bound = ErrorBound(
            confidence[rows], wrong[rows], None if groups is None else groups[rows], RISK / len(rates)
        )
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
