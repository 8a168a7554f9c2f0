"""Cross-validate models, values of k and column subsets on the same splits, and choose one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.compare.candidates import MOST_REFITS, CandidateSet, Experiment, candidate_sets
from nearwise.commands.compare.comparison import Candidate, Comparison, Evaluation, Failure, Predictions
from nearwise.commands.compare.folds import CrossValidation, FoldData
from nearwise.commands.compare.scores import Scores
from nearwise.errors import InputError
from nearwise.models.base import HeldOut, Model, ModelOutput
from nearwise.models.decision import Decision, confidence_in
from nearwise.models.scoring import Confusion
from nearwise.models.splits import LeaveOneOut, Split, Validation
from nearwise.models.target import Labels
from nearwise.selection.assessment import Assessor
from nearwise.selection.planning import CheckedPlan, plan_validation
from nearwise.selection.training import fit_and_assess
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
    return compare_and_keep(examples, experiment, test)[0]


def compare_and_keep(
    examples: Examples, experiment: Experiment, test: Examples | None = None
) -> tuple[Comparison, Model | None]:
    """Also give the chosen model, if it is slow to fit and was fitted to all these rows."""
    if not np.ptp(examples.labels):
        first, label = examples.labels[0], progress.option("label")
        only = f'of class "{examples.classes[first]}"' if examples.classes else f"labelled {first:g}"
        raise InputError(f"Every row is {only}, so there is nothing to compare. Check {label}.")
    plan, rows, warnings = plan_validation(examples, experiment.settings.seed), np.arange(len(examples)), []
    if plan.oversampled is not None:
        warnings.append(f"{plan.oversampling} They are left out of the comparison.")
        rows = rows[~plan.oversampled]
        plan = replace(plan_validation(examples.take(rows), plan.seed), oversampled=None)
    validation = experiment.validation
    if plan.copies and examples.groups is None and validation.folds == "loo" and len(rows) > MOST_REFITS:
        # The shortcuts for leaving out one row cannot leave out its copies too.
        validation = replace(validation, folds=_FOLDS_FOR_COPIES)
    splits = validation.split(replace(plan.examples, groups=plan.groups))
    words = _in_words(validation, len(splits), examples.groups is not None, examples.times is not None)
    contest = _Contest.run(plan, experiment, splits, test)

    assessor, usual = contest.assessor, plan.weighed(contest.held)
    expectation = assessor.expectation(usual)
    if (period := plan.last_period()) and len(period.train) >= (contest.chosen.k or 1):
        alone = replace(experiment.only(contest.chosen), decision=assessor.decision)
        expectation = assessor.over_time(usual, plan.weighed(_Contest.run(plan, alone, [period], None).held))
        if expectation.earlier_error is not None and validation == experiment.usual_validation:
            contest = _Contest.run(plan, experiment, [period], test)  # splits that the user has set stay
            words = "the latest quarter by date, predicted from earlier rows"
            later = contest.assessor.expectation(plan.weighed(contest.held))
            assert later.interval
            # The best of several on so few rows was lucky, so the interval reaches as high as before.
            interval = later.interval[0], max(later.highest, expectation.highest)
            expectation = replace(later, interval=interval, earlier_error=expectation.earlier_error)
    if plan.copies:
        words += ", with copies of a row held out together"

    data, chosen, best = contest.data, contest.chosen, contest.scores[contest.chosen]
    differences = {
        result: scores.differs_from(best, experiment.score)
        for result, scores in contest.scores.items()
        if scores is not best
    }
    baseline, guessing = _baseline(data, experiment.decision.sought)
    warnings += [
        f"{each.candidate_set.title} could not label the test rows. {_reason(each.untested)}."
        for each in contest.runs
        if each.untested
    ]
    decision = contest.assessor.decision
    if experiment.decision.max_error:
        try:
            decision = _limited(plan, contest, experiment)
        except InputError as error:
            warnings.append(str(error))
    held_out = _predictions(rows[data.held.rows], data.held.truth, contest.held.output, decision)
    blind = (
        f"always guessing {expectation.GUESS}"
        if experiment.score in ("error", "balanced", "rmse")
        else "guessing"
    )
    if best.loss(experiment.score)[0] >= guessing.loss(experiment.score)[0]:
        warnings.append(f"{chosen.name} does not beat {blind}.")
    elif best.differs_from(guessing, experiment.score) is False:
        warnings.append(f"{chosen.name} does not beat {blind} by more than chance could.")
    if examples.classes and experiment.score in ("error", "balanced"):
        warnings += _rare_classes(held_out.confusion(examples.classes), chosen, experiment)

    tested = contest.tested
    comparison = Comparison(
        classes=examples.classes,
        rows=len(rows),
        splits=words,
        score=experiment.score,
        results=tuple(contest.scores),
        expectation=expectation,
        baseline=baseline,
        chosen=chosen,
        indistinguishable=None
        if None in differences.values()
        else tuple(result for result, differs in differences.items() if not differs),
        copies_together=plan.copies,
        decision=decision,
        held_out=held_out,
        test=_predictions(np.arange(len(test)), test.labels, tested, decision) if test and tested else None,
        failures=tuple(contest.failures),
        warnings=tuple(warnings),
    )
    return comparison, contest.winner.model if len(rows) == len(examples) else None


@dataclass(frozen=True, eq=False)
class _Contest:
    """Every candidate on one set of splits."""

    data: FoldData
    runs: list[CrossValidation]
    failures: list[Failure]
    scores: dict[Evaluation, Scores]
    chosen: Evaluation
    winner: CrossValidation
    held: HeldOut
    """The chosen candidate's answers for the held-out rows. `tested` holds those for the test rows."""
    tested: ModelOutput | None

    @property
    def assessor(self) -> Assessor:
        return self.winner.assessor_of(self.chosen)

    @staticmethod
    def run(
        plan: CheckedPlan, experiment: Experiment, splits: Sequence[Split], test: Examples | None
    ) -> "_Contest":
        sets, failures = candidate_sets(plan, experiment, splits)
        if isinstance(splits, LeaveOneOut) and any(top != "all" for top in experiment.tops):
            if len(splits) > MOST_RANKINGS:
                raise InputError(
                    f"{progress.option('top')} with {progress.option('folds', 'loo')} would rank the columns "
                    f"{len(splits):,} times. Use {progress.option('folds', 10)}."
                )
            splits = list(splits)
        usual = experiment.lean and experiment.validation == experiment.usual_validation
        shared = (
            usual
            and len(splits) == experiment.validation.folds
            and plan.examples.times is None
            and not plan.copies
        )
        data = FoldData(plan.examples, test, splits, experiment.method, experiment.score, shared)
        runs, failures = _run_all(data, sets, failures, experiment.quick)
        scores = {result: own for run in runs for result, own in zip(run.results, run.scores, strict=True)}
        chosen = min(scores, key=lambda result: scores[result].loss(experiment.score))
        winner = next(run for run in runs if chosen in run.results)
        return _Contest(data, runs, failures, scores, chosen, winner, *winner.outputs(chosen))


def _limited(plan: CheckedPlan, contest: _Contest, experiment: Experiment) -> Decision:
    """The decision with the thresholds that `fit` would find for the chosen model."""
    if contest.chosen.settings is None:
        raise InputError(f"{progress.option('max_error')} serves only nearwise's own models.")
    plan = replace(plan, examples=contest.data.cut(plan.examples, contest.chosen.top))
    decision = contest.winner.candidate_set.decision
    return fit_and_assess(plan, contest.chosen.settings, decision, experiment.score)[1].decision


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


def _baseline(data: FoldData, sought: int | None) -> tuple[Evaluation, Scores]:
    held, labels = data.held, data.examples.labels
    target, scores = held.target, Scores(held, sought)
    guess = np.median(labels) if data.score == "mae" else target.baseline(labels)
    scores.row_losses, scores.areas = (
        target.losses(guess, held.truth),
        dict.fromkeys(range(len(held.spans)), 0.5),
    )

    if target.names:  # by F1, the best guess is to call every row the class that is looked for
        scores.log_losses, scores.called[:] = (
            -np.log(np.bincount(labels)[held.truth] / len(labels)),
            data.score == "f1",
        )

    def error(truth: Labels) -> float:
        return float(target.error(target.losses(guess, truth).mean()))

    test_error = None if data.test is None else error(data.test.labels)
    return scores.evaluation(Candidate("baseline"), None, error(labels), test_error, 0.0), scores


def _predictions(
    rows: NDArray[np.int64], truth: Labels, output: ModelOutput, decision: Decision
) -> Predictions:
    verdict = decision.decide(output)
    labels = verdict.labels
    if output.values is not None:
        unknown = np.full(len(rows), np.nan)
        return Predictions(rows, truth, labels, unknown, unknown, verdict.answered)
    probability = output.probabilities[np.arange(len(labels)), labels]
    chances = None if decision.sought is None else output.class_scores[:, decision.sought]
    return Predictions(
        rows, truth, labels, confidence_in(labels, output), probability, verdict.answered, chances
    )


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
