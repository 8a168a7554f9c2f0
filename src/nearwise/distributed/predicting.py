"""Predicting an input on a cluster: each worker has the whole model and takes a part of the rows."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from nearwise import progress
from nearwise.distributed.cluster import Cluster
from nearwise.distributed.shards import Shards, count_shards, readable, reopened
from nearwise.models.decision import Decision
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import IndexedModel
from nearwise.models.predictor import Predictor
from nearwise.models.storage.archive import Stamp
from nearwise.models.streaming import PredictedBatch, predict_batches
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.runtime.pool import ahead
from nearwise.tables.apply.input import batches, parts
from nearwise.tables.dataset import Dataset
from nearwise.wording import counted

Part = Callable[[], Dataset]

_MOST_PARTS = 6  # in one task: enough to hide Dask's cost for each, and few enough to hold


def predict_on(
    cluster: Cluster,
    predictor: Predictor,
    source: Any,
    reading: ReadOptions,
    options: ColumnOptions,
    shards: int | None,
    *,
    votes: bool = False,
    why: bool = False,
) -> Iterator[PredictedBatch]:
    """What `predict_batches` gives for the batches of `source`."""
    input = source, predictor.recipe, reading, options
    origin = readable(cluster, predictor.origin)
    shards = count_shards(cluster, predictor, shards)
    workers = counted(len(cluster.workers), "worker")
    if shards > 1:
        progress.note(f"Labelling on {workers}, with the model in {shards} shards.")
        model = predictor.model
        assert isinstance(model, IndexedModel)
        sharded = Shards(cluster, model.index, origin, shards)
        predict = partial(model.predict_with, sharded.search)
        yield from predict_batches(
            predictor, batches(*input), predict, sharded.most_queries(int(model.settings.k)), why=why
        )
        return
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    reached = bool(path and path.is_file() and cluster.everywhere(Stamp.of(path).holds))
    progress.note(f"Labelling on {workers}.")
    if not why:  # the workers then need no rows but the model's own
        predictor = replace(predictor, training=TrainingRows())
    held = cluster.hold(_HeldClassifier(origin or predictor, predictor.decision))
    tasks = _bundled(parts(*input, reached), cluster.threads)
    started = (cluster.submit(_predict, held, votes, why, *task) for task in tasks)
    for future in ahead(started, 2 * cluster.threads):
        yield from cluster.result(future)


def _bundled(unread: Iterator[Part], threads: int) -> Iterator[tuple[Part, ...]]:
    """The parts of each task. Tasks start small, to reach every thread, and grow to repay their overhead."""
    for task in count():
        if not (bundle := tuple(islice(unread, min(_MOST_PARTS, 1 + task // threads)))):
            return
        yield bundle


@dataclass(frozen=True)
class _HeldClassifier:
    """A predictor, or where to find it. What a worker builds from it is never sent on to another."""

    source: Predictor | Stamp
    decision: Decision

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out the model's index, which is as large as the model and laid out for one processor."""
        source = self.source
        if isinstance(source, Predictor):
            model = source.model
            source = replace(source, model=model.restore(model.settings, model.schema, model.arrays()))
        return _HeldClassifier, (source, self.decision)

    @cached_property
    def predictor(self) -> Predictor:
        whole = reopened(self.source) if isinstance(self.source, Stamp) else self.source
        return replace(whole, decision=self.decision)


def _predict(copy: _HeldClassifier, votes: bool, why: bool, *unread: Part) -> list[PredictedBatch]:
    return list(predict_batches(copy.predictor, (read() for read in unread), votes=votes, why=why))
