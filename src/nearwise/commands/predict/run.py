"""`predict`: read, label and write batch by batch."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from nearwise import progress
from nearwise.commands.options import Write
from nearwise.commands.predict.answers import Answers, check_votes
from nearwise.commands.predict.count import Count, Errors
from nearwise.commands.predict.options import PredictOptions
from nearwise.commands.predict.pandas_frames import PandasInput
from nearwise.commands.predict.result import Prediction
from nearwise.commands.predict.template import Template
from nearwise.commands.rows import connected_to, shares_of, writer_to
from nearwise.commands.source import is_model_file, learn, opened_source
from nearwise.commands.trained import Trained
from nearwise.errors import InputError
from nearwise.files import tracking
from nearwise.models.predictor import Predictor
from nearwise.models.streaming import PredictedBatch, predict_batches
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.progress import option
from nearwise.runtime.process import running
from nearwise.tables.apply.input import batches
from nearwise.tables.dataset import Dataset, RowNames

if TYPE_CHECKING:
    from nearwise.commands.explain.result import Explanation, Explanations
    from nearwise.distributed.cluster import Cluster


class Fitted(Trained):
    """A model, with the recipe that prepares new rows for it."""

    def predict(self, input: object, **options: object) -> "Prediction[Fitted]":
        """`nearwise.predict` with this model."""
        return predict(self, input, **options)

    def explain(self, input: object, **options: object) -> "Explanation | Explanations":
        """`nearwise.explain` with this model."""
        from nearwise.commands.explain.run import explain

        return explain(self, input, **options)


@PredictOptions.documents
@tracking()
def predict(source: object, input: object, **keywords: object) -> Prediction[Fitted]:
    """Label the rows of `input`. `source` is labelled data, a fitted model or a model file.

    The answers are kept in memory unless `output` takes them. It may also be a function, which is called with
    each batch as a Polars frame.
    """
    options = PredictOptions.parse(keywords)
    output = options.output
    if options.answers.votes:
        check_votes(options.settings.model)
    if is_model_file(input):
        raise InputError(f"{input} is a saved model. Give the model first, then the rows to label.")
    kept: list[pl.DataFrame] = []
    needs_polars = output is not None or not _only_numbers(source, input)
    with (
        running(options.threads, options.device, polars=needs_polars),
        writer_to(kept.append if output is None else output) as write,
        connected_to(options.dask) as cluster,
    ):
        opened = opened_source(source, options, input)
        if template := Template.of(options, opened.recipe):
            options = template.options(options, opened.recipe)
        predictor, predicted = _predicted(opened, input, options, cluster)
        from_pandas = output is None and hasattr(input, "isetitem")
        names: list[RowNames] | None = [] if from_pandas else None
        answers = Answers(predictor, options.answers)
        if template:
            frames: list[pl.DataFrame] = []
            count = write_answers(predicted, answers, frames.append)
            write(template.filled(pl.concat(frames), predictor.recipe.classes))
        else:
            count = write_answers(predicted, answers, write, names)
    pandas_input = PandasInput.of(input, names) if names else None
    prediction = Prediction(kept, Fitted(predictor), count, pandas_input, options.answers.proba)
    for warning in prediction.warnings():
        progress.warn(warning)
    return prediction


def _only_numbers(source: object, input: object) -> bool:
    """Whether this is a fitted model on an array, with no text to read or to match."""
    numbers = isinstance(input, np.ndarray) and input.dtype.kind in "biuf"
    used = source.predictor.recipe.used if isinstance(source, Fitted) else ()
    return numbers and {(column.kind, column.reading) for column in used} == {("number", "")}


def _predicted(
    opened: Predictor | Dataset, input: object, options: PredictOptions, cluster: "Cluster | None"
) -> tuple[Predictor, Iterator[PredictedBatch]]:
    """The predictor, learned now if need be, and its output for each batch of the input."""
    votes, why = options.answers.votes, options.answers.why
    rows = batches(input, opened.recipe, options.reading, options.table)
    first = [] if cluster else [next(rows)]  # an input that does not suit is refused before a long fit
    predictor = opened if isinstance(opened, Predictor) else learn(opened, options)
    if not cluster:
        return predictor, predict_batches(predictor, chain(first, rows), votes=votes, why=why)
    from nearwise.distributed.predicting import predict_on

    return predictor, predict_on(
        cluster, predictor, input, options.reading, options.table, options.dask.shards, votes=votes, why=why
    )


def write_answers(
    predicted: Iterable[PredictedBatch], answers: Answers, write: Write, names: list[RowNames] | None = None
) -> Count:
    """Write the answers and count them. Each batch's row names are added to `names`, if it is given."""
    predictor, before = answers.predictor, 0
    count = Count(errors=Errors(answers.asked.interval or USUAL_LEVEL))
    with shares_of("Labelling") as done:
        for rows in predicted:
            if rows.output is not None:
                verdict = predictor.decision.decide(rows.output)
                write(answers.frame(rows.names.frame(before), rows, verdict))
                count.add(rows, verdict, predictor)
            if names is not None:
                names.append(rows.names)
            before += rows.names.span
            done(rows.share)
    if answers.asked.truth and not (count.matched or count.unmatched or count.errors.rows):
        raise InputError(f"The input has no labels for {option('truth')} to add. Leave it out.")
    if not count.reasons.total():
        raise InputError(
            f"The input has no rows to label. Check the file, and {option('classes')} if you gave it."
        )
    return count
