"""A distance learned from the labels.

Fit a kernel to the labels, stretch the directions in which that fit changes, and repeat while held-out rows
gain. The stretch is the mean outer product of the fit's gradients (Radhakrishnan and others, 2024), averaged
with its own diagonal, since a table's columns usually mean something one by one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Singles
from nearwise.models.blend.folds import WIDE, Fold, best_for_others
from nearwise.models.blend.kernel_fit import LONGEST, UNIT, Kernel, distances, likeness, solve
from nearwise.models.design import blocks, zeros
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Real
from nearwise.runtime import pool

# Chosen on the benchmark's tuning tables.
SAMPLE = 750
"""The rows of a fold that teach its distance."""
JUDGES = 500
"""The held-out rows of a fold that judge a distance or a kernel."""
_GRADIENTS = 250  # the rows at which the fit's gradient is taken
_STEPS, _LEAST_GAIN = 3, 0.005  # another step is taken while the last gained this share of the held-out loss
_TEACHER = Kernel(width=3.0, ridge=0.01)
_HINT_POWER, _LEAST_HINT = 0.75, 0.05  # a column that the trees ignore may still matter to a distance
_DIAGONAL_SHARE = 0.5
_NARROW, _DIRECTIONS = 64, 16  # beyond so many columns, only the diagonal and these directions are kept


@dataclass(frozen=True, eq=False)
class Stretch:
    """Turns encoded rows into points: their `scales`-scaled columns, if any, then their projections."""

    centre: Floats
    scales: Floats
    """A factor for each column of a wide table. A narrow one has only `directions`."""
    directions: Floats
    """Columns by directions."""

    @classmethod
    def of(cls, diagonal: Floats, factors: Floats, rows: Singles) -> Self:
        """The stretch whose squared distance has the matrix diag(diagonal) + factors.T @ factors.

        It is centred on the rows, and puts two of them about a `UNIT` apart.
        """
        if len(diagonal) <= _NARROW:
            scales, directions = np.empty(0), _root(np.diag(diagonal) + factors.T @ factors)
        else:
            basis = np.random.default_rng(0).normal(size=(len(diagonal), min(_DIRECTIONS, len(factors))))
            for _ in range(2):  # subspace iteration
                basis = np.linalg.qr(factors.T @ (factors @ basis))[0]
            along = factors @ basis
            scales, directions = np.sqrt(diagonal), basis @ _root(along.T @ along)
        stretch = cls(rows[:SAMPLE].mean(axis=0, dtype=np.float64), scales, directions)
        size = np.sqrt(2 * (stretch._apply(rows[:SAMPLE]) ** 2).sum(axis=1).mean())
        factor = UNIT / size if size > 1e-6 else 1.0
        return replace(stretch, scales=scales * factor, directions=directions * factor)

    @classmethod
    def by_column(cls, weights: Floats, rows: Singles) -> Self:
        """Each column's squared difference counts by its weight."""
        return cls.of(weights, np.zeros((1, len(weights))), rows)

    @classmethod
    def mean(cls, stretches: Sequence[Self], rows: Singles) -> Self:
        """The stretch whose squared distances are the mean of theirs."""
        diagonal = np.zeros(rows.shape[1])
        for stretch in stretches:
            diagonal[: len(stretch.scales)] += stretch.scales**2
        return cls.of(diagonal, np.vstack([stretch.directions.T for stretch in stretches]), rows)

    @property
    def width(self) -> int:
        return len(self.scales) + len(self.directions.T)

    @property
    def weights(self) -> Floats:
        """What a difference of 1 in each encoded column alone adds to a squared distance."""
        weights: Floats = (self.directions**2).sum(axis=1)
        weights[: len(self.scales)] += self.scales**2
        return weights

    def points(self, rows: Singles) -> Singles:
        points = zeros(len(rows), self.width, np.float32)
        for span in blocks(*points.shape):
            exact = self._apply(rows[span])
            lengths = np.sqrt(np.einsum("ij,ij->i", exact, exact))
            limit = LONGEST - self.width**0.5 / 2  # leaves room for the rounding
            points[span] = np.rint(exact * (limit / np.maximum(lengths, limit))[:, None])
        return points

    def _apply(self, rows: Singles) -> Floats:
        centred = rows - self.centre
        return np.hstack([centred[:, : len(self.scales)] * self.scales, centred @ self.directions])

    def pull_back(self, gradients: Singles) -> Floats:
        """Gradients with respect to the encoded rows, from those with respect to the points."""
        kept = len(self.scales)
        pulled: Floats = gradients[:, kept:] @ self.directions.T
        pulled[:, :kept] += gradients[:, :kept] * self.scales
        return pulled

    def arrays(self) -> Arrays:
        return {"origin": self.centre, "stretches": self.scales, "directions": self.directions}

    @classmethod
    def restore(cls, arrays: Arrays, width: int) -> Self:
        scales = checked(arrays, "stretches", np.float64, (None,), 0, 1e12)
        if len(scales) not in (0, width):
            raise InputError("its distance does not match its columns")
        return cls(
            checked(arrays, "origin", np.float64, (width,), -1e12, 1e12),
            scales,
            checked(arrays, "directions", np.float64, (width, None), -1e12, 1e12),
        )


def _root(matrix: Floats) -> Floats:
    """R with R @ R.T equal to a positive semidefinite matrix, longest column first."""
    values, vectors = np.linalg.eigh(matrix)
    return np.ascontiguousarray((vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1])


def squared_error(scores: Real, fold: Fold) -> float:
    """The summed squared error of these scores for the fold's held-out rows."""
    errors = fold.target.clipped(scores) - fold.target.matrix(fold.held_labels)
    return float((errors**2).sum(dtype=np.float64))


def learn_stretches(folds: Sequence[Fold], rows: Singles, hints: Sequence[Floats]) -> list[Stretch]:
    """One stretch for each fold, learned without its held-out rows, and last one for all the `rows`.

    Any `hints` say for each fold how much each column matters, and its search starts from those.
    """
    samples = [fold.head(SAMPLE, JUDGES) for fold in folds]
    if not any(fold.judges for fold in folds):
        return [Stretch.by_column(np.ones(rows.shape[1]), rows)] * (len(folds) + 1)
    if hints:
        starts = [(hint / (hint.mean() or 1)) ** _HINT_POWER + _LEAST_HINT for hint in hints]
    else:
        starts = [fold.relevance if rows.shape[1] > WIDE else np.ones(rows.shape[1]) for fold in folds]
    steps, losses = [list(map(Stretch.by_column, starts, (fold.rows for fold in folds)))], []
    for step in range(_STEPS + 1):
        jobs = [(*pair, step == _STEPS) for pair in zip(samples, steps[-1], strict=True)]
        results = pool.run(lambda job: _step(*job), jobs)
        losses.append([loss for loss, _ in results])
        if step and sum(losses[-1]) >= (1 - _LEAST_GAIN) * sum(losses[-2]):
            break
        steps.append([stretch for _, stretch in results])
    *own, best = best_for_others(np.transpose(losses))
    return [steps[step][at] for at, step in enumerate(own)] + [Stretch.mean(steps[best], rows)]


def _step(fold: Fold, stretch: Stretch, last: bool) -> tuple[float, Stretch]:
    """The held-out loss of a fit under this stretch, and the stretch that the fit's gradients ask for."""
    points, targets = stretch.points(fold.rows), fold.target.matrix(fold.labels)
    prior, apart = targets.mean(axis=0), distances(points, points)
    alike = likeness(apart, _TEACHER)
    near = apart[:_GRADIENTS]
    pulls = np.divide(alike[:_GRADIENTS], near, out=np.zeros_like(near), where=near > 0)
    coefficients = solve(alike, targets - prior, _TEACHER)
    scores = likeness(distances(stretch.points(fold.held), points), _TEACHER) @ coefficients + prior
    if last:
        return squared_error(scores, fold), stretch
    gradients = []
    for code in (coefficients @ fold.target.codes).T:
        pool.checkpoint()
        towards = pulls @ (code[:, None] * points) - (pulls @ code)[:, None] * points[:_GRADIENTS]
        gradients.append(stretch.pull_back(towards))
    factors = np.vstack(gradients)
    diagonal = np.einsum("ij,ij->j", factors, factors)
    if diagonal.any():
        stretch = Stretch.of(_DIAGONAL_SHARE * diagonal, (1 - _DIAGONAL_SHARE) ** 0.5 * factors, fold.rows)
    return squared_error(scores, fold), stretch
