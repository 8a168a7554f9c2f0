from dataclasses import replace

import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.options.columns import ColumnOptions
from nearwise.selection.copies import with_copies_grouped
from nearwise.tables.infer.loading import load_training
from tests.made import blobs, examples_of, trained


def copied(examples, share, seed=0):
    random = np.random.default_rng(seed)
    extra = random.choice(len(examples), round(share * len(examples)), replace=False)
    return examples.take(random.permutation(np.r_[: len(examples), extra]))


@pytest.mark.parametrize("model", ["auto", "knn", "forest"])
def test_a_file_given_twice_is_expected_to_be_as_wrong_as_it_proves(model):
    new = blobs(4000, apart=1, seed=1)
    classifier = trained(copied(blobs(400, apart=1), 1), Settings(model))
    low, high = classifier.expectation.interval
    assert low < np.mean(classifier.predict(new.features).probabilities.argmax(axis=1) != new.labels) < high


def test_copies_cannot_support_a_rate_that_their_originals_do_not():
    with pytest.raises(InputError, match="cannot be promised"):
        trained(copied(blobs(500, apart=0.5), 1), Settings(k=1), Decision(max_error=((None, 0.02),)))


@pytest.mark.parametrize("kinds", ["independent columns", "a catalogue", "two rows"])
def test_the_repeats_of_a_few_categories_are_left_alone(kinds):
    random = np.random.default_rng(0)
    values = random.integers(4, size=(2000, 4))
    if kinds == "a catalogue":
        values = random.integers(4, size=(50, 12))[random.integers(50, size=2000)]
    if kinds == "two rows":
        values = np.repeat(values[:, :1] % 2, 12, axis=1)
    assert with_copies_grouped(examples_of(values, values[:, 0] % 2)).groups is None


def test_one_repeat_among_a_few_rows_of_coin_flips_is_chance():
    values = np.random.default_rng(0).integers(2, size=(59, 15))[[*range(59), 0]]
    assert with_copies_grouped(examples_of(values, values[:, 0])).groups is None


def test_copies_are_found_where_only_a_timestamp_tells_rows_apart():
    random = np.random.default_rng(0)
    values = np.column_stack([np.arange(3000), random.integers(5, size=(3000, 2))])
    assert with_copies_grouped(copied(examples_of(values, values[:, 1]), 1 / 3)).groups is not None


def test_copies_among_many_categories_are_found():
    values = np.random.default_rng(0).integers(3, size=(1000, 20))
    grouped = with_copies_grouped(copied(examples_of(values, values[:, 0]), 1 / 3))
    assert len(np.unique(grouped.groups)) == 1000


def test_the_user_s_groups_are_joined_where_they_share_a_copy():
    examples = replace(
        blobs(6, columns=10).take(np.array([0, 1, 2, 3, 4, 5, 0])), groups=np.array([0, 0, 1, 1, 2, 2, 2])
    )
    groups = with_copies_grouped(examples).groups
    assert (groups == groups[0]).tolist() == [True, True, False, False, True, True, True]


def test_the_titanic_s_passengers_repeat_by_chance_until_some_are_copied(data):
    passengers = load_training(data / "tables/titanic/train.csv", options=ColumnOptions("Survived")).examples
    assert with_copies_grouped(passengers).groups is None
    assert with_copies_grouped(copied(passengers, 1 / 3)).groups is not None
