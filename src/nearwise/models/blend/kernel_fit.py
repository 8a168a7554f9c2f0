"""Kernel ridge regression of the labels: on the whole of a small table, else on a query's neighbours."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from numba.extending import get_cython_function_address

from nearwise.kernels.arrays import Floats, Singles
from nearwise.models.local_fit import class_sums, local_weights
from nearwise.models.target import Labels, Target
from nearwise.runtime import pool
from nearwise.search.index import Index
from nearwise.search.neighbours import Neighbours

UNIT = 512
"""Points have whole coordinates, and two training rows are typically this far apart."""
LONGEST = 2040
"""No point is longer, so squared distances are whole numbers below 2 ** 24, which float32 sums exactly."""
WHOLE = 4000
"""Up to this many rows one fit serves every query. Its time grows as the cube."""
NEIGHBOURS = {"classify": 48, "regress": 28}
"""The neighbours in a local fit, whose time also grows as the cube. More gave no better answers."""

_BLOCK_CELLS = 1 << 18  # of a kernel matrix, which then stays in the processor's cache


class Kernel(NamedTuple):
    """Two rows are as alike as exp(-distance / width), with the width in `UNIT`s."""

    width: float
    ridge: float


USUAL = Kernel(3, 0.03)


def distances(first: Singles, second: Singles) -> Singles:
    """The distances of all pairs of points. Two more columns let one product add the squared lengths."""
    own, others = (np.einsum("ij,ij->i", each, each)[:, None] for each in (first, second))
    left = np.hstack([-2 * first, own, np.ones_like(own)])
    right = np.hstack([second, np.ones_like(others), others])
    squares: Singles = left @ right.T
    return np.sqrt(squares, out=squares)


def likeness(apart: Singles, kernel: Kernel) -> Singles:
    scaled: Singles = apart * np.float32(-1 / (kernel.width * UNIT))
    return np.exp(scaled, out=scaled)


def solve(alike: Singles, targets: Singles, kernel: Kernel, weights: Floats | None = None) -> Singles:
    """The coefficients that fit the targets, given the C-ordered kernel matrix, which is overwritten."""
    np.fill_diagonal(alike, 1 + kernel.ridge / (1 if weights is None else weights))
    coefficients, failed = np.array(targets, np.float32, order="F"), ctypes.c_int()
    rows, columns = (ctypes.byref(ctypes.c_int(size)) for size in targets.shape)
    sposv()(b"L", rows, columns, alike.ctypes, rows, coefficients.ctypes, rows, ctypes.byref(failed))
    return np.zeros_like(targets) if failed.value else np.ascontiguousarray(coefficients)


@cache
def sposv() -> Callable[..., None]:
    """LAPACK's solver for positive definite float32 matrices. SciPy's own wrapper would hold the GIL."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", "sposv")
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(address)


@dataclass(frozen=True, eq=False)
class KernelFit:
    points: Singles
    labels: Labels
    target: Target
    weights: Floats | None
    kernel: Kernel = USUAL
    coefficients: Singles | None = None
    """Rows by outputs; None where each query gets a local fit."""

    @classmethod
    def fit(
        cls, points: Singles, labels: Labels, target: Target, weights: Floats | None, kernel: Kernel
    ) -> Self:
        fit = cls(points, labels, target, weights, kernel)
        if len(points) > WHOLE:
            return fit
        alike = np.empty((len(points), len(points)), np.float32)

        def fill(span: slice) -> None:  # the solver reads one triangle only
            alike[span, span.start :] = likeness(distances(points[span], points[span.start :]), kernel)

        pool.run(fill, pool.spans(len(points), _BLOCK_CELLS, len(points)))
        return replace(fit, coefficients=solve(alike, fit._matrix - fit._prior, kernel, weights))

    @cached_property
    def _matrix(self) -> Singles:
        return self.target.matrix(self.labels)

    @cached_property
    def _prior(self) -> Singles:
        return np.asarray(np.average(self._matrix.astype(np.float64), 0, self.weights), np.float32)

    @cached_property
    def index(self) -> Index:
        return Index(self.points)

    def scores(self, queries: Singles) -> Floats:
        """About the mean of the target's `matrix` among rows like each query."""
        if self.coefficients is None:
            return self.local_scores(self.neighbours(queries), self.kernel)
        coefficients = self.coefficients.astype(np.float64)
        scores = np.empty((len(queries), self.target.width))

        def answer(span: slice) -> None:
            sums = likeness(distances(queries[span], self.points), self.kernel) @ coefficients
            scores[span] = (sums + self._prior).round(6)  # the size of a batch reaches the last bits

        pool.run(answer, pool.spans(len(queries), _BLOCK_CELLS, len(self.points)))
        return scores

    def neighbours(self, queries: Singles) -> Neighbours:
        """Each query's nearest points. Those are in random order, so cutting ties favours no class."""
        k = min(NEIGHBOURS[self.target.task], len(self.points))
        rows, keys = self.index.nearest(queries, k)
        return Neighbours(np.arange(len(queries) + 1) * k, rows.ravel(), keys.ravel())

    def local_scores(self, found: Neighbours, kernel: Kernel) -> Floats:
        gamma, k = 1 / (kernel.width * UNIT), NEIGHBOURS[self.target.task]
        # Neighbours that are all of one class need no fit.
        kinds = self.labels if self.target.names else np.arange(len(self.labels), dtype=np.int32)
        ridge = kernel.ridge if self.weights is None else kernel.ridge / self.weights[found.rows]
        weights = local_weights(self.points, kinds, found, k, gamma, ridge, laplace=True)
        if self.target.names:
            return class_sums(found, self.labels, self.target.width, weights)
        return np.add.reduceat(self._matrix[found.rows] * weights[:, None], found.offsets[:-1])
