import numpy as np
import pytest

from nearwise.kernels.lanes import LANES
from nearwise.runtime import pool
from nearwise.search import refinement, tree
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.space import Space
from tests.search.oracle import check, keys, preferring, used

SHAPES = {
    "gaussian": lambda random, shape: random.normal(size=shape),
    "singles": lambda random, shape: random.normal(size=shape).astype(np.float32),
    "lattice": lambda random, shape: random.integers(0, 12, shape).astype(np.uint8),
    "sorted powers": lambda random, shape: np.sort(10.0 ** random.uniform(-140, 140, shape), axis=0),
    "mostly zeros": lambda random, shape: random.normal(size=shape) * (random.random(shape) < 0.1),
    "tight clusters": lambda random, shape: random.normal(size=shape) + 1e12 * random.integers(0, 2, shape),
    "a line": lambda random, shape: random.normal(size=(shape[0], 1)) * np.arange(1, shape[1] + 1),
}


@pytest.fixture(autouse=True)
def only_the_tree():
    with preferring("tree"):
        yield


@pytest.mark.parametrize("columns", [1, 3, 8])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_deep_tree_gives_the_oracles_rows_and_keys(shape, columns):
    random = np.random.default_rng(columns)
    points, weights = SHAPES[shape](random, (4400, columns)), random.random(columns).round(1)
    for k, metric in [(1, Metric()), (10, Metric("manhattan", weights)), (90, Metric("euclidean", weights))]:
        index = Index(points[:4300], metric, collapse=False)
        assert used(check(index.rows, points[::110], k, metric, index)) == {"tree"}


@pytest.mark.parametrize("count", [1, 15, 16, 17, 255, 256, 257, 4096, 4097])
def test_every_row_is_found_where_leaves_and_levels_are_just_full(count):
    points = np.random.default_rng(count).random((count, 2))
    index = check(points, points[:2], count)
    assert (index.nearest(points, 1)[0][:, 0] == np.arange(count)).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_each_cut_is_exact_so_that_boxes_do_not_overlap(shape):
    points = SHAPES[shape](np.random.default_rng(0), (40_003, 1))
    built = tree.KdTree.build(Space.of(points, Metric()))
    leaves = built.points.reshape(-1, LANES)
    assert (np.nanmax(leaves[:-1], axis=1) <= np.nanmin(leaves[1:], axis=1)).all()
    np.testing.assert_array_equal(built.points[0, : len(points)], points[built.members[: len(points)], 0])


def test_a_guess_from_a_dense_place_loses_nothing_in_a_sparse_one():
    random = np.random.default_rng(0)
    points = random.normal(size=(3000, 2)) * 10.0 ** random.integers(-3, 4, (3000, 1))
    points[:20] = 0
    check(points, points[:300], 5, index=Index(points, collapse=False))


def test_threads_build_and_search_alike():
    points = np.random.default_rng(0).normal(size=(60_000, 3)).round(2)
    with pool.threads(1):
        alone = Index(points).nearest(points[:20_000], 4)
    np.testing.assert_array_equal(alone, check(points, points[:3], 4).nearest(points[:20_000], 4))


def test_a_wide_radius_is_served_in_blocks_that_fit(monkeypatch):
    monkeypatch.setattr(refinement, "_MOST_NEIGHBOURS", 2**13)
    points, sizes, counts = np.random.default_rng(0).random((3000, 2)), [], np.zeros(50)

    def visitor(positions, found):
        sizes.append(len(found.rows))
        counts[positions] = found.counts

    Index(points).visit(points[:50], None, visitor, 0.5)
    assert counts.tolist() == [(np.sqrt(keys(points, query, Metric())) <= 0.5).sum() for query in points[:50]]
    assert max(sizes) <= 2**14 < sum(sizes)


def test_a_long_search_stops_at_a_checkpoint(monkeypatch):
    points, calls = np.random.default_rng(0).random((20_000, 8)), []
    built = tree.KdTree.build(Space.of(points, Metric()))

    def interrupt_the_second():
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(pool, "checkpoint", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        built.find(points, np.full(len(points), np.inf), refinement.SearchRequest(10, ties=False), range(1))
