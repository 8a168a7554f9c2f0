"""Tables of numbers, categories and gaps, from a data frame to labels, beside the usual pipeline."""

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nearwise
from benchmarks.harness import DATA, Row, best

K = 5


def pipeline(k):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),  # dense is the faster
    )
    return make_pipeline(columns, KNeighborsClassifier(k, n_jobs=-1))


def adult():
    names = [*(f"trait {number}" for number in range(1, 15)), "class"]
    training, test = (
        pd.read_csv(DATA / "tables" / "adult" / name, names=names, skipinitialspace=True, comment="|")
        for name in ("adult.data.gz", "adult.test.gz")
    )
    return training, test.assign(**{"class": test["class"].str.rstrip(".")})


def secondary_mushrooms():
    table = pd.read_csv(DATA / "mushroom-secondary" / "secondary_data.csv.gz", sep=";")
    held = table.sample(frac=0.2, random_state=0)
    return table.drop(held.index), held


def race(name, training, test):
    queries, truth, answers = test.drop(columns="class"), test["class"].to_numpy(), {}

    def ours():
        answers["ours"] = nearwise.predict(training, queries, k=K).labels

    def theirs():
        answers["theirs"] = (
            pipeline(K).fit(training.drop(columns="class"), training["class"]).predict(queries)
        )

    ours()  # compiles
    seconds, peer = best(ours), best(theirs, patience=5)
    wrong = {who: (truth != given).mean() for who, given in answers.items()}
    return Row(
        f"{name}, {len(training):,} x {len(test):,}, k = {K}, choosing the scaling included",
        seconds,
        {"scikit-learn pipeline": peer},
        f"{wrong['ours']:.2%} wrong against {wrong['theirs']:.2%}",
    )


def rows():
    yield race("adult", *adult())
    yield race("secondary mushrooms", *secondary_mushrooms())
