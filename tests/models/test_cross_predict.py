from dataclasses import replace

import numpy as np
import pytest

from nearwise.models.base import ModelOutput, fit_model, model_class
from nearwise.models.linear import NormalEquations
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from tests.made import blobs, examples_of, mixed


def awkward(classes):
    """Columns that are collinear, constant but for one row, swamped by one row, and a category of one row."""
    examples = blobs(50, classes)
    values = examples.features.values
    lone = np.eye(50)
    extra = [
        values[:, 0] * 3 + 1,
        lone[3],
        values[:, 1] ** 2 + 1e9 * lone[8],
        (values[:, 2] > 0) * (1 - lone[5]) + 2 * lone[5],
    ]
    return examples_of(np.column_stack([values, *extra]), examples.labels, categories={7: 3})


def assert_equals_a_loop(examples, settings, validation, times=None):
    splits = validation.split(replace(examples, times=times))
    found = ModelOutput.joined(list(model_class(settings.model).cross_predict(examples, settings, splits)))
    expected = ModelOutput.joined(
        [
            fit_model(examples.take(split.train), settings).predict(
                examples.features.take(split.test), confidence=True
            )
            for split in splits
        ]
    )
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)
    np.testing.assert_allclose(found.confidence, expected.confidence, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("validation", [Validation(), Validation("loo"), Validation(splits=8, holdout=0.5)])
@pytest.mark.parametrize("classes", [2, 3])
def test_one_gram_matrix_gives_what_fitting_each_split_would(validation, classes):
    assert NormalEquations.of(awkward(classes), Settings("linear"))
    assert_equals_a_loop(awkward(classes), Settings("linear"), validation)


def test_the_gram_matrix_forgets_the_future_too():
    assert_equals_a_loop(blobs(), Settings("linear"), Validation(), times=np.arange(120))


@pytest.mark.parametrize("validation", [Validation(), Validation("loo")])
@pytest.mark.parametrize(
    "settings", [Settings("linear"), Settings("linear", class_weight="balanced"), Settings("knn", 3, "gower")]
)
def test_gaps_and_weights_are_learned_inside_each_split(settings, validation):
    assert_equals_a_loop(mixed(91), settings, validation)


def test_shape_features_are_extracted_once_to_the_same_effect(usps):
    assert_equals_a_loop(
        examples_of(usps[0][:200], usps[1][:200], (16, 16)), Settings("shape"), Validation(2)
    )
