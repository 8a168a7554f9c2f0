"""A random forest: trees grown in full, each on its own resample of the rows."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from nearwise.kernels import octets
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.kernels.growing import FIELDS, LEFT, START, STOP, Bytes, grow_whole, workspace
from nearwise.models.base import Model, ModelOutput, Schema, class_weights, lead
from nearwise.models.binning import Bins
from nearwise.models.design import Design
from nearwise.models.plan import Plan
from nearwise.models.settings import Settings
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Labels, Numbers, Target
from nearwise.models.trees import ROWS_A_JOB, Grown, Trees, mixes
from nearwise.runtime import pool
from nearwise.tables.features import Examples, Features

TREES = 100  # as in scikit-learn. A split tries the square root of the columns or, for numbers, half of them
_ROWS_A_BATCH = 1 << 13  # small trees are grown several to a call
_SCALING_ROWS = 2000


@dataclass(frozen=True, eq=False)
class ForestModel(Model):
    title = "a random forest"

    design: Design
    trees: Trees

    @classmethod
    def fit(cls, examples: Examples, settings: Settings) -> Self:
        random = np.random.default_rng(settings.seed)
        order = Plan.of(replace(examples, groups=None, times=None)).order
        examples = examples.take(random.permutation(order))
        design, schema = _design(examples.features), Schema.of(examples)
        matrix, weights = design.ordinal(examples.features), class_weights(examples, settings)
        weights = np.ones(len(matrix)) if weights is None else weights[examples.labels]
        bins = Bins.learn(matrix)
        grow = partial(_grow, bins, bins.of(matrix), examples, weights.astype(np.float32), schema.target)
        batches = pool.spans(TREES, min(_ROWS_A_BATCH, len(matrix) * TREES // 4), len(matrix))
        trees = pool.run(lambda job: grow(*job), list(zip(batches, random.spawn(len(batches)), strict=True)))
        return cls(settings, schema, design, Trees.joined(trees))

    def predict(self, features: Features, *, confidence: bool = False) -> ModelOutput:
        def vote(span: slice) -> None:
            totals[span] = self.trees.totals(self.design.ordinal(features.take(span)))

        totals = np.empty((len(features), self.trees.shares.shape[1]))
        pool.run(vote, pool.spans(len(features), ROWS_A_JOB))
        probabilities = totals / len(self.trees.roots)
        if not self.schema.classes:
            return ModelOutput.of_numbers(probabilities[:, 0])
        if not confidence:
            return ModelOutput(probabilities)
        # Votes come in steps. Between rows with equal votes, the more typical one is the safer.
        novelty = self.design.novelty(features)
        margins = lead(probabilities) + 0.5 / len(self.trees.roots) / (1 + novelty)
        return ModelOutput(probabilities, confidence=margins, novelty=novelty)

    def contributions(self, features: Features, answers: Labels) -> Floats:
        outputs = answers if self.schema.classes else np.zeros(len(features), np.int32)
        scoring = np.eye(self.trees.shares.shape[1])
        credits = self.trees.contributions(self.design.ordinal(features), outputs, scoring)
        return credits[:, np.argsort([*self.design.numeric, *self.design.rankings])] / len(self.trees.roots)

    def arrays(self) -> Arrays:
        return {**self.design.arrays(), **self.trees._asdict()}

    @classmethod
    def restore(cls, settings: Settings, schema: Schema, arrays: Arrays) -> Self:
        ends = (0, 1) if schema.classes else (-1e50, 1e50)
        shares = checked(arrays, "shares", np.float64, (None, len(schema.classes) or 1), *ends)
        trees = Trees.restore(arrays, len(schema.columns), shares)
        return cls(settings, schema, Design.restore(schema, arrays), trees)


def _design(features: Features) -> Design:
    """Numbers are centred on a middle value, so that an outlier costs the others none of their digits."""
    design = Design.learn(features)
    if features.image:
        return design
    ordered = np.sort(features.values[:_SCALING_ROWS, design.numeric].astype(np.float64), axis=0)
    known, columns = np.count_nonzero(ordered == ordered, axis=0), np.arange(len(design.numeric))
    # A sentinel may be the commonest value, so each distinct value counts once.
    ranks = np.cumsum(np.diff(ordered / 2, axis=0, prepend=np.nan) > 0, axis=0)
    middle = ordered[np.minimum((2 * ranks < ranks[-1] - 1).sum(axis=0), np.maximum(known, 1) - 1), columns]
    scales = np.minimum(design.scales, np.fmax(np.abs(middle), 1))
    return replace(design, centres=np.nan_to_num(middle), scales=scales)


def _grow(
    bins: Bins,
    binned: Bytes,
    examples: Examples,
    weights: Singles,
    target: Target,
    batch: slice,
    random: np.random.Generator,
) -> Trees:
    """Grow a batch of trees. Rows are drawn by the examples' weights, and then count by `weights`."""
    (columns, rows), trees, labels = binned.shape, batch.stop - batch.start, examples.labels
    odds = None if examples.weights is None else examples.weights / examples.weights.sum()
    resamples = random.choice(rows, (trees, rows), p=odds)
    times = np.bincount((resamples + rows * np.arange(trees)[:, None]).ravel())
    taken = np.flatnonzero(times)
    tree, drawn = np.divmod(taken.astype(np.int32), np.int32(rows))
    if target.names:
        lines = mixes(trees, target.width, random).reshape(-1, octets.WIDTH)
        stats = lines.take(tree * target.width + labels[drawn], axis=0)
    else:
        stats = np.zeros((len(drawn), octets.WIDTH), np.float32)
        stats[:, 1 : 1 + target.width] = target.matrix(labels)[drawn]
    stats[:, 0] = 1
    stats *= weights[drawn, None]
    stats *= times[taken, None].astype(np.float32)

    nodes, ends = np.empty((2 * len(drawn) + 2, FIELDS), np.int32), tree.searchsorted(np.arange(trees + 1))
    nodes[:trees, START], nodes[:trees, STOP] = ends[:-1], ends[1:]
    room = workspace(columns, int(random.integers(2**63)))
    gains, tried = np.empty(len(nodes), np.float32), math.isqrt(columns) if target.names else -(-columns // 2)
    while not (count := grow_whole(binned, drawn, stats, nodes, gains, trees, tried, *room)):
        pool.checkpoint()
    nodes = nodes[:count]

    starts = nodes[nodes[:, LEFT] == 0, START]
    leaf = np.zeros(len(drawn), np.int64)
    leaf[starts] = 1
    leaf = leaf.cumsum() - 1  # the leaves are numbered in the order of their rows
    sizes = np.bincount(leaf, stats[:, 0])
    if isinstance(target, Numbers):
        means = np.bincount(leaf, stats[:, 0] * target.tamed(labels)[drawn]) / sizes
        links, shares = np.arange(len(sizes)), means[:, None]
    else:
        links, shares = _class_shares(leaf, labels[drawn], stats[:, 0], target.width)
    grown, own = Grown(nodes, np.arange(trees)), leaf[starts]
    return Trees.of(grown, bins.edges, links[own], shares, sizes[own].astype(np.float32))


def _class_shares(leaf: Int64s, labels: Labels, weights: Singles, classes: int) -> tuple[Int64s, Floats]:
    """Each leaf's row in a table of class shares, and that table. Pure leaves share one row a class."""
    links = np.empty(leaf[-1] + 1, np.int64)
    links[leaf] = labels
    mixed = np.unique(leaf[labels != links[leaf]])
    links[mixed] = classes + np.arange(len(mixed))
    among = np.flatnonzero(links[leaf] >= classes)
    shares = np.eye(classes + len(mixed), classes)
    np.add.at(shares, (links[leaf[among]], labels[among]), weights[among])
    return links, shares / shares.sum(axis=1, keepdims=True)
