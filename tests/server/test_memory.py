"""What an upload unpacks to is bounded, whatever it declares."""

import gzip
import io
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from PIL import Image

from nearwise.server import replies
from nearwise.server.app import FOR_PAGE

BUDGET = 100_000


def workbook(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, column, value in [(0, 0, "size"), (0, 1, "colour"), *cells]:
            sheet.write(row, column, value)


def parquet(**columns):
    return lambda path: pl.DataFrame(columns).with_columns(size=1, colour=pl.lit("red")).write_parquet(path)


SWELLING = {
    "gzip": lambda path: path.write_bytes(gzip.compress(b"size,colour\n" + b"1,red\n" * 30_000)),
    "a workbook's many cells": lambda path: workbook(path, [(row, 0, 1) for row in range(1, 3000)]),
    "a workbook's far cell": lambda path: workbook(path, [(1, 0, 1), (0, 99, "far"), (999, 99, 1)]),
    "a workbook's repeated text": lambda path: workbook(path, [(row, 1, "x" * 9000) for row in range(1, 20)]),
    "Parquet's many values": parquet(a=[0] * 60_000),
    "Parquet's lists": parquet(a=[[0] * 300] * 200),
    "Parquet's long bytes": parquet(a=[b"x" * 200_000]),
    "Parquet's repeated record": parquet(a=[{"s": "x" * 1000}] * 200),
    "Parquet's repeated text": parquet(a=["x" * 1000] * 200),
    "Parquet's repeated category": parquet(a=pl.Series(["x" * 1000] * 200, dtype=pl.Categorical)),
}


@pytest.mark.parametrize("write", SWELLING.values(), ids=SWELLING)
def test_the_limit_holds_for_what_a_small_file_unpacks_to(client, table, tmp_path, write):
    write(path := tmp_path / "rows")
    assert path.stat().st_size < BUDGET / 4
    refused, taken = (
        client(table, most_bytes=most).post("/predict", content=path.read_bytes())
        for most in (BUDGET, 10 * BUDGET)
    )
    assert (refused.status_code, taken.status_code) == (413, 200)
    assert "unpacks to more than the limit" in refused.text


def test_sparse_text_counts_with_every_cell_written_out(client, table):
    assert client(table, most_bytes=BUDGET).post("/predict", content="1 1:1 900:1\n" * 100).status_code == 413


def test_a_corrected_sheet_is_small(client, digits):
    def status(rows):
        return client(digits).post("/sheet", json={"kind": "csv", "rows": [["12.5"] * 10] * rows}).status_code

    assert (status(1000), status(10_000)) == (200, 413)


def test_a_picture_counts_by_its_pixels(client, digits):
    def status(kind):
        Image.new("L", (300, 300), "white").save(file := io.BytesIO(), kind)
        return client(digits, most_bytes=BUDGET).post("/read", files={"image": file.getvalue()}).status_code

    assert (status("PNG"), status("JPEG")) == (413, 200)


@pytest.mark.parametrize("accept", ["application/json", "text/csv", FOR_PAGE])
def test_a_reply_that_is_written_in_pieces_is_the_same(client, table, monkeypatch, accept):
    rows = [{"size": n, "colour": "red", "^note$": f'é😀 "{n}"\x1b\n.'} for n in range(30)]
    ask = partial(client(table).post, "/predict?keep=3&proba=true", json=rows, headers={"Accept": accept})
    whole = ask()
    monkeypatch.setattr(replies, "_PIECE", 50)
    in_pieces = ask()
    assert (in_pieces.status_code, in_pieces.content) == (200, whole.content)
    assert int(in_pieces.headers["Content-Length"]) == len(whole.content)


def memory_of(process):
    total = 0
    for one in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += one.memory_info().rss
    return total


def test_a_file_that_unpacks_to_gigabytes_is_stopped_and_the_server_goes_on(table, tmp_path):
    texts = pa.DictionaryArray.from_arrays(pa.array([0] * 4000, pa.int8()), ["x" * 1_000_000])
    rows = {"size": [1] * 4000, "colour": ["red"] * 4000, "extra": pa.StructArray.from_arrays([texts], ["s"])}
    pq.write_table(pa.table(rows), file := io.BytesIO(), compression="zstd", store_schema=False)
    assert len(file.getvalue()) < 5000
    table.fitted.save(tmp_path / "model.nw")
    command = [
        sys.executable,
        "-m",
        "nearwise",
        "serve",
        tmp_path / "model.nw",
        "--port",
        "0",
        "--max-body",
        "32",
    ]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor() as pool,
    ):
        server = psutil.Process(process.pid)
        try:
            url = process.stdout.readline().split()[2] + "/predict"
            post = partial(httpx.post, url, timeout=120, trust_env=False)
            small = gzip.compress(b"size,colour\n3,red\n")
            post(content=small)  # starts a reader
            before = peak = memory_of(server)
            asked = pool.submit(post, content=file.getvalue())
            while not asked.done():
                peak = max(peak, memory_of(server))
                time.sleep(0.01)
            assert asked.result().status_code == 413
            assert peak - before < 20 * 32 << 20
            assert post(content=small).json()["rows"] == 1
        finally:
            for one in [*server.children(recursive=True), server]:
                with suppress(psutil.Error):
                    one.kill()
