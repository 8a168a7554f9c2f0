import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from nearwise.commands.cluster import kmeans
from nearwise.commands.cluster.curve import dominant_column, kmeans_curve
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.cluster.rows import Rows, SparseRows
from nearwise.runtime.pool import threads
from tests.made import features_of


def curve_of(values, ks, labels=None, seed=0, scale=False, **kinds):
    return kmeans_curve(features_of(values, **kinds), labels, ks, scale=scale, seed=seed)


def sses(curve):
    return np.array([step.sse for step in curve.steps])


def best_of_ten(values, ks):
    with threadpool_limits(1):
        return np.array([KMeans(k, n_init=10, random_state=0).fit(values).inertia_ for k in ks])


@pytest.mark.parametrize("ks", [[2], [1, 2, 3]])
def test_the_rectangle_is_cut_the_short_way_whatever_the_seed(ks):
    for seed in range(15):
        curve = curve_of([[0, 0], [0, 1], [1.5, 0], [1.5, 1]], ks, seed=seed)
        assert sses(curve)[ks.index(2)] == pytest.approx(1)


def test_the_curve_never_rises_and_is_as_low_as_scikit_learns():
    values, ks = load_iris().data, range(1, 21)
    found = sses(curve_of(values, ks))
    assert (np.diff(found) < 0).all()
    assert (found <= 1.01 * best_of_ten(values, ks)).all()


def test_starts_tried_on_a_sample_still_find_a_few_far_rows(monkeypatch):
    monkeypatch.setattr(kmeans, "SAMPLE_ROWS", 2000)
    values = make_blobs(5000, centers=4, random_state=2)[0]
    values[:3] += 500
    assert (sses(curve_of(values, range(1, 7))) <= 1.01 * best_of_ten(values, range(1, 7))).all()


def test_each_figure_is_that_of_the_groups_given():
    values = np.random.default_rng(0).integers(6, size=(200, 2)) + 1.8e9  # with many duplicates
    curve = curve_of(values, [1, 4])
    step, values = curve.steps[1], values - 1.8e9
    parts = [values[step.groups.of_row == group] for group in range(4)]
    assert step.sse == pytest.approx(sum(((part - part.mean(axis=0)) ** 2).sum() for part in parts))
    assert step.silhouette == pytest.approx(silhouette_score(values, step.groups.of_row))
    assert curve.total == curve.steps[0].sse == pytest.approx(200 * values.var(axis=0).sum())


def test_silhouettes_are_scikit_learns_also_where_a_cluster_is_one_row():
    values = np.r_[np.random.default_rng(0).normal(size=(60, 3)), [[40, 0, 0]]]
    for step in curve_of(values, [2, 5, 40]).steps:
        assert step.groups.alone
        assert step.silhouette == pytest.approx(silhouette_score(values, step.groups.of_row))


def test_one_wild_value_costs_one_cluster_and_spoils_no_other():
    values = make_blobs(90, centers=3, random_state=1)[0]
    wild = sses(curve_of(np.r_[values, [[999_999_999_999, 0]]], range(1, 5)))
    assert wild[1:] == pytest.approx(best_of_ten(values, range(1, 4)), rel=1e-3)


def test_the_curve_ends_at_the_number_of_distinct_rows():
    curve = curve_of(np.tile([0.0, -0.0, 1, 5], 9), range(1, 31))
    assert ([step.k for step in curve.steps], curve.distinct) == ([1, 2, 3], 3)
    assert curve.steps[-1].sse == pytest.approx(0)


@pytest.mark.parametrize(("centres", "columns"), [(2, 2), (3, 1), (4, 2), (7, 20)])
def test_separate_blobs_give_their_number_as_the_elbow(centres, columns):
    random = np.random.default_rng(0)
    places = 12 * np.array(
        [
            np.eye(7, 20)[blob] if columns > 2 else divmod(blob, 2 if columns > 1 else 1)
            for blob in range(centres)
        ]
    )
    values = places[np.arange(420) % centres, :columns] + random.normal(size=(420, columns))
    assert curve_of(values, range(1, 11)).elbow == centres


@pytest.mark.parametrize("columns", [1, 2, 10])
@pytest.mark.parametrize("shape", ["uniform", "normal"])
def test_rows_without_groups_have_no_elbow(shape, columns):
    values = getattr(np.random.default_rng(0), shape)(size=(400, columns))
    assert curve_of(values, range(1, 11)).elbow is None


def test_threads_change_nothing():
    values = np.random.default_rng(0).normal(size=(600, 5))
    with threads(1):
        alone = sses(curve_of(values, range(1, 6)))
    assert sses(curve_of(values, range(1, 6))).tolist() == alone.tolist()


def test_a_column_in_large_units_is_noticed_and_scaling_evens_it_out():
    random = np.random.default_rng(0)
    labels = np.arange(200, dtype=np.int32) % 2
    values = np.c_[random.normal(size=200) * 1e4, random.normal(size=(200, 3)) + 8 * labels[:, None]]
    assert (dominant_column(features_of(values)), dominant_column(features_of(values[:, [1, 2, 3, 3]]))) == (
        "x0",
        None,
    )
    assert curve_of(values, [2], labels).steps[0].groups.purity < 0.7
    assert curve_of(values, [2], labels, scale=True).steps[0].groups.purity == 1


def test_groups_are_numbered_by_size_and_know_their_commonest_class():
    groups = Groups.of(np.array([7, 3, 3, 3, 9, 9]), np.array([0, 2, 1, 2, 1, 1], np.int32))
    assert groups.of_row.tolist() == [2, 0, 0, 0, 1, 1]
    assert (groups.commonest.tolist(), groups.purity, groups.alone) == ([2, 1, 0], 5 / 6, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("centres", [1, 8, 19])
def test_sparse_rows_measure_as_dense_ones_do(dtype, centres):
    random = np.random.default_rng(0)
    values = (random.normal(size=(600, 30)) * (random.random((600, 30)) < 0.1)).astype(dtype)
    dense, sparse, chosen = Rows(values), SparseRows(values), values[:centres] + dtype(0.5)
    groups = (np.arange(600) % centres).astype(np.int32)
    for span in (slice(0, 600), slice(290, 301)):
        assert sparse.products(chosen, span) == pytest.approx(dense.products(chosen, span), abs=1e-5)
    assert sparse.errors(chosen, groups) == pytest.approx(dense.errors(chosen, groups), rel=1e-5)
    assert not sparse.errors(values[:centres], groups)[:centres].any()
