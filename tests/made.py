"""Labelled rows made from arrays, for tests below the readers."""

import numpy as np

from nearwise.models.decision import Decision
from nearwise.selection.training import train
from nearwise.tables.features import Column, Examples, Features
from nearwise.tables.recipe import ColumnSpec, Recipe


def features_of(values, image=None, categories=None):
    """`categories` maps a column's position to how many it has."""
    values, categories = np.ascontiguousarray(values).reshape(len(values), -1), categories or {}
    columns = tuple(
        Column(f"x{i}", "category", tuple(map(str, range(categories[i]))))
        if i in categories
        else Column(f"x{i}")
        for i in range(values.shape[1])
    )
    return Features(values, columns, image)


def examples_of(values, labels, image=None, categories=None):
    classes, positions = np.unique(labels, return_inverse=True)
    return Examples(
        features_of(values, image, categories), positions.astype(np.int32), tuple(map(str, classes))
    )


def trained(examples, settings, decision=None, score="error"):
    """The classifier that `fit` would make of these rows."""
    columns = examples.features.columns
    specs = tuple(ColumnSpec(column.name, column.kind, categories=column.categories) for column in columns)
    recipe = Recipe(
        specs,
        tuple(column.name for column in columns),
        classes=examples.classes,
        image=examples.features.image,
    )
    return train(recipe, examples, settings, decision or Decision(), score)


def blobs(rows=120, classes=2, columns=4, apart=1.5, seed=0):
    """Overlapping classes of equal size."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    return examples_of(random.normal(size=(rows, columns)) + apart * np.eye(classes, columns)[labels], labels)


def mixed(rows=150, classes=2, seed=0):
    """Two numbers on unlike scales, one with gaps, and a category."""
    examples = blobs(rows, classes, 3, seed=seed)
    values = examples.features.values * [1e4, 1e-3, 1] + [1.8e9, 0, 0]
    values[::7, 1] = np.nan
    values[:, 2] = np.clip(values[:, 2] + examples.labels + 1, 0, 3).round()
    return examples_of(values, examples.labels, categories={2: 4})


def survey(rows, questions=7, seed=0):
    """Answers of 0, 1 or 2, which repeat by chance. Four of them set the odds of the label."""
    random = np.random.default_rng(seed)
    answers = random.integers(3, size=(rows, questions))
    return examples_of(answers, answers[:, :4].sum(axis=1) - 4 + random.logistic(size=rows) > 0)
