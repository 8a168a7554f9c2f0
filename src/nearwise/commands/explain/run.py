"""`explain`: the neighbours behind one answer."""

from typing import Any, Unpack

import numpy as np

from nearwise.commands.explain.neighbourhood import voters
from nearwise.commands.explain.result import Explanation
from nearwise.commands.fit import (
    Fitted,
    classifier_from,
    input_paths,
    is_model_file,
    learn,
    training_data,
)
from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.formats.options import ReadOptions
from nearwise.models.decision import REASONS
from nearwise.models.streaming import predict_batches
from nearwise.options.keywords import FitKeywords, Options, whole
from nearwise.report.canvas import check_chart
from nearwise.tables.apply.input import load_input
from nearwise.tables.options import ColumnOptions
from nearwise.wording import counted


def explain(
    source: Any,
    input: Any,
    *,
    row: int | str = 1,
    plot: PathLike | None = None,
    **keywords: Unpack[FitKeywords],
) -> Explanation:
    """Show the training rows that vote on one row of `input`. Rows count from 1, as in `predict`'s output.

    `source` is labelled data, a saved model or a fitted one. The keywords are the command's options.
    """
    given, wanted = Options(keywords, FitKeywords), whole("row", row)
    inputs = input_paths(source, input, given.get("labels"))
    if plot is not None:
        check_chart(plot, inputs)
    with given.running():
        fitted = isinstance(source, Fitted) or is_model_file(source)
        training = None if fitted else training_data(source, given, input)
        classifier = classifier_from(source, given) if training is None else learn(training, given)
        later = load_input(input, classifier.recipe, given.as_(ReadOptions), given.as_(ColumnOptions))
        place = np.flatnonzero(later.row_names.positions == wanted - 1)
        if not len(place):
            if wanted <= later.row_names.span:
                raise InputError(
                    f"Row {wanted} of {later.name} is left out by --classes. Choose another --row."
                )
            raise InputError(
                f"{later.name} has {counted(later.row_names.span, 'row')}, so there is no --row {wanted}."
            )
        query = later.take(place)
        (assessed,) = predict_batches(classifier, [query])
        near, votes = voters(classifier.model, query.features)
    assert assessed.output is not None
    verdict = classifier.decision.decide(assessed.output)
    label = -1 if later.labels is None else later.labels[place[0]]
    result = Explanation(
        row=wanted,
        answer=classifier.recipe.classes[verdict.labels[0]],
        reason=REASONS[verdict.reasons[0]] or None,
        truth=later.classes[label] if label >= 0 else None,
        settings=classifier.model.settings,
        neighbours=near if training is None else near.renumbered(training.row_names.positions),
        votes=votes,
    )
    if plot is not None:
        result.plot(plot, inputs)
    return result
