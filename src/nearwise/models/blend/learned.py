"""The neighbours' part of the blend: a distance and a kernel, both chosen on the folds."""

from collections.abc import Sequence
from dataclasses import dataclass

from nearwise.kernels.arrays import Floats, Singles
from nearwise.models.blend.boosting import Boosted
from nearwise.models.blend.distance import JUDGES, SAMPLE, Stretch, learn_stretches, squared_error
from nearwise.models.blend.folds import Fold, best_for_others
from nearwise.models.blend.kernel_fit import USUAL, WHOLE, Kernel, KernelFit, distances, likeness, solve
from nearwise.runtime import pool

# From trusting every label to smoothing noisy ones. Chosen on the benchmark's tuning tables.
_KERNELS = (USUAL, Kernel(3, 0.003), Kernel(3, 0.2), Kernel(0.5, 0.02), Kernel(0.5, 0.5))
_OUTCLASSED = 4  # with so many times the trees' squared error, neighbours would get no weight
_LOCAL_JUDGES = 400  # fewer, since each costs a fit for every kernel


@dataclass(frozen=True, eq=False)
class Learned:
    stretch: Stretch
    kernel: Kernel
    stretches: list[Stretch]
    """Each fold's own stretch."""
    held_out: list[Floats]
    """Each fold's scores for its held-out rows."""


def learn(folds: Sequence[Fold], rows: Singles, rival: Boosted | None) -> Learned | None:
    """Choose a distance and a kernel for all the `rows`. None if the `rival` trees are plainly better."""
    hints = pool.run(lambda trees: trees.importances(rows.shape[1]), rival.fold_trees) if rival else []
    *stretches, stretch = learn_stretches(folds, rows, hints)
    if not folds:
        return Learned(stretch, USUAL, [], [])
    local = len(rows) > WHOLE
    trials = pool.run(lambda at: _Trial(folds[at], stretches[at], local), range(len(folds)))
    *own, best = best_for_others([trial.losses for trial in trials])
    if rival:
        pairs = zip(rival.held_out, (trial.judges for trial in trials), strict=True)
        theirs = sum(squared_error(fold.target.fitted(logits[: fold.judges]), fold) for logits, fold in pairs)
        if sum(trial.losses[best] for trial in trials) > _OUTCLASSED * theirs:
            return None
    held_out = pool.run(lambda at: trials[at].scores(_KERNELS[own[at]]), range(len(folds)))
    return Learned(stretch, _KERNELS[best], stretches, held_out)


class _Trial:
    """One fold under its stretch, with each kernel's loss on a sample."""

    def __init__(self, fold: Fold, stretch: Stretch, local: bool) -> None:
        self.fold, self.points, self.queries = fold, stretch.points(fold.rows), stretch.points(fold.held)
        self.local = KernelFit(self.points, fold.labels, fold.target, fold.weights) if local else None
        self.judges = judges = fold.head(SAMPLE, _LOCAL_JUDGES if local else JUDGES)
        queries = self.queries[: len(judges.held)]
        if self.local:
            found = self.local.neighbours(queries)
            scores = [self.local.local_scores(found, kernel) for kernel in _KERNELS]
        else:
            teachers, targets = self.points[: len(judges.rows)], fold.target.matrix(judges.labels)
            among, apart = distances(teachers, teachers), distances(queries, teachers)
            prior = targets.mean(axis=0)
            scores = [
                likeness(apart, kernel) @ solve(likeness(among, kernel), targets - prior, kernel) + prior
                for kernel in _KERNELS
            ]
        self.losses = [squared_error(each, judges) for each in scores]

    def scores(self, kernel: Kernel) -> Floats:
        if self.local:
            return self.local.local_scores(self.local.neighbours(self.queries), kernel)
        fold = self.fold
        return KernelFit.fit(self.points, fold.labels, fold.target, fold.weights, kernel).scores(self.queries)
