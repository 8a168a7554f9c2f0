import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import neighbors
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.pipeline import make_pipeline

import nearwise
from nearwise.search.index import Index

ROWS, QUERIES = np.split(np.random.default_rng(0).random((150, 4)), [120])
LABELS = np.array(list("abc"))[(3 * ROWS[:, 0]).astype(int)]


def both(name, **options):
    return (getattr(library, name)(**options) for library in (nearwise, neighbors))


def dense(result):
    return result.toarray() if sparse.issparse(result) else result


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev"])
@pytest.mark.parametrize(
    ("name", "options", "targets", "method"),
    [
        ("KNeighborsRegressor", {"weights": "distance"}, ROWS[:, :2], "predict"),
        ("RadiusNeighborsRegressor", {"radius": 0.6}, ROWS[:, 0], "predict"),
        ("RadiusNeighborsClassifier", {"radius": 0.2, "outlier_label": "a"}, LABELS, "predict_proba"),
        ("KNeighborsTransformer", {}, None, "transform"),
        ("RadiusNeighborsTransformer", {"radius": 0.3}, None, "transform"),
        ("LocalOutlierFactor", {"novelty": True}, None, "decision_function"),
    ],
)
def test_results_equal_scikit_learns(name, options, targets, method, metric):
    models = both(name, metric=metric, **options)
    np.testing.assert_allclose(*(dense(getattr(each.fit(ROWS, targets), method)(QUERIES)) for each in models))


@pytest.mark.parametrize("include_self", [False, True, "auto"])
@pytest.mark.parametrize(("name", "size"), [("kneighbors_graph", 3), ("radius_neighbors_graph", 0.4)])
def test_the_graph_functions_equal_scikit_learns(name, size, include_self):
    functions = (getattr(library, name) for library in (nearwise, neighbors))
    graphs = (graph(ROWS, size, mode="distance", p=1, include_self=include_self) for graph in functions)
    np.testing.assert_allclose(*map(dense, graphs))


@pytest.mark.parametrize(
    "work",
    [
        lambda rows: nearwise.KNeighborsTransformer().fit_transform(rows),
        lambda rows: nearwise.LocalOutlierFactor().fit(rows),
        lambda rows: nearwise.kneighbors_graph(rows, 3),
    ],
)
def test_a_frame_among_itself_reaches_our_index_as_its_own_rows(work, monkeypatch):
    own, nearest = [], Index.nearest

    def watched(index, queries, k):
        own.append(queries is index.rows)
        return nearest(index, queries, k)

    monkeypatch.setattr(Index, "nearest", watched)
    work(pd.DataFrame(ROWS, columns=list("wxyz")))
    assert own == [True]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "consumer",
    [
        TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250, random_state=0),
        DBSCAN(0.25, metric="precomputed"),
        Isomap(n_neighbors=10, metric="precomputed", eigen_solver="dense"),
        SpectralClustering(3, affinity="precomputed_nearest_neighbors", random_state=0),
    ],
    ids=lambda consumer: type(consumer).__name__,
)
def test_the_graph_feeds_other_estimators_as_scikit_learns_does(consumer):
    method = "fit_predict" if hasattr(consumer, "fit_predict") else "fit_transform"
    graphs = both("KNeighborsTransformer", n_neighbors=20)
    ours, theirs = (getattr(make_pipeline(graph, consumer), method)(ROWS) for graph in graphs)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_bad_parameter_is_refused_after_an_equal_good_one():
    nearwise.NearestNeighbors(n_neighbors=3).fit(ROWS)
    with pytest.raises(ValueError, match="n_neighbors"):
        nearwise.NearestNeighbors(n_neighbors=3.0).fit(ROWS)
