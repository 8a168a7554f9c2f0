"""Predicting an input of any length in constant memory, as many rows at a time as suits the search."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwise import progress
from nearwise.errors import InputError, RowError
from nearwise.models.base import ModelOutput
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.predictor import Predictor
from nearwise.models.target import Labels
from nearwise.models.trust.reference import Survey
from nearwise.runtime.pool import spans, thread_count
from nearwise.tables.dataset import Dataset, RowNames
from nearwise.tables.features import Features
from nearwise.tables.labels import unmatched

# Batches are joined up to these limits, because each search passes over the whole model, perhaps from disk.
_MOST_ROWS = 1 << 16
_MOST_BYTES = 32 << 20
_MOST_BATCHES = 16
_MOST_CELLS = 1 << 22  # rows times classes, of which a model's output holds several arrays


@dataclass(frozen=True, eq=False)
class PredictedBatch:
    """A run of an input's rows without their features, and the model's output. Small enough to send."""

    names: RowNames
    share: float
    """The fraction of the input that they complete."""
    labels: Labels | None
    """As in a `Dataset`. None where the input has no labels."""
    classes: tuple[str, ...]
    unmatched: str | None
    output: ModelOutput | None = None
    """None where the option `classes` has left no rows."""
    survey: Survey = field(default_factory=Survey)
    known: NDArray[np.bool_] | None = None
    """Which of them are training rows, if the model can tell."""
    explained: pl.DataFrame | None = None
    """The columns `why` and `like`, if they were asked for."""


def predict_batches(
    predictor: Predictor,
    batches: Iterable[Dataset],
    by: Callable[..., ModelOutput] | None = None,
    most_rows: int = _MOST_ROWS,
    *,
    votes: bool = False,
    why: bool = False,
) -> Iterator[PredictedBatch]:
    """Answer each batch. `by` stands in for the model's `predict`; `votes` adds the neighbours' votes."""
    model, recipe, decision = predictor.model, predictor.recipe, predictor.decision
    for group in regrouped(batches, min(most_rows, max(1, _MOST_CELLS // model.schema.target.width))):
        features, whole, start = group[0].features, None, 0
        if features.image != recipe.image and not model.reads_pictures:
            raise InputError(
                f"The pictures of {group[0].name} are not of the training size, which the "
                f"{model.settings.model} model needs. Use {progress.option('model', 'shape')}."
            )
        if len(group) > 1:
            features = Features.joined([rows.features for rows in group])
        if len(features):
            with rows_named(*group):
                whole = predictor.predict(features, by)
            if votes and whole.votes is None and isinstance(model, NeighbourModel):
                whole = replace(whole, votes=model.votes(features))
        for rows in group:
            batch = PredictedBatch(rows.row_names, rows.share, rows.labels, rows.classes, unmatched(rows))
            if whole and len(rows):
                reference, part = predictor.reference, whole.take(slice(start, start + len(rows)))
                known = reference.training_rows(rows.features) if features.image == recipe.image else None
                batch = replace(batch, output=part, survey=reference.survey(rows.features, part), known=known)
                if why:
                    answers, named = decision.explained(part), decision.sought is not None
                    reasons = predictor.explainer.frame(rows.features, answers, named=named)
                    batch = replace(batch, explained=reasons)
            yield batch
            start += len(rows)


def regrouped(batches: Iterable[Dataset], most_rows: int = _MOST_ROWS) -> Iterator[list[Dataset]]:
    """Cut or gather the batches into groups that each suit one search."""
    size = min(most_rows, _MOST_ROWS)
    groups = _joined((piece for batch in batches for piece in _cut(batch, size)), size)
    return _read_ahead(groups) if thread_count() > 1 else groups


@contextmanager
def rows_named(*datasets: Dataset) -> Iterator[None]:
    """Give the file and line of a row that a model cannot take. It counts through the datasets end to end."""
    try:
        yield
    except RowError as error:
        row = error.row
        for dataset in datasets:
            if row < len(dataset):
                raise InputError(f"{dataset.table.where(row)}, {error.cause}") from None
            row -= len(dataset)
        raise


def _cut(batch: Dataset, size: int) -> Iterator[Dataset]:
    """Cut a batch into pieces. Row numbers count from its start, so only the last piece moves them on."""
    *earlier, last = spans(len(batch), size) or [slice(0)]
    for piece in map(batch.take, earlier):
        yield replace(piece, row_names=replace(piece.row_names, span=0), share=0)
    yield batch.take(last) if earlier else batch


def _joined(pieces: Iterable[Dataset], size: int) -> Iterator[list[Dataset]]:
    group: list[Dataset] = []
    for piece in pieces:
        if group and (
            len(group) == _MOST_BATCHES
            or sum(map(len, [*group, piece])) > size
            or sum(rows.features.values.nbytes for rows in [*group, piece]) > _MOST_BYTES
        ):
            yield group
            group = []
        group.append(piece)
    if group:
        yield group


def _read_ahead(groups: Iterator[list[Dataset]]) -> Iterator[list[Dataset]]:
    """Read the next rows while these are searched: parts of reading keep only one core busy."""
    read = partial(copy_context().run, next, groups, [])
    with ThreadPoolExecutor(1) as reader:
        group: list[Dataset] = read()
        while group:
            whole = sum(rows.share for rows in group) > 0.999  # then a thread would only delay the answer
            coming = read if whole else reader.submit(read).result
            yield group
            group = coming()
