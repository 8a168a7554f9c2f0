import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.commands.describe.giveaways import accuracy_alone, giveaway_columns, mae_alone
from nearwise.commands.describe.profile import (
    Duplicates,
    Profile,
    find_duplicates,
    profile,
)
from nearwise.tables.features import Column, Examples
from tests.made import examples_of, features_of


def test_gaps_are_counted_apart_from_values():
    assert profile(np.array([1, np.nan, 5, 2, 2]), Column("x")) == Profile(1, 3, (1, 2, 5))
    assert profile(np.array([np.nan]), Column("x")) == Profile(1, 0)
    found = profile(np.array([0, 1, 2, 3, 3]), Column("x", "category", ("", "?", "a", "b", "absent")))
    assert found == Profile(2, 2, commonest=(("b", 2), ("a", 1)))


def test_identical_rows_and_their_conflicting_labels_are_counted():
    features = features_of([[7, 7], [0.0, np.nan], [-0.0, np.nan], [0, np.nan], [7, 7], [1, 1]])
    assert find_duplicates(features, None) == Duplicates(3)
    assert find_duplicates(features, np.array([0, 0, 0, 1, 0, 1], np.int32)) == Duplicates(3, 3, 1, (1, 3))


def test_a_recoded_label_or_its_source_gives_it_away_but_an_id_or_a_good_column_does_not():
    random = np.random.default_rng(0)
    source = random.normal(size=400)
    labels = source > 0.3
    values = np.c_[
        source,
        ~labels,
        np.arange(400),
        source + random.normal(size=400) / 4,
        np.where(labels, np.nan, source**2),
    ]
    assert set(giveaway_columns(examples_of(values, labels, categories={1: 2, 2: 400}))) == {"x0", "x1", "x4"}


def test_the_commonest_class_alone_is_no_giveaway():
    labels = np.arange(2000) < 5
    assert giveaway_columns(examples_of(np.arange(2000) % 3, labels)) == {}


def test_no_row_votes_for_itself():
    examples = examples_of([0, 0, 0, 0, 1, 2, 2], [0, 0, 0, 1, 1, 0, 1], categories={0: 3})
    assert accuracy_alone(examples, 0) == 3 / 7


def test_identical_rows_with_different_numbers_set_a_least_rmse():
    found = find_duplicates(features_of(np.array([[1], [2], [1], [3], [3]])), np.array([4.0, 9, 10, 7, 7]))
    assert found == Duplicates(2, 2, 0, (0, 2), least_rmse=3)


def test_no_row_answers_itself_in_a_columns_mae():
    values = np.array([[0, 0], [1, 1], [1, 2], [3, 3], [4, 4]])
    examples = Examples(features_of(values, categories={1: 5}), np.array([0.0, 8, 12, 30, 40]), ())
    assert mae_alone(examples, 0) == pytest.approx((10 + 4 + 4 + 0 + 10) / 5)
    assert mae_alone(examples, 1) == pytest.approx((12 + 4 + 0 + 18 + 28) / 5)


def test_rows_that_differ_in_their_free_text_force_no_mistake_on_a_model_that_reads_it():
    notes = [f"seen on walk number {row}" for row in range(60)]
    table = pl.DataFrame({"size": [1, 2, 3] * 20, "note": notes, "label": ["a", "b"] * 30})
    assert "so a model that does not read the free text gets at least 30" in str(nearwise.describe(table))
