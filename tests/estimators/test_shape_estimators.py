import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from nearwise import KNeighborsClassifier, ShapeClassifier, ShapeFeatures
from nearwise.models.sample import sample_digits

SAMPLE = sample_digits()
X, Y = SAMPLE.features.values[::5], np.array(list("abcdefghij"))[SAMPLE.labels[::5]]
LATER, TRUTH = SAMPLE.features.values[1::20], np.array(list("abcdefghij"))[SAMPLE.labels[1::20]]


@pytest.fixture(scope="module")
def classifier():
    return ShapeClassifier().fit(X, Y)


class OnStrips:
    """scikit-learn's checks give rows of any length, so each is taken as a picture one pixel high."""

    def _size(self, shape, fitting):
        later = not fitting and hasattr(self, "image_size_")
        return super()._size(shape, fitting) if later else (1, shape[0])


class StripClassifier(OnStrips, ShapeClassifier):
    pass


class StripFeatures(OnStrips, ShapeFeatures):
    pass


@pytest.mark.parametrize("estimator", [StripClassifier(), StripFeatures()])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 38


def test_flat_rows_squares_frames_and_sparse_rows_agree(classifier):
    expected = classifier.predict_proba(LATER)
    forms = (
        lambda x: x.reshape(-1, 28, 28),
        lambda x: x.reshape(-1, 28, 28, 1),
        lambda x: list(x.reshape(-1, 28, 28)),
        lambda x: pd.DataFrame(x).add_prefix("pixel"),
        sparse.csr_array,
    )
    for form in forms:
        assert np.array_equal(ShapeClassifier().fit(form(X), Y).predict_proba(form(LATER)), expected)
    assert np.array_equal(classifier.classes_[expected.argmax(axis=1)], classifier.predict(LATER))
    assert classifier.score(LATER, TRUTH) > 0.97


def test_later_pictures_may_have_another_size_range_and_polarity(classifier):
    small = 1 - LATER.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)) / 255
    assert classifier.score(small, TRUTH) > 0.95
    assert np.array_equal(classifier.predict(small.reshape(-1, 196)), classifier.predict(small))


def test_rows_that_are_not_square_need_their_size():
    narrow, later = (x.reshape(-1, 28, 28)[:, :, 4:24] for x in (X, LATER))
    with pytest.raises(ValueError, match="image_size"):
        ShapeClassifier().fit(narrow.reshape(-1, 560), Y)
    with pytest.raises(ValueError, match=r"784 values .* \(28, 20\)"):
        ShapeClassifier(image_size=(28, 20)).fit(X, Y)
    told = ShapeClassifier(image_size=(28, 20)).fit(narrow.reshape(-1, 560), Y)
    assert np.array_equal(
        told.predict(later), ShapeClassifier().fit(narrow, Y).predict(later.reshape(-1, 560))
    )


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(X).add_prefix("pixel")
    with pytest.raises(ValueError, match="same order"):
        ShapeClassifier().fit(frame, Y).predict(frame.iloc[:, ::-1])


def test_bad_use_gets_a_message(classifier):
    with pytest.raises(ValueError, match="must be grey"):
        classifier.predict(np.zeros((2, 28, 28, 3)))
    with pytest.raises(ValueError, match="must have one size"):
        classifier.predict([np.zeros((28, 28)), np.zeros((16, 16))])
    with pytest.raises(ValueError, match="1 to 1,000"):
        ShapeClassifier(0).fit(X, Y)
    with pytest.raises(NotFittedError):
        ShapeClassifier().predict(X)


def test_one_picture_is_not_taken_for_a_row_of_small_ones():
    small = X.reshape(-1, 28, 28)[:, 6:22, 6:22]
    with pytest.raises(ValueError, match=r"16 features.*expecting 256.*picture\[None\]"):
        ShapeClassifier().fit(small, Y).predict(small[0])


def test_a_class_weight_multiplies_that_class_s_odds(classifier):
    plain = classifier.predict_proba(LATER)
    weighted = ShapeClassifier(class_weight={"e": 50}).fit(X, Y).predict_proba(LATER)
    heard = (Y[classifier.kneighbors(LATER, 8)[1]] == "e").any(axis=1)
    change = (weighted[:, 4] / weighted[:, 9]) / (plain[:, 4] / plain[:, 9])
    assert heard.sum() > 20
    assert change[heard] == pytest.approx(50)
    assert "e" not in ShapeClassifier(class_weight={"e": 0}).fit(X, Y).predict(LATER[TRUTH != "e"])


def test_without_input_each_training_picture_is_judged_by_the_others(classifier):
    assert 0.96 < np.mean(classifier.predict(None) == Y) < classifier.score(X, Y)


def test_a_picture_is_its_own_nearest(classifier):
    distances, rows = classifier.kneighbors(X[:4], 3)
    assert rows[:, 0].tolist() == [0, 1, 2, 3]
    assert not distances[:, 0].any()


def test_it_pickles_and_can_be_tuned(classifier):
    assert np.array_equal(pickle.loads(pickle.dumps(classifier)).predict(LATER), classifier.predict(LATER))
    search = GridSearchCV(ShapeClassifier(), {"n_neighbors": [1, 64]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"n_neighbors": 64}


@pytest.mark.parametrize(
    ("features", "last"),
    [(ShapeFeatures(), RidgeClassifier()), (ShapeFeatures(as_bytes=True), KNeighborsClassifier(3))],
)
def test_the_features_serve_other_estimators(features, last):
    assert make_pipeline(features, last).fit(X, Y).score(LATER, TRUTH) > 0.96


def test_the_features_have_length_one_and_names():
    frame = ShapeFeatures().set_output(transform="pandas").fit_transform(LATER)
    assert frame.columns[-1] == "shape779"
    assert np.linalg.norm(frame, axis=1) == pytest.approx(1, abs=0.01)
