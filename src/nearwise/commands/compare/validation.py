"""Cross-validate models, values of k and column subsets on the same splits, and choose one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.compare.candidates import MOST_REFITS, CandidateSet, Experiment, candidate_sets
from nearwise.commands.compare.comparison import Candidate, Comparison, Evaluation, Failure, Predictions
from nearwise.commands.compare.folds import CrossValidation, FoldData
from nearwise.commands.compare.scores import Scores
from nearwise.errors import InputError
from nearwise.models.base import ModelOutput
from nearwise.models.decision import Decision, confidence_in
from nearwise.models.scoring import Confusion
from nearwise.models.splits import LeaveOneOut, Validation
from nearwise.selection.copies import with_copies_grouped
from nearwise.selection.max_error import limits_for
from nearwise.tables.features import Examples
from nearwise.wording import counted, percent

_FOLDS_FOR_COPIES = 20  # each model then misses only a twentieth of the rows
MOST_RANKINGS = 2000  # at some milliseconds each, more would take minutes


def compare_models(
    examples: Examples,
    experiment: Experiment,
    test: Examples | None = None,
) -> Comparison:
    """The test rows are only ever scored: they play no part in the choice."""
    if not np.ptp(examples.labels):
        only, label = examples.classes[examples.labels[0]], progress.option("label")
        raise InputError(f'Every row is of class "{only}", so there is nothing to compare. Check {label}.')
    given, examples = examples, with_copies_grouped(examples)
    validation, copies = experiment.validation, examples is not given
    if copies and given.groups is None and validation.folds == "loo" and len(examples) > MOST_REFITS:
        # The shortcuts for leaving out one row cannot leave out its copies too.
        validation = replace(validation, folds=_FOLDS_FOR_COPIES)
    splits = validation.split(examples)
    words = _in_words(validation, len(splits), given.groups is not None, given.times is not None)
    if copies:
        words += ", with copies of a row held out together"
    sets, failures = candidate_sets(examples, experiment, splits)
    if isinstance(splits, LeaveOneOut) and any(top != "all" for top in experiment.tops):
        if len(splits) > MOST_RANKINGS:
            raise InputError(
                f"{progress.option('top')} with {progress.option('folds', 'loo')} would rank the columns "
                f"{len(splits):,} times. Use {progress.option('folds', 10)}."
            )
        splits = list(splits)
    data = FoldData(examples, test, splits, experiment.method, experiment.score)
    runs, failures = _run_all(data, sets, failures, experiment.quick)

    entries = [
        (result, scores, run) for run in runs for result, scores in zip(run.results, run.scores, strict=True)
    ]
    chosen, best, run = min(entries, key=lambda entry: entry[1].loss(experiment.score))
    differences = {
        result: scores.differs_from(best, experiment.score)
        for result, scores, _ in entries
        if scores is not best
    }
    baseline, guessing = _baseline(data)

    warnings = [
        f"{each.candidate_set.title} could not label the test rows. {_reason(each.untested)}."
        for each in runs
        if each.untested
    ]
    decision = replace(run.candidate_set.decision, max_error=())
    if experiment.decision.max_error:
        try:
            if chosen.settings is None:
                raise InputError(f"{progress.option('max_error')} serves only nearwise's own models.")
            training = data.cut(examples, chosen.top)
            decision = limits_for(training, chosen.settings, run.candidate_set.decision, run.calibration)
        except InputError as error:
            warnings.append(str(error))
    held, tested = run.outputs(chosen)
    held_out = _predictions(data.held.rows, data.held.truth, held, decision)
    if best.loss(experiment.score)[0] >= guessing.loss(experiment.score)[0]:
        warnings.append(f"{chosen.name} does not beat always guessing the commonest class.")
    elif best.differs_from(guessing, experiment.score) is False:
        warnings.append(
            f"{chosen.name} does not beat always guessing the commonest class by more than chance could."
        )
    warnings += _rare_classes(held_out.confusion(examples.classes), chosen, experiment)

    return Comparison(
        classes=examples.classes,
        rows=len(examples),
        splits=words,
        score=experiment.score,
        results=tuple(result for result, _, _ in entries),
        baseline=baseline,
        chosen=chosen,
        indistinguishable=None
        if None in differences.values()
        else tuple(result for result, differs in differences.items() if not differs),
        copies_together=copies,
        decision=decision,
        held_out=held_out,
        test=_predictions(np.arange(len(test)), test.labels, tested, decision) if test and tested else None,
        failures=tuple(failures),
        warnings=tuple(warnings),
    )


def _run_all(
    data: FoldData, sets: list[CandidateSet], unfit: list[Failure], quick: bool
) -> tuple[list[CrossValidation], list[Failure]]:
    runs: list[CrossValidation] = []
    failures = list(unfit)
    with progress.task("Comparing models", len(sets) * (len(data.held.spans) + 1)) as advance:
        for candidate_set in sets:
            if quick and candidate_set.slow and any(not each.error for run in runs for each in run.results):
                failures.append((candidate_set.title, "a quicker model made no mistake"))
                continue
            try:
                runs.append(CrossValidation(data, candidate_set, advance))
            except candidate_set.excusable as error:
                failures.append((candidate_set.title, _reason(error)))
    if not runs:
        raise InputError(
            "No model could be run. " + " ".join(f"{name}: {reason}." for name, reason in failures[:10])
        )
    return runs, failures


def _reason(error: Exception) -> str:
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return " ".join(reason.split()).removesuffix(".")


def _baseline(data: FoldData) -> tuple[Evaluation, Scores]:
    held, labels = data.held, data.examples.labels
    guess, scores = np.bincount(labels).argmax(), Scores(held)
    scores.wrong, scores.areas = held.truth != guess, dict.fromkeys(range(len(held.spans)), 0.5)
    test_error = None if data.test is None else float(np.mean(data.test.labels != guess))
    return scores.evaluation(
        Candidate("baseline"), None, float(np.mean(labels != guess)), test_error, 0.0
    ), scores


def _predictions(
    rows: NDArray[np.int64], truth: NDArray[np.int32], output: ModelOutput, decision: Decision
) -> Predictions:
    verdict = decision.decide(output)
    labels = verdict.labels
    probability = output.probabilities[np.arange(len(labels)), labels]
    return Predictions(rows, truth, labels, confidence_in(labels, output), probability, verdict.answered)


def _rare_classes(confusion: Confusion, chosen: Evaluation, experiment: Experiment) -> Iterator[str]:
    """A class is rare if it has under half the rows of the commonest."""
    sizes = confusion.counts.sum(axis=1)
    missed = np.flatnonzero((sizes < sizes.max() / 2) & (confusion.recall < 0.5))
    if len(missed):
        worst = missed[np.argsort(confusion.recall[missed], kind="stable")[:5]]
        listed = ", ".join(
            f'{percent(confusion.recall[label], 0)} of "{confusion.classes[label]}"' for label in worst
        )
        more = f", and under half of {len(missed) - len(worst)} more" if len(missed) > len(worst) else ""
        current = {"class_weight": experiment.settings.class_weight, "score": experiment.score}
        remedies = [progress.option(name, "balanced") for name in current if current[name] != "balanced"]
        advice = f" If they matter, add {' and '.join(remedies)}." if remedies else ""
        yield f"{chosen.name} misses most rows of a rare class: it finds {listed}{more}.{advice}"


def _in_words(validation: Validation, count: int, grouped: bool, timed: bool) -> str:
    if timed:
        earlier = "earlier rows of other groups" if grouped else "earlier rows"
        return f"{counted(count, 'period')}, each predicted from {earlier}"
    if validation.splits:
        held = f"{validation.holdout * 100:g}% of the {'groups' if grouped else 'rows'}"
        return f"{counted(count, 'random split')} holding out {held}"
    if validation.folds == "loo":
        return f"leaving out one {'group' if grouped else 'row'} at a time"
    return f"{count:,} folds of whole groups" if grouped else f"{count:,} stratified folds"
