import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import model_selection as splitters
from sklearn.model_selection import GridSearchCV

from nearwise import KNeighborsClassifier, KNeighborsClassifierCV
from tests.naive_knn import crowded

ROWS, LABELS = crowded(4, 45)
KS = [4, 1, 7]
RANDOM = splitters.ShuffleSplit(8, test_size=0.3, random_state=0)


def assert_equals_grid_search(cv, scoring=None, train=False, given=None, **options):
    shared = {"cv": cv, "scoring": scoring, "return_train_score": train}
    ours = KNeighborsClassifierCV(KS, **shared, **options).fit(ROWS, LABELS, **given or {})
    grid = GridSearchCV(KNeighborsClassifier(**options), {"n_neighbors": KS}, **shared)
    grid.fit(ROWS, LABELS, **given or {})
    tables = (pd.DataFrame(each.cv_results_).filter(regex="^(?!.*time)") for each in (ours, grid))
    pd.testing.assert_frame_equal(*tables)
    assert list(ours.cv_results_) == list(grid.cv_results_)
    assert (ours.best_params_, ours.n_splits_) == (grid.best_params_, grid.n_splits_)
    assert ours.best_score_ == pytest.approx(grid.best_score_)
    assert ours.score(ROWS, LABELS) == grid.score(ROWS, LABELS)
    np.testing.assert_array_equal(ours.predict_proba(ROWS), grid.predict_proba(ROWS))


@pytest.mark.parametrize(
    "cv",
    [
        None,
        RANDOM,
        splitters.LeaveOneOut(),
        splitters.TimeSeriesSplit(3),
        [(np.arange(45) % 3 > 0, np.arange(45) % 3 == 0)],
        [(np.arange(30) // 2 + shift, np.array([40, 3, 40, 31])) for shift in range(5)],
    ],
    ids=["default", "random", "loo", "time", "masks", "repeated rows"],
)
def test_any_splitter_gives_grid_searchs_results(cv):
    assert_equals_grid_search(cv)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc_ovr", "neg_log_loss"])
def test_any_score_gives_grid_searchs_results(scoring):
    assert_equals_grid_search(RANDOM, scoring, train=True, weights="distance")


def test_groups_weights_and_a_foreign_metric():
    assert_equals_grid_search(splitters.GroupKFold(3), given={"groups": np.arange(45) // 4})
    assert_equals_grid_search(RANDOM, given={"sample_weight": np.arange(45) % 4 / 2})
    assert_equals_grid_search(RANDOM, metric="chebyshev")


def test_a_k_too_large_scores_nan_and_the_rest_go_on():
    with pytest.warns(UserWarning, match="n_neighbors = 40"):
        model = KNeighborsClassifierCV([40, 3]).fit(ROWS, LABELS)
    assert np.isnan(model.cv_results_["mean_test_score"][0])
    assert model.n_neighbors_ == model.best_estimator_.n_neighbors == 3


@pytest.mark.parametrize(
    "options", [{"n_neighbors": []}, {"n_neighbors": [1.5]}, {"n_neighbors": [99]}, {"weights": abs}]
)
def test_what_cannot_be_validated_is_refused(options):
    with pytest.raises(ValueError, match=r"n_neighbors|GridSearchCV"):
        KNeighborsClassifierCV(**options).fit(ROWS, LABELS)


@pytest.mark.parametrize(
    "scorer",
    [
        lambda model, rows, labels: model.score(rows, labels) - 0.01 * model.n_neighbors,
        lambda model, rows, labels: model.score(rows[::-1], labels) - model.kneighbors(rows)[0].mean(),
    ],
    ids=["reads k", "asks about other rows"],
)
def test_a_scorer_may_ask_anything_of_the_classifier(scorer):
    assert_equals_grid_search(3, scorer)


@pytest.mark.parametrize("inner", [splitters.GroupKFold(2), 2])
def test_routed_groups_reach_a_splitter_that_wants_them(inner):
    searches = (
        KNeighborsClassifierCV(KS, cv=inner),
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": KS}, cv=inner),
    )
    outer = {"cv": splitters.GroupKFold(3), "params": {"groups": np.arange(45) % 9}, "error_score": "raise"}
    with config_context(enable_metadata_routing=True):
        ours, grid = (splitters.cross_val_score(search, ROWS, LABELS, **outer) for search in searches)
    np.testing.assert_array_equal(ours, grid)
