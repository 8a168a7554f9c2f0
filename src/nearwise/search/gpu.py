"""Searching on an NVIDIA GPU. Queries that it cannot finish are handed back, for the processor to search.

The GPU nominates a fixed number of rows for each query, those with the nearest byte codes, and computes their
exact keys. By the quantiser's guarantee, the list is complete if the farthest nominee's codes lie beyond the
reach of any row that is wanted. If it is not, the query is searched again with more nominees.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError
from nearwise.kernels import cuda
from nearwise.kernels.arrays import Floats, Matrix
from nearwise.runtime import pool
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours, Positions, Visitor, offsets_of
from nearwise.search.quantiser import Quantiser
from nearwise.search.refinement import SearchRequest
from nearwise.search.space import LARGEST, Space, spread

_GPU = "cuda:0"
_DEEPEST = 2**13  # nominees for a query; with more, the processor is about as quick
_HELD_SCORES = 2**28  # at once: a gigabyte of the GPU's memory
_PIECE_BYTES = 2**23  # sent at once; from 2^23 to 2^25 kept an H100's link full
_SAMPLED = 128  # rows that set the quantiser's range; more cost the processor longer than they save the GPU
_VISITED = 2**17  # neighbours shown to a visitor at once, as on the processor
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def _holding_gpu() -> Iterator[None]:
    """Use the first GPU and its default stream, whichever the calling thread has made current."""
    try:
        with _ONE_AT_A_TIME, torch.cuda.stream(torch.cuda.default_stream(_GPU)):
            yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"The GPU's memory is full. Stop other work on it, or give {progress.option('device', 'cpu')}."
        ) from error


def upload(matrix: Matrix) -> torch.Tensor:
    """Copy to the GPU as bytes, float32 or float64. One piece is page-locked while the one before travels."""
    dtype = next((kind for kind in (np.uint8, np.float32) if np.can_cast(matrix.dtype, kind)), np.float64)
    copy = torch.empty(matrix.shape, dtype=getattr(torch, dtype.__name__), device=_GPU)
    for part in pool.spans(len(matrix), _PIECE_BYTES, matrix[0].nbytes):
        values = np.ascontiguousarray(matrix[part], dtype)
        # Handed the array itself, PyTorch would warn whenever it is read-only.
        memory = (ctypes.c_byte * values.nbytes).from_address(values.ctypes.data)
        piece = torch.frombuffer(memory, dtype=torch.uint8).pin_memory()
        copy[part].view(-1).view(torch.uint8).copy_(piece, non_blocking=True)
    return copy


@dataclass(frozen=True, eq=False)
class GpuRows:
    """Rows in the GPU's memory, with their codes."""

    rows: torch.Tensor
    quantiser: Quantiser
    columns: torch.Tensor
    """Three lines: the quantiser's origin, its scales, and the metric's weights."""
    codes: cuda.Codes
    error: float
    """The largest of the codes' errors, which is infinite if some row cannot be searched."""

    @staticmethod
    def of(rows: Matrix, metric: Metric) -> "GpuRows":
        sample = Space.of(rows[spread(_SAMPLED, len(rows))], metric)
        quantiser = Quantiser.learn(sample, sample.rows)
        weights = np.ones(rows.shape[1]) if metric.weights is None else metric.weights
        with _holding_gpu():
            copy, columns = upload(rows), upload(np.stack([quantiser.origin, quantiser.scales, weights]))
            codes = cuda.encode(copy, quantiser.kind, columns[0], columns[1], LARGEST)
            return GpuRows(copy, quantiser, columns, codes, float(codes.errors.max()))

    @property
    def share(self) -> float:
        """How much of the GPU's memory this takes."""
        memory: int = torch.cuda.get_device_properties(_GPU).total_memory
        return int(self.rows.nbytes + self.codes.values.nbytes) / memory

    def _depths(self, k: int) -> Iterator[int]:
        """How many rows to nominate, in each round."""
        count = len(self.rows)
        deepest = min(count, _DEEPEST)
        k = k if k <= count else min(count, 32)  # a guess at how many rows a radius holds
        # Fitted to Gaussian rows, whose distances crowd most, so that few queries need a second round.
        depth = k + k // 8 + 5 + self.error * (3 * k**0.75 + 6)
        if k <= deepest and depth < np.inf:
            while depth < deepest:
                yield int(depth)
                depth *= 8
            yield deepest

    def visit(self, queries: Matrix, bounds: Floats, request: SearchRequest, visitor: Visitor) -> Positions:
        """Visit the queries that the GPU can answer, and return the others."""
        waiting = np.arange(len(queries))
        for depth in self._depths(request.k):
            # In the size of a score, sorting takes about 16 for a nominee, and a query's own values 3 each.
            held = cuda.scores_held(self.codes, depth) + 16 * depth + 3 * self.codes.values.shape[1]
            finished = np.empty(len(waiting), np.bool_)
            for part in pool.spans(len(waiting), _HELD_SCORES, held):
                pool.checkpoint()
                positions = waiting[part]
                batch = queries[part] if len(waiting) == len(queries) else queries[positions]
                finished[part], found = self._search(batch, bounds[positions], request, depth)
                _deliver(positions[finished[part]], found, visitor)
            waiting = waiting[~finished]
        return waiting

    def _search(
        self, queries: Matrix, bounds: Floats, request: SearchRequest, depth: int
    ) -> tuple[NDArray[np.bool_], Neighbours]:
        """Which queries `depth` nominees are enough for, and the neighbours of those."""
        quantiser, (origin, scales, weights) = self.quantiser, self.columns
        with _holding_gpu():
            asked, bound = upload(queries), upload(bounds)
            codes = cuda.encode(asked, quantiser.kind, origin, scales, LARGEST)
            rows, farthest = cuda.nearest_codes(self.codes, codes, depth)
            rows = rows.sort().values
            keys, order = cuda.exact_keys(self.rows, asked, quantiser.kind, weights, rows).sort(stable=True)
            if request.k <= depth:
                bound = bound.minimum(keys[:, request.k - 1])
            reach = bound.sqrt() * quantiser.scale + codes.errors + (self.error + 2 * quantiser.least_error)
            complete = farthest > reach**2 if depth < len(self.rows) else codes.errors.isfinite()
            wanted = (keys[:, : depth if request.ties else request.k] <= bound[:, None]) & complete[:, None]
            entries = wanted.nonzero(as_tuple=True)
            results = complete, wanted.sum(1), rows[entries[0], order[entries]], keys[entries]
            finished, counts, *lists = (result.cpu().numpy() for result in results)
        return finished, Neighbours(offsets_of(counts[finished]), *lists)


def _deliver(positions: Positions, found: Neighbours, visitor: Visitor) -> None:
    """Show the visitor blocks of the usual size, on the threads."""

    def show(block: slice) -> None:
        offsets = found.offsets[block.start : block.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        visitor(positions[block], Neighbours(offsets - offsets[0], found.rows[entries], found.keys[entries]))

    pool.run(show, pool.spans(len(positions), _VISITED, found.counts.max(initial=1)))
