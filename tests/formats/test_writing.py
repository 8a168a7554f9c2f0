import bz2
import lzma
import os
import subprocess
import sys
import tempfile
import zipfile

import polars as pl
import pytest

from nearwise.errors import InputError
from nearwise.formats import writing
from nearwise.formats.opening import open_source
from nearwise.formats.writing import table_writer
from nearwise.options.files import ReadOptions
from nearwise.runtime import scratch
from nearwise.runtime.process import running

FRAME = pl.DataFrame(
    {"Row": [1, 2, 3, 4], "=SUM(1)": ["=1+1", "02134", None, "{=A1}"], "p": [0.5, 1, 0, 0.25]}
)


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv", "a.CSV.gz", "a.csv.xz", "a.tsv.bz2", "a.parquet", "a.xlsx", "a"]
)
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


@pytest.mark.parametrize(("name", "unpack"), [("a.csv.xz", lzma.decompress), ("a.csv.bz2", bz2.decompress)])
def test_a_file_is_packed_as_its_name_says(name, unpack, tmp_path):
    with table_writer(tmp_path / name) as write:
        write(FRAME)
    assert unpack((tmp_path / name).read_bytes()).startswith(b"Row,")


def test_only_text_that_a_spreadsheet_would_run_gets_an_apostrophe(tmp_path):
    run = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=1", "-cmd|' /C calc'!A0"]
    plain = ["+", "-", "<=50K", "+/-", "-1", "-1.5e3", "+5%", "A+", "'t Hart", "'-5", "="]
    frame = pl.DataFrame({"*": run + plain, "=n": -1})
    with table_writer(path := tmp_path / "a.csv") as write:
        write(frame)
    assert path.read_text().splitlines() == ["*,'=n", *(f"'{t},-1" for t in run), *(f"{t},-1" for t in plain)]
    table = open_source(path, ReadOptions()).read()
    assert (table.names, table.text("*").to_list()) == (("*", "=n"), run + plain)


def test_a_text_too_long_for_a_workbook_is_refused_by_its_cell(tmp_path):
    frame = pl.DataFrame({"Row": [1, 2], "notes": ["x" * 32_767, "x" * 32_768], "owner": "Ann"})
    with (
        pytest.raises(InputError, match='cell B3, column "notes"'),
        table_writer(tmp_path / "a.xlsx") as write,
    ):
        write(frame)
    assert list(tmp_path.iterdir()) == []


KILLED = """
import os, polars
from nearwise.formats.writing import table_writer
with table_writer("a.parquet") as one, table_writer("a.xlsx") as other:
    one(polars.DataFrame({"x": [1]}))
    os._exit(9)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="folders wait a day there")
def test_the_next_run_clears_what_a_killed_one_left_but_nothing_in_use(tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path, env=os.environ | {"TMPDIR": str(temporary)})
    assert len(list(temporary.iterdir())) == 2
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    (own := temporary / "nearwise-checkout").mkdir()
    live = scratch.Scratch()
    scratch.clear_abandoned.cache_clear()
    with running(None, "cpu"):
        assert set(temporary.iterdir()) == {own, live.path}
    del live
    assert list(temporary.iterdir()) == [own]


def test_what_a_format_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_SHEET_ROWS", 4)
    others = ["a.xls", "a.feather", "a.parquet.gz", "a.csv.zst", "a.jsonl"]
    for name, message in [("a.xlsx", "more than a sheet holds"), *((name, "Use .csv") for name in others)]:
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
