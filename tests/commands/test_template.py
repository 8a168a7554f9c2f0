"""`predict --template`: answers in the form of a sample submission."""

import polars as pl
import pytest

import nearwise
from nearwise import InputError
from tests.invented import customers, houses, strokes

IDS = [f"c{at:03}" for at in range(20)]
NEW = customers(20, 1).drop("label").with_columns(customer_id=pl.Series(IDS))


def sample(tmp_path, heading, value, ids=IDS[::-1]):
    (path := tmp_path / "sample.csv").write_text("\n".join([heading, *(f"{name},{value}" for name in ids)]))
    return path


@pytest.fixture(scope="module")
def fitted():
    rows = customers(600).with_columns(label=(pl.col("label") == "stays").cast(int))
    return nearwise.fit(rows, model="logistic")


@pytest.mark.parametrize(
    ("heading", "value", "options", "columns"),
    [
        ("id,Stays", "0", {}, ["label"]),
        ("id,Stays", "", {}, ["label"]),
        ("id,Stays", "0.5", {}, ["proba_1"]),
        ("id,Stays", "0.0", {}, ["proba_1"]),
        ("id,Stays", "0", {"proba": True}, ["proba_1"]),
        ("id,Leaves", "0.5", {"positive": 0}, ["proba_0"]),
        ("id,Class_1,Class_0", "0,1", {}, ["proba_1", "proba_0"]),
    ],
)
def test_the_sample_sets_the_columns_their_names_and_the_order(
    fitted, tmp_path, heading, value, options, columns
):
    fitted.predict(NEW, template=sample(tmp_path, heading, value), output=tmp_path / "out.csv", **options)
    written, expected = pl.read_csv(tmp_path / "out.csv"), fitted.predict(NEW, proba=True).frame.reverse()
    assert written.columns == heading.split(",")
    assert written.rows() == expected.select("customer_id", *columns).rows()


def test_digits_and_numbers_go_by_the_rows_numbers(tmp_path):
    digits, prices = nearwise.fit(strokes(60), k=1), nearwise.fit(houses(100), "price", model="linear")
    for model, new, first in ((digits, strokes(6, 1), 1), (prices, houses(6, 1), 0)):
        frame = model.predict(
            new, template=sample(tmp_path, "ImageId,Label", 0, range(first, first + 6))
        ).frame
        assert frame["Label"].to_list() == model.predict(new).labels.tolist()


@pytest.mark.parametrize(
    ("new", "heading", "ids", "message"),
    [
        (NEW, "id,y", [*IDS, "c999"], "sample.csv has 1 ID that the input lacks: .*c999"),
        (NEW, "id,y", IDS[2:], "The input has 2 IDs that .*sample.csv lacks"),
        (pl.concat([NEW, NEW[3]]), "id,y", IDS, "more than one row with the ID .*c003"),
        (NEW, "id,a,b", IDS, "one for each class"),
    ],
)
def test_a_sample_that_does_not_match_is_refused_and_nothing_is_written(
    fitted, tmp_path, new, heading, ids, message
):
    template = sample(tmp_path, heading, ",".join("0" * heading.count(",")), ids)
    with pytest.raises(InputError, match=message):
        fitted.predict(new, template=template, output=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("heading", ["customer", "Customer"])
def test_a_column_that_only_the_sample_and_the_input_have_names_the_rows(fitted, tmp_path, heading):
    new = NEW.drop("customer_id").with_columns(customer=pl.Series(range(20, 0, -1)))
    frame = fitted.predict(new, template=sample(tmp_path, f"{heading},y", "0.5", range(1, 21))).frame
    assert frame["y"].to_list() == fitted.predict(new, proba=True).frame["proba_1"].to_list()[::-1]


@pytest.mark.parametrize(
    ("classes", "headings"),
    [(["fraud", "not fraud"], ["p_fraud", "p_not_fraud"]), (["-1", "1"], ["class_-1", "class_1"])],
)
def test_a_heading_is_for_the_longest_class_that_it_ends_in(tmp_path, classes, headings):
    rows = customers(200).with_columns(pl.col("label").replace(["leaves", "stays"], classes))
    fitted = nearwise.fit(rows, model="logistic")
    expected = fitted.predict(NEW, proba=True).frame
    for name, heading in zip(classes, headings, strict=True):
        frame = fitted.predict(NEW, template=sample(tmp_path, f"id,{heading}", "0.5", IDS)).frame
        assert frame[heading].to_list() == expected[f"proba_{name}"].to_list()
