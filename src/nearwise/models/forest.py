"""A random forest: grown by scikit-learn, kept and walked as plain arrays."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int32s
from nearwise.models.base import Model, ModelOutput, Schema, lead, row_weights
from nearwise.models.design import Design
from nearwise.models.settings import Settings
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.trees import ROWS_A_JOB, Trees
from nearwise.runtime import pool
from nearwise.runtime.interrupts import interruptibly
from nearwise.tables.features import Examples, Features

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

TREES = 100  # scikit-learn's default
_ROWS_FOR_THREADS = 1000  # a smaller tree spends its time in Python, where threads only take turns
_ROWS_OF_A_SLOW_TREE = 20_000


@dataclass(frozen=True, eq=False)
class ForestModel(Model):
    title = "a random forest"

    design: Design
    trees: Trees

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        order = np.argsort(examples.labels, kind="stable")  # the trees grow 3% faster
        examples, classes = examples.take(order), len(examples.classes)
        design, weights = Design.learn(examples.features), row_weights(examples, settings)
        matrix = design.ordinal(examples.features)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that there are many classes
            forest = _grow(matrix, examples.labels, weights, settings.seed)
        return cls(settings, Schema.of(examples), design, _flatten(forest, classes))

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        def vote(span: slice) -> None:
            totals[span] = self.trees.totals(self.design.ordinal(features.take(span)))

        totals = np.empty((len(features), len(self.schema.classes)))
        pool.run(vote, pool.spans(len(features), ROWS_A_JOB))
        probabilities = totals / len(self.trees.roots)
        if not confidence:
            return ModelOutput(probabilities)
        # Votes come in steps. Between rows with equal votes, the more typical one is the safer.
        novelty = self.design.novelty(features)
        margins = lead(probabilities) + 0.5 / len(self.trees.roots) / (1 + novelty)
        return ModelOutput(probabilities, confidence=margins, novelty=novelty)

    def contributions(self, features: Features, answers: Int32s) -> Floats:
        credits = self.trees.contributions(
            self.design.ordinal(features), answers, np.eye(len(self.schema.classes))
        )
        return credits[:, np.argsort([*self.design.numeric, *self.design.rankings])] / len(self.trees.roots)

    def arrays(self) -> Arrays:
        return {**self.design.arrays(), **self.trees._asdict()}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        shares = checked(arrays, "shares", np.float64, (None, len(schema.classes)), 0, 1)
        trees = Trees.restore(arrays, len(schema.columns), shares)
        return cls(settings, schema, Design.restore(schema, arrays), trees)


def _grow(
    rows: NDArray[np.float32], labels: NDArray[np.int32], weights: Floats | None, seed: int
) -> "RandomForestClassifier":
    from sklearn.ensemble import RandomForestClassifier

    threads = pool.thread_count() if len(rows) >= _ROWS_FOR_THREADS else 1
    forest = RandomForestClassifier(TREES, random_state=seed % 2**32, n_jobs=threads, warm_start=True)
    if threads > 1 or len(rows) < _ROWS_OF_A_SLOW_TREE:
        return forest.fit(rows, labels, weights)
    # With one job scikit-learn grows trees on the calling thread, which is deaf to Ctrl-C until a tree ends.
    for trees in range(1, TREES + 1):
        interruptibly(partial(forest.set_params(n_estimators=trees).fit, rows, labels, weights))
    return forest


def _flatten(forest: "RandomForestClassifier", classes: int) -> Trees:
    """A leaf holds class shares. The first rows of them, one for each class, serve all the pure leaves."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    leaves, shares, taken = [], [np.eye(classes)], classes
    for tree in trees:
        values = tree.value[tree.children_left < 0, 0]
        mixed = np.count_nonzero(values, axis=1) > 1
        leaves.append(np.where(mixed, taken + np.cumsum(mixed) - 1, forest.classes_[values.argmax(axis=1)]))
        shares.append(np.zeros((mixed.sum(), classes)))
        shares[-1][:, forest.classes_] = values[mixed]
        taken += mixed.sum()
    return Trees.of(trees, leaves, np.concatenate(shares))
