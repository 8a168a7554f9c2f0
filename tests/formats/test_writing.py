import subprocess
import sys
import zipfile

import polars as pl
import pytest

from nearwise.errors import InputError
from nearwise.formats import writing
from nearwise.formats.opening import open_source
from nearwise.formats.writing import table_writer
from nearwise.options.files import ReadOptions

FRAME = pl.DataFrame(
    {"Row": [1, 2, 3, 4], "=SUM(1)": ["=1+1", "02134", None, "{=A1}"], "p": [0.5, 1, 0, 0.25]}
)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.CSV.gz", "a.parquet", "a.xlsx", "a"])
def test_batches_come_back_as_one_table(name, tmp_path):
    with table_writer(tmp_path / name) as write:
        for rows in (slice(0), slice(2), slice(2, 4)):
            write(FRAME[rows])
    assert open_source(tmp_path / name, ReadOptions()).read().frame().equals(FRAME)


def test_a_formula_stays_text_in_a_workbook(tmp_path):
    with table_writer(tmp_path / "a.xlsx") as write:
        write(FRAME)
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<t>=1+1</t>" in sheet
    assert b"<f" not in sheet


def test_what_a_format_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_SHEET_ROWS", 4)
    for name, message in (("a.xlsx", "more than a sheet holds"), ("a.xls", "Use .csv")):
        with pytest.raises(InputError, match=message), table_writer(tmp_path / name) as write:
            write(FRAME)
    assert list(tmp_path.iterdir()) == []


OUT_OF_ROOM = """
import resource, numpy, polars
from nearwise.errors import InputError
from nearwise.formats.writing import table_writer
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
for name in ("a.csv", "a.csv.gz", "a.parquet", "a.xlsx"):
    try:
        with table_writer(name) as write:
            for seed in range(9):
                write(polars.DataFrame({"x": numpy.random.default_rng(seed).random(1000)}))
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_running_out_of_room_gives_a_message_and_no_file(tmp_path):
    run = subprocess.run([sys.executable, "-c", OUT_OF_ROOM], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout.count("Cannot write a."), run.stderr) == (4, "")
    assert list(tmp_path.iterdir()) == []
