"""The defaults on real tables, beside what a careful scikit-learn user would write."""

from itertools import count, islice

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from nearwise.models.knn.model import KnnModel
from nearwise.models.plan import Plan
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from nearwise.options.columns import ColumnOptions
from nearwise.selection.auto import choose
from nearwise.tables.infer.loading import load_training


def ours(training, queries):
    choice = choose(Plan.of(training), Settings(k=5))
    return (
        (choice.model or KnnModel.fit(training, choice.settings))
        .predict(queries)
        .probabilities.argmax(axis=1)
    )


def theirs(training, queries):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    traits = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((numbers, ~queries.categorical), remainder=traits)
    model = make_pipeline(columns, KNeighborsClassifier(5, algorithm="brute"))
    return model.fit(training.features.values, training.labels).predict(queries.values)


def error(method, path, label, folds):
    """Over as many folds as make the figure steady: those of one 5-fold validation after another."""
    examples = load_training(path, options=ColumnOptions(label=label)).examples
    splits = (split for seed in count() for split in Validation(seed=seed).split(examples))
    wrong = [
        method(examples.take(split.train), examples.features.take(split.test)) != examples.labels[split.test]
        for split in islice(splits, folds)
    ]
    return np.concatenate(wrong).mean()


@pytest.mark.parametrize(
    ("file", "label", "folds"),
    [
        ("adult/adult.data.gz", "15", 1),
        ("titanic/train.csv", "Survived", 25),
        ("bank/bank.csv", "y", 5),
        ("penguins/penguins.csv", "species", 25),
        ("letter/letter-recognition.data", "1", 1),
        ("weka-arff/credit-g.arff", "class", 25),
    ],
)
def test_within_a_point_of_the_usual_pipeline_or_better(data, file, label, folds):
    mine, peer = (error(method, data / "tables" / file, label, folds) for method in (ours, theirs))
    print(f"{file}: {mine:.2%} wrong against {peer:.2%}")
    assert mine <= peer + 0.01


def test_every_held_out_mushroom_is_right(data):
    assert error(ours, data / "mushroom" / "mushrooms.csv", "class", 5) == 0
