"""`explain`, and `predict` with `why`."""

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise import InputError


@pytest.fixture(scope="module")
def table():
    """A row is "late" if it is red, or else if it was sent after June. A few rows are of a third class."""
    random = np.random.default_rng(0)
    colour, day = (
        np.array(["blue", "green", "red"])[random.integers(3, size=240)],
        random.integers(365, size=240),
    )
    label = np.where((colour == "red") | (day > 180), "late", "timely")
    label[::10] = "lost"
    columns = {
        "id": [f"é{row}" for row in range(240)],
        "colour": colour,
        "noise": random.normal(size=240).round(3),
    }
    return pl.DataFrame(columns | {"sent": (np.datetime64("2023-01-01") + day).astype(str), "label": label})


QUERIES = pl.DataFrame(
    {"id": ["a", "b"], "colour": ["red", "blue"], "noise": [0.1, 0.2], "sent": ["2023-02-01", "2023-12-01"]}
)
TWO = {"classes": "late,timely"}


@pytest.mark.parametrize("model", ["knn", "logistic", "forest", "blend"])
def test_every_model_names_the_columns_and_rows_behind_predicts_answer(table, model):
    fitted = nearwise.fit(table, model=model, **TWO)
    found, frame = fitted.explain(QUERIES, row=[2, 1]), fitted.predict(QUERIES, why=True, proba=True).frame
    assert [(each.row, each.answer) for each in found] == [(2, "late"), (1, "late")]
    assert [each.why[0][:2] for each in found] == [("sent", "2023-12-01"), ("colour", "red")]
    assert found[1].probabilities["late"] == pytest.approx(frame["proba_late"][0])
    assert frame["why"].str.ends_with(" (for late)").all()  # the other class is rare
    reasons = frame["why"].str.strip_suffix(" (for late)")
    assert [why.split("; ")[0] for why in reasons] == ["colour=red", "sent=2023-12-01"]

    neighbours = found.neighbours
    shown = ["id", "colour", "noise", "sent", "label"]
    assert neighbours.select(shown).equals(table[neighbours["row"] - 1].select(shown))
    nearest = neighbours.filter(query=1)["id"].to_list()[:3]
    assert frame["like"][0].split("; ")[: len(nearest)] == nearest


@pytest.mark.parametrize("drop", [[], ["id"]])
def test_a_saved_model_names_its_rows_as_their_file_does(table, tmp_path, drop):
    fitted = nearwise.fit(table.drop(drop), k=5, output=tmp_path / "model.nw", **TWO)
    saved = nearwise.load(tmp_path / "model.nw")
    assert saved.explain(QUERIES).to_json() == fitted.explain(QUERIES).to_json()
    rows = saved.explain(QUERIES).neighbours
    assert rows["noise"].equals(table["noise"][rows["row"] - 1])
    names = rows["row" if drop else "id"].cast(str)[:3]
    assert saved.predict(QUERIES, why=True).frame["like"][0] == "; ".join(names)


def test_a_saved_model_without_rows_gives_the_columns_alone_and_holds_no_id(table, tmp_path):
    nearwise.fit(table, model="logistic", output=(path := tmp_path / "model.nw"), **TWO)
    assert "é7".encode() not in path.read_bytes()
    found = nearwise.explain(path, QUERIES, plot=tmp_path / "why.svg")
    assert (found.why[0].column, found.to_dict()["neighbours"]) == ("colour", [])
    assert "colour = red" in (tmp_path / "why.svg").read_text()
    with pytest.raises(InputError, match="holds no training rows"):
        _ = found.neighbours
    assert nearwise.predict(path, QUERIES, why=True).frame["like"].to_list() == [None, None]


def test_a_list_of_one_row_is_still_a_list_and_a_range_is_several(table):
    fitted = nearwise.fit(table, k=3)
    assert len(fitted.explain(QUERIES, row=[2])) == 1
    assert [each["row"] for each in fitted.explain(QUERIES, row="1:2").to_dict()["rows"]] == [1, 2]
    with pytest.raises(InputError, match="there is no row=3"):
        fitted.explain(QUERIES, row=[1, 3])


def test_reasons_do_not_depend_on_the_batch(table, monkeypatch):
    fitted = nearwise.fit(table, model="blend")
    whole = fitted.predict(table[:40], why=True).frame
    monkeypatch.setattr("nearwise.models.streaming._MOST_ROWS", 7)
    assert fitted.predict(table[:40], why=True).frame.equals(whole)


def test_free_text_can_be_the_reason():
    random = np.random.default_rng(0)
    angry = np.arange(200) % 2 == 0
    notes = [f"order {row} was {'awful' if bad else 'lovely'} today" for row, bad in enumerate(angry)]
    rows = pl.DataFrame({"comment": notes, "size": random.normal(size=200), "label": angry})
    assert nearwise.fit(rows).explain(rows).why[0][:2] == ("comment", "awful")
