"""`explain`: the columns and the training rows behind an answer."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from nearwise import progress
from nearwise.commands.explain.neighbourhood import Neighbourhood, label_of
from nearwise.commands.explain.number import NumberExplanation
from nearwise.commands.explain.options import ExplainOptions
from nearwise.commands.explain.result import MOST_DRAWN, Explanation, Explanations
from nearwise.commands.source import learn, opened_source
from nearwise.errors import InputError
from nearwise.files import tracking
from nearwise.models.base import ModelOutput
from nearwise.models.decision import REASONS
from nearwise.models.predictor import Predictor
from nearwise.models.streaming import predict_batches
from nearwise.models.trust.intervals import USUAL_LEVEL
from nearwise.progress import option
from nearwise.report.canvas import check_chart
from nearwise.runtime.process import running
from nearwise.tables.apply.input import load_input
from nearwise.tables.dataset import Dataset, has_label
from nearwise.wording import counted

_CAUSES = 8  # beyond so many columns, the weights are too small to matter


@ExplainOptions.documents
@tracking()
def explain(source: object, input: object, **keywords: object) -> Explanation | Explanations:
    """Give the reasons for the answer to a row of `input`, or to each of several rows.

    `source` is labelled data, a saved model or a fitted one. Rows count from 1, as in `predict`'s output.
    """
    options = ExplainOptions.parse(keywords)
    if options.plot is not None:
        check_chart(options.plot)
    with running(options.threads, options.device):
        opened = opened_source(source, options, input)
        rows = _chosen(load_input(input, opened.recipe, options.reading, options.table), options.row)
        found = explained(opened if isinstance(opened, Predictor) else learn(opened, options), rows)
    # A list gives several explanations even if it holds one row, so that a loop over them always works.
    listed = isinstance(asked := keywords.get("row"), Iterable) and not isinstance(asked, str)
    result = Explanations(found) if listed or len(found) > 1 else found[0]
    if options.plot is not None:
        if len(found) > MOST_DRAWN:
            progress.note(f"Drawing the first {MOST_DRAWN} of {len(found):,} rows.")
        result.plot(options.plot)
    return result


def explained(predictor: Predictor, rows: Dataset, *, neighbours: bool = True) -> list[Explanation]:
    """Explain each of the rows. Without `neighbours`, no training row is named or shown."""
    output = ModelOutput.joined(
        [batch.output for batch in predict_batches(predictor, [rows]) if batch.output]
    )
    verdict = predictor.decision.decide(output)
    explainer, classes = predictor.explainer, predictor.recipe.classes
    about = predictor.decision.explained(output)
    causes = explainer.causes(rows.features, about, _CAUSES, against=True)
    answers = verdict.labels if classes else predictor.model.schema.numbers.rounded(verdict.labels)
    intervals, found = _intervals(predictor, output), []
    searched = explainer.neighbour_model if neighbours else None
    for place, position in enumerate(rows.row_names.positions.tolist()):
        near, votes, truth = None, np.empty(0), None
        if searched is not None:
            query = rows.features.take(slice(place, place + 1))
            voters, distances, votes = searched.voters(query)
            near = Neighbourhood.of(searched, query, voters, distances).named(predictor.training)
        if rows.labels is not None and has_label(rows.labels[place]):
            truth = label_of(rows.labels[place], rows.classes)
        kind = Explanation if classes else partial(NumberExplanation, interval=intervals[place])
        found.append(
            kind(
                row=position + 1,
                answer=label_of(answers[place], classes),
                reason=REASONS[verdict.reasons[place]] or None,
                truth=truth,
                probabilities=dict(zip(classes, output.probabilities[place].tolist(), strict=True)),
                why=causes[place],
                why_for=classes[about[place]] if classes else None,
                model=predictor.model,
                neighbourhood=near,
                votes=votes.tolist(),
            )
        )
    return found


def _intervals(predictor: Predictor, output: ModelOutput) -> Sequence[tuple[float, float] | None]:
    """Each answer's interval at the usual level, or None if the model has none."""
    intervals = predictor.intervals
    if intervals is None or intervals.highest_level < USUAL_LEVEL:
        return [None] * len(output.answers)
    lows, highs = (intervals.target.rounded(ends).tolist() for ends in intervals.bounds(output, USUAL_LEVEL))
    return list(zip(lows, highs, strict=True))


def _chosen(rows: Dataset, numbers: Sequence[int]) -> Dataset:
    """The rows that have these numbers in their file."""
    names = rows.row_names
    for number in np.setdiff1d(numbers, names.positions + 1).tolist():
        if number <= names.span:
            raise InputError(
                f"Row {number} of {rows.name} is left out by {option('classes')}. Choose another row."
            )
        raise InputError(
            f"{rows.name} has {counted(names.span, 'row')}, so there is no {option('row', number)}."
        )
    return rows.take(names.positions.searchsorted(np.subtract(numbers, 1)))
