"""Numbers as the bytes that trees are grown on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearwise.kernels.arrays import Singles
from nearwise.kernels.compiler import compact_kernel, read_only
from nearwise.kernels.growing import GAP, Bytes
from nearwise.runtime import pool

EDGE_ROWS = 50_000
"""The most rows that place the edges: about two hundred for each bin."""

_SAMPLE_CELLS = 1 << 22
_CELLS_A_JOB = 1 << 18
_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True, eq=False)
class Bins:
    """Each of a column's values has a bin to itself or, if they are too many, shares one with its neighbours.

    Only ranks count, so neither an outlier nor a sentinel such as 999999999 squeezes the other values.
    """

    edges: Singles
    """Columns by bins: where each ends, halfway to the next value. Unused ones end at the largest float."""

    @classmethod
    def learn(cls, rows: Singles) -> Self:
        """The rows must be in random order."""
        edges = np.full((rows.shape[1], GAP + 1), _LARGEST, np.float32)
        sample = rows[: min(EDGE_ROWS, max(2000, _SAMPLE_CELLS // rows.shape[1]))].T.copy()
        sample.sort(axis=1)
        rises = sample[:, :-1] < sample[:, 1:]
        for own in (rises[at] for at in np.flatnonzero(rises.sum(axis=1) >= GAP)):
            # By the mean of the ranks of rows and of values, so that a common value wastes few bins.
            steps = np.flatnonzero(own)
            ranks = steps / steps[-1] + np.arange(len(steps)) / (len(steps) - 1)
            own[:] = False
            own[steps[ranks.searchsorted(np.arange(1, GAP) * 2 / GAP)]] = True
        columns, steps = np.nonzero(rises)
        below, above = sample[columns, steps], sample[columns, steps + 1]
        halfway = below / 2 + above / 2
        places = np.arange(len(columns)) - columns.searchsorted(columns)
        edges[columns, places] = np.where(halfway < above, halfway, below)
        return cls(edges)

    def of(self, rows: Singles) -> Bytes:
        """Columns by rows."""
        bins, rows, edges = np.empty(rows.shape[::-1], np.uint8), read_only(rows), read_only(self.edges)
        spans = pool.spans(len(rows), max(64 * rows.shape[1], _CELLS_A_JOB), rows.shape[1])
        pool.run(lambda span: _fill(rows, edges, span.start, span.stop, bins), spans)
        return bins


@compact_kernel
def _fill(rows: Singles, edges: Singles, start: int, stop: int, bins: Bytes) -> None:
    for column in range(len(edges)):
        widest = np.uint64(128)
        while widest and edges[column, widest - np.uint64(1)] == _LARGEST:
            widest >>= np.uint64(1)
        for row in range(np.uint64(start), np.uint64(stop)):
            value, below, step = rows[row, column], np.uint64(0), widest
            while step:  # a binary search without branches
                below += step * np.uint64(edges[column, below + step - np.uint64(1)] < value)
                step >>= np.uint64(1)
            bins[column, row] = below if value == value else GAP
