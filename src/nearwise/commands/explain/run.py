"""`explain`: the neighbours behind one answer."""

import numpy as np

from nearwise.commands.explain.neighbourhood import voters
from nearwise.commands.explain.options import ExplainOptions
from nearwise.commands.explain.result import Explanation
from nearwise.commands.source import learn, opened_source
from nearwise.errors import InputError
from nearwise.files import tracking
from nearwise.models.classifier import Classifier
from nearwise.models.decision import REASONS
from nearwise.models.streaming import predict_batches
from nearwise.progress import option
from nearwise.report.canvas import check_chart
from nearwise.runtime.process import running
from nearwise.tables.apply.input import load_input
from nearwise.wording import counted


@ExplainOptions.documents
@tracking()
def explain(source: object, input: object, **keywords: object) -> Explanation:
    """Show the training rows that vote on one row of `input`. Rows count from 1, as in `predict`'s output.

    `source` is labelled data, a saved model or a fitted one.
    """
    options = ExplainOptions.parse(keywords)
    wanted, plot = options.row, options.plot
    if plot is not None:
        check_chart(plot)
    with running(options.threads, options.device):
        opened = opened_source(source, options, input)
        classifier = opened if isinstance(opened, Classifier) else learn(opened, options)
        later = load_input(input, classifier.recipe, options.reading, options.table)
        place = np.flatnonzero(later.row_names.positions == wanted - 1)
        if not len(place):
            if wanted <= later.row_names.span:
                raise InputError(
                    f"Row {wanted} of {later.name} is left out by {option('classes')}. Choose another row."
                )
            raise InputError(
                f"{later.name} has {counted(later.row_names.span, 'row')}, "
                f"so there is no {option('row', wanted)}."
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
        neighbours=near if isinstance(opened, Classifier) else near.renumbered(opened.row_names.positions),
        votes=votes,
    )
    if plot is not None:
        result.plot(plot)
    return result
