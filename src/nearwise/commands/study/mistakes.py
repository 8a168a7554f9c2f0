"""The chosen model's worst answers, beside their nearest training rows."""

import numpy as np

from nearwise.commands.compare.comparison import Comparison, Evaluation
from nearwise.commands.explain.mistakes import Mistake
from nearwise.commands.explain.neighbourhood import Neighbourhood, label_of
from nearwise.models.base import fit_model, model_class
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import NeighbourModel, stand_in
from nearwise.tables.dataset import Dataset, has_label
from nearwise.tables.features import Examples

_NEAREST = 5  # with the mistaken picture, they fill a line of a panel
_PICTURES, _ROWS = 8, 4


def worst_mistakes(comparison: Comparison, training: Dataset, test: Dataset | None) -> list[Mistake]:
    """The surest wrong classes, or the numbers that are furthest off. Rows are counted as in their files.

    They are test rows if any of those is wrong, and otherwise held-out rows. Rows that were held out as one
    group give at most one mistake, and are not shown as each other's neighbours.
    """
    chosen, places = comparison.chosen, training.row_names.positions
    asked = examples = _on_columns_of(chosen, training.examples)
    if chosen.settings and model_class(chosen.settings.model).has_neighbours:
        model = comparison.fitted or fit_model(examples, chosen.settings)
    else:
        model = stand_in(examples)
    assert isinstance(model, NeighbourModel)

    found, asked_places = comparison.held_out, places
    asked_groups = groups = np.arange(len(examples)) if training.groups is None else training.groups
    if test is not None and test.labels is not None and comparison.test and chosen.test_error:
        asked, found = _on_columns_of(chosen, test.examples), comparison.test
        asked_places = test.row_names.positions[has_label(test.labels)]
        asked_groups = groups.max() + 1 + np.arange(len(asked))  # each is a group apart

    badness = found.confidence if examples.classes else np.abs(found.truth - found.answers)
    wrong = np.flatnonzero(found.truth != found.answers)
    wrong = wrong[np.argsort(-badness[wrong], kind="stable")]
    firsts = np.sort(np.unique(asked_groups[found.rows[wrong]], return_index=True)[1])

    def mistake(position: int) -> Mistake:
        row = found.rows[position]
        query, barred = asked.features.take(slice(row, row + 1)), groups == asked_groups[row]
        (rows,), (distances,) = model.nearest(query, _NEAREST + int(barred.sum()))
        kept = np.flatnonzero(~barred[rows])[:_NEAREST]
        near = Neighbourhood.of(model, query, rows[kept], distances[kept]).named(TrainingRows(places))
        truth, answer = (label_of(each[position], asked.classes) for each in (found.truth, found.answers))
        return Mistake(asked_places[row], truth, answer, near)

    return list(map(mistake, wrong[firsts[: _PICTURES if examples.features.image else _ROWS]]))


def _on_columns_of(chosen: Evaluation, examples: Examples) -> Examples:
    names = [column.name for column in examples.features.columns]
    return examples.select([names.index(name) for name in chosen.columns]) if chosen.columns else examples
