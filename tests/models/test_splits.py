from dataclasses import replace

import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.splits import LeaveOneOut, Validation
from tests.made import examples_of

LABELS = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [70, 31, 2]))
GROUPS = np.random.default_rng(1).geometric(0.15, len(LABELS))


def rows_of(labels, groups=None, times=None):
    return replace(examples_of(np.zeros((len(labels), 1)), labels), groups=groups, times=times)


def held_once(splits):
    return sorted(np.concatenate([split.test for split in splits])) == list(range(len(LABELS)))


def test_folds_are_stratified_even_with_a_class_of_fewer_rows_than_folds():
    splits = Validation().split(rows_of(LABELS))
    counts = np.array([np.bincount(LABELS[split.test], minlength=3) for split in splits])
    assert len(splits) == 5
    assert held_once(splits)
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1
    assert all(sorted([*split.train, *split.test]) == list(range(len(LABELS))) for split in splits)


@pytest.mark.parametrize("splits", [None, 3])
def test_the_seed_decides_the_splits(splits):
    first, again, other = (
        Validation(splits=splits, seed=seed).split(rows_of(LABELS))[0].test for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("rows", "holdout", "held"), [(1721, 0.2, 345), (100, 0.07, 7), (3, 0.99, 2), (3, 0.01, 1)]
)
def test_random_splits_hold_out_the_share(rows, holdout, held):
    splits = Validation(splits=4, holdout=holdout).split(rows_of(np.zeros(rows, int)))
    assert [len(split.test) for split in splits] == [held] * 4


def test_leave_one_out_is_made_as_needed():
    assert held_once(list(Validation("loo").split(rows_of(LABELS))))
    assert LeaveOneOut(10**6)[-1].test.tolist() == [10**6 - 1]


@pytest.mark.parametrize(
    "validation", [Validation(), Validation("loo"), Validation(500), Validation(splits=6)]
)
def test_no_group_is_on_both_sides(validation):
    splits = validation.split(rows_of(LABELS, GROUPS))
    assert validation.splits or held_once(splits)
    for split in splits:
        assert min(len(split.train), len(split.test)) > 0
        assert not set(GROUPS[split.train]) & set(GROUPS[split.test])


def test_groups_are_dealt_so_that_each_fold_has_each_class():
    groups = np.repeat(np.arange(10), np.arange(10, 20))
    labels = groups % 2
    assert all(set(labels[split.test]) == {0, 1} for split in Validation().split(rows_of(labels, groups)))


def test_single_rows_fill_the_folds_that_groups_leave_short():
    groups = np.concatenate([np.repeat([0, 1, 2], [30, 20, 10]), np.arange(3, 343)])
    labels = np.repeat([0, 1], 200)
    splits = Validation().split(rows_of(labels, groups))
    assert [np.bincount(labels[split.test]).tolist() for split in splits] == [[40, 40]] * 5


@pytest.mark.parametrize("groups", [None, np.arange(len(LABELS)) // 2])
def test_only_the_past_predicts(groups):
    times = np.random.default_rng(2).integers(2000, 2040, len(LABELS))
    splits = Validation().split(rows_of(LABELS, groups, times))
    assert len(splits) == 5
    for split in splits:
        assert times[split.train].max() < times[split.test].min()
        assert groups is None or not set(groups[split.train]) & set(groups[split.test])


@pytest.mark.parametrize(
    ("options", "columns", "cause"),
    [
        ({}, {"groups": LABELS * 0}, "at least 2"),
        ({}, {"times": LABELS * 0}, "earlier row"),
        ({"splits": 3}, {"times": GROUPS}, "time="),
    ],
)
def test_what_cannot_be_split_says_why(options, columns, cause):
    with pytest.raises(InputError, match=cause):
        Validation(**options).split(rows_of(LABELS, **columns))
