import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwise
from nearwise.models.registry import MODELS
from tests.invented import plants, strokes


@pytest.mark.parametrize(("k", "wrong"), [(1, 309), (10, 317)])
def test_mnist_figures(data, k, wrong):
    files = (data / "mnist" / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    assert nearwise.predict(*files, k=k).wrong == wrong


def test_kaggle_s_split_is_over_96_percent_right(mnist):
    pixels, labels = mnist[:2]
    answers = nearwise.predict((pixels[:42_000], labels[:42_000]), pixels[42_000:48_000], k=10)
    assert answers.frame.columns == ["ImageId", "Label"]
    assert 0.96 < (answers.labels == labels[42_000:48_000]).mean() < 0.97


def test_the_nearer_class_wins_a_tied_vote_and_leads_the_tally():
    answers = nearwise.fit([[1], [9]], ["z", "a"], k=2).predict([[0]], votes=True, proba=True).frame
    assert answers.row(0)[1:3] == ("z", "z:1 a:1")
    assert 0.5 < answers["proba_z"][0] < 0.5 + 1e-8


def test_rows_tied_at_the_last_place_share_its_vote():
    answers = nearwise.predict(([[0], [0], [0], [5]], list("abbc")), [[0]], k=1, votes=True, proba=True).frame
    assert answers.row(0)[1:] == pytest.approx(("b", "b:0.6667 a:0.3333", 1 / 3, 2 / 3, 0))


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_answers_as_the_data_does(tmp_path, model):
    make = strokes if model == "shape" else plants
    nearwise.fit(make(90), model=model, output=tmp_path / "model.nw")
    straight = nearwise.predict(make(90), make(40, 1), model=model, proba=True, scores=True)
    for saved in (tmp_path / "model.nw", pickle.loads(pickle.dumps(nearwise.load(tmp_path / "model.nw")))):
        assert nearwise.predict(saved, make(40, 1), proba=True, scores=True).to_json() == straight.to_json()
    assert straight.accuracy > 0.85


def test_a_saved_model_sets_the_same_rows_aside(tmp_path):
    later = pl.concat([plants(200, 1), plants(1, 2).with_columns(height=1e6)])
    fitted = nearwise.fit(plants(900), max_error=0.03, output=tmp_path / "model.nw")
    answers = nearwise.load(tmp_path / "model.nw").predict(later)
    assert answers.frame.equals(fitted.predict(later).frame)
    assert answers.frame.row(-1) == ("p2-0", None, "unlike any training row")
    assert answers.labels[-1] is None
    assert answers.set_aside == answers.frame["label"].null_count() == 201 - answers.scored


@pytest.mark.parametrize("option", [{"k": 5}, {"model": "forest"}, {"drop": "soil"}, {"max_error": 0.1}])
def test_an_option_that_a_saved_model_cannot_honour_is_refused(option):
    fitted = nearwise.fit(plants(40), k=3)
    assert fitted.predict(plants(5), k=3, label="label", drop="id").rows == 5
    with pytest.raises(nearwise.InputError, match="was settled when this model was fitted"):
        fitted.predict(plants(5), **option)


def test_a_saved_model_s_cut_can_be_moved():
    answers = nearwise.fit(plants(60), model="logistic").predict(plants(60, 1), cutoff=0.9, scores=True).frame
    assert answers["score"].is_between(0.5, 0.9).any()
    assert (answers["label"] == "reed").equals(answers["score"] >= 0.9)


def test_batches_give_the_bytes_and_scores_of_one_batch(tmp_path, monkeypatch):
    later = plants(700, 1).drop("id").sort("label")
    later.with_columns(pl.when(pl.int_range(700) % 50 > 0).then("label")).write_csv(tmp_path / "later.csv")
    fitted = nearwise.fit(plants(200), k=4, weights="distance", band="0.4:0.6")

    def run(name):
        options = {"votes": True, "proba": True, "keep": "soil", "classes": "reed", "output": tmp_path / name}
        return fitted.predict(tmp_path / "later.csv", **options).to_json(), (tmp_path / name).read_bytes()

    whole = run("whole.csv")
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 500)
    monkeypatch.setattr("nearwise.models.streaming._MOST_CELLS", 14)
    assert run("batches.csv") == whole
    assert whole[1].splitlines()[-1].startswith(b"700,")


def test_answers_are_written_before_the_whole_input_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 5000)
    (tmp_path / "later.csv").write_text(strokes(3000).write_csv() + "1,2,3\n")
    written = []
    with pytest.raises(nearwise.InputError, match="line 3002"):
        nearwise.predict(strokes(30), tmp_path / "later.csv", k=1, output=written.append)
    assert sum(map(len, written)) > 2000


def test_a_gap_that_the_metric_cannot_take_is_named_by_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 100)
    (tmp_path / "later.csv").write_text("a,b\n" + "1.5,2\n" * 80 + "1,\n")
    training = pl.DataFrame({"a": [0.5, 1, 2], "b": [2.5, 1, 7], "y": list("pqp")})
    with pytest.raises(nearwise.InputError, match=r'later.csv, line 82, column "b": a gap'):
        nearwise.predict(training, tmp_path / "later.csv", k=1, metric="euclidean")


def test_labels_that_match_no_class_are_not_scored():
    with pytest.warns(UserWarning, match="match"):
        answers = nearwise.predict(plants(40), plants(10, 1).with_columns(pl.col("label") + "."), k=1)
    assert (answers.rows, answers.accuracy, answers.confusion) == (10, None, None)
    assert "accuracy" not in answers.to_dict()


def test_a_class_that_training_lacks_counts_as_wrong():
    answers = nearwise.predict(([[0], [9]], ["a", "b"]), ([[1], [8], [7]], ["a", "b", "c"]), k=1)
    assert (answers.wrong, answers.confusion.classes) == (1, ("a", "b", "c"))
    assert answers.confusion.counts.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize("labels", [[3, 10], ["02134", "10001"], ["None", "NA"], [True, False], [0.5, 1.5]])
def test_labels_come_back_as_they_were_given(labels):
    answers = nearwise.fit(np.array([[0.0], [9.0]] * 9), labels * 9, k=1).predict(np.array([[1.0], [8.0]]))
    assert answers.labels.tolist() == labels


def test_output_columns_never_collide():
    training = pd.DataFrame({"x": [0, 9], "votes": ["a", "b"]})
    answers = nearwise.predict(training, training, label="votes", k=1, votes=True, keep="votes").to_pandas()
    assert answers.to_dict("records")[0] == {"Row": 1, "votes": "a", "votes_": "a:1", "votes_input": "a"}


def test_a_broken_promise_is_pointed_out():
    fitted = nearwise.fit(plants(900), max_error={"fern": 0.05})
    swapped = plants(200, 1).with_columns(pl.col("label").reverse())
    with pytest.warns(UserWarning, match=r"of the answers fern are wrong, where max_error= allows 5\.00%"):
        fitted.predict(swapped)
    with warnings.catch_warnings(action="error"):
        fitted.predict(plants(200, 1))


def test_an_input_that_does_not_suit_is_refused_before_fitting(monkeypatch):
    monkeypatch.setattr("nearwise.commands.predict.run.learn", None)
    with pytest.raises(nearwise.InputError, match="soil"):
        nearwise.predict(plants(40), plants(5).drop("soil"), label="label")


def test_only_the_shape_model_takes_pictures_of_another_size():
    pictures = strokes(9, 1).drop("label").to_numpy().reshape(9, 8, 8).repeat(2, axis=1).repeat(2, axis=2)
    assert nearwise.predict(strokes(60), pictures, model="shape").labels.tolist() == [0, 1, 2] * 3
    with pytest.raises(nearwise.InputError, match="Use model='shape'"):
        nearwise.predict(strokes(60), pictures, k=1)


@pytest.mark.parametrize(("model", "make"), [("knn", strokes), ("shape", strokes), ("knn", plants)])
def test_fitting_through_temporary_files_gives_the_same_model(tmp_path, monkeypatch, model, make):
    paths = [tmp_path / f"{seed}.csv" for seed in range(3)]
    for seed, path in enumerate(paths):
        make(300, seed).write_csv(path)
    nearwise.fit(paths, model=model, output=tmp_path / "held.nw")
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 4000)
    monkeypatch.setattr("nearwise.formats.matrices.IN_MEMORY", 5000)
    monkeypatch.setattr("nearwise.formats.table._PLAIN_CELLS", 900)
    fitted = nearwise.fit(paths, model=model, output=tmp_path / "mapped.nw")
    assert (tmp_path / "mapped.nw").read_bytes() == (tmp_path / "held.nw").read_bytes()
    for array in fitted.predictor.model.arrays().values():
        while isinstance(array, np.ndarray) and array.nbytes > 5000:
            assert not array.flags.owndata
            array = array.base


def test_a_model_too_large_for_its_disk_is_refused_before_writing(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(nearwise.InputError, match="MB free"):
        nearwise.fit(strokes(60), k=1, output=tmp_path / "model.nw")
    assert not list(tmp_path.iterdir())


def test_something_that_is_no_data_is_named():
    with pytest.raises(nearwise.InputError, match="a list of rows, not KNeighborsClassifier"):
        nearwise.predict(nearwise.KNeighborsClassifier(), [[1, 2]])


def test_the_truth_can_stand_beside_each_answer():
    new = plants(4, 1).with_columns(label=pl.Series(["fern", None, "moss", "reed"]))
    frame = nearwise.predict(plants(60), new, k=3, truth=True).frame
    assert frame.columns == ["id", "label", "truth"]
    assert frame["truth"].to_list() == ["fern", None, "moss", "reed"]
    with pytest.raises(nearwise.InputError, match="no labels for truth="):
        nearwise.predict(plants(60), new.drop("label"), k=3, truth=True)


def test_pandas_gets_back_its_own_index_and_types():
    frame = plants(60).with_columns(id=pl.int_range(100, 160)).to_pandas()
    sample = frame.sample(20, random_state=0)
    answers = nearwise.fit(frame, "label", k=1).predict(sample, keep="height", classes="reed").to_pandas()
    reeds = sample[sample["label"] == "reed"]
    assert answers[["id", "height"]].equals(reeds[["id", "height"]])
    assert reeds.assign(answer=answers["label"])["answer"].eq("reed").all()
