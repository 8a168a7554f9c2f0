"""A value is read as its file stores it."""

import datetime
import re
import zipfile
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from PIL import Image

from nearwise.errors import InputError
from nearwise.formats.opening import open_source
from nearwise.options.files import ReadOptions


def column(given, name, **options):
    return open_source(given, ReadOptions(**options)).read().text(name).to_list()


@pytest.mark.parametrize("before", [0, 500])
def test_a_backslash_may_escape_a_quote(tmp_path, before):
    cells = {
        r'"a \"b\", c"': 'a "b", c',
        r'"5\" \\"': '5" \\',
        r'"C:\dir\"': "C:\\dir\\",
        r'"x\""y"': 'x\\"y',
    }
    for written, meant in cells.items():
        (path := tmp_path / "a.csv").write_text("c,x\n" + "plain,1\n" * before + f'{written},2\n"u, v",3\n')
        assert column(path, "c")[before:] == [meant, "u, v"]


def test_decimals_keep_every_digit(tmp_path):
    ids = [10**18 + 1, 10**18 + 4]
    frame = pl.DataFrame({"id": map(Decimal, ids), "price": [Decimal("1.50"), None]})
    frame.write_parquet(path := tmp_path / "a.parquet")
    assert (column(path, "id"), column(path, "price")) == (list(map(str, ids)), ["1.5", ""])


def test_parts_keep_their_folders_spelling_and_may_differ_in_type(tmp_path):
    for label, x in [("007", 1), ("01", 2.5), ("1", None)]:
        (folder := tmp_path / f"label={label}").mkdir()
        pl.DataFrame({"x": [x]}).write_parquet(folder / "0.parquet")
    read = dict(zip(column(tmp_path, "label"), column(tmp_path, "x"), strict=True))
    assert read == {"007": "1", "01": "2.5", "1": ""}


def test_a_stray_cell_on_another_sheet_does_no_harm(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        scratch = book.add_worksheet()
        scratch.write("A1", 1)
        scratch.write("ZZ20000", 1)
        book.add_worksheet().write_column("A1", ["x", 1, 2])
    assert column(path, "x", sheet=2) == ["1", "2"]


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_run_on_past_midnight(tmp_path, date_1904):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx", {"date_1904": date_1904}) as book:
        book.add_worksheet().write_column("A1", ["t", 0.75, 1], book.add_format({"num_format": "hh:mm"}))
    evening, midnight = map(datetime.datetime.fromisoformat, column(path, "t"))
    assert midnight - evening == datetime.timedelta(hours=6)


def test_a_merged_cell_is_in_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["region", "x"])
        sheet.write_column("C3", [1, 2, 3, 4, 5])
        sheet.merge_range("B3:B4", "North")
        sheet.merge_range("B6:B7", "South")
    assert column(path, "region") == ["North", "North", "", "South", "South"]


def test_a_formula_that_was_never_computed_is_named(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1])
        sheet.write_formula("A3", "=A2+6", None, 7)
    assert column(path, "x") == ["1", "7"]
    with zipfile.ZipFile(path) as saved, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as unsaved:
        for name in saved.namelist():
            unsaved.writestr(name, re.sub(rb"<v>7</v>", b"<v/>", saved.read(name)))
    with pytest.raises(InputError, match="cell A3: the formula has never been computed"):
        column(tmp_path / "b.xlsx", "x")


def test_classes_of_coloured_pictures_get_a_warning(tmp_path, recwarn):
    for folder, colours in {"grey": ("black", "white"), "discs": ("red", "green")}.items():
        for colour in colours:
            (tmp_path / folder / colour).mkdir(parents=True)
            Image.new("RGB", (8, 8), colour).save(tmp_path / folder / colour / "a.png")
        open_source(tmp_path / folder, ReadOptions())
        assert ["read in grey" in str(one.message) for one in recwarn] == [True] * (folder == "discs")
