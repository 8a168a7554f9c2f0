"""`predict`: read, label and write batch by batch."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, Unpack

import polars as pl

from nearwise import progress
from nearwise.api.answers import Answers
from nearwise.api.fit import Fitted, classifier_from, input_paths, is_model_file
from nearwise.api.options import FitKeywords, Options
from nearwise.api.prediction import Count, Prediction
from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.formats.options import ReadOptions
from nearwise.formats.writing import table_writer
from nearwise.models.classifier import Assessed
from nearwise.tables.later import batches
from nearwise.tables.options import ColumnOptions

Write = Callable[[pl.DataFrame], object]


def predict(
    source: Any,
    input: Any,
    *,
    output: PathLike | Write | None = None,
    votes: bool = False,
    proba: bool = False,
    scores: bool = False,
    **keywords: Unpack[FitKeywords],
) -> Prediction:
    """Label the rows of `input`. `source` is labelled data, a fitted model or a model file.

    The answers are kept in memory unless `output` takes them: a file, or a function that is called with each
    batch as a Polars frame. The keywords are the options of `nearwise predict`.
    """
    given = Options(keywords, FitKeywords)
    if is_model_file(input):
        raise InputError(f"{input} is a saved model. Give the model first, then the rows to label.")
    kept: list[pl.DataFrame] = []
    with given.running(), ExitStack() as stack:
        write = kept.append if output is None else output
        if not callable(write):
            loaded_from = source.classifier.path if isinstance(source, Fitted) else None
            write = stack.enter_context(
                table_writer(write, input_paths(source, input, given.get("labels"), loaded_from))
            )
        classifier = classifier_from(source, given, input)
        answers = Answers(classifier, votes, proba, scores)
        later = input, classifier.recipe, given.as_(ReadOptions), given.as_(ColumnOptions)
        count = _answer(map(classifier.assess, batches(*later)), answers, write)
    if count.unmatched and not count.matched:
        progress.warn(count.unmatched)
    return Prediction(Fitted(classifier), count, pl.concat(kept) if kept else None)


def _answer(assessed: Iterable[Assessed], answers: Answers, write: Write) -> Count:
    classifier, count, before = answers.classifier, Count(), 0
    for rows, assessment in assessed:
        verdict = classifier.decision.decide(assessment)
        write(answers.frame(rows.names.frame(before), assessment, verdict))
        count.add(rows, verdict, len(classifier.recipe.classes))
        before += rows.names.span
    return count
