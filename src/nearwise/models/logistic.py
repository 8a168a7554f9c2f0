"""Logistic regression: fitted by scikit-learn, kept as its weights."""

import warnings
from dataclasses import replace
from typing import Self

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats
from nearwise.models.affine import LARGEST_WEIGHT, AffineModel, blas_threads
from nearwise.models.base import ModelOutput, Schema, row_weights
from nearwise.models.design import Design, blocks
from nearwise.models.settings import Settings
from nearwise.models.target import softmax
from nearwise.tables.features import Examples, Features

_MOST_STEPS = 2000
_QUICK_CELLS = 2_000_000  # a smaller fit takes under a second, and can afford a tight tolerance
_NEWTON_UNKNOWNS = 300  # beyond this, forming the Hessian costs more than the steps that it saves


class LogisticModel(AffineModel):
    """Multinomial, with scikit-learn's usual penalty (C = 1)."""

    title = "logistic regression"
    predicts_numbers = False

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        design = _design(examples.features)
        present = np.flatnonzero(np.bincount(examples.labels))
        weights = np.zeros((len(examples.classes), design.width + 1))
        weights[:, -1] = -LARGEST_WEIGHT  # a class with no rows is never the answer
        weights[present] = 0
        if len(present) > 1:
            fitted = _fit(design, examples, row_weights(examples, settings), len(present))
            weights[present[-len(fitted) :]] = fitted
        if len(weights) == 2:
            weights = weights[1:] - weights[:1]
        return cls(settings, Schema.of(examples), design, weights)

    def _interpret(self, outputs: Floats) -> ModelOutput:
        return ModelOutput(softmax(self.schema.target.widened(outputs)))


def _design(features: Features) -> Design:
    """Whole numbers are never magnified: a rare flag or count would all but escape the penalty."""
    design = Design.learn(features)
    whole = np.ones(len(features.columns), np.bool_)
    if features.values.dtype.kind == "f":
        for span in blocks(len(features), len(whole)):
            whole &= ~(np.floor(features.values[span]) < features.values[span]).any(axis=0)
    return replace(design, scales=np.maximum(design.scales, whole[~features.categorical]))


def _fit(design: Design, examples: Examples, sample_weight: Floats | None, classes: int) -> Floats:
    from sklearn.linear_model import LogisticRegression

    if design.width * (1 if classes == 2 else classes) <= _NEWTON_UNKNOWNS:
        matrix = design.matrix(examples.features)
        solver = LogisticRegression(solver="newton-cholesky", tol=1e-6, max_iter=_MOST_STEPS)
    else:
        matrix = design.matrix(examples.features, np.float32)
        # scikit-learn's own tolerance is 1e-4. A tighter one doubles the time, and moves few answers.
        tolerance = 1e-5 if matrix.size < _QUICK_CELLS else 1e-4
        solver = LogisticRegression(solver="newton-cg", tol=tolerance, max_iter=_MOST_STEPS)
    with warnings.catch_warnings(action="ignore"), blas_threads(matrix.size):
        solver.fit(matrix, examples.labels, sample_weight)
    if solver.n_iter_.max() >= _MOST_STEPS:
        progress.warn(f"Logistic regression had not converged after {_MOST_STEPS:,} steps.")
    return np.column_stack([solver.coef_, solver.intercept_])
