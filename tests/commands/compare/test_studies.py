"""The published figures for the ZIP-code digits and the mushrooms, and the limits on error for digits."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearwise
from nearwise.models.splits import Split, Validation
from tests.pages import page_text, run_page

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def zip_study(data, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("zip"))
        for name in ("zip.train.gz", "zip.test.gz"):
            (folder / name).symlink_to(data / "usps" / name)
        return dict(
            zip(
                ["split", "random", "band", "logistic", "ten"],
                run_page("studies.md", "ZIP codes"),
                strict=True,
            )
        )


def wrong(document, key, rows):
    return [round(result[key] * rows) for result in document["results"]]


def test_twos_against_sevens_on_the_official_split(zip_study):
    assert wrong(zip_study["split"], "train_error", 1376) == [1, 0, 14, 17, 20, 22, 22, 24, 24]
    assert wrong(zip_study["split"], "test_error", 345) == [6, 6, 5, 5, 6, 6, 6, 7, 7]
    assert (zip_study["band"]["set_aside"], zip_study["band"]["wrong"]) == (12, 4)
    assert zip_study["logistic"]["wrong"] == 3


def test_a_hundred_random_splits_of_the_pool(zip_study):
    linear, *neighbours = results = zip_study["random"]["results"]
    assert zip_study["random"]["rows"] == 1721
    assert 0.0108 <= linear["error"] <= 0.0123
    assert 2.5e-5 <= linear["variance"] <= 3.8e-5
    errors = [result["error"] for result in neighbours]
    assert 0.012 <= min(errors[:2]) <= max(errors[:2]) <= 0.014 < min(errors[2:])
    assert 0.019 <= errors[-1] <= 0.022
    assert [close["k"] for close in zip_study["random"]["indistinguishable"]] == [1, 3, 5, 7, 9]
    assert " | ".join(f"{100 * result['error']:.2f}" for result in results) in page_text(
        "studies.md", "ZIP codes"
    )


def test_all_ten_digits(zip_study):
    # One row lies so near logistic's boundary that the solver's tolerance decides it.
    assert wrong(zip_study["ten"], "test_error", 2007) == [113, pytest.approx(176, abs=1), 262]


def test_rounding_linear_scores_to_the_nearest_integer_is_far_worse_than_cutting_them(usps):
    kept = np.isin(usps[1], (2, 7))
    pixels, labels = usps[0][kept], usps[1][kept]
    scores = nearwise.fit(pixels, labels, model="linear").predict(pixels, scores=True).frame["score"]
    assert np.mean(scores.to_numpy().round() != labels) == pytest.approx(0.350, abs=0.0005)


@pytest.fixture(scope="module")
def mushrooms(data):
    return data / "mushroom" / "mushrooms.csv"


def accuracies(result):
    return {trial.name: 1 - trial.error for trial in result.results}


def test_mushrooms_on_the_published_top_columns(mushrooms, monkeypatch):
    """On scikit-learn's folds, as the reference is: the draw of the folds moves the top 4 by 0.1 point."""

    def split(_validation, examples):
        labels = examples.labels
        return [Split(*rows) for rows in StratifiedKFold(shuffle=True, random_state=0).split(labels, labels)]

    monkeypatch.setattr(Validation, "split", split)
    options = {"encode": "alphabet", "method": "counts", "top": "4,6,all", "k": 5}
    found = accuracies(nearwise.compare(mushrooms, models="knn,forest", **options))
    for four, six, whole in (list(found.values())[:3], list(found.values())[3:]):
        assert 0.951 <= round(four, 3) <= 0.953
        assert (round(six, 3), round(whole, 3)) == (0.972, 1)


def test_mushrooms_on_the_true_top_columns(mushrooms):
    found = accuracies(nearwise.compare(mushrooms, models="knn,forest", top="4,6", k=5))
    for top, expected in ((4, 0.9946), (6, 0.999)):
        assert found[f"forest (top {top})"] == pytest.approx(expected, abs=0.0001)
        assert found[f"knn (k = 5, top {top})"] == pytest.approx(expected, abs=0.001)


def test_logistic_needs_mushrooms_letters_as_categories(mushrooms):
    """The reference leaves the codes unscaled. Standardising them costs scikit-learn the same 0.2 point."""
    unscaled = LogisticRegression(solver="newton-cholesky")
    models = {"ours": "logistic", "scaled": make_pipeline(StandardScaler(), unscaled), "unscaled": unscaled}
    found = accuracies(nearwise.compare(mushrooms, models=models, encode="alphabet"))
    assert round(found["unscaled"], 3) == 0.952
    assert found["ours"] == pytest.approx(found["scaled"], abs=1.5 / 8124)
    assert nearwise.compare(mushrooms, models="logistic").chosen.error <= 0.00025


def test_mushrooms_of_an_unseen_species_are_often_called_edible(mushrooms, tmp_path):
    nearwise.cluster(mushrooms, link=1, output=tmp_path / "species.csv")

    def unseen(models, **options):
        return nearwise.compare(
            tmp_path / "species.csv", models=models, groups="group", folds="loo", **options
        )

    logistic, knn = unseen("logistic"), unseen("knn", k=1)
    assert 0.63 <= round(1 - logistic.chosen.error, 2) <= 0.69
    for result in (logistic, knn):
        assert 1600 <= result.comparison.confusion.counts[1, 0] <= 1900
    # scikit-learn's own neighbours get 62% here. They differ from ours in cutting ties by row order.
    assert knn.chosen.error == pytest.approx(unseen(KNeighborsClassifier(1)).chosen.error, abs=0.01)


def test_max_error_on_mnist_answers_nearly_all_and_keeps_the_promise(mnist):
    predicted = nearwise.fit(*mnist[:2], max_error=0.001).predict(mnist[2:])
    assert predicted.set_aside <= 300
    assert 1 - predicted.accuracy <= 0.001


def test_max_error_on_usps_shows_that_its_test_rows_are_unlike_its_training_rows(usps):
    predicted = nearwise.fit(*usps[:2], max_error=0.002).predict(usps[2:])
    assert 0.002 < 1 - predicted.accuracy < 0.01
    assert 0.9 < 1 - predicted.set_aside / 2007 < 0.98
