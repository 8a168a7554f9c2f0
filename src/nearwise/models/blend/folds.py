"""The training rows in random order, and the folds that they are cut into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.plan import Plan
from nearwise.models.splits import Split, Validation
from nearwise.models.target import Labels, Target
from nearwise.tables.features import Examples

FOLDS = 4
WIDE = 300
"""Among more encoded columns than this, a search for the telling ones starts from their `relevance`."""

_SCREENED = 5000  # rows; enough to notice a column that holds a hundredth of the signal


@dataclass(frozen=True, eq=False)
class Fold:
    """Encoded rows to learn from and rows to answer, each in random order."""

    rows: Singles
    labels: Labels
    held: Singles
    held_labels: Labels
    target: Target
    judges: int
    """How many of the first `held` rows have a say in choices. The rest are of classes not in `labels`."""
    weights: Floats | None = None
    held_weights: Floats | None = None

    @property
    def row_weights(self) -> Singles:
        """The `weights`, or 1 for each row."""
        return np.asarray(np.ones(len(self.rows)) if self.weights is None else self.weights, np.float32)

    @property
    def jury(self) -> Int64s:
        """The judges' places among the held rows, each about as many times as its weight."""
        if self.held_weights is None:
            return np.arange(self.judges)
        weights = self.held_weights[: self.judges]
        return np.cumsum(weights).searchsorted(np.arange(0.5, weights.sum()))

    @cached_property
    def relevance(self) -> Floats:
        """For each column, the share of its variance that goes with the labels."""
        rows, targets = self.rows[:_SCREENED], self.target.matrix(self.labels[:_SCREENED])
        centred = rows - rows.mean(axis=0)
        between = ((targets.T @ centred) ** 2 / np.maximum((targets**2).sum(axis=0), 1)[:, None]).sum(axis=0)
        return np.asarray(between / (np.einsum("ij,ij->j", centred, centred) + 1e-3), np.float64)

    def most_relevant(self, count: int) -> Int64s:
        """All the columns or, if there are more than `count`, so many of the highest `relevance`."""
        width = self.rows.shape[1]
        return np.argsort(-self.relevance, kind="stable")[:count] if width > count else np.arange(width)

    def head(self, rows: int | None = None, judges: int | None = None) -> "Fold":
        """A smaller fold: the first `rows` to learn from, and the first `judges` as its only held rows."""
        taught, asked = slice(rows), slice(min(self.judges, judges or self.judges))
        held = self.held[asked], self.held_labels[asked]
        weights = None if self.weights is None else self.weights[taught]
        return Fold(
            self.rows[taught], self.labels[taught], *held, self.target, asked.stop, weights, self.held_weights
        )


def shuffled(plan: Plan) -> tuple[Examples, Int64s]:
    """The examples to learn from, in random order, and the place of each of the plan's rows among them.

    A group that is nothing but copies of one labelled row takes one place, and counts once.
    """
    examples, groups, originals = plan.examples, plan.groups, np.arange(len(plan.examples))
    if groups is not None:
        firsts = np.unique(groups, return_index=True)[1][groups]
        unlike = plan.keys != plan.keys[firsts]
        if examples.times is not None:
            unlike |= examples.times != examples.times[firsts]
        originals = np.where(np.bincount(groups, unlike)[groups] > 0, originals, firsts)
        groups = groups if unlike.any() else None
    order = plan.order if groups is not None else Plan(replace(examples, groups=None), plan.hashes).order
    order = np.random.default_rng(plan.seed).permutation(order[originals[order] == order])
    places = np.empty(len(examples), np.int64)
    places[order] = np.arange(len(order))
    return replace(examples, groups=groups).take(order), places[originals]


def inner_splits(examples: Examples, seed: int) -> Sequence[Split]:
    """The splits that every choice is made on. There are none if no row can be held out."""
    units = len(examples if examples.groups is None else np.unique(examples.groups))
    try:
        return Validation(max(2, min(FOLDS, units)), seed=seed).split(examples)
    except InputError:
        return []


def best_for_others(losses: ArrayLike) -> list[int]:
    """Given each fold's loss for each candidate, pick one for each fold and, last, one for the model.

    A fold gets the best on the other folds, since a choice that its own rows had made would flatter them.
    """
    table = np.asarray(losses, np.float64)
    total = table.sum(axis=0)
    return [int((total - own if len(table) > 1 else total).argmin()) for own in table] + [int(total.argmin())]
