"""Cross-validate models, values of k and column subsets on the same splits, and choose one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.compare.candidates import Entrant, Plan, entrants
from nearwise.commands.compare.folds import Course, Run
from nearwise.commands.compare.scores import Marks
from nearwise.commands.compare.trials import Candidate, Comparison, Failure, Predictions, Trial
from nearwise.errors import InputError
from nearwise.models.base import ModelOutput
from nearwise.models.decision import Decision, confidence_in
from nearwise.models.scoring import Confusion
from nearwise.models.splits import LeaveOneOut, Validation
from nearwise.selection.calibration import calibrated
from nearwise.tables.features import Examples
from nearwise.wording import counted, percent

MOST_RANKINGS = 2000


def compare_models(
    examples: Examples,
    plan: Plan,
    test: Examples | None = None,
    groups: NDArray[Any] | None = None,
    times: NDArray[Any] | None = None,
) -> Comparison:
    """The test rows are only ever scored: they play no part in the choice."""
    if not np.ptp(examples.labels):
        only = examples.classes[examples.labels[0]]
        raise InputError(f'Every row is of class "{only}", so there is nothing to compare. Check --label.')
    examples = replace(examples, groups=groups, times=times)
    splits = plan.validation.split(examples)
    words = _in_words(plan.validation, len(splits), groups is not None, times is not None)
    field, failures = entrants(examples, plan, splits, groups, times)
    if isinstance(splits, LeaveOneOut) and any(top != "all" for top in plan.tops):
        if len(splits) > MOST_RANKINGS:
            raise InputError(
                f"--top with --folds loo would rank the columns {len(splits):,} times. Use --folds 10."
            )
        splits = list(splits)
    course = Course(examples, test, splits, plan.method)
    runs, failures = _run_all(course, field, failures)

    entries = [
        (trial, marks, run) for run in runs for trial, marks in zip(run.trials, run.marks, strict=True)
    ]
    chosen, best, run = min(entries, key=lambda entry: entry[1].loss(plan.score))
    differences = {
        trial: marks.differs_from(best, plan.score) for trial, marks, _ in entries if marks is not best
    }
    baseline, guessing = _baseline(course)

    warnings = [
        f"{each.entrant.title} could not label the test rows. {_reason(each.untested)}."
        for each in runs
        if each.untested
    ]
    decision = replace(run.entrant.decision, max_error=())
    if plan.decision.max_error:
        try:
            if chosen.settings is None:
                raise InputError("--max-error serves only nearwise's own models.")
            training = course.cut(examples, chosen.top)
            decision = calibrated(training, chosen.settings, run.entrant.decision, plan.score)[1]
        except InputError as error:
            warnings.append(str(error))
    held, tested = run.assessments(chosen)
    held_out = _predictions(course.examination.rows, course.examination.truth, held, decision)
    if best.loss(plan.score)[0] >= guessing.loss(plan.score)[0]:
        warnings.append(f"{chosen.name} does not beat always guessing the commonest class.")
    elif best.differs_from(guessing, plan.score) is False:
        warnings.append(
            f"{chosen.name} does not beat always guessing the commonest class by more than chance could."
        )
    warnings += _rare_classes(Confusion.of(held_out.truth, held_out.answers, examples.classes), chosen, plan)

    columns = course.cut(examples.take(slice(0)), chosen.top).features.columns
    return Comparison(
        classes=examples.classes,
        rows=len(examples),
        splits=words,
        score=plan.score,
        trials=tuple(trial for trial, _, _ in entries),
        baseline=baseline,
        chosen=chosen,
        indistinguishable=None
        if None in differences.values()
        else tuple(trial for trial, differs in differences.items() if not differs),
        columns=None if chosen.top == "all" else tuple(column.name for column in columns),
        decision=decision,
        held_out=held_out,
        test=_predictions(np.arange(len(test)), test.labels, tested, decision) if test and tested else None,
        failures=tuple(failures),
        warnings=tuple(warnings),
    )


def _run_all(course: Course, field: list[Entrant], unfit: list[Failure]) -> tuple[list[Run], list[Failure]]:
    runs, failures = [], list(unfit)
    with progress.task("Comparing models", len(field) * (len(course.examination.spans) + 1)) as advance:
        for entrant in field:
            try:
                runs.append(Run(course, entrant, advance))
            except Exception as error:  # a user's estimator may raise anything, and the others must go on
                failures.append((entrant.title, _reason(error)))
    if not runs:
        raise InputError(
            "No model could be run. " + " ".join(f"{name}: {reason}." for name, reason in failures[:10])
        )
    return runs, failures


def _reason(error: Exception) -> str:
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return " ".join(reason.split()).removesuffix(".")


def _baseline(course: Course) -> tuple[Trial, Marks]:
    examination, labels = course.examination, course.examples.labels
    guess, marks = np.bincount(labels).argmax(), Marks(examination)
    marks.wrong, marks.areas = examination.truth != guess, dict.fromkeys(range(len(examination.spans)), 0.5)
    test_error = None if course.test is None else float(np.mean(course.test.labels != guess))
    return marks.trial(Candidate("baseline"), None, float(np.mean(labels != guess)), test_error, 0.0), marks


def _predictions(
    rows: NDArray[np.int64], truth: NDArray[np.int32], assessment: ModelOutput, decision: Decision
) -> Predictions:
    verdict = decision.decide(assessment)
    return Predictions(
        rows, truth, verdict.labels, confidence_in(verdict.labels, assessment), verdict.answered
    )


def _rare_classes(confusion: Confusion, chosen: Trial, plan: Plan) -> Iterator[str]:
    """A class is rare if it has under half the rows of the commonest."""
    sizes = confusion.counts.sum(axis=1)
    missed = np.flatnonzero((sizes < sizes.max() / 2) & (confusion.recall < 0.5))
    if len(missed):
        worst = missed[np.argsort(confusion.recall[missed], kind="stable")[:5]]
        listed = ", ".join(
            f'{percent(confusion.recall[label], 0)} of "{confusion.classes[label]}"' for label in worst
        )
        more = f", and under half of {len(missed) - len(worst)} more" if len(missed) > len(worst) else ""
        remedies = ["--class-weight balanced"] * (not plan.settings.class_weight)
        remedies += ["--score balanced"] * (plan.score != "balanced")
        advice = f" If they matter, add {' '.join(remedies)}." if remedies else ""
        yield f"{chosen.name} misses most rows of a rare class: it finds {listed}{more}.{advice}"


def _in_words(validation: Validation, count: int, grouped: bool, timed: bool) -> str:
    if timed:
        return f"{counted(count, 'period')}, each predicted from earlier rows" + " of other groups" * grouped
    if validation.splits:
        held = f"{validation.holdout * 100:g}% of the {'groups' if grouped else 'rows'}"
        return f"{counted(count, 'random split')} holding out {held}"
    if validation.folds == "loo":
        return f"leaving out one {'group' if grouped else 'row'} at a time"
    return f"{count:,} folds of whole groups" if grouped else f"{count:,} stratified folds"
