from dataclasses import replace

import numpy as np
import pytest

from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.validation import compare_models
from nearwise.errors import InputError
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.options.columns import ColumnOptions
from nearwise.selection.planning import plan_validation
from nearwise.tables.infer.loading import load_training
from tests.invented import strokes
from tests.made import blobs, examples_of, survey, trained


def with_copies_grouped(examples):
    return plan_validation(examples, 0).examples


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
    """Where the columns go together, it is the labels that show the repeats to be separate draws."""
    random = np.random.default_rng(0)
    values, slips = random.integers(4, size=(2000, 4)), random.random(2000) < 0.1
    if kinds == "independent columns":
        slips[:] = False
    if kinds == "a catalogue":
        values = random.integers(4, size=(50, 12))[random.integers(50, size=2000)]
    if kinds == "two rows":
        values = np.repeat(values[:, :1] % 2, 12, axis=1)
    assert with_copies_grouped(examples_of(values, values[:, 0] % 2 ^ slips)).groups is None


@pytest.mark.parametrize("questions", [6, 7, 10])
@pytest.mark.parametrize("times", ["once", "twice", "at random"])
def test_copies_are_found_among_rows_that_also_repeat_by_chance(questions, times):
    repeats = {"once": 1, "twice": 2, "at random": np.random.default_rng(0).geometric(1 / 3, 1500)}[times]
    plan = plan_validation(survey(1500, questions).take(np.repeat(np.arange(1500), repeats)), 0)
    assert plan.copies == (times != "once")


@pytest.mark.parametrize(("times", "columns", "noise"), [(2, 2, 1e-4), (3, 5, 0.01), (20, 12, 0.05)])
def test_near_copies_are_grouped_with_their_originals(times, columns, noise):
    originals = np.repeat(np.arange(150), times)
    examples = blobs(150, columns=columns, apart=0.5).take(originals)
    examples.features.values[:] += np.random.default_rng(1).normal(0, noise, (len(originals), columns))
    groups = with_copies_grouped(examples).groups.reshape(150, times)
    assert np.mean(groups == groups[:, :1]) > 0.97
    assert len(np.unique(groups)) > 140


@pytest.mark.parametrize("shape", ["overlapping", "a cluster a class", "four clusters"])
def test_rows_that_are_merely_close_are_no_near_copies(shape):
    random, clusters = np.random.default_rng(0), np.arange(400) % (4 if shape == "four clusters" else 100)
    values = random.normal(size=(100, 6))[clusters] + random.normal(0, 0.01, (400, 6))
    examples = examples_of(values, clusters % 2 if shape == "four clusters" else clusters)
    assert with_copies_grouped(blobs(3000) if shape == "overlapping" else examples).groups is None


def test_a_few_dozen_noisy_patterns_are_the_shape_of_the_data():
    pictures = strokes(600)
    assert (
        with_copies_grouped(examples_of(pictures.drop("label").to_numpy(), pictures["label"], (8, 8))).groups
        is None
    )


def oversampled(rare=50, made=450, columns=8):
    """Labels of pure noise, whose rare class is filled up as SMOTE would, and saved to four decimals."""
    random = np.random.default_rng(0)
    values = random.normal(size=(2 * rare + made, columns))
    nearest = ((values[:rare, None] - values[:rare]) ** 2).sum(axis=2).argsort()[:, 1:6]
    ends = random.integers(rare, size=made)
    towards = values[nearest[ends, random.integers(5, size=made)]] - values[ends]
    values = np.vstack([values[ends] + random.random((made, 1)) * towards, values]).round(4)
    return examples_of(values, np.arange(len(values)) < made + rare)


def test_oversampled_rows_get_a_model_but_no_figure_and_no_promise():
    with pytest.warns(UserWarning, match="cannot be estimated.* SMOTE"):
        assert trained(oversampled(), Settings()).expectation is None
    with pytest.raises(InputError, match="SMOTE"):
        trained(oversampled(), Settings(), Decision(max_error=((None, 0.2),)))


def test_oversampled_rows_are_left_out_of_a_comparison():
    found = compare_models(oversampled(), Experiment(["knn"], ks=(1,)))
    assert "SMOTE" in found.warnings[0]
    assert np.mean(found.held_out.rows >= 450) > 0.99
    assert (found.rows, found.chosen.auc) == (pytest.approx(550, abs=5), pytest.approx(0.5, abs=0.1))


def test_rows_on_one_line_in_every_class_are_not_oversampled():
    x = np.random.default_rng(0).normal(size=(600, 1))
    assert plan_validation(examples_of(x * [1, 2, 3, 4], x[:, 0] > 0), 0).oversampled is None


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


def test_orders_from_a_catalogue_whose_labels_sometimes_differ_are_no_copies():
    random = np.random.default_rng(0)
    products = random.integers(300, size=3000)
    labels = (products % 2 == 0) ^ (random.random(3000) < 0.02)
    assert with_copies_grouped(examples_of(random.normal(size=(300, 3))[products], labels)).groups is None


def test_a_rare_class_that_was_filled_up_with_copies_counts_as_rare():
    random = np.random.default_rng(0)
    rows = np.r_[:1000, random.integers(60, size=880)]
    expectation = trained(
        examples_of(random.normal(size=(1000, 4))[rows], rows < 60), Settings("boosting")
    ).expectation
    assert expectation.error == pytest.approx(0.06, abs=0.01)


def test_a_class_whose_columns_are_proportional_was_not_oversampled():
    random = np.random.default_rng(0)
    cubes = np.arange(900) % 3 == 0
    sides = random.uniform(1, 100, (900, 1)) * np.where(cubes[:, None], 1, random.uniform(0.3, 3, (900, 3)))
    assert plan_validation(examples_of(sides.round(2), cubes), 0).oversampled is None
