import numpy as np
import pytest
from scipy import sparse
from sklearn import neighbors
from sklearn.utils.estimator_checks import check_estimator

import nearwise
from nearwise import KNeighborsClassifier, KNeighborsClassifierCV, NearestNeighbors

ROWS, QUERIES = np.split(np.random.default_rng(0).random((150, 6)), [120])
METRICS = [
    {},
    {"p": 1},
    {"metric": "l2"},
    {"metric": "cosine"},
    {"metric": "chebyshev"},
    {"p": 3},
    {"metric_params": {"w": np.arange(1.0, 7)}},
    {"metric": lambda a, b: abs(a - b).max()},
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        NearestNeighbors(),
        KNeighborsClassifier(),
        KNeighborsClassifierCV([1, 3], cv=2),
        nearwise.KNeighborsRegressor(),
        nearwise.RadiusNeighborsClassifier(),
        nearwise.RadiusNeighborsRegressor(),
        nearwise.KNeighborsTransformer(),
        nearwise.RadiusNeighborsTransformer(),
        nearwise.LocalOutlierFactor(),
        nearwise.LocalOutlierFactor(novelty=True),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 30
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@pytest.mark.parametrize("queries", [QUERIES, None], ids=["new rows", "the training rows"])
@pytest.mark.parametrize("options", METRICS)
def test_searches_and_graphs_equal_scikit_learns(options, queries):
    ours, theirs = (
        kind(radius=0.6, **options).fit(ROWS) for kind in (NearestNeighbors, neighbors.NearestNeighbors)
    )
    assert ours.effective_metric_ == theirs.effective_metric_
    for mine, expected in zip(ours.kneighbors(queries), theirs.kneighbors(queries), strict=True):
        assert mine.dtype == expected.dtype
        np.testing.assert_allclose(mine, expected)
    within = (each.radius_neighbors(queries, sort_results=True) for each in (ours, theirs))
    for mine, expected in zip(*within, strict=True):
        assert [len(each) for each in mine] == [len(each) for each in expected]
        np.testing.assert_allclose(np.concatenate(mine), np.concatenate(expected))
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        graphs = (getattr(each, method)(queries, mode="distance").toarray() for each in (ours, theirs))
        np.testing.assert_allclose(*graphs)


@pytest.mark.parametrize("width", [40, 200_000])
def test_sparse_rows_of_any_width(width):
    rows = sparse.random_array((100, width), density=20 / width, format="csr", rng=0)
    ours, theirs = NearestNeighbors().fit(rows[:80]), neighbors.NearestNeighbors().fit(rows[:80])
    np.testing.assert_allclose(ours.kneighbors(rows[80:])[0], theirs.kneighbors(rows[80:])[0])


def test_sparse_queries_are_made_dense_in_blocks(monkeypatch):
    monkeypatch.setattr("nearwise.estimators.indexes._CELLS", 6)
    search, queries = NearestNeighbors(radius=0.6).fit(ROWS), sparse.csr_array(QUERIES)
    for graph in (search.kneighbors_graph, search.radius_neighbors_graph):
        np.testing.assert_array_equal(graph(queries).toarray(), graph(QUERIES).toarray())
    model = KNeighborsClassifier().fit(ROWS, np.arange(120) % 4)
    np.testing.assert_array_equal(model.predict_proba(queries), model.predict_proba(QUERIES))


def test_a_row_among_its_duplicates_is_not_its_own_neighbour():
    found = NearestNeighbors(n_neighbors=2).fit(np.ones((5, 3), bool)).kneighbors(return_distance=False)
    assert found.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_bytes_are_neither_copied_nor_widened():
    pixels = np.zeros((10, 4), np.uint8)
    assert np.shares_memory(NearestNeighbors().fit(pixels)._fit_X, pixels)


@pytest.mark.parametrize(("queries", "k"), [(QUERIES, 121), (None, 120), (QUERIES, 0)])
def test_an_impossible_k_is_named(queries, k):
    with pytest.raises(ValueError, match=f"n_neighbors.*{k}"):
        NearestNeighbors().fit(ROWS).kneighbors(queries, k)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_each_query_may_have_its_own_radius(metric):
    radii = np.linspace(0.1, 0.9, len(QUERIES))
    ours, theirs = (
        kind(algorithm="kd_tree", metric=metric).fit(ROWS).radius_neighbors(QUERIES, radii, sort_results=True)
        for kind in (NearestNeighbors, neighbors.NearestNeighbors)
    )
    assert list(map(list, ours[1])) == list(map(list, theirs[1]))


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_tied_rows_come_in_row_order_by_any_metric(algorithm):
    grid = np.random.default_rng(0).integers(0, 4, (600, 3)).astype(float)
    search = NearestNeighbors(metric="chebyshev", algorithm=algorithm).fit(grid)
    distances = abs(grid[:, None] - grid).max(axis=2)
    order = np.argsort(distances, kind="stable")
    np.testing.assert_array_equal(search.kneighbors(grid, 20)[1], order[:, :20])
    within = [line[:count].tolist() for line, count in zip(order, (distances <= 1).sum(axis=1), strict=True)]
    assert list(map(list, search.radius_neighbors(grid)[1])) == within


@pytest.mark.parametrize("holder", [neighbors.KDTree, neighbors.BallTree, NearestNeighbors().fit])
def test_a_tree_or_a_fitted_estimator_stands_for_its_rows(holder):
    expected = neighbors.NearestNeighbors().fit(ROWS).kneighbors(QUERIES)[1]
    for estimator in (NearestNeighbors(), KNeighborsClassifier()):
        assert np.array_equal(estimator.fit(holder(ROWS), ROWS[:, 0] > 0.5).kneighbors(QUERIES)[1], expected)


def test_several_outputs_may_be_sparse():
    marks = (ROWS[:, :3] > 0.7).astype(int)
    expected = neighbors.KNeighborsClassifier().fit(ROWS, marks).predict(QUERIES)
    assert np.array_equal(
        KNeighborsClassifier().fit(ROWS, sparse.csr_array(marks)).predict(QUERIES), expected
    )


def test_a_gap_deep_in_a_large_matrix_is_refused_by_fit():
    rows = np.zeros((40_000, 32), np.float32)
    rows[-1, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        NearestNeighbors().fit(rows)
