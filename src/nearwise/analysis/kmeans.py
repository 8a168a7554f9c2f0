"""k-means for many values of k at once. scikit-learn iterates; what is ours is where each run starts.

A good solution for k is nearly one for k + 1 and for k - 1, so neighbouring values of k lend each other their
centres, and a few fresh starts do the work of many.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from nearwise import progress
from nearwise.kernels import pool
from nearwise.kernels.blas import libraries, one_blas_thread
from nearwise.models.design import blocks

Matrix = NDArray[np.floating[Any]]
Start = Matrix | int
"""Centres, or how many to draw by k-means++."""

STARTS = 20
TRIAL_ROWS = 10_000
"""With more rows than this, starts compete on a sample, and the winners then run on all rows."""


@dataclass(frozen=True, eq=False)
class Clustering:
    centres: Matrix
    groups: NDArray[np.int32]
    sse: float


@dataclass(frozen=True, eq=False)
class _Points:
    rows: Matrix
    weights: NDArray[np.float64]
    random: np.random.Generator

    def settle(self, starts: Sequence[Start], advance: progress.Advance = lambda _: None) -> list[Clustering]:
        """Iterate from each start. One thread a run makes the sums the same for any number of threads."""

        def run(job: tuple[Start, int]) -> Clustering:
            start, seed = job
            k, init = (start, "k-means++") if isinstance(start, int) else (len(start), start)
            with libraries().limit(limits=1, user_api="openmp"):
                model = KMeans(k, init=init, n_init=1, random_state=seed)
                model.fit(self.rows, sample_weight=self.weights)
            advance(1)
            return Clustering(model.cluster_centers_, model.labels_, model.inertia_)

        return pool.run(run, [(start, int(self.random.integers(2**32))) for start in starts])

    def errors(self, clustering: Clustering) -> NDArray[np.float64]:
        """Each row's squared distance from its centre."""
        centres, groups = clustering.centres, clustering.groups
        parts = [_squares(self.rows[span] - centres[groups[span]]) for span in blocks(*self.rows.shape)]
        return np.concatenate(parts, dtype=np.float64)

    def measured(self, clustering: Clustering) -> Clustering:
        """scikit-learn adds the SSE up in the rows' own precision, which is too rough to report."""
        return replace(clustering, sse=float(self.errors(clustering) @ self.weights))

    def grown(self, clustering: Clustering, k: int) -> Matrix:
        """More centres, each on the row that lowers the SSE most, among some drawn where the error is."""
        centres = list(clustering.centres)
        errors = self.errors(clustering)
        while len(centres) < k:
            chances = errors * self.weights + np.finfo(float).tiny
            drawn = self.rows[self.random.choice(len(errors), 24, p=chances / chances.sum())]
            distances = _squares(drawn)[:, None] - 2 * drawn @ self.rows.T + _squares(self.rows)
            remaining = distances.clip(0, errors)
            best = (remaining @ self.weights).argmin()
            centres.append(drawn[best])
            errors = remaining[best]
        return np.array(centres)

    def merged(self, clustering: Clustering, k: int) -> Matrix:
        """Fewer centres, by joining the pairs that cost least (Ward's rule)."""
        centres = clustering.centres.copy()
        mass = np.bincount(clustering.groups, self.weights, len(centres)) + 1e-12
        while len(centres) > k:
            costs = cdist(centres, centres, "sqeuclidean") / np.add.outer(1 / mass, 1 / mass)
            np.fill_diagonal(costs, np.inf)
            kept, gone = pair = list(np.unravel_index(costs.argmin(), costs.shape))
            centres[kept] = np.average(centres[pair], axis=0, weights=mass[pair])
            mass[kept] += mass[gone]
            centres, mass = np.delete(centres, gone, axis=0), np.delete(mass, gone)
        return centres

    def shaken(self, clustering: Clustering) -> Clustering:
        """Add a few centres and take as many away, which moves centres to where they are missed."""
        k = len(clustering.centres)
        (wider,) = self.settle([self.grown(clustering, min(k + 3, len(self.rows)))])
        return _best([clustering, *self.settle([self.merged(wider, k)])])

    def sample(self, count: int) -> "_Points":
        """Far rows hold much of the SSE, so they are drawn more often and weigh less."""
        if len(self.rows) <= count:
            return self
        spread = _squares(self.rows) * self.weights
        chances = np.minimum(count / 2 * (spread / spread.sum() + self.weights / self.weights.sum()), 1)
        kept = self.random.random(len(chances)) < chances
        return _Points(self.rows[kept], self.weights[kept] / chances[kept], self.random)


def _squares(rows: Matrix) -> Matrix:
    squares: Matrix = np.einsum("ij,ij->i", rows, rows)
    return squares


def _best(clusterings: Sequence[Clustering]) -> Clustering:
    return min(clusterings, key=lambda clustering: clustering.sse)


def _compete(points: _Points, ks: Sequence[int], advance: progress.Advance) -> list[Clustering]:
    found: dict[int, Clustering] = {}
    for k in ks:
        # A few centres can lie quite differently from one k to the next, so small k get more fresh starts.
        lent = [points.grown(found[k - 1], k)] if k - 1 in found else []
        fresh = 1 if k == 1 else max(1, STARTS // k) if lent else STARTS
        found[k] = points.shaken(_best(points.settle([*lent, *[k] * fresh])))
        advance(1)
    for k in reversed(ks):
        if k + 1 in found:
            found[k] = _best([found[k], *points.settle([points.merged(found[k + 1], k)])])
    return list(found.values())


def sweep(rows: Matrix, weights: NDArray[Any], ks: Sequence[int], seed: int) -> list[Clustering]:
    """Cluster distinct, centred rows that occur `weights` times each, for each of the ascending `ks`."""
    points = _Points(rows, weights.astype(np.float64), np.random.default_rng(seed))
    trial = points.sample(max(TRIAL_ROWS, 100 * ks[-1]))
    with (
        progress.task("Clustering", len(ks) * (1 if trial is points else 2)) as advance,
        one_blas_thread(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        found = _compete(trial, ks, advance)
        if trial is not points:
            found = points.settle([clustering.centres for clustering in found], advance)
        found = pool.run(points.measured, found)
        for step in range(1, len(ks)):
            if found[step].sse > found[step - 1].sse:  # adding centres to the last solution cannot do worse
                (grown,) = points.settle([points.grown(found[step - 1], ks[step])])
                found[step] = points.measured(grown)
    return found
