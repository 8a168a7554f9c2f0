"""What the blend makes of dates and free text."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.tables.calendar import with_calendar
from nearwise.tables.features import Column, Features
from nearwise.tables.words import Vocabulary


def reviews(rows, seed=0):
    """One word among some filler tells the class. The other columns say nothing."""
    random = np.random.default_rng(seed)
    moods = random.choice(["glad", "cross"], rows)
    filler = [" ".join(random.choice(list("abcdefghijklmnop"), 4)) for _ in moods]
    telling = [
        random.choice(["Superb", "lovely"] if mood == "glad" else ["AWFUL", "broken"]) for mood in moods
    ]
    return pl.DataFrame(
        {
            "ticket": [f"T{seed}{mood[0]}{row}" for row, mood in enumerate(moods)],
            "price": random.normal(size=rows),
            "review": [f"{words}, {word}!" for words, word in zip(filler, telling, strict=True)],
            "label": moods,
        }
    )


@pytest.fixture(scope="module")
def fitted():
    return nearwise.fit(reviews(120))


def test_the_calendar_agrees_with_pythons():
    moments = [datetime(1969, 12, 31, 23, 30) + timedelta(hours=1234.5 * step) for step in range(-40, 400)]
    days = [(moment - datetime(1970, 1, 1)) / timedelta(days=1) for moment in moments]
    found = with_calendar(Features(np.array([*days, np.nan])[:, None], (Column("at", date=True),))).values
    assert found[:-1, 1:].tolist() == [[at.hour + at.minute / 60, at.weekday(), at.month] for at in moments]
    assert np.isnan(found[-1]).all()


def test_the_hour_of_a_timestamp_is_learned():
    minutes = np.random.default_rng(0).integers(500_000, size=400).tolist()
    moments = [datetime(2024, 1, 1) + timedelta(minutes=count) for count in minutes]
    table = pl.DataFrame({"at": moments, "label": [moment.hour >= 15 for moment in moments]})
    assert nearwise.predict(table[:300], table[300:]).accuracy > 0.95


def test_a_vocabulary_holds_the_words_stems_and_pairs_that_texts_share():
    texts = np.array(["Engine FAILED, badly", "engine failed", "", "坏了", "很坏"], object)
    vocabulary = Vocabulary.learn(texts)
    assert set(vocabulary.terms) == {"engine", "engin-", "failed", "faile-", "engine failed", "坏"}
    assert vocabulary.matrix(texts).sum(axis=1).tolist() == [5, 5, 0, 1, 1]


def test_free_text_is_read_and_ids_stay_out(fitted, tmp_path):
    fitted.save(tmp_path / "model.nw")
    saved, fresh = (
        nearwise.predict(one, reviews(60, 1), proba=True) for one in (tmp_path / "model.nw", fitted)
    )
    assert fitted.predictor.recipe.texts == ("review",)
    assert saved.frame.equals(fresh.frame)
    assert saved.accuracy == 1


def test_the_order_of_rows_that_differ_only_in_their_text_changes_nothing():
    table = reviews(60).with_columns(pl.col("price").sign())
    first, second = (nearwise.predict(rows, reviews(9, 1), proba=True) for rows in (table, table.reverse()))
    assert first.frame.equals(second.frame)


def test_text_alone_is_enough():
    columns = ["review", "label"]
    assert nearwise.predict(reviews(120)[columns], reviews(60, 1)[columns]).accuracy == 1


@pytest.mark.filterwarnings("ignore:The input is unlike")
def test_an_input_without_the_text_is_labelled_with_a_warning(fitted):
    with pytest.warns(UserWarning, match="lacks the free text in review"):
        assert fitted.predict(reviews(5, 1).drop("review")).rows == 5


@pytest.mark.filterwarnings("ignore:knn")
def test_the_other_models_do_not_see_the_text():
    def errors(table, models):
        found = nearwise.compare(table, models=models, k=3, folds=2).to_dict()["results"]
        return {each["model"]: each["error"] for each in found}

    beside = errors(reviews(120), "knn,boosting")
    assert beside["knn"] == errors(reviews(120).drop("review"), "knn")["knn"]
    assert beside["boosting"] < 0.1 < beside["knn"]
