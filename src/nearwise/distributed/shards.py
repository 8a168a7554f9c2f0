"""Searching on a cluster: each worker searches some of the rows, and their neighbours are merged here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle
from typing import Any, Self

import numpy as np

from nearwise import progress
from nearwise.distributed.cluster import Cluster
from nearwise.errors import InputError
from nearwise.kernels.arrays import Matrix
from nearwise.models.neighbour_model import IndexedModel, NeighbourModel
from nearwise.models.predictor import Predictor
from nearwise.models.storage.archive import Stamp
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours, gather, merge

Find = Callable[[Index, Matrix], Neighbours]

_SHARE = 0.25
"""The share of a worker's memory for training rows. Their index may take as much, and Dask spills at 60%."""
_MOST_NEIGHBOURS = 1 << 22  # held here at once, from all shards


def count_shards(cluster: Cluster, predictor: Predictor, asked: int | None) -> int:
    """As many as asked for; else one if the model fits each worker, or one for each of their threads."""
    model = predictor.model
    if not isinstance(model, IndexedModel):
        if asked and asked > 1:
            raise InputError(
                f"{progress.option('shards')} splits the search of a knn or shape model, "
                f"and this one is {model.settings.model}. Leave the option out."
            )
        return 1
    return _count(cluster, model.searched[0], sum(array.nbytes for array in model.arrays().values()), asked)


def _count(cluster: Cluster, rows: Matrix, whole: int, asked: int | None) -> int:
    """`whole` is the bytes that each worker needs where the rows are not split."""
    room = _SHARE * cluster.memory
    count = asked or (1 if whole <= room else max(2, cluster.threads))
    needed = rows.nbytes / min(count, len(cluster.workers))
    if needed > room:
        raise InputError(
            f"Each worker would hold {needed / 1e6:,.0f} MB of training rows, and the smallest has room for "
            f"{room / 1e6:,.0f} MB, a quarter of its memory. Use {math.ceil(rows.nbytes / room)} or more "
            f"workers and shards, or leave out {progress.option('scheduler')}: "
            "one machine can read the model from disk."
        )
    return min(count, len(rows))


def readable(cluster: Cluster, origin: Stamp | None) -> Stamp | None:
    """The model's file, if every worker can read it."""
    return origin if origin and cluster.everywhere(origin.holds) else None


def reopened(origin: Stamp) -> Predictor:
    predictor = Predictor.load(origin.path, verify=False) if origin.holds() else None
    if predictor is None or predictor.origin != origin:
        raise InputError(
            f"{origin.path} changed during the job, or a new worker cannot read it. Run the job again."
        )
    return predictor


@dataclass(frozen=True)
class _Shard:
    source: Matrix | Stamp
    """Its own rows, or the file of the whole model."""
    span: slice
    metric: Metric
    size: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shard, (self.source, self.span, self.metric, self.size)  # without the index

    def __sizeof__(self) -> int:
        return self.size  # so that Dask brings the queries to the shard, and not the shard to the queries

    @cached_property
    def index(self) -> Index:
        rows = self.source
        if isinstance(rows, Stamp):
            model = reopened(rows).model
            assert isinstance(model, NeighbourModel)
            rows = model.searched[0][self.span]
        return Index(rows, self.metric, collapse=False)


def _find(shard: _Shard, find: Find, queries: Matrix) -> Neighbours:
    found = find(shard.index, queries)
    return replace(found, rows=found.rows + shard.span.start)


class Shards:
    """An index's rows, split among the workers. A single shard is copied to all, who split the queries."""

    def __init__(self, cluster: Cluster, index: Index, origin: Stamp | None, count: int) -> None:
        rows, self._cluster, self.count, self._held = index.rows, cluster, count, []
        cuts = np.linspace(0, len(rows), count + 1, dtype=np.int64).tolist()
        parts = [slice(0, len(rows))] * len(cluster.workers) if count == 1 else map(slice, cuts, cuts[1:])
        for span, worker in zip(parts, cycle(cluster.workers)):
            shard = _Shard(origin or rows[span], span, index.metric, rows[span].nbytes)
            self._held.append((cluster.hold(shard, worker), worker))

    @classmethod
    def of(cls, cluster: Cluster, index: Index, origin: Stamp | None, asked: int | None) -> Self:
        """As many shards as were asked for, or as the workers' memory needs."""
        count = _count(cluster, index.rows, index.rows.nbytes, asked)
        return cls(cluster, index, readable(cluster, origin), count)

    def most_queries(self, k: int) -> int:
        return max(1, _MOST_NEIGHBOURS // (self.count * k))

    def search(self, queries: Matrix, k: int) -> Neighbours:
        """`Index.search`, with no duplicates collapsed."""
        return self.find(partial(Index.search, k=k), queries, k, ties=True)

    def find(self, find: Find, queries: Matrix, k: int | None, *, ties: bool) -> Neighbours:
        """Run `find` on the workers. It must list each query's nearest k rows, or all that pass some test."""
        cluster = self._cluster
        if self.count > 1:
            sent = cluster.hold(queries)
            started = [
                cluster.submit(_find, shard, find, sent, worker=worker) for shard, worker in self._held
            ]
            return merge(list(map(cluster.result, started)), k, ties=ties)
        parts = np.array_split(np.arange(len(queries)), min(cluster.threads, len(queries)))
        started = [
            cluster.submit(_find, shard, find, queries[part], worker=worker)
            for part, (shard, worker) in zip(parts, cycle(self._held))
        ]
        return gather(list(zip(parts, map(cluster.result, started), strict=True)), len(queries))
