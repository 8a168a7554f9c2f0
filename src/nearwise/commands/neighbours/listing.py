"""Each query's list of neighbours, as frames of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from nearwise.commands.rows import named_apart
from nearwise.kernels.arrays import Int64s, Matrix
from nearwise.runtime.pool import spans
from nearwise.search.index import Index
from nearwise.search.neighbours import ALL, Neighbours
from nearwise.search.space import spread

if TYPE_CHECKING:
    from nearwise.distributed.shards import Shards

_MOST_PAIRS = 1 << 23  # found at once: 130 MB
_PAIRS_A_FRAME = 1 << 20
_SAMPLE = 128  # queries whose lists show how many rows a radius holds


def _find(index: Index, queries: Matrix, k: int | None, radius: float) -> Neighbours:
    """Each query's `k` nearest rows within `radius`. A Dask worker calls this with its own shard."""
    if k is None:
        return index.within(queries, radius)
    rows, keys = index.nearest(queries, min(k, len(index.rows)))
    found = Neighbours(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel(), keys.ravel())
    return found.only(found.keys <= index.metric.largest_key(radius))


def _ranks(found: Neighbours) -> Int64s:
    """Each neighbour's place in its list, from 1."""
    return np.arange(1, len(found.rows) + 1) - np.repeat(found.offsets[:-1], found.counts)


@dataclass(frozen=True, eq=False)
class Lister:
    """Lists the `k` nearest rows within `radius`. Of rows at one distance, the earliest come first."""

    index: Index
    names: pl.Series
    k: int | None
    radius: float
    shards: "Shards | None"
    """A cluster that searches in the index's place."""

    def frames(self, queries: Matrix, query_names: pl.DataFrame, *, own: bool) -> Iterator[pl.DataFrame]:
        """Yield the pairs. With `own`, the queries are the index's rows, and none is its own neighbour."""
        search = replace(self, k=self.k + 1)._search if own and self.k else self._search
        for block in self._blocks(queries, search):
            # The index knows its own rows only as the very array, and then searches them faster.
            found = search(queries if block == slice(0, len(queries)) else queries[block])
            if own:
                found = found.only(found.rows != found.query_indices + block.start)
                found = found.only(_ranks(found) <= (self.k or ALL))  # duplicates may have crowded it out
            yield from self._frames(found, query_names[block])

    def _search(self, queries: Matrix) -> Neighbours:
        find = partial(_find, k=self.k, radius=self.radius)
        if self.shards is None:
            return find(self.index, queries)
        return self.shards.find(find, queries, self.k, ties=False)

    def _blocks(self, queries: Matrix, search: Callable[[Matrix], Neighbours]) -> list[slice]:
        """Cut the queries into blocks that each give at most about `_MOST_PAIRS` pairs."""
        each = min(self.k or ALL, len(self.names)) * (self.shards.count if self.shards and self.k else 1)
        if self.k is None and each * len(queries) > _MOST_PAIRS:
            sample = spread(min(_SAMPLE, len(queries), max(1, _MOST_PAIRS // each)), len(queries))
            each = 1 + int(search(queries[sample]).counts.mean())
        return spans(len(queries), _MOST_PAIRS, each)

    def _frames(self, found: Neighbours, query_names: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Yield the pairs as frames: at least one, so that an output without pairs still has its header."""
        queries, ranks = found.query_indices, _ranks(found)
        for span in spans(len(ranks), _PAIRS_A_FRAME) or [slice(0)]:
            name, *kept = query_names[queries[span]].get_columns()
            columns = {
                "query": name,
                "rank": ranks[span],
                "neighbour": self.names.gather(found.rows[span]),
                "distance": self.index.metric.distances(found.keys[span]),
            }
            yield pl.DataFrame(columns).hstack(named_apart(kept, "_input", columns))
