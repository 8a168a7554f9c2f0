"""What the linear and logistic models share: outputs that are weighted sums of the design's columns."""

from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.kernels.compiler import kernel
from nearwise.models.base import Model, ModelOutput, Schema, lead
from nearwise.models.design import Design, by_source
from nearwise.models.settings import Settings
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Labels
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread
from nearwise.tables.features import Features

_CELLS_A_JOB = 1 << 19
_CELLS_FOR_THREADS = 1 << 22
LARGEST_WEIGHT = 1e100
"""With the design's own bound, this keeps every sum finite."""


def blas_threads(cells: int) -> AbstractContextManager[object]:
    """One thread for a small matrix: more gain little, and cost tenfold on a busy machine."""
    return one_blas_thread() if cells < _CELLS_FOR_THREADS else nullcontext()


@kernel
def _weighted_sums(matrix: Floats, weights: Floats, sums: Floats) -> None:
    """`weights` is outputs by (columns, then the intercept). Unlike BLAS's, a row's sums ignore its batch."""
    width = matrix.shape[1]
    for row in range(matrix.shape[0]):
        for output in range(weights.shape[0]):
            total = weights[output, width]
            for column in range(width):
                total += matrix[row, column] * weights[output, column]
            sums[row, output] = total


@dataclass(frozen=True, eq=False)
class AffineModel(Model):
    design: Design
    weights: Floats
    """A row for each class, or one for a number or the second of two classes. The intercept comes last."""

    @abstractmethod
    def _interpret(self, outputs: Floats) -> ModelOutput:
        """The probabilities and scores of rows that have these weighted sums."""

    def outputs(self, features: Features) -> Floats:
        outputs = np.empty((len(features), len(self.weights)))

        def score(span: slice) -> None:
            _weighted_sums(self.design.matrix(features.take(span)), self.weights, outputs[span])

        pool.run(score, pool.spans(len(features), _CELLS_A_JOB, self.design.width))
        return outputs

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        outputs = self.outputs(features)
        if not confidence:
            return self._interpret(outputs)
        return self.predict_outputs(outputs, self.design.novelty(features))

    def predict_outputs(self, outputs: Floats, novelty: Floats) -> ModelOutput:
        """Confidence comes from the weighted sums, which keep their order where probabilities reach 1."""
        margins = np.abs(outputs[:, 0]) if outputs.shape[1] == 1 else lead(outputs)
        return replace(self._interpret(outputs), confidence=margins, novelty=novelty)

    def contributions(self, features: Features, answers: Labels) -> Floats:
        """Each value times its weight. Numbers are centred, and a category's weights sum to 0."""
        slopes = self.weights[:, :-1]
        if not self.schema.classes:
            answers = np.zeros(len(features), np.int32)
        elif len(self.schema.classes) == 2:
            slopes = np.vstack([-slopes, slopes])
        else:
            slopes = slopes - slopes.mean(0)
        sources, width = self.design.sources(), len(features.columns)
        spans = pool.spans(len(features), _CELLS_A_JOB, self.design.width)
        terms = (self.design.matrix(features.take(span)) * slopes[answers[span]] for span in spans)
        return np.vstack([by_source(each, sources, width) for each in terms])

    def arrays(self) -> Arrays:
        return {**self.design.arrays(), "weights": self.weights}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        design = Design.restore(schema, arrays)
        shape = (schema.target.outputs if schema.classes else 1, design.width + 1)
        weights = checked(arrays, "weights", np.float64, shape, -LARGEST_WEIGHT, LARGEST_WEIGHT)
        return cls(settings, schema, design, weights)
