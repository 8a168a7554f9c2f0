import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.knn.vote import ClassCounts, VotingRule, vote
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from tests import naive_knn


def tally_of(values, labels, k, multiplicity=None, **rule):
    """The vote on the point 0, among points on a line."""
    index = Index(np.array(values, float)[:, None], Metric())
    weights = None if multiplicity is None else np.array(multiplicity, float)
    counts = ClassCounts.of(np.array(labels), max(labels) + 1, index.duplicates, weights)
    return vote(index, np.zeros((1, 1)), counts, VotingRule([k], **rule))


@pytest.mark.parametrize(
    ("values", "labels", "k", "winner"),
    [
        pytest.param([1, 9], [1, 0], 2, 1, id="the closest voter"),
        pytest.param([1, -1, 2, 3], [0, 1, 1, 0], 4, 1, id="then the smaller summed distance"),
        pytest.param([1, -1, 50], [0, 1, 1], 2, 1, id="then the commoner class"),
        pytest.param([1, -1], [1, 0], 2, 0, id="then sorted order"),
    ],
)
def test_a_tied_vote_goes_to(values, labels, k, winner):
    tally = tally_of(values, labels, k)
    assert tally.winners[0, 0] == tally.probabilities().argmax() == winner
    assert tally.probabilities()[0] == pytest.approx([0.5, 0.5], abs=2e-9)


@pytest.mark.parametrize("labels", [[0, 1, 1], [1, 0, 1], [1, 1, 0]])
def test_identical_rows_share_one_vote(labels):
    assert tally_of([3, 3, 3], labels, 1).probabilities()[0].tolist() == [1 / 3, 2 / 3]


def test_a_tie_that_rounding_would_hide_is_still_a_tie():
    # 1/10 + 1/15 = 1/6, but not in floating point.
    assert tally_of([6, 10, 15], [1, 0, 0], 3, weights="distance").winners[0, 0] == 1
    assert tally_of(range(1, 12), [0] * 10 + [1], 1, [0.1] * 11).probabilities()[0].tolist() == [1, 0]


def test_by_distance_an_exact_match_takes_the_whole_vote():
    assert tally_of([0, 1, 1], [1, 0, 0], 3, weights="distance").probabilities()[0].tolist() == [0, 1]


def test_a_list_that_runs_out_of_votes_is_searched_deeper():
    weights = [0] * 400 + [1] * 600
    assert tally_of(range(1000), [0] * 400 + [1, 1, 2] + [0] * 597, 3, weights).votes[0, 0].tolist() == [
        0,
        2,
        1,
    ]


def test_more_votes_than_rows_is_an_error_naming_k():
    with pytest.raises(InputError, match="k = 3 is more than the 2 training rows"):
        tally_of([1, 2], [0, 1], 3)


@pytest.mark.parametrize("seed", range(48))
def test_every_k_equals_the_naive_vote(seed):
    random = np.random.default_rng(seed)
    rows, labels = naive_knn.crowded(seed)
    multiplicity = [None, random.integers(0, 4, len(rows)) * 1.0, random.integers(0, 15, len(rows)) / 10][
        seed % 3
    ]
    weights = ("uniform", "distance")[seed // 3 % 2]
    class_weight = (None, None, "balanced", np.array([1.0, 2.0, 0.5]))[seed // 6 % 4]
    own = np.arange(6) if seed >= 24 else None
    queries = random.integers(0, 7, (6, rows.shape[1]), np.uint8) if own is None else rows[own]
    # Collapse by hand, since the index would not trouble to for so few rows.
    _, firsts, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    standing = np.sort(firsts) if seed % 5 < 3 else np.arange(len(rows))
    duplicates = np.searchsorted(standing, firsts[inverse.ravel()]) if seed % 5 < 3 else standing
    index, ks = Index(rows[standing], Metric(), collapse=False), [1, 2, 3, 4, 7, 12]
    tally = vote(
        index,
        queries,
        ClassCounts.of(labels, 3, duplicates, multiplicity),
        VotingRule(ks, weights, class_weight),
        own,
    )

    for i, query in enumerate(queries):
        times = np.ones(len(rows)) if multiplicity is None else multiplicity.copy()
        times[i] *= own is None
        for step, k in enumerate(ks):
            winner, shares = naive_knn.vote(
                rows, labels, 3, query, k, weights=weights, multiplicity=times, class_weight=class_weight
            )
            assert tally.winners[i, step] == tally.probabilities(step)[i].argmax() == winner
            assert tally.probabilities(step)[i] == pytest.approx(shares, abs=2e-9)
