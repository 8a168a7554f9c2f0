"""The tree grower and the rounds of boosting, each beside its obvious form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearwise.kernels.boosting import boost_rounds
from nearwise.kernels.growing import (
    BIN,
    COLUMN,
    FIELDS,
    GAP,
    GAPS_LEFT,
    LEFT,
    SIZE,
    START,
    STOP,
    grow_whole,
    workspace,
)
from nearwise.models.base import fit_model
from nearwise.models.binning import Bins
from nearwise.models.settings import Settings
from nearwise.models.trees import Grown, Trees, mixes
from nearwise.runtime import pool
from tests.made import examples_of, features_of, mixed


def table(seed, rows=60):
    """Few values, many values, and gaps."""
    random = np.random.default_rng(seed)
    values = np.column_stack([random.integers(4, size=rows), random.normal(size=(rows, 2))]).astype(
        np.float32
    )
    values[random.random(rows) < 0.25, 2] = np.nan
    return values, random


def squared_error(targets, weights):
    return (weights @ (targets - np.average(targets, 0, weights)) ** 2).sum()


def least_error(values, targets, weights):
    """Over every threshold of every column, with the gaps on either side."""
    sides = [
        (column <= threshold) | (np.isnan(column) & gaps_left)
        for column in values.T
        for threshold in column
        for gaps_left in (False, True)
    ]
    return min(
        sum(squared_error(targets[side], weights[side]) for side in (left, ~left))
        for left in sides
        if 0 < left.sum() < len(left)
    )


def goes_left(node, binned):
    column = binned[node[COLUMN]]
    return np.where(column == GAP, node[GAPS_LEFT] == 1, column <= node[BIN])


@given(st.integers(0, 1000), st.integers(1, 7))
def test_every_split_is_the_best_one_and_the_stored_tree_gives_each_row_its_leaf(seed, outputs):
    values, random = table(seed, 24)
    targets, weights = random.integers(3, size=(24, outputs)), random.integers(1, 4, 24)
    bins, stats = Bins.learn(values), np.zeros((24, 8), np.float32)
    stats[:, : outputs + 1] = np.column_stack([np.ones(24), targets]) * weights[:, None]
    binned, drawn, nodes = bins.of(values), np.arange(24, dtype=np.int32), np.zeros((50, FIELDS), np.int32)
    nodes[0, STOP] = 24
    nodes = nodes[
        : grow_whole(binned, drawn, stats, nodes, np.empty(50, np.float32), 1, 3, *workspace(3, seed))
    ]
    for node in nodes[nodes[:, LEFT] > 0]:
        rows, left = drawn[node[START] : node[STOP]], drawn[node[START] : nodes[node[LEFT], STOP]]
        assert set(rows[goes_left(node, binned)[rows]]) == set(left)
        error = sum(squared_error(targets[side], weights[side]) for side in (left, np.setdiff1d(rows, left)))
        assert error == pytest.approx(least_error(values[rows], targets[rows], weights[rows]), abs=1e-2)

    shares = targets[drawn[nodes[nodes[:, LEFT] == 0, START]]].astype(float)
    count = len(shares)
    trees = Trees.of(Grown(nodes, np.arange(1)), bins.edges, np.arange(count), shares, np.ones(count))
    assert trees.sizes[0] == count
    assert (trees.totals(values) == targets).all(axis=1).mean() > 0.8  # identical rows may differ in target
    twice = Trees.joined([trees, trees])
    np.testing.assert_equal(
        Trees.restore(twice._asdict(), 3, twice.shares).totals(values), 2 * trees.totals(values)
    )


@pytest.mark.parametrize(("outputs", "softmax"), [(1, True), (3, True), (9, True), (1, False)])
def test_each_round_takes_a_newton_step_in_each_leaf_and_held_out_rows_follow(outputs, softmax):
    values, random = table(0, 300)
    binned, count, rate, l2 = Bins.learn(values).of(values), 200, 0.5, 2
    targets = (
        np.eye(max(2, outputs), dtype=np.float32)[random.integers(max(2, outputs), size=count)]
        .T[:outputs]
        .copy()
    )
    scores, trees = np.zeros((outputs, 300), np.float32), np.zeros((4, 11, FIELDS), np.int32)
    boost_rounds(
        *(binned, targets, np.ones(count, np.float32), scores, softmax, *np.float32([rate, l2, 0, 100]), 2),
        *(random.random(400, np.float32), mixes(4, outputs, random).reshape(-1, 8)),
        *(trees, np.zeros((4, outputs + 1, 11), np.float32)),
        *(np.empty(shape, np.float32) for shape in ((outputs, count), count, count)),
        *(np.empty(count + 1, np.int32), np.empty((count, 8), np.float32), np.empty(300, np.uint8)),
        *(np.empty(11, np.float32), *workspace(3, 0)),
    )
    expected = np.zeros((outputs, 300))
    for nodes in trees:
        assert nodes[0, SIZE] == 11
        leaves = np.zeros(300, int)
        for at in np.flatnonzero(nodes[:, LEFT]):
            leaves = np.where(leaves == at, nodes[at, LEFT] + ~goes_left(nodes[at], binned), leaves)
        odds = np.exp(expected[:, :count])
        fitted = odds / (odds.sum(axis=0) + (outputs == 1)) if softmax else expected[:, :count]
        curvatures = fitted * (1 - fitted) if softmax else np.ones_like(fitted)
        member = leaves[:count, None] == np.arange(11)
        expected += (rate * ((targets - fitted) @ member) / (curvatures @ member + l2))[:, leaves]
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@given(st.integers(0, 1000))
def test_a_bin_is_the_count_of_edges_below_a_value(seed):
    random = np.random.default_rng(seed)
    values = random.standard_cauchy((900, 2)).astype(np.float32)
    values[:, 1] = random.integers(random.integers(1, 400), size=900)
    values[::50] = np.nan
    bins = Bins.learn(values)
    for column, edges, found in zip(values.T, bins.edges, bins.of(values), strict=True):
        np.testing.assert_equal(found, np.where(np.isnan(column), GAP, edges.searchsorted(column)))
        assert len(np.unique(found)) > min(200, len(np.unique(column)) - 1)


@pytest.mark.parametrize("model", ["forest", "boosting"])
@pytest.mark.parametrize("share", [0.02, 0.6])
def test_a_sentinel_does_not_merge_the_true_values(model, share):
    random = np.random.default_rng(0)
    x = random.random(1500)
    examples = examples_of(np.where(random.random(1500) < share, 999999999, x), x * 10 // 1 % 2)
    asked = np.arange(0.05, 1, 0.1)
    answers = fit_model(examples, Settings(model)).predict(features_of(asked)).probabilities.argmax(axis=1)
    assert answers.tolist() == [0, 1] * 5


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_gaps_go_with_the_values_whose_class_they_share(model):
    x = np.random.default_rng(0).normal(size=600)
    examples = examples_of(np.where(np.arange(600) % 4, x, np.nan), (x > 1) | (np.arange(600) % 4 == 0))
    fitted = fit_model(examples, Settings(model))
    trees = fitted.trees if model == "forest" else fitted.parts.trees
    assert (trees.columns[0], trees.gaps_left[0]) == (0, False)
    assert fitted.predict(features_of([np.nan, 0, 2])).probabilities.argmax(axis=1).tolist() == [1, 0, 1]


def test_a_forest_depends_on_neither_row_order_nor_threads():
    examples, later = mixed(300, 3), mixed(50, 3, seed=1).features
    with pool.threads(1):
        first = fit_model(examples, Settings("forest"))
    second = fit_model(examples.take(np.random.default_rng(0).permutation(300)), Settings("forest"))
    np.testing.assert_equal(first.predict(later).probabilities, second.predict(later).probabilities)


def test_a_tree_too_large_to_grow_without_a_pause_still_fits_every_row():
    random = np.random.default_rng(0)
    rows = 40_000
    binned, labels = random.integers(250, size=(60, rows), dtype=np.uint8), random.integers(2, size=rows)
    stats, drawn = np.zeros((rows, 8), np.float32), np.arange(rows, dtype=np.int32)
    stats[:, 0], stats[:, 1] = 1, labels
    nodes, room, pauses = np.zeros((2 * rows + 2, FIELDS), np.int32), workspace(60, 0), 0
    nodes[0, STOP], gains = rows, np.empty(len(nodes), np.float32)
    while not (count := grow_whole(binned, drawn, stats, nodes, gains, 1, 60, *room)):
        pauses += 1
    starts = np.sort(nodes[:count][nodes[:count, LEFT] == 0, START])
    assert (pauses > 1, nodes[0, SIZE]) == (True, count)
    assert set(np.flatnonzero(np.diff(labels[drawn])) + 1) <= set(starts)
