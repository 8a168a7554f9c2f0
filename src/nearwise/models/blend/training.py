"""Fitting the parts of a blend on folds, and weighing them by their held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.blend import mixing
from nearwise.models.blend.boosting import boost
from nearwise.models.blend.distance import Stretch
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
    encoded = encoding.matrix(examples.features)
    rows = _beside(encoded, learner.cross_fitted(np.arange(len(examples))))
    most = max(1000, min(_FOLD_ROWS, _FOLD_CELLS // rows.shape[1], _CLASS_CELLS // classes))
    while len(splits) > 2 and sum(len(split.test) for split in splits[1:]) >= held:
        splits = splits[1:]  # fewer folds hold out enough rows; in time order the latest stay
    samples = [
        _sample(split, most, held if held >= len(rows) else -(-held // len(splits)), at)
        for at, split in enumerate(splits)
    ]

    def fold(at: int) -> Fold:
        taught, asked = samples[at].train, samples[at].test
        own = _beside(encoded[taught], learner.cross_fitted(splits[at].train)[taught])
        return Fold(own, examples.labels[taught], rows[asked], examples.labels[asked], classes)

    folds = pool.run(fold, range(len(splits)))
    # A booster on rows from the whole table adds nothing where the folds have as many, unless it is later.
    sated = folds and len(folds[-1].rows) == most and examples.times is None
    whole = (
        [] if sated else [Fold(rows[:most], examples.labels[:most], rows[:0], examples.labels[:0], classes)]
    )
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
    positions = np.concatenate([np.empty(0, np.int64), *(sample.test for sample in samples)])
    return Parts(encoding, learner.rates, stretch, neighbours, trees, weights), positions, logits


def _sample(split: Split, taught: int, asked: int, seed: int) -> Split:
    """Each fold draws its own training rows, so that their small samples differ."""
    return Split(np.random.default_rng(seed).permutation(split.train)[:taught], split.test[:asked])


def _beside(encoded: Singles, rates: Singles) -> Singles:
    return np.hstack([encoded, rates]) if rates.shape[1] else encoded
