"""The learned, boosting and blend models, as a whole."""

from dataclasses import replace

import numpy as np
import pytest

from nearwise.models.base import fit_model, model_class
from nearwise.models.blend import kernel_fit, learned
from nearwise.models.blend.model import BoostingModel
from nearwise.models.plan import Plan
from nearwise.models.settings import Settings
from nearwise.runtime import pool
from tests.made import blobs, examples_of, features_of, mixed

each_model = pytest.mark.parametrize("name", ["learned", "boosting", "blend"])


@pytest.fixture(params=["one fit", "local fits"])
def either_fit(request, monkeypatch):
    if request.param == "local fits":
        monkeypatch.setattr(kernel_fit, "WHOLE", 50)
        monkeypatch.setattr(learned, "WHOLE", 50)


def error(model, examples):
    return np.mean(model.predict(examples.features).probabilities.argmax(axis=1) != examples.labels)


def validated(examples, name="blend"):
    return model_class(name).fit_validated(Plan.of(examples), Settings(name))


def held_out_error(model, held):
    return np.mean(held.output.probabilities.argmax(axis=1) != model.examples.labels[held.rows])


def slanted(rows, seed, columns=20):
    """The class is the side of a plane through three of the columns."""
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return examples_of(values, values[:, :3].sum(axis=1) > 0)


def stepped(rows, seed):
    """The class is whether two columns pass their thresholds."""
    values = np.random.default_rng(seed).random((rows, 6))
    return examples_of(values, (values[:, 0] > 0.3) & (values[:, 1] > 0.3))


@pytest.mark.parametrize("columns", [20, 80])
def test_the_learned_distance_ignores_columns_of_noise(either_fit, columns):
    training, later = slanted(400, 0, columns), slanted(400, 1, columns)
    plain = fit_model(training, Settings("knn", 9, "euclidean"))
    assert error(fit_model(training, Settings("learned")), later) < error(plain, later) / 2


@pytest.mark.parametrize(("table", "better"), [(slanted, "learned"), (stepped, "boosting")])
def test_the_blend_keeps_up_with_its_better_part(table, better):
    training, later = table(400, 0), table(2000, 1)
    errors = {name: error(fit_model(training, Settings(name)), later) for name in ("learned", "boosting")}
    assert min(errors, key=errors.get) == better
    assert error(fit_model(training, Settings("blend")), later) <= errors[better] + 0.006


def test_a_part_without_weight_is_left_out_and_the_nearest_rows_remain():
    model = fit_model(slanted(400, 0), Settings("blend"))
    assert (model.summary, model.parts.trees) == ("neighbours in a learned distance", None)
    model = fit_model(stepped(200, 0), Settings("boosting"))
    rows, distances = model.nearest(model.examples.features, 2)
    assert model.summary == "boosted trees"
    assert (distances[:, 0] == 0).all()
    assert np.mean(rows[:, 0] == np.arange(200)) > 0.95
    assert (model.votes(model.examples.features).sum(axis=1) == 15).all()


@pytest.mark.parametrize("apart", [None, "groups", "times"])
def test_row_order_and_thread_count_change_nothing(either_fit, apart):
    examples, later = mixed(90, 3).take(np.arange(120) % 90), mixed(40, 3, seed=1).features
    order = np.random.default_rng(0).permutation(120)
    marked = replace(examples, **{apart: np.arange(120) // 7}) if apart else examples
    other = marked.take(order)
    if apart == "groups":
        other = replace(other, groups=99 - other.groups)
    with pool.threads(1):
        first = fit_model(marked, Settings("blend"))
    second = fit_model(other, Settings("blend"))
    np.testing.assert_equal(vars(first.predict(later)), vars(second.predict(later)))
    np.testing.assert_equal(first.votes(later), second.votes(later))


@each_model
def test_held_out_answers_find_nothing_in_random_labels(name):
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(400, 40)), random.integers(150, size=400)])
    model, held = validated(examples_of(values, random.integers(2, size=400), categories={40: 150}), name)
    assert held.rows.tolist() == list(range(400))
    assert held_out_error(model, held) > 0.44
    assert np.abs(held.output.probabilities - 0.5).mean() < 0.08


@pytest.mark.parametrize("column", ["groups", "times"])
def test_copies_of_a_row_are_held_out_together(column):
    copies = np.repeat(np.arange(80), 4)
    examples = blobs(80, apart=0).take(copies)
    assert held_out_error(*validated(examples)) < 0.1
    assert held_out_error(*validated(replace(examples, **{column: copies}))) > 0.3


def test_the_latest_rows_are_learned_from_too():
    values = np.arange(200.0)
    examples = replace(examples_of(values, values >= 180), times=np.arange(200))
    model, held = validated(examples)
    assert held.rows.min() == 80  # the first fold, of 40 rows, knows too little
    assert model.predict(features_of([10.0, 195.0])).probabilities.argmax(axis=1).tolist() == [0, 1]


def test_a_large_table_holds_out_a_sample(monkeypatch):
    monkeypatch.setattr("nearwise.models.blend.model.HELD", 1000)
    plan = Plan.of(blobs(2500), wanted=10)
    assert len(BoostingModel.fit_validated(plan, Settings("boosting"))[1].rows) == 1000


def test_a_column_of_many_categories_is_used():
    codes = np.random.default_rng(0).integers(300, size=3000)
    examples = examples_of(codes, codes % 3, categories={0: 300})
    model = fit_model(examples.take(slice(2000)), Settings("boosting"))
    assert error(model, examples.take(slice(2000, None))) < 0.02
    unseen = model.predict(features_of([-1], categories={0: 300})).probabilities
    assert unseen.max() < 0.8


@each_model
@pytest.mark.parametrize("labels", [[0], [0, 1], [0, 0, 1], [0] * 10 + [1] * 9 + [2], range(30)])
def test_the_fewest_rows_get_probabilities(name, labels):
    examples = examples_of(np.array(labels) * 10.0, list(labels))
    probabilities = fit_model(examples, Settings(name)).predict(examples.features).probabilities
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[0].argmax() == 0 or len(labels) in (2, 30)


def test_extreme_values_and_empty_columns_do_no_harm():
    examples = blobs(80, apart=6)
    examples.features.values[:2, 2], examples.features.values[:, 3] = [1e300, -1e300], np.nan
    model, held = validated(examples)
    assert error(model, blobs(80, apart=6, seed=1)) < 0.03
    far = model.predict(features_of([[1e308, 0, 0, 0], [6, 0, 0, 0]]), confidence=True)
    assert far.probabilities.argmax(axis=1).tolist() == [0, 0]
    assert far.novelty[0] > held.output.novelty.max() > far.novelty[1]


def test_copies_that_are_grouped_count_once():
    examples, copies = mixed(60), np.r_[:60, 5:25, 5:10]
    plain, plain_held = validated(examples)
    copied, held = validated(replace(examples.take(copies), groups=copies))
    later = mixed(20, seed=1).features
    np.testing.assert_allclose(copied.predict(later).probabilities, plain.predict(later).probabilities)
    np.testing.assert_equal(vars(held.output), vars(plain_held.output.take(copies)))
    np.testing.assert_equal(copied.searched[0], plain.searched[0][copies])


@pytest.mark.parametrize("name", ["learned", "boosting"])
def test_a_few_telling_columns_are_found_among_many(name):
    reverse = range(399, -1, -1)
    training, later = (slanted(300, seed, 400).select(reverse) for seed in (0, 1))
    assert error(fit_model(training, Settings(name)), later) < 0.25


def test_many_classes_are_left_to_the_neighbours():
    centres, labels = np.random.default_rng(0).normal(size=(100, 8)), np.arange(400) % 100
    examples = examples_of(centres[labels] + np.random.default_rng(1).normal(0, 0.1, (400, 8)), labels)
    model = fit_model(examples.take(slice(300)), Settings("blend"))
    assert model.parts.trees is None
    assert error(model, examples.take(slice(300, None))) < 0.03
