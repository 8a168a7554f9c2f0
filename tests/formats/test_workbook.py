import datetime

import pytest
import xlsxwriter

from nearwise.errors import InputError
from nearwise.formats.opening import open_source
from nearwise.options.files import ReadOptions


def opened(given, **options):
    return open_source(given, ReadOptions(**options))


def rows(given, **options):
    return opened(given, **options).read().frame().rows()


def test_a_workbook_gives_its_table_wherever_it_lies(tmp_path):
    body = [[index / 7, index, "a"] for index in range(1200)] + [[0.1, "late", "b"]]
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        for row, cells in enumerate([["Results"], [], ["x", "n", "kind"], [], *body], 2):
            sheet.write_row(row, 1, cells)
    table = opened(path).read()
    assert (table.names, table.where(0)) == (("x", "n", "kind"), f"{path}, row 7")
    assert table.numbers[:, 0] == pytest.approx([row[0] for row in body], rel=1e-15)
    assert table.text("n").to_list()[-2:] == ["1199", "late"]
    assert rows(path, sheet="data") == rows(path, sheet=2)
    with pytest.raises(InputError, match="Its sheets are: About, Data"):
        opened(path, sheet="Other")


def test_numbers_beside_text_in_a_sheet_keep_every_digit(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column("A1", ["x", 1.123456789012, 1e-12, "?", "007", 0])
    assert opened(path).read().text("x").to_list() == ["1.123456789012", "1e-12", "?", "007", "0"]


@pytest.mark.parametrize("cell", ["XFD1048576", "CM1048576", "F1048576"])
def test_a_stray_cell_far_from_the_table_is_refused_by_name(tmp_path, cell):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write(cell, 1)
    with pytest.raises(InputError, match=f"{cell}.*stray cell"):
        opened(path)


def test_a_band_of_merged_headings_is_not_the_header(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:B1", "Account")
        sheet.merge_range("C1:D1", "Activity")
        for row, cells in enumerate(
            [["town", "sum", "visits", "kind"], ["Rome", 1.5, 2, "a"], ["Oslo", 3, 4, "b"]], 1
        ):
            sheet.write_row(row, 0, cells)
    assert opened(path).names == ("town", "sum", "visits", "kind")
    assert rows(path) == [("Rome", 1.5, 2, "a"), ("Oslo", 3, 4, "b")]


def test_each_cell_keeps_its_own_type(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet, duration = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_row("A1", ["kind", "memo", "wait"])
        sheet.write_column("A2", ["None", 1, "NA"])
        sheet.write_column("B2", ["seen", None, "seen"])
        sheet.write_formula("B3", "=NOPE()", None, "#NAME?")
        sheet.write_column(
            "C2", [datetime.timedelta(minutes=10), "-", datetime.timedelta(hours=30)], duration
        )
    assert rows(path) == [("None", "seen", "600"), ("1", None, "-"), ("NA", "seen", "108000")]
