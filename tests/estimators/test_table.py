import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import nearwise
from nearwise import TableClassifier, TableRegressor
from tests.invented import houses, plants

ROWS, LABELS = plants(150).drop("label"), plants(150)["label"].to_numpy()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [TableClassifier, TableRegressor])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert len(results) > 30
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


def test_it_answers_as_fit_does():
    later = plants(30, 1).drop("label")
    expected = nearwise.fit(plants(150)).predict(later, proba=True)
    model = TableClassifier().fit(ROWS, LABELS)
    np.testing.assert_array_equal(model.predict(later), expected.labels)
    np.testing.assert_allclose(model.predict_proba(later), expected.frame.select("^proba_.*$"), atol=1e-9)


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_raw_frame_is_cross_validated(library):
    days = pd.date_range("2020-01-01", periods=150)
    frame = ROWS if library == "polars" else pd.DataFrame(ROWS.to_dict(as_series=False)).assign(seen=days)
    assert cross_val_score(TableClassifier(), frame, LABELS, cv=2, error_score="raise").mean() > 0.8


@pytest.mark.parametrize("names", [("10", "9"), (True, False), (2.0, -1.0)])
def test_probabilities_follow_the_order_of_the_classes(names):
    labels = np.where(LABELS[0] == LABELS, *names)
    assert TableClassifier("logistic").fit(ROWS, labels).score(ROWS, labels) > 0.8


def test_a_label_that_would_be_read_as_none_is_refused():
    with pytest.raises(ValueError, match="Rename"):
        TableClassifier("logistic").fit(ROWS, np.where(np.arange(150) < 9, "?", LABELS))


def test_the_regressor_answers_as_fit_does():
    rows, later = houses(200), houses(30, 1).drop("price")
    model = TableRegressor().fit(rows.drop("price"), rows["price"])
    found = np.column_stack([model.predict(later), model.predict_interval(later, 0.8)])
    np.testing.assert_allclose(
        found, nearwise.fit(rows, "price").predict(later, interval=0.8).frame[:, 1:], 1e-6
    )


@pytest.mark.parametrize("model", ["blend", "learned", "boosting", "knn", "linear", "forest"])
@pytest.mark.filterwarnings("ignore:The model")
def test_heavy_rows_outweigh_light_ones_that_contradict_them(model):
    random = np.random.default_rng(0)
    rows, heavy = random.normal(size=(800, 2)), random.random(800) < 0.4
    values, weights, new = np.where(heavy, rows[:, 0], -rows[:, 0]), np.where(heavy, 30, 1), rows[:200] * 0.9
    assert TableRegressor(model).fit(rows, values, weights).score(new, new[:, 0]) > 0.5
    assert TableClassifier(model).fit(rows, values > 0, weights).score(new, new[:, 0] > 0) > 0.8
