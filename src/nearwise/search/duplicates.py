"""Finding identical rows, so that a search can score each of them once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwise.kernels.arrays import Matrix
from nearwise.kernels.compiler import read_only
from nearwise.kernels.duplicates import count_copies, find_firsts, hash_rows
from nearwise.runtime import pool
from nearwise.search.neighbours import Neighbours, Positions, in_order, offsets_of, runs
from nearwise.search.space import chunks, spread


def first_duplicates(rows: Matrix) -> Positions:
    """For each row, the first row with the same bytes."""
    cells = read_only(rows).view(np.uint8)
    cells = read_only(cells.view(np.uint32)) if cells.shape[1] % 4 == 0 else cells
    # Powers of 2^64 over the golden ratio, as in Fibonacci hashing.
    factors = np.full(cells.shape[1], 0x9E3779B97F4A7C15, np.uint64).cumprod(dtype=np.uint64)
    factors = (factors ^ (factors >> np.uint64(29))) | np.uint64(1)
    hashes, firsts = np.empty(len(rows), np.uint64), np.empty(len(rows), np.int64)
    pool.run(lambda part: hash_rows(cells[part], factors, hashes[part]), chunks(cells, 2**21))
    table = np.full(2 << len(rows).bit_length(), -1, np.int64 if len(rows) >= 2**31 else np.int32)
    for part in pool.spans(len(rows), 2**18):
        find_firsts(cells, hashes, table, part.start, part.stop, firsts)
    return firsts


@dataclass(frozen=True, eq=False)
class Duplicates:
    """For each row, the first one identical to it; and the rows that are their own first."""

    firsts: Positions
    distinct: Positions

    @staticmethod
    def worth_collapsing(rows: Matrix) -> "Duplicates | None":
        """The duplicates, if there are enough to slow a search. So many show twice in a sample of rows."""
        if len(rows) < 256:
            return None
        positions = spread(min(len(rows) // 16, 2**21 // rows[0].nbytes, 4096) + 64, len(rows))
        if (first_duplicates(rows[positions]) == np.arange(len(positions))).all():
            return None
        firsts = first_duplicates(rows)
        distinct = np.flatnonzero(firsts == np.arange(len(rows)))
        worthwhile = len(distinct) < 0.9 * len(rows) or np.bincount(firsts).max() > 64
        return Duplicates(firsts, distinct) if worthwhile else None

    @cached_property
    def _groups(self) -> tuple[Positions, Positions]:
        sizes = np.bincount(self.firsts, minlength=len(self.firsts))
        return offsets_of(sizes), np.argsort(self.firsts, kind="stable")

    def expand(self, found: Neighbours, k: int) -> Neighbours:
        """Turn lists of distinct rows into the k nearest of all rows."""
        starts, members = self._groups
        sizes = starts[found.rows + 1] - starts[found.rows]
        count_copies(found.offsets, found.keys, sizes, k)
        rows, keys = members[runs(starts[found.rows], sizes)], np.repeat(found.keys, sizes)
        return in_order(Neighbours(offsets_of(sizes)[found.offsets], rows, keys), k, ties=False)
