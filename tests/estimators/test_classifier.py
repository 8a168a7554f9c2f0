import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearwise import KNeighborsClassifier
from tests import naive_knn

ROWS, QUERIES = np.split(np.random.default_rng(0).random((150, 6)), [120])
LABELS = np.array(["no", "yes"])[(ROWS[:, 0] + ROWS[:, 1] > 1).astype(int)]


def by_rank(distances):
    return np.ones_like(distances) / np.arange(1, distances.shape[1] + 1)


@pytest.mark.parametrize("queries", [QUERIES, None], ids=["new rows", "the training rows"])
@pytest.mark.parametrize("weights", ["uniform", None, "distance", by_rank])
@pytest.mark.parametrize("metric", ["minkowski", "cosine", "chebyshev"])
def test_without_ties_the_answers_are_scikit_learns(metric, weights, queries):
    ours = KNeighborsClassifier(weights=weights, metric=metric).fit(ROWS, LABELS)
    theirs = neighbors.KNeighborsClassifier(weights=weights, metric=metric).fit(ROWS, LABELS)
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))


def test_the_parameters_are_scikit_learns_and_class_weight():
    expected = neighbors.KNeighborsClassifier().get_params() | {"class_weight": None, "device": "cpu"}
    assert KNeighborsClassifier().get_params() == expected


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("search", ["ours", "a function", "precomputed"])
def test_whoever_searches_ties_follow_the_one_vote(search, seed):
    rows, labels = naive_knn.crowded(seed, 60)
    times = np.random.default_rng(seed).integers(0, 3, 60)
    metric = {"ours": "euclidean", "a function": lambda a, b: np.linalg.norm(a - b)}.get(search, search)
    given = cdist(rows, rows) if search == "precomputed" else rows * 1.0
    model = KNeighborsClassifier(4, metric=metric, class_weight={1: 2}).fit(given, labels, times)
    expected = [
        naive_knn.vote(rows, labels, 3, row, 4, multiplicity=times, class_weight=[1, 2, 1])
        for row in rows[:8]
    ]
    assert model.predict(given[:8]).tolist() == [winner for winner, _ in expected]
    np.testing.assert_allclose(model.predict_proba(given[:8]), [shares for _, shares in expected], atol=2e-9)


@pytest.mark.parametrize("weights", ["uniform", "distance", by_rank, lambda distances: np.exp(-distances)])
def test_a_sample_weight_is_so_many_copies(weights):
    times = np.random.default_rng(1).integers(0, 4, len(ROWS))
    model = KNeighborsClassifier(6, weights=weights, class_weight="balanced")
    expected = model.fit(ROWS.repeat(times, axis=0), LABELS.repeat(times)).predict_proba(QUERIES)
    np.testing.assert_allclose(model.fit(ROWS, LABELS, times).predict_proba(QUERIES), expected)


def test_many_queries_with_deep_ties_under_a_foreign_metric():
    rows, labels = naive_knn.crowded(0, 700)
    ours, foreign = (
        KNeighborsClassifier(metric=name).fit(rows, labels) for name in ("euclidean", "sqeuclidean")
    )
    np.testing.assert_array_equal(foreign.predict_proba(rows), ours.predict_proba(rows))


def test_weights_that_sum_to_less_than_k_are_explained():
    with pytest.raises(ValueError, match=r"k = 5 .* counted by its weight"):
        KNeighborsClassifier().fit(ROWS, LABELS, np.full(120, 1 / 120)).predict(QUERIES)


def test_several_outputs():
    outputs = (ROWS[:, :3] > 0.5).astype(int)
    ours, theirs = (
        KNeighborsClassifier().fit(ROWS, outputs),
        neighbors.KNeighborsClassifier().fit(ROWS, outputs),
    )
    np.testing.assert_array_equal(ours.predict(QUERIES), theirs.predict(QUERIES))
    np.testing.assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES))


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, sparse.csc_matrix, np.ndarray.tolist, np.asfortranarray]
)
def test_any_form_of_the_rows_and_a_pickle_answer_alike(form):
    model = pickle.loads(pickle.dumps(KNeighborsClassifier().fit(form(ROWS), LABELS)))
    np.testing.assert_array_equal(
        model.predict(form(QUERIES)), KNeighborsClassifier().fit(ROWS, LABELS).predict(QUERIES)
    )


def test_a_precomputed_graph_in_a_pipeline():
    graph = neighbors.KNeighborsTransformer(n_neighbors=6)
    model = make_pipeline(graph, KNeighborsClassifier(metric="precomputed")).fit(ROWS, LABELS)
    np.testing.assert_array_equal(
        model.predict(QUERIES), KNeighborsClassifier().fit(ROWS, LABELS).predict(QUERIES)
    )


def test_a_grid_search_over_a_pipeline_in_worker_processes():
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"kneighborsclassifier__n_neighbors": [1, 7]}, n_jobs=2).fit(ROWS, LABELS)
    theirs = make_pipeline(StandardScaler(), neighbors.KNeighborsClassifier(7))
    assert search.cv_results_["mean_test_score"][1] == pytest.approx(
        cross_val_score(theirs, ROWS, LABELS).mean()
    )
