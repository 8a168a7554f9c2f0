"""k-means for many values of k at once: where each run starts.

A good solution for k is nearly one for k + 1 and for k - 1, so neighbouring values of k lend each other their
centres, and a few fresh starts do the work of many.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.cluster.lloyd import Clustering, lloyd
from nearwise.commands.cluster.rows import Rows
from nearwise.kernels.arrays import Floats, Int64s, Matrix
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread

Start = Matrix | int
"""Centres, or how many to draw by k-means++."""

STARTS = 20  # twice the ten that scikit-learn's KMeans long had as its default
SAMPLE_ROWS = 10_000
"""With more rows than this, starts compete on a sample, and the winners then run on all rows."""

_CELLS_FOR_THREADS = 20_000  # a smaller run spends its time in Python, where threads only take turns


@dataclass(frozen=True, eq=False)
class _Points:
    """Weighted rows, and the ways to start and to improve a run of k-means on them."""

    rows: Rows
    weights: Floats
    random: np.random.Generator

    def lloyd(self, starts: Sequence[Start], advance: progress.Advance = lambda _: None) -> list[Clustering]:
        """Iterate from each start. One thread a run makes the sums the same for any number of threads."""

        def run(job: tuple[Start, np.random.Generator]) -> Clustering:
            start, random = job
            found = lloyd(
                self.rows, self.weights, self._drawn(start, random) if isinstance(start, int) else start
            )
            advance(1)
            return found

        with pool.threads(1 if self.rows.values.size < _CELLS_FOR_THREADS else None):
            return pool.run(run, list(zip(starts, self.random.spawn(len(starts)), strict=True)))

    def grown(self, clustering: Clustering, k: int) -> Matrix:
        """Add centres until there are k."""
        added = self._added(clustering.errors, k - len(clustering.centres), 24, self.random)
        return np.concatenate([clustering.centres, self.rows.values[added]])

    def _drawn(self, k: int, random: np.random.Generator) -> Matrix:
        """Draw k centres by greedy k-means++."""
        first = _draw(self.weights, 1, random)
        others = self._added(self._distances(first)[0], k - 1, 2 + int(math.log(k)), random)
        return self.rows.values[[*first, *others]]

    def _added(self, errors: Matrix, count: int, tries: int, random: np.random.Generator) -> list[int]:
        """Choose rows for further centres. Each is the best of `tries` rows, drawn by their error."""
        added = []
        for _ in range(count):
            pool.checkpoint()
            drawn = _draw(errors * self.weights, tries, random)
            remaining = np.minimum(self._distances(drawn), errors)
            best = (remaining @ self.weights).argmin()
            added.append(drawn[best])
            errors = remaining[best]
        return added

    def _distances(self, some: NDArray[np.intp]) -> Matrix:
        return self.rows.distances(self.rows.values[some])

    def merged(self, clustering: Clustering, k: int) -> Matrix:
        """Merge the pairs of centres that cost least (Ward's rule), until there are k."""
        centres = clustering.centres.astype(np.float64)
        mass = np.bincount(clustering.groups, self.weights, len(centres)) + 1e-12
        while len(centres) > k:
            costs = Rows(centres).distances(centres) / np.add.outer(1 / mass, 1 / mass)
            np.fill_diagonal(costs, np.inf)
            kept, gone = pair = list(np.unravel_index(costs.argmin(), costs.shape))
            centres[kept] = np.average(centres[pair], axis=0, weights=mass[pair])
            mass[kept] += mass[gone]
            centres, mass = np.delete(centres, gone, axis=0), np.delete(mass, gone)
        return centres

    def perturbed(self, clustering: Clustering, more: int) -> Clustering:
        """Add centres and take as many away, which moves centres to where they are missed."""
        k = len(clustering.centres)
        (wider,) = self.lloyd([self.grown(clustering, min(k + more, len(self.rows)))])
        return _best([clustering, *self.lloyd([self.merged(wider, k)])])

    def sample(self, count: int) -> "_Points":
        """Draw a weighted sample. Far rows hold much of the SSE, so they are likelier and weigh less."""
        if len(self.rows) <= count:
            return self
        spread = self.rows.squares * self.weights
        chances = np.minimum(count / 2 * (spread / spread.sum() + self.weights / self.weights.sum()), 1)
        kept = self.random.random(len(chances)) < chances
        return _Points(
            replace(self.rows, values=self.rows.values[kept]), self.weights[kept] / chances[kept], self.random
        )


def _draw(chances: Floats, count: int, random: np.random.Generator) -> NDArray[np.intp]:
    ends = chances.cumsum()
    drawn: NDArray[np.intp] = ends[:-1].searchsorted(random.random(count) * ends[-1], "right")
    return drawn


def _best(clusterings: Sequence[Clustering]) -> Clustering:
    return min(clusterings, key=lambda clustering: clustering.sse)


def _compete(points: _Points, ks: Sequence[int], advance: progress.Advance) -> list[Clustering]:
    """The best clustering for each k, from a pass up the values of k, one down and one up again."""
    found: dict[int, Clustering] = {}
    for k in ks:
        # A few centres can lie quite differently from one k to the next, so small k get more fresh starts.
        lent = [points.grown(found[k - 1], k)] if k - 1 in found else []
        fresh = 1 if k == 1 else max(1, STARTS // k) if lent else STARTS
        found[k] = points.perturbed(_best(points.lloyd([*lent, *[k] * fresh])), 3)
        advance(1)
    for k in reversed(ks):
        if k + 1 in found:
            found[k] = _best([found[k], *points.lloyd([points.merged(found[k + 1], k)])])
        found[k] = points.perturbed(found[k], k // 2 + 1)
    for k in ks:
        if k - 1 in found:
            found[k] = _best([found[k], *points.lloyd([points.grown(found[k - 1], k)])])
    return list(found.values())


def sweep(rows: Rows, weights: Int64s, ks: Sequence[int], seed: int) -> list[Clustering]:
    """Cluster distinct rows that lie around 0 and occur `weights` times, for each of the ascending `ks`."""
    points = _Points(rows, weights.astype(np.float64), np.random.default_rng(seed))
    sample = points.sample(max(SAMPLE_ROWS, 100 * ks[-1]))
    with progress.task("Clustering", len(ks) * (1 if sample is points else 2)) as advance, one_blas_thread():
        found = _compete(sample, ks, advance)
        if sample is not points:
            found = points.lloyd([clustering.centres for clustering in found], advance)
        for step in range(1, len(ks)):
            if found[step].sse > found[step - 1].sse:  # adding centres to the last solution cannot do worse
                (found[step],) = points.lloyd([points.grown(found[step - 1], ks[step])])
    return found
