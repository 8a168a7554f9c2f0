"""Cross-validate models, values of k and column subsets on the same splits, and choose one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.compare.candidates import MOST_REFITS, CandidateSet, Experiment, candidate_sets
from nearwise.commands.compare.comparison import Candidate, Comparison, Evaluation, Predictions
from nearwise.commands.compare.folds import CrossValidation, FoldData
from nearwise.commands.compare.scores import Scores
from nearwise.errors import InputError
from nearwise.models.base import ModelOutput
from nearwise.models.blend.folds import FOLDS
from nearwise.models.decision import Decision, confidence_in
from nearwise.models.scoring import Confusion
from nearwise.models.splits import LeaveOneOut, Split, Validation
from nearwise.models.target import Labels
from nearwise.selection.planning import CheckedPlan, plan_validation
from nearwise.selection.training import fit_and_assess
from nearwise.tables.features import Examples
from nearwise.wording import counted, percent

_FOLDS_FOR_COPIES = 20  # each model then misses only a twentieth of the rows
MOST_RANKINGS = 2000  # at some milliseconds each, more would take minutes


def compare_models(examples: Examples, experiment: Experiment, test: Examples | None = None) -> Comparison:
    """Validate every candidate and choose the best. The test rows are scored, but play no part in that."""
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
    contest = _Contest(plan, experiment, splits, test)

    assessor, usual = contest.assessor, plan.weighed(contest.held)
    expectation = assessor.expectation(usual)
    if (period := plan.last_period()) and len(period.train) >= (contest.chosen.k or 1):
        alone = replace(experiment.only(contest.chosen), decision=assessor.decision)
        expectation = assessor.over_time(usual, plan.weighed(_Contest(plan, alone, [period], None).held))
        if expectation.earlier_error is not None and validation == experiment.usual_validation:
            contest = _Contest(plan, experiment, [period], test)  # splits that the user has set stay
            words = "the latest 25% of the rows by date, predicted from earlier ones"
            later = contest.assessor.expectation(plan.weighed(contest.held))
            assert later.interval
            # The best of several on so few rows was lucky, so the interval reaches as high as before.
            interval = later.interval[0], max(later.highest, expectation.highest)
            expectation = replace(later, interval=interval, earlier_error=expectation.earlier_error)
    if plan.copies:
        words += ", with copies of a row held out together"

    chosen, best, tested = contest.chosen, contest.scores[contest.chosen], contest.tested
    others = {result: scores for result, scores in contest.scores.items() if result is not chosen}
    differences = {result: scores.differs_from(best, experiment.score) for result, scores in others.items()}
    close = tuple(result for result, differs in differences.items() if not differs)
    baseline, guessing = _baseline(contest.data, experiment.decision.sought)
    warnings += contest.warnings
    decision = contest.assessor.decision
    if experiment.decision.max_error:
        try:
            decision = _limited(plan, contest, experiment)
        except InputError as error:
            warnings.append(str(error))
    held_out = _predictions(rows[contest.held.rows], contest.data.held.truth, contest.held.output, decision)
    blind = "guessing"
    if experiment.score in ("error", "balanced", "rmse"):
        blind = f"always guessing {expectation.GUESS}"
    if best.loss(experiment.score)[0] >= guessing.loss(experiment.score)[0]:
        warnings.append(f"{chosen.name} does not beat {blind}.")
    elif best.differs_from(guessing, experiment.score) is False:
        warnings.append(f"{chosen.name} does not beat {blind} by more than chance could.")
    if examples.classes and experiment.score in ("error", "balanced"):
        warnings += _rare_classes(held_out.confusion(examples.classes), chosen, experiment)

    return Comparison(
        classes=examples.classes,
        rows=len(rows),
        splits=words,
        results=tuple(contest.scores),
        expectation=expectation,
        baseline=baseline,
        chosen=chosen,
        indistinguishable=None if None in differences.values() else close,
        copies_together=plan.copies,
        decision=decision,
        held_out=held_out,
        test=_predictions(np.arange(len(test)), test.labels, tested, decision) if test and tested else None,
        failures=tuple(contest.failures),
        warnings=tuple(warnings),
        fitted=contest.winner.model if len(rows) == len(examples) else None,
    )


class _Contest:
    """Runs every candidate on one set of splits, and finds the best."""

    def __init__(
        self, plan: CheckedPlan, experiment: Experiment, splits: Sequence[Split], test: Examples | None
    ) -> None:
        sets, self.failures = candidate_sets(plan, experiment, splits)
        if isinstance(splits, LeaveOneOut) and any(top != "all" for top in experiment.tops):
            if len(splits) > MOST_RANKINGS:
                raise InputError(
                    f"{progress.option('top')} with {progress.option('folds', 'loo')} would rank the columns "
                    f"{len(splits):,} times. Use {progress.option('folds', 10)}."
                )
            splits = list(splits)
        usual = experiment.lean and experiment.validation == experiment.usual_validation
        shared = usual and len(splits) == FOLDS and plan.examples.times is None and not plan.copies
        self.data = FoldData(plan.examples, test, splits, experiment.method, experiment.score, shared)
        self.scores: dict[Evaluation, Scores] = {}
        self.warnings: list[str] = []
        runs = list(self._run(sets))
        if not runs:
            reasons = " ".join(f"{name}: {reason}." for name, reason in self.failures[:10])
            raise InputError(f"No model could be run. {reasons}")
        self.chosen = min(self.scores, key=lambda result: self.scores[result].loss(experiment.score))
        self.winner = next(run for run in runs if self.chosen in run.results)
        self.assessor = self.winner.assessor_of(self.chosen)
        self.held, self.tested = self.winner.outputs(self.chosen)

    def _run(self, sets: list[CandidateSet]) -> Iterator[CrossValidation]:
        """Validate each set, and note its scores or why it has none."""
        with progress.task("Comparing models", len(sets) * (len(self.data.held.spans) + 1)) as advance:
            for each in sets:
                if each.costly and any(not result.error for result in self.scores):
                    self.failures.append((each.title, "a quicker model made no mistake"))
                    continue
                try:
                    run = CrossValidation(self.data, each, advance)
                except each.excusable as error:
                    self.failures.append((each.title, _reason(error)))
                    continue
                self.scores.update(zip(run.results, run.scores, strict=True))
                if run.untested:
                    self.warnings.append(
                        f"{each.title} could not label the test rows. {_reason(run.untested)}."
                    )
                yield run


def _limited(plan: CheckedPlan, contest: _Contest, experiment: Experiment) -> Decision:
    """The decision with the thresholds that `fit` would find for the chosen model."""
    if contest.chosen.settings is None:
        raise InputError(f"{progress.option('max_error')} serves only nearwise's own models.")
    plan = replace(plan, examples=contest.data.cut(plan.examples, contest.chosen.top))
    decision = contest.winner.candidate_set.decision
    return fit_and_assess(plan, contest.chosen.settings, decision, experiment.score)[1].decision


def _reason(error: Exception) -> str:
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return " ".join(reason.split()).removesuffix(".")


def _baseline(data: FoldData, sought: int | None) -> tuple[Evaluation, Scores]:
    """Score the best guess that looks at no column."""
    held, labels = data.held, data.examples.labels
    target, scores = held.target, Scores(held, sought)
    guess = np.median(labels) if data.score == "mae" else target.baseline(labels)
    scores.row_losses = target.losses(guess, held.truth)
    scores.areas = dict.fromkeys(range(len(held.spans)), 0.5)
    if target.names:
        scores.log_losses = -np.log(np.bincount(labels)[held.truth] / len(labels))
        scores.called[:] = data.score == "f1"  # by F1, it is best to call every row the sought class

    def error(truth: Labels) -> float:
        return float(target.error(target.losses(guess, truth).mean()))

    test_error = None if data.test is None else error(data.test.labels)
    return scores.evaluation(Candidate("baseline"), data.score, error(labels), test_error), scores


def _predictions(
    rows: NDArray[np.int64], truth: Labels, output: ModelOutput, decision: Decision
) -> Predictions:
    verdict = decision.decide(output)
    labels = verdict.labels
    if output.values is not None:
        unknown = np.full(len(rows), np.nan)
        return Predictions(rows, truth, labels, unknown, unknown, verdict.answered)
    probability = output.probabilities[np.arange(len(rows)), labels]
    confidence = confidence_in(labels, output)
    chances = None if decision.sought is None else output.class_scores[:, decision.sought]
    return Predictions(rows, truth, labels, confidence, probability, verdict.answered, chances)


def _rare_classes(confusion: Confusion, chosen: Evaluation, experiment: Experiment) -> Iterator[str]:
    """Warn of the rare classes that are mostly missed. A rare one has under half the commonest's rows."""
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
