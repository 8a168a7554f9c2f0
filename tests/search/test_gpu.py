"""The GPU search against the oracle and the processor's search. These need the `cuda` extra and a GPU."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nearwise
from nearwise.errors import InputError
from nearwise.runtime import device
from nearwise.search import index as index_module
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from tests.search.oracle import check, low_rank, used
from tests.search.test_index import lists, random_case

SERVED = ("euclidean", "cosine", "scaled")


@pytest.fixture(autouse=True)
def _gpu_for_jobs_of_any_size(monkeypatch):
    try:
        with device.using("cuda"):
            pass
    except InputError as error:
        pytest.skip(str(error))
    monkeypatch.setattr(index_module, "_WORTH_A_GPU", 1)


def on_gpu(search, *arguments):
    with device.using("cuda"):
        return search(*arguments)


def only_the_gpu(index):
    return bool(index._on_gpu) and not used(index)


def assert_same(found, expected):
    assert lists(found) == lists(expected)
    np.testing.assert_array_equal(found.keys, expected.keys)


def test_any_values_give_the_oracles_rows_and_keys(monkeypatch):
    monkeypatch.setattr(index_module, "TREE_COLUMNS", 0)
    for seed in range(400):
        assert only_the_gpu(on_gpu(check, *random_case(seed, metrics=SERVED))), seed


def test_ties_and_radii_are_the_processors_also_across_partitions(monkeypatch):
    for seed in range(150):
        rows, queries, k, metric = random_case(seed, metrics=SERVED)
        monkeypatch.setattr(index_module, "PARTITION_VALUES", 2**27 if seed % 2 else rows.size // 3 + 200)
        index = Index(rows, metric)
        nearest = index.search(queries, k)
        radius = metric.distances(nearest.keys).max()
        assert_same(on_gpu(index.search, queries, k), nearest)
        assert_same(on_gpu(index.within, queries, radius), index.within(queries, radius))


@pytest.mark.parametrize("k", [1, 10, 700])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_many_rows_give_the_oracles_answers_also_for_queries_unlike_them(metric, k):
    random = np.random.default_rng(k)
    points = random.standard_normal((40_040, 75), np.float32)
    points[:8] *= 10.0 ** np.arange(-4, 4)[:, None]
    points[random.integers(40, len(points), 20)] *= 30
    assert on_gpu(check, points[40:], points[:40], k, Metric(metric))._on_gpu


def test_the_widest_bytes_do_not_overflow():
    rows = np.repeat(np.array([[0], [255], [1], [254]] * 5, np.uint8), 16384, axis=1)
    assert only_the_gpu(on_gpu(check, rows, rows[:4], 3))


def test_mnist_gives_the_processors_answers_in_any_batches(mnist, monkeypatch):
    monkeypatch.setattr("nearwise.search.gpu._HELD_SCORES", 2**24)
    train, _, test, _ = mnist
    index = Index(train)
    np.testing.assert_array_equal(on_gpu(index.nearest, test, 10), Index(train).nearest(test, 10))
    assert only_the_gpu(on_gpu(check, train, test[:2], 10, None, index))


def test_queries_that_bytes_cannot_decide_go_to_the_processor():
    points = np.random.default_rng(0).normal(size=(30_000, 20))
    points[:20_000] *= 1e-6
    index = on_gpu(check, points, points[19_990:20_010], 5)
    assert index._on_gpu
    assert used(index)


def test_more_neighbours_than_the_gpu_lists_come_from_the_processor():
    points = np.random.default_rng(0).normal(size=(12_000, 10))
    index = on_gpu(check, points, points[:3], 9000)
    assert on_gpu(index.within, points[:3], 1e9).counts.tolist() == [12_000] * 3


@pytest.mark.parametrize(("metric", "columns"), [("manhattan", 20), ("euclidean", 3)])
def test_a_search_that_the_gpu_does_not_take_says_so(metric, columns, caplog):
    points = np.random.default_rng(0).normal(size=(500, columns))
    with caplog.at_level("INFO", "nearwise"):
        assert not on_gpu(check, points, points[:5], 3, Metric(metric))._on_gpu
    assert "runs on the processor" in caplog.text


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
def test_a_value_that_cannot_be_searched_is_named(value):
    good = np.random.default_rng(0).normal(size=(9000, 12))
    bad = good.copy()
    bad[8001, 4] = value
    with pytest.raises(ValueError, match="Column 5 of a training row holds"):
        nearwise.NearestNeighbors(device="cuda").fit(bad)
    for rows in (good, good[:20]):
        with pytest.raises(ValueError, match="Column 5 of a query holds"):
            nearwise.NearestNeighbors(device="cuda").fit(rows).kneighbors(bad)


def test_a_full_gpu_is_a_plain_error(monkeypatch):
    import torch

    monkeypatch.setattr("nearwise.search.gpu.upload", lambda _: torch.empty(2**45, device="cuda"))
    with pytest.raises(InputError, match=r"memory is full.*device='cpu'"):
        on_gpu(Index(np.eye(20)).nearest, np.eye(20), 1)


def test_threads_may_share_an_index():
    points = low_rank(np.random.default_rng(0), 20_000, 40)
    index, batches = Index(points), np.split(points[:1600], 8)
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda batch: on_gpu(index.nearest, batch, 5), batches))
    np.testing.assert_array_equal(np.hstack(found), Index(points).nearest(points[:1600], 5))


@pytest.mark.parametrize(
    "name", ["KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsClassifierCV", "ShapeClassifier"]
)
def test_estimators_answer_alike_also_after_pickling(name, mnist, monkeypatch):
    train, labels, test, _ = mnist
    expected = getattr(nearwise, name)().fit(train[:6000], labels[:6000]).predict(test[:1000])
    monkeypatch.setattr(Index, "_planner", lambda *_: pytest.fail("The processor searched."))
    model = getattr(nearwise, name)(device="cuda").fit(train[:6000], labels[:6000])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(test[:1000]), expected)
