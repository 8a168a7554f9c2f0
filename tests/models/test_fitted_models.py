"""The models that fit parameters: linear, logistic, the forest and the blend."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

from nearwise.errors import InputError
from nearwise.models.base import fit_model
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from tests.made import blobs, examples_of, features_of, mixed

each_model = pytest.mark.parametrize("name", ["linear", "logistic", "forest", "learned", "boosting", "blend"])


def restored(model, **changed):
    return type(model).restore(model.settings, model.schema, {**model.arrays(), **changed})


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("columns", [4, 90])
def test_linear_is_least_squares_on_the_labels_values(columns, class_weight):
    values = StandardScaler().fit_transform(blobs(60, columns=columns).features.values)
    values = np.column_stack([values, values[:, 0], np.zeros(60)])  # one collinear, one constant
    labels, later = np.where(np.arange(60) % 4, 7, 2), np.random.default_rng(1).normal(size=(20, columns + 2))
    weights = np.where(labels == 2, 3, 1) if class_weight else None
    model = fit_model(examples_of(values, labels), Settings("linear", class_weight=class_weight))
    expected = LinearRegression().fit(values, labels, weights).predict(later)
    np.testing.assert_allclose(model.predict(features_of(later)).scores[:, 0], expected, atol=1e-3)


def test_words_are_0_and_1_and_the_midpoint_belongs_to_the_second_class():
    model = fit_model(examples_of([0.1, 0.1, 0.7, 0.7], ["no", "no", "yes", "yes"]), Settings("linear"))
    assessment = model.predict(features_of([0.1, 0.39, 0.4, 1.3]))
    assert assessment.scores[[0, 2, 3], 0].tolist() == [0, 0.5, 2]
    assert (
        Decision().answers(assessment).tolist() == Decision(0.5).answers(assessment).tolist() == [0, 0, 1, 1]
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_gives_scikit_learns_converged_probabilities(classes):
    examples = blobs(classes=classes)
    scaled = StandardScaler().fit_transform(examples.features.values)
    expected = LogisticRegression(tol=1e-10).fit(scaled, examples.labels).predict_proba(scaled)
    found = fit_model(examples, Settings("logistic")).predict(examples.features).probabilities
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_logistic_treats_a_rare_flag_like_an_indicator():
    flags, labels = np.arange(200) < 3, np.arange(200) % 2 | (np.arange(200) < 3)
    expected = LogisticRegression(tol=1e-10).fit(flags[:, None], labels).predict_proba([[1]])
    model = fit_model(examples_of(flags.astype(float), labels), Settings("logistic"))
    np.testing.assert_allclose(model.predict(features_of([1.0])).probabilities, expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3, 12])
def test_the_forest_is_as_near_to_scikit_learns_as_that_is_to_itself(classes):
    examples, later = mixed(400, classes), mixed(300, classes, seed=1).features
    examples.features.values[:20] = examples.features.values[7]  # some leaves are then mixed
    model = fit_model(examples, Settings("forest"))
    rows, queries = (model.design.ordinal(each) for each in (examples.features, later))
    one, other = (
        RandomForestClassifier(random_state=seed).fit(rows, examples.labels).predict_proba(queries)
        for seed in (0, 1)
    )
    assert np.abs(model.predict(later).probabilities - one).mean() < 1.3 * np.abs(other - one).mean()


@each_model
def test_a_restored_model_gives_the_same_view_of_a_row_alone_or_in_a_batch(name):
    model, later = fit_model(mixed(classes=3), Settings(name)), mixed(30, seed=1).features
    whole, again = model.predict(later, confidence=True), restored(model)
    assert len(np.unique(whole.confidence)) == len(later)
    for row in range(len(later)):
        alone = again.predict(later.take([row]), confidence=True)
        np.testing.assert_equal(vars(alone), vars(whole.take([row])))


@each_model
@pytest.mark.parametrize(("classes", "present"), [(2, [0]), (2, [1]), (3, [0, 2]), (4, [1, 2, 3])])
def test_a_class_with_no_rows_is_never_the_answer(name, classes, present):
    examples = blobs(40, classes, apart=9)
    training = examples.take(np.isin(examples.labels, present))
    model = restored(fit_model(training, Settings(name)))
    assert set(Decision().answers(model.predict(examples.features))) == set(present)
    assert (Decision().answers(model.predict(training.features)) == training.labels).all()


@each_model
def test_balanced_weights_find_more_of_a_rare_class(name):
    values = np.repeat([0, 0, 1, 1], [170, 2, 20, 8])
    examples = examples_of(values, np.repeat([0, 1, 0, 1], [170, 2, 20, 8]))
    answers = [
        Decision().answers(
            fit_model(examples, Settings(name, class_weight=weight)).predict(features_of([0, 1]))
        )
        for weight in (None, "balanced")
    ]
    assert np.array(answers).tolist() == [[0, 0], [0, 1]]


@each_model
def test_any_damage_to_an_array_is_refused_or_harmless(name):
    examples, random = mixed(40), np.random.default_rng(0)
    model, refused = fit_model(examples, Settings(name)), 0
    for key, array in model.arrays().items():
        for wrong in (None, array[None], array.astype(np.int8 if array.dtype.kind != "f" else np.complex64)):
            with pytest.raises(InputError):
                restored(model, **{key: wrong})
        extremes = [np.nan, np.inf, 1e38, -1e38, 0] if array.dtype.kind == "f" else [-2, -1, 0, 3, 2**31 - 1]
        for value in extremes * 4 if array.size else ():
            damaged = array.copy()
            damaged.flat[random.integers(array.size)] = np.array(value).astype(array.dtype)
            try:
                assessment = restored(model, **{key: damaged}).predict(examples.features, confidence=True)
            except InputError:
                refused += 1
            else:
                assert np.isfinite(assessment.probabilities).all()
    assert refused


@pytest.mark.parametrize(
    "fault", ["loop", "into the next tree", "last node splits", "no such leaf", "no trees"]
)
def test_nodes_that_do_not_form_trees_are_refused(fault):
    model = fit_model(blobs(40), Settings("forest"))
    roots, columns, links = model.trees.roots, model.trees.columns.copy(), model.trees.links.copy()
    links[0] = {"loop": 0, "into the next tree": roots[1]}.get(fault, links[0])
    columns[-1] = 0 if fault == "last node splits" else columns[-1]
    links[-1] = len(model.trees.shares) if fault == "no such leaf" else links[-1]
    with pytest.raises(InputError, match="do not form trees"):
        restored(model, roots=roots[:0] if fault == "no trees" else roots, columns=columns, links=links)
