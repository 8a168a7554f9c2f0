"""The trees' part of the blend: gradient boosting, with one tree a round for all classes.

A booster runs on each fold, side by side, until the folds' held-out rows stop gaining.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise import progress
from nearwise.kernels import octets
from nearwise.kernels.arrays import Floats, Int32s, Singles
from nearwise.kernels.boosting import boost_rounds
from nearwise.kernels.growing import COLUMN, FIELDS, LEFT, SIZE, workspace
from nearwise.models.binning import EDGE_ROWS, Bins
from nearwise.models.blend.folds import WIDE, Fold, best_for_others
from nearwise.models.trees import Grown, Trees, mixes
from nearwise.runtime import pool


class Schedule(NamedTuple):
    """How boosting proceeds. The values were chosen on the benchmark's tuning tables."""

    rate: float = 0.15
    most_rounds: int = 800
    least_gain: float = 0.002
    """Boosting stops unless the last few rounds lower the held-out loss by this share."""
    negligible: float = 1e-4
    """They must gain this amount besides, which matters where the loss nears 0."""
    sample: float = 20
    """A tree sees this times the square root of the rows, and at most half of them."""
    leaves: float = 1.6
    """A tree's leaves number this times the cube root of the rows."""
    l2: float = 0.3
    """Added to a leaf's curvature, so that a leaf of few or settled rows takes a short step."""
    least_weight: float = 0.0
    """A split that parts off less than this weight gains less."""


CLASSES = Schedule()
NUMBERS = Schedule(
    rate=0.1, most_rounds=1600, least_gain=0.0005, negligible=1e-6, sample=40, l2=2.0, least_weight=3.0
)
ROUGH = Schedule(most_rounds=160, negligible=1e-6, leaves=0.6, l2=10.0, least_weight=20.0)
"""For labels that are mostly noise."""

_LAST_SAY, _LAST_ROUNDS = 2, 1.25  # a booster of all the rows counts double, and keeps more of its rounds
_PATIENCE = 2  # the jobs over which the gain is measured
_SURE_FROM = 50_000  # the least gain shrinks beyond so many rows, where a small one is no longer chance
_LEAST_SHARE = 1 / 12  # of the rows, that a tree sees
_MOST_LEAVES = 64  # a node's number fits a byte
_COLUMNS = 0.55  # a split is sought among the columns to this power
_ROUNDS_A_JOB = 8  # between looks at the held-out loss
_UNJUDGED_JOBS = 8  # where no held-out row can tell when to stop

View = Callable[[Singles], Singles]
"""Gives encoded rows as the trees see them."""


@dataclass(frozen=True, eq=False)
class Boosted:
    trees: Trees
    """The final model's trees. Their totals are the target's `outputs`."""
    fold_trees: list[Trees]
    """The trees of each fold that holds rows out."""
    held_out: list[Floats]
    """Their scores for those rows."""


def boost(folds: Sequence[Fold], rows: Singles, view: View, seed: int, schedule: Schedule) -> Boosted:
    """Boost on each fold. `rows` are all the training rows, and folds that hold nothing out come last."""
    bins = Bins.learn(view(rows[:EDGE_ROWS]))
    most = max(len(fold.rows) for fold in folds)
    seeds = np.random.SeedSequence(seed).generate_state(len(folds)).tolist()
    boosters = pool.run(lambda at: _Booster(folds[at], bins, view, seeds[at], schedule), range(len(folds)))
    judges, asked = sum(fold.judges for fold in folds), [each for each in boosters if len(each.fold.held)]
    jobs = schedule.most_rounds // _ROUNDS_A_JOB if judges else _UNJUDGED_JOBS
    with progress.task("Growing trees", jobs) as advance:
        for _ in range(jobs):
            pool.run(_Booster.advance, boosters[::-1])
            advance(1)
            losses = np.sum([booster.losses for booster in asked], axis=0)
            if judges and _stalled(losses / judges, most, schedule):
                break
    *own, best = best_for_others([each.losses for each in asked]) if judges else [jobs - 1] * (len(asked) + 1)

    def answers(at: int) -> tuple[Trees, Floats]:
        trees = asked[at].trees(own[at] + 1)
        totals = trees.totals(view(folds[at].held))
        return trees, folds[at].target.widened(totals)

    found = pool.run(answers, range(len(asked)))
    # In time order the first folds know little of the past.
    kept = [booster for booster in boosters if 3 * len(booster.fold.rows) >= 2 * most]
    lasts = [not len(booster.fold.held) for booster in kept]
    parts, says = [], np.where(lasts, _LAST_SAY, 1)
    for booster, last, say in zip(kept, lasts, says, strict=True):
        own_trees = booster.trees(round((best + 1) * (_LAST_ROUNDS if last else 1)))
        parts.append(own_trees._replace(shares=own_trees.shares * say / says.sum()))
    trees = Trees.joined(parts)
    return Boosted(trees, [each for each, _ in found], [each for _, each in found])


def _stalled(losses: Floats, rows: int, schedule: Schedule) -> bool:
    """Whether the last jobs have gained next to nothing."""
    gain, best = schedule.least_gain * min(1, _SURE_FROM / rows), losses[:-_PATIENCE].min(initial=np.inf)
    return bool(losses[-_PATIENCE:].min() > best * (1 - gain) - schedule.negligible)


class _Booster:
    """One fold's trees, and the scores that they give its rows so far."""

    def __init__(self, fold: Fold, bins: Bins, view: View, seed: int, schedule: Schedule) -> None:
        self.schedule, self.weights = schedule, fold.row_weights
        self.fold, self.bins, self.random = fold, bins, np.random.default_rng(seed)
        self.judges = fold.head()
        self.columns = fold.most_relevant(WIDE)
        """The encoded columns that its trees may test."""
        self.binned = np.hstack([bins.of(view(rows)) for rows in (fold.rows, self.judges.held)])[self.columns]
        self.targets = fold.target.matrix(fold.labels)[:, -fold.target.outputs :].T.copy()
        self.prior = fold.target.prior(fold.labels, fold.weights)
        self.scores = np.repeat(self.prior[:, None], self.binned.shape[1], axis=1)
        self.luck = self.random.random(2 * len(fold.rows), np.float32)
        self.grown: list[tuple[Int32s, Singles]] = []
        """The `trees` and `steps` of each job."""
        self.losses: list[float] = []
        """After each job, the summed loss of the fold's judges."""

    def advance(self) -> None:
        """Do one job: grow a few more trees, and note the judges' loss."""
        (outputs, rows), columns, schedule = self.targets.shape, len(self.columns), self.schedule
        nodes = 2 * min(_MOST_LEAVES, max(4, round(schedule.leaves * rows ** (1 / 3)))) - 1
        trees = np.zeros((_ROUNDS_A_JOB, nodes, FIELDS), np.int32)
        steps = np.zeros((_ROUNDS_A_JOB, outputs + 1, nodes), np.float32)
        sample = min(max(rows / 2, 200), max(schedule.sample * rows**0.5, _LEAST_SHARE * rows))
        room = (
            *(np.empty(shape, np.float32) for shape in ((outputs, rows), rows, rows)),
            np.empty(rows + 1, np.int32),
            np.empty((max(rows, nodes), octets.WIDTH), np.float32),
            np.empty(self.binned.shape[1], np.uint8),
            np.empty(nodes, np.float32),
            *workspace(columns, int(self.random.integers(2**63))),
        )
        rate, l2, least, size = map(np.float32, (schedule.rate, schedule.l2, schedule.least_weight, sample))
        rule = (self.fold.target.softmax, rate, l2, least, size, math.ceil(columns**_COLUMNS), self.luck)
        for span in pool.spans(_ROUNDS_A_JOB, 1 << 22, self.scores.size):
            pool.checkpoint()
            mixed = mixes(span.stop - span.start, outputs, self.random).reshape(-1, octets.WIDTH)
            rounds = (mixed, trees[span], steps[span])
            boost_rounds(self.binned, self.targets, self.weights, self.scores, *rule, *rounds, *room)
        self.grown.append((trees, steps))
        losses = self.fold.target.fit_losses(self.scores[:, rows:], self.judges.held_labels)
        self.losses.append(float(losses[self.fold.jury].sum(dtype=np.float64)))

    def trees(self, jobs: int) -> Trees:
        """The trees of the first so many jobs."""
        nodes, steps = (np.concatenate(parts) for parts in zip(*self.grown[:jobs], strict=True))
        steps[0, :-1] += self.prior[:, None]
        nodes[:, :, COLUMN] = self.columns[nodes[:, :, COLUMN]]
        used = nodes[:, :, SIZE] > 0
        steps = steps.transpose(0, 2, 1)[used]
        grown = Grown.of_single_trees(nodes[used], used.sum(axis=1))
        leaves = grown.nodes[:, LEFT] == 0
        shares = steps[leaves, :-1].astype(np.float64)
        return Trees.of(grown, self.bins.edges, np.arange(len(shares)), shares, steps[leaves, -1])
