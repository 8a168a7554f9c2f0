"""`predict`: read, label and write batch by batch."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from nearwise import progress
from nearwise.commands.options import Write
from nearwise.commands.predict.answers import Answers, check_votes
from nearwise.commands.predict.count import Count, Errors
from nearwise.commands.predict.options import PredictOptions
from nearwise.commands.predict.pandas_frames import Origin
from nearwise.commands.predict.result import Prediction
from nearwise.commands.rows import RowSink, connected_to, shares_of
from nearwise.commands.source import classifier_from, is_model_file, learn, opened_source
from nearwise.commands.trained import Trained
from nearwise.errors import InputError
from nearwise.files import tracking
from nearwise.models.classifier import Classifier
from nearwise.models.streaming import PredictedBatch, predict_batches
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.progress import option
from nearwise.runtime.process import running
from nearwise.tables.apply.input import batches
from nearwise.tables.dataset import RowNames

if TYPE_CHECKING:
    from nearwise.commands.explain.result import Explanation, Explanations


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
    with (
        running(
            options.threads, options.device, polars=output is not None or not _only_numbers(source, input)
        ),
        ExitStack() as stack,
    ):
        sink = stack.enter_context(RowSink.of(output))
        cluster = stack.enter_context(connected_to(options.dask))
        if cluster is None:
            classifier, predicted = _here(source, input, options)
        else:
            from nearwise.distributed.predicting import predict_on

            classifier = classifier_from(source, options, input)
            predicted = predict_on(
                cluster,
                classifier,
                input,
                options.reading,
                options.table,
                options.dask.shards,
                votes=options.answers.votes,
                why=options.answers.why,
            )
        names: list[RowNames] | None = [] if output is None and hasattr(input, "isetitem") else None
        count = write_answers(predicted, Answers(classifier, options.answers), sink.write, names)
    prediction = Prediction(
        sink.frame(), Fitted(classifier), count, Origin.of(input, names) if names else None
    )
    for warning in prediction.warnings():
        progress.warn(warning)
    return prediction


def _only_numbers(source: object, input: object) -> bool:
    """Whether this is a fitted model on an array, with no text to read or to match."""
    numbers = isinstance(input, np.ndarray) and input.dtype.kind in "biuf"
    used = source.classifier.recipe.used if isinstance(source, Fitted) else ()
    return numbers and {(column.kind, column.reading) for column in used} == {("number", "")}


def _here(
    source: object, input: object, options: PredictOptions
) -> tuple[Classifier, Iterator[PredictedBatch]]:
    opened = opened_source(source, options, input)
    rows = batches(input, opened.recipe, options.reading, options.table)
    first = next(rows)  # an input that does not suit is refused before a long fit
    classifier = opened if isinstance(opened, Classifier) else learn(opened, options)
    return classifier, predict_batches(
        classifier, chain([first], rows), votes=options.answers.votes, why=options.answers.why
    )


def write_answers(
    predicted: Iterable[PredictedBatch], answers: Answers, write: Write, names: list[RowNames] | None = None
) -> Count:
    """Write the answers and count them. Any list of `names` gets those of each batch."""
    classifier, before = answers.classifier, 0
    count = Count(errors=Errors(answers.asked.interval or USUAL_LEVEL))
    with shares_of("Labelling") as done:
        for rows in predicted:
            if rows.output is not None:
                verdict = classifier.decision.decide(rows.output)
                write(answers.frame(rows.names.frame(before), rows, verdict))
                count.add(rows, verdict, classifier)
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
