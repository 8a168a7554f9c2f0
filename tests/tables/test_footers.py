import numpy as np
import pandas as pd
import pytest

from nearwise.errors import InputError
from nearwise.formats import source
from nearwise.options.files import ReadOptions
from nearwise.tables.apply.input import batches, load_input
from nearwise.tables.infer.loading import load_training

ROWS = ["town,x,y,label", "Rome,1,10,a", "Oslo,2,25,b", "New York,4,30,a", "Rome,6,45,b"]


@pytest.fixture
def recipe(csv):
    return load_training(csv(*ROWS)).recipe


@pytest.mark.parametrize(
    "footer",
    [
        ["Total,13,110,"],
        ["Grand total:,4,110,"],
        ["Average,3.25,27.5,1"],
        ["Mean,3.3,28,"],
        [",13,110,"],
        ["Итого,13,110,"],
        ["Sum,13,110,", "Max,6,45,", ",,,", "* rounded to one place,,,"],
        ["All figures are provisional and may change"],
        [",Source: CRM,,"],
    ],
)
def test_a_footer_is_left_out_with_a_warning(csv, said, footer):
    clean, path = load_training(csv(*ROWS)), csv(*ROWS, *footer)
    for load in (load_training, lambda given: load_input(given, clean.recipe)):
        said.warnings = ""
        dataset = load(path)
        assert (dataset.recipe.specs, dataset.classes) == (clean.recipe.specs, ("a", "b"))
        assert dataset.features.values.tolist() == clean.features.values.tolist()
        assert "line 6: left out the footer" in said.warnings


@pytest.mark.parametrize(
    "row",
    [
        *["Max,3,20,a", "Max,6,45,", "New York,,,", "Le Havre,,,", "Re: card stolen,,,", ",3,20,", "-,-,,"],
        *["Rome,13,110,", "Total,5,12,a", "Total,,,", "Average,3,,", "Paris,13,,"],
        *["Max,3.25,20,", "Min Lee,13,20,"],
    ],
)
def test_a_last_row_that_may_be_data_stays(csv, recipe, said, row):
    for rows in (ROWS, ROWS[:1]):
        assert len(load_input(csv(*rows, row), recipe)) == len(rows)
    assert "footer" not in said.warnings


def test_a_first_row_of_dashes_and_gaps_is_no_rule(csv, recipe):
    assert len(load_input(csv(ROWS[0], "---,,,", ROWS[1]), recipe)) == 2
    assert len(load_input(csv(ROWS[0], "---,---,---,---", ROWS[1]), recipe)) == 1


def test_empty_rows_of_an_input_are_left_out_with_a_warning(csv, recipe, said, tmp_path):
    frame = pd.read_csv(path := csv(*ROWS[:2], ",,,", ",,,", *ROWS[2:]))
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    load_training(path)
    load_input(csv(*ROWS[:2], "", *ROWS[2:]), recipe)
    assert not said.warnings
    for given, place in [(path, "line"), (tmp_path / "a.xlsx", "row")]:
        assert len(load_input(given, recipe)) == 4
        assert f"{place} 3: left out 2 rows of empty cells" in said.warnings
    assert len(load_input(csv("x", "1", "", "2"), load_training(csv(x=[1, 5], label=[0, 1])).recipe)) == 2
    assert "line 3: left out 1 row of empty cells" in said.warnings


def test_rows_below_a_subtotal_stay(csv, recipe):
    assert len(load_input(csv(*ROWS, "Total,13,110,", "Paris,2,3,"), recipe)) == 6


def test_a_word_is_proof_only_where_a_number_must_be(csv):
    subjects = [f"about card {n}" for n in range(30)]
    training = csv(id=range(30), subject=subjects, x=[1, 2, 4] * 10, label=["a", "b"] * 15)
    recipe = load_training(training, texts=True).recipe
    for last, rows in [("new,,3", 3), ("new,,", 3), (",hello,", 3), ("Source: CRM,,", 2), (",,Total", 2)]:
        assert len(load_input(csv("id,subject,x", "1,42,1", "2,43,2", last), recipe)) == rows
    with pytest.raises(InputError, match="line 4: 1 field"):
        load_input(csv("subject,x", "card,1", "bill,2", "Re: my card was stolen"), recipe)


@pytest.mark.parametrize("line", ["Source: the lab", "Source: Ann, Bob, Cy, Di, Ed and Flo", "Total,13"])
def test_a_line_of_a_footer_may_have_any_number_of_fields(csv, line):
    rows = ["x,label", "1.5,a", "2,b"] if line.endswith("Flo") else ROWS
    assert np.array_equal(*(load_training(csv(*lines)).features.values for lines in (rows, [*rows, line])))
    with pytest.raises(InputError, match=f"line {len(rows) + 1}: . field"):
        load_training(csv(*rows, line, rows[1]))


@pytest.mark.parametrize("rows", [97, 98, 99, 100, 101])
def test_the_sums_are_those_of_the_whole_file_wherever_its_parts_end(csv, recipe, monkeypatch, rows):
    monkeypatch.setattr(source, "PART_BYTES", 12 * 50 - 1)
    for total, kept in [(rows, rows), (rows - 50, rows + 2)]:
        path = csv(ROWS[0], *["Rome,1,10,a"] * rows, f"Sum,{total},{total}0,", "* net,,,")
        assert sum(map(len, batches(path, recipe))) == kept


def test_only_text_files_and_workbooks_have_footers(csv, recipe, tmp_path):
    frame = pd.read_csv(path := csv(*ROWS, "Total,13,110,"))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    forms = [path, tmp_path / "a.xlsx", tmp_path / "a.parquet", frame, frame.to_dict("records")]
    assert [len(load_input(form, recipe)) for form in forms] == [4, 4, 5, 5, 5]
    assert len(load_input(path, recipe, ReadOptions(footer=False))) == 5
