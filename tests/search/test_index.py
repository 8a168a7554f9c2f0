import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearwise.errors import InputError
from nearwise.runtime import pool
from nearwise.search import index as index_module
from nearwise.search import refinement
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.neighbours import Neighbours, merge
from nearwise.search.plan import Planner
from tests.search.oracle import METHODS, check, keys, low_rank, preferring, used

VALUES = {
    "bytes": lambda random, shape: random.integers(0, 256, shape, np.uint8),
    "black and white": lambda random, shape: random.choice(np.array([0, 255], np.uint8), shape),
    "flags": lambda random, shape: random.random(shape) < 0.3,
    "few values": lambda random, shape: random.integers(-1, 2, shape).astype(np.int8),
    "shorts": lambda random, shape: random.integers(-(2**15), 2**15, shape, np.int16),
    "wide integers": lambda random, shape: (
        random.choice([-(2**31), 0, 2**31 - 4], shape) + random.integers(0, 3, shape)
    ),
    "huge integers": lambda random, shape: (
        random.choice([-(2**63), 2**63 - 4], shape) + random.integers(0, 3, shape)
    ),
    "halves": lambda random, shape: random.normal(size=shape).astype(np.float16),
    "singles": lambda random, shape: low_rank(random, *shape).astype(np.float32),
    "decimals": lambda random, shape: random.normal(size=shape).round(1),
    "far from zero": lambda random, shape: 1.8e9 + random.integers(0, 9, shape) / 2,
    "heavy tails": lambda random, shape: random.standard_cauchy(shape) ** 3,
    "wild scales": lambda random, shape: (
        low_rank(random, *shape) * 10.0 ** random.integers(-140, 140, shape[1])
    ),
    "wild rows": lambda random, shape: (
        random.normal(size=shape) * 10.0 ** random.integers(-170, 140, (shape[0], 1))
    ),
    "tiny": lambda random, shape: random.normal(size=shape) * 1e-161,
    "constant": lambda _random, shape: np.full(shape, 0.1),
}
METRICS = {
    "euclidean": lambda _random, _columns: Metric(),
    "manhattan": lambda _random, _columns: Metric("manhattan"),
    "cosine": lambda _random, _columns: Metric("cosine"),
    "hamming": lambda _random, columns: Metric.hamming(columns),
    "scaled": lambda random, columns: Metric("euclidean", random.random(columns).round(1)),
    "gower": lambda random, columns: Metric(
        "manhattan", random.random(columns), random.random(columns) < 0.5, columns
    ),
}
LAYOUTS = (
    lambda a: a,
    np.asfortranarray,
    lambda a: a[::-1, ::-1],
    lambda a: a.astype(a.dtype.newbyteorder()),
)


def random_case(seed, values=tuple(VALUES), metrics=tuple(METRICS)):
    random = np.random.default_rng(seed)
    count, asked = random.choice([1, 2, 63, 65, 300, 1500]), random.choice([1, 5, 7, 25])
    columns = random.choice([1, 2, 3, 5, 8, 9, 31, 33, 70, 131])
    matrix = VALUES[random.choice(values)](random, (count + asked, columns))
    if random.random() < 0.3:
        matrix = matrix[random.integers(0, max(1, len(matrix) // random.choice([2, 50])), len(matrix))]
    rows, queries = (LAYOUTS[random.integers(4)](part) for part in (matrix[asked:], matrix[:asked]))
    if random.random() < 0.15:
        queries = VALUES[random.choice(values)](random, queries.shape)
    k = int(min(count, random.choice([1, 2, 10, 70, count])))
    return rows, queries, k, METRICS[random.choice(metrics)](random, columns)


def lists(found):
    return [
        found.rows[start:stop].tolist() for start, stop in zip(found.offsets, found.offsets[1:], strict=False)
    ]


seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("method", METHODS)
@given(seed=seeds, patient=st.booleans())
@settings(max_examples=150)
def test_every_method_gives_the_oracles_rows_and_keys(method, seed, patient):
    with preferring(method, patient):
        check(*random_case(seed))


@given(seed=seeds, method=st.sampled_from(METHODS))
@settings(max_examples=150)
def test_search_keeps_ties_and_within_keeps_the_boundary(seed, method):
    rows, queries, k, metric = random_case(seed)
    true = [keys(rows, query, metric) for query in queries]
    orders = [np.argsort(line, kind="stable") for line in true]
    with preferring(method):
        index = Index(rows, metric)
        distinct = [order[index.duplicates[order] == order] for order in orders]
        assert lists(index.search(queries, k)) == [
            order[line[order] <= line[order[:k][-1]]].tolist()
            for line, order in zip(true, distinct, strict=True)
        ]
        if true[0].dtype != object:
            distances = [metric.distances(line.astype(float)) for line in true]
            radius = distances[0][orders[0][k - 1]]
            assert lists(index.within(queries, radius)) == [
                order[line[order] <= radius].tolist() for line, order in zip(distances, orders, strict=True)
            ]


def test_bytes_alone_stay_in_bounds():
    """Few compiled forms, so that test_forms.py can afford it again with Numba's bounds checks on."""
    for seed in range(200):
        with preferring(METHODS[seed % len(METHODS)], patient=seed % 2):
            rows, queries, k, metric = random_case(
                seed, ("bytes", "black and white"), ("euclidean", "manhattan")
            )
            index = check(rows, queries, k, metric)
            assert (index.within(queries, 1e9).counts == len(rows)).all()


@given(seed=seeds, method=st.sampled_from(METHODS))
def test_parts_give_the_answers_of_the_whole(seed, method):
    rows, queries, k, metric = random_case(seed)
    with pytest.MonkeyPatch.context() as patch, preferring(method):
        whole = lists(Index(rows, metric).search(queries, k))
        patch.setattr(index_module, "PARTITION_VALUES", max(16, rows.shape[1]) * (len(rows) // 3 + 1))
        patch.setattr(index_module, "KEPT_BYTES", 0)
        rows.flags.writeable = bool(seed % 2)
        assert lists(check(rows, queries, k, metric).search(queries, k)) == whole


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("batch", [1, 40])
@pytest.mark.parametrize(
    ("base", "first_column", "columns"),
    [
        (np.float64(0), [1.8e9, 1.8e9 + 3, 1.8e9 + 2], 50),
        (np.float32(1000), [1000, 1003, 1002], 128),
        (np.uint8(255), [253, 254, 255], 784),
    ],
)
def test_small_differences_between_large_values_survive(method, batch, base, first_column, columns):
    matrix = np.full((3, columns), base)
    matrix[:, 0] = first_column
    with preferring(method):
        rows, found = Index(matrix[:2]).nearest(matrix[[2] * batch], 2)
    assert (rows.tolist(), found.tolist()) == ([[1, 0]] * batch, [[1, 4]] * batch)


def test_integers_one_apart_at_any_size_are_told_apart():
    rows = np.array([[2**62, 1], [2**62, 0], [2**62 + 1, 0]])
    assert Index(rows).nearest(np.zeros((1, 2), np.int64), 3)[0].tolist() == [[1, 0, 2]]
    assert lists(Index(rows).search(np.zeros((1, 2), np.int64), 1)) == [[1]]


@pytest.mark.parametrize("columns", [16384, 70000])
def test_very_wide_rows_do_not_overflow(columns):
    rows = np.repeat(np.array([[0], [255], [1], [254]], np.uint8), columns, axis=1)
    with preferring("bytes"):
        check(rows, rows, 4)


def test_mnist_is_pruned_and_exact(mnist):
    train, _, test, _ = mnist
    index = Index(train)
    rows, found = index.nearest(test, 10)
    assert "pruned" in used(index)
    with preferring("bytes"):
        plain = Index(train).nearest(test, 10)
    np.testing.assert_array_equal(rows, plain[0])
    np.testing.assert_array_equal(found, plain[1])
    check(train, test[:2], 10, index=index)


def test_noise_and_small_jobs_are_not_pruned():
    noise = np.random.default_rng(0).integers(0, 256, (30_000, 256), np.uint8)
    index = Index(noise)
    index.nearest(noise[:1], 5)
    assert used(index) == {"direct"}
    index.nearest(noise[:10_000], 5)
    assert used(index) in ({"direct", "bytes"}, {"direct", "coarse"})


def test_a_process_builds_nothing_until_its_searches_would_repay_loading_the_kernels(monkeypatch):
    monkeypatch.setattr(Planner, "spent", 0.0)
    points = np.random.default_rng(0).normal(size=(2000, 30))
    methods = [used(check(points, points[:1], 5, index=index)) for index in searched(points, times=40)]
    assert methods[0] == {"direct"}
    assert methods[-1] & {"bytes", "coarse"}


def searched(points, times):
    for _ in range(times):
        index = Index(points)
        index.nearest(points[:1000], 5)
        yield index


@pytest.mark.parametrize("name", ["euclidean", "manhattan"])
@pytest.mark.parametrize("size", [1e-30, 1.0, 1e30])
def test_a_few_queries_read_float32_rows_as_they_lie(name, size):
    points = (low_rank(np.random.default_rng(0), 20_021, 37) * size).astype(np.float32)
    queries = np.r_[points[-3:], points[:17] * np.float64(1 + 1e-9), np.full((1, 37), 1e100)]
    with preferring("unpacked"):
        assert used(check(points, queries, 7, Metric(name))) == {"unpacked"}


def test_few_columns_go_to_the_tree():
    points = np.random.default_rng(0).random((200_000, 2))
    index = Index(points)
    assert (index.nearest(points[:50_000], 3)[0][:, 0] == np.arange(50_000)).all()
    assert "tree" in used(index)


def test_a_filter_that_passes_too_much_hands_over_to_floats():
    random = np.random.default_rng(0)
    points = random.normal(size=(20_000, 40)) + 1e4 * (np.arange(20_000) % 2)[:, None]
    index = Index(points)
    rows, _ = index.nearest(points[:1000], 5)
    assert used(index) >= {"floats"}
    assert rows[999].tolist() == np.argsort(keys(points, points[999], Metric()))[:5].tolist()


def test_answers_do_not_depend_on_threads_or_batches():
    points = low_rank(np.random.default_rng(0), 30_000, 40)
    with pool.threads(1):
        alone = Index(points).nearest(points[:600], 20)
    index = Index(points)
    batches = [index.nearest(points[part], 20) for part in (slice(1), slice(1, 30), slice(30, 600))]
    for whole, pieces in zip(alone, zip(*batches, strict=True), strict=True):
        np.testing.assert_array_equal(whole, np.vstack(pieces))


def test_thousands_of_identical_rows_are_searched_once():
    points = np.random.default_rng(0).normal(size=(30_000, 20))
    points[5000:7000] = points[5000]
    index = check(points, points[5000:5002], 10)
    assert (index.duplicates[5000:7000] == 5000).all()
    assert lists(index.search(points[6000:6001], 1)) == [[5000]]


def test_ties_without_end_are_visited_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(refinement, "_MOST_NEIGHBOURS", 2**14)
    index, counts = Index(np.arange(20_000.0)[:, None], Metric.hamming(1)), []
    index.search(np.zeros((600, 1)), 1)
    tracemalloc.start()
    index.visit(np.full((600, 1), -1.0), 1, lambda _positions, found: counts.extend(found.counts))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == [20_000] * 600
    assert peak < 600 * 20_000 * 16 / 4


def test_a_small_job_with_too_many_ties_for_one_block_is_split(monkeypatch):
    monkeypatch.setattr(refinement, "_MOST_NEIGHBOURS", 2**10)
    with preferring("bytes"):
        check(np.arange(20_000.0)[:, None], np.full((20, 1), -1.0), 20, Metric.hamming(1))


def test_shards_merge_with_their_ties():
    points = np.random.default_rng(0).integers(0, 3, (900, 4))
    shards = [(start, Index(points[start : start + 300], collapse=False)) for start in (600, 0, 300)]
    found = [(start, shard.search(points[:50], 5)) for start, shard in shards]
    merged = merge([Neighbours(part.offsets, part.rows + start, part.keys) for start, part in found], 5)
    assert lists(merged) == lists(Index(points, collapse=False).search(points[:50], 5))


def test_a_pickle_holds_the_rows_and_nothing_built_for_this_processor():
    points = low_rank(np.random.default_rng(0), 3000, 20)
    saved = pickle.dumps(check(points, points[:300], 3))
    assert len(saved) < points.nbytes + 1000
    check(points, points[:3], 3, index=pickle.loads(saved))


def test_no_queries_give_no_neighbours():
    index = Index(np.eye(3))
    assert index.nearest(np.empty((0, 3)), 2)[0].shape == (0, 2)
    assert len(index.within(np.empty((0, 3)), 1)) == 0


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (lambda: Index(np.eye(3)).nearest(np.eye(3), 4), "k is 4"),
        (lambda: Index(np.eye(3)).search(np.eye(3), 0), "k is 0"),
        (lambda: Index(np.eye(3)).within(np.eye(3), np.nan), "radius is nan"),
        (lambda: Index(np.eye(3)).nearest(np.eye(2), 1), "3 columns"),
        (lambda: Index(np.empty((0, 3))), "at least one row"),
        (lambda: Index(np.diag([1, np.nan])).nearest(np.eye(2), 1), "Column 2 of a training row holds nan"),
        (lambda: Index(np.eye(2)).nearest(np.diag([np.inf, 1]), 1), "Column 1 of a query holds inf"),
        (lambda: Index(np.eye(2) * 1e200).nearest(np.eye(2), 1), "no larger than 1e"),
    ],
)
def test_impossible_searches_name_the_cause(search, message):
    with pytest.raises(InputError, match=message):
        search()


@pytest.mark.parametrize("name", ["euclidean", "cosine", "scaled"])
@pytest.mark.parametrize("seed", range(4))
def test_pruning_keeps_every_neighbour_also_of_queries_unlike_the_rows(name, seed):
    random = np.random.default_rng(seed)
    columns = int(random.integers(48, 300))
    points = low_rank(random, 2540, columns, rank=int(random.integers(2, 12))) + 100 * (seed % 2)
    points[random.integers(0, 2540, 20)] *= 30
    points[:8] = random.normal(size=(8, columns)) * 10.0 ** np.arange(-3, 5)[:, None]
    with preferring("pruned"):
        assert used(check(points[40:], points[:40], 5, METRICS[name](random, columns))) == {"pruned"}
