"""Short sketches of long rows, for pruning: a few principal coordinates and the norm of the rest.

Take any matrix A whose largest singular value is at most 1, and B with B'B = I - A'A. For every v,
|v|^2 = |Av|^2 + |Bv|^2. So the sketch [Ax, |Bx|] never lengthens a distance, and |Bx|^2 = |x|^2 - |Ax|^2
needs no B. Here A is a matrix of bytes over its largest singular value, so the tile computes Ax exactly.
A poor A costs time, never a neighbour.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nearwise.kernels.arrays import Floats, Matrix, Singles
from nearwise.kernels.compiler import read_only
from nearwise.kernels.encode import finish_projection
from nearwise.kernels.scan import multiply
from nearwise.runtime import pool
from nearwise.runtime.blas import one_blas_thread
from nearwise.search.metric import Metric
from nearwise.search.panels import Packing, Panels
from nearwise.search.quantiser import Quantiser
from nearwise.search.space import Space

_ROOT_ROUNDING = 0.05  # the most that float64 loses in the root of a difference of two 30-bit sums
_PROBES = 32  # trial queries: enough to tell one width of sketch from the next
_ROUNDING_GROWTH = 1.08  # about what rounding the sketches adds to a bound


def _orthonormal(vectors: Singles) -> Singles:
    """Rows with the same nested spans. The ridge keeps it defined where they are dependent."""
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-20))
    gram = (vectors @ vectors.T).astype(np.float64) + 1e-5 * np.eye(len(vectors))
    result: Singles = np.linalg.inv(np.linalg.cholesky(gram)).astype(np.float32) @ vectors
    return result


def principal_directions(centred: Singles, count: int) -> Singles:
    """Nearly orthonormal rows, roughly by falling variance, from two steps of subspace iteration."""
    parts = pool.spans(len(centred), 512)

    def step(directions: Singles) -> Singles:
        images = pool.run(lambda part: (directions @ centred[part].T) @ centred[part], parts)
        return _orthonormal(np.add.reduce(images))

    return step(step(_orthonormal(centred[:count])))


def survivors(
    centred: Singles, directions: Singles, wanted: float, step: int = 16
) -> Iterator[tuple[int, float, float]]:
    """For each width of sketch: the share of rows that pass it, and by what factor they outnumber the wanted.

    The first few rows are searched among the rest, each for the nearest share `wanted` of them.
    """
    parts = pool.spans(len(centred), 256)
    both = np.vstack([directions, centred[:_PROBES]]).T
    projected = np.vstack(pool.run(lambda part: centred[part] @ both, parts))
    coordinates, products = np.hsplit(projected, [len(directions)])
    norms = np.einsum("ij,ij->i", centred, centred)

    def keys(squares: Singles, products: Singles) -> Singles:
        return squares[:_PROBES, None] + squares[_PROBES:] - 2 * products

    rank = max(1, int(wanted * len(centred)))
    bounds = np.partition(keys(norms, products[_PROBES:].T), rank - 1)[:, rank - 1, None] * _ROUNDING_GROWTH
    for width in range(step, len(directions) + 1, step):
        seen = coordinates[:, :width]
        squares = np.einsum("ij,ij->i", seen, seen)
        rest = np.sqrt(np.maximum(0, norms - squares))
        along = keys(squares, seen[:_PROBES] @ seen[_PROBES:].T)
        passed = along + (rest[:_PROBES, None] - rest[_PROBES:]) ** 2 <= bounds
        yield width, float(passed.mean()), np.count_nonzero(passed) / (_PROBES * rank)


def _promising(centred: Singles, width: int, wanted: float) -> bool:
    """A quick trial, with some of the rows themselves as the directions.

    On pictures such a sketch passes a few rows in a hundred, and on sentence embeddings or noise about half.
    """
    directions = _orthonormal(centred[:width])
    return next(survivors(centred[width:], directions, wanted, step=width))[1] < 0.25


@dataclass(frozen=True, eq=False)
class Sketcher:
    """Turns rows of bytes into sketches in float64."""

    packing: Packing
    directions: Panels
    mean: Matrix
    origin: Floats
    shrink: float

    @staticmethod
    def along(directions: Singles, mean: Matrix) -> "Sketcher":
        """A rotation spreads the variance evenly over the coordinates, so that one step suits them all."""
        count, columns = directions.shape
        angles = np.pi * np.outer(np.arange(count) + 0.5, np.arange(count) + 0.5) / count
        turned = np.cos(angles).astype(np.float32) @ directions
        whole = np.zeros((count + 1, columns))
        whole[:count] = np.rint(turned * (127 / max(np.abs(turned).max(), 1e-20)))
        largest = np.sqrt(np.linalg.eigvalsh(whole @ whole.T)[-1] * (1 + 1e-9) + 1)
        packing = Packing(columns, columns)
        origin = whole @ (mean[0] - np.float64(packing.shift))  # as `pack_queries` shifts each row
        panels = packing.pack(read_only((whole + 128).astype(np.uint8)), np.arange(count + 1))
        return Sketcher(packing, panels, mean, origin, 1 / largest)

    def sketch(self, codes: Matrix) -> Matrix:
        words, _ = self.packing.pack_queries(codes)
        panels, _, lanes = self.directions.words.shape
        products = np.empty((panels, len(words), lanes), np.int32)
        multiply(self.directions.words, words, products)
        sketches = np.empty((len(codes), len(self.origin)))
        finish_projection(codes, self.mean, products, self.origin, self.shrink, sketches)
        return sketches


@dataclass(frozen=True, eq=False)
class Projection:
    """Turns rows of bytes into sketches, and rounds those to bytes again."""

    sketcher: Sketcher
    quantiser: Quantiser

    @staticmethod
    def learn(
        first: Quantiser,
        sample: Matrix,
        widest: int,
        wanted: float,
        cost: Callable[[int, float, float], float],
        ceiling: float,
    ) -> tuple["Projection", float] | None:
        """The projection whose line of `survivors` has the least `cost`, if that is under `ceiling`."""
        codes, _ = first.encode(read_only(sample[:512]))
        mean = read_only(np.rint(codes.mean(axis=0, keepdims=True, dtype=np.float32)).astype(np.uint8))
        with one_blas_thread():
            if not _promising(np.subtract(codes, mean, dtype=np.float32), widest, wanted):
                return None
            centred = np.subtract(first.encode(read_only(sample))[0], mean, dtype=np.float32)
            directions = principal_directions(centred[_PROBES:], widest)
            lines = survivors(centred[:1024], directions, wanted)
            least, width = min((cost(*line), line[0]) for line in lines)
            if least >= ceiling:
                return None
            sketcher = Sketcher.along(directions[: width - 1], mean)
        sketches = sketcher.sketch(codes)
        return Projection(sketcher, Quantiser.learn(Space.of(sketches, Metric()), sketches)), least

    def encode(self, codes: Matrix, errors: Floats | float, halved: bool = False) -> tuple[Matrix, Floats]:
        """Short codes for a quantiser's codes. Its bound holds, at `quantiser.scale` times its scale."""
        encode = self.quantiser.encode_halved if halved else self.quantiser.encode
        short, more = encode(self.sketcher.sketch(codes))
        return short, more + (errors + _ROOT_ROUNDING) * self.quantiser.scale
