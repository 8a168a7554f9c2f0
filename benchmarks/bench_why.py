"""The reasons for every answer, beside the SHAP values of LightGBM and CatBoost; and how true they are."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, Pool
from lightgbm import LGBMClassifier

import nearwise
from benchmarks.harness import DATA, Row, best
from nearwise.options.columns import ColumnOptions
from nearwise.options.files import ReadOptions
from nearwise.tables.apply.input import load_input

TABLES = ("qsar-biodegradation", "statlog-vehicle-silhouettes", "thyroid-sick")  # none set a constant
JUDGED, PATHS = 40, 100


def split(name):
    table = pd.read_csv(DATA / "uci" / f"{name}.csv.gz")
    table.columns = [name if name == "class" else f"x{place}" for place, name in enumerate(table)]
    held = table.sample(frac=1 / 3, random_state=0)
    return table.drop(held.index), held.drop(columns="class")


def shapley_values(model, queries, others, answers):
    """Of the answer's log odds, by walking from other rows to each query, one column at a time."""
    random, (rows, width) = np.random.default_rng(0), queries.values.shape
    values = np.zeros((rows, width))
    for _ in range(PATHS):
        turns, starts = random.permutation(width), others.values[random.choice(len(others), rows)]
        altered = np.where(turns < np.arange(width + 1)[:, None, None], queries.values, starts)
        output = model.predict(replace(queries, values=altered.reshape(-1, width)))
        sure = output.probabilities.reshape(width + 1, rows, -1)[:, np.arange(rows), answers]
        values += np.diff(np.log((sure + 1e-3) / (1.001 - sure)), axis=0).T[:, turns]
    return values


def truth(fitted, queries):
    """The Shapley value of the three columns named, as a share of that of the best three."""
    classifier = fitted.predictor
    features = load_input(queries, classifier.recipe, ReadOptions(), ColumnOptions()).features
    judged = features.take(slice(JUDGED))
    answers = classifier.decision.answers(classifier.predict(judged))
    named = np.argsort(-classifier.model.contributions(judged, answers), axis=1)[:, :3]
    values = shapley_values(classifier.model, judged, features, answers)
    return np.take_along_axis(values, named, axis=1).sum() / np.sort(values, axis=1)[:, -3:].sum()


def race(name):
    training, queries = split(name)
    fitted, labels = nearwise.fit(training, label="class"), training["class"]
    words = list(queries.select_dtypes(exclude="number"))
    rows, others = (frame.fillna(dict.fromkeys(words, "")) for frame in (training[list(queries)], queries))
    catboost = CatBoostClassifier(verbose=0, allow_writing_files=False).fit(rows, labels, cat_features=words)
    coded, asked = (frame.astype(dict.fromkeys(words, "category")) for frame in (rows, others))
    lightgbm = LGBMClassifier(verbose=-1).fit(coded, labels)

    def with_catboost():
        pool = Pool(others, cat_features=words)
        return catboost.predict(pool), catboost.get_feature_importance(pool, type="ShapValues")

    fitted.predict(queries, why=True)  # compiles
    peers = {
        "LightGBM": best(lambda: (lightgbm.predict(asked), lightgbm.predict(asked, pred_contrib=True))),
        "CatBoost": best(with_catboost),
    }
    knn = nearwise.fit(training, label="class", model="knn")
    remark = (
        f"{truth(fitted, queries):.0%} of the best three's Shapley value; `knn` {truth(knn, queries):.0%}"
    )
    seconds = best(lambda: fitted.predict(queries, why=True))
    return Row(f"`predict --why`, {name}, {len(queries):,} rows", seconds, peers, remark)


def rows():
    warnings.simplefilter("ignore")
    yield from map(race, TABLES)
