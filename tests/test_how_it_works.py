import re
from pathlib import Path

import numpy as np
import pytest

import nearwise
from nearwise.models.sample import sample_digits

PAGE = Path(__file__).parents[1] / "docs" / "how-it-works.md"


@pytest.fixture(scope="module")
def predict():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1], names)
    return names["predict"]


def test_the_page_labels_digits_as_nearwise_does(predict):
    digits = sample_digits()
    train, labels, queries = digits.features.values[::10], digits.labels[::10], digits.features.values[5::20]
    ours = nearwise.KNeighborsClassifier(10).fit(train, labels).predict(queries)
    np.testing.assert_array_equal(predict(train, labels, queries), ours)


@pytest.mark.parametrize("k", [1, 2, 4, 10])
def test_the_page_settles_ties_as_nearwise_does(predict, k):
    random = np.random.default_rng(k)
    train, labels, queries = (
        random.integers(0, 4, (60, 3)),
        random.integers(0, 3, 60),
        random.integers(0, 4, (99, 3)),
    )
    ours = nearwise.KNeighborsClassifier(k).fit(train, labels).predict(queries)
    np.testing.assert_array_equal(predict(train, labels, queries, k), ours)
