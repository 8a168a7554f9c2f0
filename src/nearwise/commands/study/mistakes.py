"""The chosen model's worst answers, beside their nearest training rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.comparison import Comparison, Predictions
from nearwise.commands.explain.mistakes import Mistake
from nearwise.commands.explain.neighbourhood import Neighbourhood, label_of
from nearwise.models.base import Model, fit_model, model_class
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import NeighbourModel, stand_in
from nearwise.tables.dataset import Dataset, has_label
from nearwise.tables.features import Examples

_NEAREST = 5  # with the mistaken picture, they fill a line of a panel


def _worst(
    model: NeighbourModel,
    examples: Examples,
    predictions: Predictions,
    groups: NDArray[np.integer] | None,
    count: int,
) -> list[Mistake]:
    """The surest wrong classes or the numbers that are furthest off, beside their nearest training rows.

    Where `examples` are the training rows themselves, `groups` says which were held out together: those are
    not shown as each other's neighbours, and each group gives at most one mistake.
    """
    wrong = np.flatnonzero(predictions.truth != predictions.answers)
    badness = predictions.confidence if examples.classes else np.abs(predictions.truth - predictions.answers)
    wrong = wrong[np.argsort(-badness[wrong], kind="stable")]
    units = predictions.rows[wrong] if groups is None else groups[predictions.rows[wrong]]
    classes, mistakes = examples.classes, []
    for position in wrong[np.sort(np.unique(units, return_index=True)[1])[:count]]:
        row = int(predictions.rows[position])
        barred = np.empty(0, np.int64) if groups is None else np.flatnonzero(groups == groups[row])
        query = examples.features.take(slice(row, row + 1))
        (rows,), (distances,) = model.nearest(query, _NEAREST + len(barred))
        kept = np.flatnonzero(~np.isin(rows, barred))[:_NEAREST]
        neighbourhood = Neighbourhood.of(model, query, rows[kept], distances[kept])
        truth, answer = predictions.truth[position], predictions.answers[position]
        mistakes.append(Mistake(row, label_of(truth, classes), label_of(answer, classes), neighbourhood))
    return mistakes


def worst_mistakes(
    comparison: Comparison,
    training: Dataset,
    test: Dataset | None,
    groups: NDArray[np.integer] | None,
    fitted: Model | None,
) -> list[Mistake]:
    """Find them among the test rows if any is wrong, or else among held-out rows. Rows count as in files.

    `fitted` is the chosen model on all the `training` rows, if it is at hand.
    """
    names = [column.name for column in training.features.columns]

    def cut(examples: Examples) -> Examples:
        return (
            examples.select([names.index(name) for name in comparison.chosen.columns])
            if comparison.chosen.columns
            else examples
        )

    examples, chosen = cut(training.examples), comparison.chosen
    settings = chosen.settings
    own_neighbours = settings and model_class(settings.model).has_neighbours
    model = (fitted or fit_model(examples, settings)) if settings and own_neighbours else stand_in(examples)
    assert isinstance(model, NeighbourModel)
    count, places = 8 if examples.features.image else 4, training.row_names.positions
    if test is not None and comparison.test and chosen.test_error:
        assert test.labels is not None
        own = test.row_names.positions[has_label(test.labels)]
        found = _worst(model, cut(test.examples), comparison.test, None, count)
    else:
        own, units = places, np.arange(len(examples)) if groups is None else groups
        found = _worst(model, examples, comparison.held_out, units, count)
    return [
        replace(each, row=own[each.row], neighbourhood=each.neighbourhood.named(TrainingRows(places)))
        for each in found
    ]
