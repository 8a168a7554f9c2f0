from itertools import combinations
from unittest import mock

import numpy as np
import pytest

from nearwise.kernels.machine import ISA
from nearwise.search import self_search
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from tests.search.oracle import check, low_rank, preferring


@pytest.fixture
def played(monkeypatch):
    """Makes small sets score each pair once too, and counts the groups that are finished so."""
    monkeypatch.setattr(self_search, "pays", lambda *_: True)
    finish = self_search.SelfSearch.finish
    with mock.patch.object(self_search.SelfSearch, "finish", autospec=True, side_effect=finish) as spy:
        yield spy


@pytest.mark.parametrize("count", [1, 2, 7, 16])
def test_every_two_groups_meet_once_and_none_plays_twice_in_a_round(count):
    rounds = list(self_search._rounds(count))
    met = sorted(tuple(sorted(pair)) for pairs in rounds for pair in pairs)
    assert met == list(combinations(range(count), 2))
    assert all(len({group for pair in pairs for group in pair}) == 2 * len(pairs) for pairs in rounds)


@pytest.mark.parametrize(
    ("method", "metric"),
    [("bytes", "euclidean"), ("bytes", "manhattan"), ("floats", "cosine"), ("pruned", "euclidean")]
    + ([("coarse", "euclidean")] if ISA.pairs else []),
)
@pytest.mark.parametrize("k", [1, 12])
def test_rows_among_themselves_get_the_oracles_answers(played, method, metric, k):
    points = low_rank(np.random.default_rng(k), 1001, 50)
    points[::97] *= 20
    with preferring(method):
        check(points, points, k, Metric(metric))
    assert played.call_count > 1


def test_rows_with_many_ties_keep_them_all(played):
    flags = (np.random.default_rng(0).random((3001, 40)) < 0.06).astype(np.uint8)
    index = Index(flags, collapse=False)
    with preferring("bytes"):
        own, given = index.search(flags, 5), index.search(flags.copy(), 5)
    assert played.called
    assert own.counts.max() > 200
    for name in ("offsets", "rows", "keys"):
        np.testing.assert_array_equal(getattr(own, name), getattr(given, name))
