"""Each command on a small table, as a whole process, where start-up is most of the time."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DATA, Row
from benchmarks.processes import NEARWISE, run

TRAIN, TEST = (DATA / "tables" / "titanic" / name for name in ("train.csv", "test.csv"))

LOAD = f"""
import pandas as pd
train, test = (pd.read_csv(path).drop(columns=["PassengerId", "Name", "Ticket", "Cabin"])
               for path in ({str(TRAIN)!r}, {str(TEST)!r}))
labels = train.pop("Survived")
"""
PIPELINE = f"""{LOAD}
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
numbers = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
columns = make_column_transformer(numbers, remainder=OneHotEncoder(handle_unknown="ignore"))
model = make_pipeline(columns, KNeighborsClassifier())
"""
PEERS = {
    "predict": PIPELINE + "print(model.fit(train, labels).predict(test))",
    "fit": PIPELINE + "import pickle; pickle.dumps(model.fit(train, labels))",
    "explain": PIPELINE + "print(model.fit(train, labels)[-1].kneighbors(columns.transform(test[:1])))",
    "compare": PIPELINE
    + "from sklearn.model_selection import GridSearchCV\n"
    + "GridSearchCV(model, {'kneighborsclassifier__n_neighbors': range(1, 16, 2)}).fit(train, labels)",
    "cluster": PIPELINE
    + "from sklearn.cluster import KMeans\n"
    + "rows = columns.fit_transform(train)\n"
    + "print([KMeans(k, n_init=10).fit(rows).inertia_ for k in range(1, 11)])",
    "describe": LOAD
    + "print(train.describe(include='all'), labels.value_counts(), train.duplicated().sum())",
    "rank": LOAD
    + "from scipy.stats import chi2_contingency\n"
    + "print([chi2_contingency(pd.crosstab(train[name], labels))[0] for name in train])",
}


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jobs = {
            "predict": [TEST, "--k", 5],
            "fit": ["--k", 5, "-o", folder / "model.nw"],
            "explain": [TEST, "--k", 5, "--row", 1],
            "compare": ["--models", "knn", "--k", "1:15:2"],
            "cluster": ["--clusters", "1:10"],
            "describe": [],
            "rank": [],
        }
        for command, options in jobs.items():
            words = (*NEARWISE, command, TRAIN, *options, "--label", "Survived", "--quiet")
            first = run(*words, NUMBA_CACHE_DIR=folder / command)
            ours, peer = (
                run(*words, runs=3, NUMBA_CACHE_DIR=folder / command),
                run(sys.executable, "-c", PEERS[command], runs=3),
            )
            remark = f"{ours.megabytes:.0f} MB against {peer.megabytes:.0f}; first run {first.seconds:.1f} s"
            yield Row(f"`{command}` on titanic", ours.seconds, {"a pandas script": peer.seconds}, remark)
