"""From labelled rows to a classifier: choose, fit, and measure on held-out rows how far to trust it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels.arrays import Int64s
from nearwise.models.base import HeldOut, Model, fit_model, model_class
from nearwise.models.classifier import Classifier
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.models.splits import Split, Validation
from nearwise.models.trust.calibration import calibration_for
from nearwise.models.trust.fingerprints import Hashes, KnownRows, fingerprints
from nearwise.models.trust.reference import Reference
from nearwise.models.trust.shift import ColumnSummary, OutputSummary, sample_size
from nearwise.options.validation import Score
from nearwise.selection import max_error, periods
from nearwise.selection.auto import SAMPLE, choose
from nearwise.selection.copies import with_copies_grouped
from nearwise.selection.expecting import error_of, expectation, harder
from nearwise.selection.held_out import held_out_answers, sample
from nearwise.tables.features import Examples
from nearwise.tables.recipe import Recipe

_ROWS_FOR_AN_ERROR = 1500  # they tell an error of 10% to within 1.5 points, and add little to a large job


def train(
    recipe: Recipe, examples: Examples, settings: Settings, decision: Decision, score: Score
) -> Classifier:
    hashes = fingerprints(examples.features)
    run = _Training(recipe, with_copies_grouped(examples, hashes), hashes, settings, decision, score)
    return run.classifier()


@dataclass(frozen=True, eq=False)
class _Training:
    recipe: Recipe
    examples: Examples
    hashes: Hashes
    asked: Settings
    decision: Decision
    score: Score

    def classifier(self) -> Classifier:
        examples, decision = self.examples, self.decision
        model, held, spare = self._chosen()
        known = KnownRows(np.sort(self.hashes), examples.features.values.dtype)
        reference = Reference(self._columns(), None, known)
        classifier = Classifier(self.recipe, model, decision, len(examples), reference=reference)
        try:
            with progress.task("Validating the model", None):
                held = held or self._answers(model, spare)
                later = self._later_if_harder(model, held, spare)
        except InputError as error:
            if decision.max_error:
                raise
            progress.note(f"The model's error cannot be estimated. {error}")
            return classifier

        usual, held = held, later or held
        truth = examples.labels[held.rows]
        if calibration := calibration_for(model, self.asked, self.score, held, truth):
            usual, held = (replace(each, output=calibration.apply(each.output)) for each in (usual, held))
        expected = expectation(held, examples, decision, balanced=self.score == "balanced")
        if later:
            expected = replace(expected, earlier_error=error_of(usual, examples, decision)[0])
        if decision.max_error:
            decision = max_error.with_limits(decision, held, examples, spent=len(examples) - len(spare))

        chosen = self.asked.k == "auto" and (self.asked.model == "auto" or model.options)
        verb = "Chose" if chosen else "Validated"
        progress.note(
            f"{verb} the model by {held.method or self._method(model, bool(later))} ({len(held.rows):,} of "
            f"{len(examples):,} rows): {model.summary}. {expected.in_words}"
        )
        if decision.max_error:
            progress.note(max_error.outcome(decision, held, truth))
        for warning in expected.warnings(weighted=bool(self.asked.class_weight)):
            progress.warn(warning)
        reference = replace(reference, outputs=OutputSummary.of(held.output))
        return replace(
            classifier, decision=decision, calibration=calibration, expectation=expected, reference=reference
        )

    def _chosen(self) -> tuple[Model, HeldOut | None, Int64s]:
        """The fitted model, any held-out answers that choosing it has left, and the rows that may give more.

        A promised error is measured on rows that had no part in the choice.
        """
        examples, rows = self.examples, np.arange(len(self.examples))
        choosers = None
        if self.decision.max_error:
            choosers = Validation(splits=1, seed=self.asked.seed).split(replace(examples, times=None))[0].test
        selection = choose(examples, self.asked, self.score, choosers)
        independent = examples.groups is None and examples.times is None
        if selection.model is None and choosers is None and independent and self.score != "balanced":
            kind = model_class(selection.settings.model)
            return *kind.fit_and_estimate(examples, selection.settings, SAMPLE), rows
        model, held = selection.model or fit_model(examples, selection.settings), selection.held_out
        if choosers is None or held is None:
            return model, held, rows
        groups = rows if examples.groups is None else examples.groups
        return model, None, rows[~np.isin(groups, groups[held.rows])]

    def _answers(self, model: Model, among: Int64s, splits: list[Split] | None = None) -> HeldOut:
        if len(self.examples) < 2:
            raise InputError("One row is too few to hold any out.")
        limited, balanced = bool(self.decision.max_error), self.score == "balanced"
        if limited:
            size = max_error.rows_wanted(self.decision)
        elif balanced:
            size = (
                4 * SAMPLE if model.refits(self.examples, model.settings) else SAMPLE
            )  # for the rare classes
        else:
            size = SAMPLE if model.is_calibrated(self.asked) else _ROWS_FOR_AN_ERROR
        evenly = balanced and not limited
        return held_out_answers(
            model, self.examples, among, size, self.hashes, splits=splits, evenly=evenly, confidence=limited
        )

    @cached_property
    def _dates(self) -> Int64s:
        return np.flatnonzero([column.date for column in self.examples.features.columns])

    @cached_property
    def _date_order(self) -> Int64s | None:
        return periods.date_order(self.examples, self._dates)

    def _later_if_harder(self, model: Model, usual: HeldOut, among: Int64s) -> HeldOut | None:
        """With times, `usual` is of later rows already."""
        if self._date_order is None or self.examples.times is not None:
            return None
        split = periods.last_period(self.examples, self._date_order)
        if not np.isin(split.test, among).any():
            return None
        later = self._answers(model, among, [split])
        errors = [error_of(held, self.examples, self.decision) for held in (later, usual)]
        return later if harder(*errors) else None

    def _columns(self) -> ColumnSummary | None:
        """Dates are bound to move on, and other columns may move as far as they did in any period."""
        features = self.examples.features
        if features.image:
            return None
        rows = sample(
            np.zeros(len(features), np.int32), self.hashes, sample_size(len(features.columns)), False
        )[0]
        summary = ColumnSummary.of(features.take(rows))
        if self._date_order is not None:
            for period in filter(len, np.array_split(self._date_order, periods.SEASONS)):
                moved = np.abs(summary.counts.effect(summary.count(features.take(period))))
                np.maximum(summary.drift, moved.max(axis=1), out=summary.drift)
        summary.drift[self._dates] = np.pi  # the largest effect that there is
        return summary

    def _method(self, model: Model, later: bool) -> str:
        if later or self.examples.times is not None:
            return "predicting later rows from earlier ones"
        if self.examples.groups is not None:
            return "holding out whole groups"
        return "leaving out one row at a time" if model.holds_out else "holding out rows in folds"
