"""The result of a search, and the merging of several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nearwise.kernels.arrays import Bools, Floats, Int64s
from nearwise.kernels.ordering import sort_lists

Positions = Int64s

ALL = 2**62
"""A k that no list reaches."""


def offsets_of(counts: Positions) -> Positions:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def runs(starts: Positions, counts: Positions) -> Positions:
    """The ranges [start, start + count), end to end."""
    offsets = offsets_of(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


@dataclass(frozen=True, eq=False)
class Neighbours:
    """For query i, training rows `rows[offsets[i]:offsets[i + 1]]`, ordered by key and then by row.

    Ties are decided on `keys`: a square root can make two different keys equal.
    """

    offsets: Positions
    rows: Positions
    keys: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def counts(self) -> Positions:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def query_indices(self) -> Positions:
        """The query that each listed row belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    def only(self, kept: Bools) -> "Neighbours":
        """Keep the listed rows that are marked."""
        return Neighbours(offsets_of(kept.astype(np.int64))[self.offsets], self.rows[kept], self.keys[kept])

    def take(self, queries: Positions) -> "Neighbours":
        counts = self.counts[queries]
        entries = runs(self.offsets[queries], counts)
        return Neighbours(offsets_of(counts), self.rows[entries], self.keys[entries])

    def bounds(self, k: int, otherwise: Floats) -> Floats:
        """Each query's k-th key, where it has one."""
        full, bounds = self.counts >= k, otherwise.copy()
        bounds[full] = self.keys[self.offsets[:-1][full] + k - 1]
        return bounds


def from_lines(rows: Positions, keys: Floats, counts: Positions) -> Neighbours:
    """A copy of the first `counts` entries in each line of two matrices."""
    offsets, longest = offsets_of(counts), counts[counts.argmax()]
    kept = ... if offsets[-1] == len(counts) * longest else np.arange(longest) < counts[:, None]
    return Neighbours(offsets, rows[:, :longest][kept].ravel(), keys[:, :longest][kept].ravel())


Visitor = Callable[[Positions, Neighbours], object]


def gather(pieces: Sequence[tuple[Positions, Neighbours]], queries: int) -> Neighbours:
    """One list for each query, from pieces that each name their queries. Lists of one query are joined."""
    counts = np.zeros(queries, np.int64)
    for positions, piece in pieces:
        counts[positions] += piece.counts
    offsets = offsets_of(counts)
    rows, keys, ends = np.empty(offsets[-1], np.int64), np.empty(offsets[-1]), offsets[:-1].copy()
    for positions, piece in pieces:
        entries = runs(ends[positions], piece.counts)
        rows[entries], keys[entries] = piece.rows, piece.keys
        ends[positions] += piece.counts
    return Neighbours(offsets, rows, keys)


def collected(search: Callable[[Visitor], None], queries: int) -> Neighbours:
    """Run a search, and gather all that it passes to its visitor."""
    pieces: list[tuple[Positions, Neighbours]] = []
    search(lambda positions, found: pieces.append((positions, found)))
    if len(pieces) == 1 and (pieces[0][0] == np.arange(queries)).all():
        return pieces[0][1]
    return gather(pieces, queries)


def in_order(lists: Neighbours, k: int, ties: bool) -> Neighbours:
    """Sort each list and cut it to k, in the arrays given."""
    sort_lists(lists.offsets, lists.keys, lists.rows, k, ties, lists.counts.max(initial=0))
    return Neighbours(lists.offsets, lists.rows[: lists.offsets[-1]], lists.keys[: lists.offsets[-1]])


def merge(parts: Sequence[Neighbours], k: int | None, *, ties: bool = True) -> Neighbours:
    """Each query's k nearest over searches of separate rows, with those tied with the k-th."""
    everyone = np.arange(len(parts[0]))
    return in_order(gather([(everyone, part) for part in parts], len(everyone)), k or ALL, ties)
