"""Finding identical rows, so that a search can score each of them once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwise.kernels.arrays import Matrix
from nearwise.kernels.compiler import read_only
from nearwise.kernels.duplicates import find_firsts, hash_rows, list_copies
from nearwise.runtime import pool
from nearwise.search.neighbours import Neighbours, Positions, in_order, offsets_of
from nearwise.search.refinement import SearchRequest
from nearwise.search.space import chunks, spread

_FEWEST_ROWS = 2048  # searching fewer, duplicates and all, takes less time than compiling the kernels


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
        """The duplicates, if there are enough to slow a search. A sample that holds none rules that out."""
        if len(rows) < _FEWEST_ROWS:
            return None
        positions = spread(min(len(rows) // 16, 2**19 // rows[0].nbytes, 4096) + 64, len(rows))
        if (first_duplicates(rows[positions]) == np.arange(len(positions))).all():
            return None
        firsts = first_duplicates(rows)
        distinct = np.flatnonzero(firsts == np.arange(len(rows)))
        worthwhile = len(distinct) < 0.9 * len(rows) or np.bincount(firsts).max() > 64
        return Duplicates(firsts, distinct) if worthwhile else None

    @cached_property
    def _groups(self) -> tuple[Positions, Positions]:
        """`starts` and `members`, such that the copies of a row are members[starts[row]:starts[row + 1]]."""
        count, bits = len(self.firsts), len(self.firsts).bit_length()
        pairs = np.sort(self.firsts << bits | np.arange(count))  # ten times as fast as a stable `argsort`
        return offsets_of(np.bincount(self.firsts, minlength=count)), pairs & (1 << bits) - 1

    @cached_property
    def _fewest(self) -> Positions:
        """The fewest rows that 1, 2, ... distinct rows can stand for."""
        starts, _ = self._groups
        return np.sort(starts[self.distinct + 1] - starts[self.distinct]).cumsum()

    def request(self, k: int) -> SearchRequest:
        """The cheapest search of the distinct rows whose copies are sure to include the k nearest rows."""
        enough = int(np.searchsorted(self._fewest, k)) + 1
        return SearchRequest(enough, ties=True) if 2 * enough <= k else SearchRequest(k, ties=False)

    def expand(self, found: Neighbours, k: int) -> Neighbours:
        """Turn lists of distinct rows into the k nearest of all rows."""
        lists, offsets = (found.offsets, found.rows, found.keys), np.zeros(len(found) + 1, np.int64)
        list_copies(lists, *self._groups, k, offsets, np.empty(0, np.int64), np.empty(0))
        rows, keys = np.empty(offsets[-1], np.int64), np.empty(offsets[-1])
        list_copies(lists, *self._groups, k, offsets, rows, keys)
        return in_order(Neighbours(offsets, rows, keys), k, ties=False)
