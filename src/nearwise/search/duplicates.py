"""Identical rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwise.kernels.compiler import read_only
from nearwise.kernels.duplicates import count_copies, find_firsts, hash_rows
from nearwise.runtime import pool
from nearwise.search.neighbours import Neighbours, Positions, in_order, offsets_of, runs
from nearwise.search.space import Matrix, chunks, spread


def first_duplicates(rows: Matrix) -> Positions:
    """For each row, the first row with the same bytes."""
    cells = read_only(rows).view(np.uint8)
    cells = read_only(cells.view(np.uint32)) if cells.shape[1] % 4 == 0 else cells
    factors = np.cumprod(np.full(cells.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    factors = (factors ^ (factors >> np.uint64(29))) | np.uint64(1)
    hashes, firsts = np.empty(len(rows), np.uint64), np.empty(len(rows), np.int64)
    pool.run(lambda part: hash_rows(cells[part], factors, hashes[part]), chunks(cells, 2**21))
    table = np.full(2 << len(rows).bit_length(), -1, np.int64 if len(rows) >= 2**31 else np.int32)
    for part in pool.spans(len(rows), 2**18):
        find_firsts(cells, hashes, table, part.start, part.stop, firsts)
    return firsts


@dataclass(frozen=True, eq=False)
class Duplicates:
    firsts: Positions
    standing: Positions
    """The rows that are their own first."""

    @staticmethod
    def worth_collapsing(rows: Matrix) -> "Duplicates | None":
        """A group large enough to slow a search shows twice in a sample of the rows."""
        if len(rows) < 256:
            return None
        positions = spread(min(len(rows) // 16, 2**21 // rows[0].nbytes, 4096) + 64, len(rows))
        if (first_duplicates(rows[positions]) == np.arange(len(positions))).all():
            return None
        firsts = first_duplicates(rows)
        standing = np.flatnonzero(firsts == np.arange(len(rows)))
        worthwhile = len(standing) < 0.9 * len(rows) or np.bincount(firsts).max() > 64
        return Duplicates(firsts, standing) if worthwhile else None

    @cached_property
    def _groups(self) -> tuple[Positions, Positions]:
        sizes = np.bincount(self.firsts, minlength=len(self.firsts))
        return offsets_of(sizes), np.argsort(self.firsts, kind="stable")

    def expand(self, found: Neighbours, k: int) -> Neighbours:
        """From standing rows to the k nearest of all rows."""
        starts, members = self._groups
        sizes = starts[found.rows + 1] - starts[found.rows]
        count_copies(found.offsets, found.keys, sizes, k)
        rows, keys = members[runs(starts[found.rows], sizes)], np.repeat(found.keys, sizes)
        return in_order(Neighbours(offsets_of(sizes)[found.offsets], rows, keys), k, ties=False)
