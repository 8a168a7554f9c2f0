"""A user's scikit-learn estimator, wrapped as one of our models so that it can be compared with them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.models.base import ModelOutput, lead
from nearwise.models.design import Design
from nearwise.tables.features import Examples, Features


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    """The estimator gets numbers as they are, or the design matrix if there are categories or gaps."""

    estimator: Any
    design: Design | None
    positions: dict[str | int, int]
    """Each class's position, by the value that the estimator knows it as."""

    @classmethod
    def fit(cls, estimator: Any, examples: Examples, plain: bool) -> Self:
        from sklearn.base import clone, is_classifier, is_regressor

        if is_regressor(estimator) if examples.classes else is_classifier(estimator):
            raise InputError(f"it does not predict {'classes' if examples.classes else 'numbers'}")

        # Whole numbers stay numbers, so that a parameter such as class_weight={0: 1, 1: 5} finds them.
        names: list[Any] = list(examples.classes)
        if all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
            names = list(map(int, names))
        design = None if plain else Design.learn(examples.features)
        fitted = cls(clone(estimator), design, {name: position for position, name in enumerate(names)})
        labels = np.array(names)[examples.labels] if names else examples.labels
        fitted.estimator.fit(fitted._matrix(examples.features), labels)
        return fitted

    def _matrix(self, features: Features) -> NDArray[np.float64]:
        return self.design.matrix(features) if self.design else features.values.astype(np.float64)

    def _places(self, values: Any) -> list[int]:
        return [self.positions[value] for value in np.ravel(values).tolist()]

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        """Where the estimator's probabilities disagree with its `predict`, they are bent to agree."""
        matrix, classes = self._matrix(features), len(self.positions)
        if not classes:
            return ModelOutput.of_numbers(np.ravel(self.estimator.predict(matrix)).astype(np.float64))
        answers = np.array(self._places(self.estimator.predict(matrix)))
        probabilities, scores = np.equal.outer(answers, np.arange(classes)).astype(np.float64), None
        if hasattr(self.estimator, "predict_proba"):
            given = np.zeros_like(probabilities)
            given[:, self._places(self.estimator.classes_)] = self.estimator.predict_proba(matrix)
            shortfall = given.max(axis=1) - given[np.arange(len(given)), answers] + 1e-9
            probabilities = given + probabilities * (shortfall * (given.argmax(axis=1) != answers))[:, None]
        elif hasattr(self.estimator, "decision_function"):
            outputs = self.estimator.decision_function(matrix)
            outputs = np.column_stack([-outputs, outputs]) if outputs.ndim == 1 else outputs
            scores = np.full_like(probabilities, outputs.min())
            if outputs.shape[1] == len(self.estimator.classes_):  # and not one for each pair of classes
                scores[:, self._places(self.estimator.classes_)] = outputs
        margins = lead(probabilities if scores is None else scores) if confidence else None
        return ModelOutput(probabilities, scores=scores, confidence=margins)
