"""`predict`: read, label and write batch by batch."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import reduce
from itertools import chain
from typing import Any, Unpack

import numpy as np
import polars as pl

from nearwise import progress
from nearwise.commands.fit import Fitted, classifier_from, input_paths, is_model_file, learn, opened_source
from nearwise.commands.predict.answers import Answers, check_votes
from nearwise.commands.predict.result import Count, Prediction
from nearwise.errors import InputError, require_extra
from nearwise.files import PathLike
from nearwise.formats.options import ReadOptions
from nearwise.formats.writing import table_writer
from nearwise.models.classifier import Classifier
from nearwise.models.streaming import PredictedBatch, predict_batches
from nearwise.options.keywords import FitKeywords, Options, whole
from nearwise.tables.apply.input import batches
from nearwise.tables.options import ColumnOptions

Write = Callable[[pl.DataFrame], object]

_STEPS = 10**9


def predict(
    source: Any,
    input: Any,
    *,
    output: PathLike | Write | None = None,
    votes: bool = False,
    proba: bool = False,
    scores: bool = False,
    scheduler: Any = None,
    client: Any = None,
    shards: int | None = None,
    **keywords: Unpack[FitKeywords],
) -> Prediction:
    """Label the rows of `input`. `source` is labelled data, a fitted model or a model file.

    The answers are kept in memory unless `output` takes them: a file, or a function that is called with each
    batch as a Polars frame. `client` is a Dask client, to use in place of a `scheduler` address or "local".
    The other keywords are the options of `nearwise predict`.
    """
    given = Options(keywords, FitKeywords)
    shards = None if shards is None else whole("shards", shards)
    scheduler = scheduler if client is None else client
    if shards and scheduler is None:
        raise InputError("--shards splits a model among workers, so it needs --scheduler.")
    if votes:
        check_votes(given.get("model", "auto"))
    if is_model_file(input):
        raise InputError(f"{input} is a saved model. Give the model first, then the rows to label.")
    kept: list[pl.DataFrame] = []
    with given.running(polars=output is not None or not _only_numbers(source, input)), ExitStack() as stack:
        write = kept.append if output is None else output
        if not callable(write):
            write = stack.enter_context(table_writer(write, input_paths(source, input, given.get("labels"))))
        if scheduler is None:
            classifier, assessed = _here(source, input, given)
        else:
            require_extra("dask", "distributed", "cryptography")
            from nearwise.distributed.cluster import connected
            from nearwise.distributed.predicting import predict_on

            cluster = stack.enter_context(connected(scheduler))
            classifier = classifier_from(source, given, input)
            reading = given.as_(ReadOptions), given.as_(ColumnOptions)
            assessed = predict_on(cluster, classifier, input, *reading, shards)
        count = _answer(assessed, Answers(classifier, votes, proba, scores), write)
    for warning in count.warnings(classifier.decision):
        progress.warn(warning)
    frame = reduce(pl.DataFrame.vstack, kept) if kept else None  # unlike concat, it works after a fork
    return Prediction(Fitted(classifier), count, frame)


def _only_numbers(source: Any, input: Any) -> bool:
    """Whether this is a fitted model on an array, with no text to read or to match."""
    numbers = isinstance(input, np.ndarray) and input.dtype.kind in "biuf"
    used = source.classifier.recipe.used if isinstance(source, Fitted) else ()
    return numbers and {(column.kind, column.reading) for column in used} == {("number", "")}


def _here(source: Any, input: Any, given: Options) -> tuple[Classifier, Iterator[PredictedBatch]]:
    opened = opened_source(source, given, input)
    later = batches(input, opened.recipe, given.as_(ReadOptions), given.as_(ColumnOptions))
    first = next(later)  # an input that does not suit is refused before a long fit
    classifier = opened if isinstance(opened, Classifier) else learn(opened, given)
    return classifier, predict_batches(classifier, chain([first], later))


def _answer(assessed: Iterable[PredictedBatch], answers: Answers, write: Write) -> Count:
    classifier, count, before, advance = answers.classifier, Count(), 0, None
    with ExitStack() as stack:
        for rows in assessed:
            if rows.output is not None:
                verdict = classifier.decision.decide(rows.output)
                write(answers.frame(rows.names.frame(before), rows.output, verdict))
                count.add(rows, verdict, len(classifier.recipe.classes))
            before += rows.names.span
            # The first rows are often all of them. Until they are done, the search shows its own progress.
            advance = advance or stack.enter_context(progress.task("Labelling", _STEPS))
            advance(round(rows.share * _STEPS))
    if not count.reasons.total():
        raise InputError("The input has no rows to label. Check the file, and --classes if you gave it.")
    return count
