from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from nearwise.errors import InputError
from nearwise.models.knn.metric import GAP, FittedMetric, default_metric
from nearwise.search.index import Index
from nearwise.tables.features import UNSEEN
from tests.made import features_of
from tests.naive_knn import tied_table

METRICS = ["euclidean", "manhattan", "cosine", "hamming", "gower"]


def table(rows, categorical=()):
    return features_of(rows, categories=dict.fromkeys(categorical, 3))


def distances(training, queries, metric, scale=False):
    geometry = FittedMetric.learn(training, metric, scale)
    rows, keys = Index(geometry.embed(training), geometry.metric).nearest(
        geometry.embed(queries), len(training)
    )
    return np.take_along_axis(geometry.metric.distances(keys), rows.argsort(axis=1), axis=1)


def test_gower_is_the_default_for_categories_or_gaps():
    assert default_metric(table([[1.5, 2]])) == "euclidean"
    assert default_metric(table([[1.5, np.nan]])) == default_metric(table([[1, 2]], [1])) == "gower"


def test_gower_averages_shares_of_the_range_and_differing_categories():
    training = table([[0, 0], [10, 1], [40, 2]], [1])
    found = distances(training, table([[20, 1], [80, UNSEEN]], [1]), "gower")
    assert found == pytest.approx(np.array([[1.5, 0.25, 1.5], [3, 2.75, 2]]) / 2)


def test_a_gap_stands_at_the_median_and_is_nearest_to_other_gaps():
    training = table([[0], [2], [10], [np.nan]])
    found = distances(training, table([[np.nan], [2]]), "gower")
    assert found == pytest.approx(np.array([[GAP + 0.2, GAP, GAP + 0.8, 0], [0.2, 0, 0.8, GAP]]))
    assert distances(table([[0], [2], [10]]), table([[np.nan]]), "gower")[0] == pytest.approx([0.2, 0, 0.8])


def test_hamming_takes_a_gap_as_one_more_value():
    training = table([[0, 1], [np.nan, 1], [0.5, 2]])
    assert distances(training, table([[np.nan, 1]]), "hamming").tolist() == [[0.5, 0, 1]]


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_categories_and_scaling_equal_a_one_hot_pipeline(metric, scale):
    training, queries = tied_table(0, gaps=False).features, tied_table(1, gaps=False).features
    numbers = StandardScaler() if scale else "passthrough"
    traits = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    pipeline = make_column_transformer((numbers, [0, 1]), (traits, [2, 3])).fit(training.values)
    expected = cdist(pipeline.transform(queries.values), pipeline.transform(training.values), metric)
    assert distances(training, queries, metric, scale) == pytest.approx(expected, abs=1e-9)


def test_scaling_keeps_equal_differences_tied():
    training = table([[100_001], [100_003], [100_777]])
    found = distances(training, table([[100_002]]), "euclidean", scale=True)
    assert found[0, 0] == found[0, 1]


@pytest.mark.parametrize("metric", METRICS)
def test_row_order_changes_no_bit(metric):
    features = table(np.random.default_rng(0).lognormal(0, 3, (300, 4)))
    shuffled = features.take(np.random.default_rng(1).permutation(300))
    one, other = (FittedMetric.learn(each, metric, True).arrays() for each in (features, shuffled))
    assert all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("metric", METRICS)
def test_each_of_hundreds_of_rare_categories_differs_from_all_the_others(metric):
    features = table(np.arange(300.0)[:, None], [0])
    apart = np.sqrt(2) if metric == "euclidean" else 1
    assert distances(features, features, metric) == pytest.approx(apart * (1 - np.eye(300)))


def test_categories_too_many_for_one_hot_coding_are_refused_with_a_metric_that_takes_them():
    features = table(np.arange(40_000.0).reshape(-1, 2), [1])
    with pytest.raises(InputError, match=r'"x1" has 20,000 categories.*metric=.gower'):
        FittedMetric.learn(features, "euclidean")
    assert FittedMetric.learn(features, "gower").embed(features).shape[1] == 2


@pytest.mark.parametrize(
    ("metric", "value", "cause"),
    [("euclidean", np.nan, "metric='gower'"), ("cosine", np.nan, "a gap"), ("gower", -np.inf, "infinity")],
)
def test_a_value_that_the_metric_cannot_take_is_named(metric, value, cause):
    features = table([[1, 2], [3, 4], [5, value]])
    with pytest.raises(InputError, match=f'Row 3, column "x1": .*{cause}'):
        FittedMetric.learn(features, metric, True).embed(features)


@pytest.mark.parametrize("metric", ["gower", "hamming"])
def test_the_columns_differences_add_up_to_the_distance(metric):
    features = tied_table(0).features
    query = replace(features, values=np.array([[np.nan, 3, 1, UNSEEN]]))
    parts = FittedMetric.learn(features, metric).differences(features, query)
    assert parts.mean(axis=1) == pytest.approx(distances(features, query, metric)[0])


def test_constant_and_empty_columns_do_no_harm():
    training = table([[7, np.nan, 0], [7, np.nan, 4]])
    assert distances(training, table([[7, np.nan, 1]]), "gower")[0] == pytest.approx([0.25 / 3, 0.75 / 3])
