"""A random forest: grown by scikit-learn, kept and walked as plain arrays."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats
from nearwise.kernels.compiler import kernel
from nearwise.models.base import Model, ModelOutput, Schema, lead, row_weights
from nearwise.models.design import Design
from nearwise.models.settings import Settings
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.runtime import pool
from nearwise.runtime.interrupts import interruptibly
from nearwise.tables.features import Examples, Features

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

TREES = 100  # scikit-learn's default
LEAF = -1
_ROWS_A_JOB = 2048
_ROWS_FOR_THREADS = 1000  # a smaller tree spends its time in Python, where threads only take turns
_ROWS_OF_A_SLOW_TREE = 20_000


class Trees(NamedTuple):
    """All the trees' nodes, depth first, so that a node's left child is the next node."""

    roots: NDArray[np.int32]
    columns: NDArray[np.int32]
    """The column that a node tests, or `LEAF`."""
    thresholds: NDArray[np.float32]
    """A value at or below it goes left."""
    gaps_left: NDArray[np.bool_]
    links: NDArray[np.int32]
    """A node's right child, or a leaf's row of `shares`."""
    shares: Floats
    """Class shares. The first rows, one for each class, serve all the pure leaves."""


@kernel
def _walk(
    rows: NDArray[np.float32],
    roots: NDArray[np.int32],
    columns: NDArray[np.int32],
    thresholds: NDArray[np.float32],
    gaps_left: NDArray[np.bool_],
    links: NDArray[np.int32],
    shares: Floats,
    totals: Floats,
) -> None:
    """Add each row's leaves to its totals, a tree at a time so that the tree stays in the cache."""
    for root in roots:
        for row in range(len(rows)):
            node = root
            while columns[node] != LEAF:
                value = rows[row, columns[node]]
                left = value <= thresholds[node] or (value != value and gaps_left[node])
                node = node + 1 if left else links[node]
            for label in range(shares.shape[1]):
                totals[row, label] += shares[links[node], label]


@dataclass(frozen=True, eq=False)
class ForestModel(Model):
    title = "a random forest"

    design: Design
    trees: Trees

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        examples = examples.take(np.argsort(examples.labels, kind="stable"))  # the trees grow 3% faster
        design, weights = Design.learn(examples.features), row_weights(examples, settings)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that there are many classes
            forest = _grow(design.ordinal(examples.features), examples.labels, weights, settings.seed)
        return cls(settings, Schema.of(examples), design, _flatten(forest, len(examples.classes)))

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        totals = np.zeros((len(features), len(self.schema.classes)))

        def vote(span: slice) -> None:
            _walk(self.design.ordinal(features.take(span)), *self.trees, totals[span])

        pool.run(vote, pool.spans(len(features), _ROWS_A_JOB))
        probabilities = totals / len(self.trees.roots)
        if not confidence:
            return ModelOutput(probabilities)
        # Votes come in steps. Between rows with equal votes, the more typical one is the safer.
        novelty = self.design.novelty(features)
        margins = lead(probabilities) + 0.5 / len(self.trees.roots) / (1 + novelty)
        return ModelOutput(probabilities, confidence=margins, novelty=novelty)

    def arrays(self) -> Arrays:
        return {**self.design.arrays(), **self.trees._asdict()}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        columns = checked(arrays, "columns", np.int32, (None,), LEAF, len(schema.columns) - 1)
        nodes = len(columns)
        trees = Trees(
            checked(arrays, "roots", np.int32, (None,), 0, nodes - 1),
            columns,
            checked(arrays, "thresholds", np.float32, (nodes,)),
            checked(arrays, "gaps_left", np.bool_, (nodes,)),
            checked(arrays, "links", np.int32, (nodes,), 0),
            checked(arrays, "shares", np.float64, (None, len(schema.classes)), 0, 1),
        )
        # Every step goes forward and stays within its own tree, so a walk is short and ends at a leaf.
        inner = np.flatnonzero(columns != LEAF)
        ends = np.append(trees.roots, nodes)
        if (
            not len(trees.roots)
            or (np.diff(ends) <= 0).any()
            or (trees.links[inner] <= inner).any()
            or (trees.links[inner] >= ends[np.searchsorted(ends, inner, "right")]).any()
            or (trees.links[columns == LEAF] >= len(trees.shares)).any()
        ):
            raise InputError("the forest's nodes do not form trees")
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
    trees = [estimator.tree_ for estimator in forest.estimators_]
    starts = np.cumsum([0] + [tree.node_count for tree in trees])
    links, shares, taken = [], [np.eye(classes)], classes
    for tree, start in zip(trees, starts, strict=False):
        link = tree.children_right + start
        leaves = np.flatnonzero(tree.children_left < 0)
        values = tree.value[leaves, 0]
        mixed = np.count_nonzero(values, axis=1) > 1
        link[leaves] = np.where(mixed, taken + np.cumsum(mixed) - 1, forest.classes_[values.argmax(axis=1)])
        links.append(link)
        shares.append(np.zeros((mixed.sum(), classes)))
        shares[-1][:, forest.classes_] = values[mixed]
        taken += mixed.sum()
    # Rounded down, a threshold parts single-precision values as before. One that parts off gaps is infinite.
    exact = np.minimum(np.concatenate([tree.threshold for tree in trees]), np.finfo(np.float32).max)
    thresholds = exact.astype(np.float32)
    np.nextafter(thresholds, np.float32(-np.inf), out=thresholds, where=thresholds > exact)
    return Trees(
        starts[:-1].astype(np.int32),
        np.concatenate([np.maximum(tree.feature, LEAF) for tree in trees]).astype(np.int32),
        thresholds,
        np.concatenate([tree.missing_go_to_left for tree in trees]).astype(np.bool_),
        np.concatenate(links).astype(np.int32),
        np.concatenate(shares),
    )
