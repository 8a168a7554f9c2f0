import gzip

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from nearwise.formats import limits
from nearwise.formats.opening import open_source
from nearwise.formats.parquet_footer import declared_size
from nearwise.options.files import ReadOptions

BUDGET = 100_000


def workbook(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, column, value in [(0, 0, "size"), (0, 1, "note"), *cells]:
            sheet.write(row, column, value)


def parquet(**columns):
    return lambda path: pl.DataFrame(columns).write_parquet(path)


SWELLING = {
    "gzip": lambda path: path.write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 30_000)),
    "sparse": lambda path: path.write_text("1 1:1 900:1\n" * 100),
    "a workbook's many cells": lambda path: workbook(path, [(row, 0, 1) for row in range(1, 3000)]),
    "a workbook's far cell": lambda path: workbook(path, [(1, 0, 1), (999, 99, 1)]),
    "a workbook's repeated text": lambda path: workbook(path, [(row, 1, "x" * 9000) for row in range(1, 20)]),
    "Parquet's many values": parquet(a=[0] * 60_000),
    "Parquet's long list": parquet(a=[[0] * 60_000]),
    "Parquet's long bytes": parquet(a=[b"x" * 200_000]),
    "Parquet's repeated text": parquet(a=["x" * 1000] * 200),
    "Parquet's repeated category": parquet(a=pl.Series(["x" * 1000] * 200, dtype=pl.Categorical)),
}


@pytest.mark.parametrize("write", SWELLING.values(), ids=SWELLING)
def test_a_budget_bounds_what_a_small_file_unpacks_to(tmp_path, write):
    write(path := tmp_path / "rows")
    assert path.stat().st_size < BUDGET / 4
    with limits.budget(BUDGET), pytest.raises(limits.TooLarge, match="unpacks to more than the limit"):
        open_source(path, ReadOptions()).read()
    with limits.budget(10 * BUDGET):
        assert len(open_source(path, ReadOptions()).read())


def test_a_parquet_footer_is_read_as_arrow_reads_it(tmp_path):
    columns = {f"c{at}": np.arange(500) / (at + 1) for at in range(20)}
    table = pa.table(columns | {"text": ["a", None] * 250, "list": [[True, False, True]] * 500})
    pq.write_table(table, tmp_path / "arrow", row_group_size=30, write_page_index=True)
    pl.DataFrame(table).write_parquet(tmp_path / "polars")
    for path in tmp_path.iterdir():
        known = pq.read_metadata(path)
        size = sum(known.row_group(at).total_byte_size for at in range(known.num_row_groups))
        assert declared_size(path) == (500 * 24, size)
