"""Fitting the parts of a blend on folds, and weighing them by their held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.blend import mixing
from nearwise.models.blend.boosting import boost
from nearwise.models.blend.distance import SAMPLE, Stretch
from nearwise.models.blend.encoding import Encoding
from nearwise.models.blend.folds import Fold, inner_splits
from nearwise.models.blend.kernel_fit import KernelFit
from nearwise.models.blend.learned import learn
from nearwise.models.blend.rates import RateLearner, Rates
from nearwise.models.blend.targets import Singles
from nearwise.models.splits import Split
from nearwise.models.trees import Trees
from nearwise.runtime import pool
from nearwise.tables.features import Examples

_FOLD_ROWS = 250_000  # beyond this, more rows gain less than the same time spent on more trees
_MOST_BOOSTED_CLASSES = 64  # a round of boosting costs time for each class, and neighbours do not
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


def train(
    examples: Examples, choices: Sequence[mixing.Terms], held: int, seed: int
) -> tuple[Parts, Int64s, Floats]:
    """Fit to rows in random order. Also returns some `held` of the rows, and their held-out logits."""
    classes, splits = len(examples.classes), inner_splits(examples, seed)
    encoding, learner = Encoding.learn(examples.features), RateLearner(examples, splits)
    rows = encoding.matrix(examples.features)
    if len(learner.rates.sources):
        rows = np.hstack([rows, learner.cross_fitted(np.arange(len(examples)))])
    folds, whole, asked = _cut(examples, rows, splits, learner, held)
    if classes > _MOST_BOOSTED_CLASSES:
        choices = [terms for terms in choices if not terms[mixing.TREES].any()] or choices
    wanted = np.any(choices, axis=0)
    with progress.task("Learning the distance", None):
        learned = learn(folds, rows) if wanted[mixing.NEIGHBOURS].any() else None
    boosted = boost([*folds, *whole], seed) if wanted[mixing.TREES].any() else None

    terms = [
        mixing.terms(learned.held_out[at] if learned else None, boosted.held_out[at] if boosted else None)
        for at in range(len(folds))
    ]
    weights, logits = mixing.weigh(terms, folds, choices, classes)
    trees = boosted.trees if boosted and weights[mixing.TREES].any() else None
    if learned and weights[mixing.NEIGHBOURS].any():
        stretch = learned.stretch
        neighbours = KernelFit.fit(stretch.points(rows), examples.labels, classes, learned.kernel)
    else:
        stretch = Stretch.by_column(boosted.importances if boosted else np.ones(rows.shape[1]), rows)
        neighbours = KernelFit(stretch.points(rows), examples.labels, classes)
    return Parts(encoding, learner.rates, stretch, neighbours, trees, weights), asked, logits


def _cut(
    examples: Examples, rows: Singles, splits: Sequence[Split], learner: RateLearner, held: int
) -> tuple[list[Fold], list[Fold], Int64s]:
    """The folds; one that holds nothing out, if no fold would learn from the last rows; the held-out rows."""
    labels, classes = examples.labels, len(examples.classes)
    most = max(SAMPLE, min(_FOLD_ROWS, _FOLD_CELLS // rows.shape[1], _CLASS_CELLS // classes))
    while len(splits) > 2 and sum(len(split.test) for split in splits[1:]) >= held:
        splits = splits[1:]  # fewer folds hold out enough rows; in time order the latest stay
    asked = [split.test if held >= len(rows) else split.test[: held // len(splits)] for split in splits]

    def fold(at: int) -> Fold:
        taught = np.random.default_rng(at).permutation(splits[at].train)[:most]  # so that samples differ
        own, rates = rows[taught], learner.cross_fitted(splits[at].train)[taught]
        own[:, own.shape[1] - rates.shape[1] :] = rates  # these owe nothing to the fold's held-out labels
        return Fold(own, labels[taught], rows[asked[at]], labels[asked[at]], classes)

    folds = pool.run(fold, range(len(splits)))
    whole = []
    if not folds or examples.times is not None:
        whole.append(Fold(rows[:most], labels[:most], rows[:0], labels[:0], classes))
    return folds, whole, np.concatenate([np.empty(0, np.int64), *asked])
