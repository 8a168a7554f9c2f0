import warnings

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.models.fingerprints import KnownRows, fingerprints
from tests.invented import plants, strokes
from tests.made import features_of


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "model.nw"
    nearwise.fit(plants(1500), model="knn", max_error=0.05, output=path)
    return nearwise.load(path)


def said(model, rows, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return model.predict(rows, **options), " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"height": pl.col("height") * 2.54}, '"height" (larger)'),
        ({"width": pl.lit(None, pl.Float64)}, '"width" (more gaps)'),
        ({"soil": pl.lit("")}, '"soil" (blank or new categories)'),
        ({"height": pl.col("width"), "width": pl.col("height")}, '"width" (larger)'),
    ],
)
def test_a_column_that_has_moved_is_named_and_the_promises_are_withdrawn(model, change, named):
    prediction, words = said(model, plants(300, 1).with_columns(**change))
    document = prediction.to_dict()
    assert (document["shifted"], document["expected_error"], document["withdrawn"]) == ([*change], None, True)
    assert named in words
    assert "and the promise of max_error= are withdrawn" in words


def only_x_matters(rows, seed):
    x, other, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"x": x, "other": other, "label": x + noise / 4 > 0})


@pytest.mark.parametrize("name", ["boosting", "logistic"])
@pytest.mark.parametrize("column", ["x", "other"])
def test_only_a_shift_that_bears_on_the_answers_withdraws_the_error(name, column):
    model, new = nearwise.fit(only_x_matters(1500, 0), model=name), only_x_matters(600, 1).drop("label")
    prediction, words = said(model, new.with_columns(pl.col(column) + 1))
    assert (prediction.shifted, f'"{column}" (larger)' in words) == ([column], True)
    assert prediction.withdrawn == ("withdrawn" in words) == (column == "x")
    assert (prediction.to_dict()["expected_error"] is None) == (column == "x")


@pytest.mark.parametrize("column", ["paid", "shop"])
def test_losing_the_gaps_or_the_rare_categories_that_decide_withdraws_the_error(column):
    random = np.random.default_rng(0)
    shops, age = random.choice(np.r_[:15, :60], 2000), random.integers(18, 80, 2000)
    values = {"paid": np.where(shops < 15, age / 3, np.nan), "shop": np.char.add("s", shops.astype(str))}[
        column
    ]
    rows = pl.DataFrame({column: values, "age": age[::-1]})
    model = nearwise.fit(rows, (shops < 15) ^ (random.random(2000) < 0.05))
    assert said(model, rows.with_columns(pl.lit(values[shops.argmin()]).alias(column)))[0].withdrawn


def test_older_accounts_do_not_put_the_answers_about_churn_in_doubt(data):
    model = nearwise.fit(data / "business/churn/train.csv.gz", "churn")
    new = pl.read_csv(data / "business/churn/test.csv.gz").drop("churn")
    for column, withdrawn in (("account_length", False), ("total_day_minutes", True)):
        prediction = said(model, new.with_columns(pl.col(column) + 30))[0]
        assert (prediction.shifted, prediction.withdrawn) == ([column], withdrawn)


def test_known_labels_that_contradict_the_error_withdraw_it():
    model, new = nearwise.fit(only_x_matters(1500, 0), model="logistic"), only_x_matters(600, 1)
    prediction, words = said(model, new.with_columns(pl.col("label") ^ pl.Series(np.arange(600) % 6 == 0)))
    assert (prediction.shifted, prediction.to_dict()["withdrawn"]) == ([], True)
    assert f"{1 - prediction.accuracy:.2%} are wrong" in words
    assert said(model, new)[1] == ""


def test_rows_that_repeat_training_rows_by_chance_are_not_called_training_rows():
    training, new = (
        only_x_matters(3000, seed).drop("other").with_columns(pl.col("x").round(2)) for seed in (0, 1)
    )
    model = nearwise.fit(training, model="logistic")
    assert "training rows" not in said(model, new)[1]
    assert "3,000 of the 3,000 rows are training rows" in said(model, training)[1]


@pytest.mark.parametrize("rows", [1, 2, 5, 30, 3000])
def test_ordinary_rows_raise_no_alarm(model, rows):
    documents = [said(model, plants(rows, seed))[0].to_dict() for seed in range(1, 21)]
    assert [(each["shifted"], each["withdrawn"]) for each in documents] == [([], False)] * 20
    assert documents[0]["expected_error"] == model.to_dict()["expected_error"] > 0


def test_a_shift_is_seen_across_batches_that_are_each_too_small_to_show_it(model, tmp_path, monkeypatch):
    monkeypatch.setattr("nearwise.formats.source.PART_BYTES", 300)
    plants(600, 1).with_columns(pl.col("width") + 0.6).write_csv(tmp_path / "new.csv")
    assert said(model, tmp_path / "new.csv", output=lambda batch: None)[0].shifted == ["width"]


def test_pictures_that_are_far_more_novel_than_expected_are_noticed():
    model, new = nearwise.fit(strokes(600), k=3), strokes(300, 1)
    assert not said(model, new)[0].shift
    prediction, words = said(model, new.with_columns(pl.exclude("label") // 3))
    assert "novel" in prediction.to_dict()["unusual"]
    assert "Far more rows are novel" in words


@pytest.mark.parametrize("name", ["knn", "linear"])
def test_training_rows_in_the_input_are_counted_and_the_rest_scored_apart(name):
    training, new = plants(40).with_columns(pl.col("height") + np.arange(40) / 1000), plants(30, 1)
    model = nearwise.fit(training.with_columns(pl.col("height") + 0.0001), model=name)
    prediction, words = said(model, pl.concat([training.with_columns(pl.col("height") + 0.0001), new]))
    alone = said(model, new)[0]
    assert (prediction.training_rows, alone.training_rows) == (40, 0)
    assert prediction.to_dict()["new_rows"] == {
        "scored": 30,
        "wrong": alone.wrong,
        "accuracy": pytest.approx(alone.accuracy),
    }
    assert "40 of the 70 rows are training rows" in words
    assert f"{alone.wrong} wrong of 30." in repr(prediction)


def test_a_row_is_known_whatever_its_number_type_and_only_if_it_is_the_same():
    rows = np.array([[1, 2, 3], [0, 0, 255]], np.uint8)
    known = KnownRows(np.sort(fingerprints(features_of(rows))), rows.dtype)
    asked = np.array([[1, 2, 3], [1.5, 2, 3], [257, 2, 3], [-0.0, 0, 255], [np.nan, 0, 255], [3, 2, 1]])
    assert known.among(features_of(asked)).tolist() == [True, False, False, True, False, False]
    gappy = np.array([[np.nan, 0.0]])
    assert KnownRows(fingerprints(features_of(gappy)), gappy.dtype).among(features_of(-gappy)).all()


def test_free_text_counts_in_telling_rows_apart_and_is_missed_when_blank():
    def notes(seed):
        words = np.random.default_rng(seed).choice(
            ["late", "parcel", "broken", "thanks", "again", "box"], (300, 12)
        )
        texts = [" ".join(row) for row in words]
        return pl.DataFrame(
            {"size": np.arange(300) % 2, "note": texts, "label": ["broken" in t for t in texts]}
        )

    model = nearwise.fit(notes(0))
    assert [said(model, notes(seed))[0].training_rows for seed in (0, 1)] == [300, 0]
    assert said(model, notes(1).with_columns(note=pl.lit("")))[0].shifted == ["note"]
