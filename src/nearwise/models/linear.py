"""Least squares on the label."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.affine import AffineModel, blas_threads
from nearwise.models.base import Effort, ModelOutput, Schema, row_weights
from nearwise.models.design import Design, zeros
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut, Split
from nearwise.models.target import Target
from nearwise.runtime.pool import spans
from nearwise.tables.features import Examples

# A ridge this far below a column's variance is above the rounding error of a Gram matrix, and otherwise
# only picks the solution of least norm where columns are constant or collinear.
_RIDGE = 1e-11
_LITTLE = 1e-4  # a difference below this share of its terms has lost four digits
_MOST_CELLS = 1 << 27  # 1 GB
_ROWS_A_PRODUCT = 4096
_QUICK_CELLS = 50_000  # a fit to fewer takes about a millisecond


class LinearModel(AffineModel):
    """Two classes are coded -1 and 1, and the output is mapped to the label's units afterwards."""

    title = "linear regression"
    label_units = True

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        design, counts = Design.learn(examples.features), row_weights(examples, settings)
        counts = np.ones(len(examples)) if counts is None else counts
        with blas_threads(len(examples) * design.width):
            weights = (_fit_wide if design.width > len(examples) else _fit_tall)(design, examples, counts)
        return cls(settings, Schema.of(examples), design, weights)

    @classmethod
    def cross_predict(
        cls, examples: Examples, settings: Settings, splits: Sequence[Split]
    ) -> Iterator[ModelOutput]:
        equations = NormalEquations.of(examples, settings)
        if equations is None:
            return super().cross_predict(examples, settings, splits)
        if isinstance(splits, LeaveOneOut):
            return iter([equations.leave_one_out()])
        return (equations.predict(split.train, split.test) for split in splits)

    @classmethod
    def effort(cls, examples: Examples, settings: Settings) -> Effort:
        quick = examples.features.values.size <= _QUICK_CELLS or NormalEquations.of(examples, settings)
        return Effort.LITTLE if quick else Effort.FIT

    @classmethod
    def score_range(cls, classes: tuple[str, ...]) -> tuple[float, float]:
        """The two labels' values, or 0 and 1 for words."""
        try:
            low, high = map(float, classes)
        except ValueError:
            return 0.0, 1.0
        return (low, high) if low < high and math.isfinite(high - low) else (0.0, 1.0)

    def _interpret(self, outputs: Floats) -> ModelOutput:
        """Probabilities are the fitted indicators, held to [0, 1]."""
        if not self.schema.classes:
            return ModelOutput.of_numbers(self.schema.numbers.bounded(outputs[:, 0]))
        if len(self.schema.classes) != 2:
            shares = np.maximum(outputs, 1e-300)
            return ModelOutput(shares / shares.sum(axis=1, keepdims=True), scores=outputs)
        low, high = self.score_range(self.schema.classes)
        midpoint = (low + high) / 2
        # Rounding undoes the ridge and the rounding errors, so that a score on a cutoff is exactly on it.
        scores = midpoint + outputs.round(9) * ((high - low) / 2)
        second = np.clip((scores - low) / (high - low), 0, 1)
        second = np.where(scores >= midpoint, np.maximum(second, np.nextafter(0.5, 1)), second)
        return ModelOutput(np.hstack([1 - second, second]), scores=scores)


class NormalEquations:
    """The normal equations of all the rows. Subtracting some rows' part gives the fit to the others."""

    def __init__(self, examples: Examples, settings: Settings, design: Design) -> None:
        self.examples, self.novelty = examples, design.novelty(examples.features)
        self.rows, self.targets = design.matrix(examples.features, ones=True), _targets(examples)
        with blas_threads(self.rows.size):
            self.gram, self.moments = self.rows.T @ self.rows, self.rows.T @ self.targets
            weights = _solve(self.gram.copy(), self.moments)
        self.model = LinearModel(settings, Schema.of(examples), design, weights)

    @classmethod
    def of(cls, examples: Examples, settings: Settings) -> Self | None:
        """None where subtraction would not give a subset's own fit, or the rows are too many to hold."""
        design = Design.learn(examples.features)
        suits = design.affine and row_weights(examples, settings) is None
        suits &= design.width < len(examples) <= _MOST_CELLS // design.width
        return cls(examples, settings, design) if suits else None

    def predict(self, train: Int64s, test: Int64s) -> ModelOutput:
        """What a model fitted to the rows `train` makes of the rows `test`, with confidence."""
        with blas_threads(len(test) * len(self.gram)):
            return self.model.predict_outputs(self._outputs(train, test), self.novelty[test])

    def leave_one_out(self) -> ModelOutput:
        """Leaving a row out divides its residual by one minus its leverage."""
        slack = np.empty(len(self.rows))
        for span in spans(len(self.rows), _ROWS_A_PRODUCT):
            rows = self.rows[span]
            slack[span] = 1 - np.einsum("ij,ij->i", _solve(self.gram.copy(), rows.T), rows)
        residuals = self.targets - self.rows @ self.model.weights.T
        outputs = self.targets - residuals / np.maximum(slack, _LITTLE)[:, None]
        for row in np.flatnonzero(slack < _LITTLE):  # it alone decides some weight
            outputs[row] = self._outputs(np.delete(np.arange(len(slack)), row), np.array([row]))[0]
        return self.model.predict_outputs(outputs, self.novelty)

    def _outputs(self, train: Int64s, test: Int64s) -> Floats:
        from scipy.linalg.blas import dsyrk

        others = np.delete(np.arange(len(self.rows)), train)
        rows = self.rows[others]
        gram = dsyrk(-1.0, rows.T, 1.0, self.gram.T, lower=True).T  # only its upper triangle is updated
        variances = (gram.diagonal()[:-1] - gram[:-1, -1] ** 2 / len(train)) / len(train)
        faint = np.flatnonzero(variances * len(train) <= _LITTLE * self.gram.diagonal()[:-1])
        # Where little is left, subtraction has cancelled the digits that matter.
        if len(train) < len(others) or np.ptp(self.rows[np.ix_(train, faint)], axis=0).any():
            model = LinearModel.fit(self.examples.take(train), self.model.settings)
            return model.outputs(self.examples.features.take(test))
        # Standardising a column anew only changes its part of the ridge. A constant one gets no weight.
        penalties = np.ones(len(variances))
        numbers = slice(0 if self.examples.features.image else len(self.model.design.centres))
        penalties[numbers], penalties[faint] = np.maximum(variances[numbers], 0.01), 1e100
        weights = _solve(gram, self.moments - rows.T @ self.targets[others], penalties)
        outputs: Floats = (rows if len(others) == len(test) else self.rows[test]) @ weights.T
        return outputs


def _targets(examples: Examples) -> Floats:
    if not examples.classes:
        return examples.labels[:, None]
    matrix = Target.of(examples).matrix(examples.labels).astype(np.float64)
    return matrix[:, 1:] - matrix[:, :1] if matrix.shape[1] == 2 else matrix


def _ridge(system: Floats, ridges: Floats | float, right: Floats) -> Floats:
    """Solve a symmetric system, given by its upper triangle, which is overwritten."""
    from scipy.linalg import cho_factor, cho_solve

    system.flat[:: len(system) + 1] += ridges
    factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    solution: Floats = cho_solve(factor, right, check_finite=False)
    return solution


def _solve(gram: Floats, moments: Floats, penalties: Floats | float = 1.0) -> Floats:
    """Weights from the normal equations, whose last column is the intercept."""
    ridges = np.zeros(len(gram))
    ridges[:-1] = _RIDGE * gram[-1, -1] * penalties
    return np.ascontiguousarray(_ridge(gram, ridges, moments).T)


def _fit_tall(design: Design, examples: Examples, counts: Floats) -> Floats:
    """The weights of least squares, where each row's squared error is taken `counts` times."""
    gram = zeros(design.width + 1, design.width + 1, np.float64)
    moments = np.zeros((design.width + 1, _targets(examples.take(slice(0))).shape[1]))
    for span in spans(len(examples), _ROWS_A_PRODUCT):
        part, roots = examples.take(span), np.sqrt(counts[span, None])
        rows = design.matrix(part.features, ones=True)
        rows *= roots
        gram += rows.T @ rows
        moments += rows.T @ (_targets(part) * roots)
    return _solve(gram, moments)


def _fit_wide(design: Design, examples: Examples, counts: Floats) -> Floats:
    """The same weights from the rows' Gram matrix, which is the smaller one."""
    matrix, targets = design.matrix(examples.features), _targets(examples)
    means, mean_target = counts @ matrix / counts.sum(), counts @ targets / counts.sum()
    roots = np.sqrt(counts)[:, None]
    matrix -= means
    matrix *= roots
    slopes = matrix.T @ _ridge(matrix @ matrix.T, _RIDGE * matrix.shape[1], (targets - mean_target) * roots)
    return np.column_stack([slopes.T, mean_target - means @ slopes]).copy()
