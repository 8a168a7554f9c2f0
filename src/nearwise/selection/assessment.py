"""From held-out answers to all that is stated about a model: its calibration, its error and its limits."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.models.base import HeldOut, Model, balanced
from nearwise.models.decision import Decision
from nearwise.models.scoring import f1_cut, rounded
from nearwise.models.settings import Settings
from nearwise.models.target import Numbers, Target
from nearwise.models.trust.calibration import ROWS_FOR_A_BIAS, Calibration
from nearwise.models.trust.expectation import HARDLY_EVER, Expectation, NumberExpectation
from nearwise.models.trust.median import MedianFit
from nearwise.options.validation import Score
from nearwise.selection.bound import design_effect
from nearwise.selection.max_error import with_limits
from nearwise.selection.ranking import ranks_worse, with_ranking
from nearwise.tables.features import Examples

_Z = 1.96  # for 95% confidence
_UNSEEN_ERROR = 2  # times the largest square; with it, simulated heavy tails pass the bound 3% of the time
_ROWS_OF_A_CLASS = 10  # with fewer held out, missing nearly all of them may be bad luck


@dataclass(frozen=True, eq=False)
class Assessment:
    held: HeldOut
    """The answers that it rests on, after the same last steps that `predict` takes."""
    calibration: Calibration | MedianFit | None
    expectation: Expectation
    decision: Decision
    """With the thresholds of any `max_error`."""
    later: HeldOut | None
    """The like for a dated table's latest rows, answered from earlier ones. None if those are `held`."""


@dataclass(frozen=True, eq=False)
class Assessor:
    """Assesses one model's held-out answers for these examples."""

    examples: Examples
    kind: type[Model] | None
    """None where the answers are to be taken as they are, like those of a user's own estimator."""
    asked: Settings
    """As the user gave them, with any "auto"."""
    decision: Decision
    score: Score

    @staticmethod
    def of(
        examples: Examples, kind: type[Model] | None, asked: Settings, decision: Decision, score: Score
    ) -> "Assessor":
        return (Assessor if examples.classes else _NumberAssessor)(examples, kind, asked, decision, score)

    def assess(self, held: HeldOut, later: HeldOut | None = None) -> Assessment:
        """Assess the `held` rows or, if a dated table's `later` rows are clearly harder, those."""
        calibration, calibrated, assessor = self._prepared(held)
        expected = assessor.expectation(calibrated)
        if later:
            own_calibration, own, own_assessor = self._prepared(later)
            expected = assessor.over_time(calibrated, own)
            if expected.earlier_error is not None:
                calibration, assessor = own_calibration, own_assessor
                calibrated, later = replace(own, importances=held.importances), None
                expected = replace(assessor.expectation(own), earlier_error=expected.earlier_error)
        decision, later = assessor.decision, later and _calibrated(later, calibration)
        if decision.max_error:
            decision = with_limits(decision, self.examples, calibrated, later)
        return Assessment(calibrated, calibration, expected, decision, later)

    def _prepared(self, held: HeldOut) -> tuple[Calibration | MedianFit | None, HeldOut, Self]:
        """The calibration that these answers call for, the answers after it, and the assessor for those."""
        calibration = self.calibration(held)
        calibrated = _calibrated(held, calibration)
        return calibration, calibrated, self.cut_for(calibrated)

    def cut_for(self, held: HeldOut) -> Self:
        """An assessor whose decision has the sought class's cut and usual probability from these answers."""
        if (sought := self.decision.sought) is None:
            return self
        chances, cut = held.output.probabilities[:, sought], None
        if self.score == "f1":
            cut = f1_cut(self.examples.labels[held.rows] == sought, chances, held.weights)
        usual = rounded(np.average(chances, weights=held.weights))
        return replace(self, decision=replace(self.decision, cut=cut, usual=usual))

    def calibration(self, held: HeldOut) -> Calibration | MedianFit | None:
        """Fit the calibration, or give None where the model's own probabilities stand.

        With class weights or the balanced score, probabilities are those for equally common classes. The
        balanced score also moves the cut, so that the most probable class is the best answer by that score.
        """
        if self.kind is None:
            return None
        k_given = "k" in self.kind.options and self.asked.k != "auto"
        aimed = self.score in ("balanced", "logloss") and not (self.kind.label_units or k_given)
        if not (aimed or self.kind.is_calibrated(self.asked)):
            return None
        cut = aimed and self.score == "balanced"
        truth, weights = self.examples.labels[held.rows], held.weights
        if cut or self.asked.class_weight:
            trusted = np.minimum(1, np.bincount(truth) / ROWS_FOR_A_BIAS)
            weights = weights * (trusted * balanced(np.bincount(truth, weights)))[truth]
        return Calibration.fit(held.output.probabilities, truth, weights, biased=cut)

    def over_time(self, usual: HeldOut, later: HeldOut) -> Expectation:
        """The later rows' expectation if they are worse by more than chance explains, else the usual one.

        They are few, and may be worse without showing it. So the interval reaches up to theirs in any case.
        """
        expected, ahead = self.expectation(usual), self.expectation(later)
        (before, variance), (after, other) = map(self._mean_miss, (usual, later))
        if after - before > _Z * math.sqrt(variance + other) or ranks_worse(ahead, expected):
            return replace(ahead, earlier_error=expected.error)
        if expected.auc_interval and ahead.auc_interval:
            lowest = min(expected.auc_interval[0], ahead.auc_interval[0])
            expected = replace(expected, auc_interval=(lowest, expected.auc_interval[1]))
        assert expected.interval
        return replace(expected, interval=(expected.interval[0], max(expected.highest, ahead.highest)))

    def expectation(self, held: HeldOut) -> Expectation:
        """The expected error and its interval, from answers that are already calibrated."""
        error, worth = self._error(held)
        slack = _Z**2 / worth  # Wilson's interval
        middle, half = error + slack / 2, math.sqrt(slack * error * (1 - error) + slack**2 / 4)
        low, high = (round(end / (1 + slack), 12) + 0.0 for end in (middle - half, middle + half))
        # The final model has more rows than the folds had, and errors may fall as 1 / sqrt(rows).
        low *= math.sqrt(held.learned_from)

        target, classes = Target.of(self.examples), self.examples.classes
        truth, guess = self.examples.labels[held.rows], target.baseline(self.examples.labels)
        sizes = np.bincount(truth, minlength=len(classes))
        right = self.decision.answers(held.output) == truth
        recall = np.bincount(truth, right, len(classes)) / np.maximum(sizes, 1)
        missed = np.flatnonzero((sizes >= _ROWS_OF_A_CLASS) & (recall < HARDLY_EVER))
        expected = Expectation(
            error,
            (low, high),
            round(float(np.average(target.losses(guess, truth), weights=held.weights)), 12),
            float(recall[sizes > 0].mean()) if self.score == "balanced" else None,
            {classes[at]: float(recall[at]) for at in missed[np.argsort(recall[missed], kind="stable")]},
        )
        return with_ranking(expected, self.examples, held, self.decision)

    def _mean_miss(self, held: HeldOut) -> tuple[float, float]:
        """The figure by which two sets of rows are told apart, and its variance."""
        error, worth = self._error(held)
        return error, error * (1 - error) / worth

    def _error(self, held: HeldOut) -> tuple[float, float]:
        """The mean loss, and how many independent rows the held-out ones are worth."""
        truth, weights = self.examples.labels[held.rows], held.weights
        losses = Target.of(self.examples).losses(self.decision.answers(held.output), truth)
        worth = weights.sum() ** 2 / (weights**2).sum() / design_effect(losses > 0, held.units(self.examples))
        return round(float(np.average(losses, weights=weights)), 12), float(worth)


class _NumberAssessor(Assessor):
    def calibration(self, held: HeldOut) -> MedianFit | None:
        if self.score != "mae" or self.kind is None:
            return None
        truth = self.examples.labels
        return MedianFit.fit(held.output, truth[held.rows], held.weights, Numbers.learn(truth))

    def expectation(self, held: HeldOut) -> NumberExpectation:
        """The interval's upper end allows for one more row that errs far more than any held-out one.

        Where errors have a heavy tail, a sample seldom holds the largest of them.
        """
        truth = self.examples.labels[held.rows]
        squares = (held.output.answers - truth) ** 2
        square, variance = self._mean(squares, held)
        unseen = _UNSEEN_ERROR * float(squares.max()) / len(squares)
        low = _root_bound(square, variance, _Z)
        high = _root_bound(square + unseen, variance + unseen**2, -_Z)
        guessed = self._mean((Target.of(self.examples).baseline(self.examples.labels) - truth) ** 2, held)[0]
        return NumberExpectation(
            rounded(math.sqrt(square)),
            (rounded(low * math.sqrt(held.learned_from)), rounded(high)),
            rounded(math.sqrt(guessed)),
            mae=rounded(self._mean_miss(held)[0]),
            baseline_mae=rounded(self._mean(np.abs(truth - np.median(truth)), held)[0]),
        )

    def _mean_miss(self, held: HeldOut) -> tuple[float, float]:
        return self._mean(np.abs(held.output.answers - self.examples.labels[held.rows]), held)

    def _mean(self, values: Floats, held: HeldOut) -> tuple[float, float]:
        """The weighted mean, and its variance as for a cluster sample."""
        shares = held.weights / held.weights.sum()
        mean = float(shares @ values)
        units = np.unique(held.units(self.examples), return_inverse=True)[1]
        sums = np.bincount(units, shares * (values - mean))
        return mean, float(sums @ sums) * len(sums) / (len(sums) - 1) if len(sums) > 1 else mean**2


def _root_bound(square: float, variance: float, z: float) -> float:
    """A bound on an RMSE whose square is a scaled chi-square, by Wilson and Hilferty's approximation."""
    skew = variance / (9 * square**2) if square else 0
    return math.sqrt(square / max(1 - skew + z * math.sqrt(skew), 0.1) ** 3)


def _calibrated(held: HeldOut, calibration: Calibration | MedianFit | None) -> HeldOut:
    return replace(held, output=calibration.apply(held.output)) if calibration else held
