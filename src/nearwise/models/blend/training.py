"""Fitting the parts of a blend on folds, and weighing them by their held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise import progress
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.blend.boosting import CLASSES, NUMBERS, boost
from nearwise.models.blend.distance import Stretch
from nearwise.models.blend.encoding import Encoding
from nearwise.models.blend.folds import FOLDS, Fold, inner_splits
from nearwise.models.blend.gradients import smooth
from nearwise.models.blend.kernel_fit import KernelFit
from nearwise.models.blend.learned import learn
from nearwise.models.blend.mixing import Mixer, Part, mixed
from nearwise.models.blend.rates import RateLearner, Rates
from nearwise.models.blend.trend import Trend
from nearwise.models.plan import Plan
from nearwise.models.splits import Split
from nearwise.models.target import Target
from nearwise.models.trees import ROWS_A_JOB, Trees
from nearwise.runtime import pool
from nearwise.tables.features import Examples, Features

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
    trend: Trend | None
    """For numbers, it goes with the neighbours."""
    trees: Trees | None
    weights: Floats
    """Of the mix's terms."""

    @cached_property
    def mixer(self) -> Mixer:
        return Mixer.of(self.neighbours.target)

    @cached_property
    def used(self) -> Part:
        return self.mixer.used(self.weights)

    @cached_property
    def smooth_fit(self) -> KernelFit:
        return smooth(self.neighbours)

    def encoded(self, features: Features) -> Singles:
        return np.hstack([self.encoding.matrix(features), self.rates.matrix(features)])

    def scores(self, rows: Singles) -> Floats:
        """The mix's sum for some encoded rows."""
        near = boosted = None
        if trees := self.trees:
            spans = pool.spans(len(rows), ROWS_A_JOB // 4)
            totals = pool.run(lambda span: trees.totals(self.encoding.with_gaps(rows[span])), spans)
            boosted = self.neighbours.target.widened(np.concatenate(totals))
        if Part.NEIGHBOURS in self.used:
            near = _beside(self.neighbours.scores(self.stretch.points(rows)), self.trend, rows)
        if near is None and boosted is None:  # nothing beat guessing the mean
            boosted = np.zeros((len(rows), self.neighbours.target.width))
        return mixed(self.mixer.terms(near, boosted), self.weights)


def _beside(near: Floats, trend: Trend | None, rows: Singles) -> Floats:
    return np.hstack([near, trend.scores(rows)]) if trend else near


def fit_parts(examples: Examples, choices: Sequence[Part], plan: Plan) -> tuple[Parts, Int64s, Floats]:
    """Fit to rows in random order. Also returns as many rows as the plan wants, and their held-out scores."""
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

    def terms(at: int) -> Floats:
        near = _beside(learned.held_out[at], trend(folds[at]), folds[at].held) if learned else None
        return mixer.terms(near, boosted.held_out[at] if boosted else None)

    mixer = Mixer.of(target)
    weights, scores = mixer.weigh(pool.run(terms, range(len(folds))), folds, choices)
    trees = boosted.trees if boosted and Part.TREES in mixer.used(weights) else None
    labelled, line = (examples.labels, target, examples.weights), None
    if learned and Part.NEIGHBOURS in mixer.used(weights):
        stretch, line = learned.stretch, trend(_whole(examples, rows, target))
        neighbours = KernelFit.fit(stretch.points(rows), *labelled, learned.kernel)
    else:
        stretch = Stretch.by_column(
            trees.importances(rows.shape[1]) if trees else np.ones(rows.shape[1]), rows
        )
        neighbours = KernelFit(stretch.points(rows), *labelled)
    parts = Parts(encoding, learner.rates, stretch, neighbours, line, trees, weights)
    return parts, asked, np.vstack([np.empty((0, target.width)), *scores])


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
        return Fold(
            own, labels[taught], rows[asked], labels[asked], target, int(learnable.sum()), *weights
        ), asked

    # In time order, a first fold knows too little of the past to tell how a model of all of it will do.
    splits = [
        each for each in splits if 3 * len(each.train) >= len(splits[-1].train) or examples.times is None
    ]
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
