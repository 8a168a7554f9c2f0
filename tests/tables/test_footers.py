import numpy as np
import pandas as pd
import pytest

import nearwise
from nearwise.formats import source
from nearwise.tables.apply.input import batches, load_input
from nearwise.tables.infer.loading import load_training

ROWS = ["town,x,y,label", "Rome,1,10,a", "Oslo,2,25,b", "New York,4,30,a", "Rome,6,45,b"]


@pytest.mark.parametrize(
    "footer",
    [
        ["Total,13,110,"],
        ["Grand total:,9,9,"],
        ["Average,3.25,27.5,1"],
        [",13,110,"],
        [",,,", "Source: CRM,,,"],
        ["Sum,13,110,", "Mean,3.3,28,", "* rounded to one place,,,"],
        ["All figures are provisional and may change"],
        [",Totals,110,"],
    ],
)
def test_a_footer_is_left_out_with_a_note(csv, said, footer):
    clean, path = load_training(csv(*ROWS)), csv(*ROWS, *footer)
    for given in (path, pd.read_csv(path)):
        said.notes = ""
        for dataset in (load_training(given), load_input(given, clean.recipe)):
            assert (dataset.recipe.specs, dataset.classes) == (clean.recipe.specs, ("a", "b"))
            assert dataset.features.values.tolist() == clean.features.values.tolist()
        assert "left out the footer" in said.notes


@pytest.mark.parametrize(
    "row", ["Max,3,20,a", "New York,,,", "Le Havre,,,", ",3,20,", "Rome,13,110,", "Total,5,12,a"]
)
def test_a_last_row_of_data_stays(csv, row):
    assert len(load_input(csv(*ROWS, row), load_training(csv(*ROWS)).recipe)) == 5


@pytest.mark.parametrize("line", ["Source: the lab", "Source: Ann, Bob, Cy, Di, Ed and Flo", "Total,13"])
def test_a_line_of_a_footer_may_have_any_number_of_fields(csv, line):
    rows = ["x,label", "1.5,a", "2,b"] if line.endswith("Flo") else ROWS
    assert np.array_equal(*(load_training(csv(*lines)).features.values for lines in (rows, [*rows, line])))


def test_a_word_that_training_knows_is_no_footer(csv):
    recipe = load_training(csv(grade=["Good", "Average"], x=[1, 2], label=["a", "b"])).recipe
    assert len(load_input(csv(grade=["Good", "Good", "Average"], x=[1, 2, ""]), recipe)) == 3


@pytest.mark.parametrize("rows", [97, 98, 99, 100, 101])
def test_a_footer_is_found_wherever_the_parts_end(csv, monkeypatch, rows):
    monkeypatch.setattr(source, "PART_BYTES", 12 * 50 - 1)
    path = csv(ROWS[0], *["Rome,1,10,a"] * rows, "Sum,9,9,", "* net,,,")
    assert sum(map(len, batches(path, load_training(csv(*ROWS)).recipe))) == rows


PEOPLE = pd.DataFrame({"age": range(20, 60), "height": range(150, 190), "label": ["a"] * 20 + ["b"] * 20})


def guests(last, age):
    return pd.DataFrame(
        {"name": ["Ann", "Bo", "Cy", last], "age": [21, 58, 30, age], "height": [151, 188, 160, 171]}
    )


def test_a_person_called_max_is_no_footer():
    assert len(nearwise.predict(PEOPLE, guests("Max", None), model="linear")) == 4


def test_a_row_that_looks_like_a_footer_can_be_kept():
    rows = guests("Total", None)
    assert [len(nearwise.predict(PEOPLE, rows, model="linear", footer=on)) for on in (True, False)] == [
        3,
        4,
    ]


def test_the_estimator_answers_every_row():
    rows = guests("Total", None)
    estimator = nearwise.TableClassifier("linear").fit(guests("Di", 40), ["a", "b", "a", "b"])
    assert len(estimator.predict(rows)) == 4
