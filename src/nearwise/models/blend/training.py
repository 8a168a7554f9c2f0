"""Fitting the parts of a blend on folds, and weighing them by their held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.blend import mixing
from nearwise.models.blend.boosting import boost
from nearwise.models.blend.distance import Stretch
from nearwise.models.blend.encoding import Encoding
from nearwise.models.blend.folds import FOLDS, Fold, inner_splits
from nearwise.models.blend.kernel_fit import KernelFit
from nearwise.models.blend.learned import learn
from nearwise.models.blend.rates import RateLearner, Rates
from nearwise.models.plan import Plan
from nearwise.models.splits import Split
from nearwise.models.target import Target
from nearwise.models.trees import Trees
from nearwise.runtime import pool
from nearwise.tables.features import Examples

_FOLD_ROWS = 500_000  # beyond this, more rows gain less than the same time spent on more trees
_MOST_BOOSTED_CLASSES = 64  # a round of boosting costs time for each class, and neighbours do not
_FEWEST_ROWS = 1500  # that a fold learns from, however wide the table or many its classes
_LAST_FITS = 2  # boosters that learn from all the rows, and stop when the folds do
_FOLD_CELLS = 1 << 25  # of a fold's matrix
_CLASS_CELLS = 1 << 22  # rows times classes, of which a booster and the mixing hold several arrays


@dataclass(frozen=True, eq=False)
class Parts:
    """All that a blend has learned."""

    encoding: Encoding
    rates: Rates
    stretch: Stretch
    neighbours: KernelFit
    """Without weight in the mix, it still names the nearest rows."""
    trees: Trees | None
    weights: Floats
    """Of the mix's terms."""


def fit_parts(
    examples: Examples, choices: Sequence[mixing.Terms], plan: Plan
) -> tuple[Parts, Int64s, Floats]:
    """Fit to rows in random order. Also returns as many rows as the plan wants, and their held-out logits."""
    target, splits = Target.of(examples), inner_splits(examples, plan.seed)
    encoding, learner = Encoding.learn(examples.features), RateLearner(examples, splits)
    rows = encoding.matrix(examples.features)
    if len(learner.rates.sources):
        rows = np.hstack([rows, learner.cross_fitted(np.arange(len(examples)))])
    folds, whole, asked = _cut(examples, rows, splits, learner, plan)
    if target.width > _MOST_BOOSTED_CLASSES:
        choices = [terms for terms in choices if not terms[mixing.TREES].any()] or choices
    wanted = np.any(choices, axis=0)
    boosted = learned = None
    if wanted[mixing.TREES].any():
        boosted = boost([*folds, *whole], rows, encoding.with_gaps, plan.seed)
    if wanted[mixing.NEIGHBOURS].any():
        with progress.task("Learning the distance", None):
            learned = learn(folds, rows, boosted)
        choices = choices if learned else [mixing.TREES]

    terms = [
        mixing.terms(learned.held_out[at] if learned else None, boosted.held_out[at] if boosted else None)
        for at in range(len(folds))
    ]
    weights, logits = mixing.weigh(terms, folds, choices, target)
    trees = boosted.trees if boosted and weights[mixing.TREES].any() else None
    if learned and weights[mixing.NEIGHBOURS].any():
        stretch = learned.stretch
        neighbours = KernelFit.fit(stretch.points(rows), examples.labels, target, learned.kernel)
    else:
        stretch = Stretch.by_column(
            trees.importances(rows.shape[1]) if trees else np.ones(rows.shape[1]), rows
        )
        neighbours = KernelFit(stretch.points(rows), examples.labels, target)
    return Parts(encoding, learner.rates, stretch, neighbours, trees, weights), asked, logits


def _cut(
    examples: Examples, rows: Singles, splits: Sequence[Split], learner: RateLearner, plan: Plan
) -> tuple[list[Fold], list[Fold], Int64s]:
    """Returns the folds, further ones that hold nothing out, and the rows that the folds hold out."""
    labels, target = examples.labels, Target.of(examples)
    most = max(_FEWEST_ROWS, min(_FOLD_ROWS, _FOLD_CELLS // rows.shape[1], _CLASS_CELLS // target.width))

    def fold(at: int) -> tuple[Fold, Int64s]:
        split = splits[at]
        taught = np.random.default_rng(at).permutation(split.train)[:most]  # so that samples differ
        own, rates = rows[taught], learner.cross_fitted(split.train)[taught]
        own[:, own.shape[1] - rates.shape[1] :] = rates  # these owe nothing to the fold's held-out labels
        asked = split.test if plan.wanted >= len(rows) else split.test[: int(plan.wanted) // len(splits)]
        learnable = target.learnable(labels[asked], labels[taught])
        asked = asked[np.argsort(~learnable, kind="stable")]
        return Fold(own, labels[taught], rows[asked], labels[asked], target, int(learnable.sum())), asked

    splits = plan.enough(splits, least=2) if splits else []
    made = pool.run(fold, range(len(splits)))
    judged = np.concatenate([labels[:0], *(each.head().held_labels for each, _ in made)])
    if not judged.size or not np.ptp(judged):  # they could not tell one choice from another
        made = [(replace(each, judges=0), asked) for each, asked in made]
    # A table that is large enough to need fewer folds gains too little from last fits.
    needed = len(splits) == FOLDS
    lasts = _LAST_FITS if needed or not made or examples.times is not None else 0
    whole = [Fold(rows[:most], labels[:most], rows[:0], labels[:0], target, 0)] * lasts
    return [each for each, _ in made], whole, np.concatenate([np.empty(0, np.int64), *(at for _, at in made)])
