"""The linear, logistic and forest models, beside scikit-learn called well by hand."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import nearwise
from benchmarks.harness import DATA, Row, best, mnist
from nearwise.models.splits import Validation
from nearwise.tables.features import Examples, Features

DIGITS = 30_000
SPLITS = 100


def linear_monte_carlo():
    table = np.vstack([np.loadtxt(DATA / "usps" / f"zip.{part}.gz") for part in ("train", "test")])
    table = table[np.isin(table[:, 0], (2, 7))]
    pixels, labels = table[:, 1:].copy(), table[:, 0].astype(int)
    examples = Examples(Features(pixels, ()), labels, ())
    splits = [(split.train, split.test) for split in Validation(splits=SPLITS).split(examples)]
    errors = {}

    def error(model, rows, truth):
        return np.mean((model.predict(rows) >= 4.5) != (truth == 7))

    def ours():
        errors["nearwise"] = nearwise.compare(pixels, labels, models="linear", splits=SPLITS).chosen.error

    def theirs(jobs):
        scores = cross_val_score(LinearRegression(), pixels, labels, cv=splits, scoring=error, n_jobs=jobs)
        errors["scikit-learn"] = scores.mean()

    seconds = best(ours)
    peers = {
        "scikit-learn's loop": best(lambda: theirs(None)),
        "on all cores": best(lambda: theirs(-1), patience=8),
    }
    return Row(f"Linear, {SPLITS} splits of USPS 2 and 7", seconds, peers, remark(errors))


def remark(errors):
    return "error: " + ", ".join(f"{name} {error:.2%}" for name, error in errors.items())


def side_by_side(job, model, peer, rows, labels, queries, truth):
    """Fit and predict, from the same arrays or frames."""
    errors = {}

    def ours():
        answers = nearwise.fit(rows, labels, model=model).predict(queries).labels
        errors["nearwise"] = np.mean(np.asarray(answers).astype(str) != truth.astype(str))

    def theirs():
        errors["scikit-learn"] = np.mean(peer.fit(rows, labels).predict(queries) != truth)

    return Row(job, best(ours), {"scikit-learn": best(theirs)}, remark(errors))


def rows():
    yield linear_monte_carlo()

    def forest():
        return RandomForestClassifier(n_jobs=-1, random_state=0)

    adult = pd.read_csv(DATA / "tables" / "adult" / "adult.data.gz", header=None, skipinitialspace=True)
    incomes = adult.pop(14).to_numpy(str)
    adult = adult.add_prefix("column ")
    words, cut = make_column_selector(dtype_exclude="number"), 26_000
    parts = adult[:cut], incomes[:cut], adult[cut:], incomes[cut:]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    ordinal = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    logistic = make_pipeline(
        make_column_transformer((one_hot, words), remainder=StandardScaler()),
        LogisticRegression(max_iter=1000),
    )
    yield side_by_side("Logistic, adult", "logistic", logistic, *parts)
    trees = make_pipeline(make_column_transformer((ordinal, words), remainder="passthrough"), forest())
    yield side_by_side("Forest, adult", "forest", trees, *parts)

    pixels, labels, queries, truth = mnist()
    parts = pixels[:DIGITS], labels[:DIGITS], queries, truth
    logistic = make_pipeline(
        FunctionTransformer(lambda values: values.astype(np.float32) / 255), LogisticRegression(max_iter=1000)
    )
    yield side_by_side(f"Logistic, {DIGITS:,} MNIST digits", "logistic", logistic, *parts)
    yield side_by_side(f"Forest, {DIGITS:,} MNIST digits", "forest", forest(), *parts)
