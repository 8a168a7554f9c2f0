"""From labelled rows to a predictor: choose, fit, and measure on held-out rows how far to trust it."""

from dataclasses import replace

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Bools
from nearwise.models.base import HeldOut, Model, cross_validated, fit_model, model_class
from nearwise.models.decision import Decision
from nearwise.models.fingerprints import KnownRows
from nearwise.models.importance import refitted_importances
from nearwise.models.neighbour_model import IndexedModel
from nearwise.models.plan import SAMPLE, Plan, sample
from nearwise.models.predictor import Predictor
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from nearwise.models.target import Target
from nearwise.models.trust.reference import Reference
from nearwise.models.trust.shift import ColumnSummary, OutputSummary, sample_size
from nearwise.options.validation import Score
from nearwise.selection import max_error
from nearwise.selection.assessment import Assessment, Assessor
from nearwise.selection.auto import choose
from nearwise.selection.planning import CheckedPlan, plan_validation
from nearwise.selection.spreads import fit_intervals
from nearwise.tables.features import Examples
from nearwise.tables.recipe import Recipe

_ROWS_FOR_AN_ERROR = 1500  # they tell an error of 10% to within 1.5 points, and add little to a large job
_SEASONS = 6  # the periods over which a column's drift is measured; of a year, one is the height of summer


def train(
    recipe: Recipe, examples: Examples, settings: Settings, decision: Decision, score: Score
) -> Predictor:
    plan = plan_validation(examples, settings.seed)
    # Copies are listed once, so that the repeats among the hashes are those that chance makes.
    hashes = np.unique(plan.hashes) if plan.copies else np.sort(plan.hashes)
    reference = Reference(_columns(plan), None, KnownRows(hashes, examples.features.values.dtype))
    try:
        model, found = fit_and_assess(plan, settings, decision, score)
    except InputError as error:
        if decision.max_error:
            raise
        chosen = choose(plan, settings, score)
        model = chosen.model or fit_model(plan.examples, chosen.settings)
        tell = progress.note if plan.oversampled is None else progress.warn
        tell(f"Fitted {model.summary}, whose error cannot be estimated. {error}")
        return Predictor(recipe, model, decision, len(examples), reference=reference)

    chose = settings.k == "auto" and (settings.model == "auto" or model.options)
    forecasts = found.expectation.earlier_error is not None or examples.times is not None
    method = "predicting later rows from earlier ones" if forecasts else _method(examples, found.held)
    progress.note(f"{'Chose' if chose else 'Validated'} the model by {method}: {model.summary}.")
    if decision.max_error:
        progress.note(max_error.outcome(found.decision, found.held, examples.labels[found.held.rows]))
    for warning in found.expectation.warnings(weighted=bool(settings.class_weight)):
        progress.warn(warning)
    intervals, held = None, found.held
    if not examples.classes:
        intervals, held = fit_intervals(plan, held, model.schema.numbers, found.later, forecasts=forecasts)
    importances = found.held.importances
    if importances is None and not examples.features.image:
        importances = refitted_importances(plan, model)
    reference = replace(reference, outputs=OutputSummary.of(held.output))
    stated = found.calibration, found.expectation, reference
    return Predictor(
        recipe, model, found.decision, len(examples), *stated, intervals=intervals, importances=importances
    )


def fit_and_assess(
    plan: CheckedPlan, asked: Settings, decision: Decision, score: Score
) -> tuple[Model, Assessment]:
    """Fit a model, and assess it on held-out rows.

    Raises `InputError` if these rows cannot tell the model's error, or cannot support `max_error`.
    """
    _check_measurable(plan)
    choosing = plan
    if decision.max_error:  # a promised error is measured on rows that had no part in the choice
        timeless = replace(plan, examples=replace(plan.examples, times=None))
        choosers = timeless.splits(Validation(splits=1, seed=plan.seed))[0].test
        choosing = replace(plan, barred=~np.isin(np.arange(len(plan.examples)), choosers))
    chosen = choose(choosing, asked, score)
    kind = model_class(chosen.settings.model, plan.examples.task)
    if decision.max_error:
        barred = None if chosen.held_out is None else _with_their_groups(plan, chosen.held_out)
        plan = replace(plan, wanted=max_error.rows_wanted(decision), barred=barred)
    elif score == "balanced":  # rare classes need their rows; neighbours can draw those without the rest
        plan = replace(plan, wanted=SAMPLE if issubclass(kind, IndexedModel) else 4 * SAMPLE, evenly=True)
    elif score in ("error", "auc") and not kind.is_calibrated(asked):
        plan = replace(plan, wanted=_ROWS_FOR_AN_ERROR)

    model: Model
    with progress.task("Validating the model", None):
        if chosen.model is None or chosen.held_out is None:
            model, held = kind.fit_validated(plan, chosen.settings, confidence=decision.needs_confidence)
        elif decision.max_error:
            model, held = chosen.model, chosen.model.held_out(plan, confidence=True)
        else:
            model, held = chosen.model, chosen.held_out
        period = plan.last_period()
        later = plan.weighed(cross_validated(kind, plan, model.settings, [period])) if period else None
    assessor = Assessor.of(plan.examples, kind, asked, decision, score)
    try:
        return model, assessor.assess(plan.weighed(held), later)
    except InputError as error:
        if plan.barred is None:
            raise
        raise InputError(
            f"{error} {plan.barred.sum():,} rows went to choosing the settings; "
            "those that you give yourself cost none."
        ) from None


def _check_measurable(plan: CheckedPlan) -> None:
    examples = plan.examples
    if plan.oversampled is not None:
        weights = progress.option("class_weight", "balanced")
        raise InputError(f"{plan.oversampling} Give the rows as they were before that, with {weights}.")
    kinds = np.unique(plan.hashes, return_index=True)[1] if plan.copies else slice(None)
    sizes = np.bincount(Target.of(examples).strata(examples.labels)[kinds])
    if examples.classes and 2 * np.count_nonzero(sizes == 1) > sizes.sum():
        raise InputError("Most rows are the only example of their class, so none is left to answer them.")


def _with_their_groups(plan: Plan, held: HeldOut) -> Bools:
    """Mark the held-out rows, and the other rows of their groups."""
    groups = np.arange(len(plan.examples)) if plan.groups is None else plan.groups
    return np.isin(groups, groups[held.rows])


def _columns(plan: CheckedPlan) -> ColumnSummary | None:
    """Summarise the training columns, so that a shifted input can be noticed.

    Dates are bound to move on, and other columns may move as far as they did in any period.
    """
    features = plan.examples.features
    if features.image:
        return None
    rows = np.arange(len(features))
    if plan.copies and plan.error_weights is not None:
        rows = np.unique(plan.hashes, return_index=True)[1]
    drawn, _ = sample(np.zeros(len(rows), np.int32), plan.hashes[rows], sample_size(len(features.columns)))
    summary = ColumnSummary.of(features.take(rows[drawn]))
    if plan.moments is not None:
        for period in filter(len, np.array_split(np.lexsort((plan.hashes, plan.moments)), _SEASONS)):
            moved = np.abs(summary.counts.effect(summary.count(features.take(period))))
            np.maximum(summary.drift, moved.max(axis=1), out=summary.drift)
    summary.drift[plan.dates] = np.pi  # the largest effect that there is
    return summary


def _method(given: Examples, held: HeldOut) -> str:
    if given.groups is not None:
        return "holding out whole groups"
    return "leaving out one row at a time" if held.learned_from == 1 else "holding out rows in folds"
