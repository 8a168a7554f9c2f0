"""A model too large for one worker: each searches some of its rows, and their neighbours are merged here."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.distributed.cluster import Cluster
from nearwise.errors import InputError
from nearwise.models.base import Model, ModelOutput
from nearwise.models.classifier import Classifier
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.storage.archive import Stamp
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours, merge
from nearwise.tables.features import Features

_SHARE = 0.25
"""Of a worker's memory, for training rows. The index may hold as much again, and Dask spills from 60%."""
_MOST_NEIGHBOURS = 1 << 22  # held here at once, from all shards


def count_shards(cluster: Cluster, classifier: Classifier, asked: int | None) -> int:
    """One where the whole model fits each worker; else one for each of their threads."""
    model, room = classifier.model, _SHARE * cluster.memory
    if not isinstance(model, NeighbourModel):
        if asked and asked > 1:
            raise InputError(
                f"{progress.option('shards')} splits training rows, "
                f"and the {model.settings.model} model holds none."
            )
        return 1
    rows, _ = model.searched
    count = asked or (
        1 if sum(array.nbytes for array in model.arrays().values()) <= room else max(2, cluster.threads)
    )
    needed = rows.nbytes / min(count, len(cluster.workers))
    if needed > room:
        raise InputError(
            f"Each worker would hold {needed / 1e6:,.0f} MB of training rows, and the smallest has room for "
            f"{room / 1e6:,.0f} MB, a quarter of its memory. Use {math.ceil(rows.nbytes / room)} or more "
            f"workers and shards, or leave out {progress.option('scheduler')}: "
            "one machine can read the model from disk."
        )
    return min(count, len(rows))


def reopened(origin: Stamp) -> Classifier:
    classifier = Classifier.load(origin.path) if origin.holds() else None
    if classifier is None or classifier.origin != origin:
        raise InputError(
            f"{origin.path} changed during the job, or a new worker cannot read it. Run the job again."
        )
    return classifier


@dataclass(frozen=True)
class _Shard:
    source: NDArray[Any] | Stamp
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


def _search(shard: _Shard, queries: NDArray[Any], k: int) -> Neighbours:
    found = shard.index.search(queries, k)
    return replace(found, rows=found.rows + shard.span.start)


class Shards:
    """Stands in for a neighbour model's `predict`."""

    def __init__(self, cluster: Cluster, model: Model, origin: Stamp | None, count: int) -> None:
        assert isinstance(model, NeighbourModel)
        rows, metric = model.searched
        cuts = np.linspace(0, len(rows), count + 1, dtype=np.int64).tolist()
        self._cluster, self._model, self._held = cluster, model, []
        self.most_rows = max(1, _MOST_NEIGHBOURS // (count * int(model.settings.k)))
        for span, worker in zip(map(slice, cuts, cuts[1:]), cycle(cluster.workers)):
            shard = _Shard(origin or rows[span], span, metric, rows[span].nbytes)
            self._held.append((cluster.hold(shard, worker), worker))

    def predict(self, features: Features, *, confidence: bool) -> ModelOutput:
        return self._model.predict_with(self._search, features, confidence=confidence)

    def _search(self, queries: NDArray[Any], k: int) -> Neighbours:
        sent = self._cluster.hold(queries)
        started = [
            self._cluster.submit(_search, shard, sent, k, worker=worker) for shard, worker in self._held
        ]
        return merge(list(map(self._cluster.result, started)), k)
