"""Validating many values of k."""

import faiss
import numpy as np
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold

from benchmarks.harness import DATA, Row, best, mnist
from nearwise import KNeighborsClassifierCV


def random_splits(count=100):
    table = np.vstack([np.loadtxt(DATA / "usps" / f"zip.{part}.gz") for part in ("train", "test")])
    table = table[np.isin(table[:, 0], (2, 7))]
    pixels, labels = table[:, 1:].copy(), table[:, 0].astype(int)
    ks, cv = range(1, 16, 2), ShuffleSplit(count, test_size=0.2, random_state=0)
    ours = KNeighborsClassifierCV(ks, cv=cv)
    grid = GridSearchCV(neighbors.KNeighborsClassifier(), {"n_neighbors": ks}, cv=cv, n_jobs=-1)
    peer = best(lambda: grid.fit(pixels, labels), runs=2, patience=30)  # the first run starts the workers
    ours.fit(pixels, labels)  # compiles
    scores = [[each.cv_results_[f"split{i}_test_score"] for i in range(count)] for each in (ours, grid)]
    return Row(
        f"USPS 2 and 7, k = 1, 3, ..., 15 on {count} random splits",
        best(lambda: ours.fit(pixels, labels)),
        {"GridSearchCV": peer},
        f"{np.isclose(*scores, rtol=0, atol=1e-12).sum()} of {np.size(scores[0])} scores are equal",
    )


def folds(count=30_000):
    pixels, labels = (array[:count] for array in mnist()[:2])
    splits = list(StratifiedKFold(5).split(pixels, labels))
    floats = [(pixels[train].astype(np.float32), pixels[test].astype(np.float32)) for train, test in splits]
    ours = KNeighborsClassifierCV(range(1, 101), cv=splits).fit(pixels, labels)
    return Row(
        f"{count:,} MNIST digits, k = 1 to 100 in 5 folds",
        best(lambda: ours.fit(pixels, labels)),
        {"FAISS, searches only": best(lambda: [faiss.knn(held, rows, 100) for rows, held in floats])},
        f"best k = {ours.n_neighbors_}",
    )


def rows():
    yield folds()
    yield random_splits()
