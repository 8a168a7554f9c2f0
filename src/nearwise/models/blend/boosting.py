"""The trees' part of the blend: gradient boosting on the log loss, with one tree a round for all classes.

scikit-learn grows each tree on a sample that favours the rows that are still wrong. Its leaves then take a
Newton step on all the rows. A booster runs on each fold, side by side, until the folds' held-out rows stop
gaining.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.blend.folds import WIDE, Fold, best_for_others
from nearwise.models.target import MOST_CODES, softmax, widened
from nearwise.models.trees import LEAF, GrownTree, Trees
from nearwise.runtime import pool

# Chosen on the tuning tables that docs/tables.md names.
_RATE = 0.2
_MOST_ROUNDS = 400
_HASTE_FROM, _HASTE = 4000, 0.1  # beyond so many rows, the rate grows and the rounds shrink by this power
_PATIENCE, _LEAST_GAIN = 15, 0.002  # so many rounds must gain this share of the held-out loss
_SAMPLE = 20  # a tree sees this times the square root of the rows, and at most half of them
_LEAVES = 1.2  # a tree has this times the cube root of the rows
_COLUMNS = 0.55  # a split is sought among the columns to this power
_L2 = 1.0  # added to a leaf's curvature, so that a leaf of few or settled rows takes a short step
_LEAST_WEIGHT = 0.05  # added to a row's curvature, so that one surprising row cannot rule a split

_ROUNDS_A_JOB = 8  # between looks at the held-out loss


@dataclass(frozen=True, eq=False)
class Boosted:
    trees: Trees
    """Their totals are logits. Of two classes the first has none, and stays at 0."""
    importances: Floats
    """How much the splits on each column gained."""
    held_out: list[Floats]
    """Each fold's logits for its held-out rows."""


def boost(folds: Sequence[Fold], seed: int) -> Boosted:
    """The folds with no held-out rows come last, and have no `held_out` logits."""
    most, target = max(len(fold.rows) for fold in folds), folds[0].target
    # On a large table rounds are dear and single trees are sure, so it takes fewer and longer steps.
    haste = max(1.0, most / _HASTE_FROM) ** _HASTE
    seeds = np.random.SeedSequence(seed).generate_state(len(folds)).tolist()
    boosters = [_Booster(fold.head(), _RATE * haste, own) for fold, own in zip(folds, seeds, strict=True)]
    judged = [booster for booster, fold in zip(boosters, folds, strict=True) if len(fold.held)]
    jobs = round(_MOST_ROUNDS / haste / _ROUNDS_A_JOB)
    with progress.task("Growing trees", jobs) as advance:
        for _ in range(jobs):
            pool.run(_Booster.advance, boosters[::-1])
            advance(1)
            if not any(fold.judges for fold in folds) or _stalled(judged):
                break
    *own, best = (
        best_for_others([booster.losses for booster in judged])
        if any(fold.judges for fold in folds)
        else [_ROUNDS_A_JOB - 1] * (len(judged) + 1)
    )
    held_out = pool.run(
        lambda at: widened(_joined([judged[at]], own[at] + 1).totals(folds[at].held), target),
        range(len(judged)),
    )
    # In time order the first folds know little of the past.
    kept = [booster for booster in boosters if 3 * len(booster.fold.rows) >= 2 * most]
    last, importances = boosters[-1], np.zeros(folds[0].rows.shape[1])
    importances[last.columns] = sum(
        tree.compute_feature_importances(False) for tree in last.grown[: best + 1]
    )
    return Boosted(_joined(kept, best + 1), np.maximum(importances, 0), held_out)


def _stalled(boosters: Sequence["_Booster"]) -> bool:
    """Whether the last rounds have gained next to nothing on the held-out rows."""
    rows = sum(len(booster.fold.held) for booster in boosters)
    losses = np.sum([booster.losses for booster in boosters], axis=0) / rows
    earlier = losses[:-_PATIENCE].min(initial=np.inf)
    return bool(losses[-_PATIENCE:].min() > earlier * (1 - _LEAST_GAIN) - 1e-4)  # a loss near 0 falls forever


def _joined(boosters: Sequence["_Booster"], rounds: int) -> Trees:
    """The mean of the boosters after so many rounds."""
    grown = [tree for booster in boosters for tree in booster.grown[:rounds]]
    steps = [step for booster in boosters for step in booster.steps[:rounds]]
    ends = np.cumsum([len(step) for step in steps])
    leaves = [np.arange(end - len(step), end) for step, end in zip(steps, ends, strict=True)]
    trees = Trees.of(grown, leaves, np.concatenate(steps, dtype=np.float64) / len(boosters))
    for booster, own in zip(boosters, np.split(trees.columns, trees.roots[rounds::rounds]), strict=True):
        own[own != LEAF] = booster.columns[own[own != LEAF]]
    return trees


class _Booster:
    """One fold's trees, and the logits that they give its rows so far."""

    def __init__(self, fold: Fold, rate: float, seed: int) -> None:
        self.columns = np.arange(fold.rows.shape[1])
        """The encoded columns that its trees may test."""
        if len(self.columns) > WIDE:
            self.columns = np.argsort(-fold.relevance, kind="stable")[:WIDE]
            fold = replace(fold, rows=fold.rows.take(self.columns, 1), held=fold.held.take(self.columns, 1))
        self.fold, self.rate = fold, rate
        self.random, self.tree_random = np.random.default_rng(seed), np.random.RandomState(seed)
        self.grown: list[GrownTree] = []
        self.steps: list[Singles] = []
        """What each tree's leaves add to the logits. The first tree's include the prior."""
        self.losses: list[float] = []
        self.targets = fold.target.matrix(fold.labels)[:, -fold.target.outputs :].copy()
        self.prior = fold.target.prior(fold.labels)
        self.logits = np.tile(self.prior, (len(fold.rows), 1))
        self.held_logits = np.tile(self.prior, (len(fold.held), 1))

    def advance(self) -> None:
        from sklearn import config_context

        with config_context(skip_parameter_validation=True):  # it costs as much as a small tree
            for _ in range(_ROUNDS_A_JOB):
                pool.checkpoint()
                self._round()

    def _round(self) -> None:
        fold, probabilities = self.fold, self._probabilities(self.logits)
        residuals, curvatures = self.targets - probabilities, probabilities * (1 - probabilities)
        tree = self._grow(residuals, curvatures.sum(axis=1))
        nodes = tree.apply(fold.rows)
        step = _sums(nodes, residuals, tree.node_count) / (_sums(nodes, curvatures, tree.node_count) + _L2)
        step = (self.rate * step).astype(np.float32)
        self.logits += step.take(nodes, axis=0)
        self.steps.append(step[tree.children_left < 0] + (0 if self.grown else self.prior))
        self.grown.append(tree)
        self.held_logits += step.take(tree.apply(fold.held), axis=0)
        self.losses.append(self._held_loss())

    def _probabilities(self, logits: Singles) -> Singles:
        return 0.5 + 0.5 * np.tanh(0.5 * logits) if self.fold.target.width == 2 else softmax(logits)

    def _held_loss(self) -> float:
        """Log loss plus squared error: the floor keeps a few wrong labels from ending the run early."""
        probabilities, labels = self._probabilities(self.held_logits), self.fold.held_labels
        if self.fold.target.width == 2:
            probabilities = np.hstack([1 - probabilities, probabilities])
        right = probabilities[np.arange(len(labels)), labels]
        squares = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * right + 1
        return float((squares - np.log(0.999 * right + 0.001)).sum(dtype=np.float64))

    def _grow(self, residuals: Singles, curvatures: Singles) -> GrownTree:
        """Draw rows by how much they have to teach, and weigh them back (Ibragimov and Gusev, 2019)."""
        from sklearn.tree import DecisionTreeRegressor

        rows = len(residuals)
        needs = np.sqrt(np.einsum("ij,ij->i", residuals, residuals) + 0.1 * curvatures**2) + 1e-9
        chances = needs * (min(max(rows / 2, 200), _SAMPLE * rows**0.5) / needs.sum())
        drawn = np.flatnonzero(self.random.random(rows, np.float32) < chances)
        weights, targets = curvatures[drawn] + _LEAST_WEIGHT, residuals[drawn]
        if targets.shape[1] > MOST_CODES:
            targets = targets @ self.random.standard_normal((targets.shape[1], MOST_CODES), np.float32)
        tree = DecisionTreeRegressor(
            max_leaf_nodes=max(4, round(_LEAVES * rows ** (1 / 3))),
            max_features=math.ceil(self.fold.rows.shape[1] ** _COLUMNS),
            random_state=self.tree_random,
        )
        tree.fit(
            self.fold.rows[drawn],
            (targets / weights[:, None]).astype(np.float64),
            (weights / np.minimum(chances[drawn], 1)).astype(np.float64),
            check_input=False,
        )
        return tree.tree_


def _sums(nodes: Int64s, values: Singles, count: int) -> Floats:
    """Nodes by outputs: the sum of the values of the rows in each node."""
    width = values.shape[1]
    cells = nodes if width == 1 else (nodes[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), count * width).reshape(count, width).astype(np.float64)
