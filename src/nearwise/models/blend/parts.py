"""What a blend has learned, and how its parts make one answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwise.kernels.arrays import Floats, Singles
from nearwise.models.blend.distance import Stretch
from nearwise.models.blend.encoding import Encoding
from nearwise.models.blend.folds import Fold
from nearwise.models.blend.gradients import smooth
from nearwise.models.blend.kernel_fit import KernelFit
from nearwise.models.blend.mixing import Mixer, Part, mixed
from nearwise.models.blend.rates import Rates
from nearwise.models.blend.trend import Trend
from nearwise.models.trees import ROWS_A_JOB, Trees
from nearwise.runtime import pool
from nearwise.tables.features import Features


@dataclass(frozen=True, eq=False)
class Parts:
    """All that a blend has learned."""

    encoding: Encoding
    rates: Rates
    stretch: Stretch
    neighbours: KernelFit
    """Without weight in the mix, it still names the nearest rows."""
    trend: Trend | None
    """Only for numbers, and only where the neighbours have weight."""
    trees: Trees | None
    weights: Floats
    """The weight of each of the mixer's terms."""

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
            near = with_trend(self.neighbours.scores(self.stretch.points(rows)), self.trend, rows)
        if near is None and boosted is None:  # nothing beat guessing the mean
            boosted = np.zeros((len(rows), self.neighbours.target.width))
        return mixed(self.mixer.terms(near, boosted), self.weights)


def with_trend(near: Floats, trend: Trend | None, rows: Singles) -> Floats:
    """The neighbours' scores, followed by those of any trend."""
    return np.hstack([near, trend.scores(rows)]) if trend else near


@dataclass(frozen=True, eq=False)
class FoldParts:
    """What was learned without one fold's held-out rows."""

    fold: Fold
    stretch: Stretch | None
    trend: Trend | None
    trees: Trees | None
