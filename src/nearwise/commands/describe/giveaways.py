"""The columns that give the label away."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from nearwise import progress
from nearwise.commands.rank.ranking import contingency, rank_columns
from nearwise.kernels.arrays import Floats
from nearwise.models.target import Target
from nearwise.options.parsers import joined
from nearwise.tables.features import Column, Examples, Features
from nearwise.wording import listed

_GIVEAWAY = 0.98
"""A column gives the label away if it alone avoids this share of blind guessing's mistakes, or of its MAE.

A copy of the label with a few slips passes it. The mushrooms' odour, a fair predictor, reaches 0.97.
"""

# They are looked for among the best-ranked columns, on evenly spaced rows, so that the time is bounded.
_MOST_COLUMNS, _MOST_ROWS, _TEXT_ROWS = 20, 100_000, 3000
_FEWEST_ROWS = 20  # fewer may all agree by chance
_WEIGHTY = 0.15  # the least importance of a column that is tried: several giveaways may share the whole


def warn_of_giveaways(examples: Examples, importances: Floats | None) -> None:
    """Warn of columns that give the label away. With `importances`, only the weighty are tried."""
    features = examples.features
    if features.image or len(features.columns) + len(features.texts) < 2:  # a lone column is the job itself
        return
    if importances is not None:
        columns, texts = np.split(importances >= _WEIGHTY, [len(features.columns)])
        kept = features.select(np.flatnonzero(columns).tolist())
        kept = replace(kept, texts=dict(compress(features.texts.items(), texts)))
        examples = replace(examples, features=kept)
    if names := giveaway_columns(examples):
        quoted, drop = listed([f'"{name}"' for name in names]), progress.option("drop", joined(names))
        progress.warn(
            f"The label is given away by {quoted}. If that is filled in only once the label is known, "
            f"new rows will do far worse than stated. Leave it out with {drop}. If it only names a person or "
            f"a site, give {progress.option('groups', min(names))}."
        )


def giveaway_columns(examples: Examples) -> dict[str, float]:
    """The columns and texts that all but determine the label, each with its accuracy or, for numbers, MAE."""
    examples = _thinned(examples, _MOST_ROWS)
    if not np.ptp(examples.labels) or len(examples) < _FEWEST_ROWS:
        return {}
    found = _among_columns(examples)
    if examples.features.texts:
        found |= _among_columns(_by_their_words(_thinned(examples, _TEXT_ROWS)))
    return found


def _thinned(examples: Examples, most: int) -> Examples:
    return examples.take(slice(None, None, math.ceil(len(examples) / most)))


def _by_their_words(examples: Examples) -> Examples:
    """Turn each text into a column: the label that its words predict, as learned from the other rows."""
    from nearwise.models.blend.folds import inner_splits
    from nearwise.models.blend.rates import RateLearner

    texts = replace(examples.features.select([]), texts=examples.features.texts)
    examples, target = Examples(texts, examples.labels, examples.classes), Target.of(examples)
    rates = RateLearner(examples, inner_splits(examples, 0)).cross_fitted(np.arange(len(examples)))
    rates = rates.reshape(len(examples), len(texts.texts), -1)[:, :, :-1]
    if len(examples.classes) > 2:
        values = (rates @ (target.codes - target.codes.mean(axis=0)).T).argmax(axis=2).astype(np.float64)
    else:
        values = rates[:, :, 0]
    return replace(examples, features=Features(values, tuple(map(Column, texts.texts))))


def _among_columns(examples: Examples) -> dict[str, float]:
    """`giveaway_columns` without the texts."""
    labels, columns = examples.labels, examples.features.columns
    tried = (
        rank_columns(examples).order[:_MOST_COLUMNS] if len(columns) > _MOST_COLUMNS else range(len(columns))
    )
    if examples.classes:
        blind = np.bincount(labels).max() / len(examples)
        least = blind + _GIVEAWAY * (1 - blind)
        return {columns[at].name: right for at in tried if (right := accuracy_alone(examples, at)) >= least}
    most = (1 - _GIVEAWAY) * np.abs(labels - np.median(labels)).mean()
    return {columns[at].name: error for at in tried if (error := mae_alone(examples, at)) <= most}


def accuracy_alone(examples: Examples, position: int) -> float:
    """The share of rows labelled rightly by the other rows of the same value in one column.

    A number that occurs once takes the class of the nearest other number, and such categories count as one.
    No row votes for itself, so an ID scores nothing.
    """
    values, codes = np.unique(examples.features.values[:, position], return_inverse=True)
    if examples.features.columns[position].kind == "category":
        codes = np.where(np.bincount(codes)[codes] == 1, len(values), codes)
    table = contingency(codes, examples.labels, len(examples.classes) + 1)  # the spare class is a runner-up
    second, top = np.sort(table, axis=1)[:, -2:].T
    right = top[top - 1 > second].sum()
    if examples.features.columns[position].kind == "number" and len(values) > 1:
        steps = np.nan_to_num(np.diff(values.astype(np.float64), prepend=np.nan, append=np.nan), nan=np.inf)
        nearest = np.arange(len(values)) + np.where(steps[1:] < steps[:-1], 1, -1)
        classes = table.argmax(axis=1)
        right += np.count_nonzero((top + second == 1) & (classes == classes[nearest]))
    return float(right / len(examples))


def mae_alone(examples: Examples, position: int) -> float:
    """The mean error of answering each row by the mean label of the other rows of its value in one column.

    A number that occurs once is interpolated between the numbers on either side, and such a category gets
    the median label.
    """
    labels = examples.labels
    values, codes, counts = np.unique(
        examples.features.values[:, position].astype(np.float64), return_inverse=True, return_counts=True
    )
    sums, lone = np.bincount(codes, labels), np.full(len(values), np.median(labels))
    known = np.count_nonzero(~np.isnan(values))  # gaps come last
    if examples.features.columns[position].kind == "number" and known > 1:
        means, steps = (sums / counts)[:known], np.diff(values[:known] / 2)
        lone[0], lone[known - 1] = means[1], means[-2]
        lone[1 : known - 1] = means[:-2] + (means[2:] - means[:-2]) * (steps[:-1] / (steps[:-1] + steps[1:]))
    others = counts[codes] - 1
    answers = np.divide(sums[codes] - labels, others, out=lone[codes], where=others > 0)
    return float(np.abs(answers - labels).mean())
