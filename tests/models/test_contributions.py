"""Each column's part in an answer."""

import numpy as np
import pytest

from nearwise.models.base import fit_model
from nearwise.models.blend import kernel_fit
from nearwise.models.settings import Settings
from nearwise.tables.features import Column, Examples, Features

COLUMNS = (Column("colour", "category", ("blue", "green", "red")), Column("noise"), Column("size"))


def examples(rows=400, classes=2):
    """A row is of class 1 if it is red, or else of the last class if it is large."""
    random = np.random.default_rng(0)
    colour, noise, size = random.integers(3, size=rows), random.normal(size=rows), random.normal(size=rows)
    labels = np.where(colour == 2, 1, np.where(size > 0.7, classes - 1, 0)).astype(np.int32)
    return Examples(Features(np.column_stack([colour, noise, size]), COLUMNS), labels, tuple("abc"[:classes]))


RED_AND_SMALL, BLUE_AND_LARGE = [2, 0.5, -1], [0, -0.5, 1.8]
QUERIES = Features(np.array([RED_AND_SMALL, BLUE_AND_LARGE]), COLUMNS)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["knn", "linear", "logistic", "forest", "learned", "boosting", "blend"])
def test_the_column_that_made_each_answer_weighs_most_in_it(name, classes):
    model, answers = (
        fit_model(examples(classes=classes), Settings(name)),
        np.array([1, classes - 1], np.int32),
    )
    effects = model.contributions(QUERIES, answers)
    assert effects.argmax(axis=1).tolist() == [0, 2]
    assert (np.abs(effects[:, 1]) < effects.max(axis=1) / 3).all()
    alone = model.contributions(QUERIES.take(slice(1, 2)), answers[1:])
    np.testing.assert_allclose(alone, effects[1:], atol=1e-4)


def test_a_table_too_large_for_one_kernel_fit_is_explained_too(monkeypatch):
    monkeypatch.setattr(kernel_fit, "WHOLE", 300)
    monkeypatch.setattr("nearwise.models.blend.gradients._SAMPLE", 250)
    model = fit_model(examples(), Settings("learned"))
    assert model.parts.neighbours.coefficients is None
    assert model.contributions(QUERIES, np.ones(2, np.int32)).argmax(axis=1).tolist() == [0, 2]


def test_a_forests_contributions_sum_to_its_probability_less_the_class_share():
    training = examples()
    model = fit_model(training, Settings("forest"))
    effects = model.contributions(training.features, np.ones(len(training), np.int32))
    rest = model.predict(training.features).probabilities[:, 1] - effects.sum(axis=1)
    assert np.ptp(rest) < 1e-9
    assert rest[0] == pytest.approx(training.labels.mean(), abs=0.01)
