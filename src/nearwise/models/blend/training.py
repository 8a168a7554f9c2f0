"""Fitting the parts of a blend on folds, and weighing them by their held-out answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.blend.boosting import CLASSES, NUMBERS, boost
from nearwise.models.blend.distance import Stretch
from nearwise.models.blend.encoding import Encoding
from nearwise.models.blend.folds import FOLDS, Fold, inner_splits
from nearwise.models.blend.kernel_fit import KernelFit
from nearwise.models.blend.learned import learn
from nearwise.models.blend.mixing import Mixer, Part
from nearwise.models.blend.parts import FoldParts, Parts, with_trend
from nearwise.models.blend.rates import RateLearner
from nearwise.models.blend.trend import Trend
from nearwise.models.plan import Plan
from nearwise.models.splits import Split
from nearwise.models.target import Target
from nearwise.runtime import pool
from nearwise.tables.features import Examples

_FOLD_ROWS = 500_000  # beyond this, more rows gain less than the same time spent on more trees
_MOST_BOOSTED_CLASSES = 64  # a round of boosting costs time for each class, and neighbours do not
_FEWEST_ROWS = 1500  # that a fold learns from, however wide the table or many its classes
_LAST_FITS = 2  # boosters that learn from all the rows, and stop when the folds do
_FOLD_CELLS = 1 << 25  # of a fold's matrix
_CLASS_CELLS = 1 << 22  # rows times classes, of which a booster and the mixing hold several arrays


class Blended(NamedTuple):
    parts: Parts
    folds: list[FoldParts]
    rows: Int64s
    """As many held-out rows as the plan wants."""
    scores: Floats
    """The mix's sum for those rows."""


def fit_parts(examples: Examples, choices: Sequence[Part], plan: Plan) -> Blended:
    """Fit the parts, and weigh those among the `choices`. The rows must be in random order."""
    target, splits = Target.of(examples), inner_splits(examples, plan.seed)
    encoding, learner = Encoding.learn(examples.features), RateLearner(examples, splits)
    rows = encoding.matrix(examples.features)
    if len(learner.rates.sources):
        rows = np.hstack([rows, learner.cross_fitted(np.arange(len(examples)))])
    folds, whole, asked = _cut(examples, rows, splits, learner, plan)
    if target.width > _MOST_BOOSTED_CLASSES:
        choices = [parts for parts in choices if Part.TREES not in parts] or choices
    boosted = learned = None
    if any(Part.TREES in parts for parts in choices):
        schedule = CLASSES if target.names else NUMBERS
        boosted = boost([*folds, *whole], rows, encoding.with_gaps, plan.seed, schedule)
    if any(Part.NEIGHBOURS in parts for parts in choices):
        with progress.task("Learning the distance", None):
            learned = learn(folds, rows, boosted)
        choices = choices if learned else [Part.TREES]

    def trend(fold: Fold) -> Trend | None:
        return None if target.names else Trend.fit(fold)

    def fold_parts(at: int) -> tuple[FoldParts, Floats]:
        own = FoldParts(
            folds[at],
            learned.stretches[at] if learned else None,
            trend(folds[at]) if learned else None,
            boosted.fold_trees[at] if boosted else None,
        )
        near = with_trend(learned.held_out[at], own.trend, own.fold.held) if learned else None
        return own, mixer.terms(near, boosted.held_out[at] if boosted else None)

    mixer = Mixer.of(target)
    found = pool.run(fold_parts, range(len(folds)))
    weights, scores = mixer.weigh([terms for _, terms in found], folds, choices)
    trees = boosted.trees if boosted and Part.TREES in mixer.used(weights) else None
    labelled, line = (examples.labels, target, examples.weights), None
    if learned and Part.NEIGHBOURS in mixer.used(weights):
        stretch, line = learned.stretch, trend(_whole(examples, rows, target))
        neighbours = KernelFit.fit(stretch.points(rows), *labelled, learned.kernel)
    else:
        width = rows.shape[1]
        stretch = Stretch.by_column(trees.importances(width) if trees else np.ones(width), rows)
        neighbours = KernelFit(stretch.points(rows), *labelled)
    parts = Parts(encoding, learner.rates, stretch, neighbours, line, trees, weights)
    return Blended(parts, [own for own, _ in found], asked, np.vstack([np.empty((0, target.width)), *scores]))


def _whole(examples: Examples, rows: Singles, target: Target) -> Fold:
    """A fold that holds nothing out."""
    return Fold(rows, examples.labels, rows[:0], examples.labels[:0], target, 0, examples.weights)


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
        weights = () if examples.weights is None else (examples.weights[taught], examples.weights[asked])
        judges = int(learnable.sum())
        return Fold(own, labels[taught], rows[asked], labels[asked], target, judges, *weights), asked

    # In time order, a first fold knows too little of the past to tell how a model of all of it will do.
    if examples.times is not None:
        splits = [each for each in splits if 3 * len(each.train) >= len(splits[-1].train)]
    splits = plan.enough(splits, least=2) if splits else []
    made = pool.run(fold, range(len(splits)))
    judged = np.concatenate([labels[:0], *(each.head().held_labels for each, _ in made)])
    if not judged.size or not np.ptp(judged):  # they could not tell one choice from another
        made = [(replace(each, judges=0), asked) for each, asked in made]
    # A table that is large enough to need fewer folds gains too little from last fits.
    needed = len(splits) == FOLDS
    lasts = _LAST_FITS if needed or not made or examples.times is not None else 0
    whole = [_whole(examples, rows, target).head(most)] * lasts
    return [each for each, _ in made], whole, np.concatenate([np.empty(0, np.int64), *(at for _, at in made)])
