import json
import pickle
import shlex
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.naive_bayes import GaussianNB

import nearwise
from nearwise.cli.app import app
from tests.made import blobs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(rows=200, seed=0):
    examples = blobs(rows, apart=2, seed=seed)
    frame = pd.DataFrame(examples.features.values.round(3), columns=["a, b", "it's", "c", "d"])
    return frame.assign(site=np.arange(rows) // 10, kind=np.array(["<b>no", "yes\x1b"])[examples.labels])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv("my train.csv", index=False)
    table(300, seed=1).to_csv("test.csv", index=False)


def run(line, status=0):
    line = line.replace('""', '\\"') if sys.platform == "win32" else line  # how cmd.exe spells a quote
    result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def compare(options, status=0):
    return run(f"nearwise compare 'my train.csv' --label kind {options}", status)


@pytest.mark.usefixtures("files")
def test_the_json_document_has_a_result_for_each_model_k_and_top():
    document = json.loads(compare("--models knn,linear --k 1:5:2 --top 2,all --json").stdout)
    tried = [(result["model"], result["k"], result["top"]) for result in document["results"]]
    assert tried == [("knn", k, top) for top in (2, "all") for k in (1, 3, 5)] + [
        ("linear", None, 2),
        ("linear", None, "all"),
    ]
    assert document["chosen"] in document["results"]
    assert document["chosen"].keys() >= {"error", "variance", "train_error", "test_error"}
    assert document["chosen"]["test_error"] is None


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "options",
    [
        "--models knn --top 2 --drop d --weights distance --groups site",
        "--models knn --k 4 --metric manhattan --scale --max-error 0.1",
        "--models logistic --cutoff 0.8 --band 0.5:0.8 --class-weight balanced --header",
        "--models forest --seed 5 --folds 2 --time site",
    ],
)
def test_the_printed_command_builds_the_model_that_was_scored(options):
    document = json.loads(compare(f"--test test.csv {options} --json").stdout)
    run(document["command"])
    predicted = json.loads(run("nearwise predict model.nw test.csv --json").stdout)
    assert document["test"] == {key: predicted[key] for key in ("rows", "set_aside", "wrong")}


@pytest.mark.usefixtures("files")
def test_data_in_memory_gets_a_call_that_builds_the_model():
    data, later = table().drop(columns="site"), table(seed=1)
    labels = data.pop("kind").to_numpy()
    result = nearwise.compare(data, labels, models="knn", top=2, test=(later[data.columns], later["kind"]))
    fitted = eval(result.command, {"nearwise": nearwise, "data": data, "labels": labels})
    assert np.mean(fitted.predict(later).labels != later["kind"]) == result.chosen.test_error


def test_any_classifier_can_be_compared_and_the_result_shows_in_a_notebook():
    result = nearwise.compare(table(), label="kind", models=[GaussianNB(), "linear"], splits=4)
    assert [trial.model for trial in pickle.loads(pickle.dumps(result)).results] == ["GaussianNB", "linear"]
    page = result._repr_html_()
    assert "<img" in page
    assert "&lt;b&gt;no" in page
    assert "\x1b" not in page + repr(result)


@pytest.mark.usefixtures("files")
def test_the_human_form_names_the_choice_and_what_did_not_run(tmp_path):
    text = compare("--models knn,linear --k 3,500 --test test.csv --plot out.png").stdout
    for part in (
        "baseline",
        "Test error",
        "* Chosen for the lowest error",
        "k = 500",
        "Confusion",
        "nearwise fit",
    ):
        assert part in text
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--models svm", "--models takes knn, shape"),
        ("--models linear --k 3", "--k is for knn"),
        ("--folds 3 --splits 4", "not both"),
        ("--top 0", "--top takes"),
        ("--plot out.doc", ".png"),
        ("--classes '<b>no'", "class"),
        ("--test unlabelled.csv", "unlabelled.csv has no labels"),
    ],
)
def test_bad_usage_gets_one_message(options, message):
    table().drop(columns="kind").to_csv("unlabelled.csv", index=False)
    result = compare(options, status=2)
    assert message in result.stderr.splitlines()[-1]
    assert not result.stdout


@pytest.mark.usefixtures("files")
def test_test_labels_that_match_nothing_are_not_scored():
    table().assign(kind="yes.").to_csv("test.csv", index=False)
    result = compare("--models linear --test test.csv --json")
    assert json.loads(result.stdout)["chosen"]["test_error"] is None
    assert "yes." in result.stderr


def test_without_a_label_the_candidates_are_listed(data):
    with pytest.raises(nearwise.InputError, match=r"Survived.*Pclass"):
        nearwise.compare(data / "tables" / "titanic" / "train.csv")


@pytest.mark.parametrize("method", ["fit", "predict"])
def test_a_fault_in_a_model_of_ours_is_not_passed_off_as_a_failure(monkeypatch, method):
    monkeypatch.setattr(f"nearwise.models.logistic.LogisticModel.{method}", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        nearwise.compare(np.arange(40.0)[:, None], np.arange(40) % 2, models="knn,logistic")


def test_every_rows_held_out_answer_is_written_under_its_name(tmp_path):
    random = np.random.default_rng(0)
    labels = np.array(["a", "b", "c"])[np.arange(90) % 3]
    frame = pl.DataFrame(
        {"id": [f"r{row}" for row in range(90)], "x": random.normal(size=90), "label": labels}
    )
    found = nearwise.compare(frame, models="knn", k=3, classes="a,b", output=tmp_path / "held.csv")
    written = pl.read_csv(tmp_path / "held.csv")
    assert written.columns == ["id", "truth", "answer", "probability", "right"]
    assert written.select("id", "truth").rows() == frame.filter(labels != "c").select("id", "label").rows()
    assert written["right"].equals(written["truth"] == written["answer"])
    assert 1 - written["right"].mean() == pytest.approx(found.chosen.error)
    assert set(written["probability"]) == {0.666667, 1}
    once = nearwise.compare(frame, models="knn", holdout=0.2).frame
    assert (len(once), once["answer"].null_count()) == (90, 72)


def noisy(rows, rare=2):
    random = np.random.default_rng(0)
    labels = np.arange(rows) % rare == 0
    return random.normal(size=(rows, 3)) + labels[:, None] * [1, 0, 0], labels


@pytest.mark.parametrize("folds", [5, "loo"])
def test_copies_of_a_row_are_held_out_together(folds):
    values, labels = noisy(150)
    found = nearwise.compare(np.tile(values, (2, 1)), np.tile(labels, 2), models="knn", k=1, folds=folds)
    assert found.chosen.error > 0.3
    assert "with copies of a row held out together" in repr(found)


def test_balanced_weights_choose_and_cut_by_balanced_accuracy_unless_a_score_is_named():
    options = {"models": "forest", "class_weight": "balanced", "folds": 2}
    found = nearwise.compare(*noisy(400, rare=10), **options)
    with pytest.warns(UserWarning, match="rare class|does not beat"):
        by_error = nearwise.compare(*noisy(400, rare=10), score="error", **options)
    assert (found.comparison.score, by_error.comparison.score) == ("balanced", "error")
    assert found.comparison.confusion.recall[1] > 0.5 > by_error.comparison.confusion.recall[1]
    assert "score='error'" in by_error.command


def test_the_chosen_result_can_be_fitted_with_its_settings_and_columns():
    values, labels = noisy(200)
    chosen = nearwise.compare(values, labels, models="knn", k=[3, 21], top=1, weights="distance").chosen
    fitted = nearwise.fit(values, labels, model=chosen)
    assert (fitted.settings, fitted.to_dict()["columns"]) == (chosen.settings, ["column1"])
    assert nearwise.fit(values, labels, model=chosen, k=7).settings.k == 7


def test_a_slow_model_is_not_fitted_a_great_many_times_unasked():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nearwise.commands.compare.candidates.MODELS", ["linear", "blend"])
        found = nearwise.compare(*noisy(200), splits=31)
    ((name, reason),) = found.comparison.failures
    assert (name, found.chosen.model) == ("blend", "linear")
    assert reason.startswith("it would be fitted 31 times")
